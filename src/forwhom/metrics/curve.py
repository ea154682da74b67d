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
        return np.cumsum(self.weight, -1) - self.weight / 2

    @cached_property
    def isotonic_brier(self) -> Floats:
        """The Brier score after the best order-preserving recalibration."""
        from scipy.optimize import isotonic_regression  # slow to import

        weight = self.both.reshape(-1, self.both.shape[-1])
        rates = ratio(self.positive.reshape(weight.shape), weight, empty=0)
        # Lifting each curve above the one before lets a single pass fit them all.
        lift = 2.0 * np.arange(len(weight))[:, None]
        rates += lift
        floor = weight.max() * 1e-30  # the solver refuses empty steps
        fitted = isotonic_regression(rates.ravel(), weights=np.maximum(weight, floor).ravel()).x
        fitted = fitted.reshape(weight.shape) - lift
        return ratio(inner(fitted * weight, 1 - fitted), weight.sum(-1)).reshape(self.both.shape[:-1])
