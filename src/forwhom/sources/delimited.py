"""CSV and its kin. The line that holds the config's columns gives the header and the separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from forwhom.columns.arrays import flags, is_text, raw, taken, text_array
from forwhom.config.source import Source
from forwhom.errors import AuditError, listed, quoted
from forwhom.sources.blocks import Block, blocks
from forwhom.sources.cuts import of_whole_rows, rough_spans
from forwhom.sources.header import MOST_ROWS_ABOVE, Row, header_position, names_held, refuse_totals, width
from forwhom.sources.sheet import BadCut, Batches, EmptyFile, Segment, Sheet, Wanted
from forwhom.sources.signatures import refuse_binary
from forwhom.sources.streams import File, decoding, open_text
from forwhom.tallies.mass import Flags

SEPARATORS = ",;\t|"
LONGEST_ROW = 2**21
"""In bytes. Arrow refuses a longer one."""
_DECIMAL_COMMA = re.compile(r"\s*-?\d+,(\d{1,2}|\d{4,})\s*")
Columns = dict[int, pa.ChunkedArray]

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))  # Python has one limit for all its readers


@dataclass(frozen=True)
class _Layout:
    separator: str
    headers: Row
    lines_to_skip: int
    first_rows: list[list[str]]
    has_spaced_quotes: bool = False
    """Arrow takes a quote that follows a space as part of the value."""

    def fit(self, wanted: Collection[str]) -> tuple[int, int]:
        aligned = sum(len(row) == len(self.headers) for row in self.first_rows)
        return names_held(self.headers, wanted), (len(self.headers) - 1) * (aligned + 1)

    @property
    def suggests_decimal_commas(self) -> bool:
        cells = (cell for row in self.first_rows for cell in row if "," in cell)
        return self.separator == ";" or any(map(_DECIMAL_COMMA.fullmatch, cells))

    @cached_property
    def fewest_cells(self) -> int:
        return 1 + max((place for place, header in enumerate(self.headers) if header.strip()), default=0)

    @cached_property
    def usual_cells(self) -> int:
        """A separator may end each row and not the header, or the other way round."""
        lengths = Counter(len(row) for row in self.first_rows if len(row) >= self.fewest_cells)
        return max(lengths, key=lengths.__getitem__, default=len(self.headers))

    def reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.separator != " ", strict=True
        )

    def is_uneven(self, row: Row, fewest: int) -> bool:
        beyond = row[len(self.headers) :]
        return len(row) < fewest or (any(beyond) and width(beyond) > 0)

    def even_rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        for row in filter(width, self.reader(lines)):
            if self.is_uneven(row, self.fewest_cells):
                raise csv.Error
            yield row

    def type_of(self, position: int) -> pa.DataType:
        """Text, so that `01`, `NA` and a blank stay apart. Values that repeat are stored once."""
        cells = [row[position] for row in self.first_rows if position < len(row)]
        return pa.dictionary(pa.int32(), pa.string()) if len(set(cells)) < len(cells) / 4 else pa.string()


def open_delimited(file: File, source: Source, wanted: Wanted) -> Sheet:
    name = file.shown
    refuse_binary(file, source.encoding)
    with open_text(file, source.encoding) as text:
        head = list(islice(text, MOST_ROWS_ABOVE + 1))
        if not any(line.strip() for line in chain(head, text)):
            raise EmptyFile(f"{name} is empty. Check the export.")
    layouts = [_layout(head, separator, wanted) for separator in source.separator or SEPARATORS]
    layout = max(layouts, key=lambda layout: layout.fit(wanted))
    if len(layout.headers) == 1 and wanted and not names_held(layout.headers, wanted):
        raise AuditError(
            f"{name} has none of {listed(wanted)}, and reads as the one column {quoted(layout.headers[0])}. "
            "Check the names, or add `separator` beside its `path`."
        )

    def load(positions: list[int], span: range | None = None) -> Batches:
        last = ""
        with decoding(file, source.encoding):
            for columns in _read(file, source, layout, sorted({0, *positions}), span):
                last = columns[0][-1].as_py() if len(columns[0]) else last
                yield [columns[position] for position in positions]
            if span is None or span.stop == file.size:
                refuse_totals(last, (columns[0] for columns in _read(file, source, layout, [0])), name)

    def load_span(rough: range, positions: list[int]) -> Batches:
        try:
            yield from load(positions, of_whole_rows(rough, file, layout.even_rows))
        except AuditError as fault:
            raise BadCut(f"{name} changed while it was read. Audit a copy that nothing writes to.") from fault

    cuts = [partial(load_span, rough) for rough in rough_spans(file, source.encoding, head)]
    rows = file.size * len(head) // sum(map(len, head))
    segment = Segment(load, rows, rows // 2 if cuts else 0, cuts)
    return Sheet(
        name, layout.headers, [segment], "likely ," if layout.suggests_decimal_commas else "likely ."
    )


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
    has_spaced_quotes = any(f'{separator} "' in line for line in head)
    return _Layout(separator, rows[position], last_lines[position], rows[position + 1 :], has_spaced_quotes)


def _read(
    file: File, source: Source, layout: _Layout, positions: list[int], span: range | None = None
) -> Iterator[Columns]:
    lines_read, unfinished = layout.lines_to_skip if span and span.start else 0, b""
    for block in blocks(file, source.encoding, span):
        if to_skip := max(layout.lines_to_skip - lines_read, 0):
            lines_read += min(to_skip, block.line_count)
            block = block.without(to_skip)
        block, unfinished = _cut_outside_quotes(Block(unfinished + block.text, block.is_last))
        columns = None if layout.has_spaced_quotes else _read_regular(block, layout, positions)
        columns = columns or _read_row_by_row(block, lines_read, file, layout, positions)
        if columns is None:
            unfinished = block.text + unfinished
        else:
            lines_read += block.line_count
            yield columns


def _cut_outside_quotes(block: Block) -> tuple[Block, bytes]:
    """Sets aside a last row that runs on in the next block. A stray quote misleads this, and only costs time."""
    text = block.text
    if block.is_last or b'"' not in text:
        return block, b""
    line_end = text[-1:]
    end, quotes = len(text), np.count_nonzero(np.frombuffer(text, np.uint8) == ord('"'))
    while quotes % 2 and (quote := text.rfind(b'"', max(len(text) - LONGEST_ROW, 0), end)) >= 0:
        start = text.rfind(line_end, 0, quote) + 1
        end, quotes = start, quotes - text.count(b'"', start, end)
    return (block, b"") if quotes % 2 else (Block(text[:end], False), text[end:])


def _read_regular(block: Block, layout: _Layout, positions: list[int]) -> Columns | None:
    """The fast reading, which gives up unless every row has the usual number of cells, and none is past the headers."""
    every = range(layout.usual_cells)
    if positions[-1] not in every:
        return None
    beyond = every[len(layout.headers) :]
    reading = arrow_csv.ReadOptions(column_names=list(map(str, every)))
    has_quotes = b'"' in block.text
    parsing = arrow_csv.ParseOptions(delimiter=layout.separator, newlines_in_values=has_quotes)

    # Arrow's threads may let go of their input after the call. If Python owned it and is exiting, they would abort.
    content = pa.allocate_buffer(len(block.text))
    pa.FixedSizeBufferWriter(content).write(block.text)

    def read(chosen: Collection[int]) -> Columns:
        types = {str(position): layout.type_of(position) for position in chosen}
        converting = arrow_csv.ConvertOptions(include_columns=list(types), column_types=types)
        table = arrow_csv.read_csv(pa.BufferReader(content), reading, parsing, converting)
        return dict(zip(chosen, table.columns, strict=True))

    try:
        columns = read({*positions, *beyond, *every[-1:]} if has_quotes else [*positions, *beyond])
        if not all(_blanks(chunk).all() for position in beyond for chunk in columns[position].chunks):
            return None
        # A quote left open in the last column swallows the rest of the block, and Arrow does not object.
        if has_quotes and any(re.search("[\r\n]", cell) for cell in columns[every[-1]][-1:].to_pylist()):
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
            empty &= np.concatenate([_blanks(chunk) for chunk in column.chunks])
    return empty


def _blanks(cells: pa.Array) -> Flags:
    if is_text(cells.type):
        return ~flags(pc.binary_length(cells).cast(pa.bool_())) | flags(pc.ascii_is_space(cells))
    return _blanks(cells.dictionary).take(raw(cells.indices))


def _read_row_by_row(
    block: Block, lines_before: int, file: File, layout: _Layout, positions: list[int]
) -> Columns | None:
    """The slower reading, which allows empty cells past the last header and knows the line of a fault.

    None if the last row runs on in the next block.
    """
    fewest = max(layout.fewest_cells, 1 + positions[-1])
    reader = layout.reader(io.StringIO(block.text.decode(), newline=""))
    cells: dict[int, list[str]] = {position: [] for position in positions}
    line = lines_before + 1
    try:
        for row in reader:
            if "".join(row).strip():
                if layout.is_uneven(row, fewest):
                    raise AuditError(
                        f"{file.shown}, line {line:,}: the header has {len(layout.headers)} cells, but "
                        f"{quoted(layout.separator.join(row))} has {len(row)}. Give each row one cell "
                        f"per header, put quotes around a value that holds {quoted(layout.separator)}, "
                        "and delete any notes below the table."
                    )
                for position, column in cells.items():
                    column.append(row[position])
            line = lines_before + reader.line_num + 1
    except csv.Error as error:
        if "end of data" in str(error) and not block.is_last:
            return None
        raise AuditError(
            f"{file.shown}, line {line:,}: a quote is not closed, or a cell is too long ({error}). "
            'Close the quote, and write a quote inside a value as "".'
        ) from None
    return {position: text_array(column) for position, column in cells.items()}
