"""The files that a path or URL stands for."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from forwhom.config.source import Location, readable
from forwhom.data.streams import File, reading
from forwhom.errors import AuditError, listed

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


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

    @property
    def is_bookkeeping(self) -> bool:
        """What Spark, Excel and the like keep beside the data."""
        return any(
            name.startswith((".", "_", "~$")) and name != ".." and "=" not in name for name in self.steps
        )


def find_parts(location: Location, suffixes: Collection[str]) -> list[Part]:
    """In order of name, and never none. In a folder, only files with one of the suffixes count."""
    name = readable(location)
    with reading(name, is_remote=isinstance(location, str)):
        found, is_folder = _local(location) if isinstance(location, Path) else _remote(location)
    parts = [part for part in found if not part.is_bookkeeping]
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


def _local(path: Path) -> tuple[list[Part], bool]:
    def file(found: Path) -> File:
        return File(readable(found), found.absolute(), found.stat().st_size)

    if path.is_file():
        return [Part(file(path))], False
    folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
    try:
        matches = [path] if folder == path else list(folder.glob(str(path.relative_to(folder))))
    except ValueError as error:
        raise AuditError(
            f"{readable(path)} is not a valid glob ({error}). Write one such as parts/*.csv."
        ) from None
    found = sorted({one for match in matches for one in (match.rglob("*") if match.is_dir() else [match])})
    steps = {one: Path(readable(os.path.relpath(one, folder))).parts for one in found if one.is_file()}
    return [Part(file(one), own_steps) for one, own_steps in steps.items()], folder == path


def _remote(url: str) -> tuple[list[Part], bool]:
    from fsspec.core import url_to_fs

    try:
        system, path = url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise AuditError(
            f"Cannot open {readable(url)}: {readable(str(error)).rstrip('.')}. "
            "Check the part before `://`, and install the package that fsspec needs for it."
        ) from None
    is_glob = "*" in readable(url)
    try:
        matches = system.glob(path, detail=True) if is_glob else {path: system.info(path)}
    except FileNotFoundError as error:
        if error.__cause__ and getattr(error.__cause__, "status", None) != 404:
            raise error.__cause__ from None  # over HTTP, a refused login or connection comes as this too
        return [], False
    if not is_glob and matches[path]["type"] == "file":
        return [Part(File(readable(url), path, matches[path]["size"] or 0, system))], False
    found: dict[str, Any] = {}
    for match, about in matches.items():
        found |= {match: about} if about["type"] == "file" else system.find(match, detail=True)
    folder = path[: path.index("*")].rpartition("/")[0] if is_glob else path
    parts = (
        Part(
            File(readable(system.unstrip_protocol(one)), one, about["size"] or 0, system),
            PurePosixPath(one.removeprefix(folder).lstrip("/")).parts,
        )
        for one, about in found.items()
    )
    return sorted(parts, key=lambda part: part.steps), not is_glob
