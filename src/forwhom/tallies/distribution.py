"""Values in ascending order, with their mass."""

from dataclasses import dataclass

import numpy as np

from forwhom.tallies.mass import Floats, Integers, Mass


def _sums_between(values: Floats, cuts: Integers) -> Floats:
    sums, filled = np.zeros(len(cuts) - 1), cuts[:-1] < cuts[1:]
    sums[filled] = np.add.reduceat(values, cuts[:-1][filled])
    return sums


def _runs_of(values: Floats, scores: Floats) -> tuple[Integers, Integers]:
    """Where each value's equals start and end among the sorted scores. Most have none, which saves a search."""
    starts = np.searchsorted(scores, values)
    ends = starts.copy()
    if len(scores):
        tied = np.flatnonzero(scores.take(starts, mode="clip") == values)
        ends[tied] = np.searchsorted(scores, values[tied], side="right")
    return starts, ends


def cuts_around(scores: Floats, levels: Floats) -> tuple[Integers, Integers]:
    """Cuts of the scores into a step at each level and one for each run between, and which steps are the levels'."""
    below, through = _runs_of(levels, scores)
    through = np.append(0, through)
    own_steps = np.cumsum((below > through[:-1]).view(np.int8) + np.int8(1))
    own_steps -= 1
    count = (own_steps[-1] + 1 if len(levels) else 0) + (through[-1] < len(scores))
    cuts = np.full(count + 1, len(scores))
    cuts[0], cuts[own_steps + 1], cuts[own_steps] = 0, through[1:], below
    return cuts, own_steps


@dataclass(frozen=True)
class Distribution:
    """Scores in ascending order. Without `mass`, each stands for one case."""

    levels: Floats
    mass: Mass | None = None
    is_outline: bool = False
    """Whether a few of the scores stand for their neighbours too."""

    @staticmethod
    def of(scores: Floats, rows: Mass | None) -> "Distribution":
        if rows is None:
            return Distribution(np.sort(scores))
        order = np.argsort(scores)
        return Distribution(scores[order], rows[order])

    @property
    def level_mass(self) -> Mass:
        return Mass.of(np.ones(len(self.levels))) if self.mass is None else self.mass

    @property
    def total(self) -> Mass:
        return Mass.of(len(self.levels)) if self.mass is None else self.mass.sum()

    def collapsed(self) -> "Distribution":
        """With each distinct score once."""
        cuts = self.tie_cuts()
        return Distribution(self.levels[cuts[:-1]], self.between(cuts), self.is_outline)

    def shares_below(self, values: Floats) -> Floats:
        """For each value, the share of the weight that scores lower. Ties count half."""
        order = np.argsort(values)  # a search for rising values stays in the processor's cache
        rising, shares = values[order], np.empty(len(values))
        first, last = _runs_of(rising, self.levels)
        if self.mass is not None:
            running = np.append(0, np.cumsum(self.mass.weight))
            first, last = running[first], running[last]
        shares[order] = (first + last) / (2 * self.total.weight)
        return shares

    def cuts(self, edges: Floats) -> Integers:
        """Where each bin starts and ends. A score on an edge belongs to the bin above it."""
        cuts = np.empty(len(edges) + 2, np.intp)
        cuts[0], cuts[1:-1], cuts[-1] = 0, self.levels.searchsorted(edges), len(self.levels)
        return cuts

    def tie_cuts(self) -> Integers:
        """The cuts that give each distinct score a bin of its own."""
        changes = np.ones(len(self.levels) + 1, dtype=bool)
        np.not_equal(self.levels[1:], self.levels[:-1], out=changes[1:-1])
        return np.flatnonzero(changes)

    def between(self, cuts: Integers) -> Mass:
        if self.mass is None:
            return Mass.of(cuts[1:] - cuts[:-1])
        return self.mass.map(lambda layer: _sums_between(layer, cuts))

    def score_sums(self, cuts: Integers) -> Floats:
        return _sums_between(self.levels if self.mass is None else self.levels * self.mass.weight, cuts)

    def quantiles(self, shares: Floats) -> Floats:
        """For each share, the lowest score with at least that share of the weight at or below it."""
        if not len(self.levels):
            return self.levels
        index: Integers
        if self.mass is None:
            index = np.ceil(shares * len(self.levels)).astype(np.intp) - 1
        else:
            running = np.cumsum(self.mass.weight)
            index = np.searchsorted(running, shares * running[-1])
        return self.levels.take(index, mode="clip")

    def __add__(self, other: "Distribution") -> "Distribution":
        if not (len(self.levels) and len(other.levels)):
            return self if len(self.levels) else other
        # A stable sort finds the two runs, and merges them.
        levels = np.concatenate([self.levels, other.levels])
        if self.mass is None and other.mass is None:
            return Distribution(np.sort(levels, kind="stable"))
        order = np.argsort(levels, kind="stable")
        mass = Mass.combine(lambda *layers: np.concatenate(layers)[order], self.level_mass, other.level_mass)
        return Distribution(levels[order], mass, self.is_outline or other.is_outline)
