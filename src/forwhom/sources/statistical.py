"""Stata and SAS files, through pandas."""

import io
import math
import struct
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from forwhom.columns.arrays import from_pandas, taken, text_array
from forwhom.config.source import Source
from forwhom.errors import AuditError
from forwhom.sources.sheet import BATCH_CELLS, Batches, EmptyFile, Segment, Sheet, Wanted
from forwhom.sources.streams import BYTES_PER_ROW, File, decoding, open_seekable
from forwhom.text import folded

_MEANS_NAMES = ("groups", "where", "discover", "adjust_for", "fold", "recalibrate")
"""Under these keys a Stata column is read by its value labels. An outcome keeps its numbers, as its decision has."""
_LATER_TRANSPORT = b"HEADER RECORD*******LIBV8"
_CARD = 80
"""A SAS transport file is padded with spaces to a multiple of this many bytes."""
_SMALLEST_IN_TRANSPORT = 1e-78
"""pandas reads the zero of a SAS transport file as 5.4e-79."""


def open_stata(file: File, source: Source, wanted: Wanted) -> Sheet:
    def reader(stream: Any) -> Any:
        return pd.read_stata(stream, iterator=True, convert_categoricals=False)

    with _opened(file, source, reader) as stata:
        headers, tables = list(stata.variable_labels()), stata.value_labels()
        # Variables may share a table of labels, and pandas has no public way to tell which each uses.
        used = dict(zip(headers, getattr(stata, "_lbllist", headers), strict=True))
    by_name = {folded(name) for name, key in wanted.items() if key in _MEANS_NAMES}
    labels = {
        name: tables[used[name]] for name in headers if folded(name) in by_name and used[name] in tables
    }

    def column(values: Any) -> pa.ChunkedArray:
        return _labelled(values, labels[values.name]) if values.name in labels else from_pandas(values)

    return _sheet(file, source, headers, reader, column)


def open_sas(file: File, source: Source, wanted: Wanted) -> Sheet:
    with open_seekable(file) as stream:
        if stream.read(len(_LATER_TRANSPORT)) == _LATER_TRANSPORT:
            raise AuditError(
                f"{file.shown} is a SAS transport file of version 8. Save it as version 5, .sas7bdat or CSV."
            )

    def reader(stream: Any) -> Any:
        if file.suffix == ".xpt":
            return _transport_reader(stream, source.encoding)
        encoding = source.encoding if "encoding" in source.model_fields_set else "infer"
        return pd.read_sas(stream, format="sas7bdat", iterator=True, encoding=encoding)

    def column(values: Any) -> pa.ChunkedArray:
        is_number = values.dtype.kind == "f"
        return from_pandas(values.mask(values.abs() < _SMALLEST_IN_TRANSPORT, 0.0) if is_number else values)

    with _opened(file, source, reader) as sas:
        first = next(_frames(sas, 1), None)
    if first is None:
        raise EmptyFile(f"{file.shown} has no rows. Check the export.")
    return _sheet(file, source, list(map(str, first.columns)), reader, column)


def _transport_reader(stream: Any, encoding: str) -> Any:
    """pandas takes a blank cell near the end for padding, and loses the last row, so the rows are counted here."""
    size = stream.seek(0, io.SEEK_END)
    if size % _CARD or not size:
        raise EOFError
    stream.seek(size - _CARD)
    end = size - _CARD + len(stream.read(_CARD).rstrip(b" "))
    stream.seek(0)
    reader: Any = pd.read_sas(stream, format="xport", iterator=True, encoding=encoding)
    reader.nobs = math.ceil(max(end - reader.record_start, 0) / reader.record_length)
    return reader


def _sheet(
    file: File,
    source: Source,
    headers: list[str],
    reader: Callable[[Any], Any],
    column: Callable[[Any], pa.ChunkedArray],
) -> Sheet:
    def load(positions: list[int]) -> Batches:
        is_empty = True
        with _opened(file, source, reader) as opened:
            for frame in _frames(opened, max(BATCH_CELLS // len(headers), 1)):
                is_empty = False
                yield [column(frame.iloc[:, position]) for position in positions]
        if is_empty:
            yield [text_array([]) for _ in positions]

    return Sheet(file.shown, headers, [Segment(load, file.size // BYTES_PER_ROW)])


@contextmanager
def _opened(file: File, source: Source, reader: Callable[[Any], Any]) -> Iterator[Any]:
    with open_seekable(file) as stream:
        try:
            with decoding(file, source.encoding), reader(io.BufferedReader(stream)) as opened:
                yield opened
        except (ValueError, LookupError, TypeError, struct.error) as error:
            raise OSError(error) from None  # pandas has no error of its own for a damaged file


def _frames(reader: Any, rows: int) -> Iterator[pd.DataFrame]:
    while True:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
                frame = reader.read(rows)
        except StopIteration:
            return
        if not len(frame):
            return
        yield frame


def _labelled(values: Any, labels: Mapping[Any, str]) -> pa.ChunkedArray:
    """A value without a label is named by its number."""
    codes, levels = values.factorize()
    names = (labels.get(level, str(level).removesuffix(".0")) for level in np.asarray(levels))
    return taken(text_array(names), codes)
