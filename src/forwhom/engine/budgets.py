"""Finds each model's threshold from its budget, and then makes its decisions."""

from dataclasses import replace
from functools import partial

import numpy as np

from forwhom.config.schema import Config
from forwhom.dataset.preparation import Dataset
from forwhom.dataset.rows import Batch
from forwhom.engine.thresholds import above, shortest_between
from forwhom.errors import AuditError, quoted
from forwhom.execution.chunks import Chunks
from forwhom.immutable import immutable
from forwhom.metrics.confusion import FPR, PRECISION, RECALL, SELECTION_RATE
from forwhom.metrics.record import Share
from forwhom.metrics.rows import Rows
from forwhom.results.records import BudgetRecord, ModelRecord
from forwhom.tallies.counts import Placement
from forwhom.tallies.mass import Floats
from forwhom.tallies.outlines import outlined
from forwhom.tallies.scores import Scores, confusions

RATES = {"top": SELECTION_RATE} | {one.key: one for one in (FPR, SELECTION_RATE, PRECISION, RECALL)}
ROUNDING = 1e-12
OUTLINE_STEPS = 14_000
WINDOW = 100
"""Of large data, the scores are kept exactly for this many of an outline's levels either side of its threshold."""


@immutable
class Cuts:
    """Every way to cut some scores, from selecting all to selecting none. Ties are never split."""

    levels: Floats
    rate: Share
    values: Floats
    """The budgeted rate, at each level and then above all."""

    @staticmethod
    def of(scores: Scores, rate: Share) -> "Cuts":
        levels = np.union1d(*(side.levels for side in scores.sides))
        tables = confusions(scores.histogram(np.append(levels, np.inf))).weight[0]
        return Cuts(levels, rate, rate.formula(tables))

    def meeting(self, target: float) -> int:
        """The position of the cut that meets it. That of selecting nobody, if none does."""
        if self.rate is RECALL:
            return int(np.flatnonzero(self.values >= min(target, 1) - ROUNDING).max(initial=0))
        is_floor = self.rate is PRECISION
        meets = self.values >= min(target, 1) - ROUNDING if is_floor else self.values <= target + ROUNDING
        return int(meets.argmax()) if meets.any() else len(self.levels)


def target_of(budget: BudgetRecord, cases: float) -> float:
    return min(budget["limit"] / cases, 1) if budget["kind"] == "top" else budget["limit"]


def with_budgets(dataset: Dataset, config: Config) -> Dataset:
    budgets = [model.budget for model in config.audited_models.values()]
    if not any(budgets):
        return dataset
    models = [model.copy() for model in dataset.census.models]
    for at, (model, budget) in enumerate(zip(models, budgets, strict=True)):
        if budget:
            model["budget"] = BudgetRecord(kind=budget.kind, limit=budget.limit, selects_nobody=False)
            _settle(model, dataset.rows_of(at), float(dataset.census.mass.cases))
    searched = dataset.searched and replace(dataset.searched, batch=_decided(models, dataset.searched.batch))
    batches = dataset.batches.map(partial(_decided, models))
    return replace(dataset, batches=batches, searched=searched, census=replace(dataset.census, models=models))


def _settle(model: ModelRecord, chunks: Chunks[Rows], cases: float) -> None:
    rate, target = RATES[model["budget"]["kind"]], target_of(model["budget"], cases)
    (scores,) = chunks.total(
        lambda rows: {0: _scores(rows, rows.claim[1])},
        lambda _, one: Scores([outlined(side, OUTLINE_STEPS) for side in one.sides]),
    ).values()
    cuts, window = Cuts.of(scores, rate), np.array([-np.inf, np.inf])
    if np.isnan(cuts.values).all():
        raise AuditError(f"`threshold` sets a budget for {quoted(rate.key)}, but {rate.undefined_when}.")
    if any(side.is_outline for side in scores.sides):
        ends = np.concatenate([[-np.inf], cuts.levels, [np.inf]])
        window = ends.take(cuts.meeting(target) + np.array([-WINDOW, WINDOW]), mode="clip")
        (scores,) = chunks.total(
            partial(_exact_within, window, ends),
            lambda _, one: Scores([side.collapsed() for side in one.sides]),
        ).values()
        cuts = Cuts.of(scores, rate)
    at, levels = cuts.meeting(target), cuts.levels
    model["decided_by"], model["budget"]["selects_nobody"] = "threshold", at == len(levels)
    if at == len(levels):
        model["threshold"] = above(float(levels[-1]), levels[-1:])
    else:
        below = levels[at - 1] if at else levels[0] - max(abs(levels[0]) / 10, 1e-300)
        is_exact = window[0] <= below < window[1]
        model["threshold"] = (
            shortest_between(float(below), float(levels[at])) if is_exact else float(levels[at])
        )


def _scores(rows: Rows, scores: Floats) -> Scores:
    return Scores.of(rows.claim[0], scores, Placement(np.zeros(len(rows), np.int8), 1, rows.mass))


def _exact_within(window: Floats, edges: Floats, rows: Rows) -> dict[int, Scores]:
    """The other scores fall to the edge below them, so the counts at every level stay exact."""
    scores = rows.claim[1]
    floored = edges[np.searchsorted(edges, scores, "right") - 1]
    return {0: _scores(rows, np.where((scores >= window[0]) & (scores < window[1]), scores, floored))}


def _decided(models: list[ModelRecord], batch: Batch) -> Batch:
    def decided(rows: Rows, model: ModelRecord) -> Rows:
        if "budget" not in model:
            return rows
        assert model["threshold"] is not None
        return replace(rows, model=model, prediction=(rows.claim[1] >= model["threshold"]).view(np.int8))

    return replace(batch, models=[decided(*pair) for pair in zip(batch.models, models, strict=True)])
