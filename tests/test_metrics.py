"""Laws that every metric obeys, with scikit-learn as the oracle."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import audited, calibrated
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression
from worlds import CLASSES, WORLDS

from forwhom.engine.study import of_one_cell
from forwhom.engine.tallying import counted
from forwhom.inference.estimators import Estimator
from forwhom.inference.variance import Design
from forwhom.metrics.catalogue import metrics_for
from forwhom.metrics.rows import Rows
from forwhom.tallies.counts import Placement
from forwhom.tallies.mass import Mass
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import Scores

SEEDS = range(6)


def sample(seed, task="binary"):
    """Odd seeds have heavy ties."""
    random = np.random.default_rng(seed)
    frame = WORLDS[task][0](random, 240)
    if task == "binary" and seed % 2:
        frame["p"] = frame.p.round(1).clip(0.01, 0.99)
    return frame.assign(
        g=random.choice(["a", "b"], 240), w=random.lognormal(0, 1, 240), k=random.integers(1, 5, 240)
    )


def values(index, group=None, **where):
    return {record["metric"]: record["value"] for record in index.of("metrics", group or {}, **where)}


def binary_oracle(y, p, w):
    d, weighted = p >= 0.5, {"sample_weight": w}
    tn, fp, fn, tp = sk.confusion_matrix(y, d, **weighted).ravel()
    brier, rate = sk.brier_score_loss(y, p, **weighted), np.average(y, weights=w)
    best = sk.brier_score_loss(y, IsotonicRegression().fit_transform(p, y, **weighted).clip(0, 1), **weighted)
    tenth = np.minimum(np.floor(np.round(p * 10, 9)), 9)
    return {
        **{"tp": tp, "fp": fp, "fn": fn, "tn": tn, "base_rate": rate},
        "selection_rate": np.average(d, weights=w),
        "accuracy": sk.accuracy_score(y, d, **weighted),
        "balanced_accuracy": sk.balanced_accuracy_score(y, d, **weighted),
        "precision": sk.precision_score(y, d, **weighted),
        "npv": sk.precision_score(y, d, pos_label=0, **weighted),
        "recall": sk.recall_score(y, d, **weighted),
        "fnr": 1 - sk.recall_score(y, d, **weighted),
        "specificity": sk.recall_score(y, d, pos_label=0, **weighted),
        "fpr": 1 - sk.recall_score(y, d, pos_label=0, **weighted),
        "f1": sk.f1_score(y, d, **weighted),
        "mcc": sk.matthews_corrcoef(y, d, **weighted),
        "kappa": sk.cohen_kappa_score(y, d, **weighted),
        "auc": sk.roc_auc_score(y, p, **weighted),
        "average_precision": sk.average_precision_score(y, p, **weighted),
        "log_loss": sk.log_loss(y, p, **weighted),
        "brier": brier,
        "calibration_bias": np.average(p - y, weights=w),
        "oe_ratio": np.average(y, weights=w) / np.average(p, weights=w),
        "scored": 1,
        "ece": ((p - y) * w).groupby(tenth).sum().abs().sum() / w.sum(),
        "miscalibration": brier - best,
        "discrimination": rate * (1 - rate) - best,
        "uncertainty": rate * (1 - rate),
        "cost": (2 * fp + 7 * fn) / w.sum(),
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_binary_metrics_equal_scikit_learns(seed):
    frame = sample(seed).assign(**{} if seed < 4 else {"w": 1.0})
    settings = {"weight": "w" if seed < 4 else None, "costs": {"false_positive": 2, "false_negative": 7}}
    index = audited(frame, label="y", score="p", groups=["g"], **settings)
    for group, rows in [({}, frame), ({"g": "b"}, frame[frame.g == "b"])]:
        found = values(index, group)
        found.pop("impact_ratio", None)
        assert found == pytest.approx(binary_oracle(rows.y, rows.p, rows.w) | {"n": len(rows)}, abs=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_multiclass_metrics_equal_scikit_learns(seed):
    frame = sample(seed, "multiclass")
    index = audited(frame, label="y", weight="w", **WORLDS["multiclass"][2])
    y, p, weighted = frame.y, frame[CLASSES].to_numpy(), {"sample_weight": frame.w}
    d, one_hot = np.array(CLASSES)[p.argmax(1)], pd.get_dummies(y).to_numpy(float)
    expected = {
        "accuracy": sk.accuracy_score(y, d, **weighted),
        "kappa": sk.cohen_kappa_score(y, d, **weighted),
        "mcc": sk.matthews_corrcoef(y, d, **weighted),
        "log_loss": sk.log_loss(y, p, **weighted),
        "brier": np.average(((p - one_hot) ** 2).sum(1), weights=frame.w),
    }
    for average in ("macro", "weighted"):
        scores = sk.precision_recall_fscore_support(y, d, average=average, **weighted)
        expected |= {
            f"{average}_{key}": score
            for key, score in zip(("precision", "recall", "f1"), scores[:3], strict=True)
        }
        expected[f"{average}_auc"] = sk.roc_auc_score(one_hot, p, average=average, **weighted)
        expected[f"{average}_average_precision"] = sk.average_precision_score(
            one_hot, p, average=average, **weighted
        )
    assert {key: values(index)[key] for key in expected} == pytest.approx(expected)
    assert values(index, of_class="fir")["fpr"] == pytest.approx(
        1 - sk.recall_score(y != "fir", d != "fir", **weighted)
    )


@pytest.mark.parametrize("seed", range(3))
def test_regression_metrics_equal_scikit_learns(seed):
    frame = sample(seed, "regression")
    index = audited(frame, label="y", weight="w", **WORLDS["regression"][2])
    oracles = {
        "mse": sk.mean_squared_error,
        "rmse": sk.root_mean_squared_error,
        "mae": sk.mean_absolute_error,
        "mape": sk.mean_absolute_percentage_error,
        "r2": sk.r2_score,
    }
    expected = {key: oracle(frame.y, frame.d, sample_weight=frame.w) for key, oracle in oracles.items()}
    assert values(index) == pytest.approx(
        expected | {"n": 240, "scored": 1, "mean_error": np.average(frame.d - frame.y, weights=frame.w)}
    )


@pytest.mark.parametrize("task", WORLDS)
def test_a_count_equals_repeated_rows_in_any_order(task):
    frame, settings = sample(1, task), {"label": "y", "groups": ["g"], **WORLDS[task][2]}
    repeated = frame.loc[frame.index.repeat(frame.k)].sample(frac=1, random_state=0)
    by_count, plain = audited(frame, count="k", **settings), audited(repeated, **settings)
    for one, other in zip(by_count.table("metrics"), plain.table("metrics"), strict=True):
        assert one["value"] == pytest.approx(other["value"], abs=1e-10)
        # The correlation behind an averaged ranking metric's interval comes from a sample of rows.
        slack = 0.01 if one["metric"].startswith(("macro_a", "weighted_a")) else 1e-9
        assert (one["low"], one["high"]) == pytest.approx((other["low"], other["high"]), abs=slack), one[
            "metric"
        ]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_tallies_of_two_chunks_add_up_to_the_whole(seed):
    frame = sample(seed)
    mass = Mass.of(frame.k, frame.w.to_numpy()) if seed > 2 else None
    y, p = frame.y.to_numpy(), frame.p.to_numpy()
    rows = Rows({"score_is": "probability", "classes": ["0", "1"]}, y, p, (p >= 0.5).view(np.int8), mass)
    metrics = of_one_cell(metrics_for(["binary", "selects", "scores", "probabilities"]))

    def tally(index):
        own = rows.take(index)
        placement = Placement((frame.g == "b").to_numpy(np.intp)[index], 2, own.mass)
        return replace(counted(own, placement, metrics), scores=(Scores.of(*own.claim, placement),))

    whole, added = (
        Estimator(one, Design(0.95)).measure(metrics).estimates
        for one in (tally(slice(None)), tally(slice(50)) + tally(slice(50, None)))
    )
    assert {"fpr", "mcc", "auc", "ece", "log_loss"} <= whole.keys()
    for key, estimates in whole.items():
        np.testing.assert_allclose(added[key].interval, estimates.interval, atol=1e-9, err_msg=key)


def test_moments_stay_accurate_at_a_large_offset_and_subtract():
    small = np.array(
        [1.0, 2, 3, 10]
    )  # mean 4; deviations −3, −2, −1 and 6, whose squares sum to 50 and cubes to 180
    whole = Moments.of_all(small[:1] + 1e9) + Moments.of_all(small[1:] + 1e9)
    assert (*whole.variance, *whole.skewness_of_mean) == pytest.approx((50 / 4, 180 / 50**1.5))
    rest = Moments.of_all(small) - Moments.of_all(small[3:])
    assert (*rest.mean, *rest.variance, *rest.skewness_of_mean) == pytest.approx((2, 2 / 3, 0))


def test_an_empty_denominator_is_undefined_with_its_reason():
    index = audited({"y": [0] * 12, "p": [0.2] * 12}, label="y", score="p")
    undefined = {record["metric"] for record in index.of("metrics") if record["value"] is None}
    assert undefined == {
        "precision",
        "recall",
        "fnr",
        "balanced_accuracy",
        "f1",
        "mcc",
        "kappa",
        "auc",
        "average_precision",
    }
    assert all(index.metric(key)["undefined"] for key in undefined)


def test_every_figure_lies_in_an_interval_that_has_width():
    perfect = {"y": [0, 1] * 10, "p": [0.1, 0.9] * 10}
    for data in (perfect, calibrated(60)):
        for record in audited(data, label="y", score="p").of("metrics"):
            if record["metric"] not in ("n", "tp", "fp", "fn", "tn", "scored"):
                assert (
                    record["low"] <= record["value"] <= record["high"] and record["low"] < record["high"]
                ), record


@pytest.mark.parametrize("scale", [1, 1e-4])
def test_every_sweep_row_equals_a_direct_count(scale):
    frame = calibrated(600).assign(p=lambda rows: rows.p * scale)
    sweep = audited(frame, label="y", score="p", groups=["g"], recalibrate=False).of("sweeps", {"g": "b"})
    own = frame[frame.g == "b"]
    for row in sweep:
        counts = sk.confusion_matrix(own.y, own.p >= row["threshold"], labels=[0, 1]).ravel().tolist()
        assert [row[key] for key in ("tn", "fp", "fn", "tp")] == counts
    assert len({row["tp"] for row in sweep}) > 30
    assert not {row["threshold"] for row in sweep} & set(frame.p)


def test_rank_thresholds_part_every_level_and_repeat_no_exact_score():
    scores = [-3.14159265, -3.14159266, 2.71828182, 7.0]
    sweep = audited({"y": [0, 0, 1, 1], "s": scores}, label="y", score="s").of("sweeps")
    assert [row["tp"] + row["fp"] for row in sweep] == [4, 3, 2, 1, 0]
    assert [row["threshold"] for row in sweep][2:4] == [2.718, 7]


def test_a_32_bit_score_passes_the_threshold_that_it_equals():
    frame = pd.DataFrame({"y": [1, 0], "p": np.float32([0.7, 0.1])})
    assert audited(frame, label="y", score="p", threshold=0.7).metric("tp")["value"] == 1
