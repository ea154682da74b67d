"""A table of counts for each cell, with each cluster's part of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from forwhom.immutable import immutable
from forwhom.tallies.mass import (
    Floats,
    Integers,
    Mass,
    cell_codes,
    cross_tabulate,
    in_order,
    ratio,
    select,
    sums_between,
)
from forwhom.threads import cached_property


@immutable
class Placement:
    """Where some rows belong, and what each amounts to."""

    cell: Integers
    cells: int
    mass: Mass | None = None
    bucket: Integers | None = None
    """Of its cluster. A bucket of clusters is itself a cluster, so their number can be bounded."""
    buckets: int = 0

    def take(self, index: Integers | slice) -> "Placement":
        bucket = None if self.bucket is None else self.bucket[index]
        return replace(self, cell=self.cell[index], mass=select(self.mass, index), bucket=bucket)

    def within(self, codes: Integers, count: int) -> "Placement":
        """Each cell split further."""
        return replace(
            self, cell=cell_codes([self.cell, codes], (self.cells, count)), cells=self.cells * count
        )

    def by_bucket(self, values: Floats | None = None) -> Floats | None:
        """The weighted sums of the values, or else the weights: [cells, buckets]."""
        if self.bucket is None:
            return None
        if self.mass is not None:
            values = self.mass.weight if values is None else values * self.mass.weight
        found = np.bincount(self._slots, values, self.cells * self.buckets)
        return found.reshape(self.cells, -1).astype(np.float64, copy=False)

    @cached_property
    def bucket_weights(self) -> Floats | None:
        return self.by_bucket()

    @cached_property
    def _slots(self) -> Integers:
        return self.cell.astype(np.intp) * self.buckets + self.bucket  # type: ignore[operator]

    @cached_property
    def sorted(self) -> "SortedRows":
        order, cuts = in_order(self.cell, self.cells)
        if self.mass is None:
            return SortedRows(order, cuts, sizes := np.diff(cuts).astype(np.float64), [(None, sizes)])
        mass = self.mass.take(order)
        powers = [mass.weight]
        if mass.is_weighted:
            powers += [mass.squares, mass.squares * ratio(mass.squares, mass.weight, 0)]
        return SortedRows(
            order, cuts, sums_between(mass.cases, cuts), [(w, sums_between(w, cuts)) for w in powers]
        )


class SortedRows(NamedTuple):
    """Cell by cell, which makes each sum several times quicker."""

    order: Integers
    cuts: Integers
    cases: Floats
    weights: list[tuple[Floats | None, Floats]]
    """Of each row and of each cell; then, if they differ from the cases, their squares and their cubes."""


def pooled(values: Floats, into: Integers, count: int) -> Floats:
    """Adds up the first axis by code. A code of `count` is dropped."""
    if values.ndim == 1:
        return np.bincount(into, values, count + 1)[:count].astype(np.float64)
    order = np.argsort(into, kind="stable")
    codes, starts = np.unique(into[order], return_index=True)
    sums = np.zeros((count + 1, *values.shape[1:]))
    sums[codes] = np.add.reduceat(values[order], starts)
    return sums[:count]


@immutable
class Counts:
    mass: Mass
    """[cells, ...]"""
    by_bucket: Floats | None = None
    """Weights: [cells, buckets, ...]"""

    @staticmethod
    def of(codes: Sequence[Any], shape: tuple[int, ...], rows: Placement) -> "Counts":
        split = rows.within(cell_codes(list(codes), shape), math.prod(shape))
        mass = cross_tabulate([split.cell], (split.cells,), rows.mass).map(
            lambda flat: flat.reshape(-1, *shape)
        )
        sums = split.by_bucket()
        return Counts(
            mass, None if sums is None else np.moveaxis(sums.reshape(rows.cells, *shape, -1), -1, 1)
        )

    def map(self, how: Callable[[Floats], Floats]) -> "Counts":
        """`how` is linear, and acts on the first axis or on the trailing ones."""
        return Counts(self.mass.map(how), None if self.by_bucket is None else how(self.by_bucket))

    def __getitem__(self, cells: Any) -> "Counts":
        return self.map(lambda layer: layer[cells])

    def nested(self, cells: Integers) -> "Counts":
        """`cells` is two-dimensional. Its second axis becomes the first of each table."""
        by_bucket = None if self.by_bucket is None else self.by_bucket[cells].swapaxes(1, 2)
        return Counts(self.mass[cells], by_bucket)

    def __add__(self, other: "Counts") -> "Counts":
        if self.by_bucket is None or other.by_bucket is None:
            return Counts(self.mass + other.mass)
        return Counts(self.mass + other.mass, self.by_bucket + other.by_bucket)

    def __sub__(self, other: "Counts") -> "Counts":
        return (self + other.map(np.negative)).without_residue()

    def without_residue(self) -> "Counts":
        """Subtracting weights can leave a trace in an entry that has no case."""
        filled = self.mass.cases > 0.5
        by_bucket = None if self.by_bucket is None else self.by_bucket * filled[:, None]
        return Counts(self.mass.map(lambda layer: layer * filled), by_bucket)
