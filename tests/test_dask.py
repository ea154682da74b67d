"""Audits on a real Dask scheduler with two worker processes, all on loopback."""

import json
import platform
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import sleep

import dask.dataframe as dd
import distributed
import pytest
import yaml
from chunked import AUDITS, GROUPS, assert_same, drawn
from helpers import calibrated, run

import forwhom
from forwhom import AuditError
from forwhom.engine import tallying
from forwhom.execution import dask as cluster
from forwhom.sources import cuts, loading
from forwhom.sources.sheet import Sheet

BINARY = {"label": "y", "score": "p", "groups": ["g"]}
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@dataclass
class Running:
    address: str
    scheduler: subprocess.Popen
    workers: list


@contextmanager
def started(folder, workers):
    with ExitStack() as stack:

        def dask(*arguments):
            command = [Path(sys.executable).with_name("dask"), *arguments, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        file = folder / "scheduler.json"
        scheduler = dask("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert scheduler.poll() is None
            sleep(0.1)
        address = json.loads(file.read_text())["address"]
        running = [dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(workers)]
        if workers:
            with distributed.Client(address, set_as_default=False) as client:
                client.wait_for_workers(workers, timeout=120)
        yield Running(address, scheduler, running)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with started(tmp_path_factory.mktemp("cluster"), workers=2) as running:
        yield running.address


def in_parts(frame, folder, count=5, suffix="parquet"):
    folder.mkdir()
    for part in range(count):
        rows = frame.iloc[len(frame) * part // count : len(frame) * (part + 1) // count]
        getattr(rows, f"to_{suffix}")(folder / f"{part:02}.{suffix}", index=False)
    return folder


@pytest.mark.parametrize("name", AUDITS)
def test_the_results_equal_the_local_ones(address, tmp_path, name):
    world, settings = AUDITS[name]
    data = in_parts(drawn(world, 3000), tmp_path / "parts")
    local = forwhom.audit(data=data, **settings, **GROUPS).results
    assert_same(forwhom.audit(data=data, scheduler=address, **settings, **GROUPS).results, local)


def test_fit_and_discover_equal_the_local_ones(address, tmp_path):
    data = in_parts(drawn("binary", 3000), tmp_path / "parts", suffix="csv")
    settings = {"label": "y", "fit": {"features": ["rank"], "train": {"split": "a"}}, "where": {"h": "m"}}
    for more in (settings, {**BINARY, "discover": ["age", "h"]}):
        assert_same(
            forwhom.audit(data=data, scheduler=address, **more).results,
            forwhom.audit(data=data, **more).results,
        )


def test_large_data_gives_the_same_bits_and_no_row_comes_here(address, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "MOST_HELD_VALUES", 300_000)
    monkeypatch.setattr(tallying, "OUTLINE_STEPS", (200,))
    data = in_parts(calibrated(200_000), tmp_path / "parts", count=4)
    local = forwhom.audit(data=data, **BINARY).results
    sizes, result = [], cluster.Cluster.result
    monkeypatch.setattr(Sheet, "tables", lambda *_: pytest.fail("rows were read outside the workers"))
    monkeypatch.setattr(
        cluster.Cluster, "result", lambda *own: sizes.append(len(found := result(*own))) or found
    )
    assert local["data"]["binning_error"] > 0
    assert forwhom.audit(data=data, scheduler=address, **BINARY).results == local
    assert max(sizes) < 8 * 50_000 / 2  # half the bytes of one part's scores


def test_one_text_file_is_shared_among_the_workers(address, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "MOST_HELD_VALUES", 20_000)
    monkeypatch.setattr(cuts, "SPAN_BYTES", 10_000)
    path, frame = tmp_path / "data.csv", calibrated(5000).assign(note="two\nlines, quoted")
    frame.to_csv(path, index=False)
    readers, read_once = [], cluster.Cluster.read_once
    monkeypatch.setattr(
        cluster.Cluster, "read_once", lambda *own: readers.append(read_once(*own)) or readers[-1]
    )
    assert (
        forwhom.audit(data=path, scheduler=address, **BINARY).results
        == forwhom.audit(data=path, **BINARY).results
    )
    ((reader, rows),) = readers
    assert rows == 5000 and len(reader.pieces) > 10

    with path.open("a") as file:
        file.write("1,0.5\n")
    with pytest.raises(AuditError, match="line 10,002: the header has 4"):
        forwhom.audit(data=path, scheduler=address, **BINARY)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the nanny's setting is glibc's")
def test_a_nanny_s_worker_reuses_memory_during_the_audit_alone():
    script = """
import distributed, numpy, resource
from forwhom.execution.dask import connected

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(20):
        [numpy.ones(2**18) for _ in range(10)]
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

with distributed.Client(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as client:
    with connected(None):
        print(*client.run(faults).values())
    print(*client.run(faults).values())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    during, after = map(int, done.stdout.split())
    assert 5 * during < after


def test_a_worker_killed_midway_changes_nothing(tmp_path, monkeypatch):
    data = in_parts(calibrated(40_000), tmp_path / "parts", count=20)
    local = forwhom.audit(data=data, **BINARY).results
    stages, result = [], cluster.Cluster.result
    with started(tmp_path, workers=2) as running:

        def kill_once_tallies_arrive(own, future):
            found = result(own, future)
            if "Tallying" in stages and running.workers[0].poll() is None:
                running.workers[0].kill()
                running.workers[0].wait()
            return found

        monkeypatch.setattr(tallying, "stage", stages.append)
        monkeypatch.setattr(cluster.Cluster, "result", kill_once_tallies_arrive)
        assert_same(forwhom.audit(data=data, scheduler=running.address, **BINARY).results, local)
        assert [worker.poll() is None for worker in running.workers] == [False, True]


def test_a_scheduler_that_stops_or_has_no_worker_is_a_clear_error(tmp_path, monkeypatch):
    data = in_parts(calibrated(100), tmp_path / "parts")
    with started(tmp_path, workers=0) as running:
        with monkeypatch.context() as patch, pytest.raises(AuditError, match="has had no worker"):
            patch.setattr(cluster, "PATIENCE_SECONDS", 1)
            forwhom.audit(data=data, scheduler=running.address, **BINARY)

        result = cluster.Cluster.result
        monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
        monkeypatch.setattr(cluster.Cluster, "result", lambda *own: running.scheduler.kill() or result(*own))
        with pytest.raises(AuditError, match=r"connection to the Dask scheduler at .* was lost"):
            forwhom.audit(data=data, scheduler=running.address, **BINARY)


def test_the_command_runs_on_a_cluster_and_names_one_that_is_out_of_reach(address, tmp_path):
    in_parts(calibrated(500), tmp_path / "parts")

    def report(scheduler):
        (tmp_path / "audit.yaml").write_text(
            yaml.safe_dump({"data": "parts", "scheduler": scheduler, **BINARY})
        )
        return run("report", "audit.yaml", "--json", "results.json", "-q", cwd=tmp_path)

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        refused = report(f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert refused.returncode == 2 and refused.stderr.startswith(
        "Error: Cannot reach a Dask scheduler at tcp://127"
    )
    assert refused.stderr.count("\n") == 1 and not (tmp_path / "results.json").exists()
    for scheduler in (address, "local"):
        done = report(scheduler)
        assert (done.returncode, done.stderr) == (0, "")
        text = (tmp_path / "results.json").read_text("utf-8")
        assert json.loads(text)["data"]["rows_used"] == 500 and "scheduler" not in text


def test_the_decimal_mark_comes_from_the_first_part_that_has_rows(address, tmp_path):
    for name, rows in enumerate(["", '1,"0,75"\n0,"0,25"\n' * 50, '1,"1,234"\n']):
        (tmp_path / f"{name}.csv").write_text("y,p\n" + rows)
    settings = {"data": tmp_path, "label": "y", "score": "p"}
    assert_same(forwhom.audit(scheduler=address, **settings).results, forwhom.audit(**settings).results)


def test_a_fault_on_a_worker_is_named_by_its_row(address, tmp_path):
    frame = calibrated(500).astype({"p": str})
    frame.loc[432, "p"] = "high"
    with pytest.raises(AuditError, match="data row 433: 'high' is not a number"):
        forwhom.audit(data=in_parts(frame, tmp_path / "parts", suffix="csv"), scheduler=address, **BINARY)


@pytest.mark.parametrize("where", ["here", "named scheduler", "own client"])
def test_a_dask_frame_gives_what_its_pandas_frame_does(address, where):
    frame = drawn("binary", 2000).assign(row=range(2000))
    lazy = dd.from_pandas(frame, npartitions=6)
    lazy, frame = lazy[lazy.row >= 400], frame[frame.row >= 400]  # the first partition is now empty
    with distributed.Client(address) if where == "own client" else ExitStack():
        named = {"scheduler": address} if where == "named scheduler" else {}
        found = forwhom.audit(lazy, label="y", score="Q", **GROUPS, **named).results
    assert_same(found, forwhom.audit(frame, label="y", score="Q", **GROUPS).results, but=["sha256"])


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (calibrated(20), {"scheduler": "local"}, "Pass a Dask DataFrame"),
        (
            None,
            {"data": "a.csv", "join": {"path": "b.csv", "key": "id"}, "scheduler": "local"},
            "cannot go with `join`",
        ),
        (dd.from_pandas(calibrated(20)), {"fold": "f"}, "has no column 'f'"),
    ],
    ids=["pandas", "join", "column"],
)
def test_what_a_cluster_cannot_do_is_refused(source, settings, message):
    with pytest.raises(AuditError, match=message):
        forwhom.audit(source, **BINARY, **settings)


def test_without_dask_the_message_names_the_extra(tmp_path):
    calibrated(20).to_csv(tmp_path / "data.csv")
    code = "import sys, forwhom; sys.modules['distributed'] = None\n"
    code += "forwhom.audit(data='data.csv', score='p', scheduler='local')"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "AuditError: `scheduler` needs Dask. Install forwhom with its `dask` extra" in done.stderr


def test_a_task_that_times_out_is_not_waited_for(address):
    def unreachable(partition):
        raise TimeoutError("the warehouse is down")

    lazy = dd.from_pandas(calibrated(20))
    with pytest.raises(TimeoutError, match="the warehouse is down"):
        forwhom.audit(lazy.map_partitions(unreachable, meta=lazy._meta), scheduler=address, **BINARY)


@pytest.mark.parametrize(
    ("name", "ours", "message"),
    [
        ("PYTHON", "3.2", r"runs Python 3\.\d+, and this process 3\.2\."),
        ("FORWHOM", "0.0.1", r"has forwhom \d.*Install forwhom 0\.0\.1"),
    ],
)
def test_versions_are_compared_before_code_is_sent(address, tmp_path, monkeypatch, name, ours, message):
    monkeypatch.setattr(cluster, name, ours)
    monkeypatch.setattr(cluster.Cluster, "results", lambda *_: pytest.fail("code was sent"))
    with pytest.raises(AuditError, match=message):
        forwhom.audit(data=in_parts(calibrated(20), tmp_path / "parts"), scheduler=address, **BINARY)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_a_scheduler_that_hangs_is_given_up(tmp_path, monkeypatch):
    data, result = in_parts(calibrated(100), tmp_path / "parts"), cluster.Cluster.result
    with started(tmp_path, workers=0) as running:
        monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
        monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 2)
        monkeypatch.setattr(
            cluster.Cluster,
            "result",
            lambda *own: running.scheduler.send_signal(signal.SIGSTOP) or result(*own),
        )
        with pytest.raises(AuditError, match="has not answered"):
            forwhom.audit(data=data, scheduler=running.address, **BINARY)
