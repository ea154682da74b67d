"""`init` goes by how the columns relate. What it guesses is right, and what it cannot tell is a blank."""

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import run
from scipy.special import expit, logit, softmax
from sklearn.metrics import log_loss, roc_auc_score

import forwhom
from forwhom import AuditError
from forwhom.starter.write import write_starter

BLANK = "???"
ROWS = 600
RANDOM = np.random.default_rng(0)
SEX = RANDOM.choice(["f", "m"], ROWS)
SMOKER, NOISE = RANDOM.integers(0, 2, (2, ROWS))
DOSE = RANDOM.normal(size=ROWS)
P = expit(1.6 * DOSE + 0.4 * SMOKER - 0.5).round(5)
Y = (RANDOM.random(ROWS) < P).astype(int)
CUT, CONFIDENCE = (P >= 0.5).astype(int), np.maximum(P, 1 - P)
OTHER_P = expit(logit(P) + RANDOM.normal(0, 0.8, ROWS)).round(5)
ESTIMATE = (45 + 10 * DOSE).round(2)
AGE = (ESTIMATE + RANDOM.normal(0, 6, ROWS)).round().astype(int)
LOGITS = RANDOM.normal(0, 1.5, (ROWS, 3))
SHARES = softmax(LOGITS, axis=1)
CLASS, LIKELIEST = (LOGITS + RANDOM.gumbel(size=(ROWS, 3))).argmax(1), LOGITS.argmax(1)
TREES = np.array(["oak", "elm", "ash"])
MANY = RANDOM.integers(0, 60, ROWS)
MANY_DECIDED = np.where(RANDOM.random(ROWS) < 0.6, MANY, RANDOM.integers(0, 60, ROWS))
GRADE = np.digitize(AGE, [33, 41, 49, 57])
DAYS = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(ROWS) % 6, "D")


def words(answers):
    return np.where(answers, "spam", "ham")


def vectors(matrix):
    return [str(row) for row in matrix.round(6).tolist()]


def columns_of(matrix, headers):
    return dict(zip(headers, matrix.T, strict=True))


@pytest.fixture
def draft(tmp_path):
    def drafted(columns):
        config = tmp_path / "audit.yaml"
        config.unlink(missing_ok=True)
        pd.DataFrame(columns).to_csv(tmp_path / "data.csv", index=False)
        write_starter(str(tmp_path / "data.csv"), config)
        keys = yaml.load(config.read_text("utf-8"), yaml.BaseLoader)
        del keys["data"]
        return keys

    return drafted


def figure(config, metric, **overrides):
    records = forwhom.audit(config, **overrides).results["metrics"]
    return next(
        one["value"] for one in records if one["metric"] == metric and not (one["group"] or one.get("class"))
    )


