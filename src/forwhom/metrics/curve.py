"""Outcomes in score order, with the running sums that several formulas share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forwhom.tallies.mass import Floats, ratio


def inner(left: Floats, right: Floats) -> Floats:
    """The sum of products along the last axis, without a temporary of the inputs' size."""
    products: Floats = np.einsum("...i,...i->...", left, right)
    return products


@dataclass(frozen=True)
class Curve:
    weight: Floats
    """By outcome and step, lowest score first: [..., 2, steps]."""
    score: Floats | None = None
    """Each step's mean score, where steps are bins."""
    exact_brier: float | None = None

    @property
    def negative(self) -> Floats:
        return self.weight[..., 0, :]

    @property
    def positive(self) -> Floats:
        return self.weight[..., 1, :]

    @cached_property
    def both(self) -> Floats:
        return self.negative + self.positive

    @cached_property
    def totals(self) -> Floats:
        totals: Floats = self.weight.sum(-1)
        return totals

    @cached_property
    def placements(self) -> Floats:
        """For each outcome, its weight below each step, with ties counting half."""
        below: Floats = np.cumsum(self.weight, -1)
        below *= 2  # in place, since a curve may be as long as the data
        below -= self.weight
        below /= 2
        return below

    @cached_property
    def isotonic_brier(self) -> Floats:
        """The Brier score after the best order-preserving recalibration."""
        from scipy.optimize import isotonic_regression  # slow to import

        weight = self.both.reshape(-1, self.both.shape[-1])
        floored = np.maximum(weight, weight.max() * 1e-30)  # the solver refuses empty steps
        rates = self.positive.reshape(weight.shape) / floored
        # Lifting each curve above the one before lets a single pass fit them all.
        rates += 2.0 * np.arange(len(weight))[:, None]
        fit = isotonic_regression(rates.ravel(), weights=floored.ravel())
        curve = fit.blocks[:-1] // weight.shape[1]
        fitted = fit.x[fit.blocks[:-1]] - 2.0 * curve
        errors = np.bincount(curve, fit.weights * fitted * (1 - fitted), len(weight))
        return ratio(errors, weight.sum(-1)).reshape(self.both.shape[:-1])
