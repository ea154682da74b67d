"""One column of the user's data, read as numbers or as categories.

Arrow's `to_numpy` and its scalars import pandas, which takes longer than a small audit. This module avoids them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from forwhom.errors import AuditError, quoted
from forwhom.tallies.mass import Flags, Floats, Integers
from forwhom.text import folded

MISSING_WORDS = frozenset({"", "na", "nan", "null"})
LARGEST_MAGNITUDE = 1e30


@dataclass(frozen=True)
class Categories:
    names: list[str]
    codes: Integers

    def recoded(self, new_codes: list[int]) -> Integers:
        """Each row's entry of `new_codes`, which has one per name, in the narrowest type."""
        narrowest = np.min_scalar_type(-max(new_codes, default=0) - 1)
        return np.array(new_codes, dtype=narrowest).take(self.codes)


@dataclass(frozen=True)
class Column:
    name: str
    values: pa.ChunkedArray
    source: str
    positions: Integers | None = None
    """Where each value stood in the source, once rows have been filtered."""

    def keep(self, index: Integers) -> "Column":
        indices = pa.Array.from_buffers(pa.int64(), len(index), [None, pa.py_buffer(index.astype(np.int64))])
        positions = index if self.positions is None else self.positions[index]
        return replace(self, values=self.values.take(indices), positions=positions)

    @property
    def place(self) -> str:
        return f"{self.source}, column {quoted(self.name)}"

    def refuse(self, faulty: Flags, problem: str) -> None:
        """Raises for the first faulty row, if there is one."""
        if faulty.any():
            self.refuse_row(int(faulty.argmax()), problem)

    def refuse_row(self, index: int, problem: str) -> NoReturn:
        row = 1 + (index if self.positions is None else self.positions[index])
        raise AuditError(f"{self.place}, data row {row:,}: {quoted(self.values[index].as_py())} {problem}")

    def numbers(self) -> Floats:
        """The values as finite numbers, with NaN where one is missing."""
        if pa.types.is_float32(self.values.type):
            numbers = _as_written(_to_numpy(self.values))
        else:
            try:
                numbers = _to_numpy(self.values.cast(pa.float64(), safe=False))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                numbers = self._parsed()
        if len(numbers) and max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) > LARGEST_MAGNITUDE:
            self.refuse(
                np.abs(numbers) > LARGEST_MAGNITUDE, "is infinite or too large. Correct it or leave it blank."
            )
        return numbers

    def _parsed(self) -> Floats:
        categories = self.categories()
        parsed = np.empty(len(categories.names))
        for code, text in enumerate(categories.names):
            try:
                parsed[code] = np.nan if folded(text) in MISSING_WORDS else float(text)
            except ValueError:
                self.refuse(categories.codes == code, "is not a number. Correct it or leave it blank.")
        return parsed.take(categories.codes)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        try:
            return self.values.dictionary_encode().unify_dictionaries().combine_chunks()
        except pa.ArrowNotImplementedError:
            raise AuditError(
                f"{self.place} holds {self.values.type}. Give one plain value per row."
            ) from None

    @property
    def distinct_count(self) -> int:
        return len(self._encoded.dictionary)

    def categories(self) -> Categories:
        """The values as text, exactly as typed. A null is blank. Some names may be unused."""
        dictionary = self._encoded.dictionary
        names = [name or "" for name in dictionary.cast(pa.string()).to_pylist()]
        if pa.types.is_floating(dictionary.type):
            names = ["" if name == "nan" else name for name in names]
        indices = self._encoded.indices
        codes = _raw(indices)
        if indices.null_count:
            codes = np.where(_is_null(indices), len(names), codes.astype(np.int64))
        return Categories([*names, ""], codes)


def _raw(array: pa.Array) -> NDArray[Any]:
    """A view of the values, with anything at all where one is null."""
    bare = pa.Array.from_buffers(array.type, len(array), [None, array.buffers()[1]], offset=array.offset)
    return np.from_dlpack(bare)


def _is_null(array: pa.Array) -> Flags:
    return _raw(pc.is_null(array).cast(pa.uint8())).view(bool)


def _to_numpy(values: pa.ChunkedArray) -> NDArray[Any]:
    array = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return np.where(_is_null(array), np.nan, _raw(array)) if array.null_count else _raw(array)


def _as_written(narrow: NDArray[np.float32]) -> Floats:
    """Widens 32-bit floats to the decimals that they stand for, so that 0.7 still passes a threshold of 0.7."""
    wide = narrow.astype(np.float64)
    with np.errstate(all="ignore"):
        scale = 10 ** (6 - np.floor(np.log10(np.abs(wide))))
        short = np.rint(wide * scale) / scale
        return np.where(short.astype(np.float32) == narrow, short, wide)
