"""Where a regression's errors lie. Everything is binned, so that no row is embedded."""

import math

import numpy as np

from forwhom.analyses.distributions import round_edges
from forwhom.analyses.figures import figure
from forwhom.analyses.grouping import Partition
from forwhom.analyses.study import FEW_CASES
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset, Rows
from forwhom.inference.estimates import estimate_mean
from forwhom.metrics.regression import MEAN_ERROR, PER_ROW
from forwhom.results.records import (
    CellRecord,
    ConcentrationRecord,
    DistributionRecord,
    GroupKey,
    RangeRecord,
    Tables,
)
from forwhom.tallies.mass import Floats, Integers, Mass, cross_tabulate, select
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import Distribution

GRID_BINS = 24
RANGE_BINS = 8
FEW = 0.01
"""The share of cases that count as a few."""


def residuals(config: Config, dataset: Dataset, partitions: list[Partition]) -> Tables:
    first = dataset.models[0]
    truth, prediction, error = _arrays(first)
    value_edges, error_edges = _span(np.concatenate([truth, prediction])), _span(error)
    predicted = _binned(prediction, value_edges)
    tables = Tables(
        cells=[
            *_cells(first, "actual", predicted, _binned(truth, value_edges), value_edges, value_edges),
            *_cells(first, "error", predicted, _binned(error, error_edges), value_edges, error_edges),
        ],
        concentration=[_concentration(first, key) for key in ("mse", "mape")],
        distributions=[],
        along_range=[],
    )
    parts: list[tuple[Rows, GroupKey]] = [(rows, {}) for rows in dataset.models]
    for partition in partitions[: len(config.groups)]:
        parts += [
            (first.take(index), partition.groups[code]["group"])
            for code, index in partition.shown_rows().items()
        ]
    for rows, group in parts:
        tables["distributions"] += _error_distribution(rows, group, error_edges)
        tables["along_range"] += _along_range(rows, group, config)
    return tables


def _arrays(rows: Rows) -> tuple[Floats, Floats, Floats]:
    assert rows.truth is not None and rows.prediction is not None
    return rows.truth, rows.prediction, rows.prediction - rows.truth


def _span(values: Floats) -> Floats:
    return round_edges(Distribution.of(values, None).quantiles(np.array([0.002, 0.998])), GRID_BINS)


def _binned(values: Floats, edges: Floats) -> Integers:
    """The edges are evenly spaced, and the outer bins take in the tails."""
    positions: Floats = (values - edges[0]) / (edges[1] - edges[0]) + 1e-9
    return positions.clip(0, len(edges) - 2).astype(np.uint8)


def _cells(
    rows: Rows, of: str, across: Integers, up: Integers, x_edges: Floats, y_edges: Floats
) -> list[CellRecord]:
    cases = cross_tabulate([across, up], (len(x_edges) - 1, len(y_edges) - 1), rows.mass).cases
    return [
        CellRecord(
            model=rows.model["model"],
            of=of,
            predicted_start=float(x_edges[x]),
            predicted_end=float(x_edges[x + 1]),
            start=float(y_edges[y]),
            end=float(y_edges[y + 1]),
            n=round(cases[x, y]),
        )
        for x, y in np.argwhere(cases)
    ]


def _error_distribution(rows: Rows, group: GroupKey, edges: Floats) -> list[DistributionRecord]:
    weight = cross_tabulate([_binned(_arrays(rows)[2], edges)], (len(edges) - 1,), rows.mass).weight
    bins = zip(edges[:-1].tolist(), edges[1:].tolist(), (weight / weight.sum()).tolist(), strict=True)
    return [
        DistributionRecord(
            model=rows.model["model"],
            group=group,
            start=start,
            end=end,
            share=share,
            negative_share=None,
            positive_share=None,
        )
        for start, end, share in bins
    ]


def _along_range(rows: Rows, group: GroupKey, config: Config) -> list[RangeRecord]:
    """By the prediction, not the truth: sorted by the truth, even a perfect model overshoots low values."""
    _, prediction, error = _arrays(rows)
    size = len(rows) if rows.mass is None else rows.mass.cases.sum()
    count = int(np.clip(size // FEW_CASES, 1, RANGE_BINS))
    bins = np.zeros(len(rows), np.uint8)
    for edge in np.unique(Distribution.of(prediction, rows.mass).quantiles(np.arange(1, count) / count)):
        bins += prediction > edge
    records: list[RangeRecord] = []
    for code in range(count):
        index = np.flatnonzero(bins == code)
        errors = Moments.of(error[index], select(rows.mass, index))
        if errors.mass.cases >= max(min(config.min_group_size, size), 1):
            mean = float(
                np.average(prediction[index], weights=rows.mass.weight[index] if rows.mass else None)
            )
            found = figure(estimate_mean(MEAN_ERROR, errors, config.confidence))
            records.append({"model": rows.model["model"], "group": group, "predicted": mean, **found})
    return records


def _concentration(rows: Rows, key: str) -> ConcentrationRecord:
    """What the worst hundredth of cases add to the squared error, or the hundredth nearest zero to MAPE."""
    truth, _, error = _arrays(rows)
    losses, mass = PER_ROW[key](truth, error), rows.mass or Mass.of(np.ones(len(rows)))
    rank = -losses if key == "mse" else np.abs(truth)
    few = np.argpartition(rank, min(math.ceil(len(rank) * FEW), len(rank) - 1))[: math.ceil(len(rank) * FEW)]
    if rows.mass is not None:
        order = np.argsort(rank)
        few = order[: np.searchsorted(np.cumsum(mass.cases[order]), mass.cases.sum() * FEW) + 1]
    whole, part = Moments.of(losses, rows.mass), Moments.of(losses[few], select(rows.mass, few))
    total, has_rest = whole.mean * float(whole.mass.weight), whole.mass.cases > part.mass.cases
    return ConcentrationRecord(
        model=rows.model["model"],
        metric=key,
        n=round(float(part.mass.cases)),
        weight_share=float(part.mass.weight / whole.mass.weight),
        share=part.mean * float(part.mass.weight) / total if total else 0.0,
        rest=float(np.average(np.delete(losses, few), weights=np.delete(mass.weight, few)))
        if has_rest
        else None,
    )
