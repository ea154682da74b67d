"""Reads the wanted columns of a pandas, Polars or Dask frame or an Arrow table, and leaves it as it was."""

import hashlib
import operator
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from forwhom.columns.arrays import filled, from_pandas, is_list, is_text, whole
from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.errors import AuditError, listed, quoted
from forwhom.execution.chunks import Job, Reader, Split, ThisMachine, Threads, Whole
from forwhom.sources.files import Inputs, whole_table
from forwhom.sources.given import is_from, refuse_uneven
from forwhom.sources.loading import (
    Data,
    chunk_rows,
    chunks_of,
    first_notations,
    most_held_rows,
    read_as,
    with_identifiers,
)
from forwhom.sources.pandas_schema import typed_columns, with_range_index
from forwhom.sources.parts import with_columns
from forwhom.sources.sheet import Segment, Sheet, Wanted
from forwhom.sources.widths import with_widths
from forwhom.text import folded

NAME = "the data frame"
ARRAYS = "the given arrays"


def read_frame(
    frame: Any, arrays: Mapping[str, pa.ChunkedArray], config: Config, inputs: Inputs, resources: ExitStack
) -> Data:
    """The arrays are further columns, or without a frame all of them."""
    if config.data is not None:
        given = f"values for {listed(arrays)}" if frame is None else "a frame"
        raise AuditError(f"Both {given} and `data` were given. Keep one of them.")
    if is_from(frame, "dask.dataframe", "DataFrame"):
        if arrays:
            raise AuditError(
                f"A Dask DataFrame cannot be paired with {listed(arrays)}. Add columns with its `assign`."
            )
        return _read_partitions(frame, config, resources)
    if config.scheduler:
        raise AuditError(
            "`scheduler` cannot audit a frame that is in this process's memory. "
            "Pass a Dask DataFrame or `data`, or remove `scheduler`."
        )
    sheet = _of_arrays(arrays) if frame is None else _with_arrays(_sheet(frame), arrays)
    config = with_identifiers(config, sheet)
    table = whole_table(sheet, inputs, config)
    digest = resources.enter_context(ThreadPoolExecutor(1)).submit(_digest, config.identifiers, table)
    return Data(sheet.name, digest.result, Whole(table), with_widths(config, lambda _: [table]))


def _read_partitions(frame: Any, config: Config, resources: ExitStack) -> Data:
    """On `scheduler`, or else on the caller's cluster, or else on this machine."""
    if config.joins:
        raise AuditError("`join` cannot go with a Dask DataFrame. Use the frame's `merge`.")
    config = with_identifiers(config, _pandas_sheet(frame._meta))
    wanted = config.columns()
    needed = {place for places in _pandas_sheet(frame._meta).candidates(wanted).values() for place in places}
    partitions = frame[[name for place, name in enumerate(frame.columns) if place in needed]].to_delayed()
    config = with_widths(
        config,
        lambda vectors: (
            table for one in partitions for table in _pandas_sheet(one.compute()).tables(vectors)
        ),
    )
    chunks = partial(_chunks_of_partition, wanted, chunk_rows(config))
    reader: Reader
    if config.scheduler or _has_client():
        from forwhom.execution.dask import OnCluster, connected

        cluster = resources.enter_context(connected(config.scheduler))
        found = list(cluster.results(partial(_rows_and_digests, config.identifiers, chunks), partitions))
        reader = OnCluster(cluster, partitions, chunks, [rows for rows, _ in found])
        notations = first_notations(partitions, chunks, cluster)
    else:
        pieces = [partial(_computed, chunks, one) for one in partitions]
        found = [_rows_and_digests(config.identifiers, operator.call, piece) for piece in pieces]
        reader, notations = ThisMachine(pieces), first_notations(pieces, operator.call, Threads())
    digest = hashlib.sha256("".join(digests for _, digests in found).encode()).hexdigest()
    tables = Split[Table](reader, sum(rows for rows, _ in found) > most_held_rows(config))
    return Data(NAME, lambda: digest, tables.map(partial(read_as, notations)), config)


def _computed(chunks: Callable[[Any], Iterator[Table]], partition: Any) -> Iterator[Table]:
    return chunks(partition.compute())


def _rows_and_digests(
    identifiers: list[str], chunks: Callable[[Any], Iterator[Table]], piece: Any
) -> tuple[int, str]:
    job = Job((partial(_digest, identifiers),))
    return job.sum_of(map(job.summary, chunks(piece)))


def _has_client() -> bool:
    try:
        return "distributed" in sys.modules and bool(sys.modules["distributed"].get_client())
    except ValueError:
        return False


