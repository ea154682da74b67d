"""results.json: strict JSON at full precision, one record a line."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from forwhom.errors import AuditError
from forwhom.results.records import FORMAT, Results


def dump_results(results: Results) -> bytes:
    entries = []
    for key, value in results.items():
        is_table = isinstance(value, list) and value
        body = b"[\n  %s\n ]" % b",\n  ".join(map(_json, value)) if is_table else _json(value)  # type: ignore[call-overload]
        entries.append(b" %s: %s" % (_json(key), body))
    return b"{\n%s\n}\n" % b",\n".join(entries)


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
    if isinstance(version, int) and version > FORMAT:
        raise AuditError(
            f"{path} has format {version}, and this forwhom reads up to {FORMAT}. Upgrade forwhom."
        )
    try:
        TypeAdapter(Results).validate_python(results, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise AuditError(f"{path} is not a whole results file ({where}: {first['msg']}). {fix}") from None
    return results
