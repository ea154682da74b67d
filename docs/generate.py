"""Writes config.md, metrics.md and config.schema.json from the code: `python docs/generate.py`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

import forwhom
from forwhom.config.schema import Config
from forwhom.metrics.catalogue import all_metrics

Schema = dict[str, Any]

NOTICE = "<!-- Written by `python docs/generate.py`. Edit the code or that script, not this page. -->"
CONFIG_INTRODUCTION = """\
# Config

The smallest useful config, which `forwhom init DATA` drafts for you:

```yaml
data: predictions.csv
label: accepted
score: pred_prob
groups: [is_minority, neighborhood]
```

- Paths are relative to the config. [Input](input.md) covers formats and limits.
- No value is retyped: `positive: yes`, `reference: 01` and `reference: NO` mean those words.
- A top-level key with no value is unset. One value may stand for a list of one.
- An unknown or repeated key is an error that gives its line.
- In [Python](python.md), the keywords of `forwhom.audit` are these keys.

For completion in an editor that uses the YAML language server, copy
[config.schema.json](config.schema.json) beside the config and start the config with:

```yaml
# yaml-language-server: $schema=config.schema.json
```
"""
METRICS_INTRODUCTION = """\
# Metrics

The key is the `metric` field in results.json, and the name that a gate uses. A figure that is undefined
or withheld keeps its record, with `value: null` and the reason in `undefined`. In a multiclass audit,
the binary keys describe one `class` against the rest, and with `labels`, one label.
"""
FIRST_KEYS = ["title", "data", "join", "where", "task", "label", "positive", "positive_is"]
KINDS = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "mapping"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}

# Each task's metrics are read from a small audit, so those that are made per config are listed too.
SAMPLE = {
    "g": ["a", "b"] * 30,
    "y": [0, 1, 1, 0, 1] * 12,
    "d": [0, 1, 0, 1] * 15,
    "p": [(row + 0.5) / 60 for row in range(60)],
    "class": ["A", "B", "C"] * 20,
    "A": [0.6, 0.2, 0.3, 0.1] * 15,
    "B": [0.3, 0.5, 0.3, 0.2] * 15,
    "C": [0.1, 0.3, 0.4, 0.7] * 15,
    "amount": [1.5 + row % 7 for row in range(60)],
}
ON_REQUEST = [one.key for one in all_metrics() if one.is_on_request and "binary" in one.needs]
AUDITS: dict[str, dict[str, Any]] = {
    "Binary": {
        "label": "y",
        "score": "p",
        "costs": {"false_positive": 1, "false_negative": 5},
        "metrics": ON_REQUEST,
    },
    "No label": {"score": "p", "prediction": "d"},
    "Multiclass": {"label": "class", "probabilities": {name: name for name in "ABC"}},
    "Several labels": {"labels": {"y": "p", "d": "A"}},
    "Regression": {"task": "regression", "label": "amount", "prediction": "p"},
}


def pages() -> dict[str, str]:
    return {
        "config.md": config_page(),
        "metrics.md": metrics_page(),
        "config.schema.json": json.dumps(json_schema(), indent=2, ensure_ascii=False) + "\n",
    }


def sections(settings: type[BaseModel] = Config, path: str = "") -> Iterator[tuple[str, type[BaseModel]]]:
    """Each group of settings, with the keys that lead to it."""
    yield path, settings
    for key in _keys(settings):
        if path == "models" and key == "threshold":  # the same as at the top level
            continue
        for inner in _settings_in(settings.model_fields[key].annotation):
            yield from sections(inner, f"{path}.{_spelt(settings, key)}".lstrip("."))


def _keys(settings: type[BaseModel]) -> list[str]:
    return list(dict.fromkeys([*(FIRST_KEYS if settings is Config else ()), *settings.model_fields]))


def _spelt(settings: type[BaseModel], key: str) -> str:
    return settings.model_fields[key].alias or key


def _settings_in(annotation: Any) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _settings_in(argument)
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def json_schema() -> Schema:
    """The model's schema, with the short forms that its validators accept."""
    schema = Config.model_json_schema()
    for settings in {settings for _, settings in sections()} - {Config}:
        if short := [
            kind for kind, sample in [("string", "text"), ("boolean", True)] if _takes(settings, sample)
        ]:
            schema["$defs"][settings.__name__]["type"] = ["object", *short]
    entries = schema["properties"]["metrics"]
    entries["anyOf"] = [entries["items"], {key: entries.pop(key) for key in ("type", "items")}]
    groups = schema["properties"]["groups"]
    by_column = {
        "type": "object",
        "additionalProperties": {"anyOf": [groups.pop("additionalProperties"), {"type": "null"}]},
    }
    one = {"anyOf": [by_column, {"type": ["string", "number"]}]}
    del groups["type"]
    groups["anyOf"] = [one, {"type": "array", "items": one}]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "forwhom config"}


