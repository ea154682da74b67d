"""Each model's tally along each axis."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial, reduce
from operator import add
from typing import Any

import numpy as np

from forwhom.config.schema import Config
from forwhom.dataset.rows import Batch
from forwhom.engine.axes import Axis, crossed
from forwhom.engine.binning import SHARED_BINS, Binning, in_outline
from forwhom.engine.passes import Passes, along, in_blocks
from forwhom.engine.thresholds import histogram_bins, sweep_thresholds
from forwhom.immutable import immutable
from forwhom.inference.curves import COARSE, COARSE_SCORES
from forwhom.inference.estimators import TRUTH
from forwhom.inference.labels import entry_influences, influence_of_rows
from forwhom.metrics.record import ColumnMean, Explained, Mean, Metric, OfLabels
from forwhom.metrics.rows import Rows
from forwhom.progress import stage
from forwhom.results.records import ModelRecord
from forwhom.tallies.counts import Counts, Placement
from forwhom.tallies.mass import Floats, Mass, blocks, ratio
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import Scores
from forwhom.tallies.tally import Tally

MOST_ERROR = 1e-4
OUTLINE_STEPS = (14_000, 28_000, 112_000)
"""Tried in turn, until the error is small enough."""
MOST_CROSSED_ENTRIES = 2**20
COARSE_BINS = 24

Job = tuple[int, int]
"""The positions of a model and of an axis."""


@immutable
class Tallied:
    tallies: dict[Job, Tally]
    thresholds: list[Callable[[int], Floats]]
    """By model: those of the sweeps, for a position among a tally's scores."""
    shared_edges: Sequence[Floats] = ()
    """By model, if scores were binned: edges, spread through all of them, that every cell's bins have."""
    binning_error: float = 0.0
    """How far a figure that depends on the order of the scores may be off."""


def tally_all(
    passes: Passes,
    axes: Sequence[Axis],
    models: Sequence[ModelRecord],
    metrics: Sequence[Sequence[Metric]],
    config: Config,
) -> Tallied:
    """`metrics` are each model's. Only the first model is tallied in strata."""
    jobs = [
        (model, at)
        for model in range(len(models))
        for at, axis in enumerate(axes)
        if axis.cells and not (model and axis.role == "stratum")
    ]
    for steps in OUTLINE_STEPS:
        found = _tallied(
            replace(passes, batches=passes.batches.map(_as_new)), jobs, axes, models, metrics, config, steps
        )
        if found.binning_error <= MOST_ERROR:
            break
    _look_again(passes, found.tallies, axes, metrics, bool(passes.buckets and config.outcome_columns))
    return found


def _as_new(batch: Batch) -> Batch:
    """What its rows work out for the pass then goes with it."""
    return batch.take(slice(None))


def counted(rows: Rows, placement: Placement, metrics: Sequence[Metric]) -> Tally:
    """The tables and means. It goes block by block, so that no per-row quantity is held for all rows."""
    with_blanks = {one.key for one in metrics if isinstance(one, ColumnMean)}

    def of_block(block: slice) -> Tally:
        own, where = rows.take(block), placement.take(block)
        values = {one.key: one.per_row(own) for one in metrics if isinstance(one, Mean) and not one.root_of}
        if any(isinstance(one, Explained) for one in metrics):
            values[TRUTH] = np.asarray(own.truth)
        return Tally(
            {name: Counts.of(codes, shape, where) for name, (codes, shape) in own.tables().items()},
            {
                key: (of_known if key in with_blanks else Moments.of)(one, where)
                for key, one in values.items()
            },
        )

    return reduce(
        add, map(of_block, blocks(len(rows), 4 * _entries(rows, placement.cells, placement.buckets)))
    )


def of_known(values: Floats, rows: Placement) -> Moments:
    known = np.flatnonzero(~np.isnan(values))
    return Moments.of(values[known], rows.take(known))


def _entries(rows: Rows, cells: int, buckets: int) -> int:
    return cells * max(buckets, 1) * max(len(rows.model["classes"]), 2) ** 2


def _counted_along(
    axes: dict[int, Axis], metrics: Sequence[Metric], buckets: int, batch: Batch, model: int
) -> dict[int, Tally]:
    rows = batch.models[model]
    if crossing := crossed(axes.values(), MOST_CROSSED_ENTRIES / _entries(rows, 1, buckets)):
        found = counted(rows, along(batch, crossing, buckets), metrics)
        return {at: found.pooled(axis.cells_of(crossing), axis.cells) for at, axis in axes.items()}
    return {
        at: counted(rows, along(batch, axis, buckets), () if axis.role == "stratum" else metrics)[
            : axis.cells
        ]
        for at, axis in axes.items()
    }


def _scores(axes: Sequence[Axis], batch: Batch, job: Job) -> tuple[Scores, ...]:
    rows, axis = batch.models[job[0]], axes[job[1]]
    placement = along(batch, axis)
    order = rows.order if rows.mass else None
    return tuple(
        Scores.of(*claim, placement, axis.cells, None if at else order)
        for at, claim in enumerate(rows.claims())
    )


