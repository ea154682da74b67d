"""The mean of a per-row quantity in each cell, with the centred sums that its interval needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from forwhom.tallies.counts import Placement, pooled
from forwhom.tallies.mass import Floats, Integers, Mass, ratio

ROUNDING = 1e-12


@dataclass(frozen=True)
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
        cell, mass = rows.cell.astype(np.intp, copy=False), rows.mass
        weights: list[Floats | None] = [mass.weight if mass else None]
        if mass and mass.is_weighted:
            weights += [mass.squares, mass.squares * ratio(mass.squares, mass.weight, 0)]
        layers = []
        for weight in weights:
            total = np.bincount(cell, weight, rows.cells)
            mean = ratio(
                np.bincount(cell, values if weight is None else values * weight, rows.cells), total, 0
            )
            deviations = values - mean.take(cell)
            powers = deviations * deviations if weight is None else deviations * deviations * weight
            squared = np.bincount(cell, powers, rows.cells)
            powers *= deviations
            layers.append([total, mean, squared, np.bincount(cell, powers, rows.cells)])
        sums = np.moveaxis(np.array(layers, np.float64), -1, 0)
        cases = np.bincount(cell, mass.cases, rows.cells) if mass and mass.is_weighted else sums[:, 0, 0]
        buckets: Any = [rows.by_bucket(), rows.by_bucket(values)]
        return Moments(cases.astype(np.float64), sums, None if rows.bucket is None else np.stack(buckets, -1))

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

    def pooled(self, into: Integers, count: int) -> "Moments":
        """Pébay's update, which stays accurate when the mean dwarfs the spread."""
        total, mean, squared, cubed = np.moveaxis(self.sums, -1, 0)
        cases = pooled(self.cases, into, count)
        totals = pooled(total, into, count) * (cases[:, None] > 0)
        means = ratio(pooled(total * mean, into, count), totals, 0)
        shift = mean - means.take(into, 0, mode="clip")
        deviations = squared + total * shift**2, cubed + 3 * shift * squared + total * shift**3
        sums = np.stack([totals, means, *(pooled(one, into, count) for one in deviations)], -1)
        return Moments(cases, sums, None if self.by_bucket is None else pooled(self.by_bucket, into, count))

    def __getitem__(self, cells: Any) -> "Moments":
        by_bucket = None if self.by_bucket is None else self.by_bucket[cells]
        return Moments(self.cases[cells], self.sums[cells], by_bucket)

    def __add__(self, other: "Moments") -> "Moments":
        both = Moments(np.append(self.cases, other.cases), np.concatenate([self.sums, other.sums]))
        found = both.pooled(np.tile(np.arange(len(self.cases)), 2), len(self.cases))
        if self.by_bucket is None or other.by_bucket is None:
            return found
        return Moments(found.cases, found.sums, self.by_bucket + other.by_bucket)

    def __sub__(self, other: "Moments") -> "Moments":
        return self + other.scaled(-1)
