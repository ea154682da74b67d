"""Gates: what passes, what fails, what cannot be decided, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from helpers import calibrated, counted, run
from scipy.stats import binomtest

import forwhom
from forwhom.render.review_notes import review_lines

# (tp, fp, fn, tn). False positive rates: 0.20, 0.45, 0.25 and 0.50.
GROUPS = {"a": (800, 200, 200, 800), "b": (400, 225, 100, 275), "c": (16, 5, 4, 15), "tiny": (1, 1, 1, 1)}


def judged(*gates, groups=GROUPS, **settings):
    settings = {"label": "y", "prediction": "d", "count": "k", "groups": ["g"], **settings}
    return forwhom.audit(counted(**groups), gates=list(gates), **settings)


def statuses(audit):
    return {check["group"].get("g"): check["status"] for check in audit.results["gate_checks"]}


def wilson(hits, size):
    return binomtest(hits, size).proportion_ci(method="wilson")


def test_the_status_turns_at_the_ends_of_the_interval():
    low, high = wilson(800, 1000)
    limits = [low - 1e-6, low + 1e-6, high - 1e-6, high + 1e-6]
    gates = [{"metric": "recall", side: limit} for side in ("min", "max") for limit in limits]
    found = [gate["status"] for gate in judged(*gates, groups={"a": GROUPS["a"]}).results["gates"]]
    unsure = ["inconclusive"] * 2
    assert found == ["pass", *unsure, "fail", "fail", *unsure, "pass"]


@pytest.mark.parametrize(("limits", "code"), [([], 0), ([0.5], 0), ([0.5, 0.8], 4), ([0.8, 0.9, 0.5], 3)])
def test_the_gravest_gate_sets_the_exit_code(limits, code):
    assert judged(*({"metric": "recall", "min": limit} for limit in limits)).exit_code == code


def test_one_group_fails_the_gate_and_a_withheld_one_never_passes():
    audit = judged({"metric": "fpr", "each": "G", "max": 0.3})
    assert statuses(audit) == {"b": "fail", "c": "inconclusive", "tiny": "inconclusive", "a": "pass"}
    assert audit.exit_code == 3
    assert judged({"metric": "fpr", "each": "g", "max": 1, "decide": "estimate"}).exit_code == 4
    tiny = next(check for check in audit.results["gate_checks"] if check["group"] == {"g": "tiny"})
    assert {tiny[field] for field in ("value", "low", "high", "margin", "more_cases")} == {None}


def test_small_groups_are_listed_and_not_judged():
    audit = judged({"metric": "fpr", "each": "g", "max": 0.6, "skip_below": 41})
    assert statuses(audit) == {"a": "pass", "b": "pass", "c": "skipped", "tiny": "skipped"}
    assert audit.exit_code == 0


def test_a_gate_that_judges_nothing_does_not_pass():
    assert judged({"metric": "fpr", "each": "g", "max": 1, "skip_below": 9999}).exit_code == 4
    alone = judged({"metric": "fpr", "each": "g", "max_gap": 1}, groups={"a": GROUPS["a"]})
    assert alone.exit_code == 4
    assert "nothing was judged" in review_lines(alone.results, None)[1]


@pytest.mark.parametrize("reference", ["a", "b"])
@pytest.mark.parametrize(("limit", "code"), [(0.1, 3), (0.24, 4), (0.35, 0)])
def test_a_gap_counts_either_way(reference, limit, code):
    gate = {"metric": "fpr", "each": "g", "max_gap": limit, "skip_below": 100}
    frame, groups = counted(**GROUPS), {"g": {"reference": reference}}
    assert (
        forwhom.audit(frame, label="y", prediction="d", count="k", groups=groups, gates=[gate]).exit_code
        == code
    )


def test_an_estimate_exactly_on_the_limit_meets_it():
    groups = {"a": (15, 0, 5, 0), "b": (12, 0, 8, 0)}  # (12/20) / (15/20) is under 0.8 in floats
    gate = {"metric": "impact_ratio", "each": "g", "min": 0.8, "decide": "estimate"}
    assert judged(gate, groups=groups).exit_code == 0


def test_a_count_is_exact():
    assert statuses(judged({"metric": "n", "each": "g", "min": 40}))["c"] == "pass"


@pytest.mark.parametrize(("hits", "size", "limit"), [(80, 100, 0.75), (20, 20, 0.95), (70, 100, 0.75)])
def test_the_cases_asked_for_would_settle_a_rate(hits, size, limit):
    audit = judged({"metric": "recall", "min": limit}, groups={"a": (hits, 0, size - hits, 0)})
    enough = size + audit.results["gate_checks"][0]["more_cases"]

    def is_settled(cases):
        low, high = wilson(round(cases * hits / size), cases)
        return not low < limit < high

    assert is_settled(round(enough * 1.05))
    assert not is_settled(round(enough * 0.8))


def test_the_cases_asked_for_would_settle_an_auc():
    frame = calibrated(400)
    auc = forwhom.audit(frame, label="y", score="p").metrics.set_index("metric").value["auc"]
    settings = {"label": "y", "score": "p", "gates": [{"metric": "auc", "min": auc - 0.015}]}
    more = forwhom.audit(frame, **settings).results["gate_checks"][0]["more_cases"]
    codes = [
        forwhom.audit(frame.assign(k=round((1 + more / 400) * share)), count="k", **settings).exit_code
        for share in (0.7, 1.1)
    ]
    assert codes == [4, 0]


def test_the_words_show_which_side_of_the_limit_a_figure_is_on():
    audit = judged({"metric": "recall", "min": 0.8, "decide": "estimate"}, groups={"a": (7996, 0, 2004, 0)})
    assert "at least 80%, on the estimate alone. It is 79.96%" in review_lines(audit.results, None)[1]
    on_it = judged({"metric": "recall", "min": 0.8}, groups={"a": GROUPS["a"]})
    assert "no practical number" in review_lines(on_it.results, None)[1]


@pytest.mark.parametrize(
    ("gate", "says"),
    [
        ({"metric": "rmse", "max": 1}, "'rmse', which this binary audit does not have"),
        ({"metric": "fpr"}, "(?i)give fpr a limit"),
        ({"metric": "fpr", "max": 40}, "write 0.4"),
        ({"metric": "fpr", "min": 0.5, "max": 0.4}, "Swap them"),
        ({"metric": "fpr", "max_gap": 0.1}, "Add `each`"),
        ({"metric": "fpr", "each": "gg", "max": 0.4}, "Did you mean 'g'"),
        ({"metric": "impact_ratio", "min": 0.8}, "Add `each`"),
        ({"metric": "fpr", "class": "1", "max": 0.4}, "no figure per class"),
        ({"metric": "fpr", "max_drop": 0.01}, "--baseline"),
        ({"metric": "fp", "max_drop": 5}, "Use 'fpr'"),
    ],
)
def test_a_gate_that_could_never_be_judged_is_refused(gate, says):
    with pytest.raises(forwhom.AuditError, match=says):
        judged(gate)


def test_an_intersection_may_be_named_in_either_order():
    frame = calibrated(600).assign(h=np.tile(["x", "y"], 300))
    gates = [{"metric": "auc", "each": ["h", "g"], "min": 0.5}]
    audit = forwhom.audit(
        frame, label="y", score="p", groups=["g", "h"], intersections=[["g", "h"]], gates=gates
    )
    assert [check["status"] for check in audit.results["gate_checks"]] == ["pass"] * 4


def test_gates_judge_the_first_model():
    frame = calibrated(500).assign(reverse=lambda rows: 1 - rows.p)
    models = {"new": {"score": "reverse"}, "old": {"score": "p"}}
    assert (
        forwhom.audit(frame, label="y", models=models, gates=[{"metric": "auc", "min": 0.6}]).exit_code == 3
    )


def test_a_figure_per_class_is_judged_for_one_class_or_all():
    cells = [("a", "a", 95), ("a", "b", 5), ("b", "b", 90), ("b", "c", 10), ("c", "c", 20), ("c", "a", 80)]
    gates = [{"metric": "recall", "min": 0.7, "class": "B"}, {"metric": "recall", "min": 0.7}]
    frame = pd.DataFrame(cells, columns=["y", "d", "k"])
    results = forwhom.audit(
        frame, task="multiclass", label="y", prediction="d", count="k", gates=gates
    ).results
    found = [(check["gate"], check["class"], check["status"]) for check in results["gate_checks"]]
    assert found == [(0, "b", "pass"), (1, "c", "fail"), (1, "b", "pass"), (1, "a", "pass")]


def test_a_regression_limit_is_in_the_label_s_units():
    frame = pd.DataFrame({"y": np.arange(200.0), "d": np.arange(200.0) + np.tile([4, -6], 100)})
    gates = [{"metric": "mae", "max": 6}, {"metric": "mae", "max": 4}]
    results = forwhom.audit(frame, task="regression", label="y", prediction="d", gates=gates).results
    assert [gate["status"] for gate in results["gates"]] == ["pass", "fail"]


def test_a_failed_gate_still_writes_a_report_that_leads_with_it(tmp_path):
    counted(**GROUPS).to_csv(tmp_path / "rows.csv", index=False)
    config = "data: rows.csv\nlabel: y\nprediction: d\ncount: k\ngates: [{metric: recall, min: 0.9}]\n"
    (tmp_path / "audit.yaml").write_text(config)
    done = run("report", "audit.yaml", cwd=tmp_path)
    assert done.returncode == 3
    assert "Recall at least 90%" in done.stdout
    page = (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert page.index("<h1>") < page.index("Failed: the gate is not met") < page.index('class="lead ')


def with_unscored(unscored, *gates, **settings):
    """Groups `a` and `b` have 2,000 and 1,000 scored cases, each with a recall of 80%."""
    rows = counted(a=GROUPS["a"], b=GROUPS["b"])
    halves = [(y, None, name, (count + y) // 2) for name, count in unscored.items() for y in (0, 1)]
    blanks = pd.DataFrame(halves, columns=rows.columns)
    frame = pd.concat([rows.astype(object), blanks.astype(object)])
    settings = {"label": "y", "prediction": "d", "count": "k", "groups": ["g"], **settings}
    return forwhom.audit(frame, gates=list(gates), **settings)


def told(audit):
    return " ".join(review_lines(audit.results, None))


RECALL = {"metric": "recall", "each": "g", "min": 0.7}


def test_a_group_with_no_model_output_is_named_and_blocks_the_gate():
    audit = with_unscored({"c": 30}, RECALL)
    assert statuses(audit) == {"a": "pass", "b": "pass", "c": "inconclusive"}
    assert "“c” (n = 30): undefined, as none of its cases has model output" in told(audit)


@pytest.mark.parametrize(("unscored", "status"), [(52, "pass"), (53, "inconclusive")])
def test_a_check_passes_on_at_most_a_twentieth_unscored(unscored, status):
    assert statuses(with_unscored({"b": unscored}, RECALL))["b"] == status  # 52/1,052 < 5% < 53/1,053


def test_unscored_cases_do_not_save_a_failing_check():
    assert with_unscored({"b": 1000}, RECALL | {"min": 0.9}).exit_code == 3


@pytest.mark.parametrize("limit", [{"max_gap": 0.1}, {"min_ratio": 0.8}])
def test_an_unscored_reference_leaves_every_comparison_in_doubt(limit):
    audit = with_unscored({"a": 500}, {"metric": "recall", "each": "g", **limit})
    assert statuses(audit) == {"b": "inconclusive"}
    assert "500 of 2,500 cases in “a” have no model output" in told(audit)


def test_more_cases_are_not_promised_to_settle_what_is_unscored():
    gate = {"metric": "recall", "min": 0.79}
    assert "would settle it" in told(with_unscored({}, gate))
    assert "would settle it" not in told(with_unscored({"b": 1000}, gate))


@pytest.mark.parametrize(("least", "code"), [(0.5, 0), (0.7, 4), (0.8, 3)])
def test_a_gate_on_scored_says_how_much_may_be_unscored(least, code):
    audit = with_unscored({"b": 1000}, RECALL, {"metric": "scored", "min": least})  # 75% of all, 50% of `b`
    assert audit.exit_code == code


def test_a_group_is_not_skipped_for_having_lost_its_scores():
    assert statuses(with_unscored({"b": 1000}, RECALL | {"skip_below": 1500}))["b"] == "inconclusive"
    assert statuses(with_unscored({"c": 30}, RECALL | {"skip_below": 31}))["c"] == "skipped"


def test_an_unscored_intersection_blocks_its_gate():
    frame = calibrated(2000).assign(h=np.tile(["x", "y"], 1000))
    frame["p"] = frame.p.mask((frame.g == "b") & (frame.h == "x"))
    gates = [{"metric": "auc", "each": ["g", "h"], "min": 0.5}]
    audit = forwhom.audit(
        frame, label="y", score="p", groups=["g", "h"], intersections=[["g", "h"]], gates=gates
    )
    open_checks = [one["group"] for one in audit.results["gate_checks"] if one["status"] != "pass"]
    assert (audit.exit_code, open_checks) == (4, [{"g": "b", "h": "x"}])


@pytest.mark.parametrize(("limit", "code"), [(0.5, 0), (0.56, 4), (0.62, 3)])
def test_min_ratio_is_to_the_reference(limit, code):
    groups = {"a": (2500, 0, 0, 2500), "b": (1120, 0, 0, 2880)}  # 28% over 50%
    audit = judged({"metric": "selection_rate", "each": "g", "min_ratio": limit}, groups=groups)
    assert (audit.exit_code, audit.results["gate_checks"][0]["value"]) == (code, pytest.approx(0.56))
    assert f"at least {limit} times that of “a”" in told(audit)


def test_unknown_sets_no_bar_and_the_rule_names_who_does():
    groups = {"m": (2500, 0, 0, 2500), "f": (1800, 0, 0, 2200), "Unknown": (4200, 0, 0, 1800)}
    audit = judged({"metric": "impact_ratio", "each": "g", "min": 0.8}, groups=groups)
    assert audit.exit_code == 0
    assert "against “m”" in told(audit) and "“f” (n = 4,000): 0.90" in told(audit)


def test_an_impact_ratio_needs_more_cases_of_its_bar_too():
    def gated(times):
        groups = {"a": (360 * times, 0, 0, 640 * times), "b": (42 * times, 0, 0, 58 * times)}
        return judged({"metric": "impact_ratio", "each": "g", "min": 0.8}, groups=groups)

    assert "more cases in this group and “b” together" in told(gated(1))
    times = 1 + gated(1).results["gate_checks"][0]["more_cases"] / 1100
    assert [gated(round(times * share)).exit_code for share in (0.6, 1.4)] == [4, 0]


def underpredicted(gate):
    """It predicts 26% where 50% happens."""
    frame = pd.DataFrame({"y": [0, 1], "p": 0.26, "k": 5000})
    return forwhom.audit(frame, label="y", score="p", count="k", gates=[gate])


@pytest.mark.parametrize(
    ("limits", "code"),
    [({"max": 0.02}, 3), ({"max": 0.3}, 0), ({"min": -0.3, "max": 0.02}, 0), ({"max": -0.1}, 0)],
)
def test_a_lone_max_limits_the_size_of_a_bias(limits, code):
    assert underpredicted({"metric": "calibration_bias", **limits}).exit_code == code


def test_observed_over_expected_can_be_gated():
    audit = underpredicted({"metric": "oe_ratio", "min": 0.8, "max": 1.25})
    assert (audit.exit_code, audit.results["gate_checks"][0]["value"]) == (3, pytest.approx(50 / 26))


def regression_gate(errors, **gate):
    frame = pd.DataFrame({"y": 100.0, "d": 100 + errors})
    return forwhom.audit(frame, task="regression", label="y", prediction="d", gates=[gate])


def test_a_percentage_is_refused_where_a_figure_may_pass_one():
    with pytest.raises(forwhom.AuditError, match=r"For 10%, write 0\.1\."):
        regression_gate(np.tile([200.0, 201.0], 20), metric="mape", max=10)
    assert regression_gate(np.tile([200.0, 201.0], 20), metric="mape", max=1.5).exit_code == 3
    for gate in ({"metric": "impact_ratio", "max_gap": 5}, {"metric": "fpr", "min_ratio": 80}):
        with pytest.raises(forwhom.AuditError, match="is a fraction"):
            judged(gate | {"each": "g"})


def test_heavy_tails_do_not_pass_a_limit_under_the_truth():
    """Log-normal errors with σ = 2 have an RMSE of e⁴, which most samples of 1,000 understate."""
    random = np.random.default_rng(0)
    audits = [
        regression_gate(random.lognormal(0, 2, 1000), metric="rmse", max=0.9 * np.exp(4)) for _ in range(40)
    ]
    checks = [audit.results["gate_checks"][0] for audit in audits]
    assert sum(check["high"] < 0.9 * np.exp(4) for check in checks) >= 4  # their intervals alone would pass
    assert sum(audit.exit_code == 0 for audit in audits) <= 1
    assert "a few very large errors carry the figure" in told(audits[0])


def test_light_tails_still_pass():
    random = np.random.default_rng(0)
    assert {
        regression_gate(random.normal(0, 1, 1000), metric="rmse", max=1.2).exit_code for _ in range(10)
    } == {0}
