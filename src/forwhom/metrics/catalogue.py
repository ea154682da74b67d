"""Every metric that a module here defines, in the order of definition."""

from collections.abc import Collection

from forwhom.metrics import confusion, multiclass, probability, ranking, regression, selection
from forwhom.metrics.record import Feature, Metric


def metrics_for(features: Collection[Feature]) -> list[Metric]:
    """Of two records with one key, the later replaces the earlier where both apply."""
    found: dict[str, Metric] = {}
    for module in (confusion, ranking, probability, multiclass, regression, selection):
        for value in vars(module).values():
            for metric in value if isinstance(value, tuple) else [value]:
                if isinstance(metric, Metric) and set(metric.needs) <= set(features):
                    found[metric.key] = metric
    return list(found.values())
