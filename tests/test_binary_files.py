"""NumPy, Stata and SAS files, and the binary files that are only named."""

import gzip
import math
import pickle
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import forwhom
from forwhom import AuditError
from forwhom.results.index import Index
from forwhom.sources import statistical

FRAME = pd.DataFrame({"y": [1, 0, 1, 0, 1], "p": [0.7, 0, 0.25, np.nan, 1], "g": ["é", "é", "b", "b", ""]})
SETTINGS = {"label": "y", "score": "p", "groups": ["g"], "threshold": 0.7, "min_group_size": 1}


def assert_read(path, **source):
    index = Index(forwhom.audit(data={"path": path, **source}, **SETTINGS).results)
    assert {one["group"]["g"]: one["n"] for one in index.table("groups")} == {"é": 2, "b": 1, "(missing)": 1}
    assert index.metric("accuracy")["value"] == 0.75
    assert index.metric("brier")["value"] == pytest.approx((0.3**2 + 0.75**2) / 4)


def write_transport(frame, path, encoding):
    """Version 5 of SAS's transport format: cards of 80 bytes, and IBM's floats."""

    def cards(content):
        return content + b" " * (-len(content) % 80)

    def header(name, digits="0" * 30):
        return cards(f"HEADER RECORD*******{name:8}HEADER RECORD!!!!!!!{digits}".encode())

    def cell(value):
        if isinstance(value, str):
            return value.encode(encoding).ljust(8)
        if not value > 0:
            return b"\0" * 8 if value == 0 else b".".ljust(8, b"\0")
        power = math.floor(math.log2(value) / 4) + 1
        return bytes([64 + power]) + int(value / 16**power * 2**56).to_bytes(7, "big")

    day = b"01JAN20:00:00:00"
    fields = [
        (struct.pack(">4h8s", 1 + (name == "g"), 0, 8, at + 1, name.ljust(8).encode()).ljust(56) + b" " * 8)
        + struct.pack(">3h2s8s2hl52x", 0, 0, 0, b"", b" " * 8, 0, 0, 8 * at)
        for at, name in enumerate(frame)
    ]
    parts = [
        header("LIBRARY") + b"SAS     SAS     SASLIB  9.4".ljust(64) + day + cards(day),
        header("MEMBER", "000000000000000001600000000140") + header("DSCRPTR"),
        b"SAS     DATA    SASDATA 9.4".ljust(64) + day + cards(day),
        header("NAMESTR", f"000000{len(fields):04}".ljust(30, "0")) + cards(b"".join(fields)),
        header("OBS")
        + cards(b"".join(cell(value) for row in frame.itertuples(index=False) for value in row)),
    ]
    path.write_bytes(b"".join(parts))


@pytest.fixture(autouse=True)
def _in_several_batches(monkeypatch):
    monkeypatch.setattr(statistical, "BATCH_CELLS", 6)


@pytest.mark.parametrize("name", ["data.dta", "data.dta.gz"])
@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata(version, name, tmp_path):
    FRAME.astype({"p": "float32"}).to_stata(tmp_path / name, version=version)
    assert_read(tmp_path / name)


def test_stata_labels_name_groups_and_leave_outcomes_their_numbers(tmp_path):
    labels = {"g": {1: "é", 2: "b"}, "y": {0: "stayed", 1: "left"}}
    FRAME.assign(g=[1, 1, 2, 2, None]).to_stata(tmp_path / "data.dta", value_labels=labels, version=118)
    assert_read(tmp_path / "data.dta")


@pytest.mark.parametrize("order", [["g", "y", "p"], ["y", "p", "g"]])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_sas_transport(encoding, order, tmp_path):
    write_transport(FRAME[order], tmp_path / "data.xpt", encoding)
    assert_read(tmp_path / "data.xpt", encoding=encoding)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_numpy_archive(save, tmp_path):
    p = FRAME.p.to_numpy(">f4")[:, None]
    save(
        tmp_path / "data.npz", y=FRAME.y == 1, p=p, g=FRAME.g.to_numpy(str), step=7, other=np.array([{}] * 3)
    )
    assert_read(tmp_path / "data.npz")


