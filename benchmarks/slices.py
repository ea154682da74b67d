"""How often `discover` finds a planted slice, and how often it reports one where none is.

python benchmarks/slices.py [RUNS]
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd

import forwhom

ROWS = 20_000
COLUMNS = ["zone", "night", "channel", "device", "store", "stars", "age", "distance", "price", "load"]


class Scenario(NamedTuple):
    task: str
    planted: str | None
    """A key of PLANTS."""
    error_rate: float = 0.1
    weighted: bool = False


# Each is 3% of the rows.
PLANTS = {
    "two categories": lambda rows: (rows.zone == "south") & (rows.night == 1),
    "category and number": lambda rows: (rows.device == "tablet") & (rows.load > 0.76),
    "two numbers": lambda rows: (rows.age < 28.4) & (rows.load > 0.8269),
}
SCENARIOS = [
    *(Scenario("binary", plant, rate) for rate in (0.05, 0.1, 0.2) for plant in PLANTS),
    *(Scenario(task, plant) for task in ("multiclass", "regression") for plant in PLANTS),
    *(Scenario("binary", None, rate) for rate in (0.01, 0.1, 0.3)),
    Scenario("binary", None, weighted=True),
    Scenario("multiclass", None),
    Scenario("regression", None),
    Scenario("regression", None, weighted=True),
]


def simulate(scenario: Scenario, seed: int, size: int = ROWS) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows, with outcome `y` and prediction `d`, and which of them have twice the error."""
    random = np.random.default_rng([seed, SCENARIOS.index(scenario)])
    rows = pd.DataFrame(
        {
            "zone": random.choice(
                ["north", "south", "east", "west", "centre"], size, p=[0.3, 0.15, 0.2, 0.15, 0.2]
            ),
            "night": (random.random(size) < 0.2).astype(int),
            "channel": random.choice(["app", "web", "phone"], size),
            "device": random.choice(["phone", "laptop", "tablet"], size, p=[0.5, 0.375, 0.125]),
            "store": random.choice([f"store {number}" for number in range(30)], size),
            "stars": random.integers(1, 6, size),
            "age": random.uniform(18, 78, size),
            "distance": random.exponential(4, size),
            "price": random.lognormal(3, 1, size),
            "load": random.random(size),
            "w": random.lognormal(0, 0.7, size),
        }
    )
    planted = PLANTS[scenario.planted](rows).to_numpy() if scenario.planted else np.zeros(size, bool)
    if scenario.task == "regression":
        rows["y"] = random.normal(50, 10, size)
        rows["d"] = rows.y + random.standard_t(3, size) * (1 + planted)
    else:
        classes = 2 if scenario.task == "binary" else 4
        wrong = random.random(size) < scenario.error_rate * (1 + planted)
        rows["y"] = random.integers(0, classes, size)
        rows["d"] = (rows.y + wrong * random.integers(1, classes, size)) % classes
    return rows, planted


def members(rows: pd.DataFrame, conditions: list[dict]) -> np.ndarray:
    """The rows that a reported slice describes."""
    inside = np.ones(len(rows), bool)
    for condition in conditions:
        values = rows[condition["column"]]
        if condition["value"] is not None:
            inside &= values.astype(str) == condition["value"]
        if condition["start"] is not None:
            inside &= values >= condition["start"]
        if condition["end"] is not None:
            inside &= values < condition["end"]
    return np.asarray(inside)


def is_hit(scenario: Scenario, seed: int) -> bool:
    """A reported slice must share half of its union with the planted one. With none, any is a hit."""
    rows, planted = simulate(scenario, seed)
    settings = {"task": scenario.task, "weight": "w" if scenario.weighted else None}
    slices = forwhom.audit(rows, label="y", prediction="d", discover=COLUMNS, **settings).results["slices"]
    if not scenario.planted:
        return bool(slices)
    reported = (members(rows, found["conditions"]) for found in slices)
    return any((inside & planted).sum() >= (inside | planted).sum() / 2 for inside in reported)


def main(runs: int) -> None:
    print("| Task | Error rate | Planted | Runs that report it (nothing planted: any) |\n|---|---|---|---|")
    for scenario in SCENARIOS:
        hits = sum(is_hit(scenario, seed) for seed in range(runs))
        task = scenario.task + (", weighted" if scenario.weighted else "")
        rate = "" if scenario.task == "regression" else f"{scenario.error_rate:.0%}"
        print(f"| {task} | {rate} | {scenario.planted or 'nothing'} | {hits} of {runs} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
