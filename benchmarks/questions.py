"""How often `adjust_for` and `time` find what is there, and what is not.

Usage: python benchmarks/questions.py [RUNS] [WORD]
"""

import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

import forwhom

ROWS = 5000
World = Callable[[np.random.Generator], tuple[dict[str, Any], dict[str, Any]]]
EFFECTS = {
    "smooth": lambda x: expit(1.5 * x - 0.5),
    "steep": lambda x: expit(20 * (x - 0.4)),
    "skewed": lambda x: np.minimum(np.exp(2 * x) / 150, 1),
}


def confounded(random, effect="smooth", factors=1, direct=0.0, people=ROWS, weighted=False, rows=ROWS):
    """Group b lies a standard deviation higher on the factors' sum, and the decision follows that sum."""
    person = np.arange(rows) * min(people, rows) // rows
    in_b = random.random(people) < 0.35
    own = random.normal(in_b[:, None] / factors**0.5, 1, (people, factors))
    chance = EFFECTS[effect](own.sum(1) / factors**0.5 + (people < rows) * random.normal(0, 1, people))
    chance = (chance * (1 - direct) + direct * in_b)[person]
    data = {f"x{at}": np.exp(own[person, at]) for at in range(factors)}
    settings = {"prediction": "d", "groups": ["g"], "adjust_for": list(data)}
    data |= {"g": np.where(in_b[person], "b", "a"), "d": (random.random(rows) < chance).astype(int)}
    data |= {"person": person, "w": random.gamma(2, 1, rows)}
    return data, settings | _design(people < rows, weighted)


def _design(is_clustered, weighted=False):
    return ({"cluster": "person"} if is_clustered else {}) | ({"weight": "w"} if weighted else {})


def sparse(random):
    data, settings = confounded(random, factors=2)
    more = {"branch": random.integers(0, 15, ROWS), "product": random.integers(0, 4, ROWS)}
    return data | more, settings | {"adjust_for": [*settings["adjust_for"], *more]}


def errors(random, people=ROWS, direct=0.0):
    """A regression whose errors grow with the factor."""
    data, settings = confounded(random, people=people)
    noise = random.normal(0, 1, ROWS) + (people < ROWS) * random.normal(0, 1, people)[data["person"]]
    data |= {
        "y": np.full(ROWS, 50.0),
        "d": 50 + noise * data["x0"] ** 0.7 * (1 + direct * (data["g"] == "b")),
    }
    return data, settings | {"task": "regression", "label": "y"}


def dated(
    random, periods=12, noise=0.0, season=0.0, mix=0.0, decay=0.0, people=0, growth=0.0, rows=6000, **more
):
    """A calibrated score. `noise` and `season` move the outcomes, `mix` the scores, and `decay` blurs the scores."""
    sizes = np.exp(growth * np.arange(periods) / periods)
    month = np.sort(random.choice(periods, rows, p=sizes / sizes.sum()))
    along = month / (periods - 1)
    person = np.arange(rows) * people // rows if people else np.arange(rows)
    risk = random.normal(-0.5, 1.5, rows)[person] + mix * (along - 0.5)
    shock = random.normal(0, noise, periods)[month] + season * np.sin(
        2 * np.pi * (month / 12 + random.random())
    )
    outcome = random.random(rows)[person] < expit(risk + shock)
    blur = decay * along
    score = expit(-0.5 + (risk + 0.5) * np.sqrt(1 - blur**2) + blur * random.normal(0, 1.5, rows))
    seen = (np.datetime64("2023-01") + month.astype("m8[M]")).astype(str)
    data = {"seen": seen, "y": outcome.astype(int), "p": score, "person": person}
    return data, {"label": "y", "score": "p", "time": "seen", **_design(people), **more}


