"""Operating points, recalibration, and audits without outcomes."""

import numpy as np
import pandas as pd
import pytest
from helpers import audited, calibrated, kinds
from oracles import logistic
from scipy.special import expit, logit
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, log_loss

HUNDREDTHS = [step / 100 for step in range(101)]


def points(index):
    return {point["goal"]: point for point in index.of("operating_points")}


def highest_best(merits):
    return max(merits, key=lambda threshold: (round(merits[threshold], 10), threshold))


@pytest.mark.parametrize("costs", [None, {"false_positive": 1, "false_negative": 3}])
def test_each_operating_point_is_the_best_of_a_direct_search(costs):
    frame = pd.concat([calibrated(3000, 1, -0.8).assign(g="a"), calibrated(2500, 2, 0.4).assign(g="b")])
    index = audited(frame, label="y", score="p", groups=["g"], costs=costs)
    y, g = (frame.y == 1).to_numpy(), frame.g.to_numpy()
    decided = {threshold: (frame.p >= threshold).to_numpy() for threshold in HUNDREDTHS}
    value = {
        at: -(d & ~y).sum() - 3 * (~d & y).sum() if costs else balanced_accuracy_score(y, d)
        for at, d in decided.items()
    }
    lead = {at: own - max(value[0], value[1]) for at, own in value.items()}
    merits = {
        "max_accuracy": {threshold: accuracy_score(y, d) for threshold, d in decided.items()},
        "max_f1": {threshold: f1_score(y, d) for threshold, d in decided.items()},
    } | ({"min_cost": value, "break_even": {0.25: 0}} if costs else {})
    for error, among in (("fpr", ~y), ("fnr", y)):
        gaps = {
            at: abs(d[among & (g == "a")].mean() - d[among & (g == "b")].mean()) for at, d in decided.items()
        }
        useful = {at: -gap for at, gap in gaps.items() if lead[at] >= 0.9 * max(lead.values())}
        if gaps[highest_best(useful)] <= gaps[0.5]:
            merits[f"min_{error}_gap"] = useful
        (closing,) = (one for one in index.of("closing_points") if one["metric"] == error)
        assert closing["threshold"] == highest_best({at: lead[at] for at in gaps if gaps[at] <= 0.05})
    found = {goal: point["threshold"] for goal, point in points(index).items()}
    assert found == {goal: highest_best(one) for goal, one in merits.items()}


@pytest.mark.parametrize("weight", [None, "w"])
def test_cross_fitting_removes_the_flattery_of_a_threshold_chosen_on_noise(weight):
    held_out, in_sample = [], []
    for seed in range(25):
        random = np.random.default_rng(seed)
        data = {"y": random.integers(0, 2, 100), "p": random.random(100), "w": random.lognormal(0, 0.5, 100)}
        index = audited(data, label="y", score="p", weight=weight, recalibrate=False)
        held_out.append(points(index)["max_accuracy"]["accuracy"])
        in_sample.append(max(row["accuracy"] for row in index.of("sweeps")))
    assert np.mean(in_sample) > 0.56
    assert np.mean(held_out) == pytest.approx(0.5, abs=0.03)


def test_who_pays_net_benefit_and_lift_by_hand():
    data = {
        "y": [1, 0] * 4,
        "p": [0.3, 0.3, 0.7, 0.7] * 2,
        "g": list("aaaabbbb"),
        "k": [40, 10, 60, 90, 40, 50, 60, 50],
    }
    index = audited(
        data, label="y", score="p", count="k", groups=["g"], costs={"false_positive": 1, "false_negative": 5}
    )
    assert points(index)["min_cost"]["pays"] == {
        "group": {"g": "b"},
        "metric": "fpr",
        "before": 0.5,
        "after": 1,
    }
    (row,) = (row for row in index.of("sweeps") if row["threshold"] == 0.6)
    assert (row["net_benefit"], row["lift"]) == pytest.approx(((120 - 140 * 1.5) / 400, 120 / 260 / 0.5))


def applied(fit, scores):
    described = fit["map"]
    if fit["method"] == "isotonic":
        return np.interp(scores, described["scores"], described["probabilities"])
    if described["input"] == "logit":
        scores = logit(np.clip(scores, described["clip"], 1 - described["clip"]))
    return expit(described["slope"] * scores + described["intercept"])


