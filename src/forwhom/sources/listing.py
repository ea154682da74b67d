"""The files that a path or URL stands for."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from forwhom.config.source import Location, readable
from forwhom.errors import AuditError, listed
from forwhom.execution.failures import reason
from forwhom.sources.streams import File, reading
from forwhom.sources.table_formats import refuse_tables
from forwhom.sources.walk import files_below, is_bookkeeping

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_NO_SUFFIX = re.compile(r"(\.c\d+)?")
"""Hive and Athena write none, and Spark may end a name with its counter, `.c000`."""


@dataclass(frozen=True)
class Part:
    file: File
    steps: tuple[str, ...] = ()
    """The names that lead to it from the folder that was searched, its own last."""

    @property
    def partitions(self) -> dict[str, str]:
        """The columns that its folders spell out, as `split=test` does."""
        pairs = (folder.split("=", 1) for folder in self.steps[:-1] if "=" in folder)
        return {unquote(column): "" if value == _NO_PARTITION else unquote(value) for column, value in pairs}


def find_parts(location: Location, suffixes: Collection[str]) -> list[Part]:
    """In order of name, and never none. In a folder, only files with one of the suffixes count."""
    name = readable(location)
    with reading(name, location if isinstance(location, str) else None):
        found, is_folder = _local(location) if isinstance(location, Path) else _remote(location)
        parts = [replace(part, file=_recognised(part.file)) for part in found]
    if is_folder:
        parts = [part for part in parts if part.file.suffix in suffixes]
        if len(kinds := sorted({part.file.suffix for part in parts})) > 1:
            raise AuditError(
                f"{name} holds files of the kinds {listed(kinds)}. Choose one with a glob: *{kinds[0]}."
            )
    if parts:
        return parts
    if is_folder or (isinstance(location, Path) and location.exists()):
        raise AuditError(
            f"{name} is neither a data file nor a folder of them. Name a file such as predictions.csv."
        )
    raise AuditError(f"Cannot read {name}: no such file. Check the path under `data` or `join`, or --data.")


def _recognised(file: File) -> File:
    if _NO_SUFFIX.fullmatch(file.suffix):
        with file.open() as stream:
            if stream.read(5) == b"PAR1\x15":  # with the first byte of a page, which no header has
                return replace(file, found_suffix=".parquet")
    return file


def _local(path: Path) -> tuple[list[Part], bool]:
    def file(found: Path) -> File:
        return File(readable(found), found.absolute(), found.stat().st_size)

    if path.is_file():
        return [Part(file(path))], False
    folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
    pattern = path.relative_to(folder).parts
    if any("**" in step and step != "**" for step in pattern):
        raise AuditError(
            f"{readable(path)} is not a valid glob: `**` must stand alone. Write one such as parts/**/*.csv."
        )
    found = files_below(folder, pattern)
    as_named_and_as_stored = (os.path.abspath, os.path.realpath)
    refuse_tables(
        folder.resolve().as_posix(),
        (Path(spelt(one)).as_posix() for one in found for spelt in as_named_and_as_stored),
        os.listdir,
    )
    parts = [Part(file(one), Path(readable(one.relative_to(folder))).parts) for one in found]
    return parts, folder == path


def _remote(url: str) -> tuple[list[Part], bool]:
    from fsspec.implementations.local import LocalFileSystem

    system, path = _file_system(url)
    if isinstance(system, LocalFileSystem):
        return _local(Path(path))

    def file(shown: str, found: str, size: int | None) -> File:
        content = None if _serves_ranges(system, found) else system.cat_file(found)
        return File(readable(shown), found, len(content) if content else size or 0, system, url, content)

    is_glob = "*" in readable(url)
    try:
        matches = system.glob(path, detail=True) if is_glob else {path: system.info(path)}
    except FileNotFoundError as error:
        if error.__cause__ and getattr(error.__cause__, "status", None) != 404:
            raise error.__cause__ from None  # over HTTP, a refused login or connection comes as this too
        return [], False
    if not is_glob and matches[path]["type"] == "file":
        return [Part(file(url, path, matches[path]["size"]))], False
    found: dict[str, Any] = {}
    for match, about in matches.items():
        found |= {match: about} if about["type"] == "file" else system.find(match, detail=True)
    folder = path[: path.index("*")].rpartition("/")[0] if is_glob else path
    steps = {one: PurePosixPath(one.removeprefix(folder).lstrip("/")).parts for one in found}
    # A bucket may hold an empty object that stands for a folder.
    kept = [one for one in found if not (one.endswith("/") or any(map(is_bookkeeping, steps[one])))]
    refuse_tables(folder, kept, lambda inner: system.ls(inner, detail=False))
    parts = [Part(file(system.unstrip_protocol(one), one, found[one]["size"]), steps[one]) for one in kept]
    return sorted(parts, key=lambda part: part.steps), not is_glob


def _file_system(url: str) -> tuple[Any, str]:
    """A new one at each link of a chain, since those that fsspec keeps never forget a listing."""
    from fsspec.core import url_to_fs

    protocols = re.findall(r"(?:^|(?<=::))([\w+.-]+)(?=::|://)", readable(url))
    try:
        system, path = url_to_fs(url, **{protocol: {"skip_instance_cache": True} for protocol in protocols})
    except (ImportError, ValueError) as error:
        raise AuditError(
            f"Cannot open {readable(url)}: {reason(error, url)}. "
            "Check the part before `://`, and install the package that fsspec needs for it."
        ) from None
    system.storage_options["skip_instance_cache"] = True  # from these, a worker makes its own
    return system, path


def _serves_ranges(system: Any, path: str) -> bool:
    """Some web servers send only whole files, and no header says so."""
    if not path.startswith(("http://", "https://")):
        return True
    with system.open(path, "rb", cache_type="none") as stream:
        try:
            stream.seek(1)
            stream.read(1)
        except ValueError:
            return False
    return True
