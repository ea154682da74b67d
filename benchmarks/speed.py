"""Whole-process time and peak memory, side by side with other tools, as Markdown tables.

uv run python benchmarks/speed.py BASELINES [--only NAME ...]

BASELINES is the folder with gen.py and the run_*.py scripts. Each peer gets an environment of its own.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from worlds import WORLDS

FORWHOM = str(Path(sys.executable).with_name("forwhom"))
GROUPS = ["region", "sex", "age_band"]
SIZES = {"10k.csv": 10_000, "1M.csv": 1_000_000, "10M.parquet": 10_000_000}
PEERS = {
    "evidently": (["evidently==0.7.23", "pandas<3"], "-o"),
    "sklearn": (["scikit-learn==1.9.1", "pandas"], "--json"),
    "aequitas": (["aequitas==1.1.0"], "--json"),
    "fairlearn": (["fairlearn==0.15.0"], "--json"),
}
LONG_RUN = 15


def timed(command, folder, **variables):
    """Seconds and megabytes of the fastest of three runs, or of one long one."""
    runs = []
    while len(runs) < 3 and not (runs and runs[0][0] > LONG_RUN):
        start = time.perf_counter()
        environment = os.environ | {"DO_NOT_TRACK": "1", **variables}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        runs.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
    return min(runs)


def audit(folder, option, **config):
    (folder / "audit.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return timed([FORWHOM, "report", "audit.yaml", option, "out"], folder)


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def peers(baselines, folder):
    for name, rows in SIZES.items():
        subprocess.run([sys.executable, baselines / "gen.py", str(rows), folder / name, "1"], check=True)
    workload = {"label": "label", "score": "score", "groups": GROUPS}
    own = {
        option: [audit(folder, option, data=name, **workload) for name in SIZES]
        for option in ("-o", "--json")
    }
    for option, runs in own.items():
        row(f"forwhom `{option}`", *(f"{seconds:.2f} s, {memory:,.0f} MB" for seconds, memory in runs))
    for peer, (packages, option) in PEERS.items():
        python = folder / peer / "bin/python"
        subprocess.run(["uv", "venv", "-q", folder / peer], check=True)
        subprocess.run(
            ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", python, "pyarrow", *packages],
            check=True,
        )
        names = list(SIZES)[: 1 if peer == "fairlearn" else None]
        times = [
            timed([python, baselines / f"run_{peer}.py", name, "out"], folder, N_BOOT="100")[0]
            for name in names
        ]
        row(
            peer,
            *(
                f"{theirs:.1f} s: {theirs / ours[0]:.1f}×"
                for theirs, ours in zip(times, own[option], strict=False)
            ),
        )


def tasks(baselines, folder):
    for rows in (1000, 1_000_000):
        random = np.random.default_rng(rows)
        for task, (draw, _, settings) in WORLDS.items():
            groups = {
                name: random.choice(list("abcdef")[:count], rows)
                for name, count in zip(GROUPS, (6, 2, 4), strict=True)
            }
            frame = draw(random, rows).assign(**groups)
            config = {"data": "data.parquet", "label": "y", "groups": GROUPS, **settings}
            config.pop("recalibrate", None)
            variants = {task: config}
            if task == "binary":
                frame = frame.assign(q=(frame.p + random.random(rows)) / 2, fold=random.integers(0, 5, rows))
                bare = {key: value for key, value in config.items() if key != "score"}
                variants |= {
                    "no label": {key: value for key, value in config.items() if key != "label"},
                    "two models": bare | {"models": {"a": {"score": "p"}, "b": {"score": "q"}}},
                    "five folds": config | {"fold": "fold"},
                    "weights": config | {"weight": "q"},
                    "recalibration": config | {"score": "q"},
                    "discover": config | {"discover": [*GROUPS, "q", "fold"]},
                }
            frame.to_parquet(folder / "data.parquet")
            for name, variant in variants.items():
                row(
                    name,
                    f"{rows:,}",
                    *(f"{audit(folder, option, **variant)[0]:.2f} s" for option in ("--json", "-o")),
                )


TABLES = {"peers": peers, "tasks": tasks}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baselines", type=Path)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    for table in arguments.only:
        with tempfile.TemporaryDirectory() as scratch:
            TABLES[table](arguments.baselines.resolve(), Path(scratch))
