"""Metrics of a score that claims to be a probability."""

import numpy as np

from forwhom.metrics.confusion import BASE_RATE
from forwhom.metrics.curve import Curve
from forwhom.metrics.record import Calibrated, CalibrationError, Composite, Feature, Mean, Ranked
from forwhom.tallies.mass import Floats

CLIP = 2.0**-52
CONFIDENT_MISS = 3.0  # the log loss of an outcome that was given 5%
OUTCOMES = np.array([[0.0], [1.0]])
PROBABILITIES: tuple[Feature, ...] = ("binary", "probabilities")


def log_losses(given: Floats) -> Floats:
    losses: Floats = -np.log(np.clip(given, CLIP, 1 - CLIP))
    return losses


def overshoots(probability: Floats | None) -> Floats:
    """[..., bins] becomes [..., outcome, bins]."""
    assert probability is not None
    return np.asarray(probability[..., None, :] - OUTCOMES)


def _absolute_overshoots(curve: Curve) -> Floats:
    """Each case's overshoot, turned the way of its bin's."""
    own = overshoots(curve.score)
    return own * np.sign((curve.weight * own).sum(-2, keepdims=True))  # type: ignore[no-any-return]


def _uncertainty(outcomes: Floats) -> Floats:
    rate = BASE_RATE.formula(outcomes)
    return rate * (1 - rate)


def _influence_on_discrimination(curve: Curve) -> Floats:
    base_rate = BASE_RATE.formula(curve.totals)[..., None]
    return curve.influence_on_mean(overshoots(base_rate) ** 2 - overshoots(curve.isotonic) ** 2)


OE_RATIO = Calibrated(
    key="oe_ratio",
    label="Observed over expected",
    definition="The base rate over the mean probability. Above 1, the outcome happens more often than predicted.",
    needs=PROBABILITIES,
    undefined_when="every probability is zero",
    retells="calibration_bias",
    prominence="detail",
    topic="calibration",
    is_compared=False,
)
LOG_LOSS = Mean(
    key="log_loss",
    label="Log loss",
    definition="The mean of −ln(probability given to what happened), clipped at 2⁻⁵². It punishes confident misses.",
    needs=PROBABILITIES,
    per_row=lambda rows: log_losses(rows.given),
    extremes=(0, CONFIDENT_MISS),
    prominence="main",
    topic="calibration",
    is_compared=False,
    is_paired=True,
)
BRIER = Mean(
    key="brier",
    label="Brier score",
    definition="The mean squared difference between probability and outcome.",
    needs=PROBABILITIES,
    per_row=lambda rows: (rows.claim[1] - rows.claim[0]) ** 2,
    extremes=(0, 1),
    highest=1,
    prominence="main",
    topic="calibration",
    is_compared=False,
    is_paired=True,
)
CALIBRATION_BIAS = Mean(
    key="calibration_bias",
    label="Calibration bias",
    definition="The mean probability minus the base rate. Above zero, the model predicts too much.",
    needs=PROBABILITIES,
    better="zero",
    scale="points",
    per_row=lambda rows: rows.claim[1] - rows.claim[0],
    extremes=(-1, 1),
    by_ratio=OE_RATIO,
    lowest=-1,
    highest=1,
    topic="calibration",
)
ECE = CalibrationError(
    key="ece",
    label="Expected calibration error",
    definition="The mean distance between predicted and observed rates, over ten equal-width bins (ECE).",
    needs=PROBABILITIES,
    scale="points",
    formula=lambda curve: curve.mean_of(_absolute_overshoots(curve)),
    influence=lambda curve: curve.influence_on_mean(_absolute_overshoots(curve)),
    edges=tuple(tenth / 10 for tenth in range(1, 10)),
    prominence="detail",
    topic="calibration",
    is_compared=False,
)
MISCALIBRATION = CalibrationError(
    key="miscalibration",
    label="Miscalibration",
    definition="The part of the Brier score that recalibrating the probabilities would remove.",
    needs=PROBABILITIES,
    formula=lambda curve: curve.brier - curve.isotonic_brier,
    influence=lambda curve: curve.influence_on_mean(
        overshoots(curve.score) ** 2 - overshoots(curve.isotonic) ** 2
    ),
    prominence="detail",
    topic="calibration",
    is_compared=False,
)
DISCRIMINATION = Ranked(
    key="discrimination",
    label="Resolution",
    definition="How far the recalibrated probabilities beat the base rate’s Brier score.",
    needs=PROBABILITIES,
    highest=0.25,
    formula=lambda curve: _uncertainty(curve.totals) - curve.isotonic_brier,
    influence=_influence_on_discrimination,
    prominence="detail",
    topic="calibration",
    is_compared=False,
)
UNCERTAINTY = Composite(
    key="uncertainty",
    label="Uncertainty",
    definition="The Brier score of always predicting the base rate.",
    needs=PROBABILITIES,
    better="neither",
    highest=0.25,
    table="outcomes",
    formula=_uncertainty,
    retells="base_rate",
    prominence="detail",
    topic="calibration",
    is_compared=False,
)
