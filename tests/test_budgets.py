"""Thresholds from a budget, and costs that differ by row."""

import numpy as np
import pandas as pd
import pytest
from chunked import assert_same
from helpers import audited, calibrated, kinds
from test_report import Parsed

import forwhom
from forwhom import AuditError
from forwhom.engine import budgets
from forwhom.inference.intervals import Interval
from forwhom.inference.shifts import NORMALS, Shift
from forwhom.render.advice import better_threshold
from forwhom.results.index import Index
from forwhom.sources import loading

BINARY = {"label": "y", "score": "p", "recalibrate": False}
BUDGETS = [{"fpr": 0.1}, {"selection_rate": 0.2}, {"top": 70}, {"precision": 0.7}, {"recall": 0.8}]
COSTS = {"false_negative": "amount", "false_positive": 5}


def payments(rows=1500, seed=0, **shape):
    frame, random = calibrated(rows, seed, **shape), np.random.default_rng(seed + 1)
    return frame.assign(
        q=(frame.p + random.random(rows) / 2) / 1.5,
        amount=random.gamma(2, 10, rows),
        w=random.integers(1, 4, rows),
        site=np.arange(rows) // 10,
    )


def by_search(frame, budget, weight=1):
    """Who is selected, from trying every threshold."""
    ((kind, limit),) = budget.items()
    weight, y, meeting = np.ones(len(frame)) * weight, frame.y.to_numpy(), []
    for level in np.unique(frame.p):
        d = (frame.p >= level).to_numpy()
        hits, chosen = (weight * y)[d].sum(), weight[d].sum()
        if {
            "fpr": (chosen - hits) / (weight * (1 - y)).sum() <= limit,
            "selection_rate": chosen / weight.sum() <= limit,
            "top": chosen <= limit,
            "precision": hits / chosen >= limit,
            "recall": hits / (weight * y).sum() >= limit,
        }[kind]:
            meeting.append(d)
    return meeting[-1 if kind == "recall" else 0]


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize(("decimals", "count"), [(9, None), (1, None), (2, "w")])
def test_it_selects_whom_a_search_would(budget, decimals, count):
    frame = payments(400).round({"p": decimals})
    index = audited(frame, threshold=budget, count=count, **BINARY)
    expected = by_search(frame, budget, frame.w.to_numpy() if count else 1)
    assert ((frame.p >= index.model["threshold"]) == expected).all()
    assert index.metric("tp")["value"] == (frame.y * expected * (frame.w if count else 1)).sum()
    assert decimals < 9 or index.model["threshold"] not in set(frame.p)


@pytest.mark.parametrize("budget", BUDGETS)
def test_an_outline_of_the_scores_leads_to_the_exact_threshold(budget, monkeypatch, tmp_path):
    frame = payments(3000)
    frame.to_parquet(path := tmp_path / "data.parquet")
    monkeypatch.setattr(loading, "MOST_HELD_VALUES", 8000)
    monkeypatch.setattr(budgets, "OUTLINE_STEPS", 150)
    monkeypatch.setattr(budgets, "WINDOW", 20)
    model = forwhom.audit(data=path, threshold=budget, **BINARY).results["models"][0]
    assert ((frame.p >= model["threshold"]) == by_search(frame, budget)).all()


def test_chunks_add_up_to_the_whole(monkeypatch, tmp_path):
    payments().to_parquet(path := tmp_path / "data.parquet")
    settings = {"data": path, "label": "y", "models": {"a": {"score": "p"}, "b": {"score": "q"}}}
    settings |= {"threshold": {"fpr": 0.1}, "costs": COSTS, "groups": ["g"], "weight": "w"}
    whole = [forwhom.audit(cluster=one, **settings).results for one in (False, "site")]
    monkeypatch.setattr(loading, "MOST_HELD_VALUES", 20_000)
    for cluster, expected in zip((False, "site"), whole, strict=True):
        assert_same(forwhom.audit(cluster=cluster, **settings).results, expected, but=["binning_error"])


