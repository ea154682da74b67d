"""Stored figures as intervals and estimates again."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from forwhom.inference.contrast import Contrast, contrast
from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval, t_for, z_for
from forwhom.inference.significance import student
from forwhom.results.index import Index, Record
from forwhom.tallies.mass import Floats, ratio

BEST = {"zero": 0.0, "one": 1.0}
"""By direction, for the figures that can be off either way."""
CASES_PER_FREEDOM = 4
"""Fewer degrees of freedom than cases keep a small group's test cautious in the far tails that Holm's method uses."""


def interval_of(index: Index, record: Record) -> Interval:
    """A count or the share scored is exact. Any other figure is unbounded on a side where it has no bound."""
    value = record["value"]
    if index.definitions[record["metric"]]["interval"] == "none":
        return Interval(value, value, value)
    return bounded(value, record["low"], record["high"])


def bounded(value: float, low: float | None, high: float | None) -> Interval:
    return Interval(value, -math.inf if low is None else low, math.inf if high is None else high)


def own_records(index: Index, records: Iterable[Record]) -> list[Record]:
    """Those of the audited model, over all folds and periods together."""
    model = index.model["model"]
    return [
        one
        for one in records
        if one["model"] == model
        and one.get("fold") is None
        and "period" not in one
        and not (one["group"] and index.is_outside(one["group"]))
    ]


def clusters_in_effect(index: Index, records: Sequence[Record]) -> Floats:
    """How many clusters carry each figure of one metric.

    It is read back from the interval, whose half-width is the standard error times Student's factor for that many.
    """
    clusters, confidence = index.results["data"].get("clusters", math.inf), index.config["confidence"]
    if math.isinf(clusters):
        return np.full(len(records), clusters)
    estimates = _estimates(index, records)
    low, high, se = np.array([(one["low"], one["high"], one.get("se") or None) for one in records], float).T
    reach = (high - low) / 2
    if estimates.test == "rates":
        variance = ratio(estimates.value * (1 - estimates.value), np.min(np.asarray(estimates.size), -1))
        reach = np.where(np.isnan(reach), np.nan, z_for(confidence) * np.sqrt(variance))
    found = np.interp(reach / se, *_student_factors(confidence, clusters)) + 1
    return np.where(np.isnan(found), clusters, found)


@cache
def _student_factors(confidence: float, clusters: int) -> tuple[Floats, Floats]:
    """Rising, with their degrees of freedom."""
    freedoms = np.geomspace(max(clusters - 1, 1), 1, 100)
    return t_for(confidence, freedoms), freedoms


def unpaired(now: Index, records: Sequence[Record], then: Index, earlier: Sequence[Record]) -> Contrast:
    """One metric's records minus the earlier ones, as if they shared no case."""
    first, second = _estimates(now, records), _estimates(then, earlier)
    with np.errstate(invalid="ignore"):  # an interval may be unbounded
        found = contrast(first, second)
        # Saved intervals allow for few clusters at one level alone, and a test must do so in its tails too.
        freedom = np.minimum(clusters_in_effect(now, records), clusters_in_effect(then, earlier)) - 1
        if first.test != "rates":
            freedom = np.minimum(freedom, np.maximum(np.minimum(first.n, second.n) / CASES_PER_FREEDOM, 1))
        value, low, high = found.difference
        se = np.where(value > 0, value - low, high - value) / t_for(first.confidence, freedom)
        return replace(
            found, p_value=np.fmax(found.p_value, student(value, se, freedom) * (freedom < np.inf))
        )


def _estimates(index: Index, records: Sequence[Record]) -> Estimates:
    """Their intervals already allow for weights and clusters, so their precision is read from those."""
    confidence, z = index.config["confidence"], z_for(index.config["confidence"])
    value, low, high = np.array([interval_of(index, one) for one in records], np.float64).T
    n = np.array([one["n"] or 0 for one in records], np.float64)
    found = Estimates(value, n, confidence, lambda _, at: Interval(None, low[at], high[at]))
    if index.definitions[records[0]["metric"]]["interval"] != "wilson":
        se = np.minimum(value - low, high - value) / z
        return replace(found, independent_se=np.where(np.isfinite(se), se, 1e30), size=n)
    # The number of plain cases whose Wilson's interval has these ends.
    size = np.minimum(*(ratio(z**2 * end * (1 - end), (value - end) ** 2, np.inf) for end in (low, high)))
    size = np.minimum(size, n)
    is_plain = "cluster" not in index.results["data"] and all("k" in one for one in records)
    return replace(found, test="rates", size=np.stack([size, size], -1), is_plain=is_plain)
