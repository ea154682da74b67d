"""Moves values between Arrow, NumPy and Python.

Arrow's own `to_numpy`, `array` and `scalar` import pandas, which takes longer than a small audit.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from forwhom.tallies.mass import Flags, Integers

Values: TypeAlias = pa.Array | pa.ChunkedArray


def whole(values: Values) -> pa.Array:
    if not isinstance(values, pa.ChunkedArray):
        return values
    if not values.num_chunks:
        return pa.nulls(0, values.type)
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def raw(array: pa.Array) -> NDArray[Any]:
    """A view of the numbers, with anything at all where one is null."""
    bare = pa.Array.from_buffers(array.type, len(array), [None, array.buffers()[1]], offset=array.offset)
    return np.from_dlpack(bare)


def flags(booleans: Values) -> Flags:
    """A null is false."""
    array = whole(booleans)
    return raw(pc.and_kleene(array, array.is_valid()).cast(pa.uint8())).view(bool)


def filled(values: Values, in_place_of_null: float) -> NDArray[Any]:
    array = whole(values)
    return np.where(flags(array.is_null()), in_place_of_null, raw(array)) if array.null_count else raw(array)


def taken(values: pa.ChunkedArray, index: Integers) -> pa.ChunkedArray:
    """The values at these positions, and a null where a position is negative."""
    present = index >= 0
    validity = None if present.all() else pa.py_buffer(np.packbits(present, bitorder="little"))
    return values.take(
        pa.Array.from_buffers(pa.int64(), len(index), [validity, pa.py_buffer(index.astype(np.int64))])
    )


def text_array(texts: Iterable[str]) -> pa.ChunkedArray:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.chunked_array([pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)])


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def nulled(text: Values, where: Values) -> Values:
    return pc.if_else(where, pa.nulls(1, text.type)[0], text)
