"""Intervals and tests, against published examples and SciPy."""

import numpy as np
import pytest
from helpers import audited, calibrated, counted
from scipy import stats

from forwhom.inference import intervals, significance


def test_wilson_and_newcombe_match_newcombes_1998_examples():
    assert intervals.wilson(81 / 263, 263, 0.95)[1:] == pytest.approx((0.2553, 0.3662), abs=5e-5)
    first, second = intervals.wilson(56 / 70, 70, 0.95), intervals.wilson(48 / 80, 80, 0.95)
    assert intervals.of_difference(first, second)[1:] == pytest.approx((0.0524, 0.3339), abs=5e-5)


@pytest.mark.parametrize("seed", range(20))
def test_at_each_end_of_a_ratios_interval_the_scaled_difference_just_reaches_zero(seed):
    top, bottom = (
        intervals.wilson(hits / 50, 50, 0.95) for hits in np.random.default_rng(seed).integers(1, 50, 2)
    )
    _, low, high = intervals.of_ratio(top, bottom)
    at_low, at_high = (
        intervals.of_difference(top, intervals.Interval(*np.multiply(bottom, end))) for end in (low, high)
    )
    assert (at_low.low, at_high.high) == pytest.approx((0, 0), abs=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_fisher_equals_scipys(seed):
    random = np.random.default_rng(seed)
    size, other = random.integers(1, 300), random.integers(1, 100_000)
    hits, other_hits = random.binomial([size, other], random.uniform(0, 0.3, 2))
    expected = stats.fisher_exact([[hits, size - hits], [other_hits, other - other_hits]]).pvalue
    assert significance.fisher(hits, size, other_hits, other) == pytest.approx(expected, rel=1e-6, abs=1e-60)


def test_large_tables_get_the_corrected_chi_squared_test():
    expected = stats.chi2_contingency([[5100, 4900], [4950, 5050]]).pvalue
    assert significance.fisher(5100, 10_000, 4950, 10_000) == pytest.approx(expected, rel=1e-3)


def test_holm_by_hand():
    assert significance.holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def placements(frame, score):
    positives, negatives = (frame[score][frame.y == outcome].to_numpy() for outcome in (1, 0))
    wins = (np.sign(positives[:, None] - negatives) + 1) / 2
    return wins.mean(1), wins.mean(0)


def test_delong_equals_its_definition_over_all_pairs():
    frame = calibrated(150).assign(p=lambda rows: rows.p.round(1), q=np.random.default_rng(5).random(150))
    index = audited(frame, label="y", models={"a": {"score": "p"}, "b": {"score": "q"}})
    own, other = placements(frame, "p"), placements(frame, "q")
    assert index.metric("auc")["se"] ** 2 == pytest.approx(sum(stats.sem(side) ** 2 for side in own))
    shifts = [second - first for first, second in zip(own, other, strict=True)]
    z = shifts[0].mean() / np.hypot(*map(stats.sem, shifts))
    assert index.of("comparisons", model="b")[0]["p_value"] == pytest.approx(2 * stats.norm.sf(abs(z)))


def test_a_weighted_rates_variance_is_the_sum_of_its_squared_influence_values():
    # Twenty hits of weight 3 and twenty misses of weight 1: (0.25² × 180 + 0.75² × 20) / 80².
    data = {"y": 1, "d": [1, 0], "k": 20, "w": [3, 1]}
    recall = audited(data, label="y", prediction="d", count="k", weight="w").metric("recall")
    assert (recall["value"], recall["n"], recall["se"] ** 2) == pytest.approx((0.75, 40, 22.5 / 6400))
    # The sample is a plain binomial one, whose odds the weights treble.
    ends = np.array(stats.binomtest(20, 40).proportion_ci(method="wilson"))
    assert (recall["low"], recall["high"]) == pytest.approx(3 * ends / (3 * ends + 1 - ends), abs=0.003)


def test_a_symmetric_mean_gets_students_interval():
    errors = np.array([-3, -1, 0, 1, 3.0]) + 2
    found = audited({"y": 10.0, "d": 10 + errors}, task="regression", label="y", prediction="d").metric(
        "mean_error"
    )
    assert (found["low"], found["high"]) == pytest.approx(stats.ttest_1samp(errors, 0).confidence_interval())


@pytest.mark.parametrize(
    ("other", "metric", "verdict"),
    [
        ((800, 400, 200, 600), "fpr", "gap"),
        ((8, 4, 2, 6), "fpr", "unclear"),
        ((80_000, 21_000, 20_000, 79_000), "fpr", "similar"),
        ((80_000, 15_900, 20_000, 84_100), "fpr", "gap"),  # under five points apart, but the ratio is 0.795
        ((80_000, 15_900, 20_000, 84_100), "specificity", "gap"),  # its complement shares the verdict
        ((80_000, 16_000, 20_000, 84_000), "fpr", "unclear"),  # exactly on the tolerance is not past it
        ((0, 20, 0, 80), "recall", None),
    ],
)
def test_verdicts(other, metric, verdict):
    frame = counted(a=(800_000, 200_000, 200_000, 800_000), b=other)
    assert (
        audited(frame, label="y", prediction="d", count="k", groups=["g"]).gap(metric, {"g": "b"})["verdict"]
        == verdict
    )


def test_a_rare_rate_is_judged_by_its_ratio():
    frame = counted(a=(10, 1000, 10, 10_000_000), b=(10, 3000, 10, 9_000_000))
    assert (
        audited(frame, label="y", prediction="d", count="k", groups=["g"]).gap("fpr", {"g": "b"})["verdict"]
        == "gap"
    )


def test_the_difference_at_the_same_score_is_mantel_and_haenszels():
    # At score 1: 10% of 100 against 20% of 100. At score 2: 50% of 20 against 80% of 180. Weights are 50 and 18.
    data = {
        "y": [1, 0] * 4,
        "s": [1, 1, 2, 2] * 2,
        "g": list("bbbbaaaa"),
        "k": [10, 90, 10, 10, 20, 80, 144, 36],
    }
    (found,) = audited(data, label="y", score="s", count="k", groups=["g"]).of("same_score", {"g": "b"})
    assert (found["scores"], found["difference"]) == ("all", pytest.approx(-(50 * 0.1 + 18 * 0.3) / 68))
