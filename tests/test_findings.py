"""Every kind of finding: data that triggers it, its words, and like data that must not."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, audited, calibrated, counted, kinds
from scipy.special import expit, logit
from test_contradictions import ALL_KINDS as CONTRADICTIONS
from worlds import CLASSES, WORLDS

from forwhom.render.commentary import remark
from forwhom.render.words import Words

EVEN = (800, 200, 200, 800)


def decisions(other=EVEN, first=(1600, 400, 400, 1600), **settings):
    return audited(counted(a=first, b=other), label="y", prediction="d", count="k", groups=["g"], **settings)


def scored(change=lambda rows: rows.p, **settings):
    return audited(calibrated(4000).assign(p=change), label="y", score="p", groups=["g"], **settings)


def richer(shift):
    """Calibrated in both groups, but the outcome is commoner in `b`."""
    frame = pd.concat([calibrated(6000, 1, -shift).assign(g="a"), calibrated(5000, 2, shift).assign(g="b")])
    return audited(frame, label="y", score="p", groups=["g"])


def crossed(selected, **settings):
    """`selected` has the selected and total counts of (f, x), (f, y), (m, x) and (m, y)."""
    cells = zip([("f", "x"), ("f", "y"), ("m", "x"), ("m", "y")], selected, strict=True)
    rows = [(*cell, d, k) for cell, (hits, size) in cells for d, k in ((1, hits), (0, size - hits))]
    frame = pd.DataFrame(rows, columns=["sex", "unit", "d", "k"])
    return audited(frame, prediction="d", count="k", groups=["sex", "unit"], **settings)


def lacking(where):
    return scored(lambda rows: rows.p.mask(where(rows)))


def numbers(change=lambda rows: rows.d, truth=lambda rows: rows.y, **settings):
    frame = WORLDS["regression"][0](np.random.default_rng(0), 3000).assign(g=["a", "a", "b"] * 1000)
    return audited(
        frame.assign(d=change, y=truth),
        task="regression",
        label="y",
        prediction="d",
        groups=["g"],
        **settings,
    )


def classes(change=lambda rows: rows.d):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"y": random.choice(CLASSES, 3000), "g": ["a", "a", "b"] * 1000})
    frame["d"] = frame.y.mask(random.random(3000) < 0.2, random.choice(CLASSES, 3000))
    return audited(frame.assign(d=change), task="multiclass", label="y", prediction="d", groups=["g"])


def rivals(**more):
    frame = calibrated(2000).assign(
        q=np.random.default_rng(9).random(2000), r=lambda rows: (rows.p + rows.q) / 2
    )
    return audited(
        frame, label="y", groups=["g"], models={"old": {"score": "q"}, "new": {"score": "p"}, **more}
    )


sound, even, plain_numbers, plain_classes = cache(scored), cache(decisions), cache(numbers), cache(classes)
COSTS = {"false_positive": 10, "false_negative": 1}
PAIR = {"intersections": [["sex", "unit"]]}
RARE = (30, 20, 20, 1930)
CASES = {
    "unequal_false_positives": (
        lambda: decisions((800, 400, 200, 600)),
        even,
        "twice as often as cases where g is “a”. Of those with a negative outcome, 40% (400 of 1,000) were predicted "
        "positive, against 20% (400 of 2,000): between 17 and 24 points more",
    ),
    "unequal_recall": (
        lambda: decisions((400, 200, 600, 800)),
        even,
        "60% (600 of 1,000) were predicted negative",
    ),
    "unequal_precision": (
        lambda: decisions((80, 200, 20, 800)),
        even,
        "is right less often for cases where g is “b”",
    ),
    "unequal_selection": (lambda: decisions((80, 200, 20, 800)), even, "25% (280 of 1,100), against 50%"),
    "unequal_error": (
        lambda: numbers(lambda rows: rows.d + (rows.g == "b") * (rows.d - rows.y)),
        plain_numbers,
        "is worse for cases where g is “b”",
    ),
    "unequal_ranking": (
        lambda: scored(lambda rows: rows.p.mask(rows.g == "b", rows.p[::-1].to_numpy())),
        sound,
        "ranks cases where g is “b” less well",
    ),
    "unequal_bias": (
        lambda: numbers(lambda rows: rows.d - 3 * (rows.g == "b")),
        plain_numbers,
        "Predictions run lower",
    ),
    "unequal_calibration": (
        lambda: scored(lambda rows: expit(logit(rows.p) + (rows.g == "b"))),
        lambda: richer(0.5),
        "overstates their chance",
    ),
    "same_auc_different_errors": (lambda: richer(0.5), lambda: richer(0), "not the same treatment"),
    "criteria_conflict": (lambda: richer(0.5), lambda: decisions((800, 400, 200, 600)), "Both are right."),
    "worse_together": (
        lambda: crossed([(100, 500), (250, 500), (250, 500), (250, 500)], **PAIR),
        lambda: crossed([(100, 500), (100, 500), (250, 500), (250, 500)], **PAIR),
        "sex is “f” and unit is “x” are selected less often than either group alone would suggest. "
        "Their selection rate is 20% (100 of 500)",
    ),
    "simpsons_paradox": (
        lambda: crossed([(160, 200), (540, 1800), (1260, 1800), (40, 200)]),
        lambda: crossed([(500, 1000), (100, 1000), (700, 1000), (300, 1000)]),
        "reverses once unit is held equal",
    ),
    "one_outcome": (lambda: decisions((0, 5, 0, 50), (0, 9, 0, 90)), even, "None of the 154"),
    "reversed_score": (lambda: scored(lambda rows: 1 - rows.p), sound, "runs backwards"),
    "misplaced_threshold": (
        lambda: scored(lambda rows: rows.p / 4),
        sound,
        "nobody passes the threshold of 0.5",
    ),
    "no_better_than_baseline": (
        lambda: decisions((50,) * 4, (60,) * 4),
        even,
        "does not show the model to be more",
    ),
    "beats_baseline": (even, lambda: decisions((50,) * 4, (60,) * 4), "right 80% of the time"),
    "accuracy_misleads": (
        lambda: decisions(RARE, RARE),
        even,
        "catches 60% of those with a positive outcome",
    ),
    "saves_nothing": (
        lambda: decisions(costs=COSTS),
        lambda: decisions(costs={"false_positive": 1, "false_negative": 1}),
        "costs more than having all cases predicted negative",
    ),
    "saves_cost": (
        lambda: decisions(costs={"false_positive": 1, "false_negative": 2}),
        even,
        "cost 0.30 per case, against 0.50 with no model",
    ),
    "rows_exposed": (
        lambda: decisions((1, 0, 0, 1)),
        even,
        "2 cases are left out of every figure",
    ),
    "best_model": (lambda: rivals(other={"score": "r"}), rivals, "“new” has the best AUC, and beats “old”"),
    "miscalibrated": (lambda: scored(lambda rows: expit(3 * logit(rows.p))), sound, "too confident"),
    "certain_and_wrong": (
        lambda: scored(lambda rows: rows.p.mask(rows.index < 9, 1 - rows.y)),
        sound,
        "in 9 cases",
    ),
    "too_few": (
        lambda: decisions((40, 2, 10, 6)),
        even,
        "too small to judge in full: cases where g is “b” (58). "
        "The false positive rate for cases where g is “b” rests on 8",
    ),
    "no_gap_found": (sound, lambda: decisions((800, 400, 200, 600)), "cannot rule one out"),
    "rows_left_out": (lambda: lacking(lambda rows: rows.index < 400), sound, "400 of 4,000 rows (10%)"),
    "left_out_unevenly": (
        lambda: lacking(lambda rows: (rows.index < 1000) & (rows.g == "b")),
        lambda: lacking(lambda rows: rows.index < 1000),
        "Cases where g is “b” were left out of the audit more often",
    ),
    "commonest_confusions": (
        lambda: classes(lambda rows: rows.d.replace("fir", "oak")),
        lambda: classes(lambda rows: rows.y),
        "takes “fir” for “oak”",
    ),
    "weak_class": (
        lambda: classes(lambda rows: rows.d.replace("fir", "oak")),
        plain_classes,
        "most cases of class “fir”",
    ),
    "class_fails_for_group": (
        lambda: classes(lambda rows: rows.d.mask((rows.g == "b") & (rows.y == "elm"), "ash")),
        plain_classes,
        "Class “elm” is missed among cases where g is “b”",
    ),
    "against_the_mean": (
        lambda: numbers(lambda rows: 100 - rows.d),
        lambda: numbers(truth=lambda rows: 50.0),
        "worse than always predicting the mean",
    ),
    "biased": (lambda: numbers(lambda rows: rows.d + 2), plain_numbers, "too much on average"),
    "biased_along_range": (
        lambda: numbers(lambda rows: 1.5 * rows.d - 25),
        plain_numbers,
        "overshoots where it predicts",
    ),
    "outliers_carry_error": (
        lambda: numbers(lambda rows: rows.d + 200 * (rows.index < 5)),
        plain_numbers,
        "worst 30 of",
    ),
    "mape_inflated": (
        lambda: numbers(truth=lambda rows: rows.y.mask(rows.index < 3, 0.01)),
        plain_numbers,
        "near zero inflate MAPE",
    ),
    "model_compared": (rivals, sound, "Model “new” does better than “old” on AUC"),
}
TESTED_ELSEWHERE = {"overfitting", "underfitting", "weak_slice", "shared_clusters"}
TESTED_ELSEWHERE |= {"among_like_cases", "trend", "uneven_periods", "no_trend_found"}


def said(index, kind):
    remarks = [
        remark(found, Words(index), None) for found in index.table("findings") if found["kind"] == kind
    ]
    return " ".join(f"{one.headline} {one.detail}" for one in remarks)


@pytest.mark.parametrize("kind", CASES)
def test_is_found_and_worded(kind):
    triggering, _, words = CASES[kind]
    assert words in said(triggering(), kind)


@pytest.mark.parametrize("kind", CASES)
def test_is_not_found(kind):
    assert kind not in kinds(CASES[kind][1]())


OF_LABELS = {"labels_overall", "weak_label", "reversed_label", "same_labels", "label_fails_for_group"}
OF_LABELS |= {"scores_shifted"}  # in test_labels.py and test_overlapping_groups.py


def test_every_kind_is_tested():
    templates = {path.name.split(".")[0] for path in (ROOT / "templates/commentary").glob("[!_]*.j2")}
    assert templates == CASES.keys() | TESTED_ELSEWHERE | CONTRADICTIONS | OF_LABELS


def test_related_gaps_lead_as_one_finding_told_from_the_harmed_side():
    index = decisions((400, 100, 600, 900), positive_is="harm")
    (lead,) = (found for found in index.table("findings") if found["lead"] and found["section"] == "groups")
    assert (lead["kind"], lead["worse"]["group"]) == ("unequal_false_positives", {"g": "a"})
    assert lead["gap"]["difference"] == pytest.approx(0.1)


def test_what_equal_precision_or_equal_errors_would_mean():
    # Base rates are 50% and 20%. The lower group's precision is 50%, its recall 40%, its false positive rate 10%.
    (found,) = (
        one
        for one in decisions((400, 400, 600, 3600)).table("findings")
        if one["kind"] == "criteria_conflict"
    )
    assert (found["fpr_if_same_precision"], found["precision_if_same_errors"]) == pytest.approx((0.4, 0.8))


def test_calibration_that_differs_in_opposite_ways_does_not_cancel():
    frame = calibrated(8000, mean=0).assign(
        p=lambda rows: rows.p.mask(rows.g == "b", expit(3 * logit(rows.p)))
    )
    assert "half of the range" in said(
        audited(frame, label="y", score="p", groups=["g"]), "unequal_calibration"
    )


def leading(index):
    return [remark(found, Words(index), None).headline for found in index.table("findings") if found["lead"]]


def among(groups, **settings):
    return audited(counted(**groups), label="y", prediction="d", count="k", groups=["g"], **settings)


def selecting(**groups):
    """From each group's selected and total counts."""
    frame = counted(**{name: (hits, 0, 0, size - hits) for name, (hits, size) in groups.items()})
    return audited(frame, prediction="d", count="k", groups=["g"], positive_is="benefit")


