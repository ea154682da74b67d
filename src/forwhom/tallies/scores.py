"""Each cell's sorted scores of each outcome, from which every curve and sweep is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forwhom.tallies.counts import Placement
from forwhom.tallies.distribution import Distribution, cuts_around
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, code_counts, ratio, select, stacked

FINEST_SHARES = np.linspace(0, 1, 2001)


def rows_by_cell(cell: Integers, cells: int) -> list[Integers]:
    if cells <= 2:
        return [np.flatnonzero(cell == code) for code in range(cells)]
    return np.split(np.argsort(cell, kind="stable"), np.cumsum(code_counts(cell, cells))[:-1])


def runs(cases: Floats, fewest: Any) -> Integers:
    """Numbers the runs of neighbouring bins, [cells, bins], so that each has that many cases if all do together."""
    found, held, left = np.zeros(cases.shape, np.intp), cases[:, 0], cases.sum(1)
    for at in range(1, cases.shape[1]):
        left = left - cases[:, at - 1]
        starts = np.minimum(held, left) >= fewest
        found[:, at], held = found[:, at - 1] + starts, np.where(starts, 0, held) + cases[:, at]
    return found


def in_runs(values: Floats, run: Integers) -> Floats:
    """Adds up the last axis by run. The bins after a cell's last run are empty."""
    flat = values.reshape(len(run), -1, run.shape[1])
    places = np.arange(flat[..., 0].size).reshape(*flat.shape[:2], 1) * run.shape[1] + run[:, None]
    return np.bincount(places.ravel(), flat.ravel(), flat.size).reshape(values.shape).astype(np.float64)


@dataclass(frozen=True)
class Bins:
    mass: Mass
    """[cells, outcome, bins]"""
    score: Floats
    """Each bin's mean: [cells, bins]"""

    def merged(self, fewest: Any) -> "Bins":
        run, weight = runs(self.mass.cases.sum(1), fewest), self.mass.weight.sum(1)
        # As shares, so that a bin that stays alone keeps its very score.
        shares = ratio(weight, np.take_along_axis(in_runs(weight, run), run, 1), empty=0)
        return Bins(self.mass.map(lambda layer: in_runs(layer, run)), in_runs(shares * self.score, run))


