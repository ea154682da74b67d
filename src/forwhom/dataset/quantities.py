"""Whether a column that the config says nothing about holds a quantity, or words or codes."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from forwhom.columns.column import Column
from forwhom.columns.missing import NO_NUMBER
from forwhom.errors import AuditError
from forwhom.tallies.mass import Floats
from forwhom.text import folded

MOST_UNCUT_NUMBERS = 20
MOST_CODES = 2000
_ZERO_PADDED = re.compile(r"\s*0\d")


def quantity(column: Column, most_codes: int = MOST_CODES) -> Floats | None:
    """None for words, or for up to so many zero-padded codes. A stray word among many numbers is an error."""
    try:
        column.keep(np.arange(min(len(column.values), 100))).numbers()  # Arrow is slow to refuse them all
        numbers = column.numbers()
    except AuditError:
        texts = [name for name in column.categories().names if folded(name) not in NO_NUMBER]
        numeric = sum(map(_is_number, texts))
        if numeric == len(texts) or numeric > max(MOST_UNCUT_NUMBERS, 0.9 * len(texts)):
            raise
        return None
    if pa.types.is_primitive(column.values.type):
        return numbers
    is_coded = column.distinct_count <= most_codes and is_zero_padded(column.categories().names)
    return None if is_coded else numbers


def is_zero_padded(names: Iterable[str]) -> bool:
    return any(map(_ZERO_PADDED.match, names))


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
