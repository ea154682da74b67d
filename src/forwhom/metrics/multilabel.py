"""Metrics of several yes-or-no labels a row."""

from dataclasses import replace

import numpy as np

from forwhom.metrics import confusion, ranking
from forwhom.metrics.record import Average, Composite, Feature, Mean, Metric, OfLabels, Share
from forwhom.metrics.rows import ALL_RIGHT

LABELS: tuple[Feature, ...] = ("multilabel",)


def _term(metric: Metric) -> str:
    return metric.label if metric.label.isupper() else metric.label.lower()


def _of_labels(metric: Share | Composite, is_pooled: bool) -> OfLabels:
    kind, is_f1 = "micro" if is_pooled else "macro", metric is confusion.F1
    return OfLabels(
        key=f"{kind}_{metric.key}",
        label=f"{kind.capitalize()} {_term(metric)}",
        definition=f"{metric.label} over all the labels’ decisions together, so that common labels count for more."
        if is_pooled
        else f"{metric.label}, averaged over the labels that have one, each counting the same.",
        needs=LABELS,
        undefined_when=metric.undefined_when if is_pooled else "it is defined for no label",
        of=metric,
        is_pooled=is_pooled,
        prominence="grid" if is_f1 else "main" if is_pooled else "detail",
        # A macro average may cover other labels in one group than in the next.
        is_compared=is_pooled and is_f1,
        is_paired=is_f1,
    )


OF_DECISIONS = tuple(
    _of_labels(metric, is_pooled)
    for is_pooled in (True, False)
    for metric in (confusion.PRECISION, confusion.RECALL, confusion.F1)
)
OF_RANKS = tuple(
    Average(
        key=f"macro_{metric.key}",
        label=f"Macro {_term(metric)}",
        definition=f"{metric.label}, averaged over the labels that have one, each counting the same.",
        needs=LABELS,
        undefined_when="it is defined for no label",
        of=metric,
        by_size=False,
        prominence="grid" if metric is ranking.AUC else "detail",
        is_compared=False,
    )
    for metric in (ranking.AUC, ranking.AVERAGE_PRECISION)
)
HAMMING_LOSS = Mean(
    key="hamming_loss",
    label="Hamming loss",
    definition="The share of all the labels’ yes-or-no decisions that are wrong.",
    needs=LABELS,
    per_row=lambda rows: np.mean(rows.prediction != rows.truth, 1),
    extremes=(0.0, 1.0),
    scale="rate",
    highest=1,
    is_watched=True,
    is_paired=True,
)
SUBSET_ACCURACY = Share(
    key="subset_accuracy",
    label="Subset accuracy",
    definition="The share of cases for which every label is right.",
    needs=LABELS,
    better="higher",
    table=ALL_RIGHT,
    part=lambda table: table[..., 1],
    whole=lambda table: table.sum(-1),
    is_paired=True,
)


def of_a_label(metric: Metric) -> Metric:
    """Each label has a score of its own, so its ranking is compared between groups too."""
    return replace(metric, is_compared_by_class=True) if metric is ranking.AUC else metric
