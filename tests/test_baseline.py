"""Comparing an audit with earlier results."""

import json
import re
import shutil

import numpy as np
import pytest
from helpers import ROOT, calibrated, counted, run
from scipy.stats import fisher_exact

import forwhom
from forwhom.render.change_words import before_and_after
from forwhom.render.review_notes import review_lines
from forwhom.render.words import Words
from forwhom.results.index import Index
from forwhom.review.step import exit_code, reviewed

EVEN = {"a": (800, 200, 200, 800), "b": (400, 100, 100, 400)}
UNEVEN = {"a": (800, 200, 200, 800), "b": (400, 225, 100, 275)}


def decided(groups, /, **settings):
    settings = {"label": "y", "prediction": "d", "count": "k", "groups": ["g"], **settings}
    return forwhom.audit(counted(**groups), **settings).results


def scored(frame, **settings):
    return forwhom.audit(frame, **{"label": "y", "score": "p", "recalibrate": False, **settings}).results


def gated(results, baseline, **gate):
    """Gates are read from the results' own config."""
    unset = dict.fromkeys(("class", "min", "max", "max_gap")) | {
        "each": [],
        "skip_below": 0,
        "decide": "interval",
    }
    return reviewed(results | {"config": results["config"] | {"gates": [unset | gate]}}, baseline)


def change(results, metric, **group):
    return next(one for one in results["changes"] if one["metric"] == metric and one["group"] == group)


def test_a_change_is_laid_at_the_group_that_changed():
    results = reviewed(decided(UNEVEN), decided(EVEN))
    worse = change(results, "fpr", g="b")
    assert (worse["verdict"], worse["before"], worse["after"]) == ("worse", 0.2, 0.45)
    assert worse["p_value"] == pytest.approx(fisher_exact([[225, 275], [100, 400]]).pvalue)
    assert change(results, "fpr", g="a")["verdict"] == change(results, "fnr", g="b")["verdict"] == "unclear"
    assert change(results, "selection_rate", g="b")["verdict"] == "moved"
    assert change(reviewed(decided(EVEN), decided(UNEVEN)), "fpr", g="b")["verdict"] == "better"


def test_findings_come_and_go():
    results = reviewed(decided(UNEVEN), decided(EVEN))
    new = {results["findings"][position]["kind"] for position in results["since_baseline"]["new_findings"]}
    assert "unequal_false_positives" in new
    assert results["since_baseline"]["gone_findings"] == []
    gone = reviewed(decided(EVEN), decided(UNEVEN))["since_baseline"]["gone_findings"]
    assert {"kind": "unequal_false_positives", "columns": ["g"], "metric": "fpr"} in gone


def status_of(kind, now, then):
    results = reviewed(now, then)
    at = next(at for at, one in enumerate(results["findings"]) if one["kind"] == kind)
    return [key for key in ("new", "kept") if at in results["since_baseline"][f"{key}_findings"]]


FAIR, OFTEN, OFTENER, SELDOM = (
    (400, 100, 100, 400),
    (400, 200, 100, 300),
    (400, 260, 100, 240),
    (400, 20, 100, 480),
)


@pytest.mark.parametrize(
    ("now", "then", "status"),
    [
        ((OFTEN, FAIR), (OFTENER, FAIR), "kept"),
        ((OFTEN, OFTENER), (OFTENER, OFTEN), "kept"),
        ((FAIR, OFTEN), (OFTEN, FAIR), "new"),
        ((SELDOM, FAIR), (OFTEN, FAIR), "new"),
        ((OFTEN, FAIR), (SELDOM, SELDOM), "new"),
    ],
)
def test_a_gap_that_falls_on_another_group_is_not_folded_away_as_known(now, then, status):
    now, then = (decided({"a": EVEN["a"], "b": b, "c": c}, positive_is="harm") for b, c in (now, then))
    assert status_of("unequal_false_positives", now, then) == [status]


def test_another_weak_class_is_a_new_finding():
    def missing(name):
        y = np.repeat(list("abc"), 200)
        d = np.where((y == name) & (np.arange(600) % 5 > 0), "c", y)
        return forwhom.audit(task="multiclass", label=y, prediction=d).results

    assert status_of("weak_class", missing("a"), missing("a")) == ["kept"]
    assert status_of("weak_class", missing("a"), missing("b")) == ["new"]


