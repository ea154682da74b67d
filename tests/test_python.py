"""Arrays, Series and estimators in place of column names, and the tables that come back."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import calibrated
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import forwhom
from forwhom import AuditError
from forwhom.render.charts.catalogue import CHARTS, OVERLAYS

FRAME = calibrated(400).assign(h=np.arange(400) % 2).set_axis(np.arange(400) * 3 + 7)
Y, P, G = FRAME.y, FRAME.p, FRAME.g
AUC_OF_B = metrics.roc_auc_score(Y[G == "b"], P[G == "b"])


def overall(audit, **whose):
    return audit.by_group(**whose).iloc[0]


@pytest.mark.parametrize(
    "make",
    [
        list,
        tuple,
        np.array,
        lambda one: one,
        lambda one: one.array,
        lambda one: pl.Series(list(one)),
        pa.array,
        lambda one: np.array(list(one))[:, None],
        lambda one: one.astype("category"),
        lambda one: one.to_frame(),
    ],
)
@pytest.mark.parametrize(
    "source",
    [None, FRAME[["h"]], pl.DataFrame(FRAME[["h"]].to_numpy()).lazy(), pa.table(FRAME), np.ones((400, 3))],
)
def test_values_stand_for_names(make, source):
    audit = forwhom.audit(source, label=make(Y), score=make(P), groups={"sex": make(G)})
    assert audit.by_group("sex").auc["b"] == pytest.approx(AUC_OF_B)


@pytest.mark.parametrize(
    ("groups", "name"),
    [
        (G, "g"),
        ([G], "g"),
        (FRAME[["g"]], "g"),
        (G.to_numpy(), "group"),
        (list(G), "group"),
        ([list(G), "h"], "group"),
        (FRAME.columns[2:], "g"),
        (np.array(["g"]), "g"),
        (pd.Series(["g", "h"]), "g"),
        (pd.Index(G), "g"),
    ],
)
def test_the_ways_to_give_groups(groups, name):
    audit = forwhom.audit(FRAME, label="y", score="p", groups=groups)
    assert audit.by_group(name).auc["b"] == pytest.approx(AUC_OF_B)


def test_a_series_neither_hides_a_named_column_nor_is_hidden_by_one():
    audit = forwhom.audit(
        FRAME, label="y", models={"old": {"score": "p"}, "new": {"score": 1 - P}}, groups=[G == "b"]
    )
    assert audit.by_group("g").auc["true"] == pytest.approx(AUC_OF_B)
    assert audit.by_group("g", model="new").auc["true"] == pytest.approx(1 - AUC_OF_B)


def test_given_groups_take_settings_and_intersections():
    groups = [{"age": np.arange(400), "g": G}, {"age": {"bins": [100]}}]
    audit = forwhom.audit(label=Y, score=P, groups=groups, intersections=[["g", "age"]])
    assert audit.by_group("age", "g").n["under 100", "b"] == (G.iloc[:100] == "b").sum()


@pytest.mark.parametrize("source", [FRAME, None])
def test_series_align_on_their_index(source):
    audit = forwhom.audit(source, label=Y, score=P.sort_values(), groups=G.sample(frac=1, random_state=0))
    assert audit.by_group("g").auc["b"] == pytest.approx(AUC_OF_B)


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (FRAME, {"score": P.reset_index(drop=True)}, "same labels"),
        (
            FRAME.set_axis(np.arange(400)[::-1]),
            {"label": "y", "score": pd.Series(P.array)},
            "only counts from 0",
        ),
        (FRAME.set_axis([1, 2] * 200), {"label": "y", "score": P.set_axis([2, 1] * 200)}, "once each"),
        (None, {"score": P.sort_values(), "groups": G.to_numpy()}, "could follow either"),
        (FRAME, {"score": P.to_numpy()[1:]}, "'score' has 399 rows"),
        (pl.DataFrame({"h": [1]}), {}, "has 400 rows, and the data frame has 1"),
        (None, {"score": np.ones((400, 2, 2))}, "shape"),
        (None, {"score": np.ones((400, 2))}, "goes under `probabilities`"),
        (None, {"groups": ["g"]}, "no column 'g'"),
        (None, {"data": __file__}, "Keep one"),
        (dd.from_pandas(FRAME), {}, "assign"),
    ],
)
def test_values_that_cannot_be_paired(source, settings, message):
    with pytest.raises(AuditError, match=message):
        forwhom.audit(source, **{"label": Y, "score": P} | settings)


def test_masked_and_absent_values_are_missing():
    audit = forwhom.audit(label=[1, None, 0, 1], score=np.ma.masked_equal([0.9, 0.5, 0.1, -1], -1))
    assert audit.results["data"]["left_out"] == {"missing_label": 1, "missing_score": 1}


def test_probabilities_as_a_matrix_a_frame_or_a_dict():
    features, y = load_iris(return_X_y=True)
    p, names = (
        LogisticRegression(max_iter=500).fit(features, y).predict_proba(features),
        np.array(list("cab")),
    )
    frame = pd.DataFrame(p, columns=names)
    forms = [{"probabilities": one} for one in (frame, frame[::-1], dict(frame.items()), pl.DataFrame(frame))]
    for form in [
        *forms,
        *({"probabilities": one, "classes": names} for one in (p, p.tolist(), np.asfortranarray(p))),
    ]:
        audit = forwhom.audit(label=pd.Series(names[y]), **form)
        assert overall(audit).log_loss == pytest.approx(metrics.log_loss(y, p))


@pytest.mark.parametrize("positive", ["left", "stayed"])
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        RidgeClassifier(),
        KNeighborsClassifier(4),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.3),
    ],
)
def test_an_estimator_gives_its_scores_classes_and_own_decisions(estimator, positive):
    y, features = Y.map({0: "left", 1: "stayed"}), FRAME[["p", "h"]]
    estimator.fit(features, y)
    found = overall(forwhom.audit(FRAME, label=y, model=estimator, positive=positive, groups=["g"]))
    has_probabilities = hasattr(estimator, "predict_proba")
    score = (
        estimator.predict_proba(features)[:, 1]
        if has_probabilities
        else estimator.decision_function(features)
    )
    assert found.auc == pytest.approx(metrics.roc_auc_score(Y, score))
    assert found.recall == pytest.approx(
        metrics.recall_score(y, estimator.predict(features), pos_label=positive)
    )


def test_estimators_of_classes_numbers_and_text():
    features, y = load_iris(return_X_y=True)
    models = {"ridge": RidgeClassifier().fit(features, y), "near": KNeighborsClassifier().fit(features, y)}
    audit = forwhom.audit(features, label=y, models=models)
    for name, model in models.items():
        assert overall(audit, model=name).accuracy == pytest.approx(model.score(features, y))
    line = LinearRegression().fit(features, y)
    assert overall(forwhom.audit(features, label=y, model=line)).r2 == pytest.approx(line.score(features, y))
    texts = pd.Series(np.where(P > 0.5, "good film", "bad film"), FRAME.index)
    reader = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, Y)
    audit = forwhom.audit(texts, label=Y, model=reader, threshold=0.01)
    assert (overall(audit).recall, audit.results["models"][0]["model"]) == (1, "LogisticRegression")


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (FRAME[["p"]], {"model": LogisticRegression()}, "not fitted"),
        (FRAME[["p"]], {"model": "logistic"}, "no `predict`"),
        (None, {"model": LogisticRegression()}, "needs its features"),
        (FRAME, {"model": LogisticRegression(), "score": "p"}, "cannot go with `score`"),
        (FRAME, {"model": LinearRegression().fit(FRAME[["p"]], FRAME[["y", "h"]])}, "several things"),
        (FRAME, {"model": KMeans(2, random_state=0).fit(FRAME[["p"]])}, "names no classes"),
    ],
)
def test_estimators_that_cannot_be_asked(source, settings, message):
    with pytest.raises(AuditError, match=message):
        forwhom.audit(source, label=Y, **settings)


def test_groups_by_metrics_is_a_plain_frame_that_keeps_groups_withheld():
    g = np.where(np.arange(400) < 3, "tiny", np.where(np.arange(400) < 40, "next", G))
    audit = forwhom.audit(label=Y, score=P, groups={"g": g})
    table = audit.by_group("g")
    assert set(table.dtypes.astype(str)) == {"int64", "float64"}
    assert table.n.to_dict() == pd.Series(g).value_counts().to_dict()
    assert table.loc["tiny"].dropna().to_dict() == {"n": 3}
    assert audit.by_group().accuracy["All", "All"] == np.mean((P >= 0.5) == Y)
    with pytest.raises(AuditError, match="no groups by 'h'"):
        audit.by_group("h")


def test_the_long_tables_can_be_grouped_and_still_hold_dicts():
    long = forwhom.audit(FRAME, label="y", score="p", groups=["g"]).metrics
    assert list(long.groupby("group").groups) == [{}, {"g": "a"}, {"g": "b"}]
    assert long[long.group == {"g": "b"}].set_index("metric").value["auc"] == pytest.approx(AUC_OF_B)
    assert long.pivot(index="group", columns="metric", values="value").n.tolist() == [400, *G.value_counts()]


def test_a_chart_by_group_shows_the_groups_or_is_refused():
    audit = forwhom.audit(label=Y, score=P, groups={"g": G.map({"a": "north", "b": "south"})})
    refused = set()
    for name in [*CHARTS, *OVERLAYS]:
        try:
            rows = str(audit.chart(name, "g").to_dict(validate=False)["datasets"])
        except AuditError as error:
            refused |= {name} if "cannot be drawn by 'g'" in str(error) else set()
        else:
            assert "south" in rows or name == "tradeoff", name
    assert "confusion" in refused and "roc" not in refused