REGRESSION, MULTICLASS = {"task": "regression"}, {"task": "multiclass"}
SETTLED = {
    "names that say nothing": (
        {"a": NOISE, "b": CUT, "c": P, "d": Y},
        {"label": "d", "score": "c", "prediction": "b", "groups": ["a"]},
    ),
    "`label` is a cut of the score": (
        {"proba": P, "label": CUT, "bought": Y},
        {"label": "bought", "score": "proba", "prediction": "label"},
    ),
    "a cut away from the middle": (
        {"outcome": Y, "flagged": P > 0.2, "risk": P},
        {"label": "outcome", "score": "risk", "prediction": "flagged"},
    ),
    "decisions spelt otherwise than the outcome": (
        {"truth": Y, "action": words(P.round(1) >= 0.3), "risk": P.round(1)},
        {"label": "truth", "score": "risk", "threshold": "0.3"},
    ),
    "a perfect model with a named outcome": (
        {"y_true": CUT, "y_score": P},
        {"label": "y_true", "score": "y_score"},
    ),
    "confidence": (
        {"churned": Y, "prediction_label": CUT, "prediction_score": CONFIDENCE},
        {
            "label": "churned",
            "score": "prediction_score",
            "score_is": "confidence",
            "prediction": "prediction_label",
        },
    ),
    "confidence at a tuned threshold": (
        {"y": Y, "pred": P > 0.3, "sure": np.where(P > 0.3, P, 1 - P)},
        {"label": "y", "score": "sure", "score_is": "confidence", "prediction": "pred"},
    ),
    "confidence in one decision for all": (
        {"y": Y, "pred": 0 * Y, "score": 1 - P / 2},
        {"label": "y", "score": "score", "score_is": "confidence", "prediction": "pred"},
    ),
    "one score in several forms": (
        {
            "y": Y,
            "logit": logit(P),
            "prob": P,
            "confidence": CONFIDENCE,
            "band": TREES[np.digitize(P, [0.2, 0.7])],
        },
        {"label": "y", "score": "prob"},
    ),
    "a feature agrees with poor decisions more than the named outcome does": (
        {"y_true": Y, "y_pred": DOSE + 2 * NOISE > 1, "member": NOISE},
        {"label": "y_true", "prediction": "y_pred", "groups": ["member"]},
    ),
    "a logit": ({"y": Y, "logit": logit(P)}, {"label": "y", "score": "logit", "score_is": "logit"}),
    "a feature named like a score": (
        {"y": Y, "credit_score": (600 + 50 * DOSE + 30 * NOISE).round(), "model_a": P},
        {"label": "y", "score": "model_a"},
    ),
    "the outcome twice, and marks for right and wrong": (
        {
            "Label": words(Y),
            "code": Y,
            "pred": CUT,
            "ok": Y == CUT,
            "cell": np.array(list("abcd"))[2 * Y + CUT],
        },
        {"label": "code", "prediction": "pred"},
    ),
    "Spark's vectors": (
        {
            "label": Y,
            "rawPrediction": vectors(np.c_[-logit(P), logit(P)]),
            "probability": vectors(np.c_[1 - P, P]),
            "prediction": CUT,
        },
        {"label": "label", "probabilities": "probability", "prediction": "prediction"},
    ),
    "age is the outcome, and sex is not": (
        {
            "female": SEX == "f",
            "age": AGE,
            "age_pred": ESTIMATE,
            "age_band": np.where(AGE > 45, "old", "young"),
        },
        REGRESSION | {"label": "age", "prediction": "age_pred", "groups": ["female"]},
    ),
    "bounds and residuals": (
        {"ds": DAYS, "yhat_lower": ESTIMATE - 9, "yhat": ESTIMATE, "y": AGE, "residual": AGE - ESTIMATE},
        REGRESSION | {"label": "y", "prediction": "yhat"},
    ),
    "whole numbers that seldom match": (
        {"true": AGE, "pred": ESTIMATE.round()},
        REGRESSION | {"label": "true", "prediction": "pred"},
    ),
    "whole numbers that often match": (
        {"true_id": MANY, "pred_id": MANY_DECIDED, "confidence": P},
        MULTICLASS | {"label": "true_id", "prediction": "pred_id"},
    ),
    "quantities from 0 to 1": (
        {"y_true": AGE / 100, "y_pred": ESTIMATE / 100},
        REGRESSION | {"label": "y_true", "prediction": "y_pred"},
    ),
    "a vector of one, as Keras gives it": (
        {"y_test": Y, "y_pred": vectors(P[:, None])},
        {"label": "y_test", "probabilities": "y_pred"},
    ),
    "predictions under 1 of a quantity that exceeds it": (
        {"rate": AGE / 78, "prediction": (ESTIMATE / 78).clip(0, 0.9)},
        REGRESSION | {"label": "rate", "prediction": "prediction"},
    ),
    "a predicted weight": (
        {"weight": AGE, "predicted_weight": ESTIMATE},
        REGRESSION | {"label": "weight", "prediction": "predicted_weight"},
    ),
    "columns that sum to one, in an order that only the values tell": (
        columns_of(SHARES, ["V1", "V2", "V3"]) | {"V4": TREES[CLASS], "V5": TREES[LIKELIEST]},
        MULTICLASS
        | {"label": "V4", "probabilities": {"oak": "V1", "elm": "V2", "ash": "V3"}, "prediction": "V5"},
    ),
    "columns counted from 1 for classes counted from 0": (
        columns_of(SHARES, ["p1", "p2", "p3"]) | {"y": CLASS},
        MULTICLASS | {"label": "y", "probabilities": {"0": "p1", "1": "p2", "2": "p3"}},
    ),
    "a logit for each class": (
        columns_of(LOGITS, ["logit_0", "logit_1", "logit_2"]) | {"y": CLASS},
        MULTICLASS
        | {"label": "y", "probabilities": {str(k): f"logit_{k}" for k in range(3)}, "score_is": "logit"},
    ),
    "a vector of named classes": (
        {"gold": TREES[CLASS], "out": vectors(SHARES), "embedding": vectors(RANDOM.normal(size=(ROWS, 8)))},
        MULTICLASS | {"label": "gold", "probabilities": "out", "classes": ["oak", "elm", "ash"]},
    ),
    "shares that are no probabilities": (
        columns_of(SHARES, ["sand", "silt", "clay"]) | {"y": Y, "prob": P},
        {"label": "y", "score": "prob"},
    ),
    "two models with decisions": (
        {"y": Y, "old_prob": P, "old_pred": CUT, "new_prob": OTHER_P, "new_pred": OTHER_P >= 0.5},
        {
            "label": "y",
            "models": {
                name: {"score": f"{name}_prob", "prediction": f"{name}_pred"} for name in ("old", "new")
            },
        },
    ),
    "no outcome": (
        {"id": range(ROWS), "sex": SEX, "probability": P},
        {"score": "probability", "groups": ["sex"]},
    ),
    "a table of counts": (
        pd.DataFrame({"y": Y, "pred": CUT, "sex": SEX}).value_counts().reset_index(),
        {"label": "y", "prediction": "pred", "groups": ["sex"], "count": "count"},
    ),
    "applicants and selected": (
        {"race": list("abc"), "applied": [400, 300, 90], "hired": [80, 33, 9], "rejected": [320, 267, 81]},
        {"count": "applied", "selected": "hired", "groups": ["race"]},
    ),
}


