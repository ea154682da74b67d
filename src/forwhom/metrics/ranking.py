"""Metrics of how well a score orders the cases, whatever the threshold."""

import numpy as np

from forwhom.metrics.confusion import NO_POSITIVES, ONE_OUTCOME
from forwhom.metrics.curve import Curve
from forwhom.metrics.record import AcrossGroups, Concordance, Ranked
from forwhom.tallies.mass import Floats, ratio


def _auc(curve: Curve) -> Floats:
    return ratio((pairs := curve.totals.prod(-1)) - curve.sums.outranked, pairs)


def _influence_on_auc(curve: Curve) -> Floats:
    """DeLong's: how far a case's placement among the other outcome is from the mean."""
    rivals_above = ratio(curve.above - curve.weight / 2, curve.totals[..., None])[..., ::-1, :]
    placements = rivals_above * [[1], [-1]] + [[0], [1]]
    return ratio(placements - _auc(curve)[..., None, None], curve.totals[..., None])


def _average_precision(curve: Curve) -> Floats:
    return ratio(curve.sums.precision, curve.totals[..., 1])


def _influence_on_average_precision(curve: Curve) -> Floats:
    """A case adds its own precision if it is positive, and changes that of every positive at or below it."""
    false, true = np.moveaxis(curve.above, -2, 0)
    lower = ratio(curve.positive, (true + false) ** 2, empty=0)
    own = ratio(true, true + false, empty=1) - _average_precision(curve)[..., None]
    changes = np.stack([-np.cumsum(lower * true, -1), own + np.cumsum(lower * false, -1)], -2)
    return ratio(changes, curve.totals[..., 1, None, None])


AUC = Concordance(
    key="auc",
    label="AUC",
    definition="The chance that a positive case outscores a negative one; ties count half. Guessing scores 0.5.",
    needs=("binary", "scores"),
    formula=_auc,
    influence=_influence_on_auc,
    is_paired=True,
    undefined_when=ONE_OUTCOME,
)
AVERAGE_PRECISION = Ranked(
    key="average_precision",
    label="Average precision",
    definition="Precision averaged over the positive cases in score order. Guessing scores the base rate.",
    needs=("binary", "scores"),
    formula=_average_precision,
    influence=_influence_on_average_precision,
    prominence="main",
    is_compared=False,
    is_mean_over_positives=True,
    undefined_when=NO_POSITIVES,
)
BPSN_AUC = AcrossGroups(
    key="bpsn_auc",
    label="BPSN AUC",
    definition="The chance that a positive case outside the group outscores a negative one in it "
    "(background positive, subgroup negative). It is low if the group’s negative cases score high.",
    needs=("binary", "scores"),
    outcome=0,
    is_on_request=True,
    undefined_when="the group has no negative outcome, or the cases outside it no positive one",
)
BNSP_AUC = AcrossGroups(
    key="bnsp_auc",
    label="BNSP AUC",
    definition="The chance that a positive case in the group outscores a negative one outside it "
    "(background negative, subgroup positive). It is low if the group’s positive cases score low.",
    needs=("binary", "scores"),
    outcome=1,
    is_on_request=True,
    undefined_when="the group has no positive outcome, or the cases outside it no negative one",
)
