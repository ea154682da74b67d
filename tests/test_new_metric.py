"""A metric's record is all that it takes to reach the tables, gaps, gates, card and docs."""

import json
import lzma
import re
import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, kinds
from scipy.stats import fisher_exact, ttest_ind
from sklearn.metrics import fbeta_score, roc_auc_score
from test_report import Parsed

import forwhom
from forwhom.metrics import confusion, ranking, regression
from forwhom.metrics.record import Composite, Mean, Ranked, Share
from forwhom.render.layout import Layout
from forwhom.render.report import report_html
from forwhom.results.index import Index
from forwhom.tallies.mass import ratio

ABOUT = {"key": "added", "label": "Added figure", "definition": "Only this test defines it."}
OMISSION_RATE = Share(
    **ABOUT, needs=confusion.DECIDED, better="lower", part=confusion.fn, whole=confusion.passed_over
)
F2 = Composite(
    **ABOUT,
    needs=confusion.DECIDED,
    better="higher",
    formula=lambda table: ratio(
        5 * confusion.tp(table), 4 * confusion.positives(table) + confusion.selected(table)
    ),
)
GINI = Ranked(
    **ABOUT,
    needs=("binary", "scores"),
    lowest=-1,
    formula=lambda curve: 2 * ranking.AUC.formula(curve) - 1,
    influence=lambda curve: 2 * ranking.AUC.influence(curve),
)
SHORTFALL = Mean(**ABOUT, needs=("regression",), per_row=lambda rows: np.maximum(-rows.error, 0))
BINARY = {"label": "y", "score": "p", "threshold": 0.5}
ADDED = {
    "share": (confusion, OMISSION_RATE, BINARY, lambda rows: rows.y[rows.p < 0.5].mean()),
    "composite": (confusion, F2, BINARY, lambda rows: fbeta_score(rows.y, rows.p >= 0.5, beta=2)),
    "ranked": (ranking, GINI, BINARY, lambda rows: 2 * roc_auc_score(rows.y, rows.p) - 1),
    "mean": (
        regression,
        SHORTFALL,
        {"task": "regression", "label": "amount", "prediction": "guess"},
        lambda rows: (rows.amount - rows.guess).clip(lower=0).mean(),
    ),
}


