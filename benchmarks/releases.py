"""Simulates a release review through saved results: false alarms, power, coverage, and width beside exact pairing.

python benchmarks/releases.py [RUNS]
"""

import json
import sys

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from sklearn.metrics import roc_auc_score
from timing import heading, row

import forwhom
from forwhom.results.storage import dump_results
from forwhom.review.step import reviewed

SETTINGS = {"label": "y", "groups": ["g"], "recalibrate": False}
SHARES = {"a": 0.6, "b": 0.26, "c": 0.14}
NOISE, WORSE_NOISE = 0.3, 0.6
"""In a model's logit. The second costs 0.02 of AUC."""
DESIGNS = {"independent rows": (1, False), "weights": (1, True), "5 rows a person": (5, False)}
DESIGNS["20 rows a person"] = (20, False)


def versions(random, rows, each=1, is_weighted=False):
    """`old` and `same` are equally good. A person's rows share a third of the risk, the luck and each error."""
    person = np.arange(rows) // each

    def normal():
        return (random.normal(size=rows)[person] + np.sqrt(2) * random.normal(size=rows)) / np.sqrt(3)

    luck = ndtr(normal())
    logit = 1.3 * normal() - 0.3
    frame = pd.DataFrame({"y": (luck < expit(logit)).astype(int)})
    frame["g"] = random.choice(list(SHARES), rows, p=list(SHARES.values()))[person]
    for name, noise in (("old", NOISE), ("same", NOISE), ("worse", WORSE_NOISE)):
        frame[name] = expit(logit + noise * normal())
    if is_weighted:
        frame["w"] = random.gamma(4, 1, rows) * np.where(frame.y, 1, 3)
    return frame.assign(person_id=person) if each > 1 else frame


def saved(frame, **settings):
    settings = SETTINGS | ({"weight": "w"} if "w" in frame else {}) | settings
    return json.loads(dump_results(forwhom.audit(frame, **settings).results))


def overall(changes, metric):
    return next(one for one in changes if one["metric"] == metric and not one["group"])


def one_run(seed, rows, *design):
    frame = versions(np.random.default_rng(seed), rows, *design)
    then = saved(frame, score="old")
    same, worse = (reviewed(saved(frame, score=name), then)["changes"] for name in ("same", "worse"))
    both = saved(frame, models={"same": {"score": "same"}, "old": {"score": "old"}})
    exact = {
        (one["metric"], str(one["group"])): one["high"] - one["low"]
        for one in (*both["comparisons"], *both["group_comparisons"])
    }
    paired = [one for one in same if one["pairing"] == "paired"]
    widths = [
        (one["high"] - one["low"]) / exact.get((one["metric"], str(one["group"])), np.nan) for one in paired
    ]
    return {
        "called worse": any(one["verdict"] == "worse" for one in same),
        "fall found": overall(worse, "auc")["verdict"] == "worse",
        "coverage": np.mean([one["low"] <= 0 <= one["high"] for one in paired]),
        "widths": [width for width in widths if not np.isnan(width)],
    }


def true_fall():
    frame = versions(np.random.default_rng(0), 1_000_000)
    return roc_auc_score(frame.y, frame.old) - roc_auc_score(frame.y, frame.worse)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    print(f"{count} runs of 4,000 rows. The worse model's AUC is {true_fall():.4f} lower.")
    heading(
        "Design", "Equal model called worse", "Fall found", "Coverage", "Width over exact", "Within a quarter"
    )
    for name, design in DESIGNS.items():
        runs = pd.DataFrame([one_run(seed, 4000, *design) for seed in range(count)])
        widths = np.concatenate(runs.pop("widths").tolist())
        shares = (f"{share:.1%}" for share in runs.mean())
        row(name, *shares, f"{np.median(widths):.2f}", f"{np.mean(np.abs(widths - 1) <= 0.25):.0%}")
