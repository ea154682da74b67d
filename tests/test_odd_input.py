"""Odd tables and configs give a report or an AuditError, never another exception.

Refusing everything would satisfy that, so each kind of oddity must also leave a share of the audits standing.

Set FORWHOM_SEEDS to try more than the usual few.
"""

import csv
import io
import json
import os
from contextlib import suppress
from random import Random

import pandas as pd
import pytest
import yaml

import forwhom
from forwhom import AuditError
from forwhom.starter.write import write_starter

SEEDS = range(int(os.environ.get("FORWHOM_SEEDS", "25")))
ODD_CELLS = [
    *(
        "",
        " ",
        "NA",
        "nan",
        "-0",
        "0",
        "1",
        "2",
        "-1",
        "1e-320",
        "1e29",
        "-1e29",
        "inf",
        "1,234",
        "50%",
        "TRUE",
    ),
    *('"', "a\nb", "\0", "\x1b[0m", "\uffff", "<b>", "{{ x }}", "constructor", "(missing)", "é" * 300, "٣"),
]
ODD_VALUES = [
    *ODD_CELLS,
    *(
        "y",
        "p",
        "g",
        "k",
        "true",
        "*",
        "~x",
        "**a",
        "1e400",
        "9" * 30,
        None,
        0,
        1,
        -1,
        0.5,
        1.5,
        10**400,
        True,
    ),
    *(
        [],
        {},
        [[]],
        [None],
        ["g", "g"],
        [1, 2],
        {"g": "a"},
        {"g": []},
        {"g": None},
        [{"g": {}}],
        [["g", "h"]],
    ),
]
MODELS = [
    {"label": "y", "score": "p"},
    {"label": "y", "score": "x", "threshold": 3},
    {"label": "y", "prediction": "d"},
    {"score": "p"},
    {"label": "y", "score": "p", "recalibrate": True, "costs": {"false_positive": 1, "false_negative": 3}},
    {"label": "y", "models": {"old": {"score": "p"}, "new": {"score": "q", "threshold": 0.3}}},
    {"label": "x", "prediction": "p", "task": "regression"},
    {"label": "g", "prediction": "h", "task": "multiclass"},
    {"label": "y", "probabilities": {"0": "q", "1": "p"}},
    {"label": "y", "score": "p", "threshold": {"fpr": 0.2}, "metrics": ["ks", "calibration_slope"]},
    {"label": "y", "score": "x", "score_is": "logit", "costs": {"false_positive": 1, "false_negative": "x"}},
    {"labels": {"y": "p", "d": "q"}},
    {
        "label": "y",
        "fit": {"features": ["x", "h"], "folds": 2, "estimator": "tree", "grid": {"max_depth": [2]}},
    },
]
EXTRAS = [
    {"groups": ["g"]},
    {"groups": ["g", "h"], "intersections": [["g", "h"]]},
    {"groups": {"x": {"bins": 3}, "g": {"reference": "a", "names": {"b": "B"}}}},
    {"min_group_size": 1},
    {"count": "k"},
    {"weight": "x"},
    {"fold": "h"},
    {"cluster": "x"},
    {"cluster": "h", "groups": ["g"]},
    {"where": {"h": ["a", "b"]}},
    {"discover": ["h", "x"]},
    {"groups": ["g"], "adjust_for": ["h", "x"]},
    {"groups": ["g"], "time": "t"},
    {"groups": {"topic": {"any_of": ["u", "v"]}}},
    {"metrics": [{"mean": "x"}]},
    {"gates": [{"metric": "accuracy", "min": 0.5}]},
]


def sound_table(random, size=90):
    rows = range(size)
    p = [round(random.random(), random.choice([0, 1, 6])) for _ in rows]
    return {
        "y": [int(random.random() < chance) for chance in p],
        "d": [random.randrange(2) for _ in rows],
        "p": p,
        "q": [1 - chance for chance in p],
        "x": [round(random.expovariate(0.2), 2) for _ in rows],
        "k": [random.choice([0, 1, 1, 5, 10**9]) for _ in rows],
        "g": [random.choice("aabc") for _ in rows],
        "h": [random.choice("abc") for _ in rows],
        "t": [f"2024-0{random.randint(1, 5)}-15" for _ in rows],
        **{name: [random.randrange(2) for _ in rows] for name in "uv"},
    }


def odd_table(random):
    size = random.choice([0, 1, 2, 3, 12, 40, 40, 90])
    columns = sound_table(random, size)
    for name in random.sample(list(columns), random.randrange(4)) if size else ():
        odd, share = random.choice([*ODD_CELLS, columns[name][0]]), random.choice([0.05, 0.5, 1])
        columns[name] = [odd if random.random() < share else cell for cell in columns[name]]
    return columns


def any_table(random):
    """Often sound, so that the table's own faults do not hide the oddity that is being tried."""
    return sound_table(random) if random.random() < 0.6 else odd_table(random)


