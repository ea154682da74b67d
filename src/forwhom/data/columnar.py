"""Parquet and Feather, whose columns have types and are stored apart."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa

from forwhom.config.source import Source, readable
from forwhom.data.sheet import Sheet
from forwhom.data.streams import open_seekable


def open_parquet(path: Path, source: Source, wanted: Collection[str]) -> Sheet:
    from pyarrow import parquet

    with open_seekable(path) as file:
        schema = parquet.read_schema(file)

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        names = list(dict.fromkeys(schema.names[position] for position in positions))
        flat = [
            schema[position].name for position in positions if not pa.types.is_nested(schema[position].type)
        ]
        with open_seekable(path) as file:
            table = parquet.ParquetFile(file, read_dictionary=flat).read(names)
        copies = {name: iter(table.schema.get_all_field_indices(name)) for name in names}
        return [table.column(next(copies[schema.names[position]])) for position in positions]

    return Sheet(readable(str(path)), schema.names, load)


def open_feather(path: Path, source: Source, wanted: Collection[str]) -> Sheet:
    from pyarrow import ipc

    with open_seekable(path) as file:
        headers = ipc.open_file(file).schema.names

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        with open_seekable(path) as file:
            options = ipc.IpcReadOptions(included_fields=positions)
            return list(ipc.open_file(file, options=options).read_all().columns)

    return Sheet(readable(str(path)), headers, load)
