"""One column of the user's data, read as numbers or as categories."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from forwhom.columns.arrays import as_text, filled, flags, is_text, raw, taken, whole
from forwhom.columns.hashing import Hashes, text_hashes
from forwhom.columns.numerals import Notation, Unreadable, notation_for_all, parse_numbers
from forwhom.columns.vectors import as_lists, as_matrix, lengths
from forwhom.errors import AuditError, quoted
from forwhom.tallies.mass import Flags, Floats, Integers, blocks, code_counts

LARGEST_MAGNITUDE = 1e30
PROBED_VECTORS = 100
_DECADES = np.arange(-45, 39)
_SEVEN_DIGITS = 10.0 ** (6 - _DECADES)
"""For each decade of 32-bit floats, the factor that brings seven digits before the point."""
_VECTOR = re.compile(r"\s*([\w.]+\()?\[")
_IS_A_VECTOR = "is not a number. A vector of one number for each class goes under `probabilities`."


@dataclass(frozen=True)
class Categories:
    names: list[str]
    codes: Integers

    def sizes(self) -> Integers:
        return code_counts(self.codes, len(self.names))

    def recoded(self, new_codes: list[int]) -> Integers:
        """Each row's entry of `new_codes`, which has one per name, in the narrowest type."""
        narrowest = np.min_scalar_type(-max([0, *new_codes]) - 1)
        table, recoded = np.array(new_codes, dtype=narrowest), np.empty(len(self.codes), narrowest)
        for block in blocks(len(recoded)):
            table.take(self.codes[block], out=recoded[block], mode="clip")
        return recoded


@dataclass(frozen=True)
class Column:
    name: str
    values: pa.ChunkedArray
    """Integers, floats, booleans or text, which may be dictionary-encoded. For `probabilities`, lists of floats."""
    source: str
    positions: Integers | None = None
    """Where each value stood in the source, once rows have been filtered or joined."""
    notation: Notation = "likely ."
    start: int = 0
    """How many of the source's rows come before this chunk."""

    def keep(self, index: Integers) -> "Column":
        """The rows at these positions. A negative position gives a missing value."""
        positions = index if self.positions is None else self.positions[index]
        return replace(self, values=taken(self.values, index), positions=positions)

    @property
    def place(self) -> str:
        return f"{self.source}, column {quoted(self.name)}"

    def refuse(self, faulty: Flags, problem: str) -> None:
        """Raises for the first faulty row, if there is one."""
        if faulty.any():
            self.refuse_row(int(faulty.argmax()), problem)

    def refuse_row(self, index: int, problem: str) -> NoReturn:
        row = 1 + self.start + (index if self.positions is None else int(self.positions[index]))
        raise AuditError(
            f"{self.place}, data row {row:,}: {quoted(self.values[index].as_py())} {problem}"
        ) from None

    def numbers(self) -> Floats:
        """The values as finite numbers, with NaN where one is missing."""
        return self._numbers

    @cached_property
    def _numbers(self) -> Floats:
        kind = self.values.type
        if pa.types.is_float32(kind):
            numbers = _as_written(filled(self.values, np.nan))
        elif is_text(kind) or pa.types.is_dictionary(kind):
            try:
                numbers = filled(parse_numbers(self.text(), self.notation), np.nan)
            except Unreadable as fault:
                is_vector = _VECTOR.match(str(self.values[fault.index].as_py()))
                self.refuse_row(fault.index, _IS_A_VECTOR if is_vector else fault.problem)
        else:
            numbers = filled(self.values.cast(pa.float64(), safe=False), np.nan)
        if len(numbers) and max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) > LARGEST_MAGNITUDE:
            self.refuse(
                np.abs(numbers) > LARGEST_MAGNITUDE, "is infinite or too large. Correct it or leave it blank."
            )
        return numbers

    def notation_for_all(self) -> Notation:
        """How to read every chunk of the column, if this is the first."""
        kind = self.values.type
        if pa.types.is_dictionary(kind):
            return notation_for_all(pa.chunked_array([whole(self.values).dictionary]), self.notation)
        if is_text(kind):
            return notation_for_all(self.values, self.notation)
        return "only ." if self.notation == "likely ." else self.notation

    def parsed(self) -> "Column":
        """With floats in place of text that has decimal points. A fault stays as it is: its row may not be audited."""
        if is_text(self.values.type) and self.notation in (".", "only ."):
            with suppress(Unreadable):
                return replace(
                    self, values=pa.chunked_array([whole(parse_numbers(self.values, self.notation))])
                )
        return self

    def vectors(self, width: int) -> Floats:
        """A row of numbers for each value, with NaN where one is missing."""
        try:
            matrix = as_matrix(self._lists, width)
        except Unreadable as fault:
            self.refuse_row(fault.index, fault.problem)
        is_thresholded = matrix.dtype == np.float32 and width <= 2
        return _as_written(matrix) if is_thresholded else matrix.astype(np.float64, copy=False)

    def first_width(self) -> int:
        """The length of the first vector, or 0 if there is none."""
        for part in (self.keep(np.arange(min(len(self.values), PROBED_VECTORS))), self):
            if (sizes := lengths(part._lists)).any():
                return int(sizes[sizes > 0][0])
        return 0

    @cached_property
    def _lists(self) -> pa.Array:
        try:
            return as_lists(self.values)
        except Unreadable as fault:
            self.refuse_row(fault.index, fault.problem)

    def text(self) -> pa.ChunkedArray:
        return as_text(self.values)

    @cached_property
    def hashes(self) -> Hashes:
        """Of each value's text."""
        return text_hashes(self.values)

    @cached_property
    def trimmed_hashes(self) -> Hashes:
        """Without outer spaces."""
        is_number = pa.types.is_primitive(self.values.type)
        return self.hashes if is_number else text_hashes(self.values, trimmed=True)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        values = whole(self.values) if pa.types.is_integer(self.values.type) else self.values
        return whole(values.dictionary_encode())

    @property
    def distinct_count(self) -> int:
        return len(self._encoded.dictionary)

    def categories(self) -> Categories:
        """The values as typed, less any NUL padding. A null is blank. Some names may be unused."""
        dictionary = self._encoded.dictionary
        names = [(name or "").rstrip("\0") for name in dictionary.cast(pa.large_string()).to_pylist()]
        if pa.types.is_floating(dictionary.type):
            names = [{"nan": "", "-0": "0"}.get(name, name) for name in names]
        indices = self._encoded.indices
        codes = raw(indices)
        if indices.null_count:
            codes = np.where(flags(indices.is_null()), len(names), codes.astype(np.int64))
        return Categories([*names, ""], codes)


def _as_written(narrow: NDArray[np.float32]) -> Floats:
    """Widens 32-bit floats to the decimals they stand for, so that 0.7 still passes a threshold of 0.7."""
    flat = narrow.reshape(-1)
    wide = flat.astype(np.float64)
    with np.errstate(all="ignore"):
        for block in blocks(len(flat)):
            decade = np.floor(np.log10(np.abs(wide[block]))).astype(np.intp)
            scale = _SEVEN_DIGITS.take(decade - _DECADES[0], mode="clip")
            short = np.rint(wide[block] * scale) / scale
            wide[block] = np.where(short.astype(np.float32) == flat[block], short, wide[block])
    return wide.reshape(narrow.shape)
