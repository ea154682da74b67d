"""JSON Lines, or one JSON list of records.

Arrow's reader refuses a column of mixed types, and forgets how a number was typed. Python's does neither.
"""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from forwhom.columns.arrays import text_array
from forwhom.config.source import Source
from forwhom.errors import AuditError, quoted
from forwhom.sources.blocks import Block, blocks
from forwhom.sources.sheet import (
    TAKES_LISTS,
    TAKES_NAME_LISTS,
    Batches,
    EmptyFile,
    Segment,
    Sheet,
    UnusableColumn,
    Wanted,
)
from forwhom.sources.signatures import refuse_binary
from forwhom.sources.streams import BYTES_PER_ROW, File, decoding
from forwhom.text import folded

PROBED_RECORDS = 1000
_AS_TYPED = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_WORDS = {None: "", True: "true", False: "false"}
_ARROW_TYPES = {str: pa.string(), int: pa.int64(), bool: pa.bool_(), float: pa.float64()}
_HOLD_QUANTITIES = ("score", "probabilities", "count", "selected", "weight")
_MAY_HOLD_QUANTITIES = ("label", "labels", "prediction")
_FIX = 'Write one record a line, as in {"label": 1, "score": 0.9}.'

Record = dict[str, Any]


def open_json_lines(file: File, source: Source, wanted: Wanted) -> Sheet:
    """Records may differ in their keys, so it reads on until it has seen all that are wanted."""
    refuse_binary(file, source.encoding)
    keys: dict[str, None] = {}
    count = 0
    with decoding(file, source.encoding):
        records = (
            record for block, line in _numbered(file, source) for record in _records(block, line, file)
        )
        for count, record in enumerate(records, 1):
            if not record.keys() <= keys.keys():
                keys |= dict.fromkeys(record)
            if not count % PROBED_RECORDS and _holds_all(keys, wanted):
                break
    if not count:
        raise EmptyFile(f"{file.shown} is empty. Check the export.")
    headers = list(keys) or [""]  # records without a key are still rows
    roles = {folded(name): key for name, key in wanted.items()}

    def load(positions: list[int]) -> Batches:
        chosen = {headers[position]: roles.get(folded(headers[position])) for position in positions}
        with decoding(file, source.encoding):
            for block, line in _numbered(file, source):
                yield _read_regular(block, chosen) or _read_as_typed(block, line, file, chosen)

    return Sheet(file.shown, headers, [Segment(load, file.size // BYTES_PER_ROW)], omits_blanks=True)


def _holds_all(keys: dict[str, None], wanted: Wanted) -> bool:
    return bool(wanted) and set(map(folded, wanted)) <= set(map(folded, keys))


def _numbered(file: File, source: Source) -> Iterator[tuple[Block, int]]:
    """Each block with the number of its first line. A list is one block, however long."""
    line, found = 1, blocks(file, source.encoding)
    for block in found:
        if _is_list(block):
            block = Block(b"".join(one.text for one in chain([block], found)), True)
        yield block, line
        line += block.line_count


def _is_list(block: Block) -> bool:
    return bool(re.match(rb"\s*\[", block.text))


def _read_regular(block: Block, roles: dict[str, str | None]) -> list[pa.ChunkedArray] | None:
    """The fast reading, which gives up unless each column keeps one type, and loses nothing by it."""
    with suppress(ValueError, KeyError, AttributeError, RecursionError, pa.ArrowException):
        first = [json.loads(line) for line in islice(io.BytesIO(block.text), PROBED_RECORDS) if line.strip()]
        fields = [(key, _type_of([one.get(key) for one in first], role)) for key, role in roles.items()]
        if first and all(kind for _, kind in fields):
            parsing = arrow_json.ParseOptions(pa.schema(fields), unexpected_field_behavior="ignore")
            table = arrow_json.read_json(pa.BufferReader(block.text), parse_options=parsing)
            table.validate(full=True)
            return list(table.columns)
    return None


def _type_of(cells: list[Any], role: str | None) -> pa.DataType | None:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {list} and role == TAKES_LISTS:
        return pa.list_(pa.float64())
    if kinds and kinds <= {int, float} and role in _HOLD_QUANTITIES:
        return _ARROW_TYPES[float]
    if float in kinds and kinds <= {int, float}:  # as the name of a class or group, `1.0` must stay `1.0`
        has_fractions = any(cell % 1 for cell in cells if cell)
        return _ARROW_TYPES[float] if has_fractions and role in _MAY_HOLD_QUANTITIES else None
    return _ARROW_TYPES[kinds.pop()] if len(kinds) == 1 else None


def _read_as_typed(
    block: Block, first_line: int, file: File, roles: dict[str, str | None]
) -> list[pa.ChunkedArray]:
    records = list(_records(block, first_line, file))
    return [_column([record.get(key) for record in records], key, role, file) for key, role in roles.items()]


def _records(block: Block, first_line: int, file: File) -> Iterator[Record]:
    is_list = _is_list(block)
    text = block.text.decode()
    for number, line in enumerate([text] if is_list else io.StringIO(text, newline=""), first_line):
        try:
            found = _AS_TYPED.decode(line.rstrip()) if line.strip() else []
        except json.JSONDecodeError as error:
            raise AuditError(
                f"{file.shown}, line {number + error.lineno - 1:,}: not valid JSON ({error.msg}). {_FIX}"
            ) from None
        except RecursionError:
            raise AuditError(f"{file.shown}, line {number:,} is nested too deeply. {_FIX}") from None
        for position, record in enumerate(found if isinstance(found, list) else [found], 1):
            if not isinstance(record, dict):
                place = f"data row {position:,}" if is_list else f"line {number:,}"
                raise AuditError(f"{file.shown}, {place}: {quoted(record)} is not a record. {_FIX}")
            yield record


def _column(cells: list[Any], key: str, role: str | None, file: File) -> pa.ChunkedArray:
    if role in (TAKES_LISTS, TAKES_NAME_LISTS):
        cells = [json.dumps(cell) if isinstance(cell, list) else cell for cell in cells]
    try:
        return text_array([cell if isinstance(cell, str) else _WORDS[cell] for cell in cells])
    except TypeError:
        raise UnusableColumn(
            f"{file.shown}, column {quoted(key)} holds lists or records. Give one number or text per row."
        ) from None
