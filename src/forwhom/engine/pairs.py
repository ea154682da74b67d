"""Each rival's figures minus the audited model's, row by row, and the cases on which the two part."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from forwhom.dataset.rows import Batch
from forwhom.engine.axes import Axis, crossed
from forwhom.engine.passes import Passes, along
from forwhom.engine.shifting import Budgeted, follows_threshold, products, shifted_pair, weighted_influence
from forwhom.engine.study import Study
from forwhom.immutable import immutable
from forwhom.inference.estimates import Estimates
from forwhom.inference.estimators import Measured
from forwhom.inference.pairing import RowInfluence, by_entry, of_class, paired, row_influence, table_of
from forwhom.metrics.record import ColumnMean, Mean, Metric
from forwhom.metrics.rows import Rows
from forwhom.tallies.counts import Placement
from forwhom.tallies.mass import Floats, Mass, cell_codes, cross_tabulate
from forwhom.tallies.moments import Moments

JOINT_ENTRIES = 16
"""Of two models' two-by-two tables, crossed."""
Job = tuple[int, int]
"""The positions of a breakdown and of a rival."""


class Figure(NamedTuple):
    metric: Metric
    code: int | None = None
    """Of its class, if it is one class's."""

    @property
    def key(self) -> tuple[str, int | None]:
        return self.metric.key, self.code


@immutable
class _Pass:
    """What to add up. It holds no rows."""

    axes: Mapping[int, Axis]
    buckets: int
    by_row: Mapping[int, Mapping[Any, Mapping[int, RowInfluence]]]
    """By axis, figure and model."""
    crossing: Axis | None
    in_crossing: Mapping[tuple[int, str], Metric]
    """By rival, the means and the tables that are tallied once for all the axes."""
    budgets: Mapping[int, Floats]

    def __call__(self, batch: Batch) -> dict[Any, Any]:
        models, found = batch.models, dict[Any, Any]()
        if self.crossing:
            placement = along(batch, self.crossing, self.buckets)
            for (rival, name), metric in self.in_crossing.items():
                found[rival, name] = _in_crossing(metric, models[0], models[rival], placement)
        on_budgets = {at: weighted_influence(models[at], one) for at, one in self.budgets.items()}
        for rival in on_budgets.keys() - {0} if 0 in on_budgets else ():
            own = self.budgets[rival][models[rival].outcome, models[rival].prediction]
            found["between", rival] = on_budgets[0] @ own
        sides, cases = list(map(_side, models)), models[0].mass and Mass.of(models[0].mass.cases)
        for at, axis in self.axes.items():
            placement = along(batch, axis, self.buckets)
            for key, by_model in self.by_row[at].items():
                first = by_model[0](models[0], placement)
                for rival in by_model.keys() - {0}:
                    difference = by_model[rival](models[rival], placement) - first
                    found[at, rival, key] = Moments.of(difference, placement)
                    for model in on_budgets.keys() & {0, rival}:
                        found[at, rival, key, model] = products(difference, on_budgets[model], placement)
            for rival, side in enumerate(sides):
                if rival and side is not None and sides[0] is not None and len(axis.factors) < 2:
                    codes, shape = [placement.cell, side, sides[0]], (placement.cells, 2, 2)
                    found[at, rival] = cross_tabulate(codes, shape, cases).cases[: len(axis.groups)]
        return found


def _side(rows: Rows) -> Any:
    """Whether each decision is right, or without outcomes whether it is positive."""
    if rows.prediction is None or not rows.model["classes"]:
        return None
    return (rows.prediction == 1 if rows.truth is None else rows.is_right).view(np.int8)


def _in_crossing(metric: Metric, first: Rows, second: Rows, placement: Placement) -> Moments:
    """A mean's differences; or for a table, the cases in each pair of entries, whose values follow later."""
    if isinstance(metric, Mean):
        return Moments.of(metric.per_row(second) - metric.per_row(first), placement)
    (own, shape), (other, _) = (rows.tables()[table_of(metric) or ""] for rows in (first, second))
    joint = cell_codes([*own, *other], shape * 2)
    return Moments.of(np.zeros(len(joint)), placement.within(joint, math.prod(shape) ** 2))


