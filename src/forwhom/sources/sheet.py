"""What every format is opened as: headers, and a way to load some of the columns, batch by batch."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from forwhom.columns.arrays import is_list, is_text, plain_values
from forwhom.columns.column import Column
from forwhom.columns.name_lists import as_listing
from forwhom.columns.numerals import Notation
from forwhom.columns.table import Table, stacked
from forwhom.errors import AuditError, listed, quoted, suggestion
from forwhom.text import folded

BATCH_CELLS = 2**23
TAKES_LISTS = "probabilities"
TAKES_NAME_LISTS = "groups"

Wanted = Mapping[str, str]
"""Columns, each with the config key that names it."""
Batches = Iterable[Sequence[pa.ChunkedArray]]
Load = Callable[[list[int]], Batches]
"""Gives the columns at these positions, which rise, in at least one batch."""


class Segment(NamedTuple):
    """Rows that can be read without those before them."""

    load: Load
    rows: int
    """Roughly."""
    likely_rows: int = 0
    """As many as there are almost sure to be."""
    cuts: Sequence[Load] = ()
    """The same rows in parts that can be read side by side, unless one raises `BadCut`."""

    def through(self, wrap: Callable[[Load], Load]) -> "Segment":
        return self._replace(load=wrap(self.load), cuts=list(map(wrap, self.cuts)))

    @property
    def parts(self) -> list["Segment"]:
        return [Segment(load, self.rows // len(self.cuts)) for load in self.cuts] or [self]


class BadCut(AuditError):
    """Only reading from the top tells whether the cut or the file is at fault, and on which line."""


class UnusableColumn(AuditError):
    """A fault in one column, which leaves the others readable."""


class EmptyFile(AuditError):
    """Not even a header. Among several parts, it is one without rows."""


@dataclass(frozen=True)
class Sheet:
    name: str
    headers: Sequence[str]
    segments: Sequence[Segment]
    notation: Notation = "likely ."
    tab: str | None = None
    """Its name in a workbook that has several."""
    omits_blanks: bool = False
    """Whether a column may be absent just because none of the rows has a value in it."""

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for position, header in enumerate(self.headers):
            found.setdefault(folded(header), []).append(position)
        return found

    def positions(self, name: str) -> list[int]:
        """An exact header wins over one that differs in case or spaces. A blank names no column."""
        alike = self._positions.get(loose, []) if (loose := folded(name)) else []
        return [position for position in alike if self.headers[position] == name] or alike

    def columns(self, wanted: Wanted) -> Mapping[str, Column]:
        return stacked(list(self.tables(wanted))).columns

    def tables(self, wanted: Wanted) -> Iterator[Table]:
        candidates = self.candidates(wanted)
        needed = sorted({position for positions in candidates.values() for position in positions})
        roles = {position: wanted[name] for name, positions in candidates.items() for position in positions}
        for segment in self.segments:
            for batch in segment.load(needed):
                loaded = {
                    position: self._plain(values, self.headers[position], roles[position])
                    for position, values in zip(needed, batch, strict=True)
                }
                yield Table(
                    {
                        name: self._column(name, wanted[name], places, loaded)
                        for name, places in candidates.items()
                    }
                )

    def candidates(self, wanted: Wanted) -> dict[str, list[int]]:
        """The positions that each name could mean: at least one."""
        for name, key in wanted.items():
            if not self.positions(name):
                hint = suggestion(name, self.headers) if self.headers else "It has no columns at all."
                raise AuditError(f"{self.name} has no column {quoted(name)}, which `{key}` names. {hint}")
        return {name: self.positions(name) for name in wanted}

    def _column(
        self, name: str, key: str, positions: list[int], loaded: Mapping[int, pa.ChunkedArray]
    ) -> Column:
        """A repeated header is accepted where the copies agree, as they do in ProPublica's COMPAS file."""
        first, *others = (loaded[position] for position in positions)
        if not all(map(first.equals, others)):
            raise UnusableColumn(
                f"{self.name} has {len(positions)} different columns that `{key}` could mean: "
                f"{listed(self.headers[position] for position in positions)}. Rename all but one."
            )
        if is_list(first.type) and key != TAKES_LISTS:
            raise UnusableColumn(
                f"{self.name}, column {quoted(name)} holds lists. Give one number or text per row. "
                "A vector of one number for each class goes under `probabilities`."
            )
        return Column(name, first, self.name, notation=self.notation)

    def _plain(self, values: pa.ChunkedArray, header: str, key: str) -> pa.ChunkedArray:
        try:
            if is_list(values.type) and _are_names(values.type.value_type, key):
                return as_listing(values)
            return plain_values(values)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise UnusableColumn(
                f"{self.name}, column {quoted(header)} holds {values.type}. Give one number or text per row."
            ) from None


def _are_names(kind: pa.DataType, key: str) -> bool:
    if key == TAKES_NAME_LISTS:
        return not pa.types.is_floating(kind)
    return key == TAKES_LISTS and (is_text(kind) or pa.types.is_dictionary(kind))


def in_runs(sizes: Sequence[int], enough: int) -> list[list[int]]:
    """The positions of the sizes, in runs that end as soon as they add up to enough."""
    runs: list[list[int]] = []
    filled = enough
    for position, size in enumerate(sizes):
        if filled >= enough:
            runs.append([])
            filled = 0
        runs[-1].append(position)
        filled += size
    return runs