def sound_config(random):
    settings = {"scripts": False, **random.choice(MODELS)}
    for extra in random.sample(EXTRAS, random.randrange(4)):
        settings |= extra
    return settings


def with_one_odd_value(random, value):
    if isinstance(value, dict) and value and random.random() < 0.9:
        key = random.choice(list(value))
        return value | {key: with_one_odd_value(random, value[key])}
    if isinstance(value, list) and value and random.random() < 0.7:
        return [with_one_odd_value(random, value[0]), *value[1:]]
    return random.choice(ODD_VALUES)


def as_csv(columns, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()


def report(folder, seed, *source, **settings):
    """Whether it was audited."""
    with suppress(AuditError):
        audit = forwhom.audit(*source, **settings)
        repr(audit)
        audit.save(folder / "results.json")
        json.loads((folder / "results.json").read_bytes(), parse_constant=pytest.fail)
        if seed % 10 == 0:  # drawing takes longer than all the rest
            audit.save(folder / "report.html")
        return True
    return False


def audit_odd_table(folder, seed):
    random = Random(seed)
    columns, settings = odd_table(random), sound_config(random)
    if random.random() < 0.5:
        return report(folder, seed, pd.DataFrame(columns), **settings)
    (folder / "a.csv").write_bytes(as_csv(columns, random.choice(",;\t")))
    return report(folder, seed, data=folder / "a.csv", **settings)


def audit_odd_configs(folder, seed):
    random = Random(seed)
    (folder / "a.csv").write_bytes(as_csv(any_table(random)))
    sound = {"data": {"path": "a.csv", "encoding": "utf-8", "separator": ","}, **sound_config(random)}
    audited = []
    for attempt in range(5):
        (folder / "audit.yaml").write_text(yaml.safe_dump(with_one_odd_value(random, sound)))
        audited.append(report(folder, 1 + attempt, folder / "audit.yaml"))
    return any(audited)


def audit_damaged_file(folder, seed):
    random = Random(seed)
    frame = pd.DataFrame(any_table(random)).astype(str)
    suffix, write = random.choice(
        [
            ("csv", frame.to_csv),
            ("csv.gz", frame.to_csv),
            ("csv.zip", frame.to_csv),
            ("parquet", frame.to_parquet),
            ("xlsx", frame.replace("[\0\x1b\uffff]", "", regex=True).to_excel),
            ("jsonl", lambda path: frame.to_json(path, orient="records", lines=True)),
        ]
    )
    write(path := folder / f"a.{suffix}")
    content = path.read_bytes()
    start = random.randrange(len(content))
    rest = content[start + random.choice([0, 1, 20, len(content)]) :]
    path.write_bytes(content[:start] + random.choice([b"", b'"', b",", b"\n", b"\xff", b"\0"]) + rest)
    return report(folder, 1, data=path, label="y", score="p", groups=["g"])


def audit_from_starter(folder, seed):
    random = Random(seed)
    names = ["label", "pred", "score", "class", "age", "split", "fold", "y_true", "p_1", "p_0", *ODD_CELLS]
    columns = {
        random.choice(names)
        if random.random() < 0.3
        else {"y": "label", "p": "score"}.get(name, name): column
        for name, column in any_table(random).items()
        if random.random() < 0.9
    }
    (folder / "a.csv").write_bytes(as_csv(columns))
    with suppress(AuditError):
        write_starter(folder / "a.csv", folder / "audit.yaml")
        assert yaml.load((folder / "audit.yaml").read_bytes(), yaml.BaseLoader)["data"] == "a.csv"
        return report(folder, 1, folder / "audit.yaml")
    return False


@pytest.mark.parametrize(
    ("cells", "settings"),
    [
        ({"p": [1e-320] * 90}, {"score": "p"}),
        ({}, {"score": "p", "min_group_size": 10**400}),
        ({"k": [0] * 90}, {"fit": {"features": ["x"]}, "cluster": "h", "count": "k"}),
    ],
)
def test_oddities_that_few_seeds_reach(tmp_path, cells, settings):
    frame = pd.DataFrame(sound_table(Random(0)) | cells)
    assert report(tmp_path, 1, frame, label="y", groups=["g"], **settings) == ("p" in cells)


@pytest.mark.parametrize(
    ("attempt", "least_audited"),
    [
        (audit_odd_table, 0.4),
        (audit_odd_configs, 0.08),
        (audit_damaged_file, 0.08),
        (audit_from_starter, 0.15),
    ],
)
def test_each_is_audited_or_refused_and_not_all_are_refused(tmp_path, attempt, least_audited):
    audited = 0
    for seed in SEEDS:
        print("seed", seed)  # the last one printed is the one that failed
        (folder := tmp_path / str(seed)).mkdir()
        audited += attempt(folder, seed)
    assert least_audited <= audited / len(SEEDS) < 1
