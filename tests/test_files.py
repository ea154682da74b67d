"""Files as people save them give the figures that a clean file gives, or a message that says what to fix."""

import bz2
import gzip
import hashlib
import lzma
import re
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

import forwhom
from forwhom import AuditError
from forwhom.config.load import load_config
from forwhom.sources.files import Inputs, open_files

CLEAN = "y,p,g\n1,0.9,Köln\n0,0.6,Köln\n1,0.4,Łódź\n0,0.1,Łódź\n"
COLUMNS = {"y": [1, 0, 1, 0], "p": [0.9, 0.6, 0.4, 0.1], "g": ["Köln", "Köln", "Łódź", "Łódź"]}
ROWS = [list(COLUMNS), *map(list, zip(*COLUMNS.values(), strict=True))]
SETTINGS = {"label": "y", "score": "p", "groups": ["g"], "min_group_size": 1}


@pytest.fixture
def save(tmp_path):
    def saved(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


def read(data, **settings):
    with ExitStack() as resources:
        config = load_config(None, {"data": data, **SETTINGS, **settings})
        return open_files(config, Inputs.of(config), resources)().tables.chunk


def texts(column):
    categories = column.categories()
    return [categories.names[code].strip() for code in categories.codes]


def assert_clean(table):
    assert table["y"].numbers().tolist() == COLUMNS["y"]
    assert table["p"].numbers().tolist() == COLUMNS["p"]
    assert texts(table["g"]) == COLUMNS["g"]


def assert_refused(data, *words, **settings):
    with pytest.raises(AuditError) as refusal:
        read(data, **settings)["p"].numbers()
    assert all(word in str(refusal.value) for word in words), refusal.value


AS_SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": "Title\r\r" + CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and points": CLEAN.replace(",", ";"),
    "semicolons and commas": CLEAN.replace(",", ";").replace(".", ","),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": 'Export; 2024,,\n"A note\nof two lines",,\n\n,,\n' + CLEAN,
    "a title that is a column's name": "P\n" + CLEAN,
    "empty rows": CLEAN.replace("\n0,0.6", "\n\n,,\n , ,\n0,0.6") + ",,\n\n",
    "a line of spaces": CLEAN.replace("\n0,0.6", "\n   \n0,0.6"),
    "case and spaces in headers": CLEAN.replace("y,p,g", " Y,P , G"),
    "spaces before quotes": CLEAN.replace(",", ", ").replace("Köln", '"Köln"'),
    "every line ends in a comma": CLEAN.replace("\n", ",\n"),
    "only the rows end in a comma": CLEAN.replace("\n", ",\n").replace("g,", "g"),
    "only the header ends in a comma": CLEAN.replace("g\n", "g,\n"),
    "a column repeated exactly": "p,y,p,g\n.9,1,.9,Köln\n.6,0,.6,Köln\n.4,1,.4,Łódź\n.1,0,.1,Łódź\n",
    "NUL padding": CLEAN.replace("Köln", "Köln\0\0"),
    "a note of two lines": CLEAN.replace("\n", ',"a\nb"\n'),
}


@pytest.mark.parametrize("text", AS_SAVED.values(), ids=AS_SAVED)
def test_text_as_people_save_it(save, text):
    assert_clean(read(save(text)))


def test_a_row_that_is_blank_only_where_the_audit_looks_is_still_a_row(save):
    assert len(read(save("y,note,p,g\n1,a,0.9,x\n,b,,\n,,,\n"))) == 2


def test_a_long_cell_among_spaced_quotes(save):
    text = CLEAN.replace("\n", ', "note"\n').replace('Łódź, "note', 'Łódź, "' + "x" * 200_000)
    assert_clean(read(save(text)))


def test_a_blank_names_no_column(save):
    assert_refused(save(CLEAN.replace("\n", ",\n")), "no column ''", score="")


