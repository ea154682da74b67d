"""Metrics that clinical and credit validation ask for. An audit has them on request."""

from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri

from forwhom.metrics import confusion
from forwhom.metrics.curve import Curve
from forwhom.metrics.probability import CLIP, OUTCOMES, PROBABILITIES
from forwhom.metrics.record import Coefficient, OfDecisions, Ranked
from forwhom.tallies.mass import Floats, ratio

MOST_NEWTON_STEPS = 100
LONGEST_STEP = 2.0
KOLMOGOROV_MEAN = 0.87


def _distances(curve: Curve) -> tuple[Floats, Floats]:
    """Each outcome's share at or below each step, and the negatives' lead."""
    shares = ratio(np.cumsum(curve.weight, -1), curve.totals[..., None])
    return shares, shares[..., 0, :] - shares[..., 1, :]


def _influence_on_ks(curve: Curve) -> Floats:
    shares, lead = _distances(curve)
    widest = np.nan_to_num(np.abs(lead)).argmax(-1)[..., None, None]
    deviation = (np.arange(lead.shape[-1]) <= widest) - np.take_along_axis(shares, widest, -1)
    sign = np.where(np.take_along_axis(lead[..., None, :], widest, -1) < 0, -1, 1)
    return np.asarray(deviation * sign * ratio([[1], [-1]], curve.totals[..., None]))


def _bias_of_ks(value: Floats, sizes: Floats) -> Floats:
    """The widest of many noisy distances is too wide: by Kolmogorov's mean where the outcomes score alike, and
    otherwise by the mean peak of a Brownian motion less a parabola, whose curvature is that of normal scores."""
    noise, bias = np.sqrt(ratio(1, sizes).sum(-1)), np.zeros(len(value))
    for _ in range(4):
        half = ndtri((1 + (value - bias).clip(1e-9, 1 - 1e-9)) / 2)
        density = np.exp(-(half**2) / 2) / np.sqrt(2 * np.pi)
        bias = np.minimum(np.cbrt(density * noise**4 / (2 * half)), KOLMOGOROV_MEAN * noise)
    return bias


def _log_odds(curve: Curve) -> tuple[Floats, Floats]:
    """And the weights, without the certainties, whose log odds are infinite."""
    assert curve.score is not None
    is_finite = (curve.score > CLIP) & (curve.score < 1 - CLIP)
    return logit(np.where(is_finite, curve.score, 0.5)), curve.weight * is_finite[..., None, :]


def _logistic(curve: Curve, has_slope: bool) -> tuple[Floats, Floats, Floats]:
    """The outcome regressed on the log odds: the coefficient, each step's pull on it, and the fitted probability."""
    odds, weight = _log_odds(curve)
    both, positive, filled = weight.sum(-2), weight[..., 1, :], weight > 0
    exists = np.asarray(filled.any(-1).all(-1))
    if has_slope:
        lowest = np.where(filled, odds[..., None, :], np.inf).min(-1)
        exists &= (lowest < np.where(filled, odds[..., None, :], -np.inf).max(-1)[..., ::-1]).all(-1)

    def mean(values: Any, weights: Floats) -> Floats:
        return ratio((values * weights).sum(-1, keepdims=True), weights.sum(-1, keepdims=True), 0)

    # From the base rate, Newton's steps approach a slope from below and do not overshoot.
    start = logit(np.where(exists[..., None], ratio(positive.sum(-1), both.sum(-1), 0.5)[..., None], 0.5))
    fitted = start + (0 * odds if has_slope else odds - mean(odds, both))
    value = 0 * start if has_slope else start - mean(odds, both)
    for _ in range(MOST_NEWTON_STEPS):
        chance = expit(fitted)
        information, residual = both * chance * (1 - chance), (positive - both * chance) * exists[..., None]
        centred = (odds - mean(odds, information)) * has_slope
        on_level = ratio(1, information.sum(-1, keepdims=True), 0)
        on_slope = ratio(centred, (information * centred**2).sum(-1, keepdims=True), 0)
        level, slope = ((residual * one).sum(-1, keepdims=True) for one in (on_level, on_slope))
        size = np.sqrt(mean((level + slope * centred) ** 2, information))
        damping = LONGEST_STEP / np.maximum(size, LONGEST_STEP)
        fitted = fitted + (level + slope * centred) * damping
        value = value + (slope if has_slope else level) * damping
        if size.max() < 1e-10:
            break
    pull = (on_slope if has_slope else on_level) * (both > 0)
    return np.where(exists & (size[..., 0] < 1e-6), value[..., 0], np.nan), pull, chance


def _coefficient(has_slope: bool, **traits: Any) -> Coefficient:
    def fit(curve: Curve) -> tuple[Floats, Floats, Floats]:
        value, pull, chance = _logistic(curve, has_slope)
        residuals = pull[..., None, :] * (OUTCOMES - chance[..., None, :])
        return value, residuals, (curve.both * chance * (1 - chance) * pull**2).sum(-1)

    return Coefficient(
        needs=PROBABILITIES,
        formula=lambda curve: _logistic(curve, has_slope)[0],
        influence=lambda curve: fit(curve)[1],
        fit=fit,
        judged_as="signed",
        unit=1.0,
        topic="calibration",
        is_on_request=True,
        **traits,
    )


KS = Ranked(
    key="ks",
    label="KS statistic",
    definition="The widest distance between the two outcomes’ distributions of scores (Kolmogorov and Smirnov). "
    "It runs high in small groups, and its interval allows for that.",
    needs=("binary", "scores"),
    formula=lambda curve: np.abs(_distances(curve)[1]).max(-1),
    influence=_influence_on_ks,
    bias=_bias_of_ks,
    undefined_when=confusion.ONE_OUTCOME,
    is_on_request=True,
    is_paired=True,
)
CALIBRATION_SLOPE = _coefficient(
    True,
    key="calibration_slope",
    label="Calibration slope",
    definition="The slope of the outcome on the predicted log odds. Below 1, the probabilities are too extreme. "
    "Probabilities of exactly 0 or 1 are left out.",
    better="one",
    scale="ratio",
    undefined_when="the two outcomes’ probabilities do not overlap, so no slope exists",
)
CALIBRATION_INTERCEPT = _coefficient(
    False,
    key="calibration_intercept",
    label="Calibration intercept",
    definition="What must be added to the predicted log odds to match the base rate, with the slope held at 1. "
    "Above 0, the model predicts too little. Probabilities of exactly 0 or 1 are left out.",
    better="zero",
    scale="signed",
    undefined_when="all cases with a probability between 0 and 1 have the same outcome",
)


def net_benefit(threshold: float) -> OfDecisions:
    odds = threshold / (1 - threshold)
    gains = np.array([[0, -odds], [0, 1]])
    return OfDecisions(
        key="net_benefit",
        label="Net benefit",
        definition="True positives per case, less false positives at the odds of the threshold. Acting on nobody "
        "scores 0, and a perfect model the base rate, so it is lower where the outcome is rarer.",
        needs=(*confusion.DECIDED, "probabilities", "threshold"),
        per_row=lambda rows: gains[rows.outcome, rows.prediction],
        formula=lambda table: confusion.net_benefit(table, np.asarray(threshold)),
        extremes=(-odds, 1.0),
        better="higher",
        scale="index",
        lowest=-odds,
        highest=1,
        is_on_request=True,
        is_paired=True,
    )


NET_BENEFIT = net_benefit(0.5)
"""Each model's own threshold replaces this."""
