"""Proposes slices of one or two conditions. It tests nothing: its scores only rank them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, pairwise

import numpy as np
from scipy.linalg import block_diag
from scipy.special import rel_entr

from forwhom.diagnosis.conditions import Dimension
from forwhom.results.diagnosis import Condition
from forwhom.tallies.counts import Placement
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, ratio, select
from forwhom.tallies.moments import Moments

PROPOSED_BY_ROUND = (20, 4, 3, 3)
LEAST_SCORE = 4.0  # about two standard errors
VARIANTS = 5
NEAR_COPY = 0.85
"""The cases that two slices share, over the geometric mean of their sizes."""
CAPPED_SHARE = 0.01

Slice = tuple[tuple[int, int], ...]
"""Each condition, as the position of its dimension and its own position there."""


@dataclass(frozen=True)
class Cases:
    dimensions: list[Dimension]
    loss: Floats
    mass: Mass | None
    expected: Floats | None
    """The loss that the model expects of each case, if it gives probabilities."""
    withheld: list[Integers]
    """For each intersection, the withheld cell that each row is in, or zero."""
    bucket: Integers | None
    """Of each row's cluster."""

    def take(self, rows: Flags) -> "Cases":
        index = np.flatnonzero(rows)
        dimensions = [replace(one, levels=one.levels[index]) for one in self.dimensions]
        expected = None if self.expected is None else self.expected[index]
        withheld = [cells[index] for cells in self.withheld]
        return Cases(
            dimensions,
            self.loss[index],
            select(self.mass, index),
            expected,
            withheld,
            None if self.bucket is None else self.bucket[index],
        )

    def within(self, found: Slice) -> Flags:
        parts = ((self.dimensions[dimension], condition) for dimension, condition in found)
        inside: Flags = np.logical_and.reduce([one.holds[condition][one.levels] for one, condition in parts])
        return inside

    def placed(self, inside: Flags, among: Flags, buckets: int = 0) -> Placement:
        """The cells are the rows outside `among`, the other rows outside the slice, and the slice."""
        return Placement(
            among.view(np.int8) + (inside & among), 3, self.mass, self.bucket if buckets else None, buckets
        )

    @property
    def size(self) -> int:
        return len(self.loss) if self.mass is None else round(self.mass.cases.sum())

    def conditions(self, found: Slice) -> list[Condition]:
        """Two cuts of one column are one range."""
        first, *others = (self.dimensions[dimension].conditions[condition] for dimension, condition in found)
        if others and others[0]["column"] == first["column"]:
            ends = {key: others[0][key] if first[key] is None else first[key] for key in ("start", "end")}
            return [first | ends]  # type: ignore[list-item]
        return [first, *others]


def propose(cases: Cases, smallest: int, least_ratio: float) -> dict[Slice, float]:
    """Slices with their scores. Each round sets the worst one aside, so that it cannot hide others."""
    proposed: dict[Slice, float] = {}
    if not cases.loss.any():
        return proposed
    # Capped, so that a few huge errors cannot pass for a slice.
    cap = np.quantile(cases.loss[cases.loss > 0], 1 - CAPPED_SHARE)
    cases = replace(cases, loss=np.minimum(cases.loss / cap, 1))
    holds = block_diag(*(one.holds for one in cases.dimensions)).astype(np.float64)
    sums = _sums_by_pair_of_levels(cases)
    for count in PROPOSED_BY_ROUND:
        by_conditions = holds @ sums @ holds.T
        scores = _scores(by_conditions, cases, smallest, least_ratio)
        found = _best_by_columns(scores, by_conditions[1].clip(min=0), cases.dimensions)
        best = sorted(found, key=lambda scored: -scored[1])[:count]
        if not best:
            break
        proposed = dict(best) | proposed
        inside = cases.within(best[0][0])
        sums -= _sums_by_pair_of_levels(cases.take(inside))
        cases = cases.take(~inside)
    return proposed


def _best_by_columns(
    scores: Floats, sizes: Floats, dimensions: list[Dimension]
) -> Iterator[tuple[Slice, float]]:
    """The best few slices of each column and each pair of them, without their near copies."""
    spans = _spans([len(one.conditions) for one in dimensions])
    roots = np.sqrt(sizes.diagonal())
    alike = [ratio(sizes[span, span], np.outer(roots[span], roots[span]), 0) for span in spans]
    # A second condition is picked from among many, and must earn that. Rounding lets the first of equals win.
    scores = (scores - math.log(len(scores)) * (1 - np.eye(len(scores)))).round(6)
    for first, second in combinations_with_replacement(range(len(dimensions)), 2):
        block = scores[spans[first], spans[second]]
        for _ in range(1 if first == second else VARIANTS):
            if block.max() <= LEAST_SCORE:
                break
            own, other = map(int, np.unravel_index(block.argmax(), block.shape))
            yield tuple(dict.fromkeys([(first, own), (second, other)])), float(block[own, other])
            block[np.outer(alike[first][own], alike[second][other]) > NEAR_COPY] = -np.inf


def _spans(widths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *widths]))]


def _sums_by_pair_of_levels(cases: Cases) -> Floats:
    """[layer, level, level] over all dimensions. The layers are the loss, then those of the mass."""
    mass = cases.mass
    layers: list[Floats | None] = (
        [cases.loss, None] if mass is None else [cases.loss * mass.weight, mass.cases]
    )
    if mass is not None and mass.is_weighted:
        layers += [mass.weight, mass.squares]
    widths = [one.holds.shape[1] for one in cases.dimensions]
    spans = _spans(widths)
    sums = np.zeros((len(layers), sum(widths), sum(widths)))
    for first, second in combinations_with_replacement(range(len(widths)), 2):
        shape = widths[first], widths[second]
        cell: Integers = (
            cases.dimensions[first].levels.astype(np.intp) * shape[1] + cases.dimensions[second].levels
        )
        for total, layer in zip(sums, layers, strict=True):
            table = np.bincount(cell, layer, math.prod(shape)).reshape(shape)
            total[spans[first], spans[second]], total[spans[second], spans[first]] = table, table.T
    return sums


def _scores(sums: Floats, cases: Cases, smallest: int, least_ratio: float) -> Floats:
    """The deviance that each slice explains. Unlike a z-score, it does not flatter tiny slices."""
    moments, mass = (
        Moments.of_all(cases.loss, cases.mass),
        cases.mass.sum() if cases.mass else Mass.of(len(cases.loss)),
    )
    overall, variance = moments.mean[0], moments.variance[0]
    scores = np.full(sums.shape[1:], -np.inf)
    allowed = np.triu((sums[1] > smallest - 0.5) & (sums[1] < mass.cases - smallest + 0.5))
    if not (allowed.any() and variance > 1e-12):
        return scores
    loss, *layers = sums[:, allowed]
    inside = Mass(*layers) if len(layers) == 3 else Mass.of(layers[0])
    outside = mass - inside
    own = ratio(loss, inside.weight, 0).clip(0, 1)
    rest = ratio(overall * mass.weight - loss, outside.weight, 0).clip(0, 1)
    deviance = 2 * sum(
        side.effective * (rel_entr(mean, overall) + rel_entr(1 - mean, 1 - overall))
        for side, mean in ((inside, own), (outside, rest))
    )
    dispersion = variance / (overall * (1 - overall))  # one for right-or-wrong losses
    scores[allowed] = np.where(own > rest * least_ratio, deviance / dispersion, -np.inf)
    return scores
