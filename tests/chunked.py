"""Audits of every task that the tests of streaming and of Dask share, and a way to compare two results."""

import numpy as np
import pytest
from worlds import CLASSES, WORLDS, with_groups

GROUPS = {"groups": ["g", "h", "age"], "intersections": [["g", "h"]]}
AUDITS = {
    "binary": ("binary", {"label": "y", "score": "p", "fold": "fold"}),
    "weights and gaps in the data": (
        "binary",
        {"label": "y", "score": "q", "weight": "w", "count": "k", "where": {"split": ["a", "b"]}},
    ),
    "three models": (
        "binary",
        {"label": "y", "models": {"a": {"score": "p"}, "b": {"score": "q"}, "c": {"score": "rank"}}},
    ),
    "recalibrated": ("binary", {"label": "y", "score": "q", "recalibrate": {"train": {"split": "c"}}}),
    "people": (
        "binary",
        {
            "label": "y",
            "models": {"a": {"score": "p"}, "b": {"score": "q"}},
            "cluster": "person",
            "weight": "w",
        },
    ),
    "classes at a few sites": (
        "multiclass",
        {"label": "y", "probabilities": {name: name for name in CLASSES}, "cluster": "site"},
    ),
    "numbers by person": (
        "regression",
        {"task": "regression", "label": "y", "prediction": "d", "cluster": "person"},
    ),
    "like cases by month": (
        "binary",
        {"label": "y", "score": "p", "adjust_for": ["w", "split"], "time": "seen", "cluster": "site"},
    ),
    "decisions": ("binary", {"label": "y", "prediction": "decision"}),
    "no label": ("binary", {"score": "rank"}),
    "multiclass": ("multiclass", {"label": "y", "probabilities": {name: name for name in CLASSES}}),
    "regression": (
        "regression",
        {"task": "regression", "label": "y", "models": {"a": {"prediction": "d"}, "b": {"prediction": "e"}}},
    ),
}


def drawn(world, rows, seed=1):
    random = np.random.default_rng(seed)
    frame = with_groups(random, WORLDS[world][0](random, rows)).assign(
        age=random.integers(18, 90, rows),
        w=random.gamma(2, 1, rows),
        k=random.integers(1, 4, rows),
        fold=random.integers(0, 3, rows),
        split=random.choice(list("abc"), rows),
    )
    frame = frame.assign(person=np.arange(rows) * 7 % (rows * 2 // 3), site=np.arange(rows) * 9 // rows)
    frame["seen"] = (np.datetime64("2024-01-01") + (np.arange(rows) * 11 % 180).astype("m8[D]")).astype(str)
    if world == "binary":
        q = np.where(random.random(rows) < 0.01, np.nan, (frame.p + random.random(rows)) / 2)
        return frame.assign(q=q, rank=np.log(frame.p) * 3, decision=(frame.p > 0.4).astype(int))
    return frame.assign(e=frame.d + random.normal(0, 1, rows)) if world == "regression" else frame


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def assert_same(found, expected, but=()):
    """Up to the order in which sums were taken."""
    found, expected = (
        {path: value for path, value in leaves(results) if path[-1] not in but}
        for results in (found, expected)
    )
    assert found.keys() == expected.keys()
    for path, value in expected.items():
        if found[path] != value:
            assert isinstance(value, float) and found[path] == pytest.approx(value, rel=1e-6, abs=1e-9), path
