"""The handout holds the lessons that fit, its sums are right, and its answers stay in the key."""

import re
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import student
from helpers import calibrated, counted, run
from pypdf import PdfReader
from sklearn import metrics
from student import text

import forwhom
from forwhom.config.schema import Section
from forwhom.render.handout import calculator
from forwhom.render.handout.files import handout_files
from forwhom.render.job import Job

SCORED = calibrated(900).assign(
    d=lambda rows: (rows.p >= 0.5).astype(int),
    rank=lambda rows: np.ceil(rows.p * 10),
    w=lambda rows: 0.37 + rows.index % 3,
    f=lambda rows: rows.index % 4,
)
COUNTS = counted(north=(80, 20, 20, 80), south=(16, 8, 24, 152))
BY_COUNTS = {"label": "y", "prediction": "d", "count": "k", "groups": ["g"]}
CONFUSIONS = pd.DataFrame(
    {"y": list("aaabbbccc"), "d": list("abcabcabc"), "k": [50, 6, 4, 10, 18, 2, 1, 5, 4]}
)
BY_CLASS = {"task": "multiclass", "label": "y", "prediction": "d", "count": "k"}
NUMBERS = pd.DataFrame({"y": [10, 20, 30, 40], "p": [12, 18, 33, 33]})
BY_NUMBER = {"task": "regression", "label": "y", "prediction": "p"}
ADMISSIONS = pd.DataFrame(
    [
        (dept, gender, admitted, round(size * (rate if admitted else 1 - rate)))
        for dept, rate, sizes in (("easy", 0.7, (200, 1200)), ("hard", 0.2, (1000, 200)))
        for gender, size in zip(("women", "men"), sizes, strict=True)
        for admitted in (0, 1)
    ],
    columns=["dept", "gender", "d", "k"],
)


def handout(data, answer_key=True, **settings):
    path = Path("handout.html")
    return handout_files(Job(forwhom.audit(data, **settings).results, path, None, answer_key))[path].decode()


def lessons_and_key(page):
    return tuple(map(text, page.split('<section id="answers">')))


def titles(page):
    return " | ".join(re.findall(r"<h2>\d+\. (.*?)</h2>", page))


@pytest.fixture(scope="module")
def full():
    costs = {"false_positive": 1, "false_negative": 3}
    return handout(SCORED, label="y", score="p", groups=["g"], costs=costs, recalibrate=True, fold="f")


@pytest.mark.parametrize(
    ("data", "settings", "present", "absent"),
    [
        (COUNTS, BY_COUNTS, ["confusion", "by group", "conflict"], ["curves", "AUC", "Calibration"]),
        (
            SCORED,
            {"label": "y", "score": "rank"},
            ["confusion", "curves", "Calibration"],
            ["group", "conflict"],
        ),
        (SCORED, {"score": "rank", "groups": ["g"]}, ["threshold", "impact"], ["confusion", "Cross"]),
        (SCORED.assign(y=0), {"label": "y", "score": "p", "groups": ["g"]}, ["group"], ["AUC", "conflict"]),
        (CONFUSIONS, BY_CLASS, ["against the rest"], ["curves", "conflict"]),
        (NUMBERS, BY_NUMBER, ["punishes", "Cross"], ["confusion", "better than"]),
        (
            SCORED,
            {"label": "y", "models": {"new": {"prediction": "d"}, "old": {"score": "rank", "threshold": 3}}},
            ["better than"],
            ["curves"],
        ),
    ],
)
def test_it_holds_only_the_lessons_that_fit(data, settings, present, absent):
    page = handout(data, **settings)
    assert [word for word in present + absent if word in titles(page)] == present
    lessons, key = lessons_and_key(page)
    assert "None" not in lessons + key
    asked = re.findall(r"<b>(?:Exercise|Discuss) ([\d.]+)</b>", page)
    assert asked == re.findall(r'<div class="answer"><b>([\d.]+)</b>', page)


def test_formulas_hold_this_datas_counts_and_exercises_hold_others_back():
    lessons, key = lessons_and_key(handout(COUNTS, **BY_COUNTS))
    assert "Precision =(TP)/(TP+FP) =(96)/(96+28) =77.4%" in lessons
    assert "False positive rate =(FP)/(FP+TN) =(28)/(28+232) =10.8%" in lessons
    for sum_, answer in [("(232)/(232+44)", "84.1%"), ("(152)/(152+24)", "86.4%"), ("+44+232)", "31.0%")]:
        assert f"{sum_} ={answer}" in key
        assert answer not in lessons
    # North at south's error rates: 0.5 × 0.4 / (0.5 × 0.4 + 0.5 × 0.05).
    assert "×5.0%) =88.9%" in key
    assert "88.9%" not in lessons.split("fairness criteria conflict")[-1]


