"""What there is to learn: features, outcomes and mass, row for row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forwhom.config.fit import Candidate, Estimator
from forwhom.fitting.estimators import predictions
from forwhom.fitting.features import Feature, encoded
from forwhom.tallies.mass import Floats, Integers, Mass, cross_tabulate

LEAST_WITH_TWINS = 0.8
"""The share of cases whose features another case has too, below which there is no noise floor."""


def degree_of(candidate: Candidate) -> int:
    return int(candidate.get("degree") or 1)


@dataclass(frozen=True)
class Problem:
    estimator: Estimator
    features: list[Feature]
    truth: NDArray[Any]
    classes: int
    """Zero where the truth is a number."""
    mass: Mass
    cluster: Integers | None = None

    def take(self, index: NDArray[Any], cases: Floats | None = None) -> "Problem":
        """Some rows, or with `cases`, only that many of each row's cases."""
        mass = (
            self.mass[index] if cases is None else Mass.of(cases, (self.mass.weight / self.mass.cases)[index])
        )
        features = [feature.take(index) for feature in self.features]
        return Problem(
            self.estimator,
            features,
            self.truth[index],
            self.classes,
            mass,
            None if self.cluster is None else self.cluster[index],
        )

    @cached_property
    def target(self) -> Floats:
        """What a perfect model would predict. Of two classes, only the positive one counts."""
        if not self.classes:
            return self.truth[:, None]
        return np.eye(self.classes)[self.truth, int(self.classes == 2) :]

    def encoded(self, learnt: Floats, degree: int) -> tuple[Floats, Floats]:
        """Every row's features and weight, for a fit on this share of each row's cases."""
        weight = self.mass.weight * learnt
        weight *= (self.mass.cases * learnt).sum() / weight.sum()  # so that no penalty depends on their unit
        return encoded(self.features, weight, degree), weight

    def predict(self, candidate: Candidate, learnt: Floats) -> Floats:
        """Every row's prediction, having learnt from this share of each row's cases."""
        return self.predict_from(candidate, *self.encoded(learnt, degree_of(candidate)))

    def predict_from(self, candidate: Candidate, x: Floats, weight: Floats) -> Floats:
        return predictions(self.estimator, candidate, x, self.truth, weight, self.classes)

    def losses(self, predicted: Floats) -> Floats:
        """Each row's squared error, whose mean is the Brier score for classes."""
        losses: Floats = np.square(predicted[:, -self.target.shape[1] :] - self.target).sum(1)
        return losses

    def baseline_error(self) -> float:
        mean = np.average(self.target, axis=0, weights=self.mass.weight)
        return float(np.average(self.losses(mean[None]), weights=self.mass.weight))

    def noise_floor(self) -> float | None:
        """The spread of outcomes among cases with identical features, which no model of them can remove."""
        if self.cluster is not None:
            return None  # such cases would mostly be one person's, whose outcomes agree for that reason
        cell = np.zeros(len(self.truth), np.intp)
        for feature in self.features:
            codes = np.unique(feature.values, return_inverse=True)[1]
            cell = np.unique(cell * (codes.max() + 1) + codes, return_inverse=True)[1]
        sizes = cross_tabulate([cell], (int(cell.max()) + 1,), self.mass)
        twins = sizes.effective > 1 + 1e-9
        if sizes.weight[twins].sum() < LEAST_WITH_TWINS * sizes.weight.sum():
            return None
        sums = np.stack([np.bincount(cell, column * self.mass.weight) for column in self.target.T], axis=1)
        spread = np.bincount(cell, self.losses((sums / sizes.weight[:, None])[cell]) * self.mass.weight)
        unbiased = spread[twins] / (1 - 1 / sizes.effective[twins])
        return float(unbiased.sum() / sizes.weight[twins].sum())