def sliding_recall(random):
    """From 62% to 45% over five months, with 300 positives in each."""
    month, outcome = np.arange(5000) // 1000, random.random(5000) < 0.3
    caught = random.random(5000) < np.where(outcome, 0.62 - 0.17 * month / 4, 0.1)
    data = {
        "seen": (np.datetime64("2024-01") + month.astype("m8[M]")).astype(str),
        "y": outcome * 1,
        "d": caught * 1,
    }
    return data, {"label": "y", "prediction": "d", "time": "seen"}


def steady_gap(random, widening=0.0):
    data, settings = dated(random)
    in_b = random.random(6000) < 0.4
    lift = in_b * (0.8 + widening * (np.arange(6000) / 6000 - 0.5))
    data |= {"g": np.where(in_b, "b", "a"), "p": expit(np.log(data["p"] / (1 - data["p"])) + lift)}
    return data, settings | {"groups": ["g"]}


WORLDS: dict[str, World] = {
    "explained: smooth": confounded,
    "explained: steep": partial(confounded, effect="steep"),
    "explained: skewed": partial(confounded, effect="skewed"),
    "explained: steep, 3 factors": partial(confounded, effect="steep", factors=3),
    "explained: skewed, 4 factors": partial(confounded, effect="skewed", factors=4),
    "explained: sparse strata": sparse,
    "explained: 500 clusters": partial(confounded, people=500),
    "explained: 100 clusters": partial(confounded, people=100),
    "explained: weights": partial(confounded, weighted=True),
    "explained: 300 rows": partial(confounded, people=300, rows=300),
    "explained: error sizes": errors,
    "explained: error sizes, clusters": partial(errors, people=500),
    "direct: 10 points": partial(confounded, direct=0.1),
    "direct: 10 points, 3 factors": partial(confounded, direct=0.1, factors=3),
    "direct: errors 40% larger": partial(errors, direct=0.4),
    "steady: 12 months": dated,
    "steady: 5 months": partial(dated, periods=5),
    "steady: growing, small": partial(dated, periods=36, growth=3, rows=1500),
    "steady: clusters": partial(dated, people=600),
    "steady: noisy, 12 months": partial(dated, noise=0.4),
    "steady: noisy, 5 months": partial(dated, noise=0.4, periods=5),
    "steady: noisy, periods as clusters": partial(dated, noise=0.4, cluster="seen"),
    "steady: one season": partial(dated, season=0.5),
    "steady: two seasons": partial(dated, season=0.5, periods=24),
    "steady: gap": steady_gap,
    "changing mix": partial(dated, mix=1.5),
    "drift: ranking decays": partial(dated, decay=0.7),
    "drift: recall slides": sliding_recall,
    "drift: gap widens": partial(steady_gap, widening=1.5),
}


def said(world: World, seed: int) -> dict[str, bool]:
    data, settings = world(np.random.default_rng(seed))
    results = forwhom.audit(data, **settings).results
    if "adjust_for" in settings:
        found = results["adjusted_gaps"]
        return {
            "raw gap": any(one["verdict"] == "gap" for one in results["gaps"]),
            "adjusted gap": any(one["verdict"] == "gap" for one in found),
            "interval holds 0": bool(found[0]["verdict"]) and found[0]["low"] <= 0 <= found[0]["high"],
            "undefined": not found[0]["verdict"],
            "strata disagree": any("disagreement" in one for one in found),
        }
    kinds = {one["kind"] for one in results["findings"]}
    moved = {one["metric"] for one in results["trends"] if one["verdict"] == "gap"}
    return {
        "trend": "trend" in kinds,
        "uneven": "uneven_periods" in kinds,
        "scores shifted": bool(results["shifts"][0]["is_shifted"]),
        "ranking or calibration": bool(moved & {"auc", "calibration_bias"}),
    }


def main(runs: int = 200, word: str = "") -> None:
    for name, world in WORLDS.items():
        if word in name:
            counts: Counter[str] = Counter()
            for seed in range(runs):
                counts.update({key: int(value) for key, value in said(world, seed).items()})
            print(f"{name:36}", *(f"{key} {count / runs:6.1%} " for key, count in counts.items()), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:3])
