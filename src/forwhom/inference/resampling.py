"""Seeded replicates of a table of counts, for figures whose interval has no closed form."""

from functools import cache

import numpy as np

from forwhom.tallies.mass import Floats, Mass, ratio
from forwhom.tallies.scores import Bins

ROUGH_FROM_SHAPE = 0.9
"""From here on, Wilson and Hilferty's cube of a normal has a gamma's mean and variance to within about 1%."""


def generator() -> np.random.Generator:
    """Always the same stream, so that a figure does not depend on what was computed before it."""
    return np.random.default_rng(0)


def redrawn(table: Mass, replicates: int, prior_cases: float = 0.0) -> Floats:
    """The Bayesian bootstrap, at Kish's effective size within each true class, which is the first axis.

    `prior_cases`, spread over the cells, keeps empty ones possible. A table without them is a curve's bins, whose
    figures sum many cells, so that the tails of one do not matter.
    """
    within = tuple(range(1, table.cases.ndim)) or None
    classes = table.map(lambda layer: layer.sum(within, keepdims=True))
    # Drawing as if from two cases fewer makes the variance of a class's rates unbiased.
    size = np.maximum(classes.effective - 2, classes.effective / 2)
    scale = ratio(classes.weight, size, empty=float(table.squares.sum() / table.weight.sum()))
    shape = table.weight / scale + prior_cases / table.cases.size
    # With replicates innermost in memory, a sum over a few cells is a few long additions.
    drawn = (_gammas if prior_cases else _rough_gammas)(shape, replicates)
    drawn *= scale[..., None]
    return np.moveaxis(drawn, -1, 0)


def _gammas(shape: Floats, replicates: int) -> Floats:
    return generator().standard_gamma(shape[..., None], (*shape.shape, replicates))


def _rough_gammas(shape: Floats, replicates: int) -> Floats:
    """Several times quicker, since every table shares one set of normal draws."""
    ninth = 1 / (9 * np.maximum(shape, ROUGH_FROM_SHAPE))[..., None]
    normals = _normals(1 << (shape.size * replicates).bit_length())[: shape.size * replicates]
    root = normals.reshape(*shape.shape, replicates) * np.sqrt(ninth)
    root += 1 - ninth
    drawn: Floats = np.maximum(root, 0) * shape[..., None]
    drawn *= root
    drawn *= root
    if (small := (shape > 0) & (shape < ROUGH_FROM_SHAPE)).any():
        drawn[small] = _gammas(shape[small], replicates)
    return drawn


@cache
def _normals(count: int) -> Floats:
    return np.random.default_rng(1).standard_normal(count)


def if_calibrated(bins: Bins, replicates: int) -> Floats:
    """The bins' weight by outcome, had each outcome been drawn with the predicted probability."""
    mass = bins.mass.sum(0)
    trials = np.maximum(np.rint(mass.effective), 1).astype(np.int64)
    trials = trials[:, None]  # NumPy sets a binomial up anew whenever its parameters change
    rates = (
        generator().binomial(trials, np.clip(bins.score, 0, 1)[:, None], (len(trials), replicates)) / trials
    )
    return np.moveaxis(np.stack([1 - rates, rates]) * mass.weight[:, None], -1, 0)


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
