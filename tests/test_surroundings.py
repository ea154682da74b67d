"""The command among its surroundings: shells, limits, a damaged cache, and Windows."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import calibrated, counted, run

import forwhom
from forwhom.render.drawing import draw

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/fd and bash's ulimit")


@pytest.fixture
def folder(tmp_path):
    forwhom.audit(calibrated(60), label="y", score="p", title="Rides").save(tmp_path / "results.json")
    return tmp_path


def shell(command, cwd):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": cwd, "env": os.environ | {"PATH": path}, "timeout": 300}
    return subprocess.run(["bash", "-c", command], capture_output=True, encoding="utf-8", **options)


def python(code, *arguments, cwd, interpreter=sys.executable, **options):
    command = [interpreter, "-c", code, *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=300, **options)


@on_linux
@pytest.mark.parametrize(
    "command",
    [
        "echo before > log; {} /dev/stdout >> log; echo after >> log",
        "(echo before; {} /dev/stdout; echo after) > log",
        "(echo before; {} /dev/stdout; echo after) | cat > log",
        "(echo before >&2; {} /dev/stderr; echo after >&2) 2> log",
        "echo before > log; {} /dev/fd/3 3>> log; echo after >> log",
        "ln -s /dev/stdout link; (echo before; {} link; echo after) > log",
    ],
)
def test_a_stream_gets_the_output_in_its_place_and_nothing_else(folder, command):
    forwhom.load(folder / "results.json").save(summary=folder / "summary.md")
    shell(command.format("forwhom render results.json --summary"), folder)
    assert (folder / "log").read_bytes() == b"before\n" + (folder / "summary.md").read_bytes() + b"after\n"


@on_linux
def test_a_card_sent_to_a_stream_neither_repeats_it_nor_leaves_charts(folder):
    shell(
        "ln -s /dev/stdout link; echo Earlier. > log; forwhom render results.json --card link >> log", folder
    )
    text = (folder / "log").read_text("utf-8")
    assert (text.count("Earlier."), text.count("## Results"), ".svg" in text) == (1, 1, False)
    assert not list(folder.glob("*.svg"))


@on_linux
@pytest.mark.parametrize("output", ["-o out.html", "--card out.md"])
def test_too_little_address_space_for_the_charts_gets_one_message(folder, output):
    limit = "ulimit -c 0 -v 32000000; forwhom render results.json"
    done = shell(f"{limit} {output}", folder)
    assert (done.returncode, done.stderr.count("\n"), list(folder.glob("out*"))) == (2, 1, [])
    assert "out of memory" in done.stderr and "ulimit -v" in done.stderr
    assert shell(f"{limit} --json a.json --summary a.md --junit a.xml", folder).returncode == 0


def test_charts_are_drawn_when_the_packages_came_through_sys_path(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "bare"], check=True)
    bare = folder / "bare" / Path(sys.executable).relative_to(sys.prefix)
    code = "import site, sys; [site.addsitedir(path) for path in sys.argv[1:]]; import forwhom\n"
    code += "forwhom.load('results.json').save('out.html')"
    assert python(code, *sys.path, cwd=folder, interpreter=bare).stderr == ""
    assert "<svg" in (folder / "out.html").read_text("utf-8")


def test_a_renderer_that_cannot_start_says_why(folder):
    (folder / "broken").mkdir()
    (folder / "broken/vl_convert.py").write_text("raise ImportError('libc is too old')")
    environment = os.environ | {"PYTHONPATH": str(folder / "broken")}
    done = run("render", "results.json", "--card", "out.md", cwd=folder, env=environment)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "could not be drawn. ImportError: libc is too old." in done.stderr


def test_a_chart_that_is_refused_says_why_and_spares_the_next():
    with pytest.raises(forwhom.AuditError, match=r"could not be drawn\. .*Error"):
        draw({"layer": [{"mark": "no such mark", "encoding": {}}]}).result()
    assert draw({"layer": [{"mark": "point", "encoding": {}}]}).result().startswith("<svg")


def test_charts_asked_for_at_once_each_get_their_own_answer():
    """Each spec and each answer is larger than a pipe holds."""

    def drawn(name):
        mark, data = {"type": "text", "text": name}, {"values": [{"pad": "x" * 100}] * 800}
        return draw({"layer": [{"mark": mark, "data": data, "encoding": {}}]})

    names = [f"chart {number}" for number in range(6)]
    with ThreadPoolExecutor(3) as pool:
        drawings = list(pool.map(drawn, names))
    assert [svg.result().count(f">{name}<") for name, svg in zip(names, drawings, strict=True)] == [800] * 6


@on_linux
def test_a_damaged_cache_changes_no_byte_of_the_report(folder):
    def report():
        environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        run("render", "results.json", "-o", "out.html", cwd=folder, env=environment, check=True)
        return (folder / "out.html").read_bytes()

    whole = report()
    cached = {path: path.read_bytes() for path in (folder / "cache/forwhom").iterdir()}
    assert any(path.name.startswith("vega") for path in cached) and len(cached) > 1
    for damage in (lambda old: b"", lambda old: old[:30], lambda old: old[:-500] + bytes(500)):
        for path, content in cached.items():
            path.write_bytes(damage(content))
        assert report() == whole


def test_on_windows_a_pattern_reaches_us_whole_and_a_tilde_is_the_home(tmp_path):
    (tmp_path / "parts").mkdir()
    for part in ("a", "b"):
        calibrated(40).to_csv(tmp_path / f"parts/{part}.csv", index=False)
    (tmp_path / "audit.yaml").write_text("label: y\nscore: p\n")
    as_on_windows = """
import os, types, typer.core, forwhom.cli
typer.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
forwhom.cli.main()
"""
    arguments = ["report", "audit.yaml", "--data", "parts/*.csv", "--json", "~/out.json"]
    home = dict.fromkeys(["HOME", "USERPROFILE"], str(tmp_path / "home"))
    assert python(as_on_windows, *arguments, cwd=tmp_path, env=os.environ | home).stderr == ""
    assert json.loads((tmp_path / "home/out.json").read_bytes())["data"]["rows_used"] == 80


def test_a_cp1252_pipe_keeps_minus_signs_and_tells_names_apart(tmp_path):
    frame = counted(**{"Köln": (400, 100, 100, 400), "Łódź": (200, 100, 300, 400)})
    gates = [{"metric": "recall", "each": "g", "max_gap": 0.1}]
    audit = forwhom.audit(frame, label="y", prediction="d", count="k", groups=["g"], gates=gates)
    audit.save(tmp_path / "results.json")
    printed = subprocess.run(
        [Path(sys.executable).with_name("forwhom"), "render", "results.json", "--json", "out.json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="cp1252",
    ).stdout
    assert "-40" in printed  # 200 of 500, less 400 of 500
    assert "Köln" in printed and r"\u0141ód\u017a" in printed and "?" not in printed
