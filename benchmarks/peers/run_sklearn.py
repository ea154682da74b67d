"""Hand-written pandas + scikit-learn: six metrics, ROC and calibration per group. No intervals, no plots."""

import json

import numpy as np
import pandas as pd
from common import GROUPS, read, write
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, confusion_matrix, roc_curve

df = read()
rows, curves = {}, {}


def measure(key, d):
    y, s = d.label.to_numpy(), d.score.to_numpy()
    tn, fp, fn, tp = confusion_matrix(y, (s >= 0.5).astype(int), labels=[0, 1]).ravel()
    fpr, tpr, _ = roc_curve(y, s)
    observed, predicted = calibration_curve(y, s, n_bins=10)
    rows[key] = {
        "n": len(y),
        "accuracy": (tp + tn) / len(y),
        "precision": tp / (tp + fp),
        "recall": tp / (tp + fn),
        "fpr": fp / (fp + tn),
        "selection_rate": (tp + fp) / len(y),
        "auc": auc(fpr, tpr),
    }
    curves[key] = {
        "roc": np.interp(np.linspace(0, 1, 101), fpr, tpr).round(4).tolist(),
        "calibration": [predicted.round(4).tolist(), observed.round(4).tolist()],
    }


measure("overall", df)
for g in GROUPS:
    for level, d in df.groupby(g)[["label", "score"]]:
        measure(f"{g}={level}", d)
write([pd.DataFrame(rows).T.to_html(), f"<pre>{json.dumps(curves)}</pre>"], "sklearn.html")
