"""Choosing the task, reading classes, comparing models, and folds."""

import numpy as np
import pytest
from helpers import audited, calibrated
from scipy import stats
from sklearn.metrics import roc_auc_score

from forwhom import AuditError

THREE = {
    "y": ["a", "b", "c"],
    "d": ["a", "b", "b"],
    "pa": [0.8, 0.1, 0.1],
    "pb": [0.1, 0.8, 0.5],
    "pc": [0.1, 0.1, 0.4],
}


@pytest.mark.parametrize(
    ("labels", "decisions", "positive"),
    [
        (["Yes", "no "], [1, 0], None),
        ([1.0, -1.0], [True, False], None),
        (["0", "1"], ["no", "yes"], 0),
        (["Fraud", "clean"], ["fraud", "CLEAN"], "fraud"),
    ],
)
def test_the_positive_class_goes_by_name(labels, decisions, positive):
    data = {"y": labels, "d": decisions, "k": [3, 1]}
    index = audited(data, label="y", prediction="d", count="k", positive=positive)
    assert (index.metric("tp")["value"], index.metric("tn")["value"]) == (3, 1)


@pytest.mark.parametrize(
    ("data", "settings", "says"),
    [
        ({"y": ["fraud", "clean"], "p": 0.5}, {"score": "p"}, "'clean', 'fraud'. Say which is the positive"),
        ({"y": ["fraud", "clean"], "p": 0.5}, {"score": "p", "positive": "x"}, "`positive` is 'x'"),
        ({"y": ["fraud", "clean"], "d": [1, 0]}, {"prediction": "d", "positive": "fraud"}, "same two names"),
        ({"y": [-1, 0, 1], "p": 0.5}, {"score": "p"}, "has 3 values"),
        ({"y": [0, 1], "p": 0.5}, {"score": "p", "threshold": 50}, "`threshold` is 50"),
        (
            {"y": [0, 1], "p": [0.5, 7]},
            {"score": "p", "score_is": "probability"},
            "data row 2: '7.0' is outside",
        ),
        ({"y": [0, 1], "p": 0.5, "k": [1, 0.5]}, {"score": "p", "count": "k"}, "go under `weight`"),
        ({"y": [0, 1], "p": 0.5, "w": [1, -2]}, {"score": "p", "weight": "w"}, "'-2' is negative"),
        ({"y": [0, 1], "p": np.nan}, {"score": "p"}, "2 missing score"),
        (THREE, {"prediction": "d"}, "Add `task: multiclass`"),
        (THREE, {"probabilities": {"a": "pa", "b": "pb"}}, "holds 'c', but `probabilities` names only"),
        (THREE, {"probabilities": {"a": "pa", "b": "pb", "c": "pb"}}, "probabilities to 1.7, not 1"),
        (THREE | {"d": [0, 1, 1]}, {"task": "multiclass", "prediction": "d"}, "none is a class of the label"),
        (THREE, {"task": "regression", "score": "pa"}, "`score` does not apply to a regression"),
    ],
)
def test_what_cannot_be_audited_is_refused_with_its_cause(data, settings, says):
    with pytest.raises(AuditError, match=says):
        audited(data, label="y", **settings)


def test_probabilities_go_by_name_and_an_average_says_what_it_covers():
    index = audited(THREE, label="y", probabilities={"c": "pc", "a": "pa", "b": "pb"})
    assert index.metric("accuracy")["value"] == pytest.approx(2 / 3)
    precision = index.metric("macro_precision")
    assert (precision["value"], precision["covers"]) == (0.75, ["a", "b"])


def test_mape_is_undefined_with_the_count_of_zeros():
    mape = audited({"y": [0, 0, 2], "d": [1, 1, 1]}, task="regression", label="y", prediction="d").metric(
        "mape"
    )
    assert (mape["value"], mape["undefined"]) == (None, "2 true values are zero")


def test_models_are_compared_case_by_case_on_the_rows_that_all_scored():
    random = np.random.default_rng(0)
    y = random.normal(0, 1, 2000)
    old = y + random.normal(0, 1, 2000)
    new = np.where(np.arange(2000) < 100, np.nan, old + random.normal(0, 0.1, 2000))
    models = {"old": {"prediction": "old"}, "new": {"prediction": "new"}}
    index = audited({"y": y, "old": old, "new": new}, task="regression", label="y", models=models)
    oracle = stats.ttest_rel(np.abs(new - y)[100:], np.abs(old - y)[100:]).confidence_interval()
    found = index.of("comparisons", model="new")[0]
    assert (found["metric"], found["against"], index.size()) == ("mae", "old", 1900)
    assert (found["low"], found["high"]) == pytest.approx(oracle, abs=1e-4)


def test_a_paired_difference_in_accuracy_rests_on_the_cases_where_models_disagree():
    data = {"y": 1, "a": [1, 1, 0, 0], "b": [1, 0, 1, 0], "k": [5000, 40, 90, 5000]}
    index = audited(data, label="y", count="k", models={"a": {"prediction": "a"}, "b": {"prediction": "b"}})
    found = index.of("comparisons", model="b")[0]
    assert (found["difference"], found["is_real"]) == (pytest.approx(50 / 10_130), True)
    assert (found["high"] - found["low"]) / 2 == pytest.approx(1.96 * np.sqrt(130) / 10_130, rel=0.06)


def test_equally_good_models_are_seldom_told_apart():
    def is_told_apart(seed):
        random, frame = np.random.default_rng(seed + 1000), calibrated(300, seed)
        frame = frame.assign(
            **{name: (frame.p + random.normal(0, 0.1, 300)).clip(0.02, 0.98) for name in "qr"}
        )
        index = audited(
            frame, label="y", groups=["g"], recalibrate=False, models={name: {"score": name} for name in "qr"}
        )
        return any(
            record["is_real"] for record in index.table("comparisons") + index.table("group_comparisons")
        )

    assert sum(map(is_told_apart, range(60))) <= 3


def test_each_fold_gets_its_figures_and_they_get_a_mean_and_spread():
    frame = calibrated(300).assign(fold=[1, 2, 3] * 100)
    index = audited(frame, label="y", score="p", fold="fold")
    expected = [roc_auc_score(rows.y, rows.p) for _, rows in frame.groupby("fold")]
    assert [index.metric("auc", fold=fold)["value"] for fold in "123"] == pytest.approx(expected)
    (summary,) = (one for one in index.of("fold_summaries") if one["metric"] == "auc")
    assert (summary["mean"], summary["sd"]) == pytest.approx((np.mean(expected), np.std(expected, ddof=1)))