def test_models_that_agree_overall_and_not_by_group_are_not_taken_for_one():
    then = decided({"a": (80, 20, 20, 80), "b": (80, 20, 20, 80), "c": (80, 20, 20, 80)})
    now = decided({"a": (70, 20, 30, 80), "b": (90, 20, 10, 80), "c": (80, 20, 20, 80)})
    results = gated(now, then, metric="recall", each=["g"], max_drop=0.01)
    assert results["since_baseline"]["unpaired"] == "count"
    assert [one["status"] for one in results["gate_checks"] if one["group"] == {"g": "c"}] == ["inconclusive"]


def test_labels_may_be_listed_in_another_order():
    frame = calibrated(300).join(calibrated(300, seed=1).add_suffix("2"))
    now, then = (
        forwhom.audit(frame, labels=one).results for one in ({"y": "p", "y2": "p2"}, {"y2": "p2", "y": "p"})
    )
    assert {one["verdict"] for one in reviewed(now, then)["changes"]} == {"same"}


def test_fresh_samples_of_one_model_seldom_show_a_change():
    audits = [scored(calibrated(300, seed), groups=["g"]) for seed in range(16)]
    pairs = [reviewed(now, then)["changes"] for now, then in zip(audits[::2], audits[1::2], strict=True)]
    assert sum(any(one["verdict"] != "unclear" for one in changes) for changes in pairs) <= 1


def test_changed_data_threshold_and_groups_are_told(tmp_path):
    scored_then = calibrated(400).replace({"b": "old"})
    forwhom.audit(scored_then, label="y", score="p", groups=["g"]).save(tmp_path / "then.json")
    frame = calibrated(500, seed=1).replace({"b": "<b>"})
    audit = forwhom.audit(
        frame, label="y", score="p", threshold=0.3, groups=["g"], baseline=tmp_path / "then.json"
    )
    audit.save(tmp_path / "now.json")
    forwhom.api.load(tmp_path / "now.json").save(tmp_path / "now.html", summary=tmp_path / "now.md")
    for name, new_group in (("now.html", "“&lt;b&gt;”"), ("now.md", r"“\<b\>”")):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "The data has changed: 500 cases" in text
        assert "The threshold was 0.5, and is now 0.3." in text
        assert f"New groups, with nothing to compare: {new_group}" in text
        assert "no longer audited: “old”" in text


def test_the_same_predictions_pass_any_max_drop():
    results = scored(calibrated(200), groups=["g"])
    compared = gated(results, results, metric="auc", each=["g"], max_drop=0)
    assert exit_code(compared) == 0
    assert {one["verdict"] for one in compared["changes"]} == {"same"}
    assert "changes" not in results


def test_the_last_digits_of_a_figure_are_no_change():
    now = scored(calibrated(200))
    then = json.loads(json.dumps(now))
    next(one for one in then["metrics"] if one["metric"] == "log_loss")["value"] *= 1 + 1e-11
    assert exit_code(gated(now, then, metric="auc", max_drop=0)) == 0
    assert {one["verdict"] for one in reviewed(now, then)["changes"]} == {"same"}


def test_a_moved_threshold_leaves_the_ranking_exactly_as_it_was():
    frame = calibrated(200)
    compared = gated(scored(frame, threshold=0.2), scored(frame), metric="auc", max_drop=0)
    assert (exit_code(compared), change(compared, "fpr")["verdict"]) == (0, "worse")


@pytest.mark.parametrize("metric", ["fpr", "specificity"])
def test_max_drop_knows_which_way_is_worse(metric):
    even, uneven = decided(EVEN), decided(UNEVEN)  # overall, the false positive rate rises by 8.3 points
    codes = [exit_code(gated(uneven, even, metric=metric, max_drop=limit)) for limit in (0.03, 0.08, 0.13)]
    assert codes == [3, 4, 0]
    assert exit_code(gated(even, uneven, metric=metric, max_drop=0)) == 0


def test_a_bias_is_worse_further_from_zero_on_either_side():
    frame = calibrated(5000, spread=0.3)
    low, fair, high = (scored(frame.assign(p=frame.p + shift)) for shift in (-0.08, 0, 0.15))
    assert exit_code(gated(high, low, metric="calibration_bias", max_drop=0.01)) == 3
    assert exit_code(gated(low, fair, metric="calibration_bias", max_drop=0.01)) == 3
    assert exit_code(gated(fair, low, metric="calibration_bias", max_drop=0.01)) == 0


