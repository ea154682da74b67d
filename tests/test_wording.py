"""Sentences that must agree with the figures beside them."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, audited
from sklearn.metrics import balanced_accuracy_score
from test_claims import saying
from test_first_screen import first_screen, steps
from test_report import Parsed

import forwhom
from forwhom.render import advice
from forwhom.render.commentary import remark
from forwhom.render.formats import as_printed
from forwhom.render.words import Words
from forwhom.results.index import Index


def told(index, kind):
    (finding,) = (one for one in index.table("findings") if one["kind"] == kind)
    return remark(finding, Words(index), None)


@pytest.fixture(scope="module")
def payments():
    return Index(forwhom.audit(ROOT / "configs/payments.yaml").results)


def test_a_threshold_is_priced_against_the_present_decisions(payments):
    rows = pd.read_csv(ROOT / "examples/payments.csv")

    def cost(threshold):
        blocked = rows.score >= threshold
        return (
            rows.amount[(rows.is_fraud == 1) & ~blocked].sum() + 10 * (blocked & (rows.is_fraud == 0)).sum()
        )

    text = steps(payments)
    advised = float(re.search(r"Weigh a threshold of (0\.\d+)", text)[1])
    loss = 1 - (cost(2) - cost(advised)) / (cost(2) - cost(payments.model["threshold"]))
    assert f"gives up {loss:.0%} of what the model now saves" in text and "cheaply" not in text


def test_a_threshold_is_called_dear_only_if_it_gives_up_most_of_the_present_value():
    def value(rows, costs):
        if not costs:
            return 2 * balanced_accuracy_score(rows.y, rows.d, sample_weight=rows.k) - 1
        prices = rows.k * np.where(rows.y, costs["false_negative"], costs["false_positive"])
        return min(prices[rows.y == 0].sum(), prices[rows.y == 1].sum()) - prices[rows.d != rows.y].sum()

    seen = set()
    for one, said in saying("^[^,]*are wrongly", at_least=20):
        remedy = advice.remedy(one.index, said.finding) if said.finding["kind"] in advice.ERROR_GAPS else None
        if remedy and remedy.loss:
            moved = one.rows.assign(d=1 * (one.rows.p >= remedy.move.threshold))
            now, then = (value(rows, one.index.config["costs"]) for rows in (one.rows, moved))
            assert remedy.loss == pytest.approx(1 - then / now) and remedy.loss > 0.1
        if remedy and remedy.move:
            assert (remedy.verdict == "dear") == ((remedy.loss or 0) > 0.5)
            seen.add((remedy.verdict == "dear", bool(remedy.loss)))
    assert len(seen) == 3


def test_among_three_classes_guessing_gets_a_third_and_costs_are_not_asked_for():
    right = {"u": 0.7, "v": 0.9, "w": 0.9}
    rows = [
        (y, d, round(size * (right[y] if y == d else (1 - right[y]) / 2)))
        for y, size in (("u", 9000), ("v", 500), ("w", 500))
        for d in "uvw"
    ]
    frame = pd.DataFrame(rows, columns=["y", "d", "k"])
    index = audited(frame, task="multiclass", label="y", prediction="d", count="k")
    said = told(index, "no_better_than_baseline")
    assert "macro recall is 0.83, where guessing gives 0.33." in said.detail
    assert "Decide which classes matter most." in steps(index) and "costs" not in steps(index)


def test_costs_that_are_given_are_not_asked_for(payments):
    assert "configured costs" in told(payments, "no_better_than_baseline").detail
    assert "Judge it by its cost" in told(payments, "accuracy_misleads").detail
    rows = pd.read_csv(ROOT / "examples/payments.csv")
    without = audited(rows, label="is_fraud", score="score", threshold=0.386)
    assert "depends on what each kind of error costs" in told(without, "no_better_than_baseline").detail


def banded(observed):
    """2,000 cases at each of five scores, with exactly these rates of the outcome."""
    rates = zip((0.1, 0.3, 0.5, 0.7, 0.9), observed, strict=True)
    rows = [(p, y, round(2000 * share)) for p, rate in rates for y, share in ((1, rate), (0, 1 - rate))]
    frame = pd.DataFrame(rows, columns=["p", "y", "k"])
    return audited(frame, label="y", score="p", count="k", recalibrate=False)


@pytest.mark.parametrize(
    ("observed", "verdict", "places"),
    [
        ((0.1, 0.15, 0.62, 0.6, 0.9), "too high in places and too low in others", [(30, 15), (50, 62)]),
        ((0.11, 0.315, 0.35, 0.715, 0.91), "too high in places", [(50, 35)]),
        ((0.09, 0.285, 0.65, 0.685, 0.89), "too low in places", [(50, 65)]),
        ((0.25, 0.35, 0.5, 0.65, 0.8), "too confident", [(10, 25), (90, 80)]),
        ((0.02, 0.2, 0.4, 0.58, 0.94), "too high", [(70, 58)]),
    ],
)
def test_miscalibration_shows_a_place_for_each_way_that_it_names(observed, verdict, places):
    said = told(banded(observed), "miscalibrated")
    assert said.headline == f"The probabilities are {verdict}."
    assert [tuple(map(int, pair)) for pair in re.findall(r"predicts (\d+)%, (\d+)%", said.line)] == places


def figure(metric, value, margin):
    return {"metric": metric, "value": value, "low": value - margin, "high": value + margin}


@pytest.mark.parametrize(
    ("metric", "figures", "texts"),
    [
        ("latency", [(56.2, 0.9), (40.04, 0.3)], ["56", "40"]),
        ("latency", [(560, 20), (3.14, 0.2)], ["560", "3.1"]),
        ("fpr", [(0.452, 0.02), (0.234, 0.002)], ["45%", "23%"]),
        ("fpr", [(0.0964, 0.013), (0.0311, 0.004)], ["10%", "3.1%"]),
        ("fpr", [(0.452, 0.001), (0.448, 0.001), (0.3, 0.1)], ["45.2%", "44.8%", "30.0%"]),
        ("auc", [(0.691, 0.02), (0.7123, 0.002)], ["0.69", "0.71"]),
    ],
)
def test_figures_side_by_side_have_like_digits(payments, metric, figures, texts):
    words = Words(payments)
    assert list(map(words.value, words.to_like_digits([figure(metric, *one) for one in figures]))) == texts


def test_like_digits_keep_a_figure_close_and_a_clear_difference_in_sight(payments):
    words, random = Words(payments), np.random.default_rng(0)
    for _ in range(500):
        values = 10 ** random.uniform(-1, 3) * np.exp(random.normal(0, random.choice([0.01, 2]), 3))
        own = [figure("latency", value, value * 10 ** random.uniform(-4, -1)) for value in values.tolist()]
        printed = [float(as_printed(words.value(one))) for one in words.to_like_digits(own)]
        assert printed == pytest.approx(values, rel=0.11)
        if own[0]["high"] < own[1]["low"] and words.value(own[0]) != words.value(own[1]):
            assert printed[0] < printed[1]


def test_a_sentence_and_its_picture_have_like_digits_and_the_results_keep_theirs(payments):
    assert "Latency is 56, against 40:" in Parsed(first_screen(payments)).text
    assert "rounded_as" not in str(payments.results["findings"])
