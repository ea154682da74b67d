"""A classifier of two classes, audited against true outcomes."""

from forwhom.analyses.agreement import decisions_by_score
from forwhom.analyses.calibration import calibration
from forwhom.analyses.compounding import compounding
from forwhom.analyses.distributions import distributions
from forwhom.analyses.gaps import gaps
from forwhom.analyses.impact import impact
from forwhom.analyses.operating_points import operating_points
from forwhom.analyses.performance import fold_summaries, performance
from forwhom.analyses.recalibration import recalibration
from forwhom.analyses.same_score import same_score
from forwhom.analyses.stratified import stratified
from forwhom.analyses.sweeps import sweeps
from forwhom.analyses.trivial import baseline
from forwhom.dataset import outputs
from forwhom.findings import calibration as calibration_rules
from forwhom.findings import comparison, criteria, crossings, evidence, groups, overall
from forwhom.tasks.record import Task

BINARY = Task(
    name="binary",
    read=outputs.of_two_classes,
    analyses=(performance, gaps, impact, calibration, fold_summaries),
    advice=(
        decisions_by_score,
        baseline,
        distributions,
        same_score,
        compounding,
        stratified,
        operating_points,
        recalibration,
    ),
    joint_analyses=(sweeps,),
    rules=(
        *overall.RULES,
        groups.unequal,
        *criteria.RULES,
        *crossings.RULES,
        *calibration_rules.RULES,
        *comparison.RULES,
        *evidence.RULES,
    ),
    foreign_keys=("probabilities", "top_k"),
)
