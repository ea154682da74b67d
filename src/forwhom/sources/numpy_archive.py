"""NumPy's `.npz`: each array is a column, and a matrix is a column of vectors."""

import math
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy
from numpy.typing import NDArray

from forwhom.columns.arrays import from_numpy
from forwhom.config.source import Source
from forwhom.errors import AuditError, quoted
from forwhom.sources.sheet import BATCH_CELLS, Batches, Segment, Sheet, UnusableColumn, Wanted
from forwhom.sources.streams import File, open_seekable
from forwhom.text import folded


class _Layout(NamedTuple):
    shape: tuple[int, ...]
    is_by_column: bool
    dtype: np.dtype[Any]

    @property
    def width(self) -> int:
        return math.prod(self.shape[1:])


def open_numpy_archive(file: File, source: Source, wanted: Wanted) -> Sheet:
    """An archive may hold other arrays too, such as class names, so only those that are read must be alike."""
    with open_seekable(file) as stream, zipfile.ZipFile(stream) as archive:
        layouts = {}
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as content:
                    layouts[member.removesuffix(".npy")] = _layout(content)
    lengths = {name: layout.shape[0] for name, layout in layouts.items() if layout.shape}
    if not lengths:
        raise AuditError(f"{file.shown} holds no arrays. Write it with `numpy.savez(path, label=..., ...)`.")
    names = list(lengths)
    named = [length for name, length in lengths.items() if folded(name) in map(folded, wanted)]
    rows = max(Counter(named or lengths.values()).items(), key=lambda found: found[::-1])[0]

    def load(positions: list[int]) -> Batches:
        chosen = [names[position] for position in positions]
        for name in chosen:
            _check(layouts[name], rows, f"{file.shown}, array {quoted(name)}")
        step = max(BATCH_CELLS // sum(layouts[name].width for name in chosen), 1)
        with open_seekable(file) as stream, zipfile.ZipFile(stream) as archive:
            pieces = (_pieces(archive, f"{name}.npy", step) for name in chosen)
            for arrays in zip(*pieces, strict=True):
                yield [pa.chunked_array([from_numpy(array)]) for array in arrays]

    return Sheet(file.shown, names, [Segment(load, rows)])


def _layout(content: IO[bytes]) -> _Layout:
    try:
        is_first_version = npy.read_magic(content) == (1, 0)
        return _Layout(
            *(npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(content)
        )
    except ValueError as error:
        raise OSError(error) from None


def _check(layout: _Layout, rows: int, place: str) -> None:
    if layout.dtype.hasobject:
        raise UnusableColumn(
            f"{place} holds pickled Python objects, and reading those can run code. "
            "Save it with `.astype(str)` or `.astype(float)`."
        )
    if layout.shape[0] != rows or layout.width != max(layout.shape[1:], default=1) or not layout.width:
        raise UnusableColumn(
            f"{place} has the shape {layout.shape}. Give one value or one vector for each of the {rows:,} cases."
        )
    if layout.dtype.kind not in "biufUSM" or not layout.dtype.itemsize:
        raise UnusableColumn(f"{place} holds {layout.dtype}. Give numbers or text.")


def _pieces(archive: zipfile.ZipFile, member: str, step: int) -> Iterator[NDArray[Any]]:
    """So many rows at a time, unless the array is stored column by column."""
    with archive.open(member) as content:
        layout = _layout(content)
        rows = layout.shape[0]

        def read(count: int) -> NDArray[Any]:
            size = count * layout.width * layout.dtype.itemsize
            if len(raw := content.read(size)) < size:
                raise EOFError
            order: Any = "F" if layout.is_by_column else "C"
            return np.frombuffer(raw, layout.dtype).reshape((count, layout.width), order=order)

        entire = read(rows) if layout.is_by_column else None
        for start in range(0, max(rows, 1), step):
            yield read(min(step, rows - start)) if entire is None else entire[start : start + step]