def test_the_worst_off_group_leads_though_another_s_gap_is_surer():
    groups = {"a": (2700, 300, 300, 2700), "b": (620, 200, 1380, 1800), "c": (0, 4, 40, 36)}
    words = said(among(groups, positive_is="benefit"), "unequal_recall")
    assert words.startswith(
        "Cases where g is “c” are wrongly turned down 10 times as often as cases where g is “a”."
    )
    assert "higher for cases where g is “b” (69%)" in words


def test_both_sides_are_told_until_the_harm_is_stated():
    groups = {"a": (1600, 800, 400, 1200), "b": (600, 200, 400, 800)}
    assert leading(among(groups))[0] == (
        "Cases where g is “a” are wrongly predicted positive twice as often as cases where g is “b”, "
        "who are wrongly predicted negative twice as often."
    )
    assert leading(among(groups, positive_is="benefit"))[0] == (
        "Cases where g is “b” are wrongly turned down twice as often as cases where g is “a”."
    )


def test_two_groups_on_either_side_of_the_reference_are_not_alike():
    index = selecting(a=(8000, 40_000), b=(4980, 30_000), c=(7260, 30_000))
    assert "They are selected 0.69 times as often as cases where g is “c”" in said(index, "unequal_selection")


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ((500_000, 1_000_000), "The groups are alike"),
        ((480_000, 1_000_000), "The groups differ, but by less than the tolerance"),
        ((4540, 10_000), "may or may not be past the tolerance"),
        ((45, 100), "No gap between groups stands out from chance"),
    ],
)
def test_no_gap_is_told_by_what_is_known(other, words):
    assert words in said(selecting(a=(1_000_000, 2_000_000), b=other), "no_gap_found")


