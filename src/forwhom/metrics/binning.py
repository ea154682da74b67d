"""How far binning the scores can have moved the figures that depend on their order."""

import numpy as np

from forwhom.metrics.curve import Curve, inner
from forwhom.metrics.ranking import AUC
from forwhom.tallies.mass import Floats, ratio
from forwhom.tallies.scores import Scores


def binning_error(scores: Scores, edges: Floats, has_brier_parts: bool) -> float:
    """The most that AUC, average precision and Brier's parts can be off, however each bin is ordered inside."""
    weight = scores.histogram(edges).weight[0]
    if not weight.sum(1).all():
        return 0.0
    has_one_score = np.concatenate([[False], edges[1:] == np.nextafter(edges[:-1], np.inf), [False]])
    as_binned = Curve(weight)
    # At best, each bin's positives all lie above its negatives.
    lifted = np.zeros_like(weight)
    lifted[1] = weight[1] * ~has_one_score
    at_best = Curve(np.stack([weight - lifted, lifted], -1).reshape(2, -1))
    errors = [AUC.formula(at_best) - AUC.formula(as_binned), _precision_error(as_binned, lifted[1])]
    if has_brier_parts:
        errors.append(as_binned.isotonic_brier - at_best.isotonic_brier)
    return float(max(errors))


def _precision_error(curve: Curve, unordered: Floats) -> Floats:
    """A positive's precision is least if it comes first of its bin's positives, after all its negatives."""
    false, true = curve.above
    above = true - curve.positive
    least, given = ratio(above, above + false, empty=1), ratio(true, true + false, empty=1)
    most = ratio(true, true + false - curve.weight[0], empty=1)
    error: Floats = np.maximum(inner(unordered, most - given), inner(unordered, given - least))
    return ratio(error, curve.totals[1])
