"""`forwhom init` writes a config that runs, or says what to fill in."""

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import ROOT, calibrated, run

import forwhom
from forwhom import AuditError
from forwhom.starter.write import write_starter

ROWS = calibrated(200)
Y, P, G = ROWS["y"], ROWS["p"], ROWS["g"]
AMOUNT = (100 * P).round(2)
SPECIES = np.array(["cat", "dog", "owl", "cat"] * 50)


@pytest.fixture
def init(tmp_path):
    """The config's keys as text, and the terminal's lines."""

    def initialised(columns, **saving):
        pd.DataFrame(columns).to_csv(tmp_path / "data.csv", **{"index": False} | saving)
        lines = write_starter(tmp_path / "data.csv", tmp_path / "audit.yaml")
        keys = yaml.load((tmp_path / "audit.yaml").read_text("utf-8"), yaml.BaseLoader)
        assert keys.pop("data") == "data.csv"
        return keys, "\n".join(lines)

    return initialised


def test_two_commands_give_a_report(tmp_path):
    config = tmp_path / "my audits/ride.yaml"
    started = run("init", ROOT / "examples/driver_acceptance.csv", "-o", config, cwd=tmp_path)
    assert "label: accepted" in started.stdout and f"forwhom report '{config}'" in started.stdout
    results = forwhom.audit(config).results
    rides = pd.read_csv(ROOT / "examples/driver_acceptance.csv")
    assert results["data"]["rows_used"] == (rides["split"] == "test").sum()
    assert results["config"]["score"] == "pred_prob"
    assert {"is_minority", "neighborhood"} <= results["config"]["groups"].keys()


PLAIN = {
    "scikit-learn's names": (
        {"id": range(200), "y_true": Y, "y_pred": P > 0.5, "y_score": P, "sex": G},
        {"label": "y_true", "score": "y_score", "prediction": "y_pred", "groups": ["sex"]},
    ),
    "the outcome is the answer that the score predicts": (
        {"member": G == "a", "churned": Y, "churnProb": P},
        {"label": "churned", "score": "churnProb", "groups": ["member"]},
    ),
    "a probability for each answer": (
        {"label": Y, "prob_0": 1 - P, "prob_1": P},
        {"label": "label", "score": "prob_1"},
    ),
    "regression": (
        {"price": AMOUNT, "area": AMOUNT * 2, "predicted price": AMOUNT + Y},
        {"task": "regression", "label": "price", "prediction": "predicted price"},
    ),
    "multiclass": (
        {"truth": SPECIES, "p_cat": P / 2, "p_dog": P / 2, "p_owl": 1 - P, "Fold": G},
        {
            "task": "multiclass",
            "label": "truth",
            "probabilities": {"cat": "p_cat", "dog": "p_dog", "owl": "p_owl"},
            "fold": "Fold",
        },
    ),
    "names that YAML would misread": (
        {"label: #1": Y, "[score]": P, "no": G, "a,\nb": SPECIES},
        {"label": "label: #1", "score": "[score]", "groups": ["no", "a,\nb"]},
    ),
}


@pytest.mark.parametrize(("columns", "expected"), PLAIN.values(), ids=PLAIN)
def test_plain_columns_give_a_config_that_runs(init, tmp_path, columns, expected):
    keys, said = init(columns)
    assert keys == expected and "Fill in" not in said
    assert (tmp_path / "audit.yaml").read_text("utf-8").count("# guessed") == len(expected)
    assert forwhom.audit(tmp_path / "audit.yaml").results["data"]["rows_used"] == 200


def test_the_header_is_found_without_a_config(init):
    assert init({"y": Y, "p": P}, sep=";", decimal=",", index=True)[0] == {"label": "y", "score": "p"}


def test_the_positive_class_is_never_guessed(init, tmp_path):
    keys, said = init({"outcome": np.where(Y, "sick", "well"), "risk": P})
    assert (
        keys["positive"] == "???"
        and "Fill in each ???:\n  positive: the positive class, one of 'sick', 'well'" in said
    )
    with pytest.raises(AuditError, match="positive class"):
        forwhom.audit(tmp_path / "audit.yaml")


def test_a_choice_among_scores_is_left_to_the_user(init):
    keys, said = init({"y": Y, "old_score": P, "new_score": P**2})
    assert keys["score"] == "???" and "one of 'old_score', 'new_score'" in said


def test_a_workbook_of_several_sheets_gets_its_sheet_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        ROWS[:20].to_excel(book, sheet_name="Sample", index=False)
        ROWS.to_excel(book, sheet_name="All", index=False, startrow=2)
    write_starter(tmp_path / "book.xlsx", tmp_path / "audit.yaml")
    assert forwhom.audit(tmp_path / "audit.yaml").results["data"]["rows_used"] == 200


def test_a_column_of_lists_is_passed_over(tmp_path):
    ROWS.assign(embedding=[[1, 2]] * 200).to_parquet(tmp_path / "a.parquet")
    assert "  groups: [g]" in write_starter(tmp_path / "a.parquet", tmp_path / "audit.yaml")


def test_nothing_is_overwritten(init, tmp_path):
    (tmp_path / "audit.yaml").write_text("mine")
    with pytest.raises(AuditError, match="exists already"):
        init(ROWS)
    assert (tmp_path / "audit.yaml").read_text() == "mine"


def test_a_file_without_rows_gets_no_config(init, tmp_path):
    with pytest.raises(AuditError, match="no rows"):
        init(ROWS[:0])
    assert not (tmp_path / "audit.yaml").exists()


@pytest.mark.parametrize(
    ("columns", "is_offered"),
    [
        ({"label": Y, "score": P}, True),
        ({"score": P, "sex": G}, True),
        ({"actual": AMOUNT, "predicted": AMOUNT + 1.5}, False),
    ],
)
def test_positive_is_is_offered_for_decisions_and_never_guessed(init, tmp_path, columns, is_offered):
    keys, _ = init(columns)
    assert "positive_is" not in keys
    assert ("# positive_is:" in (tmp_path / "audit.yaml").read_text("utf-8")) == is_offered


VISITS = np.arange(200) // 4


@pytest.mark.parametrize(
    ("identifiers", "expected"),
    [
        ({"PatientID": VISITS}, "PatientID"),
        ({"patient_id": range(200)}, None),
        ({"site_id": VISITS % 19}, None),
        ({"patient_id": np.r_[0:100, 0:100], "split": ["train"] * 100 + ["test"] * 100}, None),
        ({"visit_id": np.arange(200) // 2, "patient_id": (Y - P).rank().astype(int) // 8}, "patient_id"),
    ],
    ids=["repeats", "unique", "few", "unique among the audited rows", "the widest"],
)
def test_cluster_is_the_one_that_the_audit_would_find(init, tmp_path, identifiers, expected):
    keys, _ = init({"y": Y, "p": P, **identifiers})
    assert keys.pop("cluster", None) == expected
    assert forwhom.audit(data=tmp_path / "data.csv", **keys).results["data"].get("cluster") == expected


def test_cluster_is_written_beside_a_blank(init):
    keys, said = init({"outcome": np.where(Y, "sick", "well"), "a": P, "b": P**2, "user_id": VISITS})
    assert "Fill in" in said and keys["cluster"] == "user_id"
