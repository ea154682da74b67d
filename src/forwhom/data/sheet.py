"""What every format is opened as: headers, and a way to load some of the columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forwhom.data.arrays import filled, is_text, taken, text_array, whole
from forwhom.data.column import Column
from forwhom.data.numerals import Notation
from forwhom.errors import AuditError, listed, quoted, suggestion
from forwhom.text import folded


class UnusableColumn(AuditError):
    """A fault in one column, which leaves the others readable."""


@dataclass(frozen=True)
class Sheet:
    name: str
    headers: Sequence[str]
    load: Callable[[list[int]], Sequence[pa.ChunkedArray]]
    """The columns at these positions, which rise."""
    notation: Notation = "likely ."
    tab: str | None = None
    """Its name in a workbook that has several."""

    @cached_property
    def _folded_headers(self) -> list[str]:
        return [folded(header) for header in self.headers]

    def positions(self, name: str) -> list[int]:
        """An exact header wins over one that differs in case or spaces. A blank names no column."""
        if not (loose := folded(name)):
            return []
        exact = [position for position, header in enumerate(self.headers) if header == name]
        return exact or [position for position, header in enumerate(self._folded_headers) if header == loose]

    def columns(self, wanted: Mapping[str, str]) -> dict[str, Column]:
        """Loads the wanted columns, each given with the config key that names it.

        A repeated header is accepted where the copies agree, as they do in ProPublica's COMPAS file.
        """
        candidates = {name: self.positions(name) for name in wanted}
        for name, positions in candidates.items():
            if not positions:
                hint = suggestion(name, self.headers) if self.headers else "It has no columns at all."
                raise AuditError(
                    f"{self.name} has no column {quoted(name)}, which `{wanted[name]}` names. {hint}"
                )
        needed = sorted({position for positions in candidates.values() for position in positions})
        loaded = {
            position: self._plain(values, self.headers[position])
            for position, values in zip(needed, self.load(needed), strict=True)
        }
        for name, (first, *others) in candidates.items():
            if not all(loaded[first].equals(loaded[other]) for other in others):
                raise UnusableColumn(
                    f"{self.name} has {len(others) + 1} different columns that `{wanted[name]}` could mean: "
                    f"{listed(self.headers[position] for position in candidates[name])}. Rename all but one."
                )
        return {
            name: Column(name, loaded[positions[0]], self.name, notation=self.notation)
            for name, positions in candidates.items()
        }

    def _plain(self, values: pa.ChunkedArray, header: str) -> pa.ChunkedArray:
        try:
            return plain_values(values)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise UnusableColumn(
                f"{self.name}, column {quoted(header)} holds {values.type}. Give one number or text per row."
            ) from None


def plain_values(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """As one of the types that a Column holds. Dates, decimals and the like become their text."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        if is_text(kind.value_type) and not any(chunk.dictionary.null_count for chunk in values.chunks):
            return values.cast(pa.dictionary(pa.int32(), kind.value_type))
        parts = [
            plain_values(pa.chunked_array([chunk.dictionary])).take(chunk.indices) for chunk in values.chunks
        ]
        return pa.chunked_array([whole(part) for part in parts]) if parts else text_array([])
    if pa.types.is_float16(kind):
        levels, codes = np.unique(filled(values, np.nan), return_inverse=True)
        return taken(text_array(map(str, levels)).cast(pa.float64()), codes)
    if pa.types.is_timestamp(kind):  # as people write it: no midnight, and no empty fraction of a second
        return pc.replace_substring_regex(values.cast(pa.large_string()), r"( 00:00:00)?(\.0+)?$", "")
    is_plain = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    return values if is_plain or is_text(kind) else values.cast(pa.large_string())
