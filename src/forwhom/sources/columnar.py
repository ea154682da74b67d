"""Parquet and Feather, whose columns have types and are stored apart."""

from functools import partial
from typing import Any

import pyarrow as pa

from forwhom.config.source import Source
from forwhom.sources.pandas_schema import typed_columns, with_range_index
from forwhom.sources.sheet import BATCH_CELLS, Batches, Segment, Sheet, Wanted, in_runs
from forwhom.sources.streams import BYTES_PER_ROW, File, open_seekable
from forwhom.text import folded

BATCH_ROWS = 2**20
_STREAM_START = b"\xff" * 4
"""Of Arrow's other layout, in which Hugging Face saves a dataset."""
READ_BYTES = 2**22
"""So that a huge row group is never read whole."""
CODE_BYTES = 3
_MAY_IDENTIFY = (None, "cluster", "join.key")
"""Such a column is read as plain text: a dictionary of values that all differ takes ten times as long."""


def open_parquet(file: File, source: Source, wanted: Wanted) -> Sheet:
    from pyarrow import parquet

    with open_seekable(file) as stream:
        opened = parquet.ParquetFile(stream)
        schema, metadata = opened.schema_arrow, opened.metadata
    # Older releases of Arrow read these as plain bytes.
    uuids = {column.path for column in metadata.schema if column.logical_type.type == "UUID"}
    roles = {folded(name): key for name, key in wanted.items()}
    identifiers = {name for name in _long_columns(metadata) if roles.get(folded(name)) in _MAY_IDENTIFY}

    def load(row_groups: list[int], positions: list[int]) -> Batches:
        fields = [schema[position] for position in positions]
        names = list(dict.fromkeys(field.name for field in fields))
        flat = [field.name for field in fields if not pa.types.is_nested(field.type)]
        coded = [name for name in flat if name not in identifiers]
        rows = min(BATCH_ROWS, max(BATCH_CELLS // sum(_width(metadata, field) for field in fields), 1))
        with open_seekable(file) as stream:
            reader = parquet.ParquetFile(
                stream, read_dictionary=coded, buffer_size=READ_BYTES, pre_buffer=False
            )
            for batch in reader.iter_batches(rows, row_groups, names) if row_groups else [reader.read(names)]:
                table = batch if isinstance(batch, pa.Table) else pa.Table.from_batches([batch])
                copies = {name: iter(table.schema.get_all_field_indices(name)) for name in names}
                columns = [
                    values.cast(pa.uuid()) if name in uuids else values
                    for name, values in zip(table.column_names, typed_columns(table), strict=True)
                ]
                yield [columns[next(copies[field.name])] for field in fields]

    sizes = [metadata.row_group(position).num_rows for position in range(metadata.num_row_groups)]
    runs = in_runs(sizes, sum(sizes) if file.packing else BATCH_ROWS)
    segments = [
        Segment(partial(load, [at for at in run if sizes[at]]), rows, likely_rows=rows)
        for run in runs
        if (rows := sum(sizes[at] for at in run))
    ] or [Segment(partial(load, []), 0)]
    sheet = Sheet(file.shown, schema.names, segments)
    return with_range_index(sheet, schema, lambda: [one.rows for one in segments])


def _largest_row_group(metadata: Any) -> Any:
    return max(map(metadata.row_group, range(metadata.num_row_groups)), key=lambda one: one.num_rows)


def _long_columns(metadata: Any) -> list[str]:
    """Those that take more room than the codes of a small dictionary would."""
    if not metadata.num_rows:
        return []
    leaves = map(_largest_row_group(metadata).column, range(metadata.num_columns))
    return [one.path_in_schema for one in leaves if one.total_uncompressed_size > CODE_BYTES * one.num_values]


def _width(metadata: Any, field: pa.Field) -> int:
    """About how many values a row has in that column."""
    if not pa.types.is_nested(field.type) or not metadata.num_rows:
        return 1
    group = _largest_row_group(metadata)
    leaves = map(group.column, range(group.num_columns))
    values = sum(leaf.num_values for leaf in leaves if leaf.path_in_schema.startswith(f"{field.name}."))
    return max(int(values // group.num_rows), 1)


def open_feather(file: File, source: Source, wanted: Wanted) -> Sheet:
    from pyarrow import ipc

    with open_seekable(file) as stream:
        is_stream = stream.read(len(_STREAM_START)) == _STREAM_START
        stream.seek(0)
        open_reader = ipc.open_stream if is_stream else ipc.open_file
        schema = open_reader(stream).schema

    def load(positions: list[int]) -> Batches:
        with open_seekable(file) as stream:
            reader = open_reader(stream, options=ipc.IpcReadOptions(included_fields=positions))
            batch = None
            for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
                yield typed_columns(pa.Table.from_batches([batch]))
            if batch is None:
                yield typed_columns(reader.read_all())

    sheet = Sheet(file.shown, schema.names, [Segment(load, file.size // BYTES_PER_ROW)])
    return with_range_index(sheet, schema, lambda: [sum(len(batch[0]) for batch in load([0]))])
