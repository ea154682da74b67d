"""A model that predicts a number."""

from forwhom.analyses.compounding import compounding
from forwhom.analyses.gaps import gaps
from forwhom.analyses.performance import fold_summaries, performance
from forwhom.analyses.residuals import residuals
from forwhom.analyses.trivial import baseline
from forwhom.dataset import outputs
from forwhom.findings import comparison, crossings, evidence, groups, regression
from forwhom.tasks.record import Task

REGRESSION = Task(
    name="regression",
    read=outputs.of_numbers,
    has_classes=False,
    analyses=(performance, gaps, fold_summaries),
    advice=(baseline, compounding),
    joint_analyses=(residuals,),
    rules=(*regression.RULES, groups.unequal, crossings.worse_together, *comparison.RULES, *evidence.RULES),
    foreign_keys=(
        "score",
        "probabilities",
        "selected",
        "top_k",
        "positive",
        "positive_is",
        "costs",
        "recalibrate",
    ),
)
