"""Moves values between Arrow, NumPy and Python.

Arrow's own `to_numpy`, `array` and `scalar` import pandas, which adds a third to the time of a small audit. So arrays
are built from buffers, here and nowhere else.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from forwhom.tallies.mass import Flags, Integers

Values: TypeAlias = pa.Array | pa.ChunkedArray
MOST_NARROWED = 2**15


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
    return values.take(integer_array(index, validity))


def integer_array(numbers: Integers, validity: pa.Buffer | None = None) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(numbers), [validity, pa.py_buffer(numbers.astype(np.int64))])


def text_array(texts: Iterable[str]) -> pa.ChunkedArray:
    texts = list(texts)
    content = "".join(texts).encode(errors="replace")
    offsets = np.append(0, np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))))
    if len(content) > offsets[-1]:  # from characters to bytes: UTF-8 marks those that continue a character
        offsets = np.append(np.flatnonzero(np.frombuffer(content, np.uint8) >> 6 != 2), len(content))[offsets]
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(content)]
    return pa.chunked_array([pa.Array.from_buffers(pa.large_string(), len(texts), buffers)])


def text_bytes(text: pa.Array) -> tuple[NDArray[np.uint8], Integers]:
    """A view of the values end to end, and the offset of each in it, with that of the end."""
    text = text.cast(pa.large_string())
    _, offsets, content = text.buffers()
    ends = (
        np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
        if len(text)
        else np.zeros(1, np.int64)
    )
    return np.frombuffer(content or b"", np.uint8)[ends[0] : ends[-1]], ends - ends[0]


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if not is_list(values.type):
        return values if is_text(values.type) else values.cast(pa.large_string())
    lists = whole(values.cast(pa.large_list(pa.large_string())))
    nan, comma = whole(text_array(["nan", ","]))
    words = pa.LargeListArray.from_arrays(lists.offsets, lists.values.fill_null(nan))
    return pa.chunked_array([nulled(pc.binary_join(words, comma), lists.is_null())])


def from_numpy(array: NDArray[Any]) -> pa.Array:
    """A matrix becomes one list a row, unless it has a single column."""
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1)
    if flat.dtype.kind in "iuf" and flat.itemsize <= 8:
        values = pa.Array.from_buffers(pa.from_numpy_dtype(flat.dtype), len(flat), [None, pa.py_buffer(flat)])
    else:
        values = pa.array(flat.astype(np.float64) if flat.dtype.kind == "f" else flat)
    return (
        values if array.shape[1:] in ((), (1,)) else pa.FixedSizeListArray.from_arrays(values, array.shape[1])
    )


def from_pandas(series: Any) -> pa.ChunkedArray:
    try:
        values = pa.array(series, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError):  # mixed, sparse or foreign values
        cells = (value.tolist() if getattr(value, "ndim", 0) else value for value in series)
        texts = (str(value).encode(errors="replace") for value in cells)
        values = pa.array(list(texts), pa.large_string(), mask=np.asarray(series.isna()))
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])


def nulled(text: Values, where: Values) -> Values:
    return pc.if_else(where, pa.nulls(1, text.type)[0], text)


def plain_values(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """As one of the types that a Column holds. Dates, decimals and the like become their text."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        if is_text(kind.value_type) and not any(chunk.dictionary.null_count for chunk in values.chunks):
            return _in_one_dictionary(values.chunks) if values.num_chunks else text_array([])
        parts = [
            plain_values(pa.chunked_array([chunk.dictionary])).take(chunk.indices) for chunk in values.chunks
        ]
        return pa.chunked_array([whole(part) for part in parts]) if parts else text_array([])
    if isinstance(kind, pa.BaseExtensionType):
        return _spelt_out(values)
    if is_list(kind):
        is_narrow = pa.types.is_float32(kind.value_type) or pa.types.is_float16(kind.value_type)
        return values.cast(pa.large_list(pa.float32() if is_narrow else pa.float64()))
    if pa.types.is_decimal(kind):  # Arrow pads with zeros, and writes 0 as `0E-9`
        text = pc.replace_substring_regex(values.cast(pa.large_string()), r"^0E.*", "0")
        return pc.replace_substring_regex(text, r"\.0+$|(\.\d*[1-9])0+$", r"\1")
    if pa.types.is_float16(kind):
        levels, codes = np.unique(filled(values, np.nan), return_inverse=True)
        return taken(text_array(map(str, levels)).cast(pa.float64()), codes)
    if pa.types.is_timestamp(kind):  # as people write it: no midnight, and no empty fraction of a second
        return pc.replace_substring_regex(values.cast(pa.large_string()), r"( 00:00:00)?(\.0+)?$", "")
    if pa.types.is_integer(kind):
        low, high = (end.as_py() or 0 for end in pc.min_max(values).values())
        return values.cast(_narrowest(max(-low, high)), safe=False) if high < 2**63 else values
    is_plain = pa.types.is_floating(kind) or pa.types.is_boolean(kind) or is_text(kind)
    return values if is_plain else values.cast(pa.large_string())


def _narrowest(largest: int) -> pa.DataType:
    """Memory that is touched for the first time costs more than the cast."""
    return pa.from_numpy_dtype(np.min_scalar_type(-min(largest + 1, 2**63)))


def _in_one_dictionary(chunks: Sequence[pa.DictionaryArray]) -> pa.ChunkedArray:
    """With narrow codes, unless the values are too many to be worth comparing."""
    names = pa.chunked_array([chunk.dictionary.cast(pa.large_string()) for chunk in chunks])
    if max(len(chunk.dictionary) for chunk in chunks) > MOST_NARROWED:
        return pa.chunked_array([chunk.cast(pa.dictionary(pa.int32(), names.type)) for chunk in chunks])
    kind = pa.dictionary(_narrowest(len(names.unique())), names.type)
    return pa.chunked_array([whole(pa.chunked_array([chunk.cast(kind) for chunk in chunks]))])


def _spelt_out(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Types that give their own meaning to what they store: UUIDs, and pandas's periods and bins."""
    kind = values.type
    stored = pa.chunked_array([chunk.storage for chunk in values.chunks], kind.storage_type)
    if kind.extension_name == "arrow.uuid":
        encoded = whole(stored).dictionary_encode()
        names = [str(UUID(bytes=one)) for one in encoded.dictionary.to_pylist()]
        return text_array(names).take(encoded.indices)
    if kind.extension_name.startswith("pandas."):
        # pandas would cast a missing bin's ends to whole numbers.
        known = kind.to_pandas_dtype().__from_arrow__(values.filter(stored.is_valid()))
        codes = np.full(len(values), -1)
        codes[flags(stored.is_valid())], levels = known.factorize()
        return taken(text_array(map(str, levels)), codes)
    return plain_values(stored)


def end_to_end(pieces: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Pieces of different kinds all become text."""
    kinds = {piece.type for piece in pieces}
    if all(map(pa.types.is_dictionary, kinds)) and any(piece.num_chunks for piece in pieces):
        return _in_one_dictionary([chunk for piece in pieces for chunk in piece.chunks])
    if all(map(pa.types.is_signed_integer, kinds)):
        pieces = [piece.cast(max(kinds, key=lambda kind: kind.bit_width)) for piece in pieces]
    elif len(kinds) > 1:
        pieces = [as_text(piece).cast(pa.large_string()) for piece in pieces]
    return pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks], pieces[0].type)