def _name_in_crossing(figure: Figure, study: Study) -> str | None:
    metric, table = figure.metric, table_of(figure.metric)
    if figure.code is not None or isinstance(metric, ColumnMean):
        return None
    if isinstance(metric, Mean):
        return None if metric.root_of else f"mean {metric.key}"
    return (
        table if table and study.overall.tally.tables[table].mass.cases.size ** 2 <= JOINT_ENTRIES else None
    )


def _pooled(metric: Metric, found: Moments, crossing: Axis, axis: Axis, sides: list[Measured]) -> Moments:
    cells, into = len(axis.groups), np.minimum(axis.cells_of(crossing), len(axis.groups))
    if isinstance(metric, Mean):
        return found.pooled(into, cells)
    first, second = (by_entry(metric, side).reshape(cells, -1).take(into, 0, mode="clip") for side in sides)
    values = second[:, None] - first[:, :, None]
    return found.shifted(values.ravel()).pooled(into.repeat(values[0].size), cells)


def paired_differences(
    passes: Passes, studies: Sequence[Study], wanted: Mapping[Job, Sequence[Figure]]
) -> tuple[dict[Job, dict[Any, Estimates]], dict[Job, Floats]]:
    """By figure's key; and the cases by whether the rival and the audited model are right: [cells, 2, 2]."""
    audited, buckets = studies[0], passes.buckets
    axes = {at: audited.breakdowns[at].axis for at, _ in wanted}
    budgets = {at: found for at, study in enumerate(studies) if (found := Budgeted.of(study))}
    room = audited.overall.tally.sizes[0] / (8 * JOINT_ENTRIES * max(buckets, 1))
    crossing = None if budgets else crossed(axes.values(), room)
    by_row: Any = {at: {} for at in axes}
    in_crossing = {}
    for (at, rival), figure in ((job, one) for job, figures in wanted.items() for one in figures):
        if crossing and (name := _name_in_crossing(figure, audited)):
            in_crossing[rival, name] = figure.metric
            continue
        by_model = by_row[at].setdefault(figure.key, {})
        for model in sorted({0, rival} - by_model.keys()):
            by_model[model] = row_influence(
                figure.metric, studies[model].breakdowns[at].measured, figure.code
            )
    on_budgets = {at: one.influence for at, one in budgets.items()}
    cells = max((axis.cells for axis in axes.values()), default=1)
    totals = passes.summed(
        _Pass(axes, buckets, by_row, crossing, in_crossing, on_budgets),
        max(cells, crossing.cells * JOINT_ENTRIES if crossing else 0) * max(buckets, 1),
    )

    def estimates(at: int, rival: int, figure: Figure) -> Estimates:
        metric, shown = figure.metric, slice(len(axes[at].groups))
        sides = [of_class(studies[model].breakdowns[at].measured, figure.code) for model in (0, rival)]
        if crossing and (name := _name_in_crossing(figure, audited)):
            differences = _pooled(metric, totals[rival, name], crossing, axes[at], sides)
        else:
            differences = totals[at, rival, figure.key][shown]
        found = paired(
            metric, differences, sides[0], sides[1], audited.design, bool(at) or figure.code is not None
        )
        if not (budgets.keys() & {0, rival} and follows_threshold(metric)):
            return found
        own = [
            (budgets[model], totals[at, rival, figure.key, model][:, shown]) if model in budgets else None
            for model in (0, rival)
        ]
        each = [side.estimates[metric.key] for side in sides]
        return shifted_pair(found, differences, each, own, totals.get(("between", rival), 0.0))

    return (
        {job: {one.key: estimates(*job, one) for one in figures} for job, figures in wanted.items()},
        {job: totals[job] for job in wanted if job in totals},
    )
