"""Every kind of frame gives the same figures, and is left as it was."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import forwhom
from forwhom import AuditError

COLUMNS = {"y": [1, 0, 1, 0, None], "p": [0.9, 0.6, 0.4, 0.1, 0.5], "g": ["a", "a", "b", None, "b"]}
SETTINGS = {"label": "y", "score": "p", "groups": ["g"], "min_group_size": 1}
FRAMES = {
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "object": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "categorical": lambda: pd.DataFrame(COLUMNS).astype("category"),
    "nullable": lambda: pd.DataFrame(COLUMNS).astype({"y": "boolean", "p": "Float32", "g": "string"}),
    "Arrow-backed": lambda: pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
    "sparse": lambda: pd.DataFrame(COLUMNS).astype({"y": pd.SparseDtype(float), "p": pd.SparseDtype(float)}),
    "mixed": lambda: pd.DataFrame(
        COLUMNS | {"y": [True, "no", 1, 0.0, None], "p": [0.9, "60%", 0.4, 0.1, 1]}
    ),
    "group in the index": lambda: pd.DataFrame(COLUMNS).set_index("g"),
    "repeated index": lambda: pd.DataFrame(COLUMNS, index=[3, 3, 1, 1, 0]),
    "Polars": lambda: pl.DataFrame(COLUMNS),
    "Polars categorical": lambda: pl.DataFrame(COLUMNS).cast({"g": pl.Categorical, "p": pl.Float32}),
    "Polars enum": lambda: pl.DataFrame(COLUMNS).cast({"g": pl.Enum(["unused", "b", "a"])}),
    "Polars lazy": lambda: pl.LazyFrame(COLUMNS),
    "Arrow": lambda: pa.table(COLUMNS),
    "Arrow in slices": lambda: pa.concat_tables([pa.table(COLUMNS)[:2], pa.table(COLUMNS)[2:]]),
    "Arrow views": lambda: pa.table(COLUMNS | {"g": pa.array(COLUMNS["g"], pa.string_view())}),
    "Arrow batch": lambda: pa.record_batch(COLUMNS),
    "dict": lambda: dict(COLUMNS),
    "dict of Series": lambda: dict(pd.DataFrame(COLUMNS, index=[3, 3, 1, 1, 0]).items()),
}


def sizes(frame, **settings):
    records = forwhom.audit(frame, **SETTINGS | settings).results["metrics"]
    return {one["group"]["g"]: one["value"] for one in records if one["metric"] == "n" and one["group"]}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_every_kind_of_frame(make):
    results = forwhom.audit(make(), **SETTINGS).results
    values = {(one["metric"], *one["group"].values()): one["value"] for one in results["metrics"]}
    assert values["brier",] == pytest.approx((0.1**2 + 0.6**2 + 0.6**2 + 0.1**2) / 4, abs=1e-12)
    assert (values["n", "a"], values["n", "b"], values["n", "(missing)"]) == (2, 1, 1)
    assert results["data"]["left_out"] == {"missing_label": 1}


def test_a_frame_is_never_changed():
    frame = pd.DataFrame(COLUMNS).assign(w=[1.0, np.nan, 2, 3, 4])
    before = frame.copy(deep=True)
    forwhom.audit(frame, weight="w", **SETTINGS)
    pd.testing.assert_frame_equal(frame, before)


def test_the_digest_follows_the_values_and_not_the_library():
    def digest(frame):
        return forwhom.audit(frame, **SETTINGS).results["data"]["sha256"]

    assert len({digest(FRAMES[kind]()) for kind in ("pandas", "Polars", "Arrow in slices")}) == 1
    assert digest(COLUMNS | {"g": ["a", "b", "b", None, "b"]}) != digest(COLUMNS)


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        (pd.cut([1, 2, 7, 8, 9], [0, 5, 10]), {"(0, 5]": 2, "(5, 10]": 2}),
        (pd.PeriodIndex(["2024-01"] * 3 + ["2024-02"] * 2, freq="M"), {"2024-01": 3, "2024-02": 1}),
        ([1.0, 1.0, 2.0, np.nan, 2.0], {"1": 2, "2": 1, "(missing)": 1}),
        (
            pd.to_datetime(["2024-01-02 00:00"] * 3 + ["2024-01-02 10:00"] * 2),
            {"2024-01-02": 3, "2024-01-02 10:00:00": 1},
        ),
        ([None] * 5, {"(missing)": 4}),
    ],
)
def test_groups_are_named_as_pandas_shows_them(groups, expected):
    assert sizes(pd.DataFrame(COLUMNS).assign(g=groups)) == expected


def test_keywords_take_what_python_has_to_hand():
    frame = pd.DataFrame(COLUMNS).rename(columns={"y": 0})
    assert sizes(frame, label=0, groups=frame.columns[2:], where={0: range(2), "g": {"a"}}) == {"a": 2}


def test_a_frame_can_be_joined_to_a_file(tmp_path):
    (tmp_path / "scores.csv").write_text("id,p\n2,0.2\n1,0.8\n")
    join = {"path": tmp_path / "scores.csv", "key": "id"}
    results = forwhom.audit(
        pd.DataFrame({"id": [1, 2], "y": [1, 0]}), label="y", score="p", join=join, min_group_size=1
    ).results
    assert next(one["value"] for one in results["metrics"] if one["metric"] == "auc") == 1


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (np.zeros((3, 3)), "Cannot audit a ndarray"),
        (pd.Series([1]), "Series"),
        (pd.DataFrame(), "no columns at all"),
        (pd.DataFrame(COLUMNS).iloc[:0], "no rows"),
        (pd.DataFrame(COLUMNS).assign(p=[[0.1, 0.9]] * 5), "column 'p' holds list"),
        (COLUMNS | {"p": [0.5]}, "one length"),
        (
            dict(pd.DataFrame(COLUMNS).items()) | {"p": pd.Series(COLUMNS["p"]).sort_values()},
            "'y' and 'p' have different indexes",
        ),
    ],
)
def test_what_is_no_table_is_refused(frame, words):
    with pytest.raises(AuditError, match=words):
        forwhom.audit(frame, **SETTINGS)