def _chunks_of_partition(wanted: Wanted, rows: int, partition: Any) -> Iterator[Table]:
    return chunks_of(_pandas_sheet(partition), wanted, rows)


def _in_one_batch(headers: Sequence[str], load: Callable[[list[int]], Sequence[pa.ChunkedArray]]) -> Sheet:
    return Sheet(NAME, headers, [Segment(lambda positions: [load(positions)], 0)])


def _of_arrays(arrays: Mapping[str, pa.ChunkedArray]) -> Sheet:
    columns = list(arrays.values())
    return replace(
        _in_one_batch(list(arrays), lambda places: [columns[place] for place in places]), name=ARRAYS
    )


def _with_arrays(sheet: Sheet, arrays: Mapping[str, pa.ChunkedArray]) -> Sheet:
    """An array hides the frame's column of the same name, which no key names."""

    def checked(name: str, start: int, rows: int) -> pa.ChunkedArray:
        refuse_uneven({NAME: rows, quoted(name): len(arrays[name])})
        return arrays[name]

    if not sheet.headers and arrays:
        return _of_arrays(arrays)
    hidden = set(map(folded, arrays))
    sheet = replace(sheet, headers=["" if folded(header) in hidden else header for header in sheet.headers])
    return with_columns(sheet, {name: partial(checked, name) for name in arrays}, [0])


def _sheet(frame: Any) -> Sheet:
    if is_from(frame, "pandas", "DataFrame"):
        return _pandas_sheet(frame)
    if is_from(frame, "polars", "DataFrame") or is_from(frame, "polars", "LazyFrame"):
        return _polars_sheet(frame.lazy())
    if isinstance(frame, Mapping):
        _refuse_unaligned({name: one for name, one in frame.items() if is_from(one, "pandas", "Series")})
    if isinstance(frame, Mapping) or hasattr(frame, "__arrow_c_stream__"):
        try:
            table = pa.table(dict(frame) if isinstance(frame, Mapping) else frame)
        except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
            raise AuditError(
                f"Cannot read the {type(frame).__name__} as a table: {error}. "
                "Give named columns of one length, each of one type."
            ) from None
        sheet = _in_one_batch(table.column_names, lambda positions: typed_columns(table.select(positions)))
        return with_range_index(sheet, table.schema, lambda: [len(table)])
    raise AuditError(
        f"Cannot audit a {type(frame).__name__}. "
        "Pass a config's path, a pandas, Polars or Dask frame, or an Arrow table."
    )


def _refuse_unaligned(series: Mapping[Any, Any]) -> None:
    """One may have been sorted, or made from an array: only the caller knows whether labels or positions match."""
    for (name, one), (other_name, other) in pairwise(series.items()):
        if not one.index.equals(other.index):
            raise AuditError(
                f"The Series {quoted(name)} and {quoted(other_name)} have different indexes. To pair their rows by "
                "label, pass `pandas.DataFrame(columns)`; by position, pass each one's `.to_numpy()`."
            )


def _polars_sheet(frame: Any) -> Sheet:
    import polars as pl

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        chosen = frame.select(pl.nth(positions)).collect()
        try:
            return typed_columns(chosen.to_arrow())
        except pa.ArrowInvalid:
            raise AuditError(f"Arrow lacks one of the types in {chosen.schema}. Cast it to String.") from None

    return _in_one_batch(frame.collect_schema().names(), load)


def _pandas_sheet(frame: Any) -> Sheet:
    """A named level of the index counts as a column."""
    levels = [
        level
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    own = len(frame.columns)

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        return [
            from_pandas(
                frame.iloc[:, place] if place < own else frame.index.get_level_values(levels[place - own])
            )
            for place in positions
        ]

    return _in_one_batch(
        [*map(str, frame.columns), *(str(frame.index.names[level]) for level in levels)], load
    )


def _digest(identifiers: list[str], table: Table) -> str:
    """Of the audited columns' values, however the frame stores or splits them."""
    digest = hashlib.sha256()
    columns = (column for name, column in table.columns.items() if name not in identifiers)
    for column in sorted(columns, key=lambda column: column.name):
        values = whole(column.values).flatten() if is_list(column.values.type) else column.values
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            digest.update(filled(values.cast(pa.float64(), safe=False), np.nan).data)
        else:
            categories = (
                column if is_text(values.type) else replace(column, values=column.text())
            ).categories()
            digest.update(repr(categories.names).encode())
            digest.update(categories.codes.astype(np.int64).data)
    return digest.hexdigest()
