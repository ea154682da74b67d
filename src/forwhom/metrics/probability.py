"""Metrics of a score that claims to be a probability."""

from collections.abc import Callable
from functools import reduce
from operator import add, attrgetter

import numpy as np

from forwhom.metrics.confusion import BASE_RATE
from forwhom.metrics.curve import Curve, inner
from forwhom.metrics.record import Calibrated, Composite, Mean, Misfit, Ranked
from forwhom.tallies.mass import Floats, blocks, select
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import Scores

CLIP = 2.0**-52
CONFIDENT_MISS = 3.0  # the log loss of an outcome that was given 5%


def log_losses(outcome: int, probability: Floats) -> Floats:
    losses: Floats = -np.log(np.clip(probability if outcome else 1 - probability, CLIP, 1 - CLIP))
    return losses


def squared_errors(outcome: int, probability: Floats) -> Floats:
    return (probability - outcome) ** 2


def overshoots(outcome: int, probability: Floats) -> Floats:
    return probability - outcome


def mean_over(scores: Scores, per_row: Callable[[int, Floats], Floats]) -> Moments:
    parts = (
        Moments.of(per_row(outcome, side.levels[block]), select(side.mass, block))
        for outcome, side in enumerate(scores.by_outcome)
        for block in blocks(len(side.levels))
    )
    return reduce(add, parts)


def probability_means(scores: Scores) -> dict[str, Moments]:
    per_row = {"log_loss": log_losses, "brier": squared_errors, "calibration_bias": overshoots}
    return {key: mean_over(scores, formula) for key, formula in per_row.items()}


def _brier(curve: Curve) -> Floats:
    if curve.score is None:
        return np.asarray(curve.exact_brier, dtype=np.float64)
    errors = np.stack([squared_errors(outcome, curve.score) for outcome in (0, 1)])
    brier: Floats = inner(curve.weight, errors).sum(-1) / curve.totals.sum(-1)
    return brier


def _ece(curve: Curve) -> Floats:
    assert curve.score is not None
    ece: Floats = np.abs(curve.both * curve.score - curve.positive).sum(-1) / curve.totals.sum(-1)
    return ece


def _uncertainty(outcomes: Floats) -> Floats:
    rate = BASE_RATE.formula(outcomes)
    return rate * (1 - rate)


LOG_LOSS = Mean(
    key="log_loss",
    label="Log loss",
    definition="The mean of −ln(probability given to what happened), clipped at 2⁻⁵². It punishes confident misses.",
    reads=lambda tally: tally.means["log_loss"],
    extremes=(0, CONFIDENT_MISS),
)
BRIER = Mean(
    key="brier",
    label="Brier score",
    definition="The mean squared difference between probability and outcome.",
    reads=lambda tally: tally.means["brier"],
    extremes=(0, 1),
    highest=1,
)
OE_RATIO = Calibrated(
    key="oe_ratio",
    label="Observed over expected",
    definition="The base rate over the mean probability. Above 1, the outcome happens more often than predicted.",
    undefined_when="every probability is zero",
)
CALIBRATION_BIAS = Mean(
    key="calibration_bias",
    label="Calibration bias",
    definition="The mean probability minus the base rate. Above zero, the model predicts too much.",
    better="zero",
    scale="points",
    reads=lambda tally: tally.means["calibration_bias"],
    extremes=(-1, 1),
    by_ratio=OE_RATIO,
    lowest=-1,
    highest=1,
)
ECE = Misfit(
    key="ece",
    label="Expected calibration error",
    definition="The mean distance between predicted and observed rates, over ten equal-width bins (ECE).",
    scale="points",
    formula=_ece,
    edges=tuple(tenth / 10 for tenth in range(1, 10)),
)
MISCALIBRATION = Misfit(
    key="miscalibration",
    label="Miscalibration",
    definition="The part of the Brier score that recalibrating the probabilities would remove.",
    formula=lambda curve: _brier(curve) - curve.isotonic_brier,
)
DISCRIMINATION = Ranked(
    key="discrimination",
    label="Discrimination",
    definition="How far the recalibrated probabilities beat the base rate’s Brier score.",
    highest=0.25,
    formula=lambda curve: _uncertainty(curve.totals) - curve.isotonic_brier,
)
UNCERTAINTY = Composite(
    key="uncertainty",
    label="Uncertainty",
    definition="The Brier score of always predicting the base rate.",
    better="neither",
    highest=0.25,
    reads=attrgetter("outcomes"),
    formula=_uncertainty,
)
PROBABILITY_METRICS = (
    LOG_LOSS,
    BRIER,
    CALIBRATION_BIAS,
    OE_RATIO,
    ECE,
    MISCALIBRATION,
    DISCRIMINATION,
    UNCERTAINTY,
)