def test_answers_at_another_threshold_match_scikit_learn(full):
    lessons, key = lessons_and_key(full)
    threshold = float(re.search(r"With a threshold of ([\d.]+), the counts", lessons)[1])
    assert threshold != 0.5
    assert f": {threshold:g} " not in lessons  # not a row of the lesson's table
    tn, fp, fn, tp = metrics.confusion_matrix(SCORED.y, SCORED.p >= threshold).ravel()
    assert f"({tp})/({tp}+{fn}) ={metrics.recall_score(SCORED.y, SCORED.p >= threshold):.1%}" in key
    assert f"(1×{fp}+3×{fn})/({tp}+{fp}+{fn}+{tn}) ={(fp + 3 * fn) / 900:.3g}" in key


def test_the_curves_are_lettered_and_the_folds_reported(full):
    assert [full.count(f">{letter}</text>") for letter in "ABC"] == [2, 2, 2]
    by_fold = (SCORED.y == SCORED.d).groupby(SCORED.f).mean()
    assert f"the accuracy runs from {by_fold.min():.0%} to {by_fold.max():.0%}" in text(full)


def test_the_made_up_ranking_is_five_sixths(full):
    auc = metrics.roc_auc_score([1, 1, 0, 1, 0], [0.21, 0.20, 0.19, 0.18, 0.17])
    assert "Score 0.21 0.20 0.19 0.18 0.17 Outcome yes yes no yes no" in text(full)
    assert f"(5)/(6) ={auc:.2f}" in text(full)


def awkward(seed):
    """Data and settings for each task, at a scale, a rarity and a weighting that the seed picks."""
    random = np.random.default_rng(seed)
    rows, scale = 3000, [1, 5.53e5, 3.1e-7, 7.7e11][seed % 4]
    data = calibrated(rows, seed, mean=[-0.3, -5, 3.5, -2][seed % 4])
    data["g"] = random.choice(list("abc"), rows, p=[0.5, 0.3, 0.2])
    data["p"] = 1 - (1 - data.p) ** np.where(data.g == "b", 2.5, 1)
    data["y"] = (random.random(rows) < data.p).astype(int)
    data["rank"], data["q"] = (data.p.rank(pct=True) * 10).round(), data.p * random.uniform(0.5, 1, rows)
    data["w"], data["k"] = random.lognormal(0, 1, rows) * scale, random.integers(1, 10**7, rows)
    data["amount"] = random.lognormal(0, 1, rows) * scale
    data["guess"] = data.amount + random.normal(0, [0.5, 0.01, 9, 1][seed % 4], rows) * scale * (1 + data.p)
    data["other"] = data.guess + random.normal(0, 0.02, rows) * scale
    data[list("ABC")] = random.dirichlet([3, 1, 0.3], rows)
    data["class"] = np.array(list("ABC"))[
        (random.random((rows, 1)) > data[list("AB")].cumsum(axis=1)).sum(axis=1)
    ]
    shared = {"groups": ["g"]} | [{}, {"weight": "w"}, {"count": "k"}][seed % 3]
    cut, costs = (
        float(f"{data.p.quantile(0.7):.2g}"),
        {"false_positive": scale, "false_negative": scale * 7 / 3},
    )
    tasks = {
        "binary": {
            "label": "y",
            "costs": costs,
            "recalibrate": False,
            "models": {one: {"score": one, "threshold": cut} for one in "pq"},
        },
        "ranks": {"label": "y", "score": "rank"},
        "selection": {"score": "p", "threshold": cut, "positive_is": ["harm", "benefit"][seed % 2]},
        "multiclass": {"label": "class", "probabilities": {name: name for name in "ABC"}},
        "regression": {
            "task": "regression",
            "label": "amount",
            "models": {one: {"prediction": one} for one in ("guess", "other")},
        },
    }
    return data, {task: settings | shared for task, settings in tasks.items()}


def worked_through(page):
    """The cues of its exercises, once every formula and every answer has been checked."""
    for name, *steps in student.formulas(page):
        for step in (step for step in steps[:-1] if not re.search("[A-Za-z]", step)):
            assert student.is_right(student.calculated(step), steps[-1]), (name, steps)
    assert not re.search(r"\de[+-]?\d", " ".join(" ".join(steps) for steps in student.formulas(page)))
    return [student.work(exercise) for exercise in student.exercises(page)]


@pytest.mark.parametrize("task", ["binary", "ranks", "selection", "multiclass", "regression"])
@pytest.mark.parametrize("seed", range(6))
def test_every_answer_follows_from_the_printed_figures(seed, task, monkeypatch):
    monkeypatch.setattr("forwhom.render.page.chart_spec", lambda *arguments: None)  # no sum needs a chart
    data, settings = awkward(seed)
    assert len(worked_through(handout(data, **settings[task]))) >= 4


