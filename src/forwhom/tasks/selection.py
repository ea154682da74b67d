"""Decisions or scores with no true outcome: only who is favoured can be audited."""

from forwhom.analyses.agreement import decisions_by_score
from forwhom.analyses.compounding import compounding
from forwhom.analyses.distributions import distributions
from forwhom.analyses.gaps import gaps
from forwhom.analyses.impact import impact
from forwhom.analyses.performance import fold_summaries, performance
from forwhom.analyses.stratified import stratified
from forwhom.analyses.sweeps import sweeps
from forwhom.dataset import outputs
from forwhom.engine.medians import with_medians
from forwhom.findings import crossings, evidence, groups
from forwhom.tasks.record import Task

SELECTION = Task(
    name="selection",
    read=outputs.of_two_classes,
    complete=with_medians,
    analyses=(performance, gaps, impact, fold_summaries),
    advice=(decisions_by_score, distributions, compounding, stratified),
    joint_analyses=(sweeps,),
    rules=(groups.unequal, *crossings.RULES, *evidence.RULES),
    foreign_keys=("probabilities", "top_k"),
)