def test_an_exact_header_wins(save):
    assert read(save("y,P,p,g\n1,0.2,0.9,a\n"))["p"].numbers().tolist() == [0.9]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ["is empty"]),
        ("y,prob,g\n1,0.9,a\n", ["no column 'p'", "`score`", "'prob'"]),
        ("y,p,p,g\n1,0.9,0.1,a\n", ["2 different columns", "Rename"]),
        ("Title\ny,p,g\n1,0.9,a\n0,0,6,a\n", ["line 4", "'0,0,6,a' has 4"]),
        (CLEAN + "1,0.", ["line 6", "has 2"]),
        (CLEAN.replace("0.6,K", '0.6,"K'), ["line 3", "quote"]),
        (CLEAN + "Total,2,\n", ["'Total'", "Delete"]),
        (CLEAN.replace("0.4", "high"), ["column 'p'", "data row 3", "'high'"]),
    ],
)
def test_faulty_text_is_refused(save, text, words):
    assert_refused(save(text), "data.csv", *words)


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16"])
def test_another_encoding_must_be_named(save, encoding):
    path = save(CLEAN.encode(encoding))
    assert_refused(path, "not UTF-8", "`encoding`")
    assert_clean(read({"path": path, "encoding": encoding}))


def test_a_stray_byte_far_down_is_refused(save):
    assert_refused(save(b"y,p,g\n" + b"1,0.5,a\n" * 5000 + b"1,0.5,K\xf6ln\n"), "not UTF-8")


def test_another_separator_can_be_named(save):
    path = save(CLEAN.replace(",", " "))
    assert_refused(path, "'y p g'", "`separator`")
    assert_clean(read({"path": path, "separator": "space"}))


def scores(save, cells, separator="\t", **source):
    text = "".join(f'1{separator}"{cell}"{separator}a\n' for cell in cells)
    return read({"path": save(f"y{separator}p{separator}g\n{text}"), **source})["p"].numbers()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["7%", "57 %", "0.5%"], [0.07, 0.57, 0.005]),
        (["12,5%", "1,234"], [0.125, 1.234]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1\u00a0234,567", "1 000"], [1234.567, 1000]),
        (["1'234.5"], [1234.5]),
        (["0,125", "1,5E-03"], [0.125, 0.0015]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["$1,200.50", "($3.25)", "−2", "-€4"], [1200.5, -3.25, -2, -4]),
        (["", "NA", " nan", "NULL", "#N/A", "n/a", "1"], [*[np.nan] * 6, 1]),
        (["1,234"] * 1500 + ["0,5"], [1.234] * 1500 + [0.5]),
    ],
)
def test_numbers_as_people_write_them(save, cells, numbers):
    np.testing.assert_array_equal(scores(save, cells), numbers)


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_an_ambiguous_mark_must_be_named(save, cell, separator):
    with pytest.raises(AuditError, match=rf"data row 2: '{cell}'.*`decimal"):
        scores(save, ["7", cell], separator)
    for decimal in ".,":
        assert scores(save, [cell], separator, decimal=decimal) == [1.234 if decimal in cell else 1234]


@pytest.mark.parametrize(
    "cells", [["0,5", "0.25"], ["0.5", "1,23"], ["1", "1 2"], ["1", "1_0"], ["1", "inf"], ["1", "%"]]
)
def test_what_is_no_number_is_never_read_as_one(save, cells):
    with pytest.raises(AuditError, match=f"data row 2: '{cells[1]}'"):
        scores(save, cells)


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda raw: pa.compress(raw, "zstd", asbytes=True)),
    ],
)
def test_compressed_text(save, suffix, compress):
    packed = compress(CLEAN.encode())
    path = save(packed, f"data.CSV.{suffix}")
    assert_clean(read(path))
    assert (
        forwhom.audit(data=path, **SETTINGS).results["data"]["sha256"] == hashlib.sha256(packed).hexdigest()
    )
    assert_refused(save(packed[:30], f"cut.csv.{suffix}"), f"cut.csv.{suffix}")


def test_a_zip_of_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", CLEAN)
    assert_clean(read(tmp_path / "data.zip"))


@pytest.mark.parametrize(
    ("name", "write"), [("a.parquet", parquet.write_table), ("a.feather", feather.write_feather)]
)
@pytest.mark.parametrize(
    "score",
    [
        pa.array(COLUMNS["p"]),
        pa.array(COLUMNS["p"], pa.float32()),
        pa.array(np.array(COLUMNS["p"], np.float16)),
        pa.array([Decimal(str(p)) for p in COLUMNS["p"]]),
        pa.array(["0,9", "0,6", "0,4", "0,1"]),
    ],
    ids=lambda score: str(score.type),
)
def test_typed_files(tmp_path, name, write, score):
    write(pa.table({"unused": [{"a": 1}] * 4, **COLUMNS, "p": score}), tmp_path / name)
    assert_clean(read(tmp_path / name))
    assert_refused(tmp_path / name, "column 'unused' holds struct", groups=["unused"])


