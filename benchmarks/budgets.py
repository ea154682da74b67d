"""How often intervals at a budget cover the truth: `python benchmarks/budgets.py [RUNS] [WORLD...]`.

The truth is each figure in a population of millions, at the threshold that meets the budget there.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

import forwhom

POPULATION = 3_000_000
FIGURES = ("recall", "precision", "fpr", "cost")
FALSE_ALARM = 5


@dataclass(frozen=True)
class World:
    budget: dict[str, float]
    rows: int = 4000
    base_rate: float = 0.2
    step: float = 0.0
    """Scores are rounded to it."""
    kept_negatives: float = 1.0
    cluster_size: int = 1


WORLDS = {
    "fpr": World({"fpr": 0.05}),
    "queue": World({"selection_rate": 0.1}),
    "precision": World({"precision": 0.7}),
    "recall": World({"recall": 0.8}),
    "ties": World({"fpr": 0.05}, step=0.25),
    "rare": World({"fpr": 0.005}, rows=12_000, base_rate=0.015),
    "weights": World({"fpr": 0.05}, rows=16_000, base_rate=0.05, kept_negatives=0.2),
    "clusters": World({"fpr": 0.05}, cluster_size=20),
}


def drawn(world: World, random: np.random.Generator, rows: int) -> pd.DataFrame:
    cluster = np.arange(rows) // world.cluster_size
    shared = random.normal(0, 0.5, rows)[cluster]
    y, is_b = random.random(rows) < world.base_rate, random.random(rows) < 0.35
    new = 1.6 * y + 0.4 * is_b + shared + random.normal(0, 0.85, rows)
    old = new + random.normal(0, 0.6, rows)
    if world.step:
        new, old = (np.round(one / world.step) * world.step for one in (new, old))
    columns = {"y": y.astype(int), "is_b": is_b, "new": new, "old": old, "site": cluster}
    return pd.DataFrame(columns).assign(amount=random.gamma(2, 20, rows))


def true_figures(world: World, model: str, frame: pd.DataFrame) -> dict[tuple[str, str], float]:
    ((kind, limit),) = world.budget.items()
    ranked = frame.groupby(model).y.agg(["sum", "size"])[::-1].cumsum()
    hits, chosen = ranked["sum"], ranked["size"]
    false = chosen - hits
    meets = {
        "fpr": false / false.iloc[-1] <= limit,
        "selection_rate": chosen / len(frame) <= limit,
        "precision": hits / chosen >= limit,
        "recall": hits / hits.iloc[-1] <= limit,
    }[kind]
    frame, found = frame.assign(d=frame[model] >= ranked.index[meets].min()), {}
    for name, rows in {"all": frame, "a": frame[~frame.is_b], "b": frame[frame.is_b]}.items():
        y, d = rows.y.to_numpy() == 1, rows.d.to_numpy()
        cost = (rows.amount * (y & ~d) + FALSE_ALARM * (d & ~y)).mean()
        found |= {
            (key, name): value
            for key, value in zip(FIGURES, (d[y].mean(), y[d].mean(), d[~y].mean(), cost), strict=True)
        }
    return found


def coverage(world: World, runs: int) -> dict[str, dict[str, float]]:
    random = np.random.default_rng(0)
    population = drawn(world, random, POPULATION)
    new, old = (true_figures(world, model, population) for model in ("new", "old"))
    covered: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(runs):
        frame = drawn(world, random, world.rows)
        frame = frame[(frame.y == 1) | (random.random(len(frame)) < world.kept_negatives)]
        results = forwhom.audit(
            frame.assign(g=np.where(frame.is_b, "b", "a"), w=np.where(frame.y, 1, 1 / world.kept_negatives)),
            label="y",
            models={"new": {"score": "new"}, "old": {"score": "old"}},
            threshold=world.budget,
            groups=["g"],
            costs={"false_negative": "amount", "false_positive": FALSE_ALARM},
            weight="w" if world.kept_negatives < 1 else None,
            cluster="site" if world.cluster_size > 1 else False,
            recalibrate=False,
        ).results
        for table in ("metrics", "gaps", "comparisons", "group_comparisons"):
            for one in (one for one in results[table] if one["metric"] in FIGURES):
                key, group = one["metric"], one["group"].get("g", "all")
                own = new if one["model"] == "new" else old
                if group == "all" and key in world.budget:
                    continue  # it is the budget
                place, truth = ("overall" if group == "all" else "by group"), own[key, group]
                if table == "gaps":
                    place, truth = "gaps", own[key, "b"] - own[key, "a"]
                    low, high = one["ratio_low"] or 0, one["ratio_high"] or np.inf
                    covered["ratios"][key].append(low <= own[key, "b"] / own[key, "a"] <= high)
                elif table != "metrics":
                    place, truth = f"paired, {place}", old[key, group] - new[key, group]
                covered[place][key].append(one["low"] is not None and one["low"] <= truth <= one["high"])
    return {place: {key: float(np.mean(hits)) for key, hits in own.items()} for place, own in covered.items()}


if __name__ == "__main__":
    for name in sys.argv[2:] or WORLDS:
        table = pd.DataFrame(coverage(WORLDS[name], int(sys.argv[1]) if sys.argv[1:] else 200)).T
        print(f"{name}\n{(100 * table).round(1).to_string()}\n", flush=True)
