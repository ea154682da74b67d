"""One vector of numbers a row: a list column, or text as Python, NumPy, PyTorch, R and SQL print it."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from forwhom.columns.arrays import filled, flags, is_list, nulled, text_array, text_bytes, whole
from forwhom.columns.missing import NO_NUMBER
from forwhom.columns.numerals import Unreadable

_NO_NUMBER = "(?i:none|null|na)"
_NUMBER = rf"([+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity|nan))|{_NO_NUMBER})"
# One kind to a row, so that the decimal commas of `[0,1, 0,9]` cannot make four numbers of two.
_SEPARATORS = (",", r"\s*,\s+", r"\s+", r"\s*;\s*", r"\s*\|\s*")
_NUMBERS = rf"\s*{_NUMBER}({'|'.join(f'({one}{_NUMBER})*' for one in _SEPARATORS)})(\s*,)?\s*"
_BRACKETS = ((r"\[", r"\]"), (r"\[\[", r"\]\]"), (r"\(", r"\)"), (r"\{", r"\}"), ("", ""))
_VECTOR = f"^({'|'.join(opening + _NUMBERS + closing for opening, closing in _BRACKETS)})$"
_WRAPPERS = (
    # What calls for it, a pattern, and its replacement.
    (b"([", r"(?s)^(?:array|tensor|tf\.Tensor|Array|DenseVector)\((\[.*\])[^\[\]]*\)$", r"\1"),
    (b"(", r"(?:np\.float\d+|tensor)\(([^()\[\],]*)\)", r"\1"),
    (b"c(", r"^c\(", "("),
    (b"'", r"'([^',\s]*)'", r"\1"),
    (b'"', r'"([^",\s]*)"', r"\1"),
)


def as_lists(values: pa.ChunkedArray) -> pa.Array:
    """Lists of floats, null where a row has none. Raises `Unreadable` for a faulty row."""
    return whole(values) if is_list(values.type) else _parsed(whole(values.cast(pa.large_string())))


def lengths(lists: pa.Array) -> NDArray[Any]:
    return filled(pc.list_value_length(lists), 0)


def as_matrix(lists: pa.Array, width: int) -> NDArray[Any]:
    """A row without a vector, or with an empty one, is all NaN."""
    sizes = lengths(lists)
    if (faulty := (sizes != width) & (sizes > 0)).any():
        row = int(faulty.argmax())
        raise Unreadable(
            row,
            f"is a vector of {sizes[row]:,}, and the first is of {width:,}. Give every row one number a class.",
        )
    numbers = filled(lists.flatten(), np.nan).reshape(-1, width) if sizes.any() else np.empty((0, width))
    if len(numbers) == len(lists):
        return numbers
    matrix = np.full((len(lists), width), np.nan, numbers.dtype)
    matrix[sizes > 0] = numbers
    return matrix


def _parsed(text: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
    content = text_bytes(text)[0].tobytes()
    for sign, pattern, replacement in _WRAPPERS:
        if sign in content:
            text = pc.replace_substring_regex(text, pattern, replacement)
    blanks = whole(text_array([*NO_NUMBER, "[]", "()", "{}"]))
    text = nulled(text, pc.is_in(pc.ascii_lower(text), value_set=blanks))
    if (faulty := flags(pc.invert(pc.match_substring_regex(text, _VECTOR)))).any():
        row = int(faulty.argmax())
        raise Unreadable(
            row,
            "was shortened when it was printed, and has lost numbers. Save it with `.tolist()`, or as Parquet."
            if "..." in text[row].as_py()
            else "is not a vector of numbers. Write one such as [0.1, 0.9], with decimal points.",
        )
    for separator in ",;|":
        if separator.encode() in content:
            text = pc.replace_substring(text, separator, " ")
    if b"n" in content or b"N" in content:
        text = pc.replace_substring_regex(text, rf"\b{_NO_NUMBER}\b", "nan")
    words = pc.ascii_split_whitespace(pc.ascii_trim(text, "[](){} \t\r\n\f"))
    return words.cast(pa.large_list(pa.float64()))
