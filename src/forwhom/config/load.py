"""A YAML file or Python keywords become a checked Config, or one message that says what to fix."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from forwhom.config.fields import KeyProblem
from forwhom.config.schema import Config
from forwhom.config.source import Source, readable
from forwhom.config.yaml_text import BLANK, Document, Location, read_yaml
from forwhom.errors import AuditError, quoted, suggestion

Settled = TypeVar("Settled", bound=BaseModel)
_EXPECTED = {
    "float_parsing": "write a number, with a decimal point",
    "float_type": "write a number",
    "int_parsing": "write a whole number",
    "int_type": "write a whole number",
    "bool_parsing": "write true or false",
    "bool_type": "write true or false",
    "int_from_float": "write a whole number",
    "string_type": "write one value",
    "list_type": "write a list, as in [a, b]",
    "dict_type": "write keys and values, as in {key: value}",
    "model_type": "write keys and values, as in {key: value}",
}


def load_config(path: Path | None, overrides: Mapping[str, Any], data: str | None = None) -> Config:
    """`overrides` are config keys that replace the file's. `data` replaces only the path of its data."""
    document = read_yaml(path) if path else Document("audit()", {})
    if not isinstance(document.content, dict):
        raise AuditError(
            f"{document.name} is not a config. Write keys such as `data: predictions.csv`, one a line. "
            "If it is your data, `forwhom init` writes a config for it."
        )
    if blanks := [key for key in document.blanks if key not in overrides]:
        lines = (
            f"\n  line {document.lines[key,]}, `{key}`: {document.blanks[key]}".rstrip(": ") for key in blanks
        )
        raise AuditError(f"{document.name} is not finished. Fill in each {BLANK}:{''.join(lines)}")
    content = {key: value for key, value in (document.content | dict(overrides)).items() if value is not None}
    try:
        config = Config.model_validate(content)
    except ValidationError as error:
        # A misspelt key also causes the other errors, so it goes first.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise AuditError(_message(first, document)) from None
    if data:
        source = Source.model_validate({**dict(config.data or ()), "path": data})
        overrides, config = {**overrides, "data": data}, config.model_copy(update={"data": source})
    return _anchored(config, path.parent, overrides) if path else config


def _anchored(settings: Settled, folder: Path, overrides: Mapping[str, Any]) -> Settled:
    """Paths in the file are relative to the file; the caller's stay relative to the working folder."""
    moved: dict[str, Any] = {
        key: value.model_copy(update={"path": folder / value.path})
        for key, value in settings
        if isinstance(value, Source) and isinstance(value.path, Path) and key not in overrides
    }
    if isinstance(settings, Config) and "models" not in overrides:
        moved["models"] = {name: _anchored(model, folder, {}) for name, model in settings.models.items()}
    return settings.model_copy(update=moved)


def _message(error: ErrorDetails, document: Document) -> str:
    location: Location = tuple(part for part in error["loc"] if part != "[key]")
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, KeyProblem):
        location = (*location, cause.key)
    place, key = document.place(location), ".".join(part for part in location if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        return f"{place}: unknown key {quoted(key)}. {suggestion(str(location[-1]), _keys_at(location[:-1]))}"
    if error["type"] == "missing":
        return f"{place}: `{key}` is missing. Add it."
    fix = str(cause or _EXPECTED.get(error["type"]) or error["msg"].replace("Input", "it")).rstrip(" .")
    fix = fix[0].upper() + fix[1:] + ("" if fix.endswith("?") else ".")
    if not key:
        return f"{place}: {fix}"
    value = "empty" if error["input"] is None else quoted(readable(str(error["input"])))
    return (
        f"{place}: `{key}`: {fix}" if isinstance(cause, KeyProblem) else f"{place}: `{key}` is {value}. {fix}"
    )


def _keys_at(location: Location) -> list[str]:
    settings: type[BaseModel] = Config
    for part in location:
        if isinstance(part, str) and part in settings.model_fields:
            settings = next(_settings_in(settings.model_fields[part].annotation), settings)
    return list(settings.model_fields)


def _settings_in(annotation: Any) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _settings_in(argument)
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
