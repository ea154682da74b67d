"""Folders as Spark, Hive and the table formats leave them: every row is read once, or the folder is refused."""

import gzip
import io

import fsspec
import pyarrow as pa
import pytest
from pyarrow import parquet

import forwhom
from forwhom import AuditError

TWO_ROWS = b"y,p,g\n1,0.9,a\n0,0.2,a\n"


def written(folder, files):
    for name, content in files.items():
        with fsspec.open(f"{folder}/{name}", "wb") as file:
            file.write(content)


def audit(data, **settings):
    return forwhom.audit(data=data, label="y", score="p", min_group_size=1, **settings).results


def sizes(data, column="g"):
    records = audit(data, groups=[column])["metrics"]
    return {one["group"][column]: one["value"] for one in records if one["metric"] == "n" and one["group"]}


@pytest.fixture(params=["disk", "URL"])
def root(request, tmp_path):
    return tmp_path if request.param == "disk" else f"memory://{tmp_path.name}"


@pytest.mark.parametrize("path", ["t", "t/data/day=1", "t/data/*/*.csv", "*/data/*/*.csv", "**/*.csv", ""])
@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/00001-5f2c.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_a_table_that_keeps_old_files_is_refused(root, log, name, path):
    written(root, {f"t/{log}": b"{}", "t/data/day=1/old.csv": TWO_ROWS, "t/data/day=1/new.csv": TWO_ROWS})
    with pytest.raises(AuditError, match=rf"/t is an? {name} table.*forwhom\.audit"):
        audit(f"{root}/{path}")


def test_what_only_lies_beside_a_table_is_read(root):
    written(root, {"t/_delta_log/0.json": b"{}", "t/0.csv": TWO_ROWS, "metadata/notes.json": b"{}"})
    written(root, {"plain/0.csv": TWO_ROWS})
    assert sizes(f"{root}/plain") == sizes(f"{root}/t/0.csv") == {"a": 2}


def test_a_link_into_a_table_is_refused(tmp_path):
    written(tmp_path, {"t/_delta_log/0.json": b"{}", "t/day=1/0.csv": TWO_ROWS})
    (tmp_path / "latest").symlink_to("t/day=1")
    with pytest.raises(AuditError, match="Delta Lake"):
        audit(tmp_path / "latest")


@pytest.mark.parametrize(
    "path", ["{}/set", "{}/set/**/*.csv", "{}/set/*/*.csv", "{}/set/**", "file://{}/set"]
)
def test_a_linked_folder_is_read_once(tmp_path, path):
    written(tmp_path, {"set/day=1/0.csv": TWO_ROWS, "elsewhere/0.csv": TWO_ROWS + b"1,0.7,a\n"})
    (tmp_path / "set/day=2").symlink_to("../elsewhere")
    (tmp_path / "set/current").symlink_to("day=1")
    (tmp_path / "set/day=1/loop").symlink_to("..")
    (tmp_path / "elsewhere/back").symlink_to("../set")
    assert sizes(path.format(tmp_path), "day") == {"1": 2, "2": 3}


def test_a_link_to_a_folder_above_brings_in_no_neighbours(tmp_path):
    written(tmp_path, {"set/0.csv": TWO_ROWS, "other/0.csv": TWO_ROWS})
    (tmp_path / "set/up").symlink_to("..")
    assert sizes(tmp_path / "set") == {"a": 2}


def test_equal_parts_may_be_links_to_one_stored_copy(tmp_path):
    written(tmp_path, {"store/blob": TWO_ROWS, "set/_SUCCESS": b""})
    for name in ("0.csv", "1.csv"):
        (tmp_path / "set" / name).symlink_to("../store/blob")
    assert sizes(tmp_path / "set") == {"a": 4}


@pytest.mark.parametrize("path", ["", "**/*.csv", "*/*.csv"])
def test_a_broken_link_is_not_passed_over(tmp_path, path):
    written(tmp_path, {"day=1/0.csv": TWO_ROWS})
    (tmp_path / "day=2").symlink_to("unmounted")
    with pytest.raises(AuditError, match="day=2 is a link to nothing"):
        audit(tmp_path / path)


@pytest.mark.parametrize(
    ("suffix", "empty", "full"),
    [
        ("csv", b"", TWO_ROWS),
        ("csv.gz", gzip.compress(b""), gzip.compress(TWO_ROWS)),
        ("json", b"\n", b'{"y":1,"p":0.9,"g":"a"}\n{"y":0,"p":0.2,"g":"a"}\n'),
    ],
    ids=["csv", "gzip", "json"],
)
def test_an_empty_part_holds_no_rows(root, suffix, empty, full):
    written(root, {f"part-0.{suffix}": empty, f"part-2.{suffix}": empty})
    with pytest.raises(AuditError, match="is empty"):
        audit(root)
    written(root, {f"part-1.{suffix}": full})
    assert sizes(root) == {"a": 2}


def test_a_key_that_a_json_part_never_has_is_missing_there(root):
    parts = [b'{"y":1,"p":0.9}', b'{"g":"a","y":0,"p":0.2}', b'{"g":"a","y":1}', b"{}\n{}"]
    written(root, {f"part-{at}.json": part for at, part in enumerate(parts)})
    assert sizes(root) == {"(missing)": 1, "a": 1}
    assert audit(root)["data"]["rows_read"] == 5
    with pytest.raises(AuditError, match="no column 'h'"):
        sizes(root, "h")


def test_a_folder_marker_is_no_part(root):
    written(root, {"day=1/0.csv": TWO_ROWS, "day=1_$folder$": b"marker", "_$folder$": b""})
    assert sizes(f"{root}/*") == {"a": 2}


@pytest.mark.parametrize(("path", "rows"), [("", 6), ("*0*", 6), ("000000_0", 2)])
def test_parquet_needs_no_suffix(root, path, rows):
    parquet.write_table(pa.table({"y": [1, 0], "p": [0.9, 0.2], "g": ["a", "a"]}), stored := io.BytesIO())
    written(root, dict.fromkeys(["000000_0", "part-00000.c000", "part-0.snappy.parquet"], stored.getvalue()))
    written(root, {"README": b"Scores"})
    assert sizes(f"{root}/{path}") == {"a": rows}
