"""One model's estimates, overall and in each group, as the analyses see them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from forwhom.analyses.grouping import Partition, shown_groups
from forwhom.analyses.passes import EVERYONE, GroupId, thread_pool
from forwhom.analyses.study import CrossTable, Group, Grouping, Study, measured
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset
from forwhom.results.records import GroupKey, GroupRecord
from forwhom.tallies.tally import Tally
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
        if (FOLD, code) in tallies
        and tallies[FOLD, code].size >= config.min_group_size
        and code not in dataset.hidden_folds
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
        [_grouping(partition, groups, tallies) for partition in partitions],
        thresholds=tallied.thresholds[position],
        shared_edges=tallied.shared_edges[position] if tallied.shared_edges else None,
        cross_tables={} if position else _cross_tables(config, dataset, partitions, tallied),
        training=tallies.get(TRAINING),
        folds={name: groups[group] for name, group in folds.items()},
    )


def _grouping(
    partition: Partition, groups: Mapping[GroupId, Group], tallies: Mapping[GroupId, Tally]
) -> Grouping:
    records: dict[GroupId, GroupRecord] = {
        (partition.columns, code): record for code, record in partition.groups.items()
    }
    shown = [replace(groups[one], is_named="is_unknown" not in records[one]) for one in partition.shown]
    return Grouping(
        columns=partition.columns,
        groups=shown,
        withheld=[group for group in records.values() if group["withheld"]],
        reference=next((group for group in shown if group.key == partition.record["reference"]), None),
        neighbours=[
            tallies[one]
            for one, record in records.items()
            if record["withheld"] and one in tallies and "is_unknown" not in record
        ],
    )


def _cross_tables(
    config: Config, dataset: Dataset, partitions: Sequence[Partition], tallied: Tallied
) -> dict[tuple[str, str], CrossTable]:
    """A cell that is small or withheld is emptied: a gap within it would give its rate away."""
    tables = {}
    for (first, second), counts in tallied.crossed.items():
        is_shown = counts.cases.sum((2, 3)) >= config.min_group_size
        for partition in (one for one in partitions if {*one.columns} <= {first, second}):
            hidden = np.zeros(partition.shape, bool)
            hidden.flat[[code for code, group in partition.groups.items() if group["withheld"]]] = True
            is_shown &= ~(hidden.reshape(len(hidden), -1) if partition.columns[0] == first else hidden.T)
        counts = counts.map(lambda layer, is_shown=is_shown: layer * is_shown[..., None, None])  # type: ignore[misc]
        names = dataset.groups[first].names, dataset.groups[second].names
        tables[first, second] = CrossTable(*names, counts)
        tables[second, first] = CrossTable(*names[::-1], counts.map(lambda layer: np.swapaxes(layer, 0, 1)))
    return tables
