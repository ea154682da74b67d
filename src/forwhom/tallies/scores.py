"""The sorted scores of each outcome, from which every curve and sweep is read."""

from dataclasses import dataclass

import numpy as np

from forwhom.tallies.mass import Floats, Integers, Mass, ratio, stacked


def _sums_between(values: Floats, cuts: Integers) -> Floats:
    sums = np.zeros(len(cuts) - 1)
    filled = np.flatnonzero(cuts[:-1] < cuts[1:])
    if filled.size:
        sums[filled] = np.add.reduceat(values, cuts[filled])
    return sums


def _runs_of(values: Floats, scores: Floats) -> tuple[Integers, Integers]:
    """Where each value's equals start and end among the sorted scores. Most have none, which saves a search."""
    starts = np.searchsorted(scores, values)
    ends = starts.copy()
    if len(scores):
        tied = np.flatnonzero(scores.take(starts, mode="clip") == values)
        ends[tied] = np.searchsorted(scores, values[tied], side="right")
    return starts, ends


def _cuts_around(scores: Floats, levels: Floats) -> tuple[Integers, Integers]:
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
        return np.concatenate([[0], np.searchsorted(self.levels, edges), [len(self.levels)]])

    def tie_cuts(self) -> Integers:
        """The cuts that give each distinct score a bin of its own."""
        changes = np.ones(len(self.levels) + 1, dtype=bool)
        np.not_equal(self.levels[1:], self.levels[:-1], out=changes[1:-1])
        return np.flatnonzero(changes)

    def between(self, cuts: Integers) -> Mass:
        if self.mass is None:
            return Mass.of(np.diff(cuts))
        return self.mass.map(lambda layer: _sums_between(layer, cuts))

    def ends(self, cuts: Integers) -> Floats:
        """The lowest and the highest score of each bin, or NaN: [2, bins]."""
        ends, filled = np.full((2, len(cuts) - 1), np.nan), np.flatnonzero(cuts[:-1] < cuts[1:])
        ends[:, filled] = self.levels[cuts[filled]], self.levels[cuts[filled + 1] - 1]
        return ends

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


@dataclass(frozen=True)
class Bins:
    """Mass by outcome and score bin, shaped [2, bins], with each bin's mean score."""

    mass: Mass
    score: Floats

    def filled(self) -> "Bins":
        keep = self.mass.cases.sum(0) > 0
        return Bins(self.mass[:, keep], self.score[keep])

    def merged(self, fewest: int) -> "Bins":
        starts = merged_starts(self.mass.cases.sum(0), fewest)
        mass = self.mass.map(lambda layer: np.add.reduceat(layer, starts, axis=1))
        # As shares, so that a bin that stays alone keeps its very score.
        totals = np.repeat(mass.weight.sum(0), np.diff(starts, append=len(self.score)))
        return Bins(
            mass, np.add.reduceat(ratio(self.mass.weight.sum(0), totals, empty=0) * self.score, starts)
        )


def merged_starts(cases: Floats, fewest: int) -> Integers:
    """The first bin of each run of neighbours, where every run holds at least that many cases, if all do together."""
    starts, running = [0], np.cumsum(cases)
    for at in range(1, len(cases)):
        if (
            min(running[at - 1] - (running[starts[-1]] - cases[starts[-1]]), running[-1] - running[at - 1])
            >= fewest
        ):
            starts.append(at)
    return np.array(starts)


@dataclass(frozen=True)
class Scores:
    negative: Distribution
    positive: Distribution

    @property
    def by_outcome(self) -> tuple[Distribution, Distribution]:
        return self.negative, self.positive

    def histogram(self, edges: Floats) -> Mass:
        """Mass by outcome below, between and above the edges: [2, len(edges) + 1]."""
        return stacked([side.between(side.cuts(edges)) for side in self.by_outcome])

    def bins(self, edges: Floats) -> Bins:
        sides = [(side, side.cuts(edges)) for side in self.by_outcome]
        mass = stacked([side.between(cuts) for side, cuts in sides])
        sums = sum(side.score_sums(cuts) for side, cuts in sides)
        means = ratio(sums, mass.weight.sum(0), empty=0)
        # Rounding must not move the mean of equal scores, nor carry any mean over an edge.
        ends = np.concatenate([side.ends(cuts) for side, cuts in sides])
        return Bins(mass, np.fmin(np.fmax(means, np.fmin.reduce(ends)), np.fmax.reduce(ends)))

    def steps(self) -> Floats:
        """Weight by outcome at each step of the ROC curve, lowest score first: [2, steps].

        Negatives with no positive between them share a step, which changes no ranking figure.
        """
        own_cuts = self.positive.tie_cuts()
        cuts, own_steps = _cuts_around(self.negative.levels, self.positive.levels[own_cuts[:-1]])
        steps = np.zeros((2, len(cuts) - 1))
        steps[0] = self.negative.between(cuts).weight
        steps[1, own_steps] = self.positive.between(own_cuts).weight
        return steps

    def spanning_edges(self, count: int) -> Floats:
        """About `count` observed scores, spread evenly through each outcome's distribution."""
        shares = np.linspace(0, 1, count // 2 + 1)
        return np.unique(np.concatenate([side.quantiles(shares) for side in self.by_outcome]))

    def quantiles(self, shares: Floats) -> Floats:
        """Quantiles of both outcomes together, to within a two-thousandth of the weight."""
        edges: Floats = self.spanning_edges(4000)
        running = np.cumsum(self.histogram(np.nextafter(edges, np.inf)).weight.sum(0))
        index: Integers = np.searchsorted(running, shares * running[-1])
        return edges.take(index, mode="clip")

    def levels(self, most: int) -> Floats | None:
        """The distinct scores, if there are at most that many."""
        found = np.empty(0)
        for side in self.by_outcome:
            if len(np.unique(side.levels[:: len(side.levels) // (4 * most) + 1])) > most:
                return None
            found = np.union1d(found, side.levels[side.tie_cuts()[:-1]])
        return found if len(found) <= most else None

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(self.negative + other.negative, self.positive + other.positive)


def confusions(histogram: Mass) -> Mass:
    """A confusion matrix at each edge of a histogram: [..., 2, bins] becomes [..., edges, 2, 2]."""

    def at_edges(layer: Floats) -> Floats:
        below = np.cumsum(layer, -1)[..., :-1]
        above = np.cumsum(layer[..., ::-1], -1)[..., -2::-1]
        return np.stack([below, above], -1).swapaxes(-2, -3)

    return histogram.map(at_edges)


NO_SCORES = Scores(Distribution(np.empty(0)), Distribution(np.empty(0)))