def test_a_map_fitted_on_training_rows_is_judged_on_the_others_and_can_be_applied():
    frame = calibrated(6000).assign(p=lambda rows: expit(2 * logit(rows.p) + 1), split=["fit", "test"] * 3000)
    index = audited(frame, label="y", score="p", groups=["g"], recalibrate={"train": {"split": "fit"}})
    train, test = frame[frame.split == "fit"], frame[(frame.split == "test") & (frame.g == "b")]
    assert index.size() == 3000
    oracle = logistic(1e9).fit(logit(train[["p"]]), train.y)
    platt, isotonic = index.of("recalibration")
    assert platt["recommended"] and platt["map"]["slope"] == pytest.approx(oracle.coef_[0, 0], rel=0.01)
    for fit, after in zip((platt, isotonic), index.of("recalibrated", {"g": "b"}), strict=True):
        assert after["log_loss"] == pytest.approx(log_loss(test.y, applied(fit, test.p)), rel=0.005)
    assert not set(isotonic["map"]["scores"]) & set(frame.p)


def test_a_rank_becomes_a_probability_only_when_asked():
    frame = calibrated(4000).assign(s=lambda rows: 600 + 50 * logit(rows.p))
    assert not audited(frame, label="y", score="s").of("recalibration")
    platt, _ = audited(frame, label="y", score="s", recalibrate=True).of("recalibration")
    assert platt["recommended"] and np.abs(applied(platt, frame.s) - frame.p).max() < 0.04


@pytest.mark.parametrize(("rows", "method"), [(20_000, "isotonic"), (1500, "platt")])
def test_isotonic_is_recommended_for_a_step_only_with_thousands_of_rows(rows, method):
    random = np.random.default_rng(0)
    p = random.random(rows)
    index = audited({"y": random.random(rows) < np.where(p > 0.8, 0.9, 0.1), "p": p}, label="y", score="p")
    assert [fit["method"] for fit in index.of("recalibration") if fit["recommended"]] == [method]


def impact(counts, **settings):
    rows = [(name, d, k) for name, pair in counts.items() for d, k in zip((1, 0), pair, strict=True)]
    index = audited(
        pd.DataFrame(rows, columns=["g", "d", "k"]), prediction="d", count="k", groups=["g"], **settings
    )
    return [index.metric("impact_ratio", {"g": name or "(missing)"})["value"] for name in counts]


def test_impact_ratios():
    assert impact({"f": (12, 8), "m": (15, 5)}) == [0.8, 1]
    assert impact({"a": (10, 90), "b": (55, 45)}, positive_is="harm") == [1, 0.5]
    assert impact({"a": (500, 500), "tiny": (10, 0), "": (400, 100)}) == [1, 2, 1.6]


def test_scores_alone_give_the_scoring_rate_and_its_impact_ratio():
    data = {"s": [10, 50, 90] * 2, "g": list("aaabbb"), "k": [10, 10, 20, 20, 10, 10]}
    index = audited(data, score="s", count="k", groups=["g"])
    assert [index.metric(key, {"g": "b"})["value"] for key in ("scoring_rate", "impact_ratio")] == [0.25, 0.5]


def test_a_point_also_holds_its_thresholds_own_figures():
    frame = calibrated(500)
    point = points(audited(frame, label="y", score="p"))["max_f1"]
    assert point["in_sample"]["f1"] == pytest.approx(f1_score(frame.y, frame.p >= point["threshold"]))


def test_platt_repairs_scores_that_are_all_tiny():
    frame = calibrated(3000).assign(s=lambda rows: expit(logit(rows.p) - 20))
    platt, _ = audited(frame, label="y", score="s").of("recalibration")
    assert platt["recommended"] and platt["map"]["slope"] == pytest.approx(1, abs=0.1)


def test_a_reversed_score_is_not_called_overconfident_or_quietly_flipped():
    index = audited(calibrated(3000).assign(p=lambda rows: 1 - rows.p), label="y", score="p")
    assert not index.of("recalibration") and "miscalibrated" not in kinds(index)


def test_a_decision_column_gets_no_threshold_that_nobody_chose():
    index = audited(calibrated(100).assign(d=lambda rows: rows.p > 0.8), label="y", score="p", prediction="d")
    assert index.model["threshold"] is None
