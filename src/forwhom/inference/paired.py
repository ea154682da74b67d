"""Differences between two models on the same rows. Treating them as independent would overstate the noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from forwhom.inference import intervals
from forwhom.inference.estimates import JEFFREYS_CASES, TABLE_REPLICATES
from forwhom.inference.intervals import Interval
from forwhom.inference.resampling import redrawn
from forwhom.tallies.mass import Floats, Integers, Mass, select
from forwhom.tallies.moments import Moments


@dataclass(frozen=True)
class Paired:
    """The second model minus the first."""

    difference: Interval
    se: float
    freedom: float
    """The degrees of freedom that a small group's test should use."""

    def p_value(self, is_cautious: bool) -> float:
        if math.isnan(self.se) or abs(self.difference.value) < 1e-15:
            return 1.0
        if not self.se:
            return min(0.5**self.freedom, 1.0)  # every row leans the same way: the sign test
        return float(
            2 * stdtr(self.freedom if is_cautious else math.inf, -abs(self.difference.value) / self.se)
        )


def of_means(
    first: ArrayLike, second: ArrayLike, rows: Mass | None, confidence: float, reach: float | None = None
) -> Paired:
    """`reach` is the largest difference that a row could show, where there is one."""
    moments = Moments.of(np.subtract(second, first, dtype=np.float64), rows)
    difference = intervals.of_mean(moments, (-reach, reach) if reach else None, confidence)
    se = intervals.standard_error(moments)
    # The interval allows for skew and for rows not seen; the test must not be surer than it is.
    towards_zero = (
        difference.value - difference.low if difference.value > 0 else difference.high - difference.value
    )
    cautious_se = (
        max(se, towards_zero / intervals.z_for(confidence)) if math.isfinite(towards_zero) else math.nan
    )
    return Paired(difference, cautious_se, float(moments.mass.effective) - 1)


def of_tables(formula: Callable[[Floats], Floats], joint: Mass, confidence: float) -> Paired | None:
    """`joint` is [true class, first's decision, second's decision]."""

    def difference(table: Floats) -> Floats:
        return formula(table.sum(-2)) - formula(table.sum(-1))

    value = float(difference(joint.weight))
    if math.isnan(value):
        return None
    se = float(difference(redrawn(joint, TABLE_REPLICATES, 2 * JEFFREYS_CASES)).std())
    return _normal(value, se, max(float(joint.sum().effective) - 1, 1), confidence)


def of_aucs(
    truth: Integers, first: Floats, second: Floats, rows: Mass | None, confidence: float
) -> Paired | None:
    """DeLong, DeLong and Clarke-Pearson's test."""
    sides = [np.flatnonzero(truth == outcome) for outcome in (0, 1)]
    if not all(map(len, sides)):
        return None
    shifts = _placements(truth, second, rows) - _placements(truth, first, rows)
    negative, positive = (Moments.of(shifts[side], select(rows, side)) for side in sides)
    se = math.hypot(intervals.standard_error(negative), intervals.standard_error(positive))
    freedom = float(min(negative.mass.effective, positive.mass.effective)) - 1
    return _normal(positive.mean, se, freedom, confidence)


def _placements(truth: Integers, scores: Floats, rows: Mass | None) -> Floats:
    """For each row, the share of the other outcome's weight that scores lower. Ties count half."""
    levels, level = np.unique(scores, return_inverse=True)
    weight = np.bincount(level * 2 + truth, rows.weight if rows else None, 2 * len(levels)).reshape(-1, 2)
    below: Floats = (np.cumsum(weight, 0) - weight / 2) / weight.sum(0)
    return below.ravel().take(level * 2 + 1 - truth)


def _normal(value: float, se: float, freedom: float, confidence: float) -> Paired:
    reach = intervals.z_for(confidence) * se
    return Paired(Interval(value, value - reach, value + reach), se, freedom)
