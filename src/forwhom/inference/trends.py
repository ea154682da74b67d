"""Whether a figure drifts from the first period to the last, and whether it differs between periods at all."""

import numpy as np
from scipy.special import fdtrc

from forwhom.immutable import immutable
from forwhom.inference.contrast import Contrast
from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval, t_for
from forwhom.inference.significance import student
from forwhom.tallies.mass import Flags, Floats, ratio

SLOW_WAVES = 4
"""The waves next in length to a straight line. A season shows in these, so their size is the line's yardstick."""
PRIOR_PERIODS = 2
"""Periods that look steady are trusted to be so only as far as this many more would."""


@immutable
class Series:
    """One figure by period. It is NaN where it is undefined."""

    value: Floats
    steady: Floats
    """The variance that a period of its size would have if nothing changed."""
    variance: Floats
    """At least that, since a small period can show a small spread by luck. Both are as if rows were independent."""
    by_bucket: Floats | None
    """[periods, buckets]: each cluster's influence."""
    freedom: float

    @staticmethod
    def of(periods: Estimates, whole_se: float) -> "Series":
        """`whole_se` is that of the figure over all periods together, were the rows independent."""
        sizes = (
            np.nan_to_num(np.reshape(np.asarray(periods.size), (len(periods), -1)).min(1))
            * periods.is_defined
        )
        own, effect = np.nan_to_num(np.asarray(periods.independent_se)), periods.effect
        steady = whole_se**2 * ratio(sizes.sum(), sizes)
        variance = np.maximum(steady, own**2)
        if effect.direction is None:
            return Series(periods.value, steady, variance, None, np.inf)
        sums = np.nan_to_num(np.sqrt(variance * effect.measured)[:, None] * effect.direction)
        # Periods with clusters of their own pool their degrees of freedom, and those that share them do not.
        shares = (sums**2).sum(0)
        freedom = max(
            float(ratio(shares.sum() ** 2, (shares**2).sum(), 1)) - 1, float(np.median(effect.freedom))
        )
        return Series(periods.value, steady, variance, sums, freedom)

    @property
    def is_defined(self) -> Flags:
        return np.isfinite(self.value + self.steady) & (self.steady > 0)

    def __sub__(self, other: "Series") -> "Series":
        sums = None if self.by_bucket is None or other.by_bucket is None else self.by_bucket - other.by_bucket
        variances = self.steady + other.steady, self.variance + other.variance
        return Series(self.value - other.value, *variances, sums, min(self.freedom, other.freedom))


@immutable
class Trend:
    start: float
    """The fitted line, at the first period."""
    change: Contrast
    """Along that line, from the first period to the last."""
    p_uneven: float
    """Of the test that all periods are alike."""


def trend(series: Series, confidence: float) -> Trend:
    """A weighted line through two or more periods, by their order. For a steady rate, it is Cochran and Armitage's.

    The series is split into the line and ever shorter waves. Where the waves are larger than chance makes them, the
    line is measured against them, as in Müller and Watson's low-frequency tests, and not against chance alone.
    """
    kept = series.is_defined
    places = np.flatnonzero(kept)
    count, along = len(places), (places - places[0]) / np.ptp(places)
    value, roots = series.value[kept], series.steady[kept] ** -0.5
    waves = np.cos(np.pi * np.outer((np.arange(count) + 0.5) / count, np.arange(2, count)))
    basis = np.linalg.qr(roots[:, None] * np.column_stack([np.ones(count), along, waves]))[0]
    contrasts = basis[:, 1:].T * roots
    contrasts /= np.abs(contrasts).max(1, keepdims=True)
    contrasts[0] /= contrasts[0] @ along
    variances = contrasts**2 @ series.variance[kept]
    if series.by_bucket is not None:
        variances = np.maximum(variances, ((contrasts @ series.by_bucket[kept]) ** 2).sum(1))
    squares = (contrasts @ value) ** 2 / variances

    inflation, freedom = _excess(squares[1:])
    change, se = contrasts[:1] @ value, np.sqrt(variances[:1] * inflation)
    freedom = min(freedom, series.freedom)
    reach = t_for(confidence, freedom) * se
    start = float(np.average(value - change * along, weights=roots**2))
    found = Interval(change, change - reach, change + reach)
    ratios = Interval(*(1 + ratio(one, max(start, 0)) for one in found))
    p_uneven = fdtrc(count - 1, np.clip(series.freedom, 1e-3, 1e9), squares.mean())
    return Trend(start, Contrast.of(found, ratios, student(change, se, freedom), confidence), float(p_uneven))


def _excess(squares: Floats) -> tuple[float, float]:
    """How many times their variance by chance the waves have, and the degrees of freedom that this leaves."""
    slow = squares[:SLOW_WAVES]
    inflation = float(max(1, slow.mean(), squares.mean())) if len(squares) else 1.0
    # Only the excess is estimated, and so only it costs freedom.
    known = (len(squares) + PRIOR_PERIODS) ** 2
    return inflation, len(slow) + known / (1 + known * (inflation - 1) / max(len(slow), 1))


def stability_index(earlier: Floats, later: Floats) -> float:
    """PSI of two counts by bin, less what chance adds to it. Half a case keeps an empty bin finite."""
    first, second = ((one + 0.5) / (one + 0.5).sum() for one in (earlier, later))
    by_chance = (len(first) - 1) * (1 / earlier.sum() + 1 / later.sum())
    return max(float(((second - first) * np.log(second / first)).sum() - by_chance), 0.0)
