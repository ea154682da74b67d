"""`time`, and ranges under `where`."""

import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest
import questions
from chunked import AUDITS, drawn
from helpers import ROOT, audited, calibrated, kinds, run
from sklearn.metrics import roc_auc_score
from test_like_cases import told

import forwhom
from forwhom import AuditError
from forwhom.inference.trends import Series, stability_index, trend
from forwhom.results.index import Index
from forwhom.review.step import exit_code

COUNTED = {"label": "y", "prediction": "d", "count": "k", "time": "seen"}


def days_of(values, **time):
    data = {"seen": values, "p": np.linspace(0.1, 0.9, len(values))}
    index = audited(data, score="p", min_group_size=1, time={"column": "seen", "by": "day", **time})
    return [one["period"] for one in index.table("periods")]


def monthly(recalls, size=1000):
    rows = [
        (f"2024-{month:02}", *cell)
        for month, recall in enumerate(recalls, 1)
        for cell in (
            (1, 1, round(recall * size)),
            (1, 0, size - round(recall * size)),
            (0, 0, size),
            (0, 1, size // 5),
        )
    ]
    return pd.DataFrame(rows, columns=["seen", "y", "d", "k"])


def test_dates_are_read_as_people_write_them():
    written = [
        *("2024-03-25", "2024/3/25", "20240325", "2024-03-25T23:59:59.123-08:00", "2024-03-25 00:10:00Z"),
        *("25/03/2024", "25.03.24", "25-03-2024 9:05 PM", "25 March 2024", "25-Mar-24", "25MAR2024:10:00:00"),
        *("March 25th, 2024", "Mon, 25 Mar 2024 10:00:00 +0100", "Mon Mar 25 14:18:02 UTC 2024", "2024-W13"),
        *("1711360000", "1711360000000", "", "NA"),
    ]
    assert days_of(written) == ["2024-03-25"]
    assert days_of(["2024Q2", "2024-05", "Sept 2024"]) == ["2024-04-01", "2024-05-01", "2024-09-01"]
    assert days_of(["03/04/2024", "03/25/2024"]) == ["2024-03-04", "2024-03-25"]
    assert days_of(["03/04/2024 10:30", "05/04/2024 11:00"], format="%d/%m/%Y %H:%M") == [
        "2024-04-03",
        "2024-04-05",
    ]
    stamps = pd.to_datetime(["2024-03-25 23:30", "2024-03-26 00:00"])
    for typed in (stamps, stamps.tz_localize("America/New_York"), stamps.date, stamps.to_period("D")):
        assert days_of(typed) == ["2024-03-25", "2024-03-26"]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (["03/04/2024", "05/04/2024"], "could be 4 March 2024 or 3 April 2024.*`format`"),
        (["25/04/2024", "04/26/2024"], "mixes orders"),
        (["2024-02-30", "2024-03-01"], "'2024-02-30' is not a date"),
        (["", ""], "no date"),
        (pd.date_range("2020-01-01", periods=401), "401 days"),
    ],
)
def test_a_date_is_never_guessed(values, words):
    with pytest.raises(AuditError, match=words):
        days_of(values)


def test_a_periods_figures_are_those_of_its_rows():
    frame = calibrated(900).assign(seen=pd.date_range("2024-12-23", periods=900, freq="h"))
    frame.loc[:49, "seen"] = None
    index = audited(frame, label="y", score="p", time={"column": "seen", "by": "week"})
    own = frame[frame.seen.between("2024-12-30", "2025-01-05 23:00")]
    assert index.metric("auc", period="2025-W01")["value"] == pytest.approx(roc_auc_score(own.y, own.p))
    assert index.size() == 900 and sum(one["n"] for one in index.table("periods")) == 850


def test_a_range_includes_both_ends():
    frame = calibrated(240).assign(seen=pd.date_range("2024-02-25", periods=240, freq="h"), age=range(240))
    ranges = [
        ({"seen": {"from": date(2024, 2, 26), "to": "2024-02-27"}}, 48),
        ({"seen": {"to": "2024-02"}}, 120),
        ({"age": {"from": 10, "to": 59.0}}, 50),
    ]
    for where, size in ranges:
        assert audited(frame, label="y", score="p", where=where).size() == size
    for span, words in (
        ({"from": 5, "to": 1}, "Swap"),
        ({"from": "1/2/2024"}, "no date"),
        ({"min": 1}, "`from`"),
    ):
        with pytest.raises(AuditError, match=words):
            audited(frame, label="y", score="p", where={"age": span})


def test_the_line_is_weighted_least_squares():
    values, variances = np.array([0.5, 0.52, np.nan, 0.55, 0.59]), np.array([1, 2, 1, 3, 1]) * 1e-3
    found = trend(Series(values, variances, variances, None, np.inf), 0.95)
    slope, start = np.polyfit([0, 1, 3, 4], values[[0, 1, 3, 4]], 1, w=variances[[0, 1, 3, 4]] ** -0.5)
    assert (found.start, found.change.difference.value[0]) == pytest.approx((start, 4 * slope))
    assert stability_index(np.array([5e8, 5e8]), np.array([2e8, 8e8])) == pytest.approx(0.3 * np.log(4))


