"""A file, here or at an fsspec URL, and its bytes or text, decompressed as its name says."""

import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from forwhom.config.source import readable
from forwhom.errors import AuditError, listed
from forwhom.execution.failures import reason

_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_COMPRESSED = (*_ARROW_CODECS, ".xz", ".zip")
_DAMAGE = (OSError, pa.ArrowException, UnicodeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, EOFError)
BYTES_PER_ROW = 50
"""A guess, to share out work."""


@dataclass(frozen=True)
class File:
    shown: str
    """For messages."""
    path: Any = field(repr=False)
    """An absolute Path, or else a path in `system`."""
    size: int
    system: Any = None
    """An fsspec file system."""
    url: str | None = field(default=None, repr=False)
    """The one that led to it, secrets and all."""
    content: bytes | None = field(default=None, repr=False)
    """All of it, if it cannot be fetched in pieces."""
    found_suffix: str | None = None
    """That of its format, if its name has none."""

    @property
    def name(self) -> str:
        return Path(readable(self.path)).name

    @property
    def packing(self) -> str | None:
        suffix = Path(self.name).suffix.lower()
        return suffix if suffix in _COMPRESSED else None

    @property
    def suffix(self) -> str:
        """That of the format, under any compression."""
        return self.found_suffix or Path(Path(self.name).stem if self.packing else self.name).suffix.lower()

    def open(self) -> pa.NativeFile:
        if self.content is not None:
            return pa.BufferReader(self.content)
        if self.system is not None:
            return pa.PythonFile(self.system.open(self.path, "rb"), "r")
        # As bytes, since Arrow cannot encode a name that the locale could not decode.
        return pa.OSFile(os.fsencode(self.path))


@contextmanager
def reading(shown: str, url: str | None) -> Iterator[None]:
    """Each remote file system has errors of its own."""
    try:
        yield
    except AuditError:
        raise
    except Exception as error:
        if not (url or isinstance(error, _DAMAGE)):
            raise
        raise AuditError(
            f"Cannot read {shown}: {reason(error, url)}. "
            "Check that the file is whole and readable, and that its suffix names its format."
        ) from None


@contextmanager
def open_bytes(file: File) -> Iterator[pa.NativeFile]:
    with ExitStack() as opened:
        stream = opened.enter_context(file.open())
        if file.packing == ".xz":
            stream = pa.PythonFile(lzma.open(stream), "r")  # noqa: SIM115
        elif file.packing == ".zip":
            stream = pa.PythonFile(_only_member(zipfile.ZipFile(stream), file), "r")
        elif file.packing:
            stream = pa.CompressedInputStream(stream, _ARROW_CODECS[file.packing])
        yield opened.enter_context(stream)


@contextmanager
def open_seekable(file: File) -> Iterator[pa.NativeFile]:
    with open_bytes(file) as stream:
        yield pa.BufferReader(stream.read()) if file.packing else stream


@contextmanager
def decoding(file: File, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise AuditError(
            f"{file.shown} is not {encoding.upper()} text ({error}). Save it as UTF-8, or add "
            "`encoding` beside its `path`: Excel on Windows writes cp1252, and its “Unicode text” is utf-16."
        ) from None


@contextmanager
def open_text(file: File, encoding: str) -> Iterator[io.TextIOWrapper]:
    codec = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding  # drops a byte-order mark
    with decoding(file, encoding), open_bytes(file) as stream:
        yield io.TextIOWrapper(stream, codec, newline="")


def _only_member(archive: zipfile.ZipFile, file: File) -> Any:
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
    ]
    if len(names) != 1:
        raise AuditError(f"{file.shown} holds {listed(names) or 'no file'}. Unpack it, and name one file.")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise AuditError(f"Cannot unpack {file.shown}: {error}. Unpack it yourself.") from None
