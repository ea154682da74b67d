"""Numbers as people write them: `0,9`, `90%`, `1 234,5`, `$1,200.50`, `NA`. A whole column at a time."""

import re
from contextlib import suppress
from typing import Literal, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forwhom.columns.arrays import Values, flags, nulled, text_array, whole
from forwhom.columns.missing import NO_NUMBER
from forwhom.errors import quoted
from forwhom.tallies.mass import Flags

Notation = Literal[".", ",", "likely .", "likely ,", "only ."]
"""The decimal mark that is known, or else the one that the kind of file suggests.

The last is for a chunk of a column that has shown no mark: a comma cannot undo how `1.234` was read in another.
"""

_PROBED_ROWS = 1000
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity|nan))$"
_RESPELLINGS = (
    # The characters that call for it, a pattern, and its replacement.
    ("−", "−", "-"),
    ("$€£¥₹", r"\s*[$€£¥₹]\s*", ""),
    ("(", r"^\((.*)\)$", r"-\1"),
    ("%", r"\s*%$", "e-2"),  # exact, where dividing by 100 is not
)
_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " \u00a0\u202f\u2009'’"


class Unreadable(Exception):
    def __init__(self, index: int, problem: str) -> None:
        self.index, self.problem = index, problem


def parse_numbers(text: pa.ChunkedArray, notation: Notation) -> Values:
    """The text as 64-bit floats, null where there is no number. Raises `Unreadable` for a faulty row."""
    if notation.endswith(".") and (numbers := _plain(text)) is not None:
        return numbers
    tidy, content = _tidied(text)
    mark = notation if notation in _OTHER_MARK else _evident_mark(tidy, _among(".,", content), notation)
    if separators := _among(_OTHER_MARK[mark] + _SPACERS, content):
        tidy = _ungrouped(tidy, separators, mark)
    if mark == ",":
        tidy = pc.replace_substring(tidy, ",", ".")
    if (numbers := _plain(tidy)) is None:
        _refuse(
            pc.invert(pc.match_substring_regex(tidy, _NUMBER)),
            "is not a number. Correct it or leave it blank.",
        )
    return numbers


def notation_for_all(first_chunk: pa.ChunkedArray, notation: Notation) -> Notation:
    """How to read every chunk of a column alike."""
    if notation in _OTHER_MARK:
        return notation
    if notation == "likely ." and _proven_mark(_tidied(first_chunk[:_PROBED_ROWS])[0]) == ".":
        return "."
    tidy, content = _tidied(first_chunk)
    present = _among(".,", content)
    if present == "." and notation == "likely .":
        return "only ."
    return (_proven_mark(tidy) if present else None) or ("only ." if notation == "likely ." else notation)


def _tidied(text: pa.ChunkedArray) -> tuple[pa.Array, bytes]:
    """Without spaces, currencies and words for missing. One search of its bytes tells which steps it needs."""
    tidy = pc.utf8_trim_whitespace(whole(text))
    tidy = nulled(
        tidy, pc.is_in(pc.ascii_lower(tidy), value_set=whole(text_array(NO_NUMBER)).cast(tidy.type))
    )
    content = tidy.buffers()[2].to_pybytes()
    for characters, pattern, replacement in _RESPELLINGS:
        if _among(characters, content):
            tidy = pc.utf8_trim_whitespace(pc.replace_substring_regex(tidy, pattern, replacement))
    return tidy, content


def _plain(text: Values) -> Values | None:
    with suppress(pa.ArrowInvalid):
        text[:_PROBED_ROWS].cast(pa.float64())  # a cast is slow to fail, as it goes on past a fault
        return text.cast(pa.float64())
    return None


def _among(characters: str, content: bytes) -> str:
    """A search for one byte is far quicker than for several."""
    return "".join(one for one in characters if one.encode()[0] in content and one.encode() in content)


def _refuse(faulty: pa.Array, problem: str) -> NoReturn:
    raise Unreadable(int(flags(faulty).argmax()), problem)


def _evident_mark(text: pa.Array, present: str, notation: Notation) -> str:
    if not present or present == notation[-1] == ".":
        return "."
    if notation != "only ." and (mark := _proven_mark(text)):
        return mark
    marked = r"\d," if notation == "only ." else r"^[+-]?\d+[.,]\d{3}(e-2)?$"
    if flags(doubtful := pc.match_substring_regex(text, marked)).any():
        _refuse(
            doubtful,
            "has a mark that could be decimal or separate thousands. "
            "Add `decimal: ','` or `decimal: '.'` beside the file's `path`.",
        )
    return "."


def _proven_mark(text: pa.Array) -> Literal[".", ","] | None:
    """The decimal mark that the first telling value proves. `0,9` proves the comma, and `1,234` nothing."""
    for part in (text[:_PROBED_ROWS], text):
        point, comma = (np.append(_proves(part, mark), True).argmax() for mark in ".,")
        if min(point, comma) < len(part):
            return "." if point <= comma else ","
    return None


def _proves(text: pa.Array, mark: str) -> Flags:
    own, other = re.escape(mark), re.escape(_OTHER_MARK[mark])
    grouped = rf"\d[\d{_SPACERS}{other}]*[{_SPACERS}{other}]\d{{3}}"
    fraction = rf"(0|\d{{4,}}|{grouped})?{own}\d+|\d+{own}(\d{{1,2}}|\d{{4,}})"
    scientific = rf"\d+{own}\d+(E[+-]?\d+|e[+-]?\d\d+)"
    millions = rf"\d{{1,3}}({other}\d{{2,3}})+{other}\d{{3}}"
    return flags(
        pc.match_substring_regex(text, rf"^[+-]?({fraction}|{scientific}|{millions})([eE][+-]?\d+)?$")
    )


def _ungrouped(text: pa.Array, separators: str, mark: str) -> pa.Array:
    """Without thousands separators, which must stand where thousands do."""
    separator = f"[{separators}]"
    grouped = rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{2,3}})*{separator}\d{{3}}({re.escape(mark)}\d*)?(e-2)?$"
    faulty = pc.and_not(pc.match_substring_regex(text, separator), pc.match_substring_regex(text, grouped))
    if flags(faulty).any():
        among = (
            f" among numbers whose decimal mark is {quoted(mark)}" if _OTHER_MARK[mark] in separators else ""
        )
        _refuse(faulty, f"is not a number{among}. Correct it or leave it blank.")
    for character in separators:
        text = pc.replace_substring(text, character, "")
    return text