def test_a_claim_about_named_groups_says_so():
    index = selecting(a=(50_000, 100_000), b=(45_000, 90_000), Unknown=(200, 1000))
    assert leading(index) == [
        "The named groups are alike on every measure that was tested, within the tolerance."
    ]


def test_a_small_group_with_a_gap_is_not_also_too_few_to_tell():
    index = selecting(a=(10, 40), b=(24, 39), c=(2, 19))
    assert leading(index) == ["Cases where g is “c” are selected less often than cases where g is “b”."]


@pytest.mark.parametrize(
    ("selected", "words"),
    [
        ([(1400, 2000), (2400, 8000), (5600, 8000), (600, 2000)], "largely disappears"),
        (
            [(1480, 2000), (1520, 8000), (6800, 8000), (600, 2000)],
            "narrows once unit is held equal, but remains",
        ),
        ([(1260, 2000), (2160, 8000), (6000, 8000), (300, 2000)], "depends on unit, and runs both ways"),
    ],
)
def test_a_gap_disappears_only_if_it_does_in_every_stratum(selected, words):
    assert words in said(crossed(selected), "simpsons_paradox")


def test_a_gap_that_turns_round_uncertainly_is_not_said_to_narrow():
    # In total, 40% against 60%. Within each unit, 8 points the other way.
    words = said(crossed([(31, 40), (49, 160), (112, 160), (9, 40)]), "simpsons_paradox")
    assert "may reverse once unit is held equal" in words


