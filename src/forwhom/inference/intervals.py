"""Closed-form confidence intervals."""

import math
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

from forwhom.metrics.curve import Curve, inner
from forwhom.tallies.mass import Floats
from forwhom.tallies.moments import Moments

FEW_CARRIERS = 50
SMALL_CARRYING_SHARE = 1 / 8
"""With normal errors, a third of the rows in effect carry the squared error."""


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@cache
def z_for(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def wilson(rate: float, size: float, confidence: float) -> Interval:
    pull = z_for(confidence) ** 2 / size
    centre = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * max(rate * (1 - rate), 0) + pull**2 / 4) / (1 + pull)
    return Interval(rate, centre - reach if rate > 0 else 0.0, centre + reach if rate < 1 else 1.0)


def on_logit_scale(value: float, se: float, cautious_size: float, confidence: float) -> Interval:
    """Where the sample shows no spread at all, Wilson's interval at `cautious_size` stands in."""
    if not (se > 1e-12 and 1e-12 < value < 1 - 1e-12):
        return wilson(value, cautious_size, confidence)
    reach = z_for(confidence) * se / (value * (1 - value))
    return Interval(value, float(expit(logit(value) - reach)), float(expit(logit(value) + reach)))


def delong_se(curve: Curve, auc: float, effective: Floats) -> float:
    """NaN unless each outcome has more than one effective case."""
    if effective.min() <= 1 + 1e-9:
        return math.nan
    variance = 0.0
    for outcome, mean_placement in enumerate([1 - auc, auc]):
        deviations = curve.placements[1 - outcome] / curve.totals[1 - outcome]
        deviations -= mean_placement
        deviations *= deviations
        variance += (
            inner(curve.weight[outcome], deviations) / curve.totals[outcome] / (effective[outcome] - 1)
        )
    return math.sqrt(variance)


def standard_error(moments: Moments) -> float:
    size = float(moments.mass.effective)
    return math.sqrt(moments.variance / (size - 1)) if size > 1 + 1e-9 else math.nan


def of_mean(moments: Moments, extremes: tuple[float, float] | None, confidence: float) -> Interval:
    """Student's interval with Hall's correction for skew, which losses always have."""
    mean, se, size = moments.mean, standard_error(moments), float(moments.mass.effective)
    low, high = -math.inf, math.inf
    if not math.isnan(se):
        skew = moments.skewness / (3 * math.sqrt(size))
        t = float(stdtrit(size - 1, (1 + confidence) / 2))
        low, high = mean - se * _unskewed(t, skew), mean - se * _unskewed(-t, skew)
    if extremes:
        # This share of the population could be extreme, and the sample still hold none of it.
        unseen = 1 - ((1 - confidence) / 2) ** (1 / size)
        low = min(low, mean + unseen * (extremes[0] - mean))
        high = max(high, mean + unseen * (extremes[1] - mean))
    return Interval(mean, low, high)


def is_heavy_tailed(sizes: Moments) -> bool:
    """Whether a few rows carry the sum. Larger ones may then be unseen, and no interval allows for that."""
    share = sizes.mean**2 / (sizes.mean**2 + sizes.variance) if sizes.variance else 1.0
    return bool(share < SMALL_CARRYING_SHARE and share * sizes.mass.effective < FEW_CARRIERS)


def _unskewed(quantile: float, skew: float) -> float:
    if abs(skew) < 1e-9:
        return quantile
    return (float(np.cbrt(1 + 3 * skew * (quantile - skew / 2))) - 1) / skew


def of_difference(first: Interval, second: Interval) -> Interval:
    """Newcombe's method, which carries each side's asymmetry into the difference."""
    difference = first.value - second.value
    return Interval(
        difference,
        difference - math.hypot(first.value - first.low, second.high - second.value),
        difference + math.hypot(first.high - first.value, second.value - second.low),
    )


def of_ratio(top: Interval, bottom: Interval) -> Interval:
    """The ratios at which Newcombe's interval for top − ratio × bottom just reaches zero (MOVER-R)."""
    value = top.value / bottom.value if bottom.value else math.inf if top.value else math.nan
    inverse_low = _lowest_ratio(bottom, top)
    return Interval(value, _lowest_ratio(top, bottom), 1 / inverse_low if inverse_low else math.inf)


def _lowest_ratio(top: Interval, bottom: Interval) -> float:
    if top.low <= 0 or math.isinf(bottom.high):
        return 0.0
    product = top.value * bottom.value
    top_term, bottom_term = (
        top.low * (2 * top.value - top.low),
        bottom.high * (2 * bottom.value - bottom.high),
    )
    divisor = product + math.sqrt(max(product**2 - top_term * bottom_term, 0))
    return top_term / divisor if divisor else math.inf
