"""Metrics of several classes: averages of each class against the rest."""

from dataclasses import replace

import numpy as np

from forwhom.metrics import confusion, probability, ranking
from forwhom.metrics.record import Average, Feature, Metric, Share
from forwhom.metrics.rows import Rows
from forwhom.tallies.mass import Floats

DECIDED: tuple[Feature, ...] = ("multiclass",)
PROBABILITIES: tuple[Feature, ...] = ("multiclass", "probabilities")


def _averages(needs: tuple[Feature, ...], *metrics: Metric, in_grid: Metric) -> tuple[Average, ...]:
    kinds = {"macro": "each counting the same", "weighted": "each counting by its size"}
    return tuple(
        Average(
            key=f"{kind}_{metric.key}",
            label=f"{kind.capitalize()} {metric.label if metric.label.isupper() else metric.label.lower()}",
            definition=f"{metric.label}, averaged over the classes that have one, {how}.",
            needs=needs,
            undefined_when="it is defined for no class",
            of=metric,
            by_size=kind == "weighted",
            prominence="grid" if kind == "macro" and metric is in_grid else "detail",
            is_compared=False,
        )
        for kind, how in kinds.items()
        for metric in metrics
    )


def _squared_errors(rows: Rows) -> Floats:
    assert rows.score is not None
    errors: Floats = np.einsum("ij,ij->i", rows.score, rows.score) - rows.given**2 + (1 - rows.given) ** 2
    return errors


def top_k_accuracy(k: int) -> Share:
    return Share(
        key=f"top_{k}_accuracy",
        label=f"Top-{k} accuracy",
        definition=f"The share of cases whose outcome is among the {k} likeliest classes. "
        "A tie goes to the class that is listed first.",
        needs=PROBABILITIES,
        better="higher",
        table=f"top_{k}",
        part=lambda table: table[..., 1],
        whole=lambda table: table.sum(-1),
        is_paired=True,
    )


ACCURACY = replace(confusion.ACCURACY, needs=DECIDED, prominence="grid", is_watched=True)
AGREEMENT = tuple(
    replace(metric, needs=DECIDED, formula=formula)
    for metric, formula in ((confusion.KAPPA, confusion.kappa), (confusion.MCC, confusion.mcc))
)
DECISION_AVERAGES = _averages(
    DECIDED, confusion.PRECISION, confusion.RECALL, confusion.F1, in_grid=confusion.F1
)
RANKING_AVERAGES = _averages(PROBABILITIES, ranking.AUC, ranking.AVERAGE_PRECISION, in_grid=ranking.AUC)
LOG_LOSS = replace(probability.LOG_LOSS, needs=PROBABILITIES, prominence="grid", is_compared=True)
BRIER = replace(
    probability.BRIER,
    definition="The squared errors of all the classes’ probabilities, summed, per case.",
    needs=PROBABILITIES,
    per_row=_squared_errors,
    highest=2,
)
OF_THE_LIKELIEST = tuple(
    replace(metric, needs=PROBABILITIES, definition=definition)
    for metric, definition in (
        (
            probability.CALIBRATION_BIAS,
            "The likeliest class’s mean probability, minus how often it is right.",
        ),
        (probability.OE_RATIO, "How often the likeliest class is right, over its mean probability."),
        (probability.ECE, "How far the likeliest class’s probability is from how often it is right (ECE)."),
    )
)
