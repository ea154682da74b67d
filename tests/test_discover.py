"""`discover` finds real slices, reports no others, and shows nothing that is withheld."""

import numpy as np
import pandas as pd
import pytest
from helpers import audited, kinds
from scipy.stats import binomtest, fisher_exact
from slices import COLUMNS, Scenario, is_hit, members, simulate

import forwhom
from forwhom import AuditError


def rides(rows=4000, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "zone": random.choice(["north", "south", "east"], rows),
            "night": random.integers(0, 2, rows),
            "miles": random.uniform(0, 100, rows),
            "y": random.integers(0, 2, rows),
            "luck": random.random(rows),
        }
    )


def search(frame, error_rate, columns=("zone", "night", "miles"), **settings):
    frame = frame.assign(d=frame.y ^ (frame.luck < error_rate))
    return audited(frame, label="y", prediction="d", discover=list(columns), **settings)


def described(index):
    return [
        [
            tuple(value for value in condition.values() if value is not None)
            for condition in found["conditions"]
        ]
        for found in index.table("slices")
    ]


def southern_nights(frame):
    return np.where((frame.zone == "south") & (frame.night == 1), 0.5, 0.1)


def test_a_planted_slice_is_found_in_most_runs():
    assert sum(is_hit(Scenario("binary", "category and number"), seed) for seed in range(20)) >= 16


def test_nothing_planted_is_seldom_reported():
    assert sum(is_hit(Scenario("binary", None), seed) for seed in range(20)) <= 1


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_other_tasks_find_it_too(task):
    assert is_hit(Scenario(task, "two categories"), 0)


def test_figures_are_those_of_the_confirming_half_and_parents_do_not_echo():
    frame = rides()
    index = search(frame, southern_nights(frame))
    assert described(index) == [[("zone", "south"), ("night", "1")]]
    assert "weak_slice" in kinds(index)
    (found,), (searched,) = index.table("slices"), index.table("slice_search")
    assert (searched["searched_cases"], searched["confirming_cases"]) == (2000, 2000)
    assert found["n"] == pytest.approx(2000 / 6, rel=0.15)
    wilson = binomtest(found["k"], found["n"]).proportion_ci(method="wilson")
    assert (found["low"], found["high"]) == pytest.approx(wilson)
    rest = 2000 - found["n"]
    wrong = round(found["rest"] * rest)
    plain = fisher_exact([[found["k"], found["n"] - found["k"]], [wrong, rest - wrong]]).pvalue
    assert found["p_adjusted"] == pytest.approx(plain * 2 * searched["proposed"], rel=1e-6, abs=0)
    assert index.results == search(frame, southern_nights(frame)).results


@pytest.mark.parametrize("error_rate", [0, 0.1, 1])
def test_even_errors_give_no_slice(error_rate):
    index = search(rides(), error_rate)
    assert index.table("slices") == []
    assert "weak_slice" not in kinds(index)


def test_a_real_excess_within_the_tolerance_is_no_slice():
    cells = {"zone": ["a", "a", "b", "b"], "y": 1, "d": [0, 1, 0, 1], "k": [11e5, 89e5, 10e5, 90e5]}
    settings = {"label": "y", "prediction": "d", "count": "k", "discover": "zone"}
    assert described(audited(cells, **settings)) == []
    assert described(audited(cells, tolerance={"ratio": 0.95}, **settings)) == [[("zone", "a")]]


def test_one_condition_a_range_and_missing_values_are_each_found():
    frame = rides(8000)
    assert described(search(frame, np.where(frame.zone == "east", 0.4, 0.1))) == [[("zone", "east")]]
    assert described(search(frame, np.where(frame.miles.between(40, 60), 0.5, 0.1))) == [[("miles", 40, 60)]]
    frame.loc[:799, "miles"] = np.nan
    assert described(search(frame, np.where(frame.miles.isna(), 0.5, 0.1))) == [[("miles", "(missing)")]]


def test_two_separate_slices_are_both_found():
    frame = rides(8000)
    index = search(frame, np.maximum(southern_nights(frame), np.where(frame.miles >= 90, 0.4, 0)))
    assert described(index) == [[("zone", "south"), ("night", "1")], [("miles", 90)]]


def test_cuts_are_round_and_describe_the_rows():
    frame, _ = simulate(Scenario("binary", "two numbers", 0.2), 0)
    (found, *_) = audited(frame, label="y", prediction="d", discover=COLUMNS).table("slices")
    cuts = [one[end] for one in found["conditions"] for end in ("start", "end") if one[end] is not None]
    assert cuts == [float(f"{cut:.2g}") for cut in cuts]
    assert members(frame, found["conditions"]).mean() == pytest.approx(found["share"], rel=0.15)


