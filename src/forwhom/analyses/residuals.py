"""Where a regression's errors lie. One pass finds the bins and a second fills them, so that no row is embedded."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from forwhom.analyses.distributions import histogram_records
from forwhom.analyses.figures import figures, records, repeated
from forwhom.dataset.rows import Batch
from forwhom.engine.axes import ALL
from forwhom.engine.binning import in_outline
from forwhom.engine.passes import along, in_blocks
from forwhom.engine.study import FEW_CASES, Study
from forwhom.engine.thresholds import round_edges
from forwhom.inference.means import of_mean
from forwhom.metrics.regression import MAPE, MSE
from forwhom.metrics.rows import Rows
from forwhom.results.records import CellRecord, ConcentrationRecord, Tables
from forwhom.tallies.counts import Counts
from forwhom.tallies.distribution import Distribution
from forwhom.tallies.mass import Floats, Integers, Mass
from forwhom.tallies.moments import Moments
from forwhom.tallies.outlines import outlined
from forwhom.tallies.scores import Scores, runs

GRID_BINS = 24
RANGE_BINS = 8
OUTLINE_STEPS = 10_000
FEW = 0.01
"""The share of cases that count as a few."""
CONCENTRATED = (MSE, MAPE)
RANKS: tuple[Callable[[Rows], Floats], ...] = (
    lambda rows: -np.abs(rows.error),
    lambda rows: np.abs(np.asarray(rows.truth)),
)
"""Lowest for the worst errors, and for the true values nearest zero."""


def residuals(studies: list[Study]) -> Tables:
    """Of all rows for every model, on the audited model's bins, and by group for that model alone."""
    audited, name = studies[0], studies[0].model["model"]
    values, errors, *ranks = audited.passes.total(
        range(4), _spread, lambda _, one: outlined(one, OUTLINE_STEPS)
    ).values()
    value_edges, error_edges = (
        round_edges(one.quantiles(np.array([0.002, 0.998])), GRID_BINS) for one in (values, errors)
    )
    few_end_at = [float(rank.quantiles(np.array([FEW]))[0]) for rank in ranks]
    del values, errors, ranks

    def summarise(batch: Batch) -> list[Any]:
        rows, placement = batch.models[0], along(batch, ALL)
        predicted = _binned(rows.prediction, value_edges)
        grids = [
            Counts.of(
                [predicted, _binned(own, edges)], (len(value_edges) - 1, len(edges) - 1), placement
            ).mass[0]
            for own, edges in ((rows.truth, value_edges), (rows.error, error_edges))
        ]
        thirds = (
            placement.within((rank >= end).view(np.int8) + (rank > end), 3)
            for rank, end in zip((rank(rows) for rank in RANKS), few_end_at, strict=True)
        )
        return [
            *grids,
            *(
                Moments.of(metric.per_row(rows), one)
                for metric, one in zip(CONCENTRATED, thirds, strict=True)
            ),
        ]

    by_actual, by_error, *few = audited.passes.summed(summarise)
    tables: Any = {
        "cells": [
            *_cells(name, "actual", by_actual, value_edges, value_edges),
            *_cells(name, "error", by_error, value_edges, error_edges),
        ],
        "concentration": [
            _concentration(name, metric.key, own) for metric, own in zip(CONCENTRATED, few, strict=True)
        ],
        "distributions": [],
        "along_range": [],
    }
    for study in studies:
        _add_errors_by_cell(
            tables, study, len(study.overall_and_groups) if study is audited else 1, error_edges
        )
    return tables  # type: ignore[no-any-return]


def _spread(batch: Batch, which: int) -> Distribution:
    rows = replace(batch.models[0])  # which does not keep its errors
    if which > 1 and rows.mass:
        return Distribution.of(RANKS[which - 2](rows), Mass.of(rows.mass.cases))
    if which:
        values = rows.error if which == 1 else RANKS[which - 2](rows)
    else:
        values = np.concatenate([rows.truth, rows.prediction])
    values.sort()
    return Distribution(values)


