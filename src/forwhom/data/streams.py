"""A file's bytes or text, decompressed as its name says."""

import io
import lzma
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from forwhom.config.source import readable
from forwhom.errors import AuditError, listed

_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
COMPRESSED = (*_ARROW_CODECS, ".xz", ".zip")


def open_bytes(path: Path) -> pa.NativeFile:
    suffix = path.suffix.lower()
    if suffix == ".xz":
        return pa.BufferReader(lzma.decompress(path.read_bytes()))
    if suffix == ".zip":
        return pa.BufferReader(_only_member(path))
    # As bytes, since Arrow cannot encode a name that the locale could not decode.
    return pa.input_stream(pa.OSFile(os.fsencode(path)), compression=_ARROW_CODECS.get(suffix))


def open_seekable(path: Path) -> pa.NativeFile:
    stream = open_bytes(path)
    if stream.seekable():
        return stream
    with stream:
        return pa.BufferReader(stream.read_buffer())


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[io.TextIOWrapper]:
    codec = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding  # drops a byte-order mark
    try:
        with io.TextIOWrapper(open_bytes(path), codec, newline="") as file:
            yield file
    except UnicodeError as error:
        raise AuditError(
            f"{readable(str(path))} is not {encoding.upper()} text ({error}). Save it as UTF-8, or add "
            "`encoding` beside its `path`: Excel on Windows writes cp1252, and its “Unicode text” is utf-16."
        ) from None


def _only_member(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        names = [
            name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
        ]
        if len(names) != 1:
            raise AuditError(
                f"{readable(str(path))} holds {listed(names) or 'no file'}. Unpack it, and name one file."
            )
        try:
            return archive.read(names[0])
        except RuntimeError as error:  # a password, or a method that Python lacks
            raise AuditError(f"Cannot unpack {readable(str(path))}: {error}. Unpack it yourself.") from None