def test_the_earlier_model_scored_beside_the_new_one_is_compared_row_by_row():
    frame = calibrated(1000)
    frame["new"] = np.clip(frame.p + np.random.default_rng(1).normal(0, 0.01, 1000), 0.001, 0.999)
    then = {key: table for key, table in scored(frame).items() if key not in ("row_identity", "bucket_sums")}
    assert exit_code(gated(scored(frame, score="new"), then, metric="auc", max_drop=0.01)) == 4
    both = scored(frame, score=None, models={"new": {"score": "new"}, "old": {"score": "p"}})
    paired = gated(both, then, metric="auc", max_drop=0.01)
    auc = change(paired, "auc")
    assert (exit_code(paired), auc["pairing"]) == (0, "paired")
    assert auc["difference"] == pytest.approx(auc["after"] - auc["before"])


def test_a_group_that_the_baseline_lacks_does_not_pass():
    now = decided(EVEN | {"c": (40, 10, 10, 40)})
    assert exit_code(gated(now, decided(EVEN), metric="fpr", each=["g"], max_drop=0.5)) == 4


def test_a_group_that_is_now_withheld_takes_no_figure_from_the_baseline():
    groups = EVEN | {"c": (13, 37, 7, 3)}
    results = reviewed(decided(groups, min_group_size=100), decided(groups))
    assert results["since_baseline"]["gone_findings"]
    assert all(one["group"] != {"g": "c"} for one in results["changes"])
    assert str(37 / 40) not in json.dumps(results)


@pytest.mark.parametrize(
    ("settings", "says"),
    [({"label": None}, "`task`"), ({"positive": "0"}, "classes"), ({"confidence": 0.9}, "`confidence`")],
)
def test_a_baseline_of_something_else_is_an_error(settings, says):
    with pytest.raises(forwhom.AuditError, match=f"cannot be compared.*{says}"):
        reviewed(decided(EVEN), decided(EVEN, **settings))


def test_max_drop_needs_the_same_figure_in_the_baseline():
    cheap, dear = ({"false_positive": 1, "false_negative": cost} for cost in (1, 5))
    now = decided(EVEN, costs=cheap)
    for then, gate, says in (
        (decided(EVEN), {"metric": "cost"}, "does not have"),
        (decided(EVEN, costs=dear), {"metric": "cost"}, "other `costs`"),
        (decided(EVEN, groups=[]), {"metric": "fpr", "each": ["g"]}, "groups by 'g'"),
    ):
        with pytest.raises(forwhom.AuditError, match=says):
            gated(now, then, max_drop=0.1, **gate)


def with_gone(now, then, **gate):
    return gated(decided(now), decided(then), metric="recall", each=["g"], max_drop=None, **gate)


def test_a_group_that_has_vanished_blocks_any_gate_on_its_column():
    results = with_gone({"a": EVEN["a"]}, EVEN, min=0.5)
    assert exit_code(results) == 4
    assert "“b” (n = 1,000 in the baseline): undefined" in review_lines(results, None)[-1]


def test_a_small_or_unknown_group_may_vanish():
    assert exit_code(with_gone({"a": EVEN["a"]}, EVEN, min=0.5, skip_below=1001)) == 0
    assert exit_code(with_gone(EVEN, EVEN | {"Unknown": EVEN["b"]}, min=0.5)) == 0


def test_groups_cut_at_quantiles_do_not_vanish_when_the_cuts_move():
    frames = (calibrated(800, seed).assign(g=np.arange(800) * (seed + 1)) for seed in (0, 1))
    now, then = (scored(frame, groups={"g": {"bins": 2}}) for frame in frames)
    results = gated(now, then, metric="auc", each=["g"], min=0.5, max_drop=None)
    assert (len(results["since_baseline"]["gone_groups"]), exit_code(results)) == (2, 0)


def test_a_changed_impact_ratio_names_its_comparator(tmp_path):
    results = gated(decided(UNEVEN), decided(EVEN), metric="impact_ratio", each=["g"], max_drop=0.05)
    forwhom.api.Audit(results).save(summary=tmp_path / "summary.md")
    says = "| Impact ratio (now against “b”) for cases where g is “a” | 1.00 | 0.80 | −0.20 ("
    assert says in (tmp_path / "summary.md").read_text("utf-8")


