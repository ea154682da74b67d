"""Seeded replicates of a table of counts, for figures whose interval has no closed form."""

import numpy as np

from forwhom.tallies.mass import Floats, Mass, ratio
from forwhom.tallies.scores import Bins


def generator() -> np.random.Generator:
    """Always the same stream, so that a figure does not depend on what was computed before it."""
    return np.random.default_rng(0)


def redrawn(table: Mass, replicates: int, prior_cases: float = 0.0) -> Floats:
    """The Bayesian bootstrap, at Kish's effective size within each true class, which is the first axis.

    `prior_cases`, spread over the cells, keeps empty ones possible.
    """
    within = tuple(range(1, table.cases.ndim)) or None
    classes = table.map(lambda layer: layer.sum(within, keepdims=True))
    # Drawing as if from two cases fewer makes the variance of a class's rates unbiased.
    size = np.maximum(classes.effective - 2, classes.effective / 2)
    scale = ratio(classes.weight, size, empty=float(table.squares.sum() / table.weight.sum()))
    shape = table.weight / scale + prior_cases / table.cases.size
    # With replicates innermost in memory, a sum over a few cells is a few long additions.
    drawn = generator().standard_gamma(shape[..., None], (*shape.shape, replicates)) * scale[..., None]
    return np.moveaxis(drawn, -1, 0)


def if_calibrated(bins: Bins, replicates: int) -> Floats:
    """The bins' weight by outcome, had each outcome been drawn with the predicted probability."""
    mass = bins.mass.sum(0)
    trials = np.maximum(np.rint(mass.effective), 1).astype(np.int64)
    rates = generator().binomial(trials, np.clip(bins.score, 0, 1), (replicates, len(trials))) / trials
    return np.stack([1 - rates, rates], -2) * mass.weight


def in_folds(table: Mass, folds: int, random: np.random.Generator) -> Mass:
    """Deals each cell's cases at random into folds, which become the first axis."""
    dealt = random.multinomial(np.rint(table.cases).astype(np.int64), np.full(folds, 1 / folds))
    cases = np.moveaxis(dealt, -1, 0).astype(np.float64)
    if not table.is_weighted:
        return Mass.of(cases)
    # Heavy cases make a fold's weight vary more than its count does, so deal effective cases.
    units = np.rint(table.effective).astype(np.int64)
    shares = ratio(np.moveaxis(random.multinomial(units, np.full(folds, 1 / folds)), -1, 0), units, empty=0)
    return table.map(lambda layer: layer * shares)
