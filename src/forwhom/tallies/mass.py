"""How much a set of rows amounts to: in cases, in weight, and in evidence."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forwhom.immutable import immutable

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

BLOCK = 2**17
FEW_CELLS = 16
"""So few are counted quicker one by one than by `bincount`."""


def ratio(numerator: ArrayLike, denominator: ArrayLike, empty: float = np.nan) -> Floats:
    """The quotient, and `empty` wherever the denominator is zero."""
    is_zero = np.equal(denominator, 0)
    if not np.count_nonzero(is_zero):
        return np.asarray(np.divide(numerator, denominator), dtype=np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(is_zero, empty, np.divide(numerator, denominator))


@immutable
class Mass:
    """Sums of count, count × weight and count × weight². Without weights, all three are one array."""

    cases: Floats
    weight: Floats
    squares: Floats

    @staticmethod
    def of(cases: ArrayLike, weight: Floats | None = None) -> "Mass":
        cases = np.asarray(cases, dtype=np.float64)
        return Mass(cases, cases, cases) if weight is None else Mass(cases, cases * weight, cases * weight**2)

    @staticmethod
    def of_weights(weight: Floats) -> "Mass":
        """Of rows that are one case each."""
        return Mass(np.broadcast_to(1.0, weight.shape), weight, weight * weight)

    @staticmethod
    def combine(how: Callable[..., Any], *masses: "Mass") -> "Mass":
        """Applies a linear function (a sum, a selection, a stack) to each of the three layers."""
        cases = how(*(mass.cases for mass in masses))
        if not any(mass.is_weighted for mass in masses):
            return Mass(cases, cases, cases)
        return Mass(cases, how(*(mass.weight for mass in masses)), how(*(mass.squares for mass in masses)))

    @property
    def is_weighted(self) -> bool:
        return self.weight is not self.cases

    @property
    def effective(self) -> Floats:
        """How many cases of equal weight would be as informative, among cases that a figure treats alike."""
        return ratio(self.weight**2, self.squares, empty=0) if self.is_weighted else self.cases

    def map(self, how: Callable[[Floats], Any]) -> "Mass":
        return Mass.combine(how, self)

    def sum(self, axis: int | tuple[int, ...] | None = None) -> "Mass":
        return self.map(lambda layer: layer.sum(axis))

    @property
    def layers(self) -> list[Floats]:
        """Those of a per-row mass from which the others follow. One case a row takes no room."""
        if not self.is_weighted or self.cases.strides == (0,):
            return [self.weight]
        return [self.cases, self.weight, self.squares]

    def of_layers(self, *layers: Floats) -> "Mass":
        """Some of its rows, from the same rows of its `layers`."""
        if len(layers) > 1:
            return Mass(*layers)
        return Mass.of_weights(*layers) if self.is_weighted else Mass.of(*layers)

    def take(self, rows: Integers) -> "Mass":
        return self.of_layers(*(layer.take(rows) for layer in self.layers))

    def __getitem__(self, index: Any) -> "Mass":
        return self.map(lambda layer: layer[index])

    def __add__(self, other: "Mass") -> "Mass":
        return Mass.combine(np.add, self, other)

    def __sub__(self, other: "Mass") -> "Mass":
        return Mass.combine(np.subtract, self, other)


def stacked(masses: list[Mass], axis: int = 0) -> Mass:
    return Mass.combine(lambda *layers: np.stack(layers, axis), *masses)


def select(rows: Mass | None, index: Any) -> Mass | None:
    """Part of a per-row mass. `None` stands for one unweighted case per row."""
    return None if rows is None else rows[index]


def cell_codes(codes: list[Any], shape: tuple[int, ...]) -> Integers:
    """Each row's position in a flattened table with one axis per array of codes."""
    cell: Integers = codes[0].astype(np.min_scalar_type(math.prod(shape)), copy=False)
    for more, length in zip(codes[1:], shape[1:], strict=True):
        cell = cell * length + more.astype(cell.dtype)
    return cell


def blocks(length: int, at_least: int = 0) -> list[slice]:
    """Work on a long array is several times quicker in pieces whose temporaries stay in the processor's cache."""
    step = max(BLOCK, at_least)
    return [slice(start, start + step) for start in range(0, max(length, 1), step)]


def sums_between(values: Floats, cuts: Integers) -> Floats:
    if values.strides == (0,) and len(values):  # all are the same
        return np.asarray((cuts[1:] - cuts[:-1]) * values[0])
    sums, filled = np.zeros(len(cuts) - 1), cuts[:-1] < cuts[1:]
    sums[filled] = np.add.reduceat(values, cuts[:-1][filled])
    return sums


def in_order(cell: Integers, cells: int) -> tuple[Integers, Integers]:
    """The rows cell by cell, and where each cell's start and end."""
    cell = cell.astype(np.min_scalar_type(cells), copy=False)  # which NumPy sorts by radix
    order = cell.argsort(kind="stable")
    return order, cell.searchsorted(np.arange(cells + 1, dtype=cell.dtype), sorter=order)


def cross_tabulate(codes: list[Any], shape: tuple[int, ...], rows: Mass | None) -> Mass:
    cell, size = cell_codes(codes, shape), math.prod(shape)

    def totals(layer: Floats | None) -> Floats:
        table = np.zeros(size)
        for block in blocks(len(cell), size):
            if layer is None and size <= FEW_CELLS and len(cell) > BLOCK // 8:
                table += [np.count_nonzero(cell[block] == code) for code in range(size)]
            else:
                table += np.bincount(cell[block], None if layer is None else layer[block], size)
        return table.reshape(shape)

    return Mass.of(totals(None)) if rows is None else rows.map(totals)


def code_counts(codes: Integers, size: int) -> Integers:
    return cross_tabulate([codes], (size,), None).cases.astype(np.int64)
