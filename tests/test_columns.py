"""Columns keep their values through the forms that make them small and quick."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from chunked import assert_same
from helpers import calibrated

import forwhom
from forwhom import AuditError
from forwhom.columns.arrays import end_to_end, plain_values
from forwhom.columns.column import Column
from forwhom.columns.hashing import text_hashes
from forwhom.sources import blocks, delimited, loading

BINARY = {"label": "y", "score": "p", "groups": ["g"]}


def stacked_values(pieces):
    return end_to_end([plain_values(pa.chunked_array([piece])) for piece in pieces])


@pytest.mark.parametrize("names", [3, 100, 127, 128, 129, 20_000, 40_000])
def test_narrow_codes_survive_pieces_with_other_dictionaries(names):
    random = np.random.default_rng(names)
    pieces = [[f"{piece}-{code}" for code in random.permutation(names)] + [None] for piece in (0, 1, 0)]
    column = Column("g", stacked_values([pa.array(piece).dictionary_encode() for piece in pieces]), "")
    found = column.keep(np.arange(len(column.values))[::-1]).categories()
    assert [found.names[code] for code in found.codes[::-1]] == [
        one or "" for piece in pieces for one in piece
    ]


@pytest.mark.parametrize("extreme", [127, 128, -128, -129, 2**15, 2**31, -(2**63), 2**63 - 1, 2**64 - 1])
def test_narrow_integers_keep_their_digits(extreme):
    large = pa.array([1, extreme], pa.uint64() if extreme > 0 else pa.int64())
    column = Column("n", stacked_values([pa.array([0, None]), large, pa.array([None], pa.int64())]), "")
    assert column.text().to_pylist() == ["0", None, "1", str(extreme), None]


def test_a_hash_depends_on_the_text_alone():
    texts = ["", "a", "é" * 9, "x" * 8, "x" * 9, "17"] * 12_000
    alone = [int(text_hashes(pa.chunked_array([[text]]))[0]) for text in texts[:6]]
    assert len(set(alone)) == 6
    for values in (pa.array(texts), pa.array(texts).dictionary_encode()):
        assert text_hashes(pa.chunked_array([values[:7], values[7:]])[6:]).tolist() == alone * 11_999
    assert text_hashes(pa.chunked_array([[17, None]])).tolist() == [alone[5], alone[0]]


def test_32_bit_floats_widen_to_the_decimals_that_they_stand_for():
    decimals = [float(f"{digits}e{power}") for digits in (0, 1, 7, -35, 123456) for power in range(-12, 1)]
    assert Column("p", pa.chunked_array([np.float32(decimals)]), "").numbers().tolist() == decimals


@pytest.mark.parametrize(("header_end", "row_end"), [("", ","), (",", ""), ("", ",, ")])
def test_a_separator_at_the_end_needs_no_slow_reading(tmp_path, monkeypatch, header_end, row_end):
    header, *rows = calibrated(300).to_csv(index=False).splitlines()
    path = tmp_path / "data.csv"
    path.write_text("\n".join([header + header_end, *(row + row_end for row in rows)]))
    with monkeypatch.context() as patch:
        patch.setattr(delimited, "_read_row_by_row", lambda *_: pytest.fail("it was read row by row"))
        found = forwhom.audit(data=path, **BINARY).results
    assert found["metrics"] == forwhom.audit(calibrated(300), **BINARY).results["metrics"]
    if row_end:
        path.write_text(path.read_text() + f"\n1,0,5{row_end}a")
        with pytest.raises(AuditError, match="line 302: the header has 3 cells"):
            forwhom.audit(data=path, **BINARY)


@pytest.mark.parametrize(
    ("early", "late"),
    [("0.25", "1,234.5"), ("0.25", "NA"), ("1.000", "0,5"), ("0,25", "1.234"), ("0.25", "high")],
)
def test_parsing_block_by_block_reads_what_the_whole_column_does(tmp_path, monkeypatch, early, late):
    path = tmp_path / "data.csv"
    rows = [f"{row % 7}\t{early}\ta" for row in range(300)] + [f"1\t{late}\t{'ab'[late == 'high']}"]
    path.write_text("\n".join(["y\td\tsplit", *rows]))
    settings = {"data": path, "task": "regression", "label": "y", "prediction": "d", "where": {"split": "a"}}
    expected = forwhom.audit(**settings).results
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500)
    monkeypatch.setattr(loading, "FEWEST_PARSED_EARLY", 1)
    assert_same(forwhom.audit(**settings).results, expected)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("1.5", "column 'b', data row 701: '1.5' is outside 0..1"),
        ("0.9", "column 'c', data row 701: '0.5' brings the row's probabilities to 1.65"),
        ("high", "column 'b', data row 701: 'high' is not a number"),
    ],
)
def test_a_fault_among_streamed_class_columns_is_named_by_column_and_row(
    tmp_path, monkeypatch, value, message
):
    frame = pd.DataFrame({"y": list("abc") * 300, "a": "0.25", "b": "0.25", "c": "0.5"})
    frame.loc[700, "b"] = value
    frame.to_csv(tmp_path / "data.csv", index=False)
    monkeypatch.setattr(loading, "MOST_HELD_VALUES", 2000)
    with pytest.raises(AuditError, match=message):
        forwhom.audit(data=tmp_path / "data.csv", label="y", probabilities={name: name for name in "abc"})
