"""Fairlearn MetricFrame, six metrics for each group column. N_BOOT=100 adds 95% intervals."""

import os

from common import GROUPS, read, write
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate
from sklearn.metrics import accuracy_score, precision_score, recall_score, roc_auc_score


def auc(y_true, y_pred, score):
    return roc_auc_score(y_true, score)


METRICS = {
    "accuracy": accuracy_score,
    "precision": precision_score,
    "recall": recall_score,
    "fpr": false_positive_rate,
    "selection_rate": selection_rate,
    "auc": auc,
}

if __name__ == "__main__":
    df = read()
    n_boot = int(os.environ.get("N_BOOT", 0))
    boot = {"n_boot": n_boot, "ci_quantiles": [0.025, 0.975], "random_state": 0} if n_boot else {}
    pred = (df.score >= 0.5).astype(int)
    parts = []
    for g in GROUPS:
        mf = MetricFrame(
            metrics=METRICS,
            y_true=df.label,
            y_pred=pred,
            sensitive_features=df[g],
            sample_params={"auc": {"score": df.score}},
            **boot,
        )
        parts += [mf.overall.to_frame().to_html(), mf.by_group.to_html(), mf.ratio().to_frame().to_html()]
        if n_boot:
            parts += [q.to_html() for q in mf.by_group_ci]
    write(parts, "fairlearn.html")
