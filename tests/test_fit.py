"""`fit`, against scikit-learn's own pipelines and model selection."""

import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, audited, kinds
from oracles import logistic
from sklearn.linear_model import Ridge
from sklearn.metrics import brier_score_loss, log_loss, mean_squared_error, roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import forwhom
from forwhom import AuditError
from forwhom.fitting.features import Feature, encoded
from forwhom.fitting.problem import Problem
from forwhom.fitting.validation import _dealt
from forwhom.results.index import Index
from forwhom.tallies.mass import Mass

TRAIN = {"split": "train"}


def sample(rows=400, seed=0):
    """`y` is a class and `v` a cubic, both of `a` and `b`."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    return pd.DataFrame(
        {
            "a": a,
            "b": 100 + 20 * b,
            "y": (a + b + random.logistic(size=rows) > 0).astype(int),
            "v": a**3 - a + b + random.normal(size=rows),
            "split": np.where(np.arange(rows) % 4, "train", "test"),
        }
    )


def fit(frame, features=("a", "b"), label="y", settings=None, **keys):
    task = {"task": "regression"} if label == "v" else {}
    return audited(frame, label=label, fit={"features": list(features), **keys}, **task, **settings or {})


def parts_of(truth, classes, parts=5):
    return _dealt(Problem("tree", [], np.asarray(truth), classes, Mass.of(np.ones(len(truth)))), parts)[1]


def test_the_course_model_is_reproduced():
    frame = pd.read_csv(ROOT / "examples/driver_acceptance.csv")
    features = ["neighborhood", "is_night", "trip_distance_mi", "rider_rating"]
    index = fit(frame, features, "accepted", estimator="logistic", grid={"C": 1e6}, train=TRAIN)
    test = frame[frame.split == "test"]  # pred_prob comes from R's glm
    assert index.metric("log_loss")["value"] == pytest.approx(
        log_loss(test.accepted, test.pred_prob), abs=1e-5
    )
    assert index.metric("auc")["value"] == pytest.approx(
        roc_auc_score(test.accepted, test.pred_prob), abs=1e-4
    )
    assert index.results["data"]["left_out"] == {"training": 3500}
    assert (index.results["data"]["rows_read"], index.model["model"]) == (5000, "logistic")


def test_errors_of_each_candidate_match_cross_validate():
    frame = sample()
    index = fit(frame, estimator="logistic", grid={"C": [1, 0.01]})
    for found, c in zip(index.table("fit_candidates"), [0.01, 1], strict=True):
        scores = cross_validate(
            make_pipeline(StandardScaler(), logistic(c, tol=1e-8)),
            frame[["a", "b"]],
            frame.y,
            cv=PredefinedSplit(parts_of(frame.y, 2)),
            scoring="neg_brier_score",
            return_train_score=True,
        )
        assert found["settings"] == {"C": c}
        assert found["validation_error"] == pytest.approx(-scores["test_score"].mean(), abs=1e-6)
        assert found["training_error"] == pytest.approx(-scores["train_score"].mean(), abs=1e-6)
        assert found["se"] == pytest.approx(scores["test_score"].std(ddof=1) / 5**0.5, abs=1e-6)
    always_the_rate = brier_score_loss(frame.y, np.full(len(frame), frame.y.mean()))
    assert index.table("fit")[0]["baseline_error"] == pytest.approx(always_the_rate)


def test_nested_predictions_match_a_grid_search_inside_each_fold():
    frame, grid = sample(60), {"alpha": [10, 3, 1, 0.3], "degree": [3, 4]}
    x, part = frame[["a", "b"]].to_numpy(), parts_of(frame.v, 0, 4)
    model = make_pipeline(StandardScaler(), PolynomialFeatures(include_bias=False), StandardScaler(), Ridge())
    names = {"ridge__alpha": grid["alpha"], "polynomialfeatures__degree": grid["degree"]}
    predicted, choices = np.empty(len(frame)), set()
    for fold in range(4):
        rest = part != fold
        search = GridSearchCV(model, names, cv=PredefinedSplit(part[rest]), scoring="neg_mean_squared_error")
        predicted[~rest] = search.fit(x[rest], frame.v[rest]).predict(x[~rest])
        choices.add(search.best_index_)
    assert len(choices) > 1
    index = fit(frame, label="v", estimator="ridge", grid=grid, folds=4)
    assert index.metric("mse")["value"] == pytest.approx(mean_squared_error(frame.v, predicted))


@pytest.mark.parametrize("keys", [{}, {"folds": 2}, {"train": TRAIN}])
def test_memorising_noise_gains_nothing_and_is_named_overfitting(keys):
    frame = sample(1200).assign(y=np.random.default_rng(5).integers(0, 2, 1200))
    index = fit(frame, estimator="tree", grid={"max_depth": [60, "none"]}, **keys)
    assert index.metric("accuracy")["value"] < 0.58
    assert "overfitting" in kinds(index)


def test_audited_rows_play_no_part_in_the_choice():
    frame = sample()
    spoilt = frame.copy()
    spoilt.loc[frame.split == "test", ["a", "y"]] = [1e6, 0]
    first, second = (fit(rows, train=TRAIN) for rows in (frame, spoilt))
    assert first.table("fit_candidates") == second.table("fit_candidates")


def test_encoding_learns_from_training_rows_alone():
    numbers = np.array([1, 3, np.nan, 1000, np.nan])
    features = [
        Feature("x", numbers, np.isnan(numbers)),
        Feature("c", np.array([0, 1, 0, 2, 1]), np.zeros(5, bool), 3),
    ]
    expected = [[-1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 1, 0], [998, 0, 0, 0], [0, 1, 0, 1]]
    assert encoded(features, np.array([1.0, 1, 1, 0, 0]), 1).tolist() == expected


def test_folds_are_stratified():
    truth = np.repeat([0, 1, 2], [85, 10, 5])
    assert pd.crosstab(parts_of(truth, 3), truth).to_numpy().tolist() == [[17, 2, 1]] * 5


def test_under_and_overfitting_settings_are_named():
    index = fit(sample(300), label="v", estimator="ridge", grid={"degree": [12, 3, 1], "alpha": 1e-6})
    assert [one["verdict"] for one in index.table("fit_candidates")] == ["underfits", "chosen", "overfits"]
    assert not kinds(index) & {"underfitting", "overfitting"}


def test_a_grid_that_ends_too_soon_or_learns_nothing_is_underfitting():
    def parameter(index):
        return next(
            found["parameter"] for found in index.table("findings") if found["kind"] == "underfitting"
        )

    assert parameter(fit(sample(), label="v", estimator="ridge", grid={"degree": [1, 3]})) == "degree"
    assert parameter(fit(sample(), estimator="logistic", grid={"C": 1e-6})) is None


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize(
    ("estimator", "grid"),
    [("tree", {"max_depth": 4}), ("forest", {"n_estimators": 5}), ("boosting", {"max_iter": 15})],
)
def test_every_estimator_beats_the_mean_and_repeats_itself(task, estimator, grid):
    frame = sample(200)
    frame["t"] = {
        "binary": frame.a > 0,
        "multiclass": np.digitize(frame.a, [-0.5, 0.5]),
        "regression": frame.a,
    }[task]
    first, second = (
        fit(frame, label="t", settings={"task": task}, estimator=estimator, grid=grid, folds=2)
        for _ in range(2)
    )
    assert first.results == second.results
    assert first.table("fit_candidates")[0]["validation_error"] < first.table("fit")[0]["baseline_error"] / 2


def test_a_class_that_training_lacks_gets_no_probability():
    frame = sample().assign(t=lambda rows: np.where(rows.a > 0, "high", "low"))
    frame.loc[[0, 4], "t"] = "alone"
    index = fit(frame, label="t", settings={"task": "multiclass"}, train=TRAIN)
    assert index.metric("recall", of_class="alone")["value"] == 0
    assert index.metric("recall", of_class="low")["value"] > 0.9


def test_counts_and_weights_fit_the_model_of_repeated_rows():
    frame = sample(120).assign(k=np.arange(120) % 3 + 1)
    keys = {"estimator": "logistic", "grid": {"C": 0.1}, "train": TRAIN}
    repeated = fit(frame.loc[frame.index.repeat(frame.k)], **keys).metric("brier")["value"]
    counted = fit(frame, settings={"count": "k"}, **keys)
    assert counted.metric("brier")["value"] == pytest.approx(repeated, abs=1e-6)
    assert counted.table("fit")[0]["cases"] == frame.k[frame.split == "train"].sum()

    train, test = frame[frame.split == "train"], frame[frame.split == "test"]
    weight = train.k / train.k.mean()
    model = make_pipeline(StandardScaler(), logistic(0.1, tol=1e-8))
    model.fit(
        train[["a", "b"]],
        train.y,
        standardscaler__sample_weight=weight,
        logisticregression__sample_weight=weight,
    )
    expected = brier_score_loss(test.y, model.predict_proba(test[["a", "b"]])[:, 1], sample_weight=test.k)
    weighted = fit(frame.assign(k=frame.k * 1000), settings={"weight": "k"}, **keys)
    assert weighted.metric("brier")["value"] == pytest.approx(expected, abs=1e-6)


def test_counted_cases_are_shared_among_folds_and_give_the_noise_floor():
    cells = {"a": [0, 0, 1, 1] * 2, "y": [0, 1] * 4, "k": [800, 200, 200, 800] * 2}
    frame = pd.DataFrame(cells | {"split": ["train"] * 4 + ["test"] * 4})
    index = fit(frame, ["a"], settings={"count": "k"}, estimator="tree", grid={"max_depth": 1}, train=TRAIN)
    assert index.table("fit_candidates")[0]["validation_error"] == pytest.approx(0.8 * 0.2, abs=0.002)
    assert index.table("fit")[0]["noise_floor"] == pytest.approx(0.8 * 0.2 * 1000 / 999)


def test_where_narrows_training_except_on_the_column_of_train():
    frame = sample().assign(city=np.repeat(["Leeds", "York"], 200))
    index = fit(frame, settings={"where": {"city": "York", "split": "test"}}, train=TRAIN)
    assert index.results["data"]["left_out"] == {"where": 200, "training": 150}
    assert index.table("fit_candidates") == fit(frame[200:], train=TRAIN).table("fit_candidates")


def test_gaps_in_features_are_filled_and_other_faults_keep_their_reason():
    frame = sample().assign(w=1.0)
    frame.loc[:9, "a"], frame.loc[20:22, "y"], frame.loc[30:31, "w"] = np.nan, np.nan, 0
    index = fit(frame, settings={"weight": "w"})
    assert index.results["data"]["left_out"] == {"missing_label": 3, "zero_weight": 2}
    assert [one["missing"] for one in index.table("fit_features")] == [10, 0]


def test_codes_can_be_categories_and_threshold_applies():
    frame = sample().assign(code=np.arange(400) % 3, padded=["01", "02"] * 200)
    index = fit(frame, ["a", "code", "padded"], settings={"threshold": 0.3}, categorical="code")
    assert [one["categories"] for one in index.table("fit_features")] == [None, 3, 2]
    assert index.model["threshold"] == 0.3


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"estimator": "os.system"}, "fit.estimator.*'logistic'"),
        ({"estimator": "ridge"}, "cannot predict classes. Write `logistic`"),
        ({"grid": {"C": 1}}, "Add the `estimator`"),
        ({"estimator": "tree", "grid": {"maxdepth": 1}}, "Did you mean 'max_depth'"),
        ({"estimator": "tree", "grid": {"max_depth": [2.5]}}, "cannot be 2.5. Give it whole numbers"),
        ({"estimator": "tree", "grid": {"max_depth": ["deep"]}}, "max_depth` is 'deep'"),
        ({"estimator": "tree", "grid": {"max_depth": []}}, "is empty"),
        ({"estimator": "tree", "grid": {"max_depth": list(range(1, 52))}}, "51 combinations"),
        ({"folds": 21}, "fit.folds"),
        ({"features": ["a", "Y"]}, "which is the `label`"),
        ({"features": ["a", "A"]}, "named twice"),
        ({"features": ["typo"]}, "data row 8: 'n/k' is not a number"),
        ({"categorical": ["v"]}, "to `features` too"),
        (
            {"features": ["a", "b", "v", "k"], "estimator": "logistic", "grid": {"degree": 15}},
            "3,875 columns",
        ),
        ({"train": {"split": ["train", "test"]}}, "leaves no row"),
        ({"train": {"split": "trian"}}, "Did you mean 'train'"),
        ({"train": {"y": "1"}}, "is the outcome of every row"),
        ({"train": {"typo": "n/k"}}, "needs 10"),
        ({"settings": {"count": "k"}}, "Add `fit.train`"),
        ({"train": TRAIN, "settings": {"recalibrate": {"train": TRAIN}}}, "share rows"),
        ({"label": "v", "settings": {"threshold": 0.5}}, "`threshold`"),
    ],
)
def test_bad_settings_say_what_to_fix(keys, words):
    frame = sample(100).assign(k=2, typo=lambda rows: rows.a.astype(str).mask(rows.index == 7, "n/k"))
    with pytest.raises(AuditError, match=words):
        fit(frame, **keys)


def test_an_audit_without_fit_never_imports_its_libraries():
    code = "import sys, forwhom.pipeline; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_example_data_is_what_its_script_writes(tmp_path):
    runpy.run_path(str(ROOT / "examples/write_bundled.py"))["write"](tmp_path)
    for name in ("iris.csv", "diabetes.csv"):
        assert (tmp_path / name).read_text() == (ROOT / "examples" / name).read_text()


@pytest.mark.parametrize(
    ("name", "metric", "low", "high"), [("iris", "accuracy", 0.93, 1), ("diabetes", "r2", 0.45, 0.52)]
)
def test_examples_run_and_chart_the_choice(name, metric, low, high, tmp_path):
    audit = forwhom.audit(ROOT / f"configs/{name}.yaml", scripts=False)
    assert low < Index(audit.results).metric(metric)["value"] < high
    audit.save(tmp_path / "report.html", json=tmp_path / "results.json")
    assert forwhom.api.load(tmp_path / "results.json").results["fit"] == audit.results["fit"]
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ">chosen</text>" in html
    assert "nested cross-validation" in html
    audit.chart("validation").to_dict(validate=True)
