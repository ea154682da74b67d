"""Gates and changes under clusters and weights, and with outcomes that went unscored."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import calibrated

import forwhom
from forwhom.render.review_notes import review_lines
from forwhom.review.step import reviewed

DECIDED = {"label": "y", "prediction": "d"}


def visits(seed, people=60, each=20):
    """All of a person's rows are right, or all wrong."""
    random = np.random.default_rng(seed)
    y, right = random.integers(0, 2, people), random.random(people) < 0.75
    once = pd.DataFrame(
        {"patient_id": np.arange(people) + 1000 * seed, "y": y, "d": np.where(right, y, 1 - y)}
    )
    return once.loc[once.index.repeat(each)].reset_index(drop=True)


def told(audit):
    return " ".join(review_lines(audit.results, None))


def test_fresh_clustered_samples_show_no_change_and_each_test_agrees_with_its_interval():
    audits = [forwhom.audit(visits(seed), **DECIDED).results for seed in range(20)]
    pairs = [reviewed(now, then)["changes"] for now, then in zip(audits[::2], audits[1::2], strict=True)]
    assert sum(any(one["verdict"] != "unclear" for one in changes) for changes in pairs) <= 1
    changes = [one for changes in pairs for one in changes]
    assert not [one for one in changes if one["low"] <= 0 <= one["high"] and one["p_value"] <= 0.05]


def test_a_distance_from_calibration_is_not_tested_and_a_new_cluster_is_a_changed_setting():
    frame = calibrated(400).assign(site=np.arange(400) // 10)
    now, then = (forwhom.audit(frame, label="y", score="p", cluster=one).results for one in ("site", None))
    results = reviewed(now, then)
    assert not {"ece", "miscalibration"} & {one["metric"] for one in results["changes"]}
    assert results["since_baseline"]["settings"] == [
        {"setting": "cluster", "column": None, "before": None, "after": "site"}
    ]


def test_a_gap_gate_allows_for_people_who_are_in_both_groups():
    frame = visits(0, people=200).assign(side=["left", "right"] * 2000)
    gates = [{"metric": "accuracy", "each": "side", "max_gap": 0.04, "min_ratio": 0.94}]
    assert forwhom.audit(frame, groups=["side"], gates=gates, **DECIDED).exit_code == 0
    apart = frame.assign(patient_id=frame.patient_id.astype(str) + frame.side)
    assert forwhom.audit(apart, groups=["side"], gates=gates, **DECIDED).exit_code == 4


def test_the_clusters_asked_for_would_settle_a_check_and_more_rows_of_the_same_would_not():
    frame = visits(0, people=24)
    gates = [{"metric": "accuracy", "min": (frame.y == frame.d).mean() - 0.05}]
    audit = forwhom.audit(frame, gates=gates, **DECIDED)
    more = audit.results["gate_checks"][0]["more_clusters"]
    assert f"from about {more} new values of “patient_id”" in told(audit)

    def grown(share, step):
        copies = range(round(share * (1 + more / 24)))
        rows = pd.concat([frame.assign(patient_id=frame.patient_id + step * copy) for copy in copies])
        return forwhom.audit(rows, gates=gates, **DECIDED).exit_code

    assert (grown(0.75, 100), grown(1.15, 100), grown(1.15, 0)) == (4, 0, 4)


def test_the_summary_and_the_terminal_say_what_goes_together(tmp_path):
    for cluster, says in (
        (None, "share a value of “patient_id” (60 values"),
        (False, "taken as independent"),
    ):
        audit = forwhom.audit(visits(0), cluster=cluster, **DECIDED)
        audit.save(summary=tmp_path / "summary.md")
        assert says in (tmp_path / "summary.md").read_text("utf-8")
        assert ("“patient_id”" in repr(audit)) == (cluster is None)


def with_blanks(cells, *gates, **settings):
    frame = pd.DataFrame(cells, columns=["y", "d", "k"], dtype=object).assign(g="all")
    return forwhom.audit(frame, count="k", gates=list(gates), **DECIDED, **settings)


def test_a_class_that_went_unscored_blocks_the_gates_that_rest_on_it():
    cells = [("a", "a", 1000), ("b", "b", 1000), ("c", "c", 30), ("c", None, 70)]
    gates = [{"metric": "recall", "class": name, "min": 0.7} for name in "ca"]
    gates += [{"metric": key, "min": 0.7} for key in ("macro_recall", "accuracy")]
    audit = with_blanks(cells, *gates, task="multiclass")
    assert [gate["status"] for gate in audit.results["gates"]] == ["inconclusive", "pass"] * 2
    assert "70 of 100 cases of class “c” have no model output" in told(audit)


@pytest.mark.parametrize(("metric", "code"), [("recall", 4), ("precision", 4), ("specificity", 0)])
def test_an_outcome_that_went_unscored_blocks_a_group_s_gate(metric, code):
    cells = [(0, 0, 2000), (1, 1, 30), (1, None, 70)]
    audit = with_blanks(cells, {"metric": metric, "each": "g", "min": 0.7}, groups=["g"])
    assert audit.exit_code == code
    assert ("too many of the cases in “all” with a positive outcome" in told(audit)) == bool(code)
    assert with_blanks(cells, {"metric": metric, "min": 0.7}, {"metric": "scored", "min": 0.3}).exit_code == 0


def test_nothing_tells_the_outcomes_of_a_few_unscored_cases():
    gate = {"metric": "recall", "min": 0.7}
    audits = [with_blanks([(0, 0, 2000), (1, 1, 30), (outcome, None, 3)], gate) for outcome in (0, 1)]
    tables = [json.dumps([one.results[name] for name in ("thin_outcomes", "gate_checks")]) for one in audits]
    assert tables[0] == tables[1] and audits[0].exit_code == 4
    assert with_blanks([(0, 0, 2000), (1, 1, 300), (1, None, 3)], gate).exit_code == 0
