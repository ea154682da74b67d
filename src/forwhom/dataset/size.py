"""Refuses a multiclass audit that would not finish, before anything is tallied."""

import numpy as np

from forwhom.dataset.preparation import Dataset
from forwhom.errors import AuditError

MOST_CLASSES_BY_GROUPS = 50_000
"""Each class has its figures in each group."""
MOST_CONFUSION_CELLS = 25_000_000
"""Each group has its confusion matrix."""
CLUSTERS_TAKE = 5


def within_limits(dataset: Dataset) -> Dataset:
    census = dataset.census
    classes, models = len(census.models[0]["classes"]), len(census.models)
    groups = sum(int(np.count_nonzero(sizes)) for columns, sizes in census.sizes.items() if columns)
    groups += sum(len(levels.names) for levels in dataset.splits.values())
    cells = MOST_CONFUSION_CELLS // (CLUSTERS_TAKE if dataset.clusters else 1)
    most = min(MOST_CLASSES_BY_GROUPS // classes, cells // classes**2) // models
    if groups > most:
        given = [f"{classes:,} classes", *[f"{models} models"] * (models > 1)]
        given += [f"clusters by {dataset.clusters.column!r}"] if dataset.clusters else []
        raise AuditError(
            f"The audit has {groups:,} groups, counting intersections and folds, and with {' and '.join(given)} "
            f"the limit is {most:,}. Audit one group column at a time, or merge groups with `names` or `bins`."
        )
    return dataset
