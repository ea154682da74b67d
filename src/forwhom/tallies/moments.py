"""The mean of a per-row quantity, with the centred sums that its interval needs."""

from dataclasses import dataclass

import numpy as np

from forwhom.tallies.mass import Floats, Mass


@dataclass(frozen=True)
class Moments:
    mass: Mass
    mean: float
    squared_deviations: float
    cubed_deviations: float

    @staticmethod
    def of(values: Floats, rows: Mass | None) -> "Moments":
        mass = Mass.of(values.size) if rows is None else rows.sum()
        if not mass.weight:
            return Moments(mass, 0.0, 0.0, 0.0)
        mean = float((values if rows is None else values * rows.weight).sum() / mass.weight)
        deviations = values - mean
        powers = deviations * deviations
        if rows is not None:
            powers *= rows.weight
        squared = float(powers.sum())
        powers *= deviations
        return Moments(mass, mean, squared, float(powers.sum()))

    @property
    def variance(self) -> float:
        return max(self.squared_deviations, 0.0) / float(self.mass.weight)

    @property
    def skewness(self) -> float:
        scale = self.variance**1.5
        return self.cubed_deviations / float(self.mass.weight) / scale if scale else 0.0

    def part(self, share: float) -> "Moments":
        mass = self.mass.map(lambda layer: layer * share)
        return Moments(mass, self.mean, self.squared_deviations * share, self.cubed_deviations * share)

    def __add__(self, other: "Moments") -> "Moments":
        """Pébay's pairwise update, which stays accurate when the mean dwarfs the spread."""
        mine, theirs = float(self.mass.weight), float(other.mass.weight)
        if not mine or not theirs:
            return self if mine else other
        total, shift = mine + theirs, other.mean - self.mean
        return Moments(
            self.mass + other.mass,
            self.mean + shift * theirs / total,
            self.squared_deviations + other.squared_deviations + shift**2 * mine * theirs / total,
            self.cubed_deviations
            + other.cubed_deviations
            + shift**3 * mine * theirs * (mine - theirs) / total**2
            + 3 * shift * (mine * other.squared_deviations - theirs * self.squared_deviations) / total,
        )

    def __sub__(self, other: "Moments") -> "Moments":
        negated = other.mass.map(np.negative)
        return self + Moments(negated, other.mean, -other.squared_deviations, -other.cubed_deviations)
