"""Columns that are not what the config takes them for, and audits with nothing to judge."""

import numpy as np
import pandas as pd
import pytest
from helpers import audited, calibrated, kinds
from sklearn.metrics import roc_auc_score

import forwhom
from forwhom import AuditError
from forwhom.findings import contradictions
from forwhom.render.commentary import leads
from forwhom.render.words import Words
from forwhom.results.index import Index

ALL_KINDS = {rule.__name__ for rule in contradictions.RULES} | {"one_score"}


@pytest.fixture
def frame():
    frame = calibrated(1000)
    d = (frame.p >= 0.5).astype(int)
    return frame.assign(d=d, sure=np.where(d, frame.p, 1 - frame.p))


def first(index):
    return leads(Words(index), None)[0]


@pytest.mark.parametrize("label", ["y", None])
def test_a_confidence_given_as_a_score_stops_the_audit(frame, label):
    with pytest.raises(AuditError, match="add `score_is: confidence`"):
        audited(frame, label=label, prediction="d", score="sure")


@pytest.mark.parametrize(("scale", "settings"), [(1, {"score_is": "probability"}), (100, {})])
def test_decisions_that_do_not_follow_the_score_lead(frame, scale, settings):
    index = audited(
        frame.assign(sure=frame.sure * scale), label="y", prediction="d", score="sure", **settings
    )
    assert first(index).headline == "The decisions in “d” do not follow the score in “sure”."
    assert first(index).finding["share"] == pytest.approx(roc_auc_score(frame.d, frame.sure), abs=0.005)


def test_the_score_of_the_other_class_runs_against_the_decisions(frame):
    assert "run against" in first(audited(frame.assign(p=1 - frame.p), prediction="d", score="p")).headline


@pytest.mark.parametrize("seed", range(8))
def test_no_threshold_on_a_score_is_a_contradiction(seed):
    random, frame = np.random.default_rng(seed), calibrated(3000, seed)
    p = frame.p if seed % 2 else 0.5 + frame.p / 2
    d = p >= np.quantile(p, random.choice([0.005, 0.3, 0.8, 0.995]))
    data = frame.assign(d=d, p=p.round(random.choice([1, 2, 9])), w=random.gamma(2, 1, 3000))
    assert (
        not kinds(audited(data, label="y", prediction="d", score="p", weight="w", groups=["g"])) & ALL_KINDS
    )


def test_a_score_that_never_errs_leads_with_or_without_a_threshold(frame):
    for score in (frame.y * 3 + frame.p, frame.y * 0.3 + frame.p / 4):
        found = first(audited(frame.assign(s=score), label="y", score="s"))
        assert found.finding["kind"] == "score_gives_outcome"
    assert "score_gives_outcome" not in kinds(audited(frame.assign(s=score)[:30], label="y", score="s"))
    assert "score_gives_outcome" not in kinds(
        audited(frame.assign(s=frame.y / 2 + frame.p), label="y", score="s")
    )


def test_a_fitted_model_that_is_perfect_casts_doubt_on_its_features(frame):
    index = audited(frame.assign(leak=frame.y * 3 + frame.p), label="y", fit={"features": ["leak"]})
    assert first(index).headline.endswith("so a feature may give it away.")
    assert "underfitting" not in kinds(index)


@pytest.mark.parametrize("overrides", [0, 5])
def test_outcomes_known_only_for_the_selected_lead_and_pass_no_gate_on_recall(frame, overrides, tmp_path):
    gates = [{"metric": "recall", "min": 0.9}, {"metric": "precision", "min": 0.5}]
    is_known = (frame.d == 1) | (frame.index < overrides)
    audit = forwhom.audit(
        frame.assign(y=frame.y.where(is_known)), label="y", score="p", groups=["g"], gates=gates
    )
    index = Index(audit.results)
    assert first(index).finding["kind"] == "outcomes_of_the_selected"
    assert first(index).finding["share"] == pytest.approx(1 - is_known.mean())
    assert not kinds(index) & {"one_decision", "misplaced_threshold", "no_gap_found"}
    assert [gate["status"] for gate in audit.results["gates"]] == ["inconclusive", "pass"]
    audit.save(summary=tmp_path / "summary.md")
    assert "But outcomes may be known only for those" in (tmp_path / "summary.md").read_text("utf-8")


def test_outcomes_that_are_missing_at_random_or_not_at_all_are_not_selective(frame):
    at_random = audited(frame.assign(y=frame.y.where(frame.index % 2 == 0)), label="y", score="p")
    assert "outcomes_of_the_selected" not in kinds(at_random)
    assert first(audited(frame[frame.d == 1], label="y", score="p")).finding["kind"] == "one_decision"


def test_probabilities_listed_under_the_wrong_classes():
    random = np.random.default_rng(0)
    p = random.dirichlet([1, 1, 1], 300)
    data = {"y": random.integers(0, 3, 300), "d": p.argmax(1), "v": list(p)}
    settings = {"label": "y", "prediction": "d", "probabilities": "v"}
    assert "decisions_contradict_score" not in kinds(audited(data, **settings))
    said = first(audited(data, classes=[1, 0, 2], **settings))
    assert said.headline.startswith(f"For {np.mean(p.argmax(1) < 2):.0%} of the cases")


