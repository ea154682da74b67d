"""Runs a task's tally and estimates over all rows and over each group."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np

from forwhom.analyses.grouping import Partition, rows_by_code
from forwhom.analyses.study import CrossTable, Group, Grouping, Study, measured
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset, Rows
from forwhom.results.records import GroupKey
from forwhom.tallies.mass import cross_tabulate
from forwhom.tallies.tally import Tally
from forwhom.tasks.record import Task

MOST_THREADS = 4
ROWS_PER_THREAD = 100_000
MOST_CROSSED_CELLS = 2500


def study_model(
    task: Task, config: Config, dataset: Dataset, partitions: list[Partition], position: int
) -> Study:
    rows = dataset.models[position]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS, len(rows) // ROWS_PER_THREAD + 1)) as pool:
        whole = pool.submit(task.tally, rows)
        by_partition = list(pool.map(lambda partition: _tallies(task, rows, partition), partitions))
        scorecard = task.scorecard(config, rows, whole.result())

        def measure(key: GroupKey, tally: Tally) -> Group:
            return measured(key, tally, scorecard, config.confidence)

        overall = pool.submit(measure, {}, whole.result())
        folds = {
            name: pool.submit(measure, {}, tally)
            for name, tally in _fold_tallies(task, dataset, rows).items()
            if tally.size >= config.min_group_size
        }
        groupings = []
        for partition, tallies in zip(partitions, by_partition, strict=True):
            groups = list(
                pool.map(measure, (partition.groups[code]["group"] for code in tallies), tallies.values())
            )
            groupings.append(
                Grouping(
                    columns=tuple(partition.record["columns"]),
                    groups=groups,
                    withheld=[group for group in partition.groups.values() if group["withheld"]],
                    reference=next(
                        (group for group in groups if group.key == partition.record["reference"]), None
                    ),
                )
            )
    return Study(
        config,
        rows.model,
        scorecard,
        overall.result(),
        groupings,
        cross_tables={} if position else _cross_tables(task, dataset, whole.result()),
        training=task.tally(dataset.training[position]) if dataset.training else None,
        folds={name: fold.result() for name, fold in folds.items()},
    )


def _tallies(task: Task, rows: Rows, partition: Partition) -> dict[int, Tally]:
    return {code: task.tally(rows.take(index)) for code, index in partition.shown_rows().items()}


def _fold_tallies(task: Task, dataset: Dataset, rows: Rows) -> dict[str, Tally]:
    if dataset.folds is None:
        return {}
    named = zip(dataset.folds.names, rows_by_code(dataset.folds.codes), strict=True)
    return {name: task.tally(rows.take(index)) for name, index in named}


def _cross_tables(task: Task, dataset: Dataset, overall: Tally) -> dict[tuple[str, str], CrossTable]:
    rows, tables = dataset.models[0], {}
    cells = task.watched_cells(rows, overall)
    for (first, own), (second, other) in combinations(dataset.groups.items(), 2):
        shape = len(own.names), len(other.names)
        if cells and math.prod(shape) <= MOST_CROSSED_CELLS:
            counts = cross_tabulate([own.codes, other.codes, *cells], (*shape, 2, 2), rows.mass)
            tables[first, second] = CrossTable(own.names, counts)
            tables[second, first] = CrossTable(
                other.names, counts.map(lambda layer: np.swapaxes(layer, 0, 1))
            )
    return tables
