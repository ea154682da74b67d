"""Values in ascending order, with their mass."""

from typing import Any

import numpy as np

from forwhom.immutable import immutable
from forwhom.tallies.mass import Floats, Integers, Mass, select, sums_between
from forwhom.threads import cached_property

MANY, BETWEEN_MARKS = 2000, 16


def _places(rising: Floats, levels: Floats) -> Integers:
    """As `searchsorted`, in half its time where they are many: it places a few, and bisects for the rest at once."""
    if len(rising) < MANY or not len(levels):
        return levels.searchsorted(rising)
    marks = levels.searchsorted(rising[::BETWEEN_MARKS])
    found = marks.repeat(BETWEEN_MARKS)[: len(rising)]
    for power in reversed(range(int(np.diff(marks, append=len(levels)).max()).bit_length())):
        found += (levels[2**power - 1 :].take(found, mode="clip") < rising) * 2**power
    return np.minimum(found, len(levels))


@immutable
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
        return Distribution(scores.take(order), rows.take(order))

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

    def runs_of(self, values: Floats) -> Integers:
        """Where each rising value's equals start and end: [2, values]. Most have none, which saves a search."""
        runs = np.empty((2, len(values)), np.intp)
        runs[:] = _places(values, self.levels)
        if len(self.levels):
            tied = (self.levels.take(runs[0], mode="clip") == values).nonzero()[0]
            runs[1, tied] = self.levels.searchsorted(values[tied], "right")
        return runs

    def above(self, cuts: Integers) -> tuple[Any, Any]:
        """The weight, and the squared weights, from each cut upwards."""
        if self.mass is None:
            return (cases := len(self.levels) - cuts), cases
        running = np.zeros(len(self.levels) + 1, complex)  # which adds up both in the time of one
        running.real[:-1], running.imag[:-1] = self.mass.weight, self.mass.squares
        found = running[::-1].cumsum().take(len(self.levels) - cuts)
        return found.real, found.imag

    def __getitem__(self, stretch: slice) -> "Distribution":
        return Distribution(self.levels[stretch], select(self.mass, stretch))

    def cuts(self, edges: Floats) -> Integers:
        """Where each bin starts and ends. A score on an edge belongs to the bin above it."""
        cuts = np.empty(len(edges) + 2, np.intp)
        cuts[0], cuts[1:-1], cuts[-1] = 0, _places(edges, self.levels), len(self.levels)
        return cuts

    def tie_cuts(self) -> Integers:
        """The cuts that give each distinct score a bin of its own."""
        changes = np.ones(len(self.levels) + 1, dtype=bool)
        np.not_equal(self.levels[1:], self.levels[:-1], out=changes[1:-1])
        return np.flatnonzero(changes)

    def between(self, cuts: Integers) -> Mass:
        if self.mass is None:
            return Mass.of(cuts[1:] - cuts[:-1])
        return self.mass.map(lambda layer: sums_between(layer, cuts))

    def score_sums(self, cuts: Integers) -> Floats:
        return sums_between(self.levels if self.mass is None else self.levels * self.mass.weight, cuts)

    def quantiles(self, shares: Floats) -> Floats:
        """For each share, the lowest score with at least that share of the weight at or below it."""
        if not len(self.levels):
            return self.levels
        index: Integers
        if self.mass is None:
            index = np.ceil(shares * len(self.levels)).astype(np.intp) - 1
        else:
            index = np.searchsorted(self._running, shares * self._running[-1])
        return self.levels.take(index, mode="clip")

    @cached_property
    def _running(self) -> Floats:
        return np.cumsum(self.level_mass.weight)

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