@pytest.mark.parametrize(("task", "values"), [("binary", 2), ("multiclass", 4), ("regression", 50)])
def test_an_outcome_that_is_the_decision_leads(frame, task, values):
    y = frame.index % values
    index = audited(frame.assign(y=y, d=y), task=task, label="y", prediction="d", groups=["g"])
    assert first(index).finding["kind"] == "outcome_is_decision"
    assert not kinds(index) & {"beats_baseline", "no_gap_found"}
    one_wrong = frame.assign(y=y, d=np.append(1, y[1:]))
    assert "outcome_is_decision" not in kinds(audited(one_wrong, task=task, label="y", prediction="d"))


@pytest.mark.parametrize(("column", "word"), [("y", "outcome"), ("d", "decision")])
def test_a_copy_among_the_groups_gives_no_other_finding(frame, column, word):
    frame["copy"] = frame[column].map({0: "low", 1: "high"})
    frame["p"] = np.where(frame.g == "b", frame.p**2, frame.p)
    settings = {"label": "y", "prediction": "d", "score": "p"}
    gate = {"metric": "selection_rate", "each": "copy", "max_gap": 0.05}
    audit = forwhom.audit(
        frame, groups=["g", "copy"], intersections=[["g", "copy"]], gates=[gate], **settings
    )
    about = [one["kind"] for one in audit.results["findings"] if "copy" in str(one | {"kind": ""})]
    assert [kind for kind in about if kind != "too_few"] == ["group_is_a_copy"]
    assert f"The {word} follows entirely from “copy”." in repr(audit)
    assert any(one.get("columns") == ["g"] for one in audit.results["findings"])
    assert audit.exit_code == 3


@pytest.mark.parametrize(
    "settings", [{"groups": ["y"]}, {"groups": ["d"]}, {"prediction": "y"}, {"score": "y"}]
)
def test_one_column_cannot_play_two_parts(frame, settings):
    with pytest.raises(AuditError, match="cannot be both"):
        audited(frame, **{"label": "y", "prediction": "d"} | settings)


@pytest.mark.parametrize("stray", [1.00001, -1e-7])
def test_a_probability_a_hair_outside_stays_one(frame, stray):
    frame.loc[0, "p"] = stray
    brier = audited(frame, label="y", score="p").metric("brier")["value"]
    assert brier == pytest.approx(np.mean((frame.p.clip(0, 1) - frame.y) ** 2))


def test_a_few_scores_far_outside_are_told(frame):
    frame.loc[:1, "p"] = -999
    assert "because 2 rows lie outside" in first(audited(frame, label="y", score="p")).headline
    assert "nearly_probabilities" not in kinds(audited(frame, label="y", score="p", score_is="rank"))


def test_ranks_on_a_tiny_scale_are_not_clipped(frame):
    index = audited(frame.assign(p=(frame.p - 0.5) / 1e4), label="y", score="p")
    assert index.metric("auc")["value"] == pytest.approx(roc_auc_score(frame.y, frame.p))


@pytest.mark.parametrize(
    ("mark", "name"), [(".", "(missing)"), ("?", "(missing)"), ("-", "-"), ("Refused", "Refused")]
)
def test_a_mark_among_ages_leaves_them_in_bins(frame, mark, name):
    age = [mark if row < 400 else str(18 + row % 60) for row in range(1000)]
    index = audited(frame.assign(age=age), label="y", score="p", groups=["age"])
    assert len(index.groups(["age"])) == 5 and index.size({"age": name}) == 400
    assert index.table("groupings")[0]["reference"] != {"age": name}


def test_a_mark_is_a_class_only_if_the_model_gives_it():
    settings = {"task": "multiclass", "label": "y", "prediction": "d"}
    assert audited({"y": list("ab?.c"), "d": list("abc.c")}, **settings).model["classes"] == list(".abc")


@pytest.mark.parametrize(
    ("settings", "start"),
    [
        ({"label": "y", "score": "p", "threshold": 1}, "None of the cases were predicted positive"),
        ({"score": "p", "threshold": 0}, "All cases were selected"),
        ({"task": "multiclass", "label": "y", "prediction": "one"}, "All cases were put in class “1”"),
        ({"score": "one", "score_is": "rank"}, "None of the cases score above the median"),
    ],
)
def test_one_decision_for_everyone_is_no_sign_of_fairness(frame, settings, start):
    index = audited(frame.assign(one=1), groups=["g"], **settings)
    assert first(index).headline.startswith(start)
    assert "no_gap_found" not in kinds(index)


@pytest.mark.parametrize("g", [["a"] * 1000, list(range(500)) * 2, ["a"] * 997 + ["b"] * 3])
def test_groups_that_cannot_be_compared_are_told(frame, g):
    audit = forwhom.audit(
        pd.DataFrame(frame.assign(g=g)), label="y", score="p", groups={"g": {"bins": False}}
    )
    assert "No groups could be compared by g." in repr(audit)
