"""One list of names a row: a list column, or text as Python, NumPy and JSON print it."""

import ast
import re
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from forwhom.columns.arrays import nulled, text_array, whole
from forwhom.columns.missing import MISSING_WORDS
from forwhom.text import folded

_QUOTED = "|".join(rf"{mark}(?:[^{mark}\\\n]|\\.)*{mark}" for mark in "'\"")
_NAME = re.compile(rf"{_QUOTED}|-?\d+(?:\.\d+)?")
_LIST = re.compile(rf"\[\s*(?:(?:{_NAME.pattern}|None|null|nan)(?:\s*,\s*|\s+|(?=\])))*\]")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)")


def as_listing(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """A list column as the text of its lists."""
    lists = whole(values.cast(pa.large_list(pa.large_string())))
    names = lists.values.fill_null(whole(text_array([""]))[0])
    for mark, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n")):
        names = pc.replace_substring(names, mark, escaped)
    opening, between, closing, nothing = whole(text_array(['["', '", "', '"]', ""]))
    joined = pc.binary_join(pa.LargeListArray.from_arrays(lists.offsets, names), between)
    return pa.chunked_array(
        [nulled(pc.binary_join_element_wise(opening, joined, closing, nothing), lists.is_null())]
    )


def is_blank(value: str) -> bool:
    return folded(value) in MISSING_WORDS


def names_in(value: str) -> list[str] | None:
    """None if it is no list."""
    if is_blank(value):
        return []
    if not _LIST.fullmatch(value.strip()):
        return None
    names = (one if one[0] not in "'\"" else _unescaped(one[1:-1]).strip() for one in _NAME.findall(value))
    return list(filter(None, names))


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return str(ast.literal_eval(f'"{escape[0]}"')) if escape[1][1:] or escape[1] in "nrt" else escape[1]

    # JSON writes a character past U+FFFF as two escapes.
    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def look_like_lists(values: Collection[str]) -> bool:
    """Whether most are. Two bare numbers in brackets may be a range, such as `[18, 25]`, and prove nothing."""
    if not any(value.lstrip().startswith("[") for value in values):
        return False
    lists = {
        value: names for value in values if not is_blank(value) and (names := names_in(value)) is not None
    }
    is_evident = any(len(names) != 2 or re.search("['\"]", value) for value, names in lists.items())
    return is_evident and 2 * len(lists) > sum(not is_blank(value) for value in values)
