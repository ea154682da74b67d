"""The five usual causes: each piece of evidence appears under its cause, and only when it holds."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from helpers import audited, calibrated

from forwhom.render.page import Page

NONE = "This audit holds no evidence"


def section(index):
    return Page(index.results, None).render("sections/causes.html.j2")


def causes(data, **settings):
    """The plain text under each cause, by its title."""
    items = re.findall(r"<li>(.*?)</li>", section(audited(data, label="y", **settings)), flags=re.S)
    texts = (" ".join(html.unescape(re.sub(r"<[^>]+>", "", item)).split()) for item in items)
    return dict(text.split(". ", 1) for text in texts)


def test_a_sound_model_gets_no_evidence_and_a_next_step_for_each_cause():
    found = causes(calibrated(3000).assign(d=lambda rows: rows.p >= 0.5), prediction="d")
    assert list(found) == ["Framing", "Data", "Features", "Model fit", "Irreducible error"]
    assert [NONE in text for text in found.values()] == [True, False, True, True, True]
    assert "no sign of a problem" in found["Data"]
    assert all(re.search(r"Next: \w", text) for text in found.values())


def test_imbalance_and_missing_values_are_evidence_on_data():
    frame = pd.DataFrame({"y": [1] * 50 + [0] * 960, "p": [0.6] * 49 + [0.1] * 951 + [None] * 10})
    found = causes(frame, score="p")
    assert "The outcome “1” is rare: 5% of the cases (50)." in found["Data"]
    assert "10 rows could not be audited" in found["Data"]
    assert "Accuracy says little" in found["Framing"]


@pytest.mark.parametrize(
    ("rarest", "expected"), [(100, []), (10, [{"rarest": "9", "cases": 10, "share": 10 / 910}])]
)
def test_many_equal_classes_are_not_imbalanced(rarest, expected):
    data = {"y": range(10), "d": range(10), "k": [100] * 9 + [rarest]}
    assert (
        audited(data, task="multiclass", label="y", prediction="d", count="k").table("imbalance") == expected
    )


def test_a_reversed_score_is_framing_and_miscalibration_is_fit():
    frame = calibrated(3000)
    assert "wrong way round" in causes(frame.assign(p=1 - frame.p), score="p")["Framing"]
    assert "Recalibrate the scores" in causes(frame.assign(p=frame.p**2), score="p")["Model fit"]
    assert "Recalibrate" not in causes(frame, score="p")["Model fit"]


def test_outliers_and_small_values_of_a_regression():
    random = np.random.default_rng(0)
    y = random.uniform(50, 100, 500)
    d = y + random.normal(size=500)
    settings = {"task": "regression", "prediction": "d"}
    assert "squared error" not in causes({"y": y, "d": d}, **settings)["Data"]
    y[:2] = 0.01
    found = causes({"y": y, "d": d}, **settings)
    assert "carry much of the squared error" in found["Data"]
    assert "Small actual values" in found["Framing"]


@pytest.mark.parametrize(("in_slice", "cause"), [(0.9, "Features"), (0.55, "Irreducible error")])
def test_a_slice_is_filed_by_whether_the_model_foresaw_it(in_slice, cause):
    cells = {"zone": ["a", "a", "b", "b"], "y": [0, 1] * 2, "k": [450, 550, 200, 1800]}
    found = causes(cells | {"p": [in_slice] * 2 + [0.9] * 2}, score="p", count="k", discover="zone")
    assert [title for title, text in found.items() if "one slice" in text] == [cause]


def test_fit_gives_evidence_on_data_fit_and_noise():
    random = np.random.default_rng(0)
    x = random.uniform(0, 120, 1000)
    frame = pd.DataFrame(
        {"x": np.where(np.arange(1000) < 10, np.nan, x), "y": np.sin(x) + random.normal(0, 0.3, 1000)}
    )
    keys = {"features": "x", "estimator": "tree", "grid": {"min_samples_leaf": 5}}
    found = causes(frame, task="regression", fit=keys)
    assert "x is missing for 1% of the training cases" in found["Data"]
    assert "so more may well help" in found["Data"]
    assert "suggests overfitting" in found["Model fit"]
    assert "cannot be measured" in found["Irreducible error"]

    frame = pd.DataFrame(
        {"x": np.arange(4000) % 2, "y": np.arange(4000) // 2 % 2 * 2 + np.arange(4000) % 2 * 5}
    )
    found = causes(frame, task="regression", fit=keys)
    assert "no clear sign that more would help" in found["Data"]
    assert "no clear sign of overfitting" in found["Model fit"]
    assert (
        "at about 1.00 in mean squared error" in found["Irreducible error"]
    )  # y is 1 either side of its mean


def test_the_authors_note_is_shown():
    assert "<em>soon</em>" in section(
        audited(calibrated(200), label="y", score="p", notes={"causes": "*soon*"})
    )