def test_the_student_notices_a_wrong_last_digit():
    page = handout(NUMBERS, **BY_NUMBER)
    worked_through(page)
    with pytest.raises(AssertionError):
        worked_through(page.replace(">11.2<", ">11.3<"))


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        (calculator.share(1 / 16), "6.3%"),
        (calculator.share(0.99996), "99.9960%"),
        (calculator.figure(306_143_210_987.0, 5), "306,140,000,000"),
        (calculator.figure(-3.061e-11), "−3.06 × 10⁻¹¹"),
        (calculator.ratio(calculator.read("79.97%")), "0.7997"),
        (calculator.subtraction(161_911, 161_874.2, False).second, "161,874"),
        (calculator.distinct([0.25012, 0.25034, 0.4])[0], "0.2501"),
    ],
)
def test_figures_keep_the_digits_that_matter(printed, expected):
    assert text(printed) == expected


@pytest.mark.parametrize("groups", [["gender", "dept"], ["dept", "gender"]])
def test_a_gap_that_is_a_mix_is_followed_and_explained(groups):
    page = handout(ADMISSIONS, prediction="d", count="k", groups=groups, intersections=[["dept", "gender"]])
    assert "split the cases by gender" in text(page)
    assert "Simpson’s paradox" in titles(page)
    assert "hard 20% 200 of 1,000 20% 40 of 200" in text(page)
    assert "In the made-up college" in worked_through(page)


def test_the_instructor_chooses_the_column():
    data = pd.concat([COUNTS.assign(h="left"), COUNTS.assign(h="right")]).assign(lone="same")
    settings = BY_COUNTS | {"groups": ["h", "g", "lone"]}
    assert "split the cases by g," in text(handout(data, **settings))
    chosen = text(handout(data, **settings, handout={"column": "H"}))
    assert "split the cases by h," in chosen
    assert "Two groups in our data, by h" in chosen
    assert "south" not in chosen
    with pytest.raises(forwhom.AuditError, match="Add 'hh' to `groups`"):
        handout(data, **settings, handout={"column": "hh"})
    with pytest.raises(forwhom.AuditError, match="Choose another column"):
        handout(data, **settings, handout={"column": "lone"})


def test_every_note_reaches_the_students_once():
    notes = {section: f"On *{section}* <u>." for section in get_args(Section)}
    page = handout(COUNTS, False, **BY_COUNTS, notes=notes, card={"description": "It sorts post."})
    opening, *lessons = map(text, page.split("<section"))
    assert [text(page).count(f"On {section} <u>.") for section in notes] == [1] * len(notes)
    assert all(words in opening for words in ("It sorts post.", "On summary", "On method", "On calibration"))
    assert "On groups" in next(lesson for lesson in lessons if "The audit by group" in lesson)


def test_only_the_copy_with_the_key_is_marked_as_the_teachers():
    with_key, without = (text(handout(COUNTS, key, **BY_COUNTS)) for key in (True, False))
    assert with_key.index("Teacher’s copy") < with_key.index("Course handout")
    assert "eacher" not in without


@pytest.mark.parametrize(
    "settings", [BY_CLASS, BY_NUMBER, {"label": "y", "probabilities": {"a": "a", "b": "b"}}]
)
def test_recalibrating_another_task_is_refused_with_advice_that_works(settings):
    with pytest.raises(
        forwhom.AuditError, match=r"Only a binary audit's score can be recalibrated\. Remove it"
    ):
        handout(CONFUSIONS, **settings, recalibrate=True)


def test_without_the_key_no_answer_is_in_the_file():
    with_key, without = (handout(COUNTS, key, **BY_COUNTS) for key in (True, False))
    answers = re.findall(r'<div class="answer"><b>[\d.]+</b> <div>(.*?)</div></div>', with_key, flags=re.S)
    assert len(answers) > 10
    assert not [answer for answer in answers if text(answer) in text(without)]
    assert "Answer key" not in without
    assert without.count("<b>Exercise") == with_key.count("<b>Exercise")


def test_weighted_rates_are_never_a_count_of_cases():
    page = text(handout(SCORED, label="y", score="p", weight="w", groups=["g"]))
    assert not re.search(r"\([\d,]+ of [\d,]+\)", page)
    precision = metrics.precision_score(SCORED.y, SCORED.d, sample_weight=SCORED.w)
    assert re.search(rf"Precision =\(TP\)/\(TP\+FP\) =\S+ ={precision:.1%}", page)


def test_a_rate_of_nobody_is_undefined():
    page = text(handout(counted(all=(0, 0, 30, 70)), label="y", prediction="d", count="k"))
    assert "(0)/(0+0) =undefined" in page


