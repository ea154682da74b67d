"""Audits of many shapes, to time. Each gives a frame of so many rows, and its config."""

import numpy as np
import pandas as pd
from scipy.special import softmax
from worlds import WORLDS

GROUPS = {"region": 6, "sex": 2, "age_band": 4}


def of_world(world, random, rows):
    draw, _, settings = WORLDS[world]
    groups = {
        name: pd.Categorical.from_codes(random.integers(0, count, rows), list("abcdef")[:count])
        for name, count in GROUPS.items()
    }
    config = {"label": "y", "groups": list(GROUPS), **settings}
    config.pop("recalibrate", None)
    return draw(random, rows).assign(**groups), config


def binary_with(columns=lambda frame, random: {}, **changes):
    """A change to None drops the key."""

    def shape(random, rows):
        frame, config = of_world("binary", random, rows)
        config = {key: value for key, value in (config | changes).items() if value is not None}
        return frame.assign(**columns(frame, random)), config

    return shape


def noisier(frame, random):
    return (frame.p + random.random(len(frame))) / 2


def many_classes(count, random, rows):
    frame, _ = of_world("binary", random, rows)
    p, names = softmax(random.normal(0, 2, (rows, count)), axis=1), [f"c{code}" for code in range(count)]
    drawn = (random.random((rows, 1)) > p.cumsum(1)[:, :-1]).sum(1)
    frame = pd.concat([frame.assign(y=np.array(names)[drawn]), pd.DataFrame(p, columns=names)], axis=1)
    return frame, {"label": "y", "probabilities": dict(zip(names, names, strict=True)), "groups": ["region"]}


def four_labels(random, rows):
    frame, config = of_world("binary", random, rows)
    for name in "abcd":
        frame[[name, f"p_{name}"]] = WORLDS["binary"][0](random, rows)
    return frame, {"labels": {name: f"p_{name}" for name in "abcd"}, "groups": config["groups"]}


def dated(frame, random):
    return {"day": np.datetime64("2024-01-01") + random.integers(0, 365, len(frame)).astype("m8[D]")}


SHAPES = {
    "Binary": binary_with(),
    "with weights": binary_with(lambda frame, random: {"w": noisier(frame, random)}, weight="w"),
    "with five rows a person": binary_with(
        lambda frame, random: {"person": np.char.add("P", (np.arange(len(frame)) // 5).astype(str))},
        cluster="person",
    ),
    "with heavy ties": binary_with(lambda frame, random: {"p": frame.p.round(2)}),
    "with five folds": binary_with(lambda frame, random: {"f": random.integers(0, 5, len(frame))}, fold="f"),
    "with five models": binary_with(
        lambda frame, random: {name: noisier(frame, random) for name in "qrst"},
        score=None,
        models={name: {"score": name} for name in "pqrst"},
    ),
    "with 1,000 groups": binary_with(
        lambda frame, random: {
            "site": pd.Categorical(random.integers(0, 1000, len(frame))).rename_categories("s{}".format)
        },
        groups=["site"],
    ),
    "recalibrated": binary_with(lambda frame, random: {"p": frame.p**2}, recalibrate=True),
    "with `discover`": binary_with(
        lambda frame, random: {"x": random.normal(size=len(frame)), "z": random.integers(0, 90, len(frame))},
        discover=[*GROUPS, "x", "z"],
    ),
    "with `adjust_for`": binary_with(
        lambda frame, random: {"x": random.normal(size=len(frame))}, adjust_for=["x"]
    ),
    "with `time`": binary_with(dated, time={"column": "day", "by": "month"}),
    "with a budget, and costs by row": binary_with(
        lambda frame, random: {"amount": random.lognormal(3, 1, len(frame))},
        threshold={"fpr": 0.05},
        costs={"false_negative": "amount", "false_positive": 5},
    ),
    "with KS and the calibration slope": binary_with(metrics=["ks", "calibration_slope"]),
    "No label": binary_with(label=None),
    "Four classes": lambda random, rows: of_world("multiclass", random, rows),
    "100 classes, a tenth of the rows": lambda random, rows: many_classes(100, random, rows // 10),
    "Four labels": four_labels,
    "Regression": lambda random, rows: of_world("regression", random, rows),
}
