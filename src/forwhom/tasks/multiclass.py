"""A classifier of several classes, from its decisions, its probabilities or both."""

from forwhom.analyses.agreement import decisions_by_likeliest
from forwhom.analyses.calibration import calibration
from forwhom.analyses.classes import confusion_cells
from forwhom.analyses.compounding import compounding
from forwhom.analyses.gaps import gaps
from forwhom.analyses.performance import fold_summaries, performance
from forwhom.analyses.same_score import same_score
from forwhom.analyses.sweeps import sweeps
from forwhom.analyses.trivial import baseline
from forwhom.dataset import outputs
from forwhom.dataset.size import within_limits
from forwhom.findings import calibration as calibration_rules
from forwhom.findings import classes, comparison, crossings, evidence, groups, overall
from forwhom.tasks.record import Task

MULTICLASS = Task(
    name="multiclass",
    read=outputs.of_many_classes,
    complete=within_limits,
    analyses=(performance, gaps, calibration, fold_summaries),
    advice=(decisions_by_likeliest, baseline, confusion_cells, same_score, compounding),
    joint_analyses=(sweeps,),
    rules=(
        *(overall.against_baseline, *classes.RULES, groups.unequal, crossings.worse_together),
        *(
            calibration_rules.miscalibrated,
            calibration_rules.unequal_calibration,
            *comparison.RULES,
            *evidence.RULES,
        ),
    ),
    foreign_keys=("score", "threshold", "selected", "positive", "costs", "recalibrate"),
)