def test_weights_set_the_rate():
    frame = rides(8000)
    frame["w"] = np.where(frame.luck < southern_nights(frame), 3.0, 1.0)
    found = search(frame, southern_nights(frame), weight="w").table("slices")[0]
    assert (found["value"], found["rest"]) == pytest.approx((1.5 / 2, 0.3 / 1.2), abs=0.04)
    assert "k" not in found


def test_a_few_huge_errors_are_no_slice():
    frame = rides().assign(y=0.0, d=np.random.default_rng(1).normal(size=4000))
    frame.loc[frame.miles.nlargest(6).index, "d"] = 1e6
    assert (
        audited(frame, task="regression", label="y", prediction="d", discover="miles").table("slices") == []
    )


def test_a_slice_smaller_than_min_group_size_is_never_shown():
    frame = rides()
    frame.loc[:79, "zone"] = "tiny"
    error_rate = np.where(frame.zone == "tiny", 1, 0.02)
    assert described(search(frame, error_rate, ["zone"])) == [[("zone", "tiny")]]
    assert described(search(frame, error_rate, ["zone"], min_group_size=81)) == []


def test_no_slice_shows_a_withheld_cell():
    frame = rides()
    frame = frame.drop(frame[(frame.zone == "south") & (frame.night == 0)].index[3:])
    settings = {"groups": ["zone", "night"], "intersections": [["zone", "night"]]}
    error_rate = np.where(frame.miles >= 80, 0.5, 0.1)
    in_small_cell = (frame.zone == "south") & (frame.night == 0)
    right, wrong = (search(frame, np.where(in_small_cell, rate, error_rate), **settings) for rate in (0, 1))
    assert right.table("slices") == wrong.table("slices") != []
    assert right.results["data"]["left_out"]["exposed"] == 3


def test_no_slice_shows_a_neighbour_that_hides_a_small_group():
    frame = rides()
    frame.loc[:2, "zone"], frame.loc[3:50, "zone"] = "tiny", "hamlet"
    error_rate = np.where(frame.zone == "hamlet", 1, 0.02)
    assert described(search(frame, error_rate, ["zone"])) == [[("zone", "hamlet")]]
    guarded = search(frame, error_rate, ["zone"], groups=["zone"])
    assert not described(guarded) and guarded.table("slice_search")[0]["withheld_cases"] == 3


@pytest.mark.parametrize(("confidence", "is_foreseen"), [(0.9, False), (0.55, True)])
def test_a_slice_is_foreseen_when_the_probabilities_announce_it(confidence, is_foreseen):
    frame = rides()
    decided = frame.y ^ (frame.luck < np.where(frame.zone == "east", 0.45, 0.1))
    sure = np.where(frame.zone == "east", confidence, 0.9)
    frame["p"] = np.where(decided, sure, 1 - sure)
    (found,) = audited(frame, label="y", score="p", discover="zone").table("slices")
    assert (found["expected"], found["is_foreseen"]) == (pytest.approx(1 - confidence), is_foreseen)


def test_the_report_words_a_slice_with_the_groups_names_and_escapes_them(tmp_path):
    frame = rides()
    frame["d"] = frame.y ^ (frame.luck < southern_nights(frame))
    frame["zone"] = frame.zone.replace("south", "<b>south")
    groups = {"night": {"title": "Time", "names": {0: "day", 1: "night"}}}
    audit = forwhom.audit(
        frame, label="y", prediction="d", groups=groups, discover=["zone", "night"], scripts=False
    )
    audit.save(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert html.count("zone is “&lt;b&gt;south” and time is “night”") >= 2
    assert "<b>south" not in html


@pytest.mark.parametrize("rows", [1, 2, 25])
def test_tiny_constant_and_empty_columns_are_no_trouble(rows):
    frame = rides(rows).assign(same=1.5, empty=np.nan)
    assert search(frame, 0.5, ["same", "empty", "miles", "zone"]).table("slices") == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"score": "miles", "discover": "zone"}, "Add `threshold`"),
        ({"score": "luck", "discover": "y"}, "which is the `label`"),
        ({"score": "luck", "discover": "id"}, "4,000 different values.*remove it from `discover`"),
        ({"score": "luck", "discover": [f"c{number}" for number in range(31)]}, "limit is 30"),
    ],
)
def test_bad_settings_say_what_to_fix(settings, words):
    frame = rides().assign(id=[f"r{row}" for row in range(4000)], **{f"c{number}": 0 for number in range(31)})
    with pytest.raises(AuditError, match=words):
        audited(frame, label="y", **settings)
