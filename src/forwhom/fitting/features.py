"""Feature columns as numbers, and the encoding that each fit learns from its own training rows."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import PolynomialFeatures

from forwhom.columns.column import Column
from forwhom.dataset.groups import MOST_GROUPS, as_typed
from forwhom.dataset.quantities import quantity
from forwhom.errors import AuditError
from forwhom.results.records import MISSING_GROUP
from forwhom.tallies.mass import Flags, Floats, ratio

MOST_INDICATORS = 50


@dataclass(frozen=True)
class Feature:
    name: str
    values: NDArray[Any]
    """A quantity, with NaN where it is missing, or else codes of categories."""
    missing: Flags
    categories: int | None = None

    def take(self, index: NDArray[Any]) -> "Feature":
        return replace(self, values=self.values[index], missing=self.missing[index])


def read_feature(column: Column, is_categorical: bool) -> Feature:
    numbers = None if is_categorical else quantity(column)
    if numbers is not None:
        return Feature(column.name, numbers, np.isnan(numbers))
    if column.distinct_count > MOST_GROUPS:
        raise AuditError(
            f"{column.place} has {column.distinct_count:,} different values, and `fit` allows "
            f"{MOST_GROUPS:,} categories. If it is an identifier, remove it from `fit.features`."
        )
    found, codes = as_typed(column)
    is_missing = np.array([name == MISSING_GROUP for name in found.names])
    return Feature(column.name, codes, is_missing[codes], int((~is_missing).sum()))


def widest_encoding(features: list[Feature], degree: int) -> int:
    """The most columns that `encoded` can return."""
    quantities = sum(feature.categories is None for feature in features)
    indicators = (
        min((feature.categories or 0) + bool(feature.missing.any()), MOST_INDICATORS) for feature in features
    )
    return math.comb(quantities + degree, degree) - 1 + sum(indicators)


def encoded(features: list[Feature], weight: Floats, degree: int) -> Floats:
    """Every row as the estimator sees it. Rows of zero weight play no part in the encoding."""
    trains = weight > 0
    quantities = [feature for feature in features if feature.categories is None]
    columns = [_standardised(feature.values, weight) for feature in quantities]
    if columns and degree > 1:
        terms = PolynomialFeatures(degree, include_bias=False, order="F").fit_transform(np.array(columns).T)
        columns = [_standardised(term, weight) for term in terms.T]
    columns += [feature.missing for feature in quantities if feature.missing[trains].any()]  # type: ignore[misc]
    for feature in features:
        if feature.categories is not None:
            sizes = np.bincount(feature.values, weight)
            commonest = np.argsort(-sizes, kind="stable")[:MOST_INDICATORS]
            columns += [feature.values == code for code in np.sort(commonest) if sizes[code]]
    return np.stack(columns, axis=1, dtype=np.float64)


def _standardised(values: Floats, weight: Floats) -> Floats:
    """A missing value becomes the mean, and a column that never varies in training becomes zero."""
    known = ~np.isnan(values)
    weight = weight * known
    mean = ratio(np.where(known, values, 0) @ weight, weight.sum(), empty=0)
    centred = np.where(known, values - mean, 0)
    spread = float(np.sqrt(ratio((centred * weight) @ centred, weight.sum(), empty=0)))
    return centred / spread if spread > 1e-12 * abs(mean) else np.zeros(len(values))
