"""Rows in several groups at once, and the AUCs that set a group against the rows outside it."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import audited, kinds
from labels import TOPICS, texts
from sklearn.metrics import roc_auc_score

import forwhom
from forwhom.columns.name_lists import names_in
from forwhom.errors import AuditError
from forwhom.render.commentary import remark
from forwhom.render.words import Words
from forwhom.results.index import Index

BINARY = {"label": "rude", "score": "p_rude"}
BY_TOPIC = {"groups": {"topic": {"any_of": list(TOPICS)}}}
ACROSS = {"metrics": ["bpsn_auc", "bnsp_auc"]}
FAITH = {"topic": "faith"}


@pytest.fixture(scope="module")
def frame():
    """Texts about faith are ranked as well as any, but all score higher."""
    found = texts(3000, 1)
    return found.assign(p_rude=np.where(found.faith, found.p_rude**0.25, found.p_rude))


def said(index):
    return {one["kind"]: remark(one, Words(index), None) for one in reversed(index.table("findings"))}


@pytest.mark.parametrize("weight", [None, "w"])
def test_each_group_is_compared_with_the_rows_outside_it(frame, weight):
    index = audited(frame, **BINARY, **BY_TOPIC, **ACROSS, weight=weight)
    weights = frame.w if weight else frame.w * 0 + 1

    def fpr(rows):
        return np.average(
            frame.p_rude[rows & (frame.rude == 0)] >= 0.5, weights=weights[rows & (frame.rude == 0)]
        )

    def auc(rows):
        return roc_auc_score(frame.rude[rows], frame.p_rude[rows], sample_weight=weights[rows])

    assert [one["group"]["topic"] for one in index.table("groups")] == list(TOPICS)
    for name in TOPICS:
        inside, group = frame[name] == 1, {"topic": name}
        assert index.size(group) == inside.sum()
        assert index.gap("fpr", group)["difference"] == pytest.approx(fpr(inside) - fpr(~inside))
        for key, rows in (("bpsn_auc", inside != frame.rude), ("bnsp_auc", inside == frame.rude)):
            assert index.metric(key, group)["value"] == pytest.approx(auc(rows))
            assert index.gap(key, group)["difference"] == pytest.approx(auc(rows) - auc(~inside))


def test_groups_of_an_ordinary_column_have_the_others_for_their_background(frame):
    index = audited(frame, **BINARY, **ACROSS, groups=["g", "work"], intersections=[["g", "work"]])
    for name in "abc":
        rows = frame[(frame.g == name) != frame.rude]
        found = index.metric("bpsn_auc", {"g": name})
        assert found["value"] == pytest.approx(roc_auc_score(rows.rude, rows.p_rude))


def test_a_shift_that_the_groups_own_auc_hides_is_found(frame):
    index = audited(frame, **BINARY, **BY_TOPIC, **ACROSS, score_is="rank")
    assert index.gap("auc", FAITH)["verdict"] != "gap"
    assert index.gap("bpsn_auc", FAITH)["verdict"] == "gap"
    shifted = [one for one in index.table("findings") if one["kind"] == "scores_shifted"]
    told = remark(next(one for one in shifted if one["metric"] == "bpsn_auc"), Words(index), None)
    assert "cases in “faith” outscore" in told.headline and "cases outside “faith”" in told.headline


def test_gates_judge_the_groups_and_never_their_outsides(frame):
    gates = [
        {"metric": "fpr", "each": "topic", "max_gap": 0.3},
        {"metric": "bpsn_auc", "each": "topic", "min": 0.6},
    ]
    checks = audited(frame, **BINARY, **BY_TOPIC, gates=gates).table("gate_checks")
    assert sorted(one["group"]["topic"] for one in checks) == sorted([*TOPICS] * 2)
    assert [one["group"] for one in checks if one["status"] == "fail"] == [FAITH, FAITH]


@pytest.mark.parametrize("form", ["frame", "csv", "jsonl", "parquet"])
def test_a_column_of_lists_gives_the_same(frame, form, tmp_path):
    lists = [[name for name in TOPICS if row[name]] for row in frame[list(TOPICS)].to_dict("records")]
    data, path = frame[["rude", "p_rude"]].assign(topic=lists), tmp_path / f"texts.{form}"
    if form == "jsonl":
        path.write_text("\n".join(map(json.dumps, data.to_dict("records"))))
    elif form != "frame":
        getattr(data, f"to_{form}")(path, index=False)
    source, path = (data, None) if form == "frame" else (None, path)
    found = forwhom.audit(source, data=path, **BINARY, groups=["topic"]).results
    assert found["gaps"] == audited(frame, **BINARY, **BY_TOPIC).table("gaps")


def test_names_survive_however_their_list_was_printed():
    random, letters = np.random.default_rng(0), list("ab ,'\"[]\\\né😀")
    for _ in range(300):
        names = [f"x{''.join(random.choice(letters, 4))}x" for _ in range(random.integers(4))]
        for text in (repr(names), json.dumps(names), str(np.array(names))):
            assert names_in(text) == names


def test_ranges_in_brackets_stay_ordinary_groups(frame):
    index = audited(frame.assign(band=np.where(frame.age, "[18, 25]", "[26, 40]")), **BINARY, groups=["band"])
    assert [one["group"]["band"] for one in index.table("groups")] == ["[18, 25]", "[26, 40]"]


def test_a_small_group_is_withheld_with_its_outside(frame):
    data = frame.assign(few=np.arange(len(frame)) < 4, nobody=0, everybody=1)
    groups = {"topic": {"any_of": ["few", "nobody", "everybody", "faith"]}}
    index = audited(data, **BINARY, groups=groups, gates=[{"metric": "bpsn_auc", "each": "topic", "min": 0}])
    assert index.size() == len(data)
    shown = {one["group"].get("topic") for one in index.table("metrics") if one["low"] is not None}
    assert shown == {None, "everybody", "faith", "(outside faith)"}
    assert {one["group"]["topic"]: one["status"] for one in index.table("gate_checks")} == {
        **dict.fromkeys(["few", "nobody", "everybody"], "inconclusive"),
        "faith": "pass",
    }


@pytest.mark.parametrize("few", ["between two groups", "outside one"])
def test_a_few_rows_cannot_be_had_by_subtraction(frame, few):
    wider = frame.faith.copy() if few == "between two groups" else frame.faith * 0 + 1
    rows = frame.index[frame.faith == 0][:3]
    wider[rows] = 1 - wider[rows]
    data, groups = frame.assign(wider=wider), {"topic": {"any_of": ["faith", "wider"]}}
    changed = data.assign(rude=np.where(data.index.isin(rows), 1 - data.rude, data.rude))
    first, second = (
        audited(one, **BINARY, **ACROSS, groups=groups).table("metrics") for one in (data, changed)
    )
    assert first == second


def test_missing_scores_are_counted_against_the_rows_outside(frame):
    data = frame.assign(p_rude=frame.p_rude.mask((frame.sport == 1) & (frame.index % 2 == 0)))
    (found,) = (one for one in audited(data, **BINARY, **BY_TOPIC).table("findings") if "rest" in one)
    assert found["own"]["group"] == {"topic": "sport"}
    assert found["rest"] == {"n": (frame.sport == 0).sum(), "k": 0}


@pytest.mark.parametrize(
    "task",
    [
        BINARY | ACROSS | {"positive_is": "harm", "cluster": "author", "discover": ["g"]},
        {"label": "rude", "models": {"a": {"score": "p_rude"}, "b": {"score": "p_spam"}}},
        {"label": "rude", "fit": {"features": ["p_rude", "p_spam"]}},
        BINARY | {"threshold": {"fpr": 0.1}, "metrics": ["bpsn_auc", {"mean": "w"}]},
        {"score": "p_rude"},
        {"label": "rude", "prediction": "spam", "task": "multiclass"},
        {"label": "p_spam", "prediction": "p_rude", "task": "regression"},
    ],
)
def test_every_task_has_them_beside_an_ordinary_column(frame, task):
    index = audited(frame, **task, groups={"g": {}, **BY_TOPIC["groups"]})
    assert {one["reference"].get("topic") for one in index.table("gaps")} == {
        None,
        *(f"(outside {name})" for name in TOPICS),
    }
    assert not any(index.is_outside(one["group"]) for one in index.table("group_comparisons"))
    assert not any("(outside" in one.headline + one.detail for one in said(index).values())


def test_a_baseline_is_paired_group_by_group(frame, tmp_path):
    gates = [{"metric": "auc", "each": "topic", "max_drop": 0.01}]
    (before,) = forwhom.audit(frame, **BINARY, **BY_TOPIC).save(json=tmp_path / "results.json")
    index = Index(
        forwhom.audit(
            frame.assign(p_rude=frame.p_rude**1.1), **BINARY, **BY_TOPIC, gates=gates, baseline=before
        ).results
    )
    assert len(index.table("gate_checks")) == len(TOPICS)
    assert {one["status"] for one in index.table("gate_checks") if one["group"]["topic"] != "sport"} == {
        "pass"
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"groups": {"topic": {"any_of": ["age", "p_spam"]}}}, "p_spam.*needs 0/1"),
        ({"groups": {"topic": {"any_of": ["age", "rude"]}}}, "also under `label`"),
        ({"groups": {"topic": {"any_of": ["age", "age"], "reference": "age"}}}, "Remove `reference`"),
        ({"groups": {"topic": {"any_of": ["age", "work"], "names": {"age": "work"}}}}, "two groups called"),
        ({"groups": {"g": {}, **BY_TOPIC["groups"]}, "intersections": [["g", "topic"]]}, "several groups"),
        (ACROSS, "Add `groups`"),
    ],
)
def test_what_cannot_be_done_is_refused(frame, settings, message):
    with pytest.raises(AuditError, match=message):
        audited(frame, **BINARY, **settings)


def test_a_value_that_is_no_list_is_named():
    data = pd.DataFrame({"y": [0, 1] * 2, "p": 0.5, "topic": ["['a']", "['a', 'b']", "[]", "['a'"]})
    with pytest.raises(AuditError, match="is not one"):
        audited(data, label="y", score="p", groups=["topic"])


def test_the_leading_sentence_names_the_outside(frame):
    index = audited(frame, **BINARY, **BY_TOPIC, positive_is="harm")
    assert "scores_shifted" not in kinds(index)
    headline = said(index)["unequal_false_positives"].headline
    assert headline.startswith("Cases in “faith” are wrongly flagged") and headline.endswith(
        "outside “faith”."
    )
