"""A classifier of two classes, audited against true outcomes."""

from typing import Any

import numpy as np

from forwhom.analyses.calibration import calibration
from forwhom.analyses.comparison import Side
from forwhom.analyses.confounding import compounding, stratified
from forwhom.analyses.distributions import distributions
from forwhom.analyses.folds import folds
from forwhom.analyses.gaps import gaps
from forwhom.analyses.impact import impact
from forwhom.analyses.operating_points import operating_points
from forwhom.analyses.performance import baseline, performance
from forwhom.analyses.recalibration import recalibration
from forwhom.analyses.same_score import same_score
from forwhom.analyses.study import Scorecard
from forwhom.analyses.sweeps import sweeps
from forwhom.config.schema import Config
from forwhom.data.chunks import Chunks
from forwhom.data.rows import Rows
from forwhom.findings import calibration as calibration_rules
from forwhom.findings import comparison, criteria, crossings, evidence, groups, overall
from forwhom.inference.paired import Contrast, OfAucs, OfMeans, OfTables
from forwhom.metrics import confusion
from forwhom.metrics.confusion import BASE_RATE, DECISION_METRICS, FNR, FPR, SELECTION_RATE, N
from forwhom.metrics.probability import PROBABILITY_METRICS, log_losses, squared_errors
from forwhom.metrics.ranking import RANKING_METRICS
from forwhom.metrics.record import Metric
from forwhom.metrics.selection import IMPACT_RATIO, favourable
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Floats, cross_tabulate
from forwhom.tallies.moments import Moments
from forwhom.tallies.tally import Tally
from forwhom.tasks import two_classes
from forwhom.tasks.record import Task

COMPARED = (
    *("selection_rate", "accuracy", "precision", "npv", "recall", "fnr", "fpr", "specificity"),
    *("auc", "calibration_bias", "cost"),
)


def _cost(config: Config) -> confusion.Cost | None:
    return confusion.cost(config.costs.false_positive, config.costs.false_negative) if config.costs else None


def _scorecard(config: Config, model: ModelRecord, overall: Tally, rows: Chunks[Rows]) -> Scorecard:
    cost = _cost(config)
    decides = model["decided_by"] is not None
    metrics: tuple[Metric, ...] = (
        N,
        BASE_RATE,
        *((*DECISION_METRICS, *filter(None, [cost])) if decides else ()),
        *(RANKING_METRICS if model["score_is"] else ()),
        *(PROBABILITY_METRICS if model["score_is"] == "probability" else ()),
    )
    return Scorecard(
        metrics,
        compared=tuple(metric for metric in metrics if metric.key in COMPARED),
        watched=(FPR, FNR) if decides else (),
        impact={IMPACT_RATIO: favourable(SELECTION_RATE, config.positive_is == "harm")} if decides else {},
        baseline=lambda: _always_the_commoner_class(model, overall),
        cost=cost,
    )


def _always_the_commoner_class(model: ModelRecord, overall: Tally) -> Tally:
    """Its score, for every case, is the base rate."""
    rate = float(BASE_RATE.formula(overall.outcomes.weight))
    return two_classes.tally(
        Rows(model, np.arange(2), np.full(2, rate), np.full(2, int(rate > 0.5)), overall.outcomes)
    )


def _placements(side: Side) -> list[Floats]:
    """By outcome: for each row, the share of the other outcome that scores lower."""
    assert side.rows.score is not None
    truth, rivals = two_classes.outcomes_of(side.rows), side.whole.tally.scores.by_outcome[::-1]
    return [rivals[outcome].shares_below(side.rows.score[truth == outcome]) for outcome in (0, 1)]


def _losses(side: Side) -> dict[str, Floats]:
    assert side.rows.score is not None
    given = np.abs(1 - two_classes.outcomes_of(side.rows) - side.rows.score)  # to what happened
    return {"log_loss": log_losses(1, given), "brier": squared_errors(1, given)}


def _pair(first_side: Side, other_side: Side, config: Config) -> dict[str, Contrast]:
    first, other = first_side.rows, other_side.rows
    truth, mass = two_classes.outcomes_of(first), first.mass
    found: dict[str, Contrast] = {}
    if first.score is not None and other.score is not None:
        before, after = (side.whole.estimates["auc"] for side in (first_side, other_side))
        if not before.undefined:
            placements = enumerate(zip(first_side.once(_placements), _placements(other_side), strict=True))
            shifts = (
                Moments.of(new - old, mass and mass[truth == outcome]) for outcome, (old, new) in placements
            )
            slack = first_side.whole.tally.binning_error + other_side.whole.tally.binning_error
            found["auc"] = OfAucs(after.value - before.value, slack, *shifts)
        if first.model["score_is"] == other.model["score_is"] == "probability":
            theirs = _losses(other_side)
            found |= {
                key: OfMeans.of(own, theirs[key], mass) for key, own in first_side.once(_losses).items()
            }
    if first.prediction is not None and other.prediction is not None:
        joint = cross_tabulate([truth, first.prediction, other.prediction], (2, 2, 2), mass)
        metrics: list[Any] = [confusion.ACCURACY, confusion.PRECISION, confusion.RECALL, FPR, confusion.F1]
        found |= {
            metric.key: OfTables(metric.formula, joint) for metric in filter(None, [*metrics, _cost(config)])
        }
    return found


BINARY = Task(
    name="binary",
    read=two_classes.read,
    tally=two_classes.tally,
    all_scores=two_classes.all_scores,
    scorecard=_scorecard,
    analyses=(performance, gaps, impact, sweeps, calibration, folds),
    advice=(baseline, distributions, same_score, compounding, stratified, operating_points, recalibration),
    rules=(
        *overall.RULES,
        groups.unequal,
        *criteria.RULES,
        *crossings.RULES,
        *calibration_rules.RULES,
        *comparison.RULES,
        *evidence.RULES,
    ),
    pair=_pair,
    foreign_keys=("probabilities",),
    watched_cells=lambda model, overall: two_classes.decided_cells if model["decided_by"] else None,
)
