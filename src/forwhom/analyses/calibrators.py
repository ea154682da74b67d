"""Platt scaling and isotonic regression, fitted on binned scores with scikit-learn."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit

from forwhom.engine.thresholds import shortened
from forwhom.immutable import immutable
from forwhom.tallies.mass import Floats, ratio
from forwhom.tallies.scores import Bins

Method = Literal["platt", "isotonic"]
FEWEST_PER_KNOT = 10
PENALTY = 0.01  # keeps the slope finite when the score separates the outcomes


@immutable
class Calibrator:
    apply: Callable[[Floats], Floats]
    description: dict[str, Any]
    """All that `apply` does, for results.json."""


def _samples(bins: Bins) -> tuple[Floats, Floats, Floats]:
    """Scores, outcomes, and weights that sum to the number of cases."""
    weight = bins.mass.weight.ravel() * bins.mass.cases.sum() / bins.mass.weight.sum()
    filled = weight > 1e-9
    return np.tile(bins.score, 2)[filled], np.repeat([0.0, 1.0], len(bins.score))[filled], weight[filled]


def fit_platt(bins: Bins, is_probability: bool) -> Calibrator:
    from sklearn.linear_model import LogisticRegression  # slow to import

    # Only a probability of 0 or 1 needs the clip, so it sits just beyond the most extreme other one.
    nearest = np.minimum(bins.score, 1 - bins.score)
    clip = 10.0 ** math.floor(math.log10(max(nearest[nearest > 0].min(initial=0.5) / 2, 1e-15)))

    def feature(scores: Floats) -> Floats:
        return logit(scores.clip(clip, 1 - clip)) if is_probability else scores

    scores, outcomes, weight = _samples(bins)
    values = feature(scores)
    centre, spread = float(values.mean()), float(values.std()) or 1.0
    fit = LogisticRegression(tol=1e-7, max_iter=500)
    # Heavier rows are a weaker penalty, whose own keyword differs between versions of scikit-learn.
    fit.fit((values[:, None] - centre) / spread, outcomes, sample_weight=weight / PENALTY)
    slope = float(fit.coef_[0, 0]) / spread
    intercept = float(fit.intercept_[0]) - slope * centre
    description = {"input": "logit", "clip": clip} if is_probability else {"input": "score"}
    return Calibrator(
        lambda new: expit(slope * feature(new) + intercept),
        description | {"slope": slope, "intercept": intercept},
    )


def _pooled(bins: Bins) -> Bins:
    """Neighbours merged, so that a knot of the map is a mean of several scores and not one person's."""
    cases = bins.mass.cases.sum(0)
    below = np.minimum(np.cumsum(cases) - cases, cases.sum() - FEWEST_PER_KNOT).clip(min=0)
    starts = np.unique(below // FEWEST_PER_KNOT, return_index=True)[1]
    mass = bins.mass.map(lambda layer: np.add.reduceat(layer, starts, axis=1))
    # As shares, so that a pool of one bin keeps its very score: a hair less would be rounded down to another knot.
    pool = np.repeat(mass.weight.sum(0), np.diff(starts, append=len(cases)))
    return Bins(mass, np.add.reduceat(ratio(bins.mass.weight.sum(0), pool, empty=0) * bins.score, starts))


def fit_isotonic(bins: Bins, is_probability: bool) -> Calibrator:
    from sklearn.isotonic import IsotonicRegression  # slow to import

    scores, outcomes, weight = _samples(_pooled(bins))
    # A step that saw only one outcome would otherwise promise certainty.
    floor = 1 / (weight.sum() + 2)
    fit = IsotonicRegression(y_min=floor, y_max=1 - floor).fit(scores, outcomes, sample_weight=weight)
    knots, probabilities = shortened(fit.X_thresholds_), fit.y_thresholds_
    return Calibrator(
        lambda new: np.interp(new, knots, probabilities),
        {"scores": knots.tolist(), "probabilities": probabilities.tolist()},
    )


FITS: dict[Method, Callable[[Bins, bool], Calibrator]] = {"platt": fit_platt, "isotonic": fit_isotonic}
