"""Writes the guesses as a short, commented config."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

import yaml

from forwhom.config.source import Location, Source, readable
from forwhom.config.yaml_text import BLANK
from forwhom.errors import AuditError, listed
from forwhom.safe_write import write_all
from forwhom.sources.files import open_source
from forwhom.starter.clusters import cluster_entries
from forwhom.starter.entries import Entry, Value
from forwhom.starter.guesses import guess_entries
from forwhom.starter.profile import first_rows

_NOTES_AT = 30


def write_starter(data: str, output: Path) -> list[str]:
    """Never overwrites. Returns the lines for the terminal."""
    if os.path.lexists(output):
        raise AuditError(f"{output} exists already. Remove it, or choose another name with -o.")
    source = Source(path=data)
    sheet = open_source(source, {})
    table = first_rows(sheet)
    if not (table.columns and len(table)):
        raise AuditError(
            f"{sheet.name} has no rows under its header, {listed(sheet.headers)}. Check the export."
        )
    entries = guess_entries(table)
    entries += cluster_entries(sheet, table, entries)
    path = _seen_from(output, source.location)
    lines = [
        "# Written by `forwhom init`. Check each line that says guessed.",
        f"data: {_flow({'path': path, 'sheet': sheet.tab} if sheet.tab else path)}",
        *map(_line, entries),
    ]
    write_all({output: "\n".join([*lines, ""]).encode()})
    account = _account(entries, readable(str(output)))
    if isinstance(source.path, str) and path != data:
        account.append("The config lacks the URL's login and query, so give the whole URL as --data.")
    return account


def _seen_from(config: Path, data: Location) -> str:
    if isinstance(data, str):
        return readable(data)
    path = data.parent.resolve() / data.name
    with suppress(ValueError):  # on another Windows drive
        path = Path(os.path.relpath(path, config.resolve().parent))
    return ("./" if path.as_posix().startswith("~") else "") + readable(path.as_posix())


def _line(entry: Entry) -> str:
    value = BLANK if entry.value is None else _flow(entry.value) if entry.value else ""
    setting = f"{entry.key}: {value}"
    note = " ".join(entry.note.split())
    if entry.is_optional:
        return f"{'# ' + setting:<{_NOTES_AT}}  # optional: {note}"
    return f"{setting:<{_NOTES_AT}}  # {'FILL IN' if entry.value is None else 'guessed'}: {note}"


def _flow(value: Value) -> str:
    """As YAML on one line, in quotes only where they are needed."""
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(inner)}" for key, inner in value.items()) + "}"
    style = None if value.isprintable() else '"'
    listing = yaml.safe_dump(
        [value], default_flow_style=True, default_style=style, allow_unicode=True, width=2**30
    )
    return listing.strip()[1:-1]


def _account(entries: list[Entry], config: str) -> list[str]:
    offered = [f"  {entry.key}: {entry.note}" for entry in entries if entry.is_optional and entry.value]
    entries = [entry for entry in entries if not entry.is_optional]
    guessed = [f"  {entry.key}: {_flow(entry.value)}" for entry in entries if entry.value is not None]
    blank = [f"  {entry.key}: {entry.note}" for entry in entries if entry.value is None]
    return [
        f"Wrote {config}",
        *(["Guessed, so check:", *guessed] if guessed else []),
        *([f"Fill in each {BLANK}:", *blank] if blank else []),
        *(["Written as a comment, to switch on:", *offered] if offered else []),
        f"Then run: forwhom report {shlex.quote(config)}",
    ]
