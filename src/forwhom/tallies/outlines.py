"""Scores in bounded room, for data that is too large to hold.

A first pass keeps an outline of each distribution. A second counts the scores, exactly, between edges drawn from it.
"""

from functools import cache

import numpy as np

from forwhom.tallies.distribution import Distribution
from forwhom.tallies.mass import Floats
from forwhom.tallies.scores import Scores


@cache
def _share_edges(steps: int) -> Floats:
    """From 0 to 1, closer together at the top, where a few cases decide precision."""
    edges: Floats = 1 - np.linspace(1, 0, steps + 1) ** 2
    return edges


def outlined(scores: Distribution, steps: int) -> Distribution:
    """About `steps` of the scores stand for all, the lowest and highest among them. Few enough stay as they are."""
    if len(scores.levels) <= 2 * steps:
        return scores
    cuts = scores.tie_cuts()
    if len(cuts) <= steps:
        return scores.collapsed()
    edges = _share_edges(steps)
    levels = scores.quantiles((edges[:-1] + edges[1:]) / 2)
    levels[[0, -1]] = scores.levels[[0, -1]]
    mass = scores.total.map(lambda layer: layer * np.diff(edges))
    return Distribution(levels, mass, is_outline=True).collapsed()


def fine_edges(outline: Scores, steps: int, exact_at: Floats) -> Floats | None:
    """For one cell: edges that leave little of either outcome in any bin. None where the outline is exact as it is."""
    if not any(side.is_outline for side in outline.sides):
        return None
    found = [exact_at]
    for side in outline.sides:
        levels, repeats = np.unique(side.quantiles(_share_edges(steps)), return_counts=True)
        found += [levels, np.nextafter(levels[repeats > 1], np.inf)]  # a common score gets a bin to itself
    return np.unique(np.concatenate(found))


def binned(scores: Scores, edges: Floats) -> Scores:
    """Each score becomes its bin's mean. Binning the parts first, or only their sum, gives the same."""
    bins = scores.bins(edges)
    filled = bins.mass.cases[0] > 0
    return Scores(
        [Distribution(bins.score[0, own], bins.mass[0, side][own]) for side, own in enumerate(filled)]
    )
