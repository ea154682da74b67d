"""Data at fsspec URLs: in memory, in an archive, and on a web server that the test starts on loopback."""

import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest
from helpers import calibrated, run

import forwhom
from forwhom import AuditError

BINARY = {"label": "y", "score": "p", "groups": ["g"]}
FRAME = calibrated(300)


def figures(data):
    return forwhom.audit(data=data, **BINARY).results["metrics"]


@pytest.fixture(scope="module")
def expected():
    return forwhom.audit(FRAME, **BINARY).results["metrics"]


@pytest.fixture
def server(tmp_path):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    FRAME.to_csv(tmp_path / "data.csv", index=False)
    FRAME.to_parquet(tmp_path / "data.parquet")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path)) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.mark.parametrize("path", ["one.csv.gz", "one.parquet", "parts", "parts/", "parts/*/*.parquet"])
def test_a_file_a_folder_and_a_glob(expected, path):
    FRAME.to_csv("memory://bucket/one.csv.gz", index=False)
    FRAME.to_parquet("memory://bucket/one.parquet")
    for name, rows in FRAME.groupby("g"):
        rows.drop(columns="g").to_parquet(f"memory://bucket/parts/g={name}/0.parquet", index=False)
    fsspec.filesystem("memory").pipe("bucket/parts/_SUCCESS", b"")
    assert figures(f"memory://bucket/{path}") == expected


def test_a_member_of_an_archive(expected, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("inner/data.csv", FRAME.to_csv(index=False))
        archive.writestr("notes.txt", "")
    audit = forwhom.audit(data=f"zip://inner/data.csv::{(tmp_path / 'all.zip').as_uri()}", **BINARY)
    assert audit.results["metrics"] == expected and audit.results["data"]["name"] == "data.csv"


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_a_signed_url_leaves_no_secret_in_any_output(server, tmp_path, name):
    (tmp_path / "audit.yaml").write_text("label: y\nscore: p\ngroups: g\n")
    url = f"http://reader:hunter2@{server}/{name}?as=a file&signature=opensesame/x#opensesame"
    done = run("report", "audit.yaml", "--data", url, "--json", "out.json", "-o", "out.html", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    local = forwhom.audit(data=tmp_path / name, **BINARY).results
    assert forwhom.load(tmp_path / "out.json").results == local
    missing = run("report", "audit.yaml", "--data", url.replace("data.", "absent."), cwd=tmp_path)
    assert missing.returncode == 2 and "no such file" in missing.stderr
    for text in (done.stdout, missing.stderr, (tmp_path / "out.html").read_text("utf-8")):
        assert "hunter2" not in text and "opensesame" not in text


@pytest.mark.parametrize(
    ("url", "message"),
    [("nowhere://a.csv", "Check the part before `://`"), ("memory://absent/*.csv", "no such file")],
)
def test_a_bad_url_says_what_to_fix(url, message):
    with pytest.raises(AuditError, match=message):
        figures(url)


def test_no_output_replaces_a_file_that_was_read_by_url(tmp_path):
    FRAME.to_csv(tmp_path / "data.csv")
    with pytest.raises(AuditError, match="the audit reads it"):
        forwhom.audit(data=(tmp_path / "data.csv").as_uri(), **BINARY).save(tmp_path / "data.csv")
