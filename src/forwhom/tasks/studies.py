"""One model's estimates, overall and in each group, as the analyses see them."""

from collections.abc import Sequence

import numpy as np

from forwhom.analyses.grouping import Partition, shown_groups
from forwhom.analyses.passes import EVERYONE, GroupId, thread_pool
from forwhom.analyses.study import CrossTable, Group, Grouping, Study, measured
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset
from forwhom.results.records import GroupKey
from forwhom.tasks.record import Task
from forwhom.tasks.tallying import FOLD, TRAINING, Tallied


def study_model(
    task: Task,
    config: Config,
    dataset: Dataset,
    partitions: Sequence[Partition],
    tallied: Tallied,
    position: int,
) -> Study:
    model = dataset.census.models[position]
    tallies = {group: by_model[position] for group, by_model in tallied.tallies.items()}
    scorecard = task.scorecard(config, model, tallies[EVERYONE], dataset.rows_of(position))
    folds = {
        name: (FOLD, code)
        for code, name in enumerate(dataset.folds.names if dataset.folds else ())
        if (FOLD, code) in tallies and tallies[FOLD, code].size >= config.min_group_size
    }
    keys: dict[GroupId, GroupKey] = shown_groups(partitions) | {group: {} for group in folds.values()}

    def measure(group: GroupId) -> Group:
        return measured(keys[group], tallies[group], scorecard, config.confidence)

    with thread_pool(dataset.census.rows * (1 + len(partitions)) / len(keys)) as pool:
        groups = dict(zip(keys, pool.map(measure, keys), strict=True))
    return Study(
        config,
        model,
        scorecard,
        groups[EVERYONE],
        [_grouping(partition, [groups[group] for group in partition.shown]) for partition in partitions],
        thresholds=tallied.thresholds[position],
        shared_edges=tallied.shared_edges[position] if tallied.shared_edges else None,
        cross_tables={} if position else _cross_tables(dataset, tallied),
        training=tallies.get(TRAINING),
        folds={name: groups[group] for name, group in folds.items()},
    )


def _grouping(partition: Partition, groups: list[Group]) -> Grouping:
    return Grouping(
        columns=partition.columns,
        groups=groups,
        withheld=[group for group in partition.groups.values() if group["withheld"]],
        reference=next((group for group in groups if group.key == partition.record["reference"]), None),
    )


def _cross_tables(dataset: Dataset, tallied: Tallied) -> dict[tuple[str, str], CrossTable]:
    tables = {}
    for (first, second), counts in tallied.crossed.items():
        swapped = counts.map(lambda layer: np.swapaxes(layer, 0, 1))
        tables[first, second] = CrossTable(dataset.groups[first].names, counts)
        tables[second, first] = CrossTable(dataset.groups[second].names, swapped)
    return tables
