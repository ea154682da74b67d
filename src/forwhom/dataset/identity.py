"""What tells the rows apart, so that a later audit can know them again. The model's output plays no part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forwhom.columns.column import Column
from forwhom.columns.hashing import Hashes, mixed
from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.tallies.mass import Flags, Floats, Integers, blocks

ODD = np.uint64(0x9E3779B97F4A7C15)
ORDER_SAMPLE, RISING_SAMPLE = 10_000, 200
LIKE_NEIGHBOURS = 0.9
"""Neighbours' outputs lie this far apart, beside any two rows', if they correlate by 0.2."""


@dataclass(frozen=True)
class Identity:
    """Of the rows that were offered for audit, scored or not."""

    start: int
    places: Integers | int
    """In the source, counting from `start`; or how many rows follow one another from there."""
    named_by: Column | Integers | None
    """A column of identifiers, or the clusters' codes. Without either, a row is known by its place."""

    @staticmethod
    def of(table: Table, config: Config, named_by: Column | Integers | None) -> "Identity":
        # A model's column may have been joined, and then has the places of its own file.
        anchor = next(
            (table[name] for name in (*config.outcome_columns, *config.group_columns) if name), None
        )
        anchor = anchor or next(iter(table.columns.values()))
        return Identity(anchor.start, len(table) if anchor.positions is None else anchor.positions, named_by)

    def positions(self, block: slice) -> Hashes:
        if isinstance(self.places, int):
            first, last, _ = block.indices(self.places)
            return np.arange(self.start + first, self.start + last, dtype=np.uint64)
        return (self.places[block] + self.start).astype(np.uint64)

    def codes(self, block: slice) -> Hashes:
        return self.positions(block) if self.named_by is None else self._names[block].astype(np.uint64)

    @property
    def could_be_places(self) -> bool:
        """Identifiers that only ever rise may be the rows' numbers, given after the file was sorted."""
        if not isinstance(self.named_by, Column):
            return self.named_by is None
        first = replace(self.named_by, values=self.named_by.values[:RISING_SAMPLE]).text().to_pylist()
        return all((len(one), one) < (len(later), later) for one, later in pairwise(first))

    def of_rows(self, kept: Flags) -> "Identity":
        if kept.all():
            return self
        places = np.flatnonzero(kept) if isinstance(self.places, int) else self.places[kept]
        return Identity(self.start, places, None if self.named_by is None else self._names[kept])

    @property
    def _names(self) -> Any:
        return self.named_by.hashes if isinstance(self.named_by, Column) else self.named_by


@dataclass(frozen=True)
class Fingerprint:
    """What tells these rows from others."""

    key: int
    """A secret: the sum of the hashes of each row's identity with its outcome, or without outcomes with its groups."""
    neighbours: Floats
    """How the first rows of each chunk compare with the next: see `_neighbours`."""

    @staticmethod
    def of(
        identity: Identity, facts: Sequence[NDArray[Any]], cases: Floats | None, output: Floats, usable: Flags
    ) -> "Fingerprint":
        """`output` is that of the first usable rows. A row counts as often as it has `cases`."""
        key = 0
        for block in blocks(len(usable)):
            hashes = mixed(identity.codes(block) * ODD + _combined(facts, block))
            if cases is not None:
                hashes *= cases[block].astype(np.uint64)
            key += int(hashes.sum())
        first = np.flatnonzero(usable[: 2 * ORDER_SAMPLE])[: len(output)]
        known = np.broadcast_to(_combined(facts, first), first.shape)
        return Fingerprint(key % 2**64, _neighbours(known, output[: len(first)]) * identity.could_be_places)

    def __add__(self, other: "Fingerprint") -> "Fingerprint":
        return Fingerprint((self.key + other.key) % 2**64, self.neighbours + other.neighbours)

    @property
    def is_sorted(self) -> bool:
        """Whether the model's output goes with the order of rows that `key` cannot tell apart."""
        (rises, falls, changes, alike, distance), shuffled = self.neighbours
        runs_one_way = abs(rises - falls) > max(3 * np.sqrt(rises + falls), (rises + falls) / 10)
        stands_in_runs = (
            2 * changes <= shuffled[2] and distance * shuffled[3] <= LIKE_NEIGHBOURS * shuffled[4] * alike
        )
        return bool(alike and (runs_one_way or stands_in_runs))


def _combined(facts: Sequence[NDArray[Any]], rows: Any) -> Any:
    """Numbers count to single precision, so that the digits of a file's format change nothing."""
    found: Any = np.uint64(0)
    for at, fact in enumerate(facts):
        part = fact[rows]
        if part.dtype.kind == "f":
            part = np.nan_to_num(part.astype(np.float32) + np.float32(0), nan=-np.inf).view(np.uint32)
        for column in np.atleast_2d(part.T):
            found = mixed(found) + column.astype(np.uint64) if at or found.ndim else column.astype(np.uint64)
    return found


def _neighbours(known: Hashes, output: Floats) -> Floats:
    """As the rows stand, and shuffled. Of the neighbours with the same facts, how often the output rises and falls;
    how many neighbours differ in their facts and how many do not; and how far the output moves between the latter."""

    def compared(order: Integers) -> list[float]:
        is_alike = np.diff(known[order]) == 0
        steps = np.diff(output[order])[is_alike]
        return [(steps > 0).sum(), (steps < 0).sum(), (~is_alike).sum(), len(steps), np.abs(steps).sum()]

    return np.array(
        [compared(np.arange(len(known))), compared(np.random.default_rng(0).permutation(len(known)))]
    )
