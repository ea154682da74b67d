"""False alarms, false slices and coverage when rows come in clusters, or carry weights that follow the outcome.

uv run --group dev python benchmarks/uncertainty.py [RUNS]

Coverage needs no whole audit, and gets five times the runs.
"""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from designs import DESIGNS, sample
from threadpoolctl import threadpool_limits
from worlds import WITH_RARE, truth

import forwhom
from forwhom.config.load import load_config
from forwhom.dataset.preparation import prepare
from forwhom.engine.axes import guarded
from forwhom.engine.measuring import studies
from forwhom.results.index import Index
from forwhom.sources.files import Inputs
from forwhom.sources.frames import read_frame
from forwhom.tasks.lookup import task_for

ROWS = 2000
GROUPS = {"groups": ["g", "h"], "intersections": [["g", "h"]]}
COVERED = [{}, {"g": "a"}, {"g": "b"}, {"h": "m"}, {"h": "n"}]


def samples(world, design, runs):
    for seed in range(runs):
        random = np.random.default_rng([seed, 2027])
        frame, settings = sample(random, world, design, ROWS)
        yield random, frame, {"label": "y", **WITH_RARE[world][2], **settings}


def has_gap(index):
    tables = ("gaps", "widest_gaps", "same_score", "compounding")
    return any(record["verdict"] == "gap" for table in tables for record in index.table(table))


def false_alarms(world, design, runs):
    """The shares of reports that hold any `gap`, and that call the model miscalibrated."""
    audits = (
        forwhom.audit(frame, **settings, **GROUPS) for _, frame, settings in samples(world, design, runs)
    )
    indexes = (Index(one.results) for one in audits)
    return np.mean(
        [(has_gap(one), any(own["is_off"] for own in one.of("calibration"))) for one in indexes], 0
    )


def measured(frame, settings):
    """An audit, as far as its estimates."""
    config = load_config(None, settings)
    with ExitStack() as resources:
        tables = read_frame(frame, {}, config, Inputs.of(config), resources).tables
        task = task_for(config, tables)
        dataset, axes = guarded(prepare("rows", tables, config, task.read, task.has_classes), config)
        return studies(task.name, config, dataset, [one for one in axes if one.role != "stratum"])[0]


def coverage(world, design, runs):
    """By metric, the share of 95% intervals that hold the truth, overall and in the four largest groups."""
    covered = defaultdict(list)
    for _, frame, settings in samples(world, design, runs):
        for breakdown in measured(frame, settings | {"groups": GROUPS["groups"]}).breakdowns:
            wanted = np.array([key in COVERED for key in breakdown.axis.keys])
            for key, value in truth(world).items():
                _, low, high = breakdown.estimates[key].interval
                covered[key] += ((low <= value) & (value <= high))[wanted & np.isfinite(low)].tolist()
    return {key: np.mean(own) for key, own in covered.items()}


def false_slices(world, design, runs):
    """The share of reports that hold a slice, in columns that play no part. Two of them belong to the cluster."""
    found = []
    for random, frame, settings in samples(world, design, runs):
        units = frame.unit.max() + 1
        columns = {
            "age": random.uniform(18, 80, units)[frame.unit],
            "town": random.choice(list("pqrstuvw"), units)[frame.unit],
            "hour": random.integers(0, 24, len(frame)),
        }
        audit = forwhom.audit(frame.assign(**columns), **settings, discover=[*columns, "g", "h"])
        found.append(bool(audit.results["slices"]))
    return np.mean(found)


def unusual_sites(count, runs):
    """A group's few sites differ widely, and the other sites not at all: its rate's coverage, and its false gaps."""
    random, site, found = np.random.default_rng(1), np.arange(6000) // 100, []
    for _ in range(runs):
        chance = np.where(np.arange(60) < count, random.uniform(0.3, 0.9, 60), 0.6)[site]
        frame = pd.DataFrame({"d": random.random(6000) < chance, "g": site < count, "site": site}).astype(int)
        index = Index(forwhom.audit(frame, prediction="d", cluster="site", groups=["g"]).results)
        rate = index.metric("selection_rate", {"g": "1"})
        found.append((rate["low"] <= 0.6 <= rate["high"], has_gap(index)))
    return np.mean(found, 0)


def row(runs, world, design):
    (gaps, off), covered = false_alarms(world, design, runs), coverage(world, design, 5 * runs)
    ends = (f"{covered[key]:.1%} {key}" for key in (end(covered, key=covered.get) for end in (min, max)))
    shares = (gaps, false_slices(world, design, runs), off, np.mean(list(covered.values())))
    return "| " + " | ".join([world, design, *(f"{one:.1%}" for one in shares), *ends]) + " |"


if __name__ == "__main__":
    print(
        "| World | Design | Gap | Slice | Miscalibrated | Coverage: mean | least | most |\n"
        + "|---" * 8
        + "|"
    )
    each = partial(row, int(sys.argv[1]) if len(sys.argv) > 1 else 200)
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        for line in pool.map(each, *zip(*product(WITH_RARE, DESIGNS), strict=True)):
            print(line, flush=True)
    for count in (3, 4, 8):
        print("{} unusual sites: coverage {:.0%}, a gap in {:.0%}".format(count, *unusual_sites(count, 250)))
