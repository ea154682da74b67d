"""Audited rows that share clusters with training rows."""

import numpy as np
import pandas as pd
import pytest
from helpers import audited, kinds

import forwhom
from forwhom.render.commentary import leads
from forwhom.render.terminal import warnings
from forwhom.render.words import Words
from forwhom.sources import blocks, loading

MEMORISES = {
    "features": ["a"],
    "estimator": "tree",
    "grid": {"max_depth": [None]},
    "train": {"split": "train"},
}


def visits(shared=200, people=200, slips=0.05):
    """Four rows a person, with a feature `a` that only tells who it is. The first `shared` are in both splits."""
    random = np.random.default_rng(0)
    person, visit = np.divmod(np.arange(4 * people), 4)
    y = (random.random(people) < 0.5)[person] ^ (random.random(len(person)) < slips)
    is_test = np.where(person < shared, visit >= 2, person % 2)
    return pd.DataFrame(
        {
            "patient_id": person,
            "a": random.random(people)[person],
            "p": np.clip(0.4 + 0.2 * y + random.normal(0, 0.2, len(y)), 0.01, 0.99),
            "y": y.astype(int),
            "split": np.where(is_test, "test", "Train"),
        }
    )


def told(index):
    return next(one for one in leads(Words(index), None) if one.finding["kind"] == "shared_clusters")


@pytest.mark.parametrize("slips", [0, 0.05])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_model_that_remembers_people_is_said_first_to_be_flattered(task, slips):
    index = audited(visits(slips=slips), task=task, label="y", fit=MEMORISES)
    assert index.table("findings")[0] is told(index).finding
    assert (
        told(index).headline
        == "These figures flatter the model for any “patient_id” that it has not learnt from."
    )
    assert "All of the audited rows share" in warnings(index.results, None, False)[0]
    assert "outcome_is_decision" not in kinds(index)


def test_a_model_that_does_as_well_on_new_people_gets_a_caveat_alone():
    index = audited(visits(), label="y", fit={"features": ["p"], "train": {"split": "train"}})
    assert (told(index).finding["severity"], told(index).finding["flatters"]) == ("low", False)


@pytest.mark.parametrize(
    ("split", "settings"),
    [
        ("fit", {"fit": MEMORISES}),
        ("where", {"score": "p", "where": {"split": "test"}}),
        ("recalibrate", {"score": "p", "recalibrate": {"train": {"split": "train"}}}),
    ],
)
def test_the_share_is_of_the_audited_rows(split, settings, tmp_path, monkeypatch):
    assert "shared_clusters" not in kinds(audited(visits(shared=0), label="y", **settings))
    assert "shared_clusters" not in kinds(audited(visits(), label="y", cluster=False, **settings))
    # 100 people have two audited rows and two for training; 50 more have four audited rows.
    expected = [{"column": "patient_id", "split": split, "share": 0.5}]
    index = audited(visits(shared=100), label="y", **settings)
    assert index.table("shared_clusters") == expected
    assert told(index).line.startswith("50% of the audited rows")

    visits(shared=100).sample(frac=1, random_state=0).to_csv(tmp_path / "visits.csv", index=False)
    monkeypatch.setattr(loading, "MOST_HELD_VALUES", 3000)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4000)
    streamed = forwhom.audit(data=tmp_path / "visits.csv", label="y", **settings).results
    assert "binning_error" in streamed["data"] or split == "fit"
    assert streamed["shared_clusters"] == expected


def test_other_selections_and_nested_folds_are_no_split():
    frame = visits().assign(city=np.tile(["York", "York", "Hull", "Hull"], 200))
    assert "shared_clusters" not in kinds(audited(frame, label="y", score="p", where={"city": "York"}))
    nested = audited(frame, label="y", fit={"features": ["p"]}, where={"split": "test"})
    assert "shared_clusters" not in kinds(nested)
