"""`adjust_for`: gaps among cases that are alike in other columns."""

import numpy as np
import pandas as pd
import pytest
import questions
from chunked import AUDITS, drawn
from helpers import audited
from sklearn.linear_model import LinearRegression

from forwhom import AuditError
from forwhom.render.commentary import remark
from forwhom.render.words import Words

COUNTED = {"prediction": "d", "count": "k", "groups": {"g": {"reference": "a"}}, "adjust_for": "x"}


def table(*strata):
    """Each stratum is (a's selected, a's cases, b's selected, b's cases)."""
    rows = [
        (f"s{at}", group, decision, cases)
        for at, counts in enumerate(strata)
        for group, (hits, size) in zip("ab", (counts[:2], counts[2:]), strict=True)
        for decision, cases in ((1, hits), (0, size - hits))
    ]
    return pd.DataFrame(rows, columns=["x", "g", "d", "k"])


def told(index, kind="among_like_cases"):
    found = remark(next(one for one in index.table("findings") if one["kind"] == kind), Words(index), None)
    return f"{found.headline} {found.detail}"


def test_a_rate_is_mantel_and_haenszels_and_the_unmatched_are_counted():
    index = audited(table((20, 100, 90, 300), (150, 200, 160, 200), (0, 0, 40, 40)), **COUNTED)
    (gap,) = index.table("adjusted_gaps")
    assert gap["difference"] == pytest.approx((75 * 0.1 + 100 * 0.05) / 175)
    assert (gap["unmatched"], gap["n"]) == (40, 540)
    assert "leaves out 40 of the group’s 540" in told(index)
    assert [one["columns"] for one in index.table("groupings")] == [["g"]]


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_mean_is_the_coefficient_of_a_regression_on_the_strata(weight):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.integers(0, 8, 900), "w": random.gamma(2, 1, 900), "y": 5.0})
    frame["g"] = np.where(random.random(900) < 0.1 + frame.x / 15, "b", "a")
    frame["d"] = 5 + frame.x + (frame.g == "b") + random.normal(0, 1, 900)
    index = audited(frame, **COUNTED | {"count": None}, task="regression", label="y", weight=weight)
    inputs = np.column_stack([frame.g == "b", np.eye(8)[frame.x]])
    fitted = LinearRegression(fit_intercept=False).fit(inputs, frame.d - frame.y, frame.w if weight else None)
    gap = next(one for one in index.table("adjusted_gaps") if one["metric"] == "mean_error")
    assert gap["difference"] == pytest.approx(fitted.coef_[0])
    assert 0.25 < gap["high"] - gap["low"] < 0.45  # 2 × 1.96 / √(900 × 0.2), and more under weights


@pytest.mark.parametrize(
    ("strata", "words"),
    [
        (((400, 4000, 100, 1000), (700, 1000, 2800, 4000)), "is within the tolerance among"),
        (((400, 4000, 200, 1000), (700, 1000, 3200, 4000)), "narrows but remains"),
        (((800, 4000, 100, 1000), (800, 1000, 2800, 4000)), "reverses"),
        (((200, 1000, 300, 1000), (600, 1000, 700, 1000)), "” remains among"),
        (((500, 2000, 1050, 3000), (2250, 3000, 1700, 2000)), "There is a gap in"),
        (((500, 1000, 700, 1000), (500, 1000, 300, 1000)), "20 points lower (95% interval 16 to 24) where x"),
        (((500, 1000, 0, 0), (0, 0, 300, 1000)), "cannot be measured"),
        (((500, 1000, 500, 1000), (0, 0, 2700, 3000)), "have no counterpart among"),
        (((500, 1000, 500, 1000), (200, 1000, 200, 1000)), "No clear gap by g"),
    ],
)
def test_the_sentence_says_what_became_of_the_gap(strata, words):
    index = audited(table(*strata), **COUNTED)
    assert words in told(index)
    assert (index.table("adjusted_gaps")[0]["verdict"] == "similar") == ("within" in words or "No " in words)


def test_a_few_cases_outside_one_stratum_cannot_be_had_by_subtraction():
    (gap,) = audited(table((50, 100, 30, 100), (0, 0, 1, 2)), **COUNTED).table("adjusted_gaps")
    assert gap["difference"] is None and gap["undefined"].startswith("withheld")


def test_whole_numbers_that_all_differ_are_banded():
    data, settings = questions.confounded(np.random.default_rng(0))
    (gap,) = audited(data | {"x0": data["x0"].argsort().argsort()}, **settings).table("adjusted_gaps")
    assert gap["low"] < 0 < gap["high"] and gap["unmatched"] < 200


@pytest.mark.parametrize("name", ["steep", "skewed", "steep, 3 factors", "sparse strata", "100 clusters"])
def test_a_factor_that_explains_the_gap_leaves_none(name):
    runs = [questions.said(questions.WORLDS[f"explained: {name}"], seed) for seed in range(6)]
    assert sum(one["raw gap"] for one in runs) >= 4
    assert sum(one["interval holds 0"] and not one["adjusted gap"] for one in runs) >= 5


@pytest.mark.parametrize(
    "name", ["weights and gaps in the data", "classes at a few sites", "numbers by person", "no label"]
)
def test_it_changes_no_raw_figure_of_any_task(name):
    frame, settings = drawn(AUDITS[name][0], 900), AUDITS[name][1] | {"groups": ["g", "h"]}
    plain, adjusted = audited(frame, **settings), audited(frame, **settings, adjust_for=["age", "h"])
    assert adjusted.table("gaps") == plain.table("gaps") and "adjusted_gaps" not in plain.results
    assert {
        column for one in adjusted.table("adjusted_gaps") if one["verdict"] for column in one["group"]
    } == {"g", "h"}
    assert told(adjusted)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"groups": []}, "compares groups"),
        ({"adjust_for": "g"}, "compares groups"),
        ({"adjust_for": "d"}, "both"),
    ],
)
def test_what_cannot_be_held_equal_is_refused(settings, words):
    with pytest.raises(AuditError, match=words):
        audited(table((5, 10, 5, 10)), **COUNTED | settings)