def _takes(settings: type[BaseModel], value: Any) -> bool:
    try:
        settings.model_validate(value)
    except ValidationError:
        return False
    return True


def config_page() -> str:
    schema = Config.model_json_schema()
    definitions = schema["$defs"] | {"Config": schema}
    parts = [NOTICE, "", CONFIG_INTRODUCTION]
    for path, settings in sections():
        properties = definitions[settings.__name__]["properties"]
        rows = [
            (
                f"`{_spelt(settings, key)}`",
                _kind(properties[_spelt(settings, key)]),
                _default(field),
                field.description or "",
            )
            for key in _keys(settings)
            for field in [settings.model_fields[key]]
        ]
        parts += [
            f"## Under `{path}`" if path else "## Top level",
            "",
            _table(("Key", "Value", "Default", "Meaning"), rows),
        ]
    return "\n".join(parts)


def _kind(schema: Schema) -> str:
    if "$ref" in schema:
        return "keys below"
    if "enum" in schema or "const" in schema:
        return ", ".join(map(_literal, schema.get("enum") or [schema["const"]]))
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(_kind(one) for one in schema["anyOf"] if one.get("type") != "null"))
    kind = schema.get("type", "any value")
    if isinstance(kind, list):
        return "text"
    if kind == "null":
        return "function"
    if kind == "array":
        return "list" + (" of entries with the keys below" if "$ref" in schema["items"] else "")
    if kind == "object" and "enum" in schema.get("propertyNames", {}):
        return f"mapping from {_kind(schema['propertyNames'])}"
    if kind == "object" and "$ref" in str(schema.get("additionalProperties")):
        return "names, each with the keys below"
    bounds = ", ".join(f"{sign} {schema[bound]:g}" for bound, sign in BOUNDS.items() if bound in schema)
    return f"{KINDS.get(kind, kind)} {bounds}".strip()


def _literal(value: Any) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return _literal(field.default) if isinstance(field.default, str | int | float) else ""


def metrics_page() -> str:
    parts, seen = [NOTICE, "", METRICS_INTRODUCTION], set()
    for task, settings in AUDITS.items():
        definitions = forwhom.audit(SAMPLE, groups=["g"], **settings).results["definitions"]
        rows = [
            (
                f"`{one['metric']}`",
                one["label"],
                one["definition"] + " On request, under `metrics`." * (one["metric"] in ON_REQUEST),
                one["better"],
            )
            for one in definitions
        ]
        new = [row for row in rows if row not in seen]
        parts += [f"## {task}", "", _table(("Key", "Name", "Definition", "Better"), new)]
        if keys := [row[0] for row in rows if row in seen]:
            parts += [f"And as above: {', '.join(keys)}.", ""]
        seen.update(rows)
    return "\n".join(parts)


def _table(headers: tuple[str, ...], rows: list[tuple[str, str, str, str]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8", newline="\n")
