"""Groups: their names, bins, references, and what is withheld."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import audited, calibrated, counted
from scipy.linalg import null_space

from forwhom import AuditError
from forwhom.analyses.withholding import cells_to_withhold
from forwhom.render.terminal import warnings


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
    frame = counted(**{"": (50,) * 4, "a": (9,) * 4, "b": (20,) * 4, "c": (1,) * 4})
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


@pytest.mark.parametrize("seed", range(150))
def test_no_small_cell_can_be_worked_out_from_the_margins(seed):
    random = np.random.default_rng(seed)
    table = random.choice([3.0, 20, 40, 90], random.integers(2, 7, 2), p=[0.15, 0.3, 0.3, 0.25])
    withheld = cells_to_withhold(table, 10)
    rows, columns = np.nonzero(withheld)
    margins = np.vstack(
        [np.equal.outer(range(len(table)), rows), np.equal.outer(range(len(table.T)), columns)]
    )
    assert withheld[table < 10].all() and withheld.any() == (table < 10).any()
    if withheld.any():
        free = np.abs(null_space(margins.astype(float))).sum(1) > 1e-9
        assert free[table[withheld] < 10].all()


def test_a_cell_that_links_two_hidden_blocks_is_protected():
    table = np.full((4, 4), 50.0)
    table[:2, :2] = table[2:, 2:] = table[0, 2] = 6
    assert cells_to_withhold(table, 10)[2:, :2].sum() + cells_to_withhold(table, 10)[:2, 2:].sum() == 2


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
    ("small", "is_warned"), [({"c": (1, 0, 0, 0)}, True), ({"c": (2,) * 4, "d": (2,) * 4}, False)]
)
def test_the_author_is_warned_when_the_total_gives_a_few_withheld_cases_away(small, is_warned):
    index = audited(counted(a=(20,) * 4, **small), label="y", prediction="d", count="k", groups=["g"])
    assert any("subtracting" in line for line in warnings(index.results, None, False)) == is_warned
