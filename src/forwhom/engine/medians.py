"""The exact median of each model's scores, which the scoring rate counts the scores above."""

from functools import partial

import numpy as np

from forwhom.dataset.preparation import Dataset
from forwhom.execution.chunks import Chunks
from forwhom.metrics.rows import Rows
from forwhom.tallies.distribution import Distribution
from forwhom.tallies.outlines import outlined

OUTLINE_STEPS = 10_000
MIDDLE = np.array([0.495, 0.505])
"""Shares whose quantiles, even in an outline, lie either side of the median."""


def with_medians(dataset: Dataset) -> Dataset:
    models = [model.copy() for model in dataset.census.models]
    for position, model in enumerate(models):
        if model["score_is"]:
            model["median"] = _median(dataset.rows_of(position))
    return dataset.with_models(models)


def _median(chunks: Chunks[Rows]) -> float:
    (scores,) = chunks.total(
        lambda rows: {0: _clipped(-np.inf, np.inf, rows)}, lambda _, one: outlined(one, OUTLINE_STEPS)
    ).values()
    if scores.is_outline:  # a second pass keeps the middle scores alone
        low, high = np.nextafter(scores.quantiles(MIDDLE), [-np.inf, np.inf])
        scores = chunks.map(partial(_clipped, low, high)).total(Distribution.collapsed)
    return float(scores.quantiles(np.array([0.5]))[0])


def _clipped(low: float, high: float, rows: Rows) -> Distribution:
    return Distribution.of(np.clip(rows.claim[1], low, high), rows.mass)