def _add_errors_by_cell(tables: Any, study: Study, count: int, error_edges: Floats) -> None:
    """Along the range of the prediction, since along that of the truth even a perfect model overshoots low values."""
    breakdowns, buckets = study.overall_and_groups[:count], study.passes.buckets
    axes = [one.axis for one in breakdowns]

    def predictions(batch: Batch, at: int) -> tuple[Scores, ...]:
        values = np.asarray(batch.models[0].prediction)
        return (Scores.of(np.zeros(len(values), bool), values, along(batch, axes[at]), len(axes[at].groups)),)

    range_edges = []
    for breakdown, (scores,) in zip(
        breakdowns,
        study.passes.total(range(count), predictions, lambda _, one: in_outline(one, OUTLINE_STEPS)).values(),
        strict=True,
    ):
        shares = np.arange(1, RANGE_BINS) / np.clip(
            breakdown.tally.sizes[:, None] // FEW_CASES, 1, RANGE_BINS
        )
        range_edges.append(
            np.array(
                [side.quantiles(own.clip(max=1)) for side, own in zip(scores.sides[::2], shares, strict=True)]
            )
        )

    def of_block(at: int, batch: Batch) -> tuple[Counts, Moments, Floats]:
        rows, placement, cells = batch.models[0], along(batch, axes[at]), len(axes[at].groups)
        codes = sum(
            (rows.prediction > edges.take(placement.cell, mode="clip")).view(np.uint8)
            for edges in range_edges[at].T
        )
        in_bins = along(batch, axes[at], buckets).within(np.asarray(codes), RANGE_BINS)
        weighted = np.asarray(rows.prediction) * (rows.mass.weight if rows.mass else 1)
        totals = np.bincount(in_bins.cell, weighted, in_bins.cells).astype(np.float64)
        histogram = Counts.of([_binned(rows.error, error_edges)], (len(error_edges) - 1,), placement)
        return (
            histogram[:cells],
            Moments.of(rows.error, in_bins)[: cells * RANGE_BINS],
            totals[: cells * RANGE_BINS],
        )

    def summarise(batch: Batch, at: int) -> tuple[Counts, Moments, Floats]:
        return in_blocks(partial(of_block, at), batch, axes[at].cells * RANGE_BINS * max(buckets, 1))

    for breakdown, (histogram, errors, totals) in zip(
        breakdowns, study.passes.total(range(count), summarise).values(), strict=True
    ):
        tables["distributions"] += histogram_records(
            breakdown.abouts,
            histogram.mass[:, None],
            error_edges[:-1],
            error_edges[1:],
            study.fewest_in_bin(breakdown),
            False,
        )
        # A thin bin is merged and not dropped, since the group's total would give it back.
        run = runs(errors.cases.reshape(-1, RANGE_BINS), study.config.min_group_size)
        counts = run[:, -1] + 1
        into = (run + (np.cumsum(counts) - counts)[:, None]).ravel()
        errors = errors.pooled(into, counts.sum())
        abouts = records(
            repeated(breakdown.abouts, counts), predicted=np.bincount(into, totals) / errors.weight
        )
        tables["along_range"] += figures(abouts, of_mean(errors, study.design))


def _binned(values: Any, edges: Floats) -> Integers:
    """The edges are evenly spaced, and the outer bins take in the tails."""
    positions: Floats = (values - edges[0]) / (edges[1] - edges[0]) + 1e-9
    return positions.clip(0, len(edges) - 2).astype(np.uint8)


def _cells(model: str, of: str, mass: Mass, x_edges: Floats, y_edges: Floats) -> list[CellRecord]:
    return [
        CellRecord(
            model=model,
            of=of,
            predicted_start=float(x_edges[x]),
            predicted_end=float(x_edges[x + 1]),
            start=float(y_edges[y]),
            end=float(y_edges[y + 1]),
            n=round(mass.cases[x, y]),
        )
        for x, y in np.argwhere(mass.cases)
    ]


def _concentration(model: str, key: str, losses: Moments) -> ConcentrationRecord:
    """What the worst hundredth of cases add to the squared error, or the hundredth nearest zero to MAPE.

    The cells are the cases before the last of those, the ones that tie with it, and the rest.
    """
    wanted = math.ceil(losses.cases.sum() * FEW) - losses.cases[0]
    taken = np.array([1, np.clip(wanted / max(losses.cases[1], 1), 0, 1), 0])
    totals, rest = losses.mean * losses.weight, (1 - taken) @ losses.weight
    return ConcentrationRecord(
        model=model,
        metric=key,
        n=round(taken @ losses.cases),
        weight_share=float(taken @ losses.weight / losses.weight.sum()),
        share=float(taken @ totals / totals.sum()) if totals.any() else 0.0,
        rest=float((1 - taken) @ totals / rest) if rest else None,
    )