def test_recall_varies_as_it_does_when_the_threshold_is_found_anew():
    frame, random = payments(20_000), np.random.default_rng(0)
    negatives, positives = (frame.p[frame.y == outcome].to_numpy() for outcome in (0, 1))
    recalls = [
        (
            random.choice(positives, len(positives))
            > np.quantile(random.choice(negatives, len(negatives)), 0.98)
        ).mean()
        for _ in range(500)
    ]
    index = audited(frame, threshold={"fpr": 0.02}, **BINARY)
    found, fixed = (
        index.metric("recall"),
        audited(frame, threshold=index.model["threshold"], **BINARY).metric("recall"),
    )
    assert found["se"] == pytest.approx(np.std(recalls), rel=0.15)
    assert found["high"] - found["low"] > 1.4 * (fixed["high"] - fixed["low"])


def test_a_straight_shift_gives_the_delta_methods_interval():
    slope, correlation = 2.0, 0.6
    shift = Shift.of(np.zeros(1), slope * NORMALS[None], np.array([correlation]), (-np.inf, np.inf))
    _, low, high = shift.allowed_for(Interval(*np.array([[0.0], [-1.96], [1.96]])), 0.95)
    reach = 1.96 * np.sqrt(1 - 2 * slope * correlation + slope**2)
    assert (low[0], high[0]) == pytest.approx((-reach, reach), rel=0.01)


def test_rivals_meet_the_same_budget_and_a_copy_is_no_better():
    frame = payments().eval("scaled = 100 * p")
    models = {name: {"score": name} for name in ("p", "scaled", "q")}
    index = audited(frame, label="y", models=models, threshold={"top": 200})
    assert [index.metric("selection_rate", model=name)["k"] for name in models] == [200] * 3
    (copy,) = (one for one in index.of("comparisons", model="scaled") if one["metric"] == "recall")
    assert (copy["difference"], copy["is_real"]) == (0, False)
    assert copy["high"] < 0.01


def test_a_budget_is_not_called_misplaced_nor_advised_away():
    frame = payments(4000)
    index = audited(frame, threshold={"top": 20}, **BINARY)
    fixed = audited(frame, threshold=index.model["threshold"], **BINARY)
    assert "misplaced_threshold" in kinds(fixed) - kinds(index)
    assert (better_threshold(index), better_threshold(fixed) is None) == (None, False)


def test_a_budget_that_cannot_be_met_selects_nobody_and_says_so(tmp_path):
    audit = forwhom.audit(
        payments(300).eval("p = 1 - p"), threshold={"precision": 0.95}, groups=["g"], scripts=False, **BINARY
    )
    assert Index(audit.results).metric("selection_rate")["value"] == 0
    path, *_ = audit.save(card=tmp_path / "card.md")
    assert "No threshold selects anyone with a precision of at least 95%" in path.read_text("utf-8")


def test_a_budget_needs_no_outcomes():
    assert (
        audited(payments(), score="p", groups=["g"], threshold={"top": 90}).metric("selection_rate")["k"]
        == 90
    )


