"""Each cell's sorted scores of each outcome, from which every curve and sweep is read."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from forwhom.immutable import immutable
from forwhom.tallies.counts import Placement
from forwhom.tallies.distribution import Distribution
from forwhom.tallies.mass import (
    BLOCK,
    Flags,
    Floats,
    Integers,
    Mass,
    blocks,
    code_counts,
    in_order,
    ratio,
    stacked,
)
from forwhom.threads import side_by_side

Summary = TypeVar("Summary")
FINEST_SHARES = np.linspace(0, 1, 2001)


def rows_by_cell(cell: Integers, cells: int) -> list[Integers]:
    order, cuts = in_order(cell, cells)
    return np.split(order, cuts[1:-1])


def _by_cell(
    arrays: Sequence[Floats], cell: Integers, cells: int, order: Integers | None
) -> list[list[Floats]]:
    """For each cell, its rows of each array: in `order`, or else in their own."""
    ends = np.cumsum(code_counts(cell, cells)).tolist()
    found, filled = np.empty((len(arrays), len(cell))), [0, *ends]
    for block in blocks(len(cell), 1000 * cells):
        rows, cuts = in_order(cell[block] if order is None else cell.take(order[block]), cells)
        for whole, values in zip(found, arrays, strict=True):
            own = values[block].take(rows) if order is None else values[order[block].take(rows)]
            for at, (start, end) in enumerate(pairwise(cuts.tolist())):
                whole[filled[at] : filled[at] + end - start] = own[start:end]
        filled = (filled[:cells] + np.diff(cuts)).tolist()
    return [list(found[:, start:end]) for start, end in pairwise([0, *ends])]


def runs(cases: Floats, fewest: Any) -> Integers:
    """Numbers the runs of neighbouring bins, [cells, bins], so that each has that many cases if all do together."""
    if (cases.min(1) >= fewest).all():
        return np.tile(np.arange(cases.shape[1]), (len(cases), 1))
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


@immutable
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


@immutable
class Scores:
    """Edges are shared by all cells, or else have a row for each."""

    sides: Sequence[Distribution]
    """Cell after cell, the negative outcome and then the positive. Kept apart, they are never copied to be joined."""

    @staticmethod
    def of(
        is_positive: Flags,
        scores: Floats,
        rows: Placement,
        cells: int | None = None,
        order: Integers | None = None,
    ) -> "Scores":
        """With `cells`, of the first so many alone. Rows with a mass need the scores' `order`, which axes can share."""
        split, mass = rows.within(is_positive.view(np.int8), 2), rows.mass
        sides = slice(None if cells is None else 2 * cells)
        if mass is None:
            parts = _by_cell([scores], split.cell, split.cells, None)[sides]
            for (levels,) in parts:
                levels.sort()
            return Scores([Distribution(levels) for (levels,) in parts])
        order = scores.argsort() if order is None else order
        parts = _by_cell([scores, *mass.layers], split.cell, split.cells, order)[sides]
        return Scores([Distribution(levels, mass.of_layers(*layers)) for levels, *layers in parts])

    def __len__(self) -> int:
        return len(self.sides) // 2

    def __getitem__(self, cells: Any) -> "Scores":
        chosen = np.atleast_1d(np.arange(len(self))[cells]).tolist()
        return Scores([side for at in chosen for side in self.sides[2 * at : 2 * at + 2]])

    def __add__(self, other: "Scores") -> "Scores":
        return Scores([own + theirs for own, theirs in zip(self.sides, other.sides, strict=True)])

    def _cuts(self, edges: Floats) -> Integers:
        return np.array(
            [side.cuts(edges if edges.ndim == 1 else edges[at // 2]) for at, side in enumerate(self.sides)]
        )

    def _between(self, cuts: Integers) -> Mass:
        if all(side.mass is None for side in self.sides):
            return Mass.of((cuts[:, 1:] - cuts[:, :-1]).reshape(len(self), 2, -1))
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

    def corners(self) -> tuple[Floats, Floats]:
        """The ROC curve below all scores, at each one that a positive case has, and then above all: [cells, 3, steps].

        The three are the positives at or above it, the negatives at or above it, and the negatives above it.
        They come as weights, and as squared weights.
        """
        cuts = [side.tie_cuts() for side in self.sides[1::2]]
        is_plain = all(side.mass is None for side in self.sides)
        found = np.zeros((1 if is_plain else 2, len(self), 3, max(map(len, cuts)) + 1))
        for cell, (negative, positive, own) in enumerate(
            zip(self.sides[::2], self.sides[1::2], cuts, strict=True)
        ):
            levels = np.concatenate([[-np.inf], positive.levels.take(own[:-1])])
            for layer, true, false in zip(
                found[:, cell], positive.above(own), negative.above(negative.runs_of(levels)), strict=False
            ):
                layer[0, 0], layer[0, 1 : len(own) + 1], layer[1:, : len(own)] = true[0], true, false
        return found[0], found[-1]

    def in_stretches(self, summarise: Callable[[Floats, Floats], Summary]) -> list[Summary]:
        """Of the corners in order, in pieces whose temporaries stay in the processor's cache."""
        edges = np.unique(np.concatenate([side.levels[BLOCK::BLOCK] for side in self.sides[:2]]))
        if len(self) > 1 or not len(edges):
            return [summarise(*self.corners())]
        cuts = self._cuts(edges)
        weights = np.array([side.between(own).weight for side, own in zip(self.sides, cuts, strict=True)])
        higher = np.cumsum(np.insert(weights[[1, 0, 0], ::-1], 0, 0, 1), 1)[:, -2::-1]

        def of_stretch(at: int) -> Summary:
            sides = [side[own[at] : own[at + 1]] for side, own in zip(self.sides, cuts, strict=True)]
            weight, squares = Scores(sides).corners()
            weight += higher[:, at, None]
            return summarise(weight, squares)

        return side_by_side(of_stretch, range(len(edges) + 1))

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

    def spread_levels(self, most: int) -> Floats:
        """The positive cases' scores in all cells; or if they are more, that many from throughout both outcomes'."""
        found: list[Floats] = []
        for sides in (self.sides[1::2], self.sides[::2]):
            count = sum(len(side.levels) for side in sides)
            if not found and count <= most:
                return np.unique(np.concatenate([side.levels for side in sides]))
            sample = np.concatenate([side.levels[:: count // (8 * most) + 1] for side in sides])
            found.append(Distribution.of(sample, None).quantiles(np.linspace(0, 1, most // 2)))
        return np.union1d(*found)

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


def confusions(histogram: Mass) -> Mass:
    """A confusion matrix at each edge of a histogram: [..., 2, bins] becomes [..., edges, 2, 2]."""

    def at_edges(layer: Floats) -> Floats:
        below = np.cumsum(layer, -1)[..., :-1]
        above = np.cumsum(layer[..., ::-1], -1)[..., -2::-1]
        return np.moveaxis(np.stack([below, above]), [0, -2], [-1, -2])  # each entry's values stay together

    return histogram.map(at_edges)
