"""Estimates and arrays as plain JSON values."""

import math
from typing import Any

import numpy as np

from forwhom.inference.estimates import Estimate
from forwhom.results.records import Figure
from forwhom.tallies.mass import Floats


def number(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def numbers(values: Floats) -> list[Any]:
    return np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload,no-any-return]


def figure(estimate: Estimate) -> Figure:
    found = Figure(
        value=number(estimate.value),
        low=number(estimate.low),
        high=number(estimate.high),
        se=number(estimate.se),
        n=None if math.isnan(estimate.n) else round(estimate.n),
        undefined=estimate.undefined,
    )
    if not math.isnan(estimate.k):
        found["k"] = round(estimate.k)
    if not math.isnan(estimate.chance):
        found["chance"] = estimate.chance
    return found
