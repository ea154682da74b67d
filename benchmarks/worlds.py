"""Simulated models whose true behaviour is known. In each, the group columns play no part."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn import metrics

SHARES = [0.5, 0.3, 0.12, 0.05, 0.02, 0.01]
CLASSES = ["ash", "elm", "fir", "oak"]


def binary(random, rows):
    p = expit(random.normal(-0.3, 1.3, rows))
    return pd.DataFrame({"y": (random.random(rows) < p).astype(int), "p": p})


def rare(random, rows):
    """About one outcome in twenty is positive."""
    p = expit(random.normal(-4.5, 2.1, rows))
    return pd.DataFrame({"y": (random.random(rows) < p).astype(int), "p": p})


def multiclass(random, rows):
    p = softmax(random.normal([0.6, 0.2, 0, -0.4], 1.3, (rows, len(CLASSES))), axis=1)
    drawn = (random.random((rows, 1)) > p.cumsum(1)[:, :-1]).sum(1)
    return pd.DataFrame(p, columns=CLASSES).assign(y=np.array(CLASSES)[drawn])


def regression(random, rows):
    """The errors have heavier tails than a normal's, as real ones do."""
    d = random.normal(50, 8, rows)
    return pd.DataFrame({"y": d + 3 * random.standard_t(8, rows), "d": d})


def with_groups(random, frame):
    rows = len(frame)
    return frame.assign(g=random.choice(list("abcdef"), rows, p=SHARES), h=random.choice(list("mn"), rows))


def binary_truth(frame):
    y, p, d = frame.y, frame.p, frame.p >= 0.5
    return {
        "accuracy": metrics.accuracy_score(y, d),
        "precision": metrics.precision_score(y, d),
        "recall": metrics.recall_score(y, d),
        "fpr": 1 - metrics.recall_score(y, d, pos_label=0),
        "f1": metrics.f1_score(y, d),
        "mcc": metrics.matthews_corrcoef(y, d),
        "auc": metrics.roc_auc_score(y, p),
        "average_precision": metrics.average_precision_score(y, p),
        "log_loss": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p),
        "calibration_bias": 0.0,
    }


def multiclass_truth(frame):
    y, p = frame.y.map(CLASSES.index).to_numpy(), frame[CLASSES].to_numpy()
    d = p.argmax(1)
    return {
        "accuracy": metrics.accuracy_score(y, d),
        "macro_recall": metrics.recall_score(y, d, average="macro"),
        "macro_f1": metrics.f1_score(y, d, average="macro"),
        "macro_auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
        "log_loss": metrics.log_loss(y, p),
        "brier": ((p - np.eye(len(CLASSES))[y]) ** 2).sum(1).mean(),
    }


def regression_truth(frame):
    y, d = frame.y, frame.d
    return {
        "mae": metrics.mean_absolute_error(y, d),
        "rmse": metrics.root_mean_squared_error(y, d),
        "mape": metrics.mean_absolute_percentage_error(y, d),
        "mean_error": 0.0,
        "r2": metrics.r2_score(y, d),
    }


WORLDS = {
    "binary": (binary, binary_truth, {"score": "p", "recalibrate": False}),
    "multiclass": (multiclass, multiclass_truth, {"probabilities": {name: name for name in CLASSES}}),
    "regression": (regression, regression_truth, {"task": "regression", "prediction": "d"}),
}
WITH_RARE = WORLDS | {"rare": (rare, *WORLDS["binary"][1:])}


@cache
def truth(world):
    draw, measure, _ = WITH_RARE[world]
    return measure(draw(np.random.default_rng(0), 1_000_000))