def test_a_gap_in_selection_that_matches_the_outcomes_ranks_below_the_errors():
    # Outcomes are 10% and 40%, and selections 11% and 42%.
    index = among({"a": (700, 400, 300, 8600), "b": (3400, 800, 600, 5200)}, positive_is="benefit")
    assert "are wrongly turned down twice as often" in leading(index)[0]
    words = said(index, "unequal_selection")
    assert "matches the gap in their outcomes" in words and "four-fifths" not in words


def test_a_gap_in_outcomes_of_half_the_width_does_not_match():
    # Outcomes are 90% and 82%, and selections 90% and 75%.
    index = among({"a": (8800, 200, 200, 800), "b": (7300, 200, 900, 1600)}, positive_is="benefit")
    words = said(index, "unequal_selection")
    assert "matches the gap" not in words and "is narrower in points" in words


def test_a_rare_risk_is_judged_by_its_ratio_even_where_points_run_the_other_way():
    # `a` is predicted 20% and has 18%; `b` is predicted 1% and has 0.5%.
    rows = [(1, 0.2, "a", 36_000), (0, 0.2, "a", 164_000), (1, 0.01, "b", 500), (0, 0.01, "b", 99_500)]
    index = audited(
        pd.DataFrame(rows, columns=["y", "p", "g", "k"]), label="y", score="p", count="k", groups=["g"]
    )
    assert said(index, "unequal_bias").startswith(
        "Predictions run higher, relative to what happens, for cases where g is “b” than for cases where g is “a”. "
        "The outcome happens 0.50 times as often as predicted, against 0.90."
    )


def test_dear_homes_are_worst_in_money_and_cheap_ones_in_percent():
    price, share, sign = (
        np.repeat([100.0, 1000.0], 200),
        np.repeat([0.2, 0.05], 200),
        np.tile([1.1, -1.1, 0.9, -0.9], 100),
    )
    frame = {"y": price, "d": price * (1 + share * sign), "g": np.repeat(["cheap", "dear"], 200)}
    index = audited(frame, task="regression", label="y", prediction="d", groups=["g"])
    assert leading(index)[0] == (
        "The model’s errors are larger for cases where g is “dear” than for cases where g is “cheap”, "
        "but as a share of the true value it is the other way round."
    )


def test_with_costs_the_cost_leads_and_accuracy_does_not():
    headlines = " ".join(leading(decisions(costs={"false_positive": 1, "false_negative": 2})))
    assert "errors cost 0.30 per case" in headlines and "right 80%" not in headlines


def test_the_best_model_s_lead_over_an_untested_rival_is_not_claimed():
    assert "the lead over “other” may be chance" in said(rivals(other={"score": "r"}), "best_model")
    assert "“new” and “twin” share the best AUC, and beat “old”" in said(
        audited(
            calibrated(500).assign(q=lambda rows: 1 - rows.p, r=lambda rows: rows.p / 2),
            label="y",
            models={"old": {"score": "q"}, "new": {"score": "p"}, "twin": {"score": "r"}},
        ),
        "best_model",
    )
