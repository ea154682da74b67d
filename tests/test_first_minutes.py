"""The command as a new user meets it."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import pytest
from helpers import calibrated, run
from typer.testing import CliRunner

from forwhom import progress
from forwhom.cli import app

ASCII_LOCALE = {"LC_ALL": "C", "LANG": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    calibrated(60).eval("d = p > 0.5").to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "audit.yaml").write_text("data: data.csv\nlabel: y\nprediction: d\nscripts: false\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def invoke(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_version():
    assert invoke("--version").stdout == f"forwhom {version('forwhom')}\n"


@pytest.mark.parametrize("command", [[], ["report"], ["render"], ["init"]])
def test_help_has_an_example(command):
    assert f"Example: forwhom {''.join(command)}" in invoke(*command, "--help").stdout


def test_quiet_prints_nothing(folder):
    assert "Wrote a.json" in invoke("report", "audit.yaml", "--json", "a.json").stdout
    assert invoke("report", "audit.yaml", "--json", "b.json", "--quiet").output == ""
    assert (folder / "b.json").exists()


def test_open_shows_the_page_and_not_the_json(folder, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    invoke("report", "audit.yaml", "-o", "my report.html", "--json", "a.json", "--open")
    assert opened == [f"{folder.resolve().as_uri()}/my%20report.html"]


@pytest.mark.parametrize("locale", [{}, ASCII_LOCALE], ids=["usual", "ASCII"])
def test_spaces_and_accents(tmp_path, locale):
    home = tmp_path / "Mes données [2]"
    home.mkdir()
    calibrated(60).replace({"a": "Łódź"}).to_csv(home / "prévu 寸.csv", index=False)
    options = {"cwd": tmp_path, "env": os.environ | locale}
    started = run("init", home / "prévu 寸.csv", "-o", home / "é.yaml", **options)
    finished = run("report", home / "é.yaml", "--json", home / "résultat.json", **options)
    assert (started.stderr, finished.stderr, finished.returncode) == ("", "", 0)
    results = json.loads((home / "résultat.json").read_bytes())
    assert results["data"]["name"] == "prévu 寸.csv"
    assert {"g": "Łódź"} in [record["group"] for record in results["metrics"]]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_while_writing_leaves_no_partial_file(folder):
    (folder / "a.json").write_text("earlier")
    before = set(folder.iterdir())
    slow_disk = """
import os, time, forwhom.cli
os.fsync = lambda _: (print(flush=True), [time.sleep(0.1) for _ in range(600)])
forwhom.cli.main()
"""
    with subprocess.Popen(
        [sys.executable, "-c", slow_disk, "report", "audit.yaml", "--json", "a.json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        process.stdout.readline()
        assert set(folder.iterdir()) > before
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=30)
    assert process.returncode == 130 and b"Traceback" not in errors
    assert set(folder.iterdir()) == before and Path("a.json").read_text() == "earlier"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")


def test_long_work_shows_its_stage_on_a_terminal(impatient, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    deadline = time.monotonic() + 20
    with progress.showing_progress(True):
        progress.stage("Writing [red].html")
        while "Writing [red].html" not in screen.getvalue():
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.mark.parametrize(("screen", "enabled"), [(Terminal, False), (io.StringIO, True)])
def test_no_bar_when_quiet_or_piped(impatient, monkeypatch, screen, enabled):
    monkeypatch.setattr(sys, "stderr", screen())
    with progress.showing_progress(enabled):
        time.sleep(0.2)
    assert sys.stderr.getvalue() == ""


def test_short_work_does_not_import_rich():
    script = """
import sys
from forwhom.progress import showing_progress
sys.stderr.isatty = lambda: True
with showing_progress(True):
    pass
assert "rich" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