@pytest.mark.parametrize(
    ("recalls", "kind", "words"),
    [
        ([0.62, 0.58, 0.53, 0.49, 0.45], "trend", "negative rate is getting worse: it rose from 38% to 55%"),
        ([0.45, 0.49, 0.53, 0.58, 0.62], "trend", "negative rate fell from 55% to 38%"),
        ([0.6] * 7 + [0.4], "uneven_periods", "worse in the latest month, 2024-08"),
        (0.6 + 0.1 * np.sin(np.arange(12) * np.pi / 6), "uneven_periods", "differs from month to month"),
        ([0.6] * 6, "no_trend_found", "No clear trend is found over 6 months"),
        ([0.6] * 3, "no_trend_found", "too thin"),
    ],
)
def test_the_finding_says_how_the_figures_moved(recalls, kind, words):
    index = audited(monthly(recalls), **COUNTED)
    assert kinds(index) & {"trend", "uneven_periods", "no_trend_found"} == {kind}
    assert words in told(index, kind)


def test_it_says_what_shifted():
    def said(**world):
        data, settings = questions.dated(np.random.default_rng(2), **world)
        return told(audited(data, **settings), "trend")

    assert "ranks cases worse" in (decay := said(decay=0.7)) and "spread much as before" in decay
    assert "scores shifted" in (mix := said(mix=1.5)) and "outcome rate rose" in mix and "mix of cases" in mix


def test_a_widening_gap_is_found_and_hides_small_cells():
    data, settings = questions.steady_gap(np.random.default_rng(0), widening=2.5)
    data["g"][[0, *range(500, 6000, 25)]] = "c"
    index = audited(data, **settings)
    assert any(one["kind"] == "trend" and one["way"] == "widens" for one in index.table("findings"))
    shown = [one["period"] for one in index.table("period_gaps")]
    # January has one case of c, and it alone would be left over if January were the only month withheld.
    assert "2023-01" not in shown and len(shown) == 10


def test_a_gate_judges_the_latest_period_and_no_other():
    def check(frame):
        gate = {"metric": "recall", "min": 0.5, "period": "latest"}
        index = audited(frame, **COUNTED, gates=[gate])
        return exit_code(index.results), index.table("gate_checks")[0]

    code, found = check(monthly([0.7, 0.7, 0.4]))
    assert (code, found["period"], found["value"], found["n"]) == (3, "2024-03", pytest.approx(0.4), 2200)
    frame = monthly([0.4, 0.4, 0.7])
    assert check(frame)[0] == 0
    code, found = check(pd.concat([frame, pd.DataFrame([{"seen": "2024-04", "y": 1, "d": 1, "k": 3}])]))
    assert (code, found["period"], found["value"]) == (4, "2024-04", None)
    code, found = check(pd.concat([frame, pd.DataFrame([{"seen": "2024-03", "y": 1, "d": None, "k": 200}])]))
    assert (code, found["doubt"]["unscored"]) == (4, 200)


def test_periods_as_clusters_widen_the_total_and_not_each_period():
    frame = monthly([0.7, 0.4, 0.6, 0.5, 0.7, 0.4])
    plain, clustered = audited(frame, **COUNTED), audited(frame, **COUNTED, cluster="seen")
    assert clustered.results["data"]["clusters"] == 6
    assert clustered.metric("recall")["se"] == pytest.approx(
        np.std([7, 4, 6, 5, 7, 4], ddof=1) / 10 / 6**0.5, rel=1e-3
    )
    own, other = (one.metric("recall", period="2024-02") for one in (plain, clustered))
    assert (own["low"], own["high"]) == pytest.approx((other["low"], other["high"]))


@pytest.mark.parametrize("name", ["binary", "people", "classes at a few sites", "regression", "no label"])
def test_every_task_is_followed_and_keeps_its_figures(name):
    frame, settings = drawn(AUDITS[name][0], 900), AUDITS[name][1] | {"groups": ["g"]}
    plain, dated = audited(frame, **settings), audited(frame, **settings, time="seen")
    assert dated.metric("n") == plain.metric("n") and "periods" not in plain.results
    assert dated.table("trends") and told(dated, "no_trend_found")


def test_the_example_answers_all_four_questions_in_every_output(tmp_path):
    audit = forwhom.audit(ROOT / "configs/payments.yaml", scripts=False)
    assert {"trend", "among_like_cases"} <= kinds(Index(audit.results)) and exit_code(audit.results) == 3
    audit.save(json=tmp_path / "results.json")
    again = forwhom.audit(ROOT / "configs/payments.yaml", scripts=False, baseline=tmp_path / "results.json")
    assert not again.results["since_baseline"]["new_findings"]
    again.save(tmp_path / "report.html", summary=tmp_path / "summary.md")
    for name in ("report.html", "summary.md"):
        text = (tmp_path / name).read_text("utf-8")
        assert "in the latest month" in text and "trend over time" in text


def test_a_leading_trend_is_pictured_in_the_card_and_a_range_is_stated(tmp_path):
    frame, where = monthly([0.62, 0.58, 0.53, 0.49, 0.45]), {"seen": {"to": "2024-06"}}
    audit = forwhom.audit(frame, **COUNTED, where=where, scripts=False)
    audit.save(card=tmp_path / "card.md")
    card = (tmp_path / "card.md").read_text("utf-8")
    assert "(card-by_period.svg)" in card and "seen is up to 2024-06" in card


def test_init_offers_time_and_the_command_reads_dates_without_pandas(tmp_path):
    frame = calibrated(300).assign(seen=pd.date_range("2024-01-01", periods=300).strftime("%d/%m/%Y %H:%M"))
    frame.rename(columns={"y": "label", "p": "score"}).to_csv(tmp_path / "data.csv", index=False)
    run("init", "data.csv", "-o", "audit.yaml", cwd=tmp_path)
    draft = (tmp_path / "audit.yaml").read_text("utf-8")
    assert "# time: {column: seen, by: month}" in draft
    (tmp_path / "audit.yaml").write_text(draft.replace("# time:", "time:"), "utf-8")
    code = "import sys, forwhom; forwhom.audit('audit.yaml').results['trends'][0]; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False).returncode == 0