@pytest.mark.parametrize("name", ["a.parquet", "a.feather", "a.xlsx", "a.jsonl", "a.csv.gz", "a.zip"])
def test_a_file_that_is_not_what_its_name_says(save, name):
    assert_refused(save(CLEAN, name), name)


def test_a_partitioned_folder(tmp_path, save):
    parquet.write_to_dataset(
        pa.table(COLUMNS | {"n": [1, 1, 2, 2]}), tmp_path / "set", partition_cols=["n", "g"]
    )
    save("", "set/_SUCCESS")
    save("y,p,g\n1,1,a\n", "set/_temporary/left.csv")
    assert_clean(read(tmp_path / "set"))
    assert_clean(read(tmp_path / "set/**/*.parquet"))


def test_a_glob_matches_columns_by_name(tmp_path, save):
    parts = [
        save("y,p,g\n1,0.9,Köln\n0,0.6,Köln\n", "a [1]/1.csv"),
        save("G;y;p\nŁódź;1;.4\nŁódź;0;.1\n", "a [1]/2.csv"),
    ]
    assert_clean(read(tmp_path / "a [1]/*.csv"))
    assert forwhom.audit(data=tmp_path / "a [1]", **SETTINGS).inputs == tuple(parts)
    save("y,g\n1,a\n", "a [1]/3.csv")
    assert_refused(tmp_path / "a [1]", "3.csv has no column 'p'")
    save("", "a [1]/4.parquet")
    assert_refused(tmp_path / "a [1]", "'.csv', '.parquet'", "glob")
    assert_refused(tmp_path / "none/*.csv", "no such file")


def test_json_keeps_values_as_typed(save):
    lines = '\ufeff{"y": true, "p": "0.9"}\r\n\r\n'
    lines += '{"g": "2024-01-02", "p": 6e-1, "y": 0, "x": [1]}\n{"y": null, "g": 1.0}'
    table = read(save(lines, "a.jsonl"))
    assert (texts(table["y"]), texts(table["g"])) == (["true", "0", ""], ["", "2024-01-02", "1.0"])
    np.testing.assert_array_equal(table["p"].numbers(), [0.9, 0.6, np.nan])
    assert len(read(save('[\n{"y": 1, "p": 1, "g": 1},\n{"y": 0}]', "a.json"))) == 2
    assert_refused(save('{"y": 1}\n\n{"y": 1,}\n', "a.jsonl"), "line 3", "not valid JSON")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_the_sheet_is_the_one_with_the_columns(tmp_path):
    path = tmp_path / "a.xlsx"
    offset = [[None, *row] for row in [["Title"], [], *ROWS[:3], [], *ROWS[3:]]]
    workbook(path, Notes=[["Read me"]], Empty=[], Scores=offset)
    assert_clean(read(path))
    workbook(path, Old=ROWS[:2], New=ROWS)
    assert_refused(path, "'Old', 'New'", "`sheet`")
    assert_refused({"path": path, "sheet": "Newer"}, "no sheet 'Newer'", "'New'")
    assert_clean(read({"path": path, "sheet": "new"}))


def test_a_merged_cell_fills_its_rows(tmp_path):
    book = workbook(tmp_path / "a.xlsx", Scores=ROWS)
    book["Scores"].merge_cells("C2:C3")
    book.save(tmp_path / "a.xlsx")
    assert_clean(read(tmp_path / "a.xlsx"))


def test_cells_read_as_the_spreadsheet_shows_them(tmp_path):
    workbook(tmp_path / "a.xlsx", Scores=[ROWS[0], *([1, 0.5, g] for g in (7, "07", date(2024, 1, 2), "NA"))])
    assert texts(read(tmp_path / "a.xlsx")["g"]) == ["7", "07", "2024-01-02", "NA"]


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ('<c r="C3"><f>A3</f><v/></c>', None),
        ('<c r="C3" t="str"><f t="shared" si="0"/></c>', None),
        ('<c r="C3"><f>A3</f><v>0</v></c>', None),  # as XlsxWriter leaves it
        ('<c r="C3"><f>A3+7</f><v>7</v></c>', "7"),
        ('<c r="C3" t="str"><f>""</f><v></v></c>', ""),
    ],
)
def test_a_formula_counts_only_once_it_is_calculated(tmp_path, stored, expected):
    workbook(tmp_path / "draft.xlsx", Notes=[["=1"]], Scores=[*ROWS[:2], [0, 0.6, "=A3"]])
    path = tmp_path / "a.xlsx"
    with zipfile.ZipFile(tmp_path / "draft.xlsx") as draft, zipfile.ZipFile(path, "w") as book:
        for name in draft.namelist():
            book.writestr(name, re.sub('<c r="C3".*?</c>', stored, draft.read(name).decode()))
    assert len(read(path, groups=[])) == 2
    if expected is None:
        assert_refused(path, "'Scores'", "cell C3", "formula")
    else:
        assert texts(read(path)["g"]) == ["Köln", expected]


