"""A 64-bit hash of each text, the same on every machine and in every chunk."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from forwhom.columns.arrays import as_text, text_bytes, whole
from forwhom.tallies.mass import blocks

Hashes = NDArray[np.uint64]


def mixed(values: Hashes) -> Hashes:
    """SplitMix64's finaliser."""
    values = values ^ (values >> np.uint64(30))
    values *= np.uint64(0xBF58476D1CE4E5B9)
    values ^= values >> np.uint64(27)
    values *= np.uint64(0x94D049BB133111EB)
    values ^= values >> np.uint64(31)
    return values


def text_hashes(values: pa.ChunkedArray, trimmed: bool = False) -> Hashes:
    """Of each value as text. A null is the empty text."""
    hashes = np.empty(len(values), np.uint64)

    def fill(block: slice) -> None:
        text = whole(as_text(values[block]))
        hashes[block] = _hashes(pc.utf8_trim_whitespace(text) if trimmed else text)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(fill, blocks(len(values)) if len(values) else ()))
    return hashes


def _hashes(text: pa.Array) -> Hashes:
    """Eight bytes at a time."""
    content, offsets = text_bytes(text)
    padded = np.append(content, np.zeros(8, np.uint8))
    words = np.ndarray((len(padded) - 7,), "<u8", padded, strides=(1,))
    starts, lengths = offsets[:-1], np.diff(offsets)
    hashes = lengths.astype(np.uint64)
    for start in range(0, int(lengths.max()), 8):
        rows = slice(None) if lengths.min() > start else np.flatnonzero(lengths > start)
        unused = (8 * (8 - np.minimum(lengths[rows] - start, 8))).astype(np.uint64)
        hashes[rows] = mixed(hashes[rows] * np.uint64(31) + (words[starts[rows] + start] << unused >> unused))
    return hashes
