"""Isotonic regression of outcomes on their order, for many curves at once.

SciPy has one, but importing it takes a fifth of a small audit's time.
"""

import numpy as np

from forwhom.tallies.mass import Floats, Integers, ratio

NEIGHBOURS = 16


def isotonic_blocks(positive: Floats, weight: Floats) -> tuple[Integers, Floats, Floats]:
    """Each block's first step in the flattened curves, its weight and its rate. Pools adjacent violators."""
    starts = np.flatnonzero(weight > 0)
    curve, positive, weight = starts // weight.shape[-1], positive.take(starts), weight.take(starts)
    while True:
        rate = positive / weight
        stands = np.ones(len(rate), bool)
        stands[1:] = (rate[1:] > rate[:-1]) | (curve[1:] > curve[:-1])
        if stands.all():
            return starts, weight, rate
        kept = np.flatnonzero(stands)
        starts, curve = starts[kept], curve[kept]
        positive, weight = np.add.reduceat(positive, kept), np.add.reduceat(weight, kept)


def hull_candidates(true: Floats, false: Floats) -> Integers:
    """The points of some ROC curves at which a block could start: those that lie no lower than a chord of others.

    A point with higher ones on both sides, above any line, is no vertex of the convex hull.
    """
    slope = ratio(true[:, :1] - true[:, -1:], false[:, :1] - false[:, -1:], 0)
    height = true - slope * false
    peaks = np.full((len(true), -(-true.shape[1] // NEIGHBOURS) + 2), -np.inf)
    peaks[:, 1:-1] = np.maximum.reduceat(height, np.arange(0, true.shape[1], NEIGHBOURS), 1)
    before, after = np.maximum.accumulate(peaks, 1), np.maximum.accumulate(peaks[:, ::-1], 1)[:, ::-1]
    bar = np.minimum(before[:, :-2], after[:, 2:]).repeat(NEIGHBOURS, 1)
    return np.flatnonzero((height >= bar[:, : true.shape[1]]).any(0))
