"""YAML is read as typed, and a mistake gets its line and its fix."""

from pathlib import Path

import pytest

from forwhom import AuditError
from forwhom.config.load import load_config

BASE = "data: a.csv\nlabel: y\nscore: p\n"


@pytest.fixture
def load(tmp_path):
    def loaded(text, data=None, **overrides):
        (tmp_path / "audit.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(tmp_path / "audit.yaml", overrides, data)

    return loaded


@pytest.mark.parametrize("word", ["yes", "NO", "010", "1.10", "1e3", "null", "12:30", "2024-01-02"])
def test_no_value_is_retyped(load, word):
    config = load(f"{BASE}positive: {word}\ngroups: {{{word}: {{reference: {word}}}}}")
    assert (config.positive, config.groups[word].reference) == (word, word)


def test_numbers_and_flags_are_read_where_the_key_takes_them(load):
    config = load(BASE + "threshold: 1e-3\nscripts: FALSE\nmin_group_size: '5'\ntitle:")
    assert (config.threshold, config.scripts, config.min_group_size, config.title) == (0.001, False, 5, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_from_windows(load, encoding):
    assert load(f"{BASE}title: Łódź\n".replace("\n", "\r\n").encode(encoding)).title == "Łódź"


def test_settings_can_be_shared_by_anchor(load):
    config = load("models:\n  a: &a {score: p, threshold: 0.3}\n  b: {<<: *a, score: q}")
    assert (config.models["b"].score, config.models["b"].threshold) == ("q", 0.3)


def test_paths_in_the_file_are_relative_to_it_and_the_callers_are_not(load, tmp_path):
    text = "data: {path: a.csv, decimal: ','}\njoin: {path: ~/b.csv, key: id}\nscore: p"
    assert (load(text).data.path, load(text).join.path) == (tmp_path / "a.csv", Path.home() / "b.csv")
    other = load(text, data=Path("other.csv")).data
    assert (other.path, other.decimal) == (Path("other.csv"), ",")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BASE + "treshold: 0.5", ["line 4", "'treshold'", "'threshold'"]),
        (BASE + "groups:\n  g: {refrence: a}", ["line 5", "'reference'"]),
        (BASE + "label: z", ["line 4", "also on line 2"]),
        (BASE + "threshold: 0,5", ["line 4", "'0,5'", "decimal point"]),
        (BASE + "confidence: 95", ["line 4", "`confidence`", "0.999"]),
        (BASE + "positive: >50K", ["line 4", "'>50K'"]),
        (BASE + "groups:\n\t- g", ["line 5", "spaces"]),
        (BASE + 'title: "C:\\data"', ["line 4", "single quotes"]),
        (BASE.replace("label: ", "label:\u00a0"), ["no-break space"]),
        (f"```yaml\n{BASE}```", ["line 1", "Delete the ```"]),
        (BASE + "join: {path: b.csv}", ["line 4", "`join.key` is missing"]),
        (BASE + "terms: {<<: a}", ["line 4", "`<<`"]),
        ("score: p\ndata: {path: a.csv, encoding: ansi-ish}", ["line 2", "'ansi-ish'", "cp1252"]),
        ("score: p\ndata: {path: a.csv, separator: '::'}", ["line 2", "one character"]),
        ("data: a.csv\nlabel: y", ["`score`", "`prediction`"]),
        ("y,p\n1,0.5\n", ["not a config", "forwhom init"]),
        ("", ["not a config"]),
        ("title: Köln".encode("cp1252"), ["UTF-8"]),
        ("#" * 1_000_001, ["over 1 MB"]),
        ("a: " + "[" * 5000, ["nested"]),
        ("a: &a [*a]", ["nested"]),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
            ["100,000 values"],
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_mistake_gets_its_place_and_fix(load, text, words):
    with pytest.raises(AuditError) as refusal:
        load(text)
    assert all(word in str(refusal.value) for word in ["audit.yaml", *words]), refusal.value
