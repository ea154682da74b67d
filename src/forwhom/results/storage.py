"""results.json: strict JSON at full precision, one record a line."""

import zlib
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from forwhom.errors import AuditError
from forwhom.results.columns import CurveTable, packed_table, unpacked_table
from forwhom.results.records import FORMAT, Results

PACKED_FORMAT = 2
"""Format 1 with some tables packed. Only the file has it."""
MOST_PLAIN_RECORDS, LONG_TABLE = 50_000, 1000
NEVER_PACKED = ("metrics", "findings", "groups")


def dump_results(results: Results) -> bytes:
    entries: dict[str, Any] = dict(results)
    tables = {key: value for key, value in entries.items() if isinstance(value, list | CurveTable)}
    if sum(map(len, tables.values())) > MOST_PLAIN_RECORDS:
        for key in (
            key for key, table in tables.items() if len(table) > LONG_TABLE and key not in NEVER_PACKED
        ):
            entries |= {"format": PACKED_FORMAT, key: packed_table(tables[key])}
    lines = []
    for key, value in entries.items():
        is_table = isinstance(value, list | CurveTable) and value
        body = b"[\n  %s\n ]" % b",\n  ".join(map(_json, value)) if is_table else _json(value)
        lines.append(b" %s: %s" % (_json(key), body))
    return b"{\n%s\n}\n" % b",\n".join(lines)


def _unpacked(entries: dict[str, Any]) -> Any:
    return {
        key: unpacked_table(value["packed"]) if isinstance(value, dict) and "packed" in value else value
        for key, value in entries.items()
    } | {"format": FORMAT}


def _json(value: object) -> bytes:
    return to_json(value, inf_nan_mode="null")


def load_results(path: Path) -> Results:
    fix = "Write one with `forwhom report CONFIG --json results.json`."
    try:
        results: Results = from_json(path.read_text(encoding="utf-8-sig"), allow_inf_nan=False)
    except OSError as error:
        raise AuditError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise AuditError(f"{path} is not a results file ({error}). {fix}") from None
    version = results.get("format") if isinstance(results, dict) else None
    if isinstance(version, int) and version > PACKED_FORMAT:
        raise AuditError(
            f"{path} has format {version}, and this forwhom reads up to {PACKED_FORMAT}. Upgrade forwhom."
        )
    try:
        results = _unpacked(results) if version == PACKED_FORMAT else results  # type: ignore[arg-type]
    except (ValueError, TypeError, LookupError, AttributeError, zlib.error):
        raise AuditError(f"{path} is not a whole results file (a packed table is damaged). {fix}") from None
    try:
        TypeAdapter(Results).validate_python(results, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise AuditError(f"{path} is not a whole results file ({where}: {first['msg']}). {fix}") from None
    return results
