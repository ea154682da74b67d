"""A 64-bit hash of each text, the same on every machine and in every chunk."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from forwhom.columns.arrays import whole

Hashes = NDArray[np.uint64]


def mixed(values: Hashes) -> Hashes:
    """SplitMix64's finaliser."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def text_hashes(texts: pa.ChunkedArray) -> Hashes:
    """Eight bytes at a time, straight from Arrow's buffers. A null is the empty text."""
    array = whole(texts.cast(pa.large_string()))
    _, offsets, data = array.buffers()
    ends = (
        np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
        if len(array)
        else np.zeros(1, np.int64)
    )
    padded = np.append(np.frombuffer(data or b"", np.uint8), np.zeros(8, np.uint8))
    words = np.ndarray((len(padded) - 7,), "<u8", padded, strides=(1,))
    lengths = np.diff(ends)
    hashes = lengths.astype(np.uint64)
    for start in range(0, int(lengths.max(initial=0)), 8):
        rows = slice(None) if lengths.min() > start else np.flatnonzero(lengths > start)
        unused = (8 * (8 - np.minimum(lengths[rows] - start, 8))).astype(np.uint64)
        hashes[rows] = mixed(
            hashes[rows] * np.uint64(31) + (words[ends[:-1][rows] + start] << unused >> unused)
        )
    return hashes
