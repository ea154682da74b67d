"""CSV and its kin. The line that holds the config's columns gives the header and the separator."""

import csv
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from forwhom.config.source import Source, readable
from forwhom.data.arrays import flags, taken, text_array
from forwhom.data.header import MOST_ROWS_ABOVE, Row, header_position, names_held, refuse_totals, width
from forwhom.data.sheet import Sheet
from forwhom.data.streams import open_bytes, open_text
from forwhom.errors import AuditError, listed, quoted
from forwhom.tallies.mass import Flags

SEPARATORS = ",;\t|"
_DECIMAL_COMMA = re.compile(r"\s*-?\d+,(\d{1,2}|\d{4,})\s*")


@dataclass(frozen=True)
class _Layout:
    separator: str
    headers: Row
    lines_to_skip: int
    first_rows: list[list[str]]

    def fit(self, wanted: Collection[str]) -> tuple[int, int]:
        aligned = sum(len(row) == len(self.headers) for row in self.first_rows)
        return names_held(self.headers, wanted), (len(self.headers) - 1) * (aligned + 1)

    @property
    def suggests_decimal_commas(self) -> bool:
        cells = (cell for row in self.first_rows for cell in row)
        return self.separator == ";" or any(map(_DECIMAL_COMMA.fullmatch, cells))


def open_delimited(path: Path, source: Source, wanted: Collection[str]) -> Sheet:
    name = readable(str(path))
    with open_text(path, source.encoding) as file:
        head = list(islice(file, MOST_ROWS_ABOVE + 1))
    if not any(line.strip() for line in head):
        raise AuditError(f"{name} is empty. Check the export.")
    layouts = [_layout(head, separator, wanted) for separator in source.separator or SEPARATORS]
    layout = max(layouts, key=lambda layout: layout.fit(wanted))
    if len(layout.headers) == 1 and wanted and not names_held(layout.headers, wanted):
        raise AuditError(
            f"{name} has none of {listed(wanted)}, and reads as the one column {quoted(layout.headers[0])}. "
            "Check the names, or add `separator` beside its `path`."
        )
    # Arrow takes a quote that follows a space as part of the value.
    has_spaced_quotes = any(f'{layout.separator} "' in line for line in head)

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        needed = sorted({0, *positions})
        columns = None if has_spaced_quotes else _read_regular(path, source, layout, needed)
        columns = columns or _read_row_by_row(path, source, layout, needed)
        refuse_totals(columns[0], name)
        return [columns[position] for position in positions]

    return Sheet(name, layout.headers, load, "likely ," if layout.suggests_decimal_commas else "likely .")


def _layout(head: list[str], separator: str, wanted: Collection[str]) -> _Layout:
    reader = csv.reader(head, delimiter=separator, skipinitialspace=separator != " ")
    rows, last_lines = [], []
    with suppress(csv.Error):  # a cell too long for this reader: the rows above it are enough
        for row in reader:
            rows.append(row)
            last_lines.append(reader.line_num)
    if not rows:
        return _Layout(separator, [], 0, [])
    position = header_position(rows, wanted)
    return _Layout(separator, rows[position], last_lines[position], rows[position + 1 :])


def _read_regular(
    path: Path, source: Source, layout: _Layout, positions: list[int]
) -> dict[int, pa.ChunkedArray] | None:
    """The fast reading, which gives up unless every row has one cell per header."""
    every = range(len(layout.headers))
    reading = arrow_csv.ReadOptions(
        column_names=list(map(str, every)), skip_rows=layout.lines_to_skip, encoding=source.encoding
    )
    parsing = arrow_csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True)

    def read(chosen: Collection[int]) -> dict[int, pa.ChunkedArray]:
        types = {
            str(position): pa.string() for position in chosen
        }  # so that `01`, `NA` and a blank stay apart
        converting = arrow_csv.ConvertOptions(include_columns=list(types), column_types=types)
        with open_bytes(path) as stream:
            return dict(
                zip(chosen, arrow_csv.read_csv(stream, reading, parsing, converting).columns, strict=True)
            )

    try:
        columns = read({*positions, every[-1]})
        # A quote left open in the last column swallows the rest of the file, and Arrow does not object.
        if any(re.search("[\r\n]", cell) for cell in columns[every[-1]][-1:].to_pylist()):
            return None
        if not _empty_rows(columns.values()).any():
            return columns
        kept = np.flatnonzero(~_empty_rows(read(every).values()))
    except pa.ArrowInvalid:
        return None
    return {position: taken(columns[position], kept) for position in positions}


def _empty_rows(columns: Collection[pa.ChunkedArray]) -> Flags:
    empty = np.ones(len(next(iter(columns))), dtype=bool)
    for column in columns:
        if empty.any():
            empty &= ~flags(pc.binary_length(column).cast(pa.bool_())) | flags(pc.ascii_is_space(column))
    return empty


def _read_row_by_row(
    path: Path, source: Source, layout: _Layout, positions: list[int]
) -> dict[int, pa.ChunkedArray]:
    """The slower reading, which allows empty cells past the last header and knows the line of a fault."""
    name, most = readable(str(path)), len(layout.headers)
    fewest = 1 + max([*positions, *(place for place, header in enumerate(layout.headers) if header.strip())])
    cells: dict[int, list[str]] = {position: [] for position in positions}
    with open_text(path, source.encoding) as file:
        lines = islice(file, layout.lines_to_skip, None)
        reader = csv.reader(
            lines, delimiter=layout.separator, skipinitialspace=layout.separator != " ", strict=True
        )
        line = layout.lines_to_skip + 1
        try:
            for row in reader:
                if "".join(row).strip():
                    if len(row) < fewest or width(row[most:]):
                        raise AuditError(
                            f"{name}, line {line:,}: the header has {most} cells, but "
                            f"{quoted(layout.separator.join(row))} has {len(row)}. Give each row one cell "
                            f"per header, put quotes around a value that holds {quoted(layout.separator)}, "
                            "and delete any notes below the table."
                        )
                    for position, column in cells.items():
                        column.append(row[position])
                line = layout.lines_to_skip + reader.line_num + 1
        except csv.Error as error:
            raise AuditError(
                f"{name}, line {line:,}: a quote is not closed, or a cell is too long ({error}). "
                'Close the quote, and write a quote inside a value as "".'
            ) from None
    return {position: text_array(column) for position, column in cells.items()}
