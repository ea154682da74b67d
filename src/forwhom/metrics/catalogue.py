"""Every metric that a module here defines, in the order of definition."""

from collections.abc import Collection, Iterator

from forwhom.metrics import (
    confusion,
    multiclass,
    multilabel,
    probability,
    ranking,
    regression,
    selection,
    validation,
)
from forwhom.metrics.record import Feature, Metric


def all_metrics() -> Iterator[Metric]:
    for module in (
        confusion,
        ranking,
        probability,
        validation,
        multiclass,
        multilabel,
        regression,
        selection,
    ):
        for value in vars(module).values():
            for metric in value if isinstance(value, tuple) else [value]:
                if isinstance(metric, Metric):
                    yield metric


def metrics_for(features: Collection[Feature], requested: Collection[str] = ()) -> list[Metric]:
    """Of two records with one key, the later replaces the earlier where both apply."""
    found = {
        one.key: one
        for one in all_metrics()
        if set(one.needs) <= set(features) and (one.key in requested or not one.is_on_request)
    }
    return list(found.values())
