"""Estimates of the mean of a per-row quantity."""

from typing import Any

import numpy as np

from forwhom.inference import intervals
from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval, bessel_factor
from forwhom.inference.variance import HEAVY_SHARE, Design, Influence
from forwhom.tallies.mass import Flags, Floats, Integers, ratio
from forwhom.tallies.moments import Moments

FEW_CARRIERS = 50
SMALL_CARRYING_SHARE = 1 / 8
"""With normal errors, a third of the rows in effect carry the squared error."""


def standard_error(moments: Moments) -> Floats:
    """NaN from a single row."""
    size = moments.carrying_the_variance
    return np.sqrt(moments.variance_of_mean * bessel_factor(size))


def of_mean(moments: Moments, design: Design, extremes: Any = None, most_rows: Any = np.inf) -> Estimates:
    """`extremes` are the lowest and the highest value that a row could have. `most_rows` in effect carry the mean."""
    effect, se = design.effect(Influence.of_mean(moments)), standard_error(moments)
    size = np.minimum(moments.carrying_the_variance, most_rows + 1)
    mean = np.where(moments.cases > 0, moments.mean, np.nan)
    skewness = moments.skewness_of_mean if effect.direction is None else effect.skewness
    ends = None if extremes is None else np.broadcast_to(np.reshape(extremes, (2, -1)), (2, len(mean)))

    def bounds(inflation: Any, at: Integers) -> Interval:
        found = intervals.of_mean(
            mean[at], se[at] * np.sqrt(inflation), skewness[at], size[at], design.confidence
        )
        if ends is None:
            return found
        # The heaviest rows are the most thinly sampled, and so share a cluster less often than the others.
        rows = size[at] / (HEAVY_SHARE * np.sqrt(inflation) if moments.is_weighted else inflation)
        return intervals.with_unseen(found, rows, ends[:, at], design.confidence)

    is_plain = effect.direction is None and not moments.is_weighted
    return Estimates(mean, moments.cases, design.confidence, bounds, effect, se, size=size, is_plain=is_plain)


def carriers(sizes: Moments) -> Floats:
    """How many rows of equal size would be as hard for a few to dominate."""
    return ratio(sizes.mean**2, sizes.mean**2 + sizes.variance, 1) * sizes.evenly_weighted


def is_heavy_tailed(sizes: Moments) -> Flags:
    """Whether a few rows carry the sum. Larger ones may then be unseen, and no interval allows for that."""
    return carriers(sizes) < np.minimum(SMALL_CARRYING_SHARE * sizes.evenly_weighted, FEW_CARRIERS)
