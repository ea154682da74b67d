"""The cases in each occupied cell of a table that may have far more cells than there are rows."""

import math
from collections.abc import Sequence

import numpy as np

from forwhom.immutable import immutable
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, cell_codes, cross_tabulate

MOST_DENSE_CELLS = 2**21


@immutable
class CellCounts:
    shape: tuple[int, ...]
    codes: Integers
    """[axes, cells]"""
    cases: Floats

    @staticmethod
    def of(codes: Sequence[Integers], shape: tuple[int, ...], cases: Floats | None) -> "CellCounts":
        if math.prod(shape) <= MOST_DENSE_CELLS:
            table = cross_tabulate(list(codes), shape, None if cases is None else Mass.of(cases)).cases
            return CellCounts(shape, np.array(np.nonzero(table), np.int16), table[table > 0])
        _, first, cell = np.unique(_keys(codes, shape), return_index=True, return_inverse=True)
        occupied = np.array([own[first] for own in codes], np.int16)
        return CellCounts(shape, occupied, np.bincount(cell, cases).astype(np.float64))

    def take(self, cells: Flags) -> "CellCounts":
        return CellCounts(self.shape, self.codes[:, cells], self.cases[cells])

    def margin_codes(self, axes: Sequence[int]) -> Integers:
        """Each cell's position in the flattened margin of these axes."""
        return cell_codes(list(self.codes[list(axes)]), tuple(self.shape[axis] for axis in axes))

    def holds(self, codes: Sequence[Integers]) -> Flags:
        """Which rows lie in one of these cells."""
        return self.positions(codes) < len(self.cases)

    def positions(self, codes: Sequence[Integers]) -> Integers:
        """Each row's cell among these, which are in order, or else their number."""
        keys = _keys([np.concatenate(pair) for pair in zip(self.codes, codes, strict=True)], self.shape)
        own, rows = np.split(keys, [len(self.cases)])
        places = np.searchsorted(own, rows)
        return np.where(np.append(own, -1)[places] == rows, places, len(own))

    def __add__(self, other: "CellCounts") -> "CellCounts":
        codes = np.concatenate([self.codes, other.codes], axis=1)
        return CellCounts.of(list(codes), self.shape, np.concatenate([self.cases, other.cases]))


def _keys(codes: Sequence[Integers], shape: tuple[int, ...]) -> Integers:
    """Equal for rows of one cell. They are renumbered whenever another axis would overflow them."""
    keys, count = np.zeros(len(codes[0]), np.int64), 1
    for own, length in zip(codes, shape, strict=True):
        if count * length >= 2**63:
            distinct, keys = np.unique(keys, return_inverse=True)
            count = len(distinct)
        keys, count = keys * length + own, count * length
    return keys
