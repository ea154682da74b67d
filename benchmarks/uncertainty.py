"""False alarms, false slices and coverage when rows come in clusters, or carry weights that follow the outcome.

uv run --group dev python benchmarks/uncertainty.py [RUNS]
"""

import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from designs import DESIGNS, sample
from worlds import WITH_RARE, truth

import forwhom
from forwhom.results.index import Index

ROWS = 2000
GROUPS = {"groups": ["g", "h"], "intersections": [["g", "h"]]}
COVERED = [{}, {"g": "a"}, {"g": "b"}, {"h": "m"}, {"h": "n"}]


class Trial(NamedTuple):
    gaps: float
    """The share of reports that hold any `gap`."""
    coverage: dict[str, float]
    """By metric, the share of 95% intervals that hold the truth, overall and in the four largest groups."""
    miscalibrated: float


def samples(world, design, runs):
    for seed in range(runs):
        random = np.random.default_rng([seed, 2027])
        frame, settings = sample(random, world, design, ROWS)
        yield random, frame, {"label": "y", **WITH_RARE[world][2], **settings}


def has_gap(index):
    tables = ("gaps", "widest_gaps", "same_score", "compounding")
    return any(record["verdict"] == "gap" for table in tables for record in index.table(table))


def trial(world, design, runs):
    gaps, off, covered = [], [], defaultdict(list)
    for _, frame, settings in samples(world, design, runs):
        index = Index(forwhom.audit(frame, **settings, **GROUPS).results)
        gaps.append(has_gap(index))
        off.append(any(one["is_off"] for one in index.of("calibration")))
        for key, value in truth(world).items():
            figures = (index.metric(key, group) for group in COVERED)
            covered[key] += [one["low"] <= value <= one["high"] for one in figures if one["low"] is not None]
    return Trial(np.mean(gaps), {key: np.mean(own) for key, own in covered.items()}, np.mean(off))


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


def main(runs):
    print(
        "| World | Design | Gap | Slice | Miscalibrated | Coverage: mean | least | most |\n"
        + "|---" * 8
        + "|"
    )
    for world in WITH_RARE:
        for design in DESIGNS:
            gaps, coverage, off = trial(world, design, runs)
            ends = (
                f"{coverage[key]:.1%} {key}"
                for key in (end(coverage, key=coverage.get) for end in (min, max))
            )
            shares = (gaps, false_slices(world, design, runs), off, np.mean(list(coverage.values())))
            print("|", " | ".join([world, design, *(f"{one:.1%}" for one in shares), *ends]), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
