"""Logits, confidences, and tables of applicants and selected."""

import numpy as np
import pandas as pd
import pytest
from chunked import assert_same
from helpers import audited, calibrated
from scipy.special import logit

import forwhom
from forwhom import AuditError
from forwhom.sources import blocks, loading

FIGURES = ("metrics", "gaps", "sweeps")


@pytest.fixture
def frame():
    frame = calibrated(600).round(3)
    d = (frame.p >= 0.5).astype(int)
    return frame.assign(
        z=logit(frame.p), d=d, sure=np.where(d, frame.p, 1 - frame.p).round(3), w=1 + frame.index % 3
    )


def figures(results, tables=FIGURES):
    return {name: [one | {"model": ""} for one in results[name]] for name in tables}


def test_a_logit_gives_the_figures_of_its_probability(frame):
    frame["p"] += 1e-4  # off the thresholds, where the last digit would count
    settings = {"label": "y", "groups": ["g"], "weight": "w", "threshold": 0.3}
    found = audited(frame.assign(z=logit(frame.p)), score="z", score_is="logit", **settings)
    assert_same(figures(found.results), figures(audited(frame, score="p", **settings).results))


def test_extreme_logits_are_certainties():
    index = audited({"y": [0, 1, 1], "z": [-1e6, 1e6, 0]}, label="y", score="z", score_is="logit")
    assert index.metric("brier")["value"] == pytest.approx(0.25 / 3)


@pytest.mark.parametrize("positive", [1, 0])
def test_a_confidence_gives_the_figures_of_the_probability(frame, positive):
    settings = {"label": "y", "prediction": "d", "groups": ["g"], "positive": positive}
    found = audited(frame, score="sure", score_is="confidence", **settings)
    own = frame.assign(p=frame.p if positive else (1 - frame.p).round(3))
    assert_same(figures(found.results), figures(audited(own, score="p", **settings).results))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"score": "z", "score_is": "logit", "threshold": 0}, "a logit of 0 is 0.5"),
        ({"score": "sure", "score_is": "confidence"}, "under `prediction`"),
        ({"score": "z", "prediction": "d", "score_is": "confidence"}, "outside 0..1"),
        (
            {"label": "w", "score": "sure", "prediction": "d", "score_is": "confidence"},
            "Among several classes",
        ),
        ({"prediction": "d", "score_is": "logit"}, "applies to a score"),
        ({"score": "p", "classes": ["a", "b"]}, "under `probabilities`"),
    ],
)
def test_forms_that_cannot_be_read(frame, settings, message):
    with pytest.raises(AuditError, match=message):
        audited(frame, **{"label": "y"} | settings)


def totals(rows=300):
    random = np.random.default_rng(0)
    applied = random.integers(0, 9, rows)
    return pd.DataFrame(
        {
            "g": random.choice(["a", "b", "c"], rows),
            "y": random.integers(0, 2, rows),
            "w": random.gamma(2, 1, rows),
            "site": random.integers(0, 30, rows),
            "applied": applied,
            "hired": random.binomial(applied, 0.3),
        }
    )


@pytest.mark.parametrize(
    "more", [{}, {"label": "y"}, {"weight": "w", "cluster": "site"}, {"where": {"y": 1}}]
)
def test_totals_give_the_figures_of_a_row_for_each_decision(more, tmp_path, monkeypatch):
    table = totals()
    long = pd.concat([table.assign(d=1, k=table.hired), table.assign(d=0, k=table.applied - table.hired)])
    table.to_csv(tmp_path / "totals.csv", index=False)
    settings = {
        "data": tmp_path / "totals.csv",
        "count": "applied",
        "selected": "hired",
        "groups": ["g"],
        **more,
    }
    found, expected = (
        forwhom.audit(**settings).results,
        audited(long, count="k", prediction="d", groups=["g"], **more),
    )
    assert_same(figures(found, FIGURES[:2]), figures(expected.results, FIGURES[:2]))
    kept = table[table.y == 1] if "where" in more else table
    assert (found["data"]["rows_read"], found["data"]["rows_used"]) == (len(table), (kept.applied > 0).sum())
    monkeypatch.setattr(loading, "MOST_HELD_VALUES", 500)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500)
    assert_same(forwhom.audit(**settings).results, found, but=["binning_error"])


def test_a_blank_total_leaves_its_cases_out():
    data = {"g": ["f", "m", "x"], "applied": [400, 500, 70], "hired": [60, 250, None]}
    record = audited(data, count="applied", selected="hired", groups=["g"]).results["data"]
    assert (record["left_out"], record["cases_left_out"]) == (
        {"missing_prediction": 1},
        {"missing_prediction": 70},
    )


@pytest.mark.parametrize(
    ("hired", "settings", "message"),
    [
        ([60, 501], {}, "data row 2: '501' is more than the row's 'applied'"),
        ([0.15, 0.5], {}, "not a rate"),
        ([-1, 5], {}, "is not a count"),
        ([1, 5], {"count": None}, "needs `count`"),
        ([1, 5], {"score": "g"}, "gives totals"),
        ([1, 5], {"count": "hired"}, "cannot be both"),
    ],
)
def test_totals_that_cannot_be(hired, settings, message):
    with pytest.raises(AuditError, match=message):
        audited(
            {"applied": [400, 500], "hired": hired}, **{"count": "applied", "selected": "hired"} | settings
        )


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"label": "y", "score": "z", "score_is": "logit"}, "when the probability from "),
        ({"label": "y", "probabilities": "pair"}, "when the probability from "),
        (
            {"label": "y", "score": "sure", "prediction": "d", "score_is": "confidence"},
            "the confidence in each",
        ),
        ({"count": "w", "selected": "d"}, "how many in each row were selected"),
    ],
)
def test_every_output_says_what_the_column_held(frame, settings, phrase, tmp_path):
    audit = forwhom.audit(frame.assign(pair=[[1 - p, p] for p in frame.p]), groups=["g"], **settings)
    names = {"json": "a.json", "card": "a.md", "summary": "b.md", "junit": "a.xml", "handout": "b.html"}
    audit.save(tmp_path / "a.html", **{kind: tmp_path / name for kind, name in names.items()})
    assert phrase in (tmp_path / "a.md").read_text("utf-8")
    assert "confidence" in phrase or phrase in (tmp_path / "a.html").read_text("utf-8")
    assert forwhom.load(tmp_path / "a.json").results == audit.results
