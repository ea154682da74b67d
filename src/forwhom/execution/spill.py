"""Pieces that are read once, and then kept in a temporary file for the later passes.

The file has no name, so no other user can open it, and it is gone when the process is, however that ends.
"""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from forwhom.columns.column import Column
from forwhom.columns.table import Table

MOST_BYTES = 2**34
"""And at most half of the space that is free. Pieces that find no room are read again for each pass."""

Piece = Callable[[], Iterator[Table]]
"""Reads a stretch of the rows, wherever it is called."""


@dataclass(frozen=True)
class _Entry:
    columns: dict[str, Column]
    """Without their values."""
    offset: int
    size: int


class _Spill:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="forwhom-")  # noqa: SIM115
        weakref.finalize(self, _close, self._file)
        self._room = min(MOST_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 2)
        self._end, self._lock = 0, threading.Lock()

    def write(self, table: Table) -> _Entry:
        batch = pa.table([column.values for column in table.columns.values()], names=list(table.columns))
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_table(batch.combine_chunks())
        content = sink.getvalue()
        with self._lock:
            offset = self._file.seek(self._end)
            if offset + content.size > self._room:
                raise OSError("no room")
            self._end += self._file.write(content)
            self._file.flush()
        bare = {name: replace(column, values=None) for name, column in table.columns.items()}
        return _Entry(bare, offset, content.size)

    def read(self, entry: _Entry) -> Table:
        content = pa.allocate_buffer(entry.size)
        with self._lock:
            self._file.seek(entry.offset)
            self._file.readinto(content)
        stored = zip(entry.columns.items(), pa.ipc.open_stream(content).read_all().columns, strict=True)
        return Table({name: replace(column, values=values) for (name, column), values in stored})


def _close(file: Any) -> None:
    with suppress(OSError):  # on a full disk, the last write is still waiting
        file.close()


_spills: weakref.WeakValueDictionary[str, _Spill] = weakref.WeakValueDictionary()
"""One for each audit in this process, for as long as one of its pieces lives."""
_opening = threading.Lock()


@dataclass(frozen=True)
class Kept:
    piece: Piece
    rows: int
    spill: _Spill | None = None
    entries: tuple[_Entry, ...] = ()

    @staticmethod
    def of(audit: str, piece: Piece, abandoned: threading.Event | None = None) -> "Kept":
        spill, entries, rows = None, [], 0
        with _opening, suppress(OSError):
            spill = _spills.get(audit) or _spills.setdefault(audit, _Spill())
        for table in piece():
            if abandoned and abandoned.is_set():
                raise CancelledError
            rows += len(table)
            try:
                entries += [spill.write(table)] if spill else []
            except OSError:
                spill = None
        return Kept(piece, rows, spill, tuple(entries))

    def __call__(self) -> Iterator[Table]:
        return map(self.spill.read, self.entries) if self.spill else self.piece()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the source itself."""
        return Kept, (self.piece, self.rows)
