"""Stored figures as intervals and estimates again."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from forwhom.inference.contrast import Contrast, contrast
from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval, t_for, z_for
from forwhom.inference.significance import student
from forwhom.results.index import Index, Record
from forwhom.tallies.mass import ratio

BEST = {"zero": 0.0, "one": 1.0}
"""By direction, for the figures that can be off either way."""
CASES_PER_FREEDOM = 4
"""Student's tails at so few degrees of freedom keep a small group's test cautious at Holm's levels."""


def interval_of(index: Index, record: Record) -> Interval:
    """A count or the share scored is exact. Any other figure is unbounded on a side where it has no bound."""
    value = record["value"]
    if index.definitions[record["metric"]]["interval"] == "none":
        return Interval(value, value, value)
    return bounded(value, record["low"], record["high"])


def bounded(value: float, low: float | None, high: float | None) -> Interval:
    return Interval(value, -math.inf if low is None else low, math.inf if high is None else high)


def own_records(index: Index) -> list[Record]:
    """The audited model's metrics, over all folds and periods together."""
    model = index.model["model"]
    return [
        one
        for one in index.table("metrics")
        if one["model"] == model
        and one.get("fold") is None
        and "period" not in one
        and not index.is_outside(one["group"])
    ]


def _cluster_freedom(index: Index) -> float:
    return index.results["data"].get("clusters", math.inf) - 1


def clusters_in_effect(index: Index, record: Record) -> float:
    """A few of them may carry a figure. Its interval then exceeds its standard error by Student's factor for so few."""
    most = _cluster_freedom(index)
    if math.isinf(most) or not record.get("se") or None in (record["low"], record["high"]):
        return most + 1
    estimates, confidence = _estimates(index, [record]), index.config["confidence"]
    reach = (record["high"] - record["low"]) / 2
    if estimates.test == "rates":
        variance = record["value"] * (1 - record["value"]) / np.min(np.asarray(estimates.size))
        reach = z_for(confidence) * math.sqrt(variance)
    freedoms = np.geomspace(max(most, 1), 1, 100)
    return float(np.interp(reach / record["se"], t_for(confidence, freedoms), freedoms)) + 1


def unpaired(now: Index, records: Sequence[Record], then: Index, earlier: Sequence[Record]) -> Contrast:
    """One metric's records minus the earlier ones, as if they shared no case."""
    first, second = _estimates(now, records), _estimates(then, earlier)
    with np.errstate(invalid="ignore"):  # an interval may be unbounded
        found = contrast(first, second)
        # Saved intervals allow for few clusters at one level alone, and a test must do so in its tails too.
        freedom = np.min(
            [
                [clusters_in_effect(side, one) - 1 for one in own]
                for side, own in ((now, records), (then, earlier))
            ],
            0,
        )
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
