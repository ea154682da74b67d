"""A difference in rates between two groups, among cases that are alike in something else."""

import math
from dataclasses import dataclass

import numpy as np

from forwhom.inference.intervals import Interval, z_for
from forwhom.inference.significance import fisher, p_of_excess
from forwhom.metrics.record import Share
from forwhom.tallies.mass import Floats, Mass, ratio

EXACT_BELOW_VARIANCE = 25


@dataclass(frozen=True)
class Strata:
    """One group's rate and mass in each stratum."""

    rate: Floats
    mass: Mass


def strata(rate: Share, tables: Mass) -> Strata:
    return Strata(rate.formula(tables.weight), tables.map(rate.whole))


@dataclass(frozen=True)
class Matched:
    difference: Interval
    rate: float
    other_rate: float
    p_value: float

    @property
    def ratio(self) -> Interval:
        if not self.other_rate:
            return Interval(
                math.inf if self.rate else math.nan, math.inf if self.difference.low > 0 else 0, math.inf
            )
        return Interval(*(1 + limit / self.other_rate for limit in self.difference))


def matched_difference(first: Strata, second: Strata, confidence: float) -> Matched | None:
    """The Mantel-Haenszel difference and test. None where the groups share no stratum."""
    shared = (first.mass.cases > 0) & (second.mass.cases > 0)
    if not shared.any():
        return None
    rate, other_rate = first.rate[shared], second.rate[shared]
    size, other_size = first.mass.effective[shared], second.mass.effective[shared]
    total = size + other_size
    influence = size * other_size / total
    scale = float(influence.sum())
    mean, other_mean = float(influence @ rate) / scale, float(influence @ other_rate) / scale
    difference = mean - other_mean

    pooled = ((size * rate + other_size * other_rate) / total).clip(0, 1)
    null_variance = float(influence @ (pooled * (1 - pooled) * ratio(total, total - 1, empty=0)))
    p_value = p_of_excess(difference * scale, null_variance)
    if null_variance < EXACT_BELOW_VARIANCE:
        p_value = max(p_value, _p_of_few_events(difference * scale, null_variance, size, other_size, pooled))

    # Half a case of each outcome on each side keeps the interval open where none was seen.
    variance = 0.0
    for own_rate, own_size in ((rate, size), (other_rate, other_size)):
        prior = 2 / len(own_size)
        shrunk = (own_rate.clip(0, 1) * own_size + pooled * 2 + prior / 2) / (own_size + 2 + prior)
        variance += float(influence**2 @ (shrunk * (1 - shrunk) / own_size))
    reach = z_for(confidence) * math.sqrt(variance) / scale
    return Matched(Interval(difference, difference - reach, difference + reach), mean, other_mean, p_value)


def widest_typical_gap(first: Strata, second: Strata, confidence: float) -> float:
    """An upper bound on the root mean square of the strata's differences, in which opposite ones cannot cancel."""
    sizes = first.mass.effective, second.mass.effective
    shares = sizes[0] * sizes[1] / (sizes[0] + sizes[1])
    shares /= shares.sum()
    squares = (first.rate - second.rate) ** 2
    noise = sum(
        side.rate * (1 - side.rate) / np.maximum(size - 1, 1)
        for side, size in zip((first, second), sizes, strict=True)
    )
    real = np.maximum(squares - noise, 0)
    se = math.sqrt(shares**2 @ (4 * real * noise + 2 * noise**2))
    return math.sqrt(max(float(shares @ (squares - noise)), 0) + z_for(confidence) * se)


def _p_of_few_events(
    excess: float, variance: float, size: Floats, other_size: Floats, pooled: Floats
) -> float:
    """Fisher's test on the single table with the same sizes, variance and excess, which keeps the skew."""
    cases, other_cases = float(size.sum()), float(other_size.sum())
    spread = min(variance * (1 / cases + 1 / other_cases), 0.25)
    common = float((size * other_size / (size + other_size)) @ (pooled * (1 - pooled) * (1 - 2 * pooled)))
    rate = 0.5 - math.copysign(math.sqrt(0.25 - spread), common)
    hits = min(max(rate * cases + excess, 0), cases)
    return fisher(hits, cases, min(max(rate * other_cases - excess, 0), other_cases), other_cases)