def test_a_baseline_at_a_budget_is_not_paired_as_if_the_threshold_were_fixed(tmp_path):
    settings = {"label": "y", "threshold": {"fpr": 0.1}, "gates": [{"metric": "recall", "max_drop": 0.01}]}
    first = forwhom.audit(payments(), score="p", baseline=False, **settings)
    (path,) = first.save(tmp_path / "old.json")
    assert {key for (key,) in first.results["bucket_sums"][0]["figures"]} & {"auc", "fnr"} == {"auc"}
    assert forwhom.audit(payments(), score="p", baseline=path, **settings).exit_code == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": {"fpr": 1.5}}, "`threshold.fpr` is '1.5'. It should be less than 1"),
        ({"threshold": {"fpr": 0.1, "top": 3}}, "Give one of"),
        ({"threshold": {"fp": 0.1}}, "unknown key 'threshold.fp'.*fpr"),
        ({"threshold": "high"}, "Write a number"),
        ({"threshold": {"top": 3}, "weight": "w"}, "Use `selection_rate`"),
        ({"threshold": {"top": 3}, "prediction": "site"}, "makes the decisions itself"),
        ({"threshold": {"fpr": 0.1}, "label": None, "recalibrate": None}, "needs true outcomes"),
        ({"threshold": {"fpr": 0.1}, "where": {"y": 1}}, "no case has a negative outcome"),
        ({"costs": {"false_negative": "debt", "false_positive": 1}}, "is negative"),
        ({"costs": {"false_negative": 1, "false_positive": "blank"}}, "`false_positive` needs one"),
        ({"costs": {"false_negative": -1, "false_positive": 1}}, "greater than or equal to 0"),
    ],
)
def test_refusals_name_the_cause(settings, message):
    frame = payments(100)
    with pytest.raises(AuditError, match=message):
        forwhom.audit(frame.assign(debt=-1, blank=frame.amount.where(frame.y == 1)), **BINARY | settings)


def bill(frame, decided):
    return np.average(np.where(frame.y, frame.amount * ~decided, 5 * decided), weights=frame.w)


@pytest.mark.parametrize("cluster", [False, "site"])
def test_costs_by_row_reach_sweeps_operating_points_and_the_trivial_rule(cluster):
    frame = payments()
    frame["amount"] = frame.amount.where(frame.y == 1)
    index = audited(frame, costs=COSTS, groups=["g"], weight="w", cluster=cluster, **BINARY)
    assert index.metric("cost")["value"] == pytest.approx(bill(frame, frame.p >= 0.5))
    for group, rows in (({}, frame), ({"g": "b"}, frame[frame.g == "b"])):
        for row in index.of("sweeps", group)[::9]:
            assert row["cost"] == pytest.approx(bill(rows, rows.p >= row["threshold"]))
            assert row["accuracy"] == pytest.approx(
                np.average((rows.p >= row["threshold"]) == rows.y, weights=rows.w)
            )
    points = {one["goal"]: one for one in index.of("operating_points")}
    assert "break_even" not in points
    assert points["min_cost"]["in_sample"]["cost"] == pytest.approx(
        min(one["cost"] for one in index.of("sweeps"))
    )
    assert 1 <= points["min_cost"]["cost"] / points["min_cost"]["in_sample"]["cost"] < 1.1
    cost = index.metric("cost")
    assert cost["high"] - cost["low"] < 5 * cost["se"]
    assert index.baseline("cost") == pytest.approx(bill(frame, frame.p >= 0))


def test_every_output_tells_the_budget_and_the_costs(tmp_path):
    audit = forwhom.audit(payments(), threshold={"fpr": 0.025}, costs=COSTS, scripts=False, **BINARY)
    paths = audit.save(tmp_path / "report.html", card=tmp_path / "card.md", handout=tmp_path / "handout.html")
    texts = {path.stem: Parsed(path.read_text("utf-8")).text for path in paths if path.suffix != ".svg"}
    assert all("its row’s “amount”" in text for text in texts.values())
    assert all(
        "selects the most cases within a false positive rate of 2.5%" in texts[key]
        for key in ("report", "card")
    )


def test_a_rare_outcome_has_its_low_false_positive_rates_resolved():
    audit = forwhom.audit(payments(60_000, mean=-5.5).eval("p = p * 1000"), **BINARY)
    rates = audit.sweeps.fpr
    assert all(rates.between(low, 10 * low).sum() >= 4 for low in (1e-4, 1e-3, 1e-2))
    drawn = pd.DataFrame(audit.chart("precision_recall").to_dict()["datasets"]["rows"])
    selected = audit.sweeps.set_index("threshold").eval("tp + fp")
    assert selected[drawn.t].min() >= 10 > selected[selected > 0].min() - 10
