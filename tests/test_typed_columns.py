"""Arrow's richer types, and what pandas keeps in a schema, read as their writer shows them."""

from decimal import Decimal
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pytest
from helpers import run
from pyarrow import feather, parquet

import forwhom
from forwhom import AuditError
from forwhom.sources import columnar

COLUMNS = {"y": [1, 0, 1], "p": [0.9, 0.6, 0.4]}
SETTINGS = {"label": "y", "score": "p", "groups": ["g"], "min_group_size": 1}
MONTHS = pd.PeriodIndex(["2024-01", "2024-01", None], freq="M")
ID = "00112233-4455-6677-8899-aabbccddeeff"


def sizes(results):
    return {
        one["group"]["g"]: one["value"] for one in results["metrics"] if one["metric"] == "n" and one["group"]
    }


@pytest.fixture(params=["table", "parquet", "feather"])
def audit(request, tmp_path, monkeypatch):
    monkeypatch.setattr(columnar, "BATCH_ROWS", 2)

    def audited(table):
        if request.param == "table":
            return forwhom.audit(table, **SETTINGS).results
        path = tmp_path / f"a.{request.param}"
        if request.param == "parquet":
            parquet.write_table(table, path, row_group_size=1)
        else:
            feather.write_feather(table, path, chunksize=1)
        return forwhom.audit(data=path, **SETTINGS).results

    return audited


def test_decimals_are_written_plainly(audit):
    def decimals(*texts):
        return pa.array(map(Decimal, texts), pa.decimal128(38, 9))

    results = audit(pa.table(COLUMNS | {"y": decimals("1", "0", "1"), "g": decimals("0", "100", "2.50")}))
    assert sizes(results) == {"0": 1, "100": 1, "2.5": 1}
    assert next(one["value"] for one in results["metrics"] if one["metric"] == "auc") == 0.5


def test_a_period_is_named_as_pandas_shows_it(audit):
    assert sizes(audit(pa.table(pd.DataFrame(COLUMNS | {"g": MONTHS})))) == {"2024-01": 2, "(missing)": 1}


@pytest.mark.parametrize(
    ("suffix", "groups", "name"),
    [
        ("parquet", MONTHS, "2024-01"),
        ("feather", pd.cut([1, 2, 9], [0, 5]), "(0, 5]"),
    ],
)
def test_the_command_knows_the_types_of_pandas(tmp_path, suffix, groups, name):
    """In a fresh process, where Arrow has not been told of them."""
    getattr(pd.DataFrame(COLUMNS | {"g": groups}), f"to_{suffix}")(tmp_path / f"a.{suffix}")
    (tmp_path / "audit.yaml").write_text(
        f"data: a.{suffix}\nlabel: y\nscore: p\ngroups: g\nmin_group_size: 1"
    )
    done = run("report", "audit.yaml", "--json", "out.json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert sizes(forwhom.load(tmp_path / "out.json").results) == {name: 2, "(missing)": 1}


def test_a_uuid_is_its_usual_text(audit):
    ids = pa.array([UUID(ID).bytes, None, UUID(ID).bytes], pa.binary(16)).cast(pa.uuid())
    assert sizes(audit(pa.table(COLUMNS | {"g": ids}))) == {ID: 2, "(missing)": 1}


def test_a_named_range_index_is_a_column(audit):
    table = pa.table(pd.DataFrame(COLUMNS, index=pd.RangeIndex(10, 25, 5, name="g")))
    assert sizes(audit(table)) == {"10": 1, "15": 1, "20": 1}
    with pytest.raises(AuditError, match="no column 'g'"):  # the range no longer says which rows these are
        audit(table[1:])
