"""A task's tallies for every model: of all rows, of each group that may be shown, and of each fold."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from forwhom.analyses.grouping import Partition
from forwhom.analyses.passes import EVERYONE, Division, GroupId, Positions, by_group, everyone, rows_by_code
from forwhom.analyses.thresholds import sweep_thresholds
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset
from forwhom.data.rows import Batch, Rows
from forwhom.progress import stage
from forwhom.tallies.mass import Floats, Mass, cross_tabulate
from forwhom.tallies.scores import Scores
from forwhom.tallies.tally import Tally
from forwhom.tasks.binning import Binning, Tallies, in_outline, shared_edges
from forwhom.tasks.record import Cells, Task

FOLD = "fold"
TRAINING: GroupId = ("training", 0)
CROSSED: GroupId = ("crossed", 0)
MOST_CROSSED_CELLS = 2500
MOST_ERROR = 1e-4
OUTLINE_STEPS = (14_000, 28_000, 112_000)
"""Tried in turn, until the error is small enough."""

Crossed = dict[tuple[str, str], Mass]


@dataclass(frozen=True)
class Tallied:
    tallies: Tallies
    thresholds: list[list[Floats]]
    """Those of the sweeps, by model and position in `Tally.all_scores`."""
    crossed: Crossed
    """For each pair of group columns, the table that the audited model's watched rates read."""
    shared_edges: Sequence[Floats] = ()
    """By model, if scores were binned."""

    @property
    def error(self) -> float:
        return max(tally.binning_error for by_model in self.tallies.values() for tally in by_model)


def tally_all(task: Task, config: Config, dataset: Dataset, partitions: Sequence[Partition]) -> Tallied:
    divisions: list[Division] = [everyone, *(partition.tallied_rows for partition in partitions), _folds]
    for steps in OUTLINE_STEPS:
        found = _tallied(task, config, dataset, divisions, steps)
        if found.error <= MOST_ERROR:
            break
    if revisit := task.revisit:
        tallies = found.tallies

        def again(batch: Batch, group: GroupId, positions: Positions) -> list[Tally]:
            pairs = zip(batch.models, tallies[group], strict=True)
            return [revisit(rows.take(positions), tally) for rows, tally in pairs]

        for group, extras in by_group(dataset.batches, divisions, again).items():
            tallies[group] = list(map(Tally.completed, tallies[group], extras))
    model, overall = dataset.census.models[0], found.tallies[EVERYONE][0]
    if not task.watched_cells(model, None) and (cells := task.watched_cells(model, overall)):
        found = replace(found, crossed=dataset.batches.total(partial(_crossed, _shapes(dataset), cells)))
    return found


def _tallied(task: Task, config: Config, dataset: Dataset, divisions: list[Division], steps: int) -> Tallied:
    """One pass, unless the scores proved too many to keep. Then a second counts them in fine bins."""
    models = dataset.census.models
    cells, shapes = task.watched_cells(models[0], None), _shapes(dataset)

    def summarise(batch: Batch, group: GroupId, positions: Positions) -> Any:
        if group == CROSSED:
            return _crossed(shapes, cells, batch) if cells else {}
        return [task.tally(rows) for rows in _models(batch, group, positions)]

    def condense(group: GroupId, found: Any) -> Any:
        return found if group == CROSSED else [in_outline(one, steps) for one in found]

    stage("Tallying")
    tallies = by_group(
        dataset.batches, [*divisions, _training, lambda _: {CROSSED: None}], summarise, condense
    )
    crossed = tallies.pop(CROSSED)
    thresholds = [
        [sweep_thresholds(scores, overall.size, model, config) for scores in overall.all_scores]
        for model, overall in zip(models, tallies[EVERYONE], strict=True)
    ]
    if not any(one.is_outline for by_model in tallies.values() for one in by_model):
        return Tallied(tallies, thresholds, crossed)

    stage("Tallying the scores in fine bins")
    shared = [
        np.union1d(shared_edges(overall.scores, model), task.landmarks(dataset.rows_of(position), overall))
        for position, (model, overall) in enumerate(zip(models, tallies[EVERYONE], strict=True))
    ]
    binning = Binning.of(tallies, steps, shared, thresholds)

    def scores_of(batch: Batch, group: GroupId, positions: Positions) -> list[list[Scores]]:
        return [task.all_scores(rows) for rows in _models(batch, group, positions)]

    binning.finish(
        tallies, by_group(dataset.batches, [*divisions, _training], scores_of, binning.condensed), models
    )
    return Tallied(tallies, thresholds, crossed, shared)


def _models(batch: Batch, group: GroupId, positions: Positions) -> Iterator[Rows]:
    return (rows.take(positions) for rows in (batch.training if group == TRAINING else batch.models))


def _folds(batch: Batch) -> dict[GroupId, Positions]:
    by_code = {} if batch.folds is None else rows_by_code(batch.folds)
    return {(FOLD, code): positions for code, positions in by_code.items()}


def _training(batch: Batch) -> dict[GroupId, Positions]:
    return {TRAINING: None} if batch.training and len(batch.training[0]) else {}


def _shapes(dataset: Dataset) -> dict[tuple[str, str], tuple[int, int]]:
    pairs = combinations(dataset.groups.items(), 2)
    shapes = {(first, second): (len(own.names), len(other.names)) for (first, own), (second, other) in pairs}
    return {pair: shape for pair, shape in shapes.items() if math.prod(shape) <= MOST_CROSSED_CELLS}


def _crossed(shapes: dict[tuple[str, str], tuple[int, int]], cells: Cells, batch: Batch) -> Crossed:
    rows = batch.models[0]
    watched = cells(rows)
    return {
        pair: cross_tabulate([*(batch.codes[name] for name in pair), *watched], (*shape, 2, 2), rows.mass)
        for pair, shape in shapes.items()
    }
