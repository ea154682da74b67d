"""Reads the columns that a config names from its files, in whichever format each has."""

import hashlib
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import pyarrow as pa

from forwhom.config.schema import Config
from forwhom.config.source import Source, readable
from forwhom.data.join import joined
from forwhom.data.parts import Part, find_parts, stacked, with_partitions
from forwhom.data.sheet import Sheet
from forwhom.data.streams import COMPRESSED
from forwhom.data.table import Table
from forwhom.errors import AuditError, listed

Opener = Callable[[Path, Source, Collection[str]], Sheet]

# By name, so that a run imports only the reader that it uses. A file of any other suffix is delimited text.
_DELIMITED = "forwhom.data.delimited:open_delimited"
OPENERS = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], _DELIMITED),
    **dict.fromkeys([".parquet", ".pq", ".parq"], "forwhom.data.columnar:open_parquet"),
    **dict.fromkeys([".feather", ".arrow", ".ipc"], "forwhom.data.columnar:open_feather"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "forwhom.data.json_lines:open_json_lines"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "forwhom.data.workbook:open_workbook"),
}
_DAMAGE = (OSError, pa.ArrowException, UnicodeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, EOFError)


def read_files(config: Config) -> Table:
    if config.data is None:
        raise AuditError("The config names no data. Add `data: predictions.csv`, or pass --data.")
    with ThreadPoolExecutor(1) as pool:
        digest = pool.submit(files_digest, input_paths(config))
        table = read_table(open_source(config.data, named_columns(config)), config)
    return replace(table, name=readable(config.data.path.absolute().name), sha256=digest.result())


def read_table(sheet: Sheet, config: Config) -> Table:
    """The config's columns, from the sheet and any joined file. The caller gives the table its digest."""
    if config.join is None:
        return Table(sheet.name, "", sheet.columns(config.columns()))
    return joined(sheet, open_source(config.join, named_columns(config)), config)


def named_columns(config: Config) -> list[str]:
    return [*config.columns(), *(config.join.key if config.join else ())]


def input_paths(config: Config) -> list[Path]:
    """Every file that `read_files` reads."""
    return [part.path for source in (config.data, config.join) if source for part in _parts(source.location)]


def files_digest(paths: Sequence[Path]) -> str:
    """One file's SHA-256; of several, the SHA-256 of their digests, one a line."""
    digests = []
    for path in paths:
        with _reading(path), path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else hashlib.sha256("\n".join(digests).encode()).hexdigest()


def open_source(source: Source, wanted: Collection[str]) -> Sheet:
    """`wanted` tells the header from the rows above it. With none, the table's shape does."""
    sheets = [
        with_partitions(_open(part.path, source, wanted), part.partitions) for part in _parts(source.location)
    ]
    sheet = sheets[0] if len(sheets) == 1 else stacked(sheets, readable(str(source.path)))
    return replace(sheet, notation=source.decimal or sheet.notation)


def _parts(path: Path) -> list[Part]:
    name = readable(str(path))
    with _reading(path):
        try:
            parts = find_parts(path)
        except ValueError as error:
            raise AuditError(
                f"{name} is not a valid glob ({error}). Write one such as parts/*.csv."
            ) from None
        if not parts and not path.exists():
            raise AuditError(
                f"Cannot read {name}: no such file. Check the path under `data` or `join`, or --data."
            )
    if path.is_dir():
        parts = [part for part in parts if _suffix(part.path) in OPENERS]
        suffixes = sorted({_suffix(part.path) for part in parts})
        if len(suffixes) > 1:
            raise AuditError(
                f"{name} holds files of the kinds {listed(suffixes)}. Choose one with a glob: *{suffixes[0]}."
            )
    if not parts:
        raise AuditError(
            f"{name} is neither a data file nor a folder of them. Name a file such as predictions.csv."
        )
    return parts


def _suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def _open(path: Path, source: Source, wanted: Collection[str]) -> Sheet:
    opener: Opener = resolve_name(OPENERS.get(_suffix(path), _DELIMITED))
    with _reading(path):
        sheet = opener(path, source, wanted)
    return replace(sheet, load=_reading(path)(sheet.load))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        reason = str(getattr(error, "strerror", None) or error).strip().rstrip(".") or "it is cut short"
        raise AuditError(
            f"Cannot read {readable(str(path))}: {reason}. "
            "Check that the file is whole and readable, and that its suffix names its format."
        ) from None
