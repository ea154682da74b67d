"""Small builders that the tests share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import forwhom
from forwhom.results.index import Index

ROOT = Path(__file__).parent.parent


def audited(data, **settings):
    """The results of auditing a frame or a dict of columns, ready for look-ups."""
    return Index(forwhom.audit(pd.DataFrame(data), **settings).results)


def kinds(index):
    return {finding["kind"] for finding in index.table("findings")}


def counted(**groups):
    """Rows `y`, `d`, `g` and `k`, from each group's (tp, fp, fn, tn)."""
    cells = [(1, 1), (0, 1), (1, 0), (0, 0)]
    rows = [
        (*cell, name, k) for name, counts in groups.items() for cell, k in zip(cells, counts, strict=True)
    ]
    return pd.DataFrame(rows, columns=["y", "d", "g", "k"])


def calibrated(rows, seed=0, mean=-0.3, spread=1.3):
    """Outcomes `y` drawn with the probabilities `p`, and a group `g` that plays no part."""
    random = np.random.default_rng(seed)
    p = 1 / (1 + np.exp(-random.normal(mean, spread, rows)))
    return pd.DataFrame(
        {
            "y": (random.random(rows) < p).astype(int),
            "p": p,
            "g": random.choice(["a", "b"], rows, p=[0.6, 0.4]),
        }
    )


def run(*arguments, cwd, **options):
    command = [Path(sys.executable).with_name("forwhom"), *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=300, **options)
