"""Data at fsspec URLs: in memory, in an archive, and on a web server that the test starts on loopback."""

import pickle
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from helpers import calibrated, run

import forwhom
from forwhom import AuditError
from forwhom.config.source import readable
from forwhom.sources.listing import find_parts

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


@pytest.mark.parametrize("name", ["large.parquet", "large.csv"])
def test_a_server_need_not_serve_ranges(server, tmp_path, name):
    """Python's does not, which shows once a file is longer than fsspec's block of 5 MB."""
    padded = FRAME.assign(note=[f"{row}" + "x" * 40_000 for row in range(300)])
    padded.to_csv(tmp_path / "large.csv")
    padded.to_parquet(tmp_path / "large.parquet", compression=None)
    local = forwhom.audit(data=tmp_path / name, **BINARY).results
    assert forwhom.audit(data=f"http://{server}/{name}", **BINARY).results == local


class Remembering(MemoryFileSystem):
    """Keeps its listings, as the file systems of S3, GCS and Azure do."""

    protocol = "remembering"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("remembering://"))

    def find(self, path, **options):
        if path not in self.dircache:
            self.dircache[path] = super().find(path, **options)
        return self.dircache[path]


class Quoting(fsspec.AbstractFileSystem):
    """Repeats the start of a path in its errors, as S3's does."""

    protocol = "quoting"

    def info(self, path):
        raise ValueError(f"Invalid bucket name {path.split('/')[0]!r}")


for system in (Remembering, Quoting):
    fsspec.register_implementation(system.protocol, system)


def test_a_second_audit_sees_a_new_file():
    for count in (1, 2):
        FRAME.to_csv(f"memory://growing/{count}.csv")
        results = forwhom.audit(data="remembering://growing", **BINARY).results
        assert results["data"]["rows_read"] == 300 * count
    sent_to_a_worker = pickle.dumps(find_parts("remembering://growing", [".csv"])[0].file.system)
    assert pickle.loads(sent_to_a_worker) is not pickle.loads(sent_to_a_worker)


@pytest.mark.parametrize(
    "password", ["sesame", "sesame/sesame", "1/sesame", "sesame?sesame", "a@sesame/sesame"]
)
def test_no_error_repeats_a_password(password):
    url = f"quoting://KEY:{password}@bucket/x.csv"
    for arguments, settings in [((), {"data": url}), ((), {"data": [url, url]}), ((url,), {})]:
        with pytest.raises(AuditError, match=r"bucket/x\.csv") as refusal:
            forwhom.audit(*arguments, **settings, **BINARY)
        assert "sesame" not in str(refusal.value) and "KEY" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("hf://datasets/org/set@v2/a.csv", "hf://datasets/org/set@v2/a.csv"),
        ("https://host:8080/a.csv?to=me@example.org&key=secret", "https://host:8080/a.csv"),
        ("https://me:secret@host/a.csv?next=https://other/b&key=secret", "https://host/a.csv"),
        ("zip://a.csv::https://me:sec/ret@host/all.zip#secret", "zip://a.csv::https://host/all.zip"),
        ("http://[::1]:80/a.csv?secret", "http://[::1]:80/a.csv"),
        ("notes/what?#1@home.csv", "notes/what?#1@home.csv"),
    ],
)
def test_a_url_loses_only_its_secrets(url, shown):
    assert readable(url) == shown


def test_init_writes_no_secret(server, tmp_path):
    done = run("init", f"http://reader:sesame@{server}/data.csv?signature=sesame", cwd=tmp_path)
    config = (tmp_path / "audit.yaml").read_text("utf-8")
    assert f"http://{server}/data.csv" in config and "--data" in done.stdout
    assert "sesame" not in config + done.stdout