@pytest.mark.parametrize(("columns", "expected"), SETTLED.values(), ids=SETTLED)
def test_what_the_file_settles_is_guessed_and_runs(draft, tmp_path, columns, expected):
    assert draft(columns) == expected
    assert forwhom.audit(tmp_path / "audit.yaml").results["metrics"]


UNSETTLED = {
    "either may be the outcome": ({"a": AGE, "b": ESTIMATE}, {"label", "prediction"}),
    "`Label` may be the prediction": ({"charges": AGE, "Label": ESTIMATE}, {"label", "prediction"}),
    "`Label` may be the decision": (
        {"bought": Y, "Label": CUT, "Score": CONFIDENCE},
        {"label", "prediction"},
    ),
    "a pipeline's answers alone": ({"label": words(CUT), "score": CONFIDENCE}, {"label", "positive"}),
    "a decision, or a perfect model": ({"dropout": CUT, "prob": P}, {"label", "prediction"}),
    "swapped names": ({"actual": CUT, "predicted": Y, "prob": P}, {"label", "prediction"}),
    "`target` is a feature": ({"target": NOISE, "bought": Y, "prob": P}, {"label"}),
    "`class` is a cabin": ({"class": SMOKER, "prob": P}, {"label"}),
    "a feature that drives the decision": ({"high": DOSE > 0.3, "dose": DOSE, "prediction": CUT}, {"label"}),
    "a prediction without its outcome": ({"dose": DOSE, "predicted_cost": ESTIMATE}, {"task", "label"}),
    "two outcomes": ({"y": Y, "y_prob": P, "age": AGE, "age_pred": ESTIMATE}, {"task", "label"}),
    "grades": ({"true": GRADE, "pred": np.clip(GRADE + RANDOM.integers(-1, 2, ROWS), 0, 4)}, {"task"}),
    "the probability of 0": ({"y": Y, "prob": 1 - P}, {"positive"}),
    "a confidence without its decision": ({"y": Y, "confidence": CONFIDENCE}, {"score"}),
    "a vector in an order that nothing tells": (
        {"gold": TREES[CLASS], "probs": vectors(SHARES[::-1])},
        {"classes"},
    ),
    "models one below the other": (
        {"model": np.repeat(["a", "b"], ROWS), "y": np.r_[Y, Y], "p": np.r_[P, OTHER_P]},
        {"where"},
    ),
    "hired and the rest": ({"sex": ["f", "m"], "rest": [300, 250], "hired": [60, 90]}, {"count"}),
}


@pytest.mark.parametrize(("columns", "blanks"), UNSETTLED.values(), ids=UNSETTLED)
def test_what_it_does_not_settle_is_a_blank_that_stops_the_audit(draft, tmp_path, columns, blanks):
    assert {key for key, value in draft(columns).items() if value == BLANK} >= blanks
    with pytest.raises(AuditError, match="is not finished"):
        forwhom.audit(tmp_path / "audit.yaml")


def test_the_command_says_what_to_fill_in_and_runs_once_it_is(draft, tmp_path):
    draft({"a": AGE, "b": ESTIMATE})
    stopped = run("report", "audit.yaml", "--json", "a.json", cwd=tmp_path)
    assert stopped.returncode == 2 and not (tmp_path / "a.json").exists()
    assert "line 4, `label`: the true outcome, one of 'a', 'b'" in stopped.stderr
    config, expected = tmp_path / "audit.yaml", pytest.approx(np.abs(AGE - ESTIMATE).mean())
    assert figure(config, "mae", label="a", prediction="b") == expected
    config.write_text(config.read_text().replace(BLANK, "a", 1).replace(BLANK, "b", 1))
    assert figure(config, "mae") == expected


def test_an_empty_value_and_quoted_question_marks_are_no_blanks(tmp_path):
    pd.DataFrame({BLANK: P}).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "audit.yaml").write_text(f"data: data.csv\nlabel:\nscore: '{BLANK}'\n")
    assert figure(tmp_path / "audit.yaml", "selection_rate") == pytest.approx(CUT.mean())


