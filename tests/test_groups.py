"""Groups: their names, bins, references, and what is withheld."""

import json

import pandas as pd
import pytest
from helpers import audited, calibrated, counted

from forwhom import AuditError


def sizes(values, min_group_size=1, **settings):
    frame = pd.DataFrame({"g": values}).assign(d=1)
    index = audited(frame, prediction="d", groups={"g": settings}, min_group_size=min_group_size)
    return {group["group"]["g"]: group["n"] for group in index.table("groups")}


def test_names_stay_as_typed_and_only_a_blank_is_missing():
    assert sizes(["NA", "None", "01", "1", "1.0", "", None]) == {
        "1": 1,
        "1.0": 1,
        "01": 1,
        "NA": 1,
        "None": 1,
        "(missing)": 2,
    }


def test_spellings_of_one_name_are_one_group():
    assert sizes(["Köln", "Köln", " KÖLN", "Ko\u0308ln"]) == {"Köln": 4}


def test_codes_get_names_in_the_order_given():
    assert list(sizes([0, 1, 2, 2], names={2: "high", 0: "low", 1: "low"}).items()) == [
        ("high", 2),
        ("low", 2),
    ]


def test_an_edge_belongs_to_the_bin_above():
    expected = {"under 25": 1, "25 to under 45": 2, "45 and over": 1, "(missing)": 1}
    assert sizes([24.9, 25, 44, 45, None], bins=[25, 45]) == expected


def test_a_continuous_column_is_cut_at_its_quartiles_unless_told_not_to():
    assert sizes(range(100)) == {
        "under 25": 25,
        "25 to under 50": 25,
        "50 to under 75": 25,
        "75 and over": 25,
    }
    assert len(sizes(range(100), bins=False)) == len(sizes([f"{code:03}" for code in range(100)])) == 100


@pytest.mark.parametrize("ids", [range(3000), [f"u{number}" for number in range(30_000)]])
def test_an_identifier_is_refused(ids):
    with pytest.raises(AuditError, match="identifier"):
        sizes(ids)


def reference(**settings):
    frame = counted(**{"": (50,) * 4, "a": (9,) * 4, "b": (20,) * 4, "c": (1,) * 4, "e": (2,) * 4})
    return audited(frame, label="y", prediction="d", count="k", groups={"g": settings}).table("groupings")[0][
        "reference"
    ]


def test_the_reference_is_the_largest_named_group_or_the_configured_one():
    assert reference() == {"g": "b"}
    assert reference(reference="A") == {"g": "a"}
    assert (
        reference(reference="a", names={"a": "first"})
        == reference(reference="first", names={"a": "first"})
        == {"g": "first"}
    )


@pytest.mark.parametrize(("name", "says"), [("c", "withheld"), ("z", "no audited row")])
def test_an_unusable_reference_is_an_error(name, says):
    with pytest.raises(AuditError, match=says):
        reference(reference=name)


def test_a_small_group_shows_its_name_and_size_and_nothing_else():
    frame = calibrated(400).assign(h=["m", "n"] * 200, q=0.3)
    frame.loc[:8, "g"] = "tiny"
    frame.loc[8, "p"] = None
    settings = {"groups": ["g", "h"], "intersections": [["g", "h"]], "recalibrate": True}
    index = audited(frame, label="y", models={"a": {"score": "p"}, "b": {"score": "q"}}, **settings)
    for name, table in index.results.items():
        for record in table if isinstance(table, list) and name != "findings" else ():
            if "tiny" in json.dumps(record):
                assert name in ("groups", "metrics", "gaps")
                is_size = name == "groups" or record["metric"] == "n"
                assert is_size or not any(isinstance(value, int | float) for value in record.values()), record


def test_rows_left_out_are_counted_by_reason_and_group():
    data = {
        "y": [1, None, 0, 1, 1, 0],
        "p": [0.9, None, None, 0.2, 0.8, 0.1],
        "g": list("aabbbb"),
        "s": list("tttttu"),
    }
    index = audited(data, label="y", score="p", groups=["g"], where={"s": "t"}, min_group_size=1)
    assert index.results["data"]["left_out"] == {"where": 1, "missing_label": 1, "missing_score": 1}
    assert [(one["n"], one["reasons"]) for one in index.table("left_out")] == [
        (2, {"missing_label": 1}),
        (3, {"missing_score": 1}),
    ]


@pytest.mark.parametrize(
    ("name", "is_unknown"),
    [
        *(
            (name, True)
            for name in ("Unknown", "NOT_STATED", "Prefer not to say", "Unknown/Invalid", "N/A", "?")
        ),
        *(
            (name, True)
            for name in ("Race Not Available", "PATIENT DECLINED TO ANSWER", "I don't know", "Declined")
        ),
        *(
            (name, False)
            for name in ("NA", "None", "Other", "Not Hispanic or Latino", "Not married", "Missouri")
        ),
    ],
)
def test_the_ordinary_words_for_no_answer_are_never_the_default_reference(name, is_unknown):
    frame = counted(**{name: (50,) * 4, "a": (20,) * 4})
    (grouping,) = audited(frame, label="y", prediction="d", count="k", groups=["g"]).table("groupings")
    assert grouping["reference"] == {"g": "a" if is_unknown else name}


def test_stated_unknowns_replace_the_ordinary_words_and_stay_out_of_bins():
    assert sizes([20, 30, 999, "ask", None], bins=[25], unknown=[999, "ask"]) == {
        "under 25": 1,
        "25 and over": 1,
        "(missing)": 1,
        "999": 1,
        "ask": 1,
    }
    assert len(sizes([*range(100), *["n.s."] * 50], unknown="n.s.")) == 5
    assert reference(unknown="B") == reference(unknown="b", names={"b": "blank"}) == {"g": "a"}
