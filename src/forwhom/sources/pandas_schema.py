"""What pandas leaves in an Arrow schema, and not in the columns."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module

import numpy as np
import pyarrow as pa

from forwhom.columns.arrays import integer_array
from forwhom.sources.parts import with_columns
from forwhom.sources.sheet import Sheet


def typed_columns(table: pa.Table) -> list[pa.ChunkedArray]:
    """Until Arrow is told of pandas's types, it reads a period as a plain count of months or days."""
    columns = list(table.columns)
    for position, field in enumerate(table.schema):
        if (field.metadata or {}).get(b"ARROW:extension:name", b"").startswith(b"pandas."):
            import_module("pandas.core.arrays.arrow.extension_types")
            stored = columns[position]
            if pa.types.is_dictionary(field.type):
                stored = pa.chunked_array(
                    [one.dictionary_decode() for one in stored.chunks], field.type.value_type
                )
            read_again = pa.ipc.read_schema(pa.schema([field.with_type(stored.type)]).serialize())
            columns[position] = read_again[0].type.wrap_array(stored)
    return columns


def with_range_index(sheet: Sheet, schema: pa.Schema, lengths: Callable[[], Sequence[int]]) -> Sheet:
    """A RangeIndex is stored as its ends alone. `lengths` gives the rows of each stretch."""
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if sheet.headers and isinstance(index, dict) and index.get("name") is not None:
            labels, sizes = range(index["start"], index["stop"], index["step"]), lengths()
            if len(labels) == sum(sizes):  # a filtered table keeps the range of the whole
                return with_columns(sheet, {str(index["name"]): partial(_labels, labels)}, sizes)
    return sheet


def _labels(labels: range, start: int, count: int) -> pa.ChunkedArray:
    return pa.chunked_array([integer_array(labels.start + labels.step * np.arange(start, start + count))])