OUTCOMES = "id,y,g\n01,1,Köln\n1,0,Köln\n3,1,Łódź\n4,0,Łódź\n"


def test_a_join_goes_by_key(save):
    second = save("p;ID\n0,1;4.0\n0,6;1\n0,9; 01\n0,4;3\n", "scores.csv")
    assert_clean(read(save(OUTCOMES), join={"path": second, "key": "id"}))


def test_a_join_on_two_columns_of_other_types(save, tmp_path):
    keys = {"a": [1e10, 1e10, 2.0, 2.0], "b": [2, 1, 2, 1]}
    parquet.write_table(pa.table({**keys, "p": [0.6, 0.9, 0.1, 0.4]}), tmp_path / "scores.parquet")
    data = save("a,b,y,g,p\n10000000000,1,1,Köln,0\n10000000000,2,0,Köln,0\n2,1,1,Łódź,0\n2,2,0,Łódź,0\n")
    assert_clean(read(data, join={"path": tmp_path / "scores.parquet", "key": ["a", "b"]}))


def test_unmatched_rows_are_counted_on_both_sides(save):
    join = {"path": save("id,p\n01,0.9\n1,0.6\n3,0.4\n8,0.5\n9,0.5\n,0.5\n", "scores.csv"), "key": "id"}
    data = save(OUTCOMES + ",1,Łódź\n")
    assert read(data, join=join).faults["unmatched"].tolist() == [False, False, False, True, True]
    results = forwhom.audit(data=data, join=join, **SETTINGS).results
    assert (results["data"]["rows_used"], results["data"]["left_out"]["unmatched_in_join"]) == (3, 3)
    assert {record["group"]["g"]: record["k"] for record in results["left_out"]} == {"Köln": 0, "Łódź": 2}


@pytest.mark.parametrize(
    ("outcomes", "second", "words"),
    [
        (OUTCOMES, "id,p\n3,0.1\n4,0.2\n3,0.3\n", ["scores.csv has the key '3' in data rows 1 and 3"]),
        (OUTCOMES + "4,1,a\n", "id,p\n3,0.1\n", ["data.csv has the key '4' in data rows 4 and 5"]),
        (OUTCOMES, "id,p\nA1,0.1\n", ["No row", "'01'", "'A1'"]),
        (OUTCOMES, "id,p\n", ["No row"]),
        (OUTCOMES, "id,q\n3,0.1\n", ["Neither", "'p'"]),
        (OUTCOMES, "key,p\n3,0.1\n", ["scores.csv has no column 'id'", "join.key"]),
        (OUTCOMES, "id,p\n4,0.1\n01,high\n", ["scores.csv, column 'p', data row 2"]),
    ],
)
def test_a_faulty_join_is_refused(save, outcomes, second, words):
    assert_refused(save(outcomes), *words, join={"path": save(second, "scores.csv"), "key": "id"})


def test_an_identifier_as_a_group_is_refused(save):
    data = save("y,p,g\n" + "".join(f"{row % 2},0.5,user{row}\n" for row in range(3000)))
    with pytest.raises(AuditError, match=r"3,000 different values.*identifier"):
        forwhom.audit(data=data, **SETTINGS)


def test_reading_does_not_import_pandas(save, tmp_path):
    parquet.write_table(pa.table(COLUMNS), tmp_path / "a.parquet")
    save(AS_SAVED["semicolons and commas"] + ";;\n1;NA;\n")
    script = f"""
import sys, forwhom
for data in ("a.parquet", "data.csv"):
    forwhom.audit(data=data, **{SETTINGS})
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
