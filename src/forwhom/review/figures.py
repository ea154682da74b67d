"""Stored figures as intervals again."""

import math

from forwhom.inference.intervals import Interval
from forwhom.results.index import Index, Record

BEST = {"zero": 0.0, "one": 1.0}
"""By direction, for the figures that can be off either way."""


def interval_of(index: Index, record: Record) -> Interval:
    """A count or the share scored is exact. Any other figure is unbounded on a side where it has no bound."""
    value, low, high = record["value"], record["low"], record["high"]
    if index.definitions[record["metric"]]["interval"] == "none":
        return Interval(value, value, value)
    return Interval(value, -math.inf if low is None else low, math.inf if high is None else high)


def own_records(index: Index) -> list[Record]:
    """The audited model's metrics, over all folds together."""
    model = index.model["model"]
    return [one for one in index.table("metrics") if one["model"] == model and one.get("fold") is None]
