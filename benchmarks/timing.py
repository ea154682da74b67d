"""Times whole processes and calls, and prints Markdown tables."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

FORWHOM = Path(sys.executable).with_name("forwhom")
LONG_RUN = 10
"""Seconds. A run that takes longer is not repeated."""


def fastest(work, repeats=3):
    runs = []
    while len(runs) < repeats and not (runs and runs[0] > LONG_RUN):
        start = time.perf_counter()
        work()
        runs.append(time.perf_counter() - start)
    return min(runs)


def started(command, folder, **variables):
    environment = os.environ | {"DO_NOT_TRACK": "1", **variables}
    for name in ("MALLOC_TRIM_THRESHOLD_", "PYTHONDONTWRITEBYTECODE"):  # Dask sets the first for its workers
        environment.pop(name, None)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, **quiet)


def timed(command, folder, repeats=3, status=0, **variables):
    def run():
        if started(command, folder, **variables).wait() != status:
            sys.exit(f"failed: {command}")

    return fastest(run, repeats)


def watched(command, folder, every=0.02):
    """Seconds, and the most gigabytes that a process and its children held together. Shared pages count once."""
    start, process, peak = time.perf_counter(), started(command, folder), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            peak = max(
                peak, sum(one.memory_full_info().pss for one in [parent, *parent.children(recursive=True)])
            )
        time.sleep(every)
    if process.returncode:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, peak / 1e9


def output_name(option):
    return "out.md" if option == "--card" else "out"


def report(folder, option, config):
    """The command that audits `config` and writes the output of `option`."""
    (folder / "audit.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return [FORWHOM, "report", "audit.yaml", option, output_name(option)]


def row(*cells):
    shown = (
        f"{cell:.{2 if cell < 3 else 1 if cell < 30 else 0}f} s" if isinstance(cell, float) else cell
        for cell in cells
    )
    print("| " + " | ".join(shown) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
