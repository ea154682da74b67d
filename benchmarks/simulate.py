"""How often forwhom raises a false alarm, finds a planted gap, and covers the truth with its intervals.

uv run --group dev python benchmarks/simulate.py [RUNS]
"""

import sys

import numpy as np
from scipy.special import expit, logit
from sklearn.metrics import log_loss
from uncertainty import has_gap
from worlds import WORLDS, binary, truth, with_groups

import forwhom
from forwhom.results.index import Index

ROWS = 2000
DISTORTIONS = {
    "too confident": lambda p: expit(2.2 * logit(p)),
    "too low": lambda p: expit(logit(p) - 1.2),
    "cubed": lambda p: p**3,
}


def audited(frame, task="binary", **settings):
    return Index(forwhom.audit(frame, label="y", **WORLDS[task][2] | settings).results)


def share_of_runs(runs, happens):
    return np.mean([happens(np.random.default_rng([seed, 2027])) for seed in range(runs)])


def false_alarms(task, runs, crossed=False):
    """The share of reports on a fair model that hold any `gap`."""
    groups = {"groups": ["g", "h"], "intersections": [["g", "h"]]} if crossed else {"groups": ["g"]}

    def alarms(random):
        return has_gap(audited(with_groups(random, WORLDS[task][0](random, ROWS)), task, **groups))

    return share_of_runs(runs, alarms)


def power(runs):
    """The share of reports that call the false positive rate a `gap`, when one group's logits are 0.5 too high."""

    def is_found(random):
        frame = with_groups(random, binary(random, ROWS))
        frame["p"] = expit(logit(frame.p) + 0.5 * (frame.g == "b"))
        return audited(frame, groups=["g"]).gap("fpr", {"g": "b"})["verdict"] == "gap"

    return share_of_runs(runs, is_found)


def coverage(task, runs, rows, weighted):
    """The share of 95% intervals that hold the true value, by metric. Each group of one audit is one sample."""
    random = np.random.default_rng([rows, weighted])
    frame = WORLDS[task][0](random, runs * rows)
    frame = frame.assign(sample=np.repeat(np.arange(runs), rows), w=random.lognormal(0, 0.6, len(frame)))
    index = audited(frame, task, groups={"sample": {"bins": False}}, weight="w" if weighted else None)
    figures = {key: [index.metric(key, {"sample": str(run)}) for run in range(runs)] for key in truth(task)}
    return {
        key: np.mean([one["low"] <= truth(task)[key] <= one["high"] for one in found])
        for key, found in figures.items()
    }


def called_miscalibrated(runs, rows):
    return share_of_runs(runs, lambda random: audited(binary(random, rows)).of("calibration")[0]["is_off"])


def needless_repairs(runs):
    def recommends(random):
        return any(
            fit["recommended"] for fit in audited(binary(random, 5000), recalibrate=True).of("recalibration")
        )

    return share_of_runs(runs, recommends)


def repaired_excess(distortion, runs):
    """The worst excess of the recommended repair's held-out log loss over that of the true probabilities."""
    excesses = []
    for seed in range(runs):
        frame = binary(np.random.default_rng(seed), 5000)
        index = audited(frame.assign(p=DISTORTIONS[distortion](frame.p)), recalibrate=None)
        (method,) = (fit["method"] for fit in index.of("recalibration") if fit["recommended"])
        (after,) = (one["log_loss"] for one in index.of("recalibrated") if one["method"] == method)
        excesses.append(after / log_loss(frame.y, frame.p) - 1)
    return max(excesses)


def main(runs):
    for task in WORLDS:
        print(
            f"{task}: false alarms {false_alarms(task, runs):.1%},",
            f"with intersections {false_alarms(task, runs, True):.1%}",
        )
        for rows, weighted in ((100, False), (100, True), (1000, False), (1000, True)):
            covered = ", ".join(
                f"{key} {share:.1%}" for key, share in coverage(task, 4 * runs, rows, weighted).items()
            )
            print(f"{task}: coverage at {rows} rows{', weighted' * weighted}: {covered}")
    print(f"planted gap found: {power(runs):.1%}")
    for rows in (100, 2000, 20_000):
        print(f"calibrated model called miscalibrated at {rows} rows: {called_miscalibrated(runs, rows):.1%}")
    print(f"repair recommended for a calibrated model: {needless_repairs(runs // 5):.1%}")
    for name in DISTORTIONS:
        print(f"log loss after repair, {name}: at worst {repaired_excess(name, runs // 25):+.2%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
