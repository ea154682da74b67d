"""Several files as one sheet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa

from forwhom.columns.arrays import taken, text_array
from forwhom.errors import quoted
from forwhom.sources.sheet import TAKES_LISTS, Batches, Load, Segment, Sheet, UnusableColumn
from forwhom.text import folded

Maker = Callable[[int, int], pa.ChunkedArray]
"""A column's values, from the position of the first row and the number of rows."""


def with_columns(sheet: Sheet, makers: Mapping[str, Maker], lengths: Sequence[int]) -> Sheet:
    """Adds those that it lacks. `lengths` are the rows of each stretch."""
    added = {column: make for column, make in makers.items() if not sheet.positions(column)}
    own, in_order = len(sheet.headers), list(added.values())

    def load(load_stored: Load, start: int, positions: list[int]) -> Batches:
        stored = [position for position in positions if position < own]
        for batch in load_stored(stored or [0]):
            made = [in_order[position - own](start, len(batch[0])) for position in positions[len(stored) :]]
            yield [*batch[: len(stored)], *made]
            start += len(batch[0])

    def starting_at(start: int, load_stored: Load) -> Load:
        return partial(load, load_stored, start)

    segments = [
        one.through(partial(starting_at, start))
        for one, start in zip(sheet.segments, accumulate(lengths, initial=0), strict=False)
    ]
    return replace(sheet, headers=[*sheet.headers, *added], segments=segments) if added else sheet


def with_constants(sheet: Sheet, constants: Mapping[str, str]) -> Sheet:
    makers = {column: partial(_repeated, value) for column, value in constants.items()}
    return with_columns(sheet, makers, [one.rows for one in sheet.segments])


def _repeated(value: str, start: int, count: int) -> pa.ChunkedArray:
    return taken(text_array([value]).dictionary_encode(), np.zeros(count, np.int64))


def one_below_another(sheets: Sequence[Sheet], name: str) -> Sheet:
    """Columns go by name, so their order may differ."""
    headers = list(sheets[0].headers)
    first_holder = dict.fromkeys(map(folded, headers), sheets[0].name)
    for sheet in sheets:
        for header in sheet.headers:
            if folded(header) not in first_holder:
                headers.append(header)
                first_holder[folded(header)] = sheet.name
    blanks = dict.fromkeys(headers, "")
    sheets = [with_constants(sheet, blanks) if sheet.omits_blanks else sheet for sheet in sheets]

    def by_name(sheet: Sheet, load: Load) -> Load:
        return partial(load_by_name, replace(sheet, segments=[Segment(load, 0)]))

    def load_by_name(sheet: Sheet, positions: list[int]) -> Batches:
        names = [headers[position] for position in positions]
        for header in names:
            if not sheet.positions(header):
                raise UnusableColumn(
                    f"{sheet.name} has no column {quoted(header)}, though {first_holder[folded(header)]} has. "
                    "Add it, or write a glob that leaves the file out."
                )
        for table in sheet.tables(dict.fromkeys(names, TAKES_LISTS)):
            yield [table[header].values for header in names]

    segments = [
        one if sheet.headers == headers else one.through(partial(by_name, sheet))
        for sheet in sheets
        for one in sheet.segments
    ]
    return Sheet(name, headers, segments, sheets[0].notation)
