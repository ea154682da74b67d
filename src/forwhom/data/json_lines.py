"""JSON Lines, or one JSON list of records.

Arrow's reader refuses a column of mixed types and rewrites text that looks like a date. Python's does not.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from forwhom.config.source import Source, readable
from forwhom.data.arrays import text_array
from forwhom.data.sheet import Sheet, UnusableColumn
from forwhom.data.streams import open_text
from forwhom.errors import AuditError, quoted
from forwhom.text import folded

_AS_TYPED = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_WORDS = {None: "", True: "true", False: "false"}
_FIX = 'Write one record a line, as in {"label": 1, "score": 0.9}.'


def open_json_lines(path: Path, source: Source, wanted: Collection[str]) -> Sheet:
    name, names = readable(str(path)), set(map(folded, wanted))
    keys: dict[str, None] = {}
    cells: dict[str, list[Any]] = {}
    with open_text(path, source.encoding) as file:
        for position, record in enumerate(_records(file, name)):
            if not isinstance(record, dict):
                raise AuditError(
                    f"{name}, data row {position + 1:,}: {quoted(record)} is not a record. {_FIX}"
                )
            if not record.keys() <= keys.keys():
                new = [key for key in record if key not in keys]
                cells |= {key: [None] * position for key in new if not names or folded(key) in names}
                keys |= dict.fromkeys(new)
            for key, column in cells.items():
                column.append(record.get(key))
    if not keys:
        raise AuditError(f"{name} is empty. Check the export.")
    headers = list(keys)

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        return [_column(cells[headers[position]], headers[position], name) for position in positions]

    return Sheet(name, headers, load)


def _records(lines: Iterable[str], name: str) -> Iterator[Any]:
    lines = iter(lines)
    for number, line in enumerate(lines, 1):
        try:
            if line.lstrip().startswith("["):
                yield from _AS_TYPED.decode("".join(chain([line], lines)))
            elif line.strip():
                yield _AS_TYPED.decode(line.rstrip())
        except json.JSONDecodeError as error:
            raise AuditError(
                f"{name}, line {number + error.lineno - 1:,}: not valid JSON ({error.msg}). {_FIX}"
            ) from None
        except RecursionError:
            raise AuditError(f"{name}, line {number:,} is nested too deeply. {_FIX}") from None


def _column(cells: list[Any], key: str, name: str) -> pa.ChunkedArray:
    try:
        return text_array([cell if isinstance(cell, str) else _WORDS[cell] for cell in cells])
    except TypeError:
        raise UnusableColumn(
            f"{name}, column {quoted(key)} holds lists or records. Give one number or text per row."
        ) from None
