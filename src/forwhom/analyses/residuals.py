"""Where a regression's errors lie. One pass finds the bins and a second fills them, so that no row is embedded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from forwhom.analyses.distributions import merged_histogram, round_edges
from forwhom.analyses.figures import figure
from forwhom.analyses.grouping import Partition, shown_groups
from forwhom.analyses.passes import EVERYONE, GroupId, Positions, by_group, everyone
from forwhom.analyses.study import FEW_CASES
from forwhom.analyses.withholding import SMALLISH
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset
from forwhom.data.rows import Batch, Rows
from forwhom.inference.estimates import estimate_mean
from forwhom.metrics.regression import MEAN_ERROR, PER_ROW
from forwhom.results.records import (
    CellRecord,
    ConcentrationRecord,
    DistributionRecord,
    OfGroup,
    RangeRecord,
    Tables,
)
from forwhom.tallies.mass import Floats, Integers, Mass, cross_tabulate, select
from forwhom.tallies.moments import Moments
from forwhom.tallies.outlines import outlined
from forwhom.tallies.scores import Distribution, merged_starts
from forwhom.tallies.sums import summed

GRID_BINS = 24
RANGE_BINS = 8
OUTLINE_STEPS = 10_000
FEW = 0.01
"""The share of cases that count as a few."""
CONCENTRATED = ("mse", "mape")
WHOLE_MODEL: GroupId = ("whole model", 0)
"""What is shown only for all rows of the audited model."""


@dataclass(frozen=True)
class _Bins:
    value_edges: Floats
    error_edges: Floats
    range_edges: dict[GroupId, list[Floats]]
    """By group and model."""
    few_end_at: dict[str, float]


def residuals(config: Config, dataset: Dataset, partitions: Sequence[Partition]) -> Tables:
    singles = partitions[: len(config.groups)]
    divisions = [_whole_model, everyone, *(one.shown_rows for one in singles)]
    bins = _bins(by_group(dataset.batches, divisions, _spreads, _condensed))
    filled = by_group(dataset.batches, divisions, lambda *part: _filled(bins, *part))

    names = [model["model"] for model in dataset.census.models]
    by_actual, by_error, *few = filled[WHOLE_MODEL]
    tables = Tables(
        cells=[
            *_cells(names[0], "actual", by_actual, bins.value_edges, bins.value_edges),
            *_cells(names[0], "error", by_error, bins.value_edges, bins.error_edges),
        ],
        concentration=[
            _concentration(names[0], key, *parts) for key, parts in zip(CONCENTRATED, few, strict=True)
        ],
        distributions=[],
        along_range=[],
    )
    keys = shown_groups(singles)
    for group, key in keys.items():
        for name, (histogram, along) in zip(names, filled[group], strict=False):
            about = OfGroup(model=name, group=key)
            tables["distributions"] += _error_distribution(about, histogram, bins.error_edges, config)
            tables["along_range"] += _along_range(about, along, config)
    return tables


def _whole_model(batch: Batch) -> dict[GroupId, Positions]:
    return {WHOLE_MODEL: None}


def _shown_models(batch: Batch, group: GroupId, positions: Positions) -> list[Rows]:
    return batch.models if group == EVERYONE else [batch.models[0].take(positions)]


def _arrays(rows: Rows) -> tuple[Floats, Floats, Floats]:
    assert rows.truth is not None and rows.prediction is not None
    return rows.truth, rows.prediction, rows.prediction - rows.truth


def _ranks(rows: Rows) -> list[Floats]:
    """Lowest for the worst errors, and for the true values nearest zero."""
    truth, _, error = _arrays(rows)
    return [-np.abs(error), np.abs(truth)]


def _spreads(batch: Batch, group: GroupId, positions: Positions) -> list[Distribution]:
    if group != WHOLE_MODEL:
        return [
            Distribution.of(_arrays(rows)[1], rows.mass) for rows in _shown_models(batch, group, positions)
        ]
    rows = batch.models[0]
    truth, prediction, error = _arrays(rows)
    cases = None if rows.mass is None else Mass.of(rows.mass.cases)
    spans = [Distribution.of(values, None) for values in (np.concatenate([truth, prediction]), error)]
    return [*spans, *(Distribution.of(rank, cases) for rank in _ranks(rows))]


def _condensed(group: GroupId, spreads: list[Distribution]) -> list[Distribution]:
    return [outlined(spread, OUTLINE_STEPS) for spread in spreads]


def _bins(spreads: dict[GroupId, list[Distribution]]) -> _Bins:
    def range_edges(predictions: Distribution) -> Floats:
        count = int(np.clip(round(float(predictions.total.cases)) // FEW_CASES, 1, RANGE_BINS))
        return np.unique(predictions.quantiles(np.arange(1, count) / count))

    values, errors, *ranks = spreads.pop(WHOLE_MODEL)
    value_edges, error_edges = (
        round_edges(one.quantiles(np.array([0.002, 0.998])), GRID_BINS) for one in (values, errors)
    )
    return _Bins(
        value_edges,
        error_edges,
        {group: list(map(range_edges, by_model)) for group, by_model in spreads.items()},
        {
            key: float(rank.quantiles(np.array([FEW]))[0])
            for key, rank in zip(CONCENTRATED, ranks, strict=True)
        },
    )


def _filled(bins: _Bins, batch: Batch, group: GroupId, positions: Positions) -> list[Any]:
    if group != WHOLE_MODEL:
        pairs = zip(_shown_models(batch, group, positions), bins.range_edges[group], strict=True)
        return [_errors_of(rows, bins.error_edges, edges) for rows, edges in pairs]
    rows = batch.models[0]
    truth, prediction, error = _arrays(rows)
    predicted, width = _binned(prediction, bins.value_edges), len(bins.value_edges) - 1
    found: list[Any] = [
        cross_tabulate([predicted, _binned(values, edges)], (width, len(edges) - 1), rows.mass)
        for values, edges in ((truth, bins.value_edges), (error, bins.error_edges))
    ]
    for (key, end), rank in zip(bins.few_end_at.items(), _ranks(rows), strict=True):
        losses = PER_ROW[key](truth, error)
        found.append(
            [
                Moments.of(losses[part], select(rows.mass, part))
                for part in (rank < end, rank == end, rank > end)
            ]
        )
    return found


def _errors_of(
    rows: Rows, error_edges: Floats, range_edges: Floats
) -> tuple[Mass, list[tuple[Moments, float]]]:
    """By the prediction, not the truth: sorted by the truth, even a perfect model overshoots low values."""
    _, prediction, error = _arrays(rows)
    codes, along = np.zeros(len(rows), np.uint8), []
    for edge in range_edges:
        codes += prediction > edge
    for code in range(len(range_edges) + 1):
        index = np.flatnonzero(codes == code)
        mass = select(rows.mass, index)
        along.append(
            (Moments.of(error[index], mass), float((prediction[index] * (mass.weight if mass else 1)).sum()))
        )
    return cross_tabulate([_binned(error, error_edges)], (len(error_edges) - 1,), rows.mass), along


def _binned(values: Floats, edges: Floats) -> Integers:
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


def _error_distribution(
    about: OfGroup, mass: Mass, edges: Floats, config: Config
) -> list[DistributionRecord]:
    is_smallish = about["group"] and mass.cases.sum() < SMALLISH * config.min_group_size
    weight, starts, ends = merged_histogram(
        mass, edges[:-1], edges[1:], config.min_group_size if is_smallish else 0
    )
    return [
        DistributionRecord(
            **about, start=start, end=end, share=share, negative_share=None, positive_share=None
        )
        for start, end, share in zip(
            starts.tolist(), ends.tolist(), (weight / weight.sum()).tolist(), strict=True
        )
    ]


def _along_range(about: OfGroup, bins: list[tuple[Moments, float]], config: Config) -> list[RangeRecord]:
    """A thin bin is merged and not dropped, since the group's total would give it back."""
    starts = merged_starts(np.array([errors.mass.cases for errors, _ in bins]), config.min_group_size)
    runs = (summed(bins[start:end]) for start, end in pairwise([*starts, len(bins)]))
    return [
        RangeRecord(
            **about,
            predicted=predictions / float(errors.mass.weight),
            **figure(estimate_mean(MEAN_ERROR, errors, config.confidence)),
        )
        for errors, predictions in runs
    ]


def _concentration(
    model: str, key: str, before: Moments, tied: Moments, after: Moments
) -> ConcentrationRecord:
    """What the worst hundredth of cases add to the squared error, or the hundredth nearest zero to MAPE."""
    whole = before + tied + after
    wanted = math.ceil(float(whole.mass.cases) * FEW) - float(before.mass.cases)
    taken = min(max(wanted / max(float(tied.mass.cases), 1), 0), 1)  # cases that tie for last place share it
    few, rest = before + tied.part(taken), after + tied.part(1 - taken)
    return ConcentrationRecord(
        model=model,
        metric=key,
        n=round(float(few.mass.cases)),
        weight_share=float(few.mass.weight / whole.mass.weight),
        share=few.mean * float(few.mass.weight / whole.mass.weight) / whole.mean if whole.mean else 0.0,
        rest=rest.mean if rest.mass.weight else None,
    )