def test_a_matrix_stored_by_column(tmp_path):
    np.savez(tmp_path / "data.npz", y=[0, 1, 1], v=np.array([[0.9, 0.2, 0.6], [0.1, 0.8, 0.4]]).T)
    index = Index(forwhom.audit(data=tmp_path / "data.npz", label="y", probabilities="v").results)
    assert index.metric("brier")["value"] == pytest.approx((0.1**2 + 0.2**2 + 0.6**2) / 3)


@pytest.mark.parametrize(
    ("g", "message"),
    [(FRAME.g.to_numpy(object), "pickled"), (np.arange(4), r"shape \(4,\)"), (np.ones((5, 2, 2)), "shape")],
)
def test_arrays_that_are_no_column(g, message, tmp_path):
    np.savez(tmp_path / "data.npz", y=FRAME.y, p=FRAME.p, g=g)
    with pytest.raises(AuditError, match=message):
        forwhom.audit(data=tmp_path / "data.npz", **SETTINGS)


@pytest.mark.parametrize("suffix", ["dta", "xpt", "npz", "sas7bdat"])
def test_a_file_that_is_cut_short_or_is_text(suffix, tmp_path):
    path, frame = tmp_path / f"data.{suffix}", pd.concat([FRAME] * 100)
    if suffix == "dta":
        frame.to_stata(path)
    elif suffix == "npz":
        np.savez(path, y=frame.y, p=frame.p, g=frame.g.to_numpy(str))
    else:
        write_transport(frame, path, "utf-8")
    whole = path.read_bytes()
    for content in (b"", whole[:30], whole[:333], whole[: len(whole) // 2 + 3], FRAME.to_csv().encode()):
        path.write_bytes(content)
        with pytest.raises(AuditError, match="data"):
            forwhom.audit(data=path, **SETTINGS)


def write_database(path):
    with closing(sqlite3.connect(path)) as connection:
        FRAME.to_sql("cases", connection)


@pytest.mark.parametrize(
    ("name", "write", "kind"),
    [
        ("data.pkl", lambda path: path.write_bytes(pickle.dumps(FRAME)), "a Python pickle"),
        ("data.pkl.gz", lambda path: path.write_bytes(gzip.compress(pickle.dumps(FRAME))), "a Python pickle"),
        ("data.npy", lambda path: np.save(path, FRAME.p), "one NumPy array"),
        (
            "data.xpt",
            lambda path: path.write_bytes(b"HEADER RECORD*******LIBV8".ljust(80)),
            "a SAS.*version 8",
        ),
        ("data.db", write_database, "an SQLite database"),
        ("data.rds", lambda path: path.write_bytes(gzip.compress(b"X\n\0\0\0\3")), "an R data file"),
        ("data.csv", FRAME.to_parquet, "a Parquet file"),
        ("data.json", FRAME.to_stata, "a Stata file"),
        ("data.csv", lambda path: path.write_bytes(gzip.compress(b"y,p\n")), "compressed with gzip"),
        ("data.bin", lambda path: path.write_bytes(np.random.default_rng(0).bytes(900)), "a binary file"),
    ],
)
def test_other_binary_files_are_named(name, write, kind, tmp_path):
    write(tmp_path / name)
    with pytest.raises(AuditError, match=f"{name} is {kind}") as raised:
        forwhom.audit(data=tmp_path / name, **SETTINGS)
    assert "encoding" not in str(raised.value)


@pytest.mark.parametrize("first", ["ORC", "Obj", "BZh", "RDX", "PAR1", "MATLAB", "GIF89a"])
def test_a_header_is_no_signature(first, tmp_path):
    FRAME.to_csv(tmp_path / "data.csv", index_label=first)
    assert_read(tmp_path / "data.csv")