def test_a_gate_is_judged_on_the_baseline_too_and_its_flips_lead_the_ticket(tmp_path):
    gates = [
        {"metric": "recall", "min": 0.5},
        {"metric": "fpr", "each": "g", "max_gap": 0.1},
        {"metric": "selection_rate", "min": 0.52},
        {"metric": "accuracy", "min": 0.9},
    ]
    results = reviewed(decided(UNEVEN, gates=gates), decided(EVEN))  # the baseline had no gates
    flips = [(gate["was"], gate["status"]) for gate in results["gates"]]
    assert flips == [("pass", "pass"), ("pass", "fail"), ("fail", "pass"), ("fail", "fail")]
    assert (results["changes"][0]["metric"], results["changes"][0]["group"]) == ("fpr", {"g": "b"})
    forwhom.api.Audit(results).save(summary=tmp_path / "summary.md")
    first = "\n".join((tmp_path / "summary.md").read_text("utf-8").splitlines()[:25])
    says = [
        "Failed",
        "Pass → fail",
        "Fail → pass",
        "Still fails",
        "Lost most: cases where g is “b”",
        "| 20% | 45% | +25 points",
    ]
    assert sorted(says, key=first.index) == says


def test_a_gated_figure_is_not_drowned_by_many_others():
    many = {str(number): (400, 100, 100, 400) for number in range(60)}
    now, then = (many | {"b": (hits, 100, 500 - hits, 401)} for hits in (355, 400))  # p is about 0.001
    gates = [{"metric": "recall", "each": "g", "min": 0.1, "skip_below": 1001}]
    assert change(reviewed(decided(now), decided(then)), "fnr", g="b")["verdict"] == "unclear"
    assert change(reviewed(decided(now, gates=gates), decided(then)), "recall", g="b")["verdict"] == "worse"


def test_the_brier_part_called_discrimination_is_no_change():
    changes = reviewed(scored(calibrated(300)), scored(calibrated(300, seed=1)))["changes"]
    assert "brier" in (metrics := {one["metric"] for one in changes}) and "discrimination" not in metrics


def test_findings_that_have_not_changed_take_one_line(tmp_path):
    forwhom.api.Audit(reviewed(decided(UNEVEN), decided(UNEVEN))).save(summary=tmp_path / "summary.md")
    findings = (tmp_path / "summary.md").read_text("utf-8").split("### Findings")[1].split("###")[0].strip()
    assert (
        findings.startswith("- Found in the baseline too: a gap in false positive rate")
        and "\n" not in findings
    )


def test_the_documented_commands_go_from_a_first_baseline_to_a_rejected_version(tmp_path):
    for folder in ("configs", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    lines = (ROOT / "docs/gates.md").read_text("utf-8").splitlines()
    commands = [line.split()[1:] for line in lines if line.startswith("forwhom report configs/retrain.yaml")]
    assert [run(*command, cwd=tmp_path).returncode for command in commands] == [3, 3]
    first = "\n".join((tmp_path / "ticket.md").read_text("utf-8").splitlines()[:25])
    for says in (
        "Pass → fail.** AUC",
        "Fail → pass.** False negative",
        "Lost most:",
        "| AUC | 0.73 | 0.59 | −0.14",
    ):
        assert says in first
    assert "unpaired" not in first


def test_more_errors_in_a_group_s_favour_are_no_loss_to_it():
    def loss(positive_is):
        results = reviewed(*(decided(one, positive_is=positive_is) for one in (UNEVEN, EVEN)))
        return [results["changes"][at]["metric"] for at in results["since_baseline"]["losers"]]

    assert (loss("harm"), loss("benefit")) == (["fpr"], ["accuracy"])


@pytest.mark.parametrize("seed", range(6))
def test_every_printed_change_is_the_difference_of_the_printed_figures(seed):
    rows = calibrated(300 * 3**seed // 9 + 200, seed)
    new = rows.assign(p=rows.p ** (1 + 0.1 ** (seed % 3)))
    results = reviewed(scored(new, groups=["g"]), scored(rows, groups=["g"]))
    for record in results["changes"]:
        printed = before_and_after(record, Words(Index(results)))
        before, after, difference = (
            float(re.sub("[^-.0-9]", "", printed[part].replace("−", "-")))
            for part in ("before", "after", "change")
        )
        assert after - before == pytest.approx(difference, abs=1e-12)
        assert ("point" in printed["change"]) == ("%" in printed["before"] or "point" in printed["before"])
