"""Estimates of a figure that is known only by its value in each bootstrap replicate."""

from typing import Any

import numpy as np

from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval, t_for
from forwhom.inference.variance import DesignEffect
from forwhom.tallies.mass import Floats, Integers, ratio

FEWEST_DEFINED = 0.8


def of_replicates(
    value: Floats, replicates: Floats, n: Floats, units: Floats, confidence: float, share_clusters: bool
) -> Estimates:
    """Student's interval, stretched on the side to which the replicates lean. `units` are the independent draws.

    Nothing is known of the figure's range, so replicates that are all alike leave it unbounded.
    """
    defined = ~np.isnan(replicates)
    deviations, count = np.nan_to_num(replicates - value[:, None]), defined.sum(1)
    variance = ratio((deviations**2).sum(1), count, 0) * ratio(units, np.maximum(units - 1, 0), 0)
    se = np.sqrt(variance)
    is_bounded = (se > 1e-12 * np.abs(value)) & (defined.mean(1) >= FEWEST_DEFINED)
    freedom = np.minimum(units, count) - 1
    tails = np.abs(np.quantile(deviations, [(1 - confidence) / 2, (1 + confidence) / 2], axis=1))
    reach = t_for(confidence, np.inf if share_clusters else freedom) * se
    reach = reach * np.maximum(ratio(tails, tails.mean(0), 1), 1)
    ends = np.fmin.reduce(replicates, 1), np.fmax.reduce(replicates, 1)
    floor, ceiling = np.where(ends[0] >= 0, 0, -np.inf), np.where((ends[0] >= 0) & (ends[1] <= 1), 1, np.inf)

    def bounds(inflation: Any, at: Integers) -> Interval:
        down, up = reach[:, at] * np.sqrt(inflation)
        low, high = np.maximum(value[at] - down, floor[at]), np.minimum(value[at] + up, ceiling[at])
        return Interval(
            value[at], np.where(is_bounded[at], low, -np.inf), np.where(is_bounded[at], high, np.inf)
        )

    effect, ones = DesignEffect(), np.ones(len(value))
    if share_clusters:
        direction = ratio(deviations, np.linalg.norm(deviations, axis=1, keepdims=True), 0)
        effect = DesignEffect(ones, ones, own := np.maximum(freedom, 0), direction, own)
    return Estimates(value, n, confidence, bounds, effect, se, size=np.maximum(units, 1))