@dataclass(frozen=True)
class Scores:
    """Edges are shared by all cells, or else have a row for each."""

    sides: Sequence[Distribution]
    """Cell after cell, the negative outcome and then the positive. Kept apart, they are never copied to be joined."""

    @staticmethod
    def of(is_positive: Flags, scores: Floats, rows: Placement, cells: int | None = None) -> "Scores":
        """With `cells`, of the first so many alone."""
        split = rows.within(is_positive.view(np.int8), 2)
        parts = rows_by_cell(split.cell, split.cells)[: None if cells is None else 2 * cells]
        return Scores([Distribution.of(scores[part], select(rows.mass, part)) for part in parts])

    def __len__(self) -> int:
        return len(self.sides) // 2

    def __getitem__(self, cells: Any) -> "Scores":
        return Scores([self.sides[at] for at in np.arange(len(self.sides)).reshape(-1, 2)[cells].ravel()])

    def __add__(self, other: "Scores") -> "Scores":
        return Scores([own + theirs for own, theirs in zip(self.sides, other.sides, strict=True)])

    def _cuts(self, edges: Floats) -> list[Integers]:
        return [side.cuts(edges if edges.ndim == 1 else edges[at // 2]) for at, side in enumerate(self.sides)]

    def _between(self, cuts: list[Integers]) -> Mass:
        mass = stacked([side.between(own) for side, own in zip(self.sides, cuts, strict=True)])
        return mass.map(lambda layer: layer.reshape(len(self), 2, -1))

    def histogram(self, edges: Floats) -> Mass:
        """Mass below, between and above the edges: [cells, outcome, edges + 1]."""
        return self._between(self._cuts(edges))

    def bins(self, edges: Floats) -> Bins:
        cuts = self._cuts(edges)
        mass = self._between(cuts)
        found = np.zeros((len(cuts), 3, len(cuts[0]) - 1))
        for row, side, own in zip(found, self.sides, cuts, strict=True):
            if len(side.levels):
                row[0], row[1] = side.score_sums(own), side.levels.take(own[:-1], mode="clip")
                row[2] = side.levels.take(own[1:] - 1)
        sums, lowest, highest = np.moveaxis(found.reshape(len(self), 2, 3, -1), 2, 0)
        # Rounding must not move the mean of equal scores, nor carry any mean over an edge.
        filled = mass.cases > 0
        least, most = np.where(filled, lowest, np.inf).min(1), np.where(filled, highest, -np.inf).max(1)
        means = np.minimum(np.maximum(ratio(sums.sum(1), mass.weight.sum(1), empty=0), least), most)
        return Bins(mass, np.where(filled.any(1), means, 0))

    def steps(self) -> Mass:
        """Mass at each step of the ROC curve, lowest score first, and then zeros: [cells, outcome, steps].

        Negatives with no positive between them share a step, which changes no ranking figure.
        """
        parts = []
        for negative, positive in zip(self.sides[::2], self.sides[1::2], strict=True):
            own_cuts = positive.tie_cuts()
            cuts, own_steps = cuts_around(negative.levels, positive.levels[own_cuts[:-1]])
            parts.append((negative.between(cuts), positive.between(own_cuts), own_steps))

        def padded(*layers: Floats) -> Floats:
            steps = np.zeros((len(self), 2, max(map(len, layers[::2]))))
            for cell, negatives, positives, part in zip(steps, layers[::2], layers[1::2], parts, strict=True):
                cell[0, : len(negatives)], cell[1, part[2]] = negatives, positives
            return steps

        return Mass.combine(padded, *(mass for part in parts for mass in part[:2]))

    def points(self) -> Bins:
        """Every score as a bin of its own: the negatives', then the positives', then empty ones."""
        lengths = np.reshape([len(side.levels) for side in self.sides], (-1, 2))
        places = [
            slice(*ends)
            for first, second in lengths.tolist()
            for ends in ((0, first), (first, first + second))
        ]

        def padded(*layers: Floats) -> Floats:
            found = np.zeros((len(layers), max(lengths.sum(1).max(), 1)))
            for row, place, layer in zip(found, places, layers, strict=True):
                row[place] = layer
            return found.reshape(len(self), 2, -1)

        mass = Mass.combine(padded, *(side.level_mass for side in self.sides))
        return Bins(mass, padded(*(side.levels for side in self.sides)).sum(1))

    def spanning_edges(self, count: int) -> Floats:
        """About `count` of each cell's scores, spread evenly through each outcome's distribution. Some may repeat."""
        shares = np.linspace(0, 1, count // 2 + 1)
        found = [side.quantiles(shares) if len(side.levels) else shares + np.inf for side in self.sides]
        return np.sort(np.reshape(found, (len(self), -1)))

    def shared_edges(self, count: int) -> Floats:
        """The first cell's, each once."""
        edges = self[:1].spanning_edges(count)
        return np.unique(edges[np.isfinite(edges)])

    def quantiles(self, shares: Floats) -> Floats:
        """Of both outcomes together, to within a two-thousandth of the weight: [cells, shares]."""
        found = np.empty(shares.shape)
        for at, own in enumerate(shares):
            sides = self.sides[2 * at : 2 * at + 2]
            if all(side.mass is None and len(side.levels) < len(FINEST_SHARES) for side in sides):
                found[at] = (sides[0] + sides[1]).quantiles(own)
            else:
                edges = np.unique(np.concatenate([side.quantiles(FINEST_SHARES) for side in sides]))
                running = np.cumsum(Scores(sides).histogram(np.nextafter(edges, np.inf)).weight[0].sum(0))
                found[at] = edges.take(np.searchsorted(running, own * running[-1]), mode="clip")
        return found

    def levels(self, most: int) -> Floats | None:
        """The distinct scores, if there are at most that many."""
        found = np.empty(0)
        for side in self.sides:
            if len(np.unique(side.levels[:: len(side.levels) // (4 * most) + 1])) > most:
                return None
            found = np.union1d(found, side.levels[side.tie_cuts()[:-1]])
        return found if len(found) <= most else None

    def placements(self, is_positive: Flags, scores: Floats, rows: Placement) -> Floats:
        """For each row, the share of the other outcome in its cell that scores lower. Ties count half."""
        split, found = rows.within(is_positive.view(np.int8), 2), np.zeros(len(scores))
        for at, part in enumerate(rows_by_cell(split.cell, split.cells)[: len(self.sides)]):
            if len(self.sides[at ^ 1].levels):
                found[part] = self.sides[at ^ 1].shares_below(scores[part])
        return found


def confusions(histogram: Mass) -> Mass:
    """A confusion matrix at each edge of a histogram: [..., 2, bins] becomes [..., edges, 2, 2]."""

    def at_edges(layer: Floats) -> Floats:
        below = np.cumsum(layer, -1)[..., :-1]
        above = np.cumsum(layer[..., ::-1], -1)[..., -2::-1]
        return np.moveaxis(np.stack([below, above]), [0, -2], [-1, -2])  # each entry's values stay together

    return histogram.map(at_edges)
