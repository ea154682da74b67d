"""The generated references are current, and the JSON Schema agrees with the config's own checks."""

import json
import runpy
from pkgutil import resolve_name

import jsonschema
import pytest
import yaml
from helpers import ROOT

GENERATOR = runpy.run_path(str(ROOT / "docs/generate.py"))
LIMITS = {
    "Groups in a column": "dataset.groups:MOST_GROUPS",
    "Groups in an intersection": "dataset.groups:MOST_GROUPS",
    "Columns in `discover`": "diagnosis.slices:MOST_COLUMNS",
    "Classes": "dataset.classes:MOST_CLASSES",
    "Bins of a group column": "config.groups:MOST_BINS",
    "Models": "config.schema:MOST_MODELS",
    "Features in `fit`": "config.fit:MOST_FEATURES",
    "Combinations in `fit.grid`": "config.fit:MOST_CANDIDATES",
    "Folds in `fit`": "config.fit:MOST_FOLDS",
    "Rows above the header": "sources.header:MOST_ROWS_ABOVE",
    "Bytes in a config": "config.yaml_text:LARGEST_FILE",
    "Levels of nesting in a config": "config.yaml_text:DEEPEST",
    "Values in a config": "config.yaml_text:MOST_VALUES",
}


def gist(name, text):
    """Of the schema, only the keys and their meanings: its layout varies with pydantic's version."""
    if not name.endswith(".json"):
        return text
    schema = json.loads(text)
    return {
        (title, key, field.get("description"))
        for title, settings in {"": schema, **schema["$defs"]}.items()
        for option in settings.get("anyOf", [settings])
        for key, field in option.get("properties", {}).items()
    }


def test_the_generated_pages_are_current():
    pages = GENERATOR["pages"]()
    stale = [
        name
        for name, text in pages.items()
        if gist(name, (ROOT / "docs" / name).read_text("utf-8")) != gist(name, text)
    ]
    assert not stale, f"Run `python docs/generate.py` to bring {stale} up to date."


def test_every_key_says_what_it_means():
    sections = GENERATOR["sections"]()
    bare = [
        (path, key)
        for path, settings in sections
        for key, field in settings.model_fields.items()
        if not field.description
    ]
    assert not bare, "Give each a Field(description=...), then run `python docs/generate.py`."


@pytest.mark.parametrize(("row", "constant"), LIMITS.items())
def test_the_stated_limits_are_the_real_ones(row, constant):
    assert f"| {row} | {resolve_name(f'forwhom.{constant}'):,} |" in (ROOT / "docs/input.md").read_text(
        "utf-8"
    )


@pytest.fixture(scope="module")
def editor():
    schema = GENERATOR["json_schema"]()
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.name)
def test_the_schema_accepts_the_example_configs(editor, path):
    editor.validate(yaml.safe_load(path.read_text("utf-8")))


@pytest.mark.parametrize(
    "text",
    [
        "data: a.csv",
        "data: {path: a.csv, decimal: ','}",
        "groups: race",
        "groups: [race, {age: {bins: [25, 45]}}]",
        "groups: {race: , age: {bins: 4, reference: 1}}",
        "recalibrate: true",
        "positive: 1",
        "where: {split: test, fold: [1, 2]}",
    ],
)
def test_the_schema_accepts_short_forms(editor, text):
    editor.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text", ["lable: y", "task: ranking", "confidence: 95", "groups: {race: {refrence: a}}", "join: a.csv"]
)
def test_the_schema_marks_mistakes(editor, text):
    assert not editor.is_valid(yaml.safe_load(text))
