"""Closed-form confidence intervals. Each takes arrays or single numbers."""

from functools import cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

from forwhom.tallies.mass import Floats, ratio

Numbers = Any


class Interval(NamedTuple):
    value: Numbers
    low: Numbers
    high: Numbers

    @property
    def reach_towards_zero(self) -> Numbers:
        return np.where(self.value > 0, self.value - self.low, self.high - self.value)


@cache
def z_for(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def t_for(confidence: float, freedom: Numbers) -> Numbers:
    """Finite even with no freedom at all, so that an interval then spans its scale."""
    return stdtrit(np.clip(freedom, 0.25, 1e9), (1 + confidence) / 2)


def student_factor(confidence: float, freedom: Numbers) -> Numbers:
    """The factor on a variance that makes a normal interval as wide as Student's."""
    return (t_for(confidence, freedom) / z_for(confidence)) ** 2


def bessel_factor(size: Floats) -> Floats:
    """The factor that makes a sample's variance unbiased. NaN from a single case."""
    return ratio(size, np.where(size > 1 + 1e-9, size - 1, 0))


def wilson(rate: Numbers, size: Numbers, confidence: float) -> Interval:
    prior = ratio(z_for(confidence) ** 2, size)
    centre = (rate + prior / 2) / (1 + prior)
    reach = np.sqrt(prior * np.maximum(rate * (1 - rate), 0) + prior**2 / 4) / (1 + prior)
    return Interval(
        rate, np.where(rate > 0, centre - reach, 0)[()], np.where(rate < 1, centre + reach, 1)[()]
    )


def on_logit_scale(value: Numbers, se: Numbers, cautious_size: Numbers, confidence: float) -> Interval:
    """Where the sample shows no spread at all, Wilson's interval at `cautious_size` stands in."""
    has_spread = (se > 1e-12) & (value > 1e-12) & (value < 1 - 1e-12)
    inner = np.where(has_spread, value, 0.5)
    reach = z_for(confidence) * se / (inner * (1 - inner))
    ends = np.where(
        has_spread,
        expit(logit(inner) + np.array([-reach, reach])),
        wilson(value, cautious_size, confidence)[1:],
    )
    return Interval(value, *ends)


def of_mean(mean: Numbers, se: Numbers, skewness: Numbers, size: Numbers, confidence: float) -> Interval:
    """Student's interval with Hall's correction for the mean's skewness, which losses always have."""
    t, skew = t_for(confidence, size - 1), np.where(np.abs(skewness) > 1e-7, skewness, 1e-7) / 3
    low, high = (
        np.where(
            np.isnan(se),
            -side * np.inf,
            mean - se * (np.cbrt(1 + 3 * skew * (side * t - skew / 2)) - 1) / skew,
        )
        for side in (1, -1)
    )
    return Interval(mean, low, high)


def with_unseen(found: Interval, size: Numbers, extremes: Numbers, confidence: float) -> Interval:
    """Allows for the share of the population that could be extreme, though the sample holds none of it."""
    unseen = 1 - ((1 - confidence) / 2) ** ratio(1, size)
    low, high = (found.value + unseen * (extreme - found.value) for extreme in extremes)
    return Interval(found.value, np.minimum(found.low, low), np.maximum(found.high, high))


def of_difference(first: Interval, second: Interval) -> Interval:
    """Newcombe's method, which carries each side's asymmetry into the difference."""
    difference = first.value - second.value
    return Interval(
        difference,
        difference - np.hypot(first.value - first.low, second.high - second.value),
        difference + np.hypot(first.high - first.value, second.value - second.low),
    )


def of_ratio(top: Interval, bottom: Interval) -> Interval:
    """The ratios at which Newcombe's interval for top − ratio × bottom just reaches zero (MOVER-R)."""
    with np.errstate(all="ignore"):
        return Interval(
            np.divide(top.value, bottom.value), _lowest_ratio(top, bottom), 1 / _lowest_ratio(bottom, top)
        )


def _lowest_ratio(top: Interval, bottom: Interval) -> Numbers:
    product = top.value * bottom.value
    top_term, bottom_term = (
        top.low * (2 * top.value - top.low),
        bottom.high * (2 * bottom.value - bottom.high),
    )
    lowest = np.divide(top_term, product + np.sqrt(np.maximum(product**2 - top_term * bottom_term, 0)))
    return np.where((top.low <= 0) | np.isinf(bottom.high), 0, lowest)[()]
