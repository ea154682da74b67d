"""The first screen's picture and advice, the grid's marks, and sums that a reader can do."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import audited, calibrated, counted
from test_claims import FORMULAS, TIE, sample, saying
from test_report import SHAPES, Parsed, html_of

import forwhom
from forwhom.render import advice
from forwhom.render.formats import as_printed
from forwhom.render.marks import Marks
from forwhom.render.page import Page
from forwhom.render.pictures import in_hundreds
from forwhom.render.words import Words

COUNTED = {"label": "y", "prediction": "d", "count": "k", "groups": ["g"]}


def first_screen(index):
    return Page(index.results, None).render("sections/summary.html.j2", advice=advice, prepared_on=None)


def steps(index):
    return Parsed(first_screen(index).split("What to do next")[1]).text


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_audit_opens_with_a_picture_and_advice(shape):
    frame, settings = SHAPES[shape]
    screen = first_screen(audited(frame, groups=["g", "h"], **settings))
    assert "<svg" in screen or shape == "all withheld"
    assert len(Parsed(screen.split("What to do next")[1]).text) > 20


def test_every_finding_of_the_random_audits_has_a_first_screen():
    for one in sample()[::3]:
        text = Parsed(first_screen(one.index)).text
        assert all(said.headline in text for said in one.remarks if said.finding["lead"])
        assert not re.search(r"\b(None(?! of)|nan|inf)\b", text)


@pytest.mark.parametrize("lean_of_a", [0, 2])
def test_one_shift_is_advised_only_where_all_groups_lean_alike(lean_of_a):
    random = np.random.default_rng(0)
    y, g = random.normal(50, 10, 4000), random.choice(["a", "b"], 4000)
    data = {"y": y, "g": g, "d": y + random.normal(np.where(g == "a", lean_of_a, 2), 2)}
    index = audited(data, task="regression", label="y", prediction="d", groups=["g"])
    assert "biased" in {finding["kind"] for finding in index.table("findings")}
    assert ("every prediction" in steps(index)) == (lean_of_a == 2)


def test_the_picture_has_as_many_dots_as_the_rates():
    index = audited(counted(a=(600, 230, 400, 770), b=(600, 450, 400, 550)), positive_is="harm", **COUNTED)
    paths = re.findall(r'<path stroke="#\w+" d="([^"]*)"', first_screen(index))
    assert [path.count("M") for path in paths] == [55, 45, 77, 23]


@pytest.mark.parametrize("shares", [(0.02, 0.004), (0.998, 0.9), (0.14, 0.045), (0.51, 0.5)])
def test_dots_that_would_mislead_are_not_drawn(shares):
    assert in_hundreds(shares) is None


def test_an_advised_threshold_does_what_is_said_on_the_rows():
    verdicts = []
    for one, said in saying("^[^,]*are wrongly", at_least=20):
        found = said.finding
        if found["kind"] not in advice.ERROR_GAPS:
            continue
        remedy = advice.remedy(one.index, found)
        verdicts.append(remedy.verdict)
        if remedy.move:
            moved = one._replace(rows=one.rows.assign(d=1 * (one.rows.p >= remedy.move.threshold)))
            worse, better = (
                moved.figure(found["metric"], found[side]["group"]) for side in ("worse", "better")
            )
            assert (remedy.move.worse, remedy.move.better) == pytest.approx((worse, better))
            assert remedy.move.overall["fnr"] == pytest.approx(FORMULAS["fnr"](moved.rows))
            if remedy.verdict == "closes":
                assert (
                    abs(worse - better) <= 0.05 + TIE and min(worse, better) >= 0.8 * max(worse, better) - TIE
                )
            if remedy.verdict == "narrows":
                assert abs(worse - better) <= 0.75 * found["gap"]["difference"]
    assert {"narrows", "dear"} <= set(verdicts)


def test_without_a_score_no_threshold_is_advised():
    text = steps(audited(counted(a=(600, 230, 400, 770), b=(600, 450, 400, 550)), **COUNTED))
    assert "Review the 450 wrong decisions about cases where g is “b”" in text and "Try" not in text


def test_where_nothing_would_help_it_says_so():
    frame = calibrated(3000)
    assert "point to nothing that would help" in steps(audited(frame, label="y", score="p"))


def test_a_model_that_loses_only_by_its_outliers_is_pictured_and_advised_so():
    random = np.random.default_rng(0)
    y = random.normal(50, 10, 3000)
    rows = {"y": y, "d": y + random.normal(0, 1, 3000) + 200 * (np.arange(3000) < 30)}
    index = audited(rows, task="regression", label="y", prediction="d")
    assert 'aria-label="RMSE.' in first_screen(index)
    assert steps(index).startswith("Do not rely on this model where large errors matter.")


def test_a_doubt_about_the_input_is_the_only_advice():
    frame = calibrated(4000).assign(p=lambda rows: 1 - np.where(rows.g == "a", rows.p, rows.p**2))
    text = steps(audited(frame, label="y", score="p", groups=["g"]))
    assert text.startswith("Check which class the score stands for") and "threshold" not in text


def test_a_thin_group_is_too_small_to_judge_and_says_what_would_do():
    index = audited(counted(a=(600, 300, 400, 700), b=(6, 3, 4, 5)), **COUNTED)
    assert "One group is too small to judge: cases where g is “b” (18)." in Parsed(first_screen(index)).text
    # 1.96² × 0.25 / 0.1² = 96 cases with a negative outcome, and 8 of 18 have one.
    assert "Audit about 200 more cases where g is “b”" in steps(index)


def test_a_rare_outcome_gets_one_piece_of_advice_on_recalibrating():
    frame = calibrated(60_000, 1, -6, 1.5).assign(p=lambda rows: 2 * rows.p / (1 + rows.p))
    text = Parsed(html_of(frame, label="y", score="p", threshold=0.05, scripts=False)).text
    before, after = re.search(r"Recalibrate with .*? log loss from ([\d.]+) to (\d\.\d+)", text).groups()
    assert float(after) < float(before) and "at most" not in text.split("What to look into")[-1]


@pytest.mark.parametrize(
    ("positive_is", "tones"),
    [
        ("harm", {"fpr": "worse", "fnr": "worse", "selection_rate": "worse"}),
        ("benefit", {"fpr": "better", "fnr": "better", "selection_rate": "better"}),
        (None, {"fpr": "worse", "fnr": "better", "selection_rate": "differs"}),
    ],
)
def test_a_mark_says_who_is_worse_off_even_if_that_is_the_reference(positive_is, tones):
    index = audited(
        counted(a=(1000, 460, 1000, 1540), b=(700, 450, 300, 550)), positive_is=positive_is, **COUNTED
    )
    for metric, tone in tones.items():
        own, reference = (Marks(index).of(index.metric(metric, {"g": name})) for name in "ba")
        assert (own.tone, own.is_higher) == (tone, metric != "fnr")
        assert (reference and reference.tone) == ("worse" if tone == "better" else None)


def test_an_impact_ratio_under_four_fifths_is_marked_though_its_gap_is_unclear():
    rows = pd.DataFrame({"g": list("aabb"), "d": [1, 0, 1, 0], "k": [40, 60, 15, 35]})
    index = audited(rows, prediction="d", count="k", groups=["g"])
    assert index.gap("selection_rate", {"g": "b"})["verdict"] == "unclear"
    assert Marks(index).of(index.metric("impact_ratio", {"g": "b"})).tone == "under"


def test_opposite_biases_of_one_size_are_neither_worse_nor_better():
    random = np.random.default_rng(0)
    y, lean = random.normal(50, 10, 2000), np.tile([5, -5], 1000)
    rows = {"y": y, "d": y + lean + random.normal(0, 3, 2000), "g": np.tile(["a", "b"], 1000)}
    index = audited(rows, task="regression", label="y", prediction="d", groups={"g": {"reference": "a"}})
    assert Marks(index).of(index.metric("mean_error", {"g": "b"})).tone == "differs"


def test_a_multiple_is_that_of_the_printed_rates():
    for _, said in saying(r"^[^,]*? [\d.]+ times as often", at_least=20):
        if said.finding["kind"] != "unequal_bias":
            multiple = re.search(r"([\d.]+) times as often", said.headline)[1]
            first, second = map(float, re.findall(r"([\d.]+)% \(", said.detail)[:2])
            assert abs(first / second - float(multiple)) <= (0.05 if "." in multiple else 0.5) + TIE


def test_a_difference_in_the_gap_table_is_that_of_the_printed_figures():
    checked = 0
    for one in sample()[::4]:
        words = Words(one.index)
        for gap in (gap for gap in one.index.table("gaps") if gap["verdict"]):
            sides = (
                one.index.metric(gap["metric"], gap[side], of_class=gap.get("class"))
                for side in ("group", "reference")
            )
            first, second, difference = map(as_printed, words.subtraction(*sides))
            assert first - second == difference
            exact = gap["difference"] * (100 if words.differs_in_points(gap["metric"]) else 1)
            assert (
                abs(float(difference) - exact)
                <= max(10.0 ** difference.as_tuple().exponent, abs(float(first)) / 10) * 1.01
            )
            checked += 1
    assert checked > 500


@pytest.mark.parametrize(
    ("gap", "text"),
    [
        ((0.214, 0.182, 0.246), "between 18 and 25 points more"),
        ((-0.09, -0.12, -0.07), "between 7 and 12 points fewer"),
        ((-0.02, -0.07, 0.03), "between 3 points more and 7 fewer"),
        ((0.2, 0.1, None), "at least 10 points more"),
    ],
)
def test_a_gap_after_two_figures_is_told_as_its_interval(gap, text):
    words = Words(audited(calibrated(50), label="y", score="p"))
    told = words.between("fpr", dict(zip(("difference", "low", "high"), gap, strict=True)))
    assert told == f"{text} (95% interval)"


def test_ten_good_classes_name_the_weakest_and_fill_their_chart():
    random = np.random.default_rng(0)
    y, z = random.integers(0, 10, 3000), random.normal(0, 1, (3000, 10))
    z[np.arange(3000), y] += 4.2 - (y == 8)
    columns = {str(name): f"p{name}" for name in range(10)}
    frame = pd.DataFrame(np.exp(3 * z) / np.exp(3 * z).sum(1, keepdims=True), columns=list(columns.values()))
    audit = forwhom.audit(frame.assign(y=y), label="y", probabilities=columns)
    text = Parsed(html_of(frame.assign(y=y), label="y", probabilities=columns, scripts=False)).text
    assert "The weakest class is “8”" in text and "the other 6 are in the tables" in text
    (traced,) = (one for one in audit.chart("class_roc").to_dict()["layer"] if one["mark"]["type"] == "line")
    assert traced["encoding"]["x"]["scale"]["domain"][1] <= 0.1
    assert any(row["x"] != row["y"] for row in audit.chart("class_confusion").to_dict()["datasets"]["rows"])


def test_the_prepared_line_is_only_what_was_asked_for(monkeypatch):
    def line(**settings):
        found = re.search(
            'class="prepared">(.*?)<', html_of(calibrated(50), label="y", score="p", **settings)
        )
        return found and found[1]

    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    assert line() is None
    assert re.fullmatch(r"Prepared by Ada on 20\d\d-\d\d-\d\d", line(prepared_by="Ada"))
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    assert (line(), line(prepared_on="3 May 2024")) == ("Prepared on 1970-01-02", "Prepared on 3 May 2024")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "soon")
    with pytest.raises(forwhom.AuditError, match="SOURCE_DATE_EPOCH"):
        line()
