"""The mean of a per-row quantity in each cell, with the centred sums that its interval needs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from forwhom.immutable import immutable
from forwhom.tallies.counts import Placement, pooled
from forwhom.tallies.mass import Floats, Integers, Mass, ratio, sums_between
from forwhom.tallies.sums import added

ROUNDING = 1e-12


@immutable
class Moments:
    cases: Floats
    sums: Floats
    """[cells, powers, 4]: the total weight, the mean, and the summed squared and cubed deviations from it.

    A weighted mean's variance needs these under the squared weights too, and its skewness under the cubed.
    """
    by_bucket: Floats | None = None
    """[cells, buckets, 2]: the weight, and the weighted sum."""

    @staticmethod
    def of(values: Floats, rows: Placement) -> "Moments":
        order, cuts, cases, weights = rows.sorted
        ordered, sums = np.asarray(values, np.float64).take(order), np.empty((rows.cells, len(weights), 4))
        for layer, (weight, total) in zip(sums.transpose(1, 2, 0), weights, strict=True):
            mean = ratio(sums_between(ordered if weight is None else ordered * weight, cuts), total, 0)
            deviations = mean.repeat(cuts[1:] - cuts[:-1])
            np.subtract(ordered, deviations, out=deviations)
            powers = deviations * deviations
            if weight is not None:
                powers *= weight
            layer[:3] = total, mean, sums_between(powers, cuts)
            layer[3] = sums_between(np.multiply(powers, deviations, out=powers), cuts)
        buckets: Any = [rows.bucket_weights, rows.by_bucket(values)]
        return Moments(cases, sums, None if rows.bucket is None else np.stack(buckets, -1))

    @staticmethod
    def of_all(values: Floats, mass: Mass | None = None) -> "Moments":
        return Moments.of(values, Placement(np.zeros(len(values), np.intp), 1, mass))

    @property
    def is_weighted(self) -> bool:
        return bool(self.sums.shape[1] > 1)

    @property
    def weight(self) -> Floats:
        return self.sums[:, 0, 0]

    @property
    def mean(self) -> Floats:
        return self.sums[:, 0, 1]

    @property
    def variance(self) -> Floats:
        """Of the values."""
        return ratio(self._about_the_mean(2, 0), self.weight)

    @property
    def variance_of_mean(self) -> Floats:
        """The sum of the rows' squared influence values."""
        return ratio(self._about_the_mean(2, 1), self.weight**2)

    @property
    def skewness_of_mean(self) -> Floats:
        return ratio(self._about_the_mean(3, 2), self._about_the_mean(2, 1) ** 1.5, 0)

    @property
    def evenly_weighted(self) -> Floats:
        """How many rows of equal weight would be as hard for a few to dominate."""
        return ratio(self.weight**2, self.sums[:, min(1, self.sums.shape[1] - 1), 0], 0)

    @property
    def carrying_the_variance(self) -> Floats:
        """The same for the variance of the mean, where weights count twice. It sets the degrees of freedom."""
        if not self.is_weighted:
            return self.weight
        _, squares, cubes = self.sums[:, :, 0].T
        return np.asarray(squares * ratio(squares, cubes, 0) ** 2)

    def _about_the_mean(self, order: int, power: int) -> Floats:
        total, mean, squared, cubed = self.sums[:, min(power, self.sums.shape[1] - 1)].T
        shift = mean - self.mean
        if order == 3:
            return np.asarray(cubed + 3 * shift * squared + total * shift**3)
        squared = squared + total * shift**2
        return np.where(squared > total * (ROUNDING * self.mean) ** 2, squared, 0)

    def scaled(self, factor: float) -> "Moments":
        """As if there were that many times the cases."""
        sums = self.sums * np.array([factor, 1, factor, factor])
        return Moments(self.cases * factor, sums, None if self.by_bucket is None else self.by_bucket * factor)

    def shifted(self, amounts: Floats) -> "Moments":
        """With an amount added to the values of each cell."""
        by_bucket = self.by_bucket
        if by_bucket is not None:
            by_bucket = by_bucket + by_bucket[..., :1] * (amounts[:, None, None] * [0, 1])
        return Moments(self.cases, self.sums + amounts[:, None, None] * [0, 1, 0, 0], by_bucket)

    def pooled(self, into: Integers, count: int) -> "Moments":
        by_bucket = None if self.by_bucket is None else pooled(self.by_bucket, into, count)
        parts = self.cases, self.sums, partial(pooled, into=into, count=count)
        return _merged(*parts, lambda means: means.take(into, 0, mode="clip"), by_bucket)

    def __getitem__(self, cells: Any) -> "Moments":
        by_bucket = None if self.by_bucket is None else self.by_bucket[cells]
        return Moments(self.cases[cells], self.sums[cells], by_bucket)

    def __add__(self, other: "Moments") -> "Moments":
        parts = np.array([self.cases, other.cases]), np.array([self.sums, other.sums])
        return _merged(
            *parts, lambda both: both[0] + both[1], np.asarray, added(self.by_bucket, other.by_bucket)
        )

    def __sub__(self, other: "Moments") -> "Moments":
        return self + other.scaled(-1)


def _merged(
    cases: Floats,
    sums: Floats,
    add_up: Callable[[Floats], Floats],
    to_parts: Callable[[Floats], Floats],
    by_bucket: Floats | None,
) -> Moments:
    """Pébay's update, which stays accurate when the mean dwarfs the spread."""
    total, mean, squared, cubed = (sums[..., at] for at in range(4))
    cases = add_up(cases)
    totals = add_up(total) * (cases[:, None] > 0)
    means = ratio(add_up(total * mean), totals, 0)
    shift = mean - to_parts(means)
    deviations = squared + total * shift**2, cubed + shift * (3 * squared + total * shift**2)
    return Moments(cases, np.stack([totals, means, *map(add_up, deviations)], -1), by_bucket)
