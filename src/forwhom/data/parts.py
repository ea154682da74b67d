"""The files that a path stands for, and their rows as one sheet."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from forwhom.config.source import readable
from forwhom.data.arrays import taken, text_array
from forwhom.data.sheet import Sheet, plain_values
from forwhom.errors import AuditError, quoted

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part:
    path: Path
    partitions: dict[str, str]
    """The columns that its folders spell out, as `split=test` does."""


def find_parts(path: Path) -> list[Part]:
    """In order of name. What Spark, Excel and the like keep beside the data is passed over."""
    if path.is_file():
        return [Part(path, {})]
    folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
    matches = [path] if folder == path else folder.glob(str(path.relative_to(folder)))
    files = {file for match in matches for file in (match.rglob("*") if match.is_dir() else [match])}
    steps = {file: readable(os.path.relpath(file, folder)).split(os.sep) for file in files}  # noqa: PTH206
    return [
        Part(file, _partitions(steps[file][:-1]))
        for file in sorted(files)
        if file.is_file() and not any(map(_is_bookkeeping, steps[file]))
    ]


def _is_bookkeeping(name: str) -> bool:
    return name.startswith((".", "_", "~$")) and name != ".." and "=" not in name


def _partitions(folders: list[str]) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(column): "" if value == _NO_PARTITION else unquote(value) for column, value in pairs}


def with_partitions(sheet: Sheet, partitions: dict[str, str]) -> Sheet:
    added = {column: value for column, value in partitions.items() if not sheet.positions(column)}
    own, values = len(sheet.headers), list(added.values())

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        stored = [position for position in positions if position < own]
        loaded = sheet.load(stored or [0])
        every_row = np.zeros(len(loaded[0]), np.int64)
        constants = [
            taken(text_array([values[position - own]]), every_row) for position in positions[len(stored) :]
        ]
        return [*loaded[: len(stored)], *constants]

    return replace(sheet, headers=[*sheet.headers, *added], load=load) if added else sheet


def stacked(sheets: Sequence[Sheet], name: str) -> Sheet:
    """One below the other. Columns go by name, so their order may differ."""
    first = sheets[0]

    def load_from(sheet: Sheet, positions: list[int]) -> Sequence[pa.ChunkedArray]:
        if sheet.headers == first.headers:
            return sheet.load(positions)
        headers = [first.headers[position] for position in positions]
        for header in headers:
            if not sheet.positions(header):
                raise AuditError(
                    f"{sheet.name} has no column {quoted(header)}, though {first.name} has. "
                    "Add it, or write a glob that leaves the file out."
                )
        columns = sheet.columns(dict.fromkeys(headers, "data"))
        return [columns[header].values for header in headers]

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        return [
            _end_to_end(pieces)
            for pieces in zip(*(load_from(sheet, positions) for sheet in sheets), strict=True)
        ]

    return Sheet(name, first.headers, load, first.notation)


def _end_to_end(pieces: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    if len({piece.type for piece in pieces}) > 1:
        pieces = [plain_values(piece).cast(pa.large_string()) for piece in pieces]
    return pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks], pieces[0].type)