def _tallied(
    passes: Passes,
    jobs: list[Job],
    axes: Sequence[Axis],
    models: Sequence[ModelRecord],
    metrics: Sequence[Sequence[Metric]],
    config: Config,
    steps: int,
) -> Tallied:
    """One pass, unless the scores proved too many to keep. Then a second counts them in fine bins."""
    scored = [job for job in jobs if models[job[0]]["score_is"] and axes[job[1]].role != "stratum"]
    buckets = passes.buckets

    def summarise(batch: Batch, job: int | Job) -> Any:
        if isinstance(job, tuple):
            return _scores(axes, batch, job)
        return _counted_along(
            {at: axes[at] for model, at in jobs if model == job}, metrics[job], buckets, batch, job
        )

    stage("Tallying")
    everything: list[int | Job] = [*range(len(models)), *scored]
    found = passes.total(
        everything, summarise, lambda job, one: in_outline(one, steps) if isinstance(job, tuple) else one
    )
    scores: dict[Job, tuple[Scores, ...]] = {job: found.pop(job) for job in scored}
    thresholds: Any = [
        cache(partial(_thresholds, scores.get((at, 0), ()), int(found[at][0].sizes[0]), model, config))
        for at, model in enumerate(models)
    ]
    shared, error = [], 0.0
    if any(side.is_outline for own in scores.values() for one in own for side in one.sides):
        stage("Tallying the scores in fine bins")
        shared = [
            _shared_edges(scores[at, 0][0], model) if model["score_is"] else np.empty(0)
            for at, model in enumerate(models)
        ]
        binning = Binning.of(scores, steps, shared, thresholds)
        scores, error = binning.finished(
            passes.total(scored, partial(_scores, axes), binning.condensed), models
        )
    tallies = {job: replace(found[job[0]][job[1]], scores=scores.get(job, ())) for job in jobs}
    return Tallied(tallies, thresholds, shared, error)


def _thresholds(scores: Sequence[Scores], size: int, model: ModelRecord, config: Config, at: int) -> Floats:
    return sweep_thresholds(scores[at], size, model, config)


def _shared_edges(outline: Scores, model: ModelRecord) -> Floats:
    return np.union1d(outline.shared_edges(SHARED_BINS), histogram_bins(outline, model)[0])


def _look_again(
    passes: Passes,
    tallies: dict[Job, Tally],
    axes: Sequence[Axis],
    metrics: Sequence[Sequence[Metric]],
    is_clustered: bool,
) -> None:
    """Adds what can only be tallied once the rest is known for all the rows."""
    buckets = passes.buckets
    explained = [[one for one in own if isinstance(one, Explained)] for own in metrics]
    edges = {
        model: [one.shared_edges(COARSE_BINS)[1:] for one in tally.scores]
        for (model, at), tally in tallies.items()
        if not at and is_clustered
    }
    of_labels = {
        job: {one.key: entry_influences(one, tally) for one in metrics[job[0]] if isinstance(one, OfLabels)}
        for job, tally in tallies.items()
    }
    means = {
        job: tally.means
        for job, tally in tallies.items()
        if axes[job[1]].role != "stratum" and (explained[job[0]] or of_labels[job] or edges.get(job[0]))
    }

    def of_block(job: Job, batch: Batch) -> Tally:
        rows, placement = batch.models[job[0]], along(batch, axes[job[1]], buckets)
        tables = {
            coarse_name(COARSE, at): Counts.of(
                [happened.view(np.int8), bin_of(scores, own)], (2, len(own) + 1), placement
            )
            for at, ((happened, scores), own) in enumerate(
                zip(rows.claims(), edges.get(job[0], ()), strict=False)
            )
        }
        influences = {
            one.key: Moments.of(_on_log_ratio(one, rows, placement, means[job]), placement)
            for one in explained[job[0]]
        }
        for key, entries in of_labels[job].items():
            influences[key] = Moments.of(influence_of_rows(entries, rows, placement), placement)
        return Tally(tables, influences)[: axes[job[1]].cells]

    def summarise(batch: Batch, job: Job) -> Tally:
        bins = 2 * COARSE_BINS * len(edges.get(job[0], ())) + 1
        return in_blocks(partial(of_block, job), batch, axes[job[1]].cells * max(buckets, 1) * bins)

    for job, more in passes.total(list(means), summarise).items():
        tallies[job] += more
        if more.tables:
            scores = tallies[job].scores[0].bins(edges[job[0]][0]).score
            tallies[job].tables[COARSE_SCORES] = Counts(Mass.of(scores))


def coarse_name(name: str, position: int) -> str:
    """By position among a tally's scores."""
    return f"{name} {position}" if position else name


def bin_of(scores: Floats, edges: Floats) -> Any:
    """A score on an edge belongs to the bin above it."""
    if len(edges) > 2 * COARSE_BINS:
        return np.searchsorted(edges, scores, "right")
    codes = np.zeros(len(scores), np.uint8)
    for edge in edges:  # quicker than a binary search among so few
        codes += scores >= edge
    return codes


def _on_log_ratio(metric: Explained, rows: Rows, placement: Placement, means: dict[str, Moments]) -> Floats:
    """Each row's influence on the logarithm of the mean loss over the truth's variance."""
    truth = means[TRUTH]
    mean, per_variance, per_loss = (
        one.take(placement.cell, mode="clip")
        for one in (truth.mean, ratio(1, truth.variance, 0), ratio(1, means[metric.loss.key].mean, 0))
    )
    return metric.loss.per_row(rows) * per_loss - (np.asarray(rows.truth) - mean) ** 2 * per_variance  # type: ignore[no-any-return]
