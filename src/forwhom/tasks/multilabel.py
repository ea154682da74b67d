"""A classifier that gives a row any number of labels, each from a score of its own."""

from forwhom.analyses.compounding import compounding
from forwhom.analyses.gaps import gaps
from forwhom.analyses.labels import commoner_answers
from forwhom.analyses.performance import fold_summaries, performance
from forwhom.analyses.sweeps import sweeps
from forwhom.dataset import outputs
from forwhom.dataset.size import within_limits
from forwhom.findings import comparison, crossings, evidence, groups, labels
from forwhom.tasks.record import Task

MULTILABEL = Task(
    name="multilabel",
    read=outputs.of_labels,
    complete=within_limits,
    analyses=(performance, gaps, fold_summaries),
    advice=(commoner_answers, compounding),
    joint_analyses=(sweeps,),
    rules=(
        *labels.RULES,
        groups.unequal,
        crossings.worse_together,
        *comparison.RULES,
        *evidence.RULES,
    ),
    foreign_keys=(),
)