def sample(rows=3000, lean=1.0):
    """The model is noisier for `b` by `lean`, and alike for `a` and `c`."""
    random = np.random.default_rng(0)
    g, y = random.choice(list("abc"), rows, p=[0.4, 0.3, 0.3]), random.integers(0, 2, rows)
    noise, amount = random.normal(0, 1 + 2 * lean * (g == "b")), random.normal(50, 5, rows)
    p = 1 / (1 + np.exp(1 - 2 * y - noise))
    return pd.DataFrame(
        {"g": g, "y": y, "p": p, "amount": amount, "guess": amount + noise, "pair": np.arange(rows) // 2}
    ).assign(w=1 + y)


@pytest.fixture(params=ADDED)
def added(request, monkeypatch):
    module, record, settings, expected = ADDED[request.param]
    monkeypatch.setattr(module, "ADDED", record, raising=False)
    return settings | {"groups": ["g"], "scripts": False}, expected


def test_it_reaches_every_output(added, tmp_path):
    (settings, expected), frame = added, sample()
    gates = [{"metric": "added", "max": 0.01}, {"metric": "added", "min": 0.01}]
    audit = forwhom.audit(frame, gates=gates, **settings)
    index = Index(audit.results)
    figure = index.metric("added")
    assert figure["low"] < figure["value"] == pytest.approx(expected(frame))
    assert figure["value"] < figure["high"]
    assert [gate["status"] for gate in audit.results["gates"]] == ["fail", "pass"]

    gap, none = (index.gap("added", {"g": name}) for name in "bc")
    assert gap["difference"] == pytest.approx(
        expected(frame[frame.g == "b"]) - expected(frame[frame.g == "a"])
    )
    assert (gap["verdict"], gap["p_value"] < 1e-6, none["p_value"] > 0.05) == ("gap", True, True)
    (found,) = (one for one in index.table("findings") if one.get("metric") == "added")
    assert found["worse"]["group"] == {"g": "b"}
    assert "no_gap_found" not in kinds(index)

    audit.save(tmp_path / "report.html", card=tmp_path / "card.md", summary=tmp_path / "summary.md")
    html, card = ((tmp_path / name).read_text("utf-8") for name in ("report.html", "card.md"))
    first_screen, groups, performance = (
        Parsed(part).text for part in re.split('<section id="(?:performance|groups)"', html)
    )
    assert "Added figure" in groups.split("The tolerance is")[0]
    assert "Added figure Only this test defines it." in performance
    assert "Added figure is worse for cases where g is “b”" in first_screen + groups
    assert "**Added figure.** Only this test defines it." in card
    assert card.count("| Added figure |") == 2  # overall, and by group
    assert "Added figure" in (tmp_path / "summary.md").read_text("utf-8")


def test_it_reaches_the_docs(added):
    page = runpy.run_path(str(ROOT / "docs/generate.py"))["metrics_page"]()
    assert "| `added` | Added figure | Only this test defines it. |" in page


def test_it_allows_for_clusters_and_weights(added):
    settings, _ = added
    frame = sample(1000)
    copies = pd.concat([frame.assign(pair=frame.index)] * 4)
    once, clustered = (
        Index(forwhom.audit(rows, weight="w", cluster=cluster, **settings).results).metric("added")
        for rows, cluster in ((frame, False), (copies, "pair"))
    )
    assert clustered["high"] - clustered["low"] == pytest.approx(once["high"] - once["low"], rel=0.1)


def gap_in(monkeypatch, name, frame):
    module, record, settings, _ = ADDED[name]
    monkeypatch.setattr(module, "ADDED", record, raising=False)
    return Index(forwhom.audit(frame, groups=["g"], **settings).results).gap("added", {"g": "b"})


def test_its_p_values_are_the_usual_tests(monkeypatch):
    frame = sample(900, lean=0.1).query("g != 'c'")
    passed = frame[frame.p < 0.5]
    expected = fisher_exact(pd.crosstab(passed.g, passed.y)).pvalue
    assert gap_in(monkeypatch, "share", frame)["p_value"] == pytest.approx(expected, rel=1e-3)
    shortfalls = (frame.amount - frame.guess).clip(lower=0).groupby(frame.g)
    expected = ttest_ind(*(one for _, one in shortfalls), equal_var=False).pvalue
    assert gap_in(monkeypatch, "mean", frame)["p_value"] == pytest.approx(expected, abs=0.05)


def test_a_ranked_interval_spans_the_metrics_own_range(monkeypatch):
    monkeypatch.setattr(ranking, "ADDED", GINI, raising=False)
    index = Index(forwhom.audit(sample(300).eval("p = 1 - p"), **BINARY).results)
    gini, auc = index.metric("added"), index.metric("auc")
    assert (gini["low"], gini["high"]) == pytest.approx((2 * auc["low"] - 1, 2 * auc["high"] - 1), abs=0.01)


def test_one_with_no_better_direction_is_not_called_worse(monkeypatch):
    monkeypatch.setattr(confusion, "ADDED", replace(OMISSION_RATE, better="neither"), raising=False)
    results = forwhom.audit(sample(), groups=["g"], scripts=False, **BINARY).results
    text = Parsed(report_html(results, None)).text
    assert re.search("Added figure is lower for cases where g is “[ac]” than for cases where g is “b”", text)


def test_one_that_needs_no_outcome_stands_beside_the_impact_ratios(monkeypatch):
    record = replace(OMISSION_RATE, needs=("selects",), part=confusion.passed_over, whole=confusion.everyone)
    monkeypatch.setattr(confusion, "ADDED", record, raising=False)
    results = forwhom.audit(sample(), score="p", threshold=0.9, groups=["g"], scripts=False).results
    shown = ["selection_rate", "impact_ratio", "added", "scoring_rate", "scoring_impact_ratio"]
    assert Layout(Index(results)).grid_metrics == shown
    assert "Added figure Only this test defines it." in Parsed(report_html(results, None)).text


def test_a_gap_is_told_if_the_metric_that_it_retells_is_not_compared(monkeypatch):
    monkeypatch.setattr(confusion, "ADDED", replace(F2, retells="f1"), raising=False)
    findings = forwhom.audit(sample(), groups=["g"], **BINARY).results["findings"]
    assert "added" in [one.get("metric") for one in findings]


@pytest.mark.parametrize("name", ["comparison", "diabetes", "iris", "release_review"])
def test_results_saved_without_traits_show_what_new_ones_do(name):
    text = lzma.decompress((ROOT / f"tests/data/format-1-{name}.json.xz").read_bytes())
    saved = json.loads(text)
    old, new = (Layout(Index(one)) for one in (saved, forwhom.audit(ROOT / f"configs/{name}.yaml").results))

    def tables(layout):
        shown = (
            layout.grid_metrics,
            layout.main_metrics,
            *map(layout.metrics_on, ("performance", "calibration")),
        )
        return [sorted(key for key in keys if key in old.index.definitions) for keys in shown]

    assert "prominence" not in saved["definitions"][0]
    assert tables(old) == tables(new)
    assert old.grid_metrics == new.grid_metrics
    assert old.index.retold_gaps == new.index.retold_gaps & set(old.index.definitions)
    assert [old.words.in_percent(key) for key in old.main_metrics] == [
        new.words.in_percent(key) for key in old.main_metrics
    ]
    assert saved == json.loads(text)
