"""False alarms and coverage for several labels a row, and for groups that share rows.

Usage: python benchmarks/labels.py [RUNS]
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import expit

import forwhom

LEVELS = {"rude": -0.5, "spam": -1.2, "threat": -2.2, "hate": -1.6}
LABELS = {name: f"p_{name}" for name in LEVELS}
TOPICS = {"age": 0.3, "faith": 0.15, "sport": 0.08, "work": 0.4}
BY_TOPIC = {"groups": {"topic": {"any_of": list(TOPICS)}}, "metrics": ["bpsn_auc", "bnsp_auc"]}
ONE_LABEL = {"label": "rude", "score": "p_rude"}
DESIGNS = {
    "overlapping groups": (1000, ONE_LABEL | BY_TOPIC),
    "overlapping groups, clusters and weights": (
        1500,
        ONE_LABEL | BY_TOPIC | {"cluster": "author", "weight": "w"},
    ),
    "labels": (600, {"labels": LABELS, "groups": ["g"]}),
    "labels, overlapping groups": (1000, {"labels": LABELS} | BY_TOPIC),
    "labels, clusters and weights": (
        1500,
        {"labels": LABELS, "groups": ["g"], "cluster": "author", "weight": "w"},
    ),
}
POPULATION = 600_000
FEWEST_CASES = 30
"""In a figure's denominator. Below that, a rate's coverage jumps with its true value."""


def texts(rows, seed, by_author=False):
    """A row's labels, and the model's errors in them, go together. No group plays any part."""
    random = np.random.default_rng(seed)
    author = np.arange(rows) // (5 if by_author else 1)

    def shared():
        return (random.normal(size=rows)[author] + random.normal(size=rows)) / np.sqrt(2)

    seen, unseen, frame = shared(), shared(), {"author": author, "w": random.gamma(4, 1, rows)[author]}
    for name, level in LEVELS.items():
        signal = level + 1.2 * seen + random.normal(0, 0.7, rows)
        frame[f"p_{name}"] = expit(signal)
        frame[name] = (signal + 1.4 * unseen + random.normal(0, 0.7, rows) > 0).astype(int)
    chatty = random.random(rows)[author]
    for name, share in TOPICS.items():
        frame[name] = (random.random(rows) < 2 * share * chatty).astype(int)
    return pd.DataFrame(frame | {"g": random.choice(list("abc"), rows, p=[0.6, 0.3, 0.1])[author]})


def simulate(rows, settings, runs):
    """The share of reports with a gap, and each metric's coverage over all its groups and labels."""
    plain = {key: settings[key] for key in ("label", "score", "labels") if key in settings}
    population = forwhom.audit(texts(POPULATION, 10**6), **plain).results["metrics"]
    truth = {(one["metric"], one.get("class")): one["value"] for one in population}
    alarms, covered = 0, defaultdict(list)
    for seed in range(runs):
        results = forwhom.audit(texts(rows, seed, "cluster" in settings), **settings).results
        tests = (one for table in ("gaps", "widest_gaps", "same_score") for one in results.get(table, []))
        alarms += any(one["verdict"] == "gap" for one in tests)
        for one in results["metrics"]:
            key = one["metric"]
            is_new = key.endswith("_auc") or ("labels" in settings and not one.get("class"))
            if (is_new or key in ("fpr", "auc")) and one["low"] is not None and one["n"] >= FEWEST_CASES:
                true = truth["auc" if key in BY_TOPIC["metrics"] else key, one.get("class")]
                covered[key].append(one["low"] <= true <= one["high"])
    return alarms / runs, {key: np.mean(hits) for key, hits in covered.items()}


if __name__ == "__main__":
    for name, design in DESIGNS.items():
        alarms, coverage = simulate(*design, int(sys.argv[1]) if sys.argv[1:] else 200)
        print(f"{name}: a gap in {alarms:.1%} of reports")
        print("  coverage:", ", ".join(f"{key} {share:.1%}" for key, share in coverage.items()), flush=True)
