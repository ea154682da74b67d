"""Delta Lake, Iceberg and Hudi keep replaced files beside the current ones, and only their log tells which is which."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from fnmatch import filter as matching
from functools import cache
from typing import NamedTuple

from forwhom.config.source import readable
from forwhom.errors import AuditError


class _Format(NamedTuple):
    name: str
    log_folder: str
    log_files: str
    reader: str


_FORMATS = (
    _Format("a Delta Lake table", "_delta_log", "*.json", "deltalake.DeltaTable(path).to_pyarrow_table()"),
    _Format("an Iceberg table", "metadata", "*.metadata.json*", "catalog.load_table(name).scan().to_arrow()"),
    _Format(
        "a Hudi table",
        ".hoodie",
        "hoodie.properties",
        "pyarrow.Table.from_batches(hudi.HudiTable(path).read())",
    ),
)


def refuse_tables(searched: str, files: Iterable[str], list_folder: Callable[[str], Iterable[str]]) -> None:
    """Raises if a folder anywhere above one of the files is such a table. Paths have forward slashes."""

    @cache
    def names_in(folder: str) -> list[str]:
        try:
            return [posixpath.basename(entry.rstrip("/")) for entry in list_folder(folder)]
        except Exception:  # absent, or beyond the user's rights: each file system has its own error
            return []

    for folder in sorted({searched, *(folder for file in files for folder in _folders_above(file))}):
        for kind in _FORMATS:
            # One listing spares three requests, but a folder above the search may be a whole bucket.
            if folder.startswith(searched) and kind.log_folder not in names_in(folder):
                continue
            if matching(names_in(posixpath.join(folder, kind.log_folder)), kind.log_files):
                raise AuditError(
                    f"{readable(folder)} is {kind.name}, whose files also hold deleted and replaced rows. "
                    f"Read it with its own library, as in `{kind.reader}`, and pass that to `forwhom.audit` "
                    "or save it elsewhere as Parquet."
                )


def _folders_above(path: str) -> Iterator[str]:
    """Up to a bucket or a host."""
    while (path := path.rpartition("/")[0]) and not path.endswith((":", ":/")):
        yield path
