"""Metrics of how well a score orders the cases, whatever the threshold."""

import numpy as np

from forwhom.metrics.confusion import NO_POSITIVES, ONE_OUTCOME
from forwhom.metrics.curve import Curve, inner
from forwhom.metrics.record import Concordance, Ranked
from forwhom.tallies.mass import Floats, ratio


def _auc(curve: Curve) -> Floats:
    return ratio(inner(curve.positive, curve.placements[..., 0, :]), curve.totals.prod(-1))


def _average_precision(curve: Curve) -> Floats:
    from_top = curve.positive[..., ::-1]
    precision = ratio(np.cumsum(from_top, -1), np.cumsum(curve.both[..., ::-1], -1), empty=0)
    return ratio(inner(from_top, precision), curve.totals[..., 1])


AUC = Concordance(
    key="auc",
    label="AUC",
    definition="The chance that a positive case outscores a negative one; ties count half. Guessing scores 0.5.",
    formula=_auc,
    undefined_when=ONE_OUTCOME,
)
AVERAGE_PRECISION = Ranked(
    key="average_precision",
    label="Average precision",
    definition="Precision averaged over the positive cases in score order. Guessing scores the base rate.",
    formula=_average_precision,
    is_mean_over_positives=True,
    undefined_when=NO_POSITIVES,
)
RANKING_METRICS = (AUC, AVERAGE_PRECISION)
