"""Whether a column that the config says nothing about holds a quantity, or words."""

import numpy as np
import pyarrow as pa

from forwhom.columns.column import Column
from forwhom.columns.missing import NO_NUMBER
from forwhom.dataset.groups import MOST_GROUPS, MOST_UNCUT_NUMBERS, is_zero_padded
from forwhom.errors import AuditError
from forwhom.tallies.mass import Floats
from forwhom.text import folded


def quantity(column: Column) -> Floats | None:
    """None for words or zero-padded codes. A stray word among many numbers is an error."""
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
    is_coded = column.distinct_count <= MOST_GROUPS and is_zero_padded(column.categories().names)
    return None if is_coded else numbers


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
