"""Where a large file of delimited text can be cut into spans of whole rows, without reading what lies between.

A line may start within a quoted cell, so each cut is a guess. The span before a wrong one ends in an open quote, which
its reader refuses. If every span is read without fault, every cut was right.
"""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise

from forwhom.sources.sheet import BadCut
from forwhom.sources.streams import File

SPAN_BYTES = 2**25
PROBED_BYTES = 2**20
PROBED_ROWS = 5
_CAN_BE_CUT = re.compile(r"utf-8(-sig)?|ascii|iso8859-\d+|cp125\d")
"""In these encodings, a byte that looks like a quote or a line feed is one."""

Rows = Callable[[Iterable[str]], Iterator[list[str]]]
"""Parses lines, and raises `csv.Error` at a row that does not fit the table."""


def rough_spans(file: File, encoding: str, head: list[str]) -> list[range]:
    """Of about equal length, and the first holds the `head`. Empty if the file is small, or cannot be cut."""
    if file.packing or file.content or not _CAN_BE_CUT.fullmatch(codecs.lookup(encoding).name):
        return []
    first = len(codecs.BOM_UTF8) + len("".join(head).encode(encoding))
    count = (file.size - first) // SPAN_BYTES
    cuts = [first + (file.size - first) * place // count for place in range(1, count)]
    return [range(*ends) for ends in pairwise([0, *cuts, file.size])] if cuts else []


def of_whole_rows(rough: range, file: File, rows: Rows) -> range:
    start, stop = (
        _next_row(end, file, rows) if 0 < end < file.size else end for end in (rough.start, rough.stop)
    )
    if start >= stop:
        raise BadCut
    return range(start, stop)


def _next_row(offset: int, file: File, rows: Rows) -> int:
    """The first line from there that starts several well-formed rows."""
    with file.open() as stream:
        if stream.size() != file.size:  # it has changed since it was listed
            raise BadCut
        text: str = stream.read_at(min(PROBED_BYTES, file.size - offset), offset).decode("latin-1")
    lines = io.StringIO(text[: text.rfind("\n") + 1], newline="")
    start = 0
    while start := text.find("\n", start) + 1:
        lines.seek(start)
        with suppress(csv.Error):
            if list(islice(rows(lines), PROBED_ROWS)) and text.count('"', start, lines.tell()) % 2 == 0:
                return offset + start
    raise BadCut
