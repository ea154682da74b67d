"""The figures that `metrics` asks for."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from chunked import assert_same, drawn
from helpers import audited, calibrated
from oracles import logistic
from scipy import optimize, special, stats
from sklearn import metrics
from test_report import Parsed

import forwhom
from forwhom import AuditError
from forwhom.engine import resampling
from forwhom.results.index import Index
from forwhom.sources import loading

BINARY = {"label": "y", "score": "p", "groups": ["g"], "recalibrate": False}
BUILT_IN = ["ks", "calibration_slope", "calibration_intercept", "net_benefit"]
LATENCY = {"mean": "Latency", "better": "lower"}


def sample(rows=1200):
    """For `b`, the probabilities are too extreme and the answers slow."""
    frame, random = calibrated(rows), np.random.default_rng(1)
    latency = random.gamma(4, 10 + 10 * (frame.g == "b"))
    return frame.assign(
        p=special.expit(special.logit(frame.p) * (1 + 1.5 * (frame.g == "b"))),
        Latency=np.where(random.random(rows) < 0.2, np.nan, latency),
        w=random.integers(1, 4, rows),
        site=np.arange(rows) // 10,
    )


def error_rate(y_true, y_pred, sample_weight=None):
    return np.average(y_true != y_pred, weights=sample_weight)


@pytest.fixture(autouse=True)
def few_replicates(monkeypatch):
    monkeypatch.setattr(resampling, "MOST_REPLICATES", 60)


@pytest.mark.parametrize("key", ["weight", "count"])
def test_values_match_other_libraries(key):
    frame = sample()
    index = audited(frame, metrics=[*BUILT_IN, LATENCY, error_rate], threshold=0.2, **BINARY, **{key: "w"})
    for group, rows in (({}, frame), ({"g": "b"}, frame[frame.g == "b"])):
        rows = rows.loc[rows.index.repeat(rows.w)]
        odds, d = special.logit(rows.p), rows.p >= 0.2
        expected = {
            "ks": stats.ks_2samp(rows.p[rows.y == 0], rows.p[rows.y == 1], method="asymp").statistic,
            "calibration_slope": logistic(1e12, tol=1e-10).fit(odds.to_frame(), rows.y).coef_[0, 0],
            "calibration_intercept": optimize.brentq(
                lambda at, y, x: (y - special.expit(x + at)).sum(), -5, 5, (rows.y, odds)
            ),
            "net_benefit": (d * rows.y).mean() - (d * (1 - rows.y)).mean() / 4,
            "latency": rows.Latency.mean(),
            "error_rate": (d != rows.y).mean(),
        }
        assert {key: index.metric(key, group)["value"] for key in expected} == pytest.approx(
            expected, abs=1e-5
        )
    assert index.baseline("net_benefit") == pytest.approx(
        np.average(frame.y - (1 - frame.y) / 4, weights=frame.w)
    )


def test_they_apply_only_on_request_and_a_gate_is_one():
    assert not set(BUILT_IN) & set(audited(sample(200), **BINARY).definitions)
    index = audited(sample(), gates=[{"metric": "KS", "min": 0.2}], **BINARY)
    assert (set(BUILT_IN) & set(index.definitions), index.table("gates")[0]["status"]) == ({"ks"}, "pass")


def test_they_reach_gaps_gates_and_every_output_as_text(tmp_path):
    name = "<b>|Lag*"
    asked = [*BUILT_IN, LATENCY | {"name": name}, {"function": error_rate, "better": "lower"}]
    gates = [{"metric": name, "each": "g", "max": 60}, {"metric": "error_rate", "max": 0.5}]
    audit = forwhom.audit(sample(), metrics=asked, gates=gates, scripts=False, **BINARY)
    index = Index(audit.results)
    verdicts = [index.gap(key, {"g": "b"})["verdict"] for key in ("calibration_slope", name.lower(), "ks")]
    assert (verdicts, audit.exit_code) == (["gap", "gap", "unclear"], 3)
    report, card, saved, *_ = (
        audit.save(**{kind: tmp_path / file})[0]
        for kind, file in {"html": "r.html", "card": "c.md", "json": "r.json", "summary": "s.md"}.items()
    )
    assert f"{name} is worse for cases where g is “b”" in Parsed(report.read_text("utf-8")).text
    assert name.lower() in [one.get("metric") for one in index.table("findings") if one["lead"]]
    assert all(f"| {label} |" in card.read_text("utf-8") for label in ("KS statistic", "Calibration slope"))
    assert "function" not in json.loads(saved.read_text("utf-8"))["config"]["metrics"][-1]
    assert {row["name"][0] for row in audit.chart("net_benefit", "g").to_dict()["datasets"]["rows"]} == {
        "a",
        "b",
    }


@pytest.mark.parametrize(
    "p", [[0.1, 0.2, 0.7, 0.8], [0.1, 0.5, 0.5, 0.8], [0.8, 0.7, 0.2, 0.1], [0.3] * 4, [0, 0, 1, 1]]
)
def test_no_slope_exists_under_separation(p):
    index = audited(
        {"y": [0, 0, 1, 1] * 10, "p": p * 10, "g": ["a"] * 20 + ["b"] * 20}, metrics=BUILT_IN, **BINARY
    )
    assert "do not overlap" in index.metric("calibration_slope")["undefined"]
    assert index.gap("calibration_slope", {"g": "b"})["verdict"] is None


@pytest.mark.parametrize("shift", [0.0, 0.5, 1.5])
def test_intervals_hold_in_many_small_groups(shift):
    random = np.random.default_rng(0)
    y = random.random(18_000) < 0.3
    score = random.normal(shift * y)
    p = special.expit(special.logit(0.3) + shift * score - shift**2 / 2) if shift else special.expit(score)
    index = audited(
        {"y": y, "p": p, "g": np.arange(len(y)) // 60},
        metrics=BUILT_IN[:2],
        **BINARY | {"groups": {"g": {"bins": False}}},
    )
    for key, truth in {"ks": 2 * special.ndtr(shift / 2) - 1, "calibration_slope": 1.0 * bool(shift)}.items():
        found = pd.DataFrame(one for one in index.within("metrics", ["g"]) if one["metric"] == key).dropna(
            subset="value"
        )
        assert ((found.low <= truth) & (truth <= found.high)).mean() >= 0.93
        assert key != "ks" or found.value.mean() > truth + 0.03
        assert not [one for one in index.table("gaps") if one["metric"] == key and one["verdict"] == "gap"]


@pytest.mark.parametrize(
    "settings", [{}, {"weight": "w"}, {"count": "w"}, {"cluster": "person"}, {"threshold": {"recall": 0.9}}]
)
def test_a_function_gets_about_the_interval_of_its_built_in_twin(settings):
    frame = sample().assign(person=range(1200))
    frame = pd.concat([frame] * 3) if "cluster" in settings else frame
    index = audited(frame, metrics=error_rate, **BINARY, **settings)
    own, twin = (index.metric(key) for key in ("error_rate", "accuracy"))
    assert own["high"] - own["low"] == pytest.approx(twin["high"] - twin["low"], rel=0.35)


def test_scikit_learns_functions_get_the_output_that_they_name(monkeypatch):
    monkeypatch.setattr(resampling, "MOST_REPLICATES", 40)
    frame = sample(300)
    index = audited(
        frame, label="y", score="p", metrics=[metrics.roc_auc_score, partial(metrics.fbeta_score, beta=2)]
    )
    assert index.metric("roc_auc_score")["value"] == pytest.approx(index.metric("auc")["value"])
    assert index.metric("fbeta_score")["value"] == pytest.approx(
        metrics.fbeta_score(frame.y, frame.p >= 0.5, beta=2)
    )


@pytest.mark.parametrize("cluster", [False, "site"])
def test_a_function_that_fails_or_never_varies_in_a_group_claims_nothing_there(cluster, tmp_path):
    def picky(y_true, y_pred):
        return error_rate(y_true, y_pred) + 0 / int(y_true.sum())

    frame = sample(400)
    frame.loc[:19, ["g", "y"]], frame.loc[20:39, ["g", "y", "p"]] = ("none", 0), ("right", 1, 0.9)
    audit = forwhom.audit(frame, metrics=picky, cluster=cluster, **BINARY)
    index = Index(audit.results)
    assert "gives no number" in index.metric("picky", {"g": "none"})["undefined"]
    assert (index.metric("picky", {"g": "right"})["high"], index.gap("picky", {"g": "right"})["verdict"]) == (
        None,
        "unclear",
    )
    audit.save(card=tmp_path / "card.md")


@pytest.mark.parametrize(
    ("world", "settings"),
    [
        ("binary", {"score": "p", "metrics": [*BUILT_IN, {"mean": "q"}, error_rate], "cluster": "person"}),
        ("regression", {"task": "regression", "prediction": "d", "metrics": [{"mean": "e"}], "weight": "w"}),
        ("multiclass", {"task": "multiclass", "prediction": "d", "metrics": [{"mean": "w"}]}),
    ],
)
def test_streamed_means_add_up_and_a_function_says_that_it_sampled(world, settings, monkeypatch, tmp_path):
    frame = drawn(world, 1500)
    (
        frame.assign(d=frame.y.sample(frac=1, random_state=0).to_numpy()) if "d" not in frame else frame
    ).to_parquet(path := tmp_path / "data.parquet")
    settings = {"data": path, "label": "y", "groups": ["g"], **settings}
    whole = forwhom.audit(**settings).results
    monkeypatch.setattr(loading, "MOST_HELD_VALUES", 6000)
    assert_same(forwhom.audit(**settings).results, whole, but=["binning_error"])
    if world == "binary":
        monkeypatch.setattr(resampling, "MOST_SAMPLED_IN_CELL", 500)
        index = Index(forwhom.audit(**settings).results)
        assert 400 < index.metric("error_rate")["n"] < 600
        assert "random sample" in index.definitions["error_rate"]["definition"]


def test_the_mean_of_a_few_values_is_not_shown():
    frame = sample(200)
    frame["Latency"] = frame.Latency.where((frame.g == "a") | (frame.index < 10))
    figure = audited(frame, metrics=LATENCY, **BINARY).metric("latency", {"g": "b"})
    assert (figure["value"], figure["undefined"]) == (None, "fewer than 10 cases have a value")


def test_a_columns_mean_is_paired_with_the_baselines(tmp_path):
    frame, settings = sample(), {"metrics": [LATENCY, *BUILT_IN], **BINARY}
    (path,) = forwhom.audit(frame, **settings).save(tmp_path / "old.json")
    gates = [[{"metric": "latency", "max_drop": limit}] for limit in (0.5, 1.5)]
    slower = frame.assign(Latency=frame.Latency + 1)
    assert [forwhom.audit(slower, baseline=path, gates=one, **settings).exit_code for one in gates] == [3, 0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metrics": "calibration_slop"}, "no metric.*calibration_slope"),
        ({"metrics": [{"function": "math.sqrt"}]}, "never names code"),
        ({"metrics": [lambda y, d: 1]}, "Give the function a name"),
        ({"metrics": ["ks", "KS"]}, "Two are called"),
        ({"metrics": [{"mean": "w", "name": "cost"}]}, "built-in key"),
        ({"metrics": [{"mean": "g"}]}, "not a number"),
        ({"metrics": "net_benefit", "threshold": {"top": 9}}, "no budget"),
        ({"metrics": "calibration_slope", "score_is": "rank"}, "probabilities"),
        ({"metrics": metrics.confusion_matrix}, "must return one number"),
        (
            {"metrics": {"function": metrics.f1_score, "takes": "score"}},
            "fails on the outcomes and the scores",
        ),
        ({"metrics": {"function": lambda y, d: 1, "name": "one"}, "weight": "w"}, "no `sample_weight`"),
    ],
)
def test_refusals_name_the_cause(settings, message):
    with pytest.raises(AuditError, match=message):
        forwhom.audit(sample(100), **BINARY | settings)