def test_a_withheld_group_shows_only_its_name_and_size():
    data = counted(north=(80, 20, 20, 80), south=(16, 8, 24, 152), islet=(1, 2, 3, 1))
    page = text(handout(data, **BY_COUNTS))
    assert page.count("islet") == 1
    assert "islet n = 7 withheld" in page


def test_a_class_is_worked_against_the_rest():
    lessons, key = lessons_and_key(handout(CONFUSIONS, **BY_CLASS))
    assert "Recall =(TP)/(TP+FN) =(4)/(4+6) =40.0%" in lessons
    assert "(83.3%+60.0%+40.0%)/(3) =61.1%" in lessons
    assert "Taking “b” for “a”: 10 cases, which is 33.3%" in key
    assert "(18)/(18+11) =62.1%" in key


def test_class_probabilities_trace_the_weakest_class():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.dirichlet([3, 2, 1], 300), columns=list("abc"))
    data["y"] = [random.choice(list("abc"), p=row) for row in data.to_numpy()]
    page = handout(data, label="y", probabilities={name: name for name in "abc"})
    assert f"AUC for “c” is {metrics.roc_auc_score(data.y == 'c', data.c):.2f}" in text(page)
    assert page.count(">A</text>") == 2
    assert "Calibration" in titles(page)


def test_regression_is_worked_against_the_mean():
    lessons, key = lessons_and_key(handout(NUMBERS, **BY_NUMBER))
    assert "MAE =(sum of |error|)/(4) =3.5 " in lessons  # errors 2, −2, 3, −7
    assert "=1−(16.5)/(125) =0.87" in lessons
    assert "√125 =11.2" in key
    assert "11.2" not in lessons


def test_the_impact_ratio_of_a_harm_compares_those_spared():
    data = counted(a=(20, 0, 80, 0), b=(60, 0, 40, 0), c=(40, 0, 60, 0))
    lessons, key = lessons_and_key(handout(data, prediction="d", count="k", groups=["g"], positive_is="harm"))
    assert "(100%−60.0%)/(100%−20.0%) =0.50" in lessons
    assert "(100%−40.0%)/(100%−20.0%) =0.75" in key


def test_fit_shows_each_setting_and_asks_for_the_best():
    fit = {"features": ["p"], "estimator": "logistic", "grid": {"C": [0.0001, 100]}, "folds": 3}
    page = handout(SCORED[:200], label="y", fit=fit)
    lessons, key = lessons_and_key(page)
    assert "Which setting in the table" in worked_through(page)
    assert "C = 0.0001" in lessons
    assert "C = 100, whose validation error is the lowest" in key


def test_users_text_stays_text():
    terms = dict.fromkeys(["rows", "positive_label", "positive_decision"], "<u>x")
    binary = handout(COUNTS.replace({"south": "<u>s"}), **BY_COUNTS, terms=terms, title="<u>t")
    classes = handout(CONFUSIONS.replace({"c": "<u>c", "b": "<u>b"}), **BY_CLASS)
    for page in (binary, classes):
        assert "<u>" not in page
        assert "&lt;u&gt;" in page
        assert "&amp;lt;" not in page


def test_render_needs_only_the_results(tmp_path):
    forwhom.audit(COUNTS, **BY_COUNTS).save(tmp_path / "results.json")
    done = run("render", "results.json", "--handout", "class.html", "--no-answer-key", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "class.html").read_text("utf-8") == handout(COUNTS, False, **BY_COUNTS)


def test_the_pdf_is_marked_and_numbered_on_every_page(tmp_path):
    forwhom.audit(COUNTS, **BY_COUNTS, prepared_by="Ada").save(handout=tmp_path / "teacher.pdf")
    pages = [" ".join(page.extract_text().split()) for page in PdfReader(tmp_path / "teacher.pdf").pages]
    assert all(
        "Teacher’s copy" in page and f"{at} of {len(pages)}" in page for at, page in enumerate(pages, 1)
    )
    assert "Prepared by Ada" in pages[0]
    listed = int(re.search(r"Answer key[ .]*(\d+)", pages[0])[1])
    assert "Each answer is worked out" in pages[listed - 1]


def test_it_fits_a_phone_and_nothing_can_split_across_pages(browser, full):
    assert "<script" not in full
    page = browser.new_page(viewport={"width": 390, "height": 800})
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.set_content(full)
    too_wide = """[document.documentElement, ...document.querySelectorAll('.formula, .scroll')]
        .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.textContent.slice(0, 60))"""
    assert page.evaluate(too_wide) == []

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 642, "height": 920})  # inside the margins of both A4 and Letter
    assert page.evaluate(too_wide) == []
    can_split = """[...document.querySelectorAll('math, svg, tr')].filter(box => {
        while (box && getComputedStyle(box).breakInside != 'avoid') box = box.parentElement;
        return !box || box.offsetHeight > innerHeight }).length"""
    assert page.evaluate(can_split) == 0
    assert complaints == []
