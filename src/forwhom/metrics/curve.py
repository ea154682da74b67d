"""Outcomes in score order, with the running sums that several formulas share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forwhom.tallies.mass import Floats, Integers, ratio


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
    exact_brier: Floats | None = None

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
        curve, _, weights, fitted = self._isotonic_blocks
        errors = np.bincount(curve, weights * fitted * (1 - fitted))
        return ratio(errors.reshape(self.both.shape[:-1]), self.totals.sum(-1))

    @property
    def isotonic(self) -> Floats:
        """That recalibration's probability at each step."""
        _, lengths, _, fitted = self._isotonic_blocks
        return np.repeat(fitted, lengths).reshape(self.both.shape)

    @cached_property
    def _isotonic_blocks(self) -> tuple[Integers, Integers, Floats, Floats]:
        """Each block's curve, length, weight and probability."""
        from scipy.optimize import isotonic_regression  # slow to import

        weight = self.both.reshape(-1, self.both.shape[-1])
        floored = np.maximum(weight, weight.max() * 1e-30)  # the solver refuses empty steps
        rates = self.positive.reshape(weight.shape) / floored
        # Lifting each curve above the one before lets a single pass fit them all.
        rates += 2.0 * np.arange(len(weight))[:, None]
        fit = isotonic_regression(rates.ravel(), weights=floored.ravel())
        curve = fit.blocks[:-1] // weight.shape[1]
        return curve, np.diff(fit.blocks), fit.weights, fit.x[fit.blocks[:-1]] - 2.0 * curve

    def mean_of(self, values: Floats) -> Floats:
        """Of a per-row value, given by outcome and step."""
        return ratio(inner(self.weight, values).sum(-1), self.totals.sum(-1))

    def influence_on_mean(self, values: Floats) -> Floats:
        return ratio(values - self.mean_of(values)[..., None, None], self.totals.sum(-1)[..., None, None])