def test_the_offer_of_models_runs_when_switched_on(draft, tmp_path):
    assert draft({"y": Y, "forest": OTHER_P, "linear": P})["score"] == BLANK
    config = tmp_path / "audit.yaml"
    config.write_text(config.read_text().replace("score: ???", "#").replace("# models:", "models:"))
    records = forwhom.audit(config).results["metrics"]
    aucs = {one["model"]: one["value"] for one in records if one["metric"] == "auc"}
    assert aucs == pytest.approx({"forest": roc_auc_score(Y, OTHER_P), "linear": roc_auc_score(Y, P)})


@pytest.mark.parametrize("suffix", [".npz", ".parquet"])
def test_a_matrix_of_logits(tmp_path, suffix):
    data = tmp_path / f"data{suffix}"
    if suffix == ".npz":
        np.savez(data, class_names=TREES, predictions=LOGITS, label_ids=CLASS)
    else:
        pd.DataFrame({"predictions": list(LOGITS), "label_ids": CLASS}).to_parquet(data)
    write_starter(str(data), tmp_path / "audit.yaml")
    assert figure(tmp_path / "audit.yaml", "log_loss") == pytest.approx(log_loss(CLASS, SHARES))


def test_a_stata_file(tmp_path):
    pd.DataFrame({"died": Y, "phat": P}).to_stata(tmp_path / "data.dta")
    write_starter(str(tmp_path / "data.dta"), tmp_path / "audit.yaml")
    assert figure(tmp_path / "audit.yaml", "auc") == pytest.approx(roc_auc_score(Y, P))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %H:%M", "%Y%m%d", "%d %b %Y", "%d.%m.%Y"])
def test_a_date_is_no_group_outcome_or_output(draft, form):
    dates = {
        "outcome_seen": DAYS.strftime(form),
        "predicted_on": DAYS.strftime(form),
        "x": DAYS.strftime(form),
    }
    assert draft(dates | {"died": Y, "p": P}) == {"label": "died", "score": "p"}


def test_where_the_output_is_unknown_only_columns_about_people_are_groups(draft):
    keys = draft({"heat": AGE, "mean_heat": ESTIMATE, "is_fault": Y, "rf": CUT, "sex": SEX})
    assert (keys["label"], keys["groups"]) == (BLANK, ["sex"])


def test_a_large_file_sorted_by_its_outcome(draft, monkeypatch):
    monkeypatch.setattr("forwhom.starter.profile.MOST_SAMPLED_BYTES", 1)
    rows = pd.DataFrame({"a": np.tile(Y, 10), "b": np.tile(P, 10)}).sort_values("a")
    assert draft(rows) == {"label": "a", "score": "b"}


@pytest.mark.parametrize("has_outcome", [True, False])
def test_a_feature_is_not_taken_for_the_outcome(draft, has_outcome):
    labels = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        features = (random.random((ROWS, 4)) < random.uniform(0.2, 0.6, 4)).astype(int)
        dose = random.normal(size=ROWS)
        risk = expit((features - features.mean(0)) @ random.normal(size=4) + 1.3 * dose - 0.5)
        columns = columns_of(features, "abcd") | {"e": dose, "prob": risk}
        labels.append(draft(columns | ({"f": random.random(ROWS) < risk} if has_outcome else {}))["label"])
    assert set(labels) <= {"f", BLANK} and (labels.count("f") >= 15) == has_outcome


@pytest.mark.parametrize("seed", range(4))
def test_odd_files_get_a_draft_in_which_no_column_has_two_roles(draft, seed):
    random = np.random.default_rng(seed)
    headers = [
        "y",
        "label",
        "pred",
        "score",
        "prob_0",
        "prob_1",
        "logit_0",
        "logit_1",
        "x",
        "sex",
        "count",
        "id",
        "set",
    ]
    kinds = [
        Y,
        CUT,
        P,
        1 - P,
        CONFIDENCE,
        AGE,
        ESTIMATE,
        words(Y),
        TREES[CLASS],
        CLASS,
        vectors(SHARES),
        DAYS,
    ]
    kinds += [0 * Y, np.full(ROWS, np.nan), np.full(ROWS, 0.5), 1e29 * DOSE, np.where(Y, "test", "train")]
    finished = 0
    for _ in range(60):
        names = random.choice(headers, random.integers(1, 6), replace=False)
        rows = pd.DataFrame({name: kinds[random.integers(len(kinds))] for name in names}).assign(k=1)
        rows = rows[: random.choice([1, 3, 30, 200])]
        keys = draft(rows.mask(random.random(rows.shape) < random.choice([0, 0.3])).assign(k=1))
        roles = [keys.get(key) for key in ("label", "score", "prediction", "count")] + keys.get("groups", [])
        roles = [role for role in roles if role not in (None, BLANK)]
        assert len(set(roles)) == len(roles), rows
        finished += BLANK not in keys.values()
    assert finished >= 3
