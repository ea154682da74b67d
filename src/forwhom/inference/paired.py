"""Differences between two models on the same rows. Treating them as independent would overstate the noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from forwhom.inference import intervals
from forwhom.inference.estimates import JEFFREYS_CASES, TABLE_REPLICATES
from forwhom.inference.intervals import Interval
from forwhom.inference.resampling import redrawn
from forwhom.tallies.mass import Floats, Mass
from forwhom.tallies.moments import Moments


@dataclass(frozen=True)
class Paired:
    """The second model minus the first."""

    difference: Interval
    se: float
    freedom: float
    """The degrees of freedom that a small group's test should use."""
    slack: float = 0.0
    """How much of the difference binning or rounding could have made."""

    def p_value(self, is_cautious: bool) -> float:
        size = abs(self.difference.value) - self.slack
        if math.isnan(self.se) or size < 1e-15:
            return 1.0
        if not self.se:
            return min(0.5**self.freedom, 1.0)  # every row leans the same way: the sign test
        return float(2 * stdtr(self.freedom if is_cautious else math.inf, -size / self.se))


class Contrast(Protocol):
    """A joint tally of two models, which adds over chunks."""

    def __add__(self, other: Self) -> Self: ...

    def paired(self, confidence: float) -> Paired | None: ...


@dataclass(frozen=True)
class OfMeans:
    differences: Moments
    reach: float | None
    """The largest difference that a row could show, where there is one."""
    slack: float = 0.0

    @staticmethod
    def of(
        first: ArrayLike, second: ArrayLike, rows: Mass | None, reach: float | None = None, slack: float = 0.0
    ) -> "OfMeans":
        return OfMeans(Moments.of(np.subtract(second, first, dtype=np.float64), rows), reach, slack)

    def __add__(self, other: Self) -> Self:
        return replace(self, differences=self.differences + other.differences)

    def paired(self, confidence: float) -> Paired:
        moments, extremes = self.differences, (-self.reach, self.reach) if self.reach else None
        value, low, high = difference = intervals.of_mean(moments, extremes, confidence)
        # The interval allows for skew and for rows not seen; the test must not be surer than it is.
        as_cautious = (value - low if value > 0 else high - value) / intervals.z_for(confidence)
        se = max(intervals.standard_error(moments), as_cautious) if math.isfinite(as_cautious) else math.nan
        return Paired(difference, se, float(moments.mass.effective) - 1, self.slack)


@dataclass(frozen=True)
class OfTables:
    formula: Callable[[Floats], Floats]
    joint: Mass
    """[true class, first's decision, second's decision]"""

    def __add__(self, other: Self) -> Self:
        return replace(self, joint=self.joint + other.joint)

    def paired(self, confidence: float) -> Paired | None:
        value = float(self._difference(self.joint.weight))
        if math.isnan(value):
            return None
        se = float(self._difference(redrawn(self.joint, TABLE_REPLICATES, 2 * JEFFREYS_CASES)).std())
        return _normal(value, se, max(float(self.joint.sum().effective) - 1, 1), confidence)

    def _difference(self, table: Floats) -> Floats:
        return self.formula(table.sum(-2)) - self.formula(table.sum(-1))


@dataclass(frozen=True)
class OfAucs:
    """DeLong, DeLong and Clarke-Pearson's test, from how each row's placement shifts between the models."""

    difference: float
    slack: float
    negative: Moments
    positive: Moments

    def __add__(self, other: Self) -> Self:
        return replace(self, negative=self.negative + other.negative, positive=self.positive + other.positive)

    def paired(self, confidence: float) -> Paired:
        sides = self.negative, self.positive
        se = math.hypot(*map(intervals.standard_error, sides))
        freedom = min(float(side.mass.effective) for side in sides) - 1
        return _normal(self.difference, se, freedom, confidence, self.slack)


def _normal(value: float, se: float, freedom: float, confidence: float, slack: float = 0.0) -> Paired:
    reach = intervals.z_for(confidence) * se + slack
    return Paired(Interval(value, value - reach, value + reach), se, freedom, slack)
