"""Metrics of several classes: averages of each class against the rest."""

from dataclasses import replace

import numpy as np

from forwhom.metrics.confusion import F1, PRECISION, RECALL
from forwhom.metrics.probability import BRIER, CALIBRATION_BIAS, ECE, LOG_LOSS, OE_RATIO
from forwhom.metrics.ranking import AUC, AVERAGE_PRECISION
from forwhom.metrics.record import Average, Metric
from forwhom.tallies.mass import Floats


def one_against_rest(table: Floats) -> Floats:
    """[..., true, decided] becomes a two-by-two table per class: [..., class, 2, 2]."""
    hits = np.diagonal(table, axis1=-2, axis2=-1)
    missed, false = table.sum(-1) - hits, table.sum(-2) - hits
    negatives = table.sum((-2, -1))[..., None] - table.sum(-1)
    return np.stack([negatives - false, false, missed, hits], -1).clip(min=0).reshape(*hits.shape, 2, 2)


def _averages(*metrics: Metric) -> tuple[Average, ...]:
    kinds = {"macro": "each counting the same", "weighted": "each counting by its size"}
    return tuple(
        Average(
            key=f"{kind}_{metric.key}",
            label=f"{kind.capitalize()} {metric.label if metric.label.isupper() else metric.label.lower()}",
            definition=f"{metric.label}, averaged over the classes that have one, {how}.",
            undefined_when="it is defined for no class",
            of=metric,
            by_size=kind == "weighted",
        )
        for kind, how in kinds.items()
        for metric in metrics
    )


DECISION_AVERAGES = _averages(PRECISION, RECALL, F1)
PROBABILITY_METRICS = (
    *_averages(AUC, AVERAGE_PRECISION),
    LOG_LOSS,
    replace(
        BRIER, definition="The squared errors of all the classes’ probabilities, summed, per case.", highest=2
    ),
    replace(
        CALIBRATION_BIAS, definition="The likeliest class’s mean probability, minus how often it is right."
    ),
    replace(OE_RATIO, definition="How often the likeliest class is right, over its mean probability."),
    replace(ECE, definition="How far the likeliest class’s probability is from how often it is right (ECE)."),
)
