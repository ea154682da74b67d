"""Makes the figures of decisions allow for a threshold that was found from a budget."""

from dataclasses import replace
from typing import Any

import numpy as np

from forwhom.engine.budgets import RATES, Cuts, target_of
from forwhom.engine.prices import tables_at
from forwhom.engine.study import Breakdown, Study
from forwhom.immutable import immutable
from forwhom.inference.estimates import Estimates
from forwhom.inference.shifts import NORMALS, Shift
from forwhom.inference.tables import gradient, share_gradient
from forwhom.metrics.confusion import at_cut, counted
from forwhom.metrics.record import Composite, Metric, OfDecisions, Share
from forwhom.metrics.rows import Rows
from forwhom.tallies.counts import Placement
from forwhom.tallies.mass import Floats, ratio
from forwhom.tallies.moments import Moments

SAME_FIGURE = 1 - 1e-9
"""A correlation from which a figure is the budgeted one, or one minus it."""


def follows_threshold(metric: Metric) -> bool:
    return isinstance(metric, OfDecisions) or (
        isinstance(metric, Share | Composite) and metric.table == "confusion"
    )


@immutable
class Budgeted:
    """The rate that a model's budget sets, among all rows."""

    rate: Share
    estimates: Estimates
    influence: Floats
    """Of a unit of weight in each entry of the confusion matrix, on the rate over its standard error."""

    @staticmethod
    def of(study: Study) -> "Budgeted | None":
        if "budget" not in study.model:
            return None
        rate, mass = RATES[study.model["budget"]["kind"]], study.overall.tally.tables["confusion"].mass
        found = np.nan_to_num(share_gradient(rate, mass.weight))[0]
        influence = ratio(found, np.sqrt((found**2 * mass.squares[0]).sum()), 0)
        return Budgeted(rate, study.overall.estimates[rate.key], influence)

    def correlation(self, figure: Estimates, independent: Floats) -> Floats:
        """`independent` is that of independent rows."""
        if figure.effect.direction is None or self.estimates.effect.direction is None:
            return independent
        return figure.effect.direction @ self.estimates.effect.direction[0]  # type: ignore[no-any-return]


def plausible_thresholds(study: Study) -> Floats | None:
    """The one that would meet the budget, for each of NORMALS as the budgeted rate's error."""
    if (budgeted := Budgeted.of(study)) is None:
        return None
    found, tally = budgeted.estimates, study.overall.tally
    target, cuts = target_of(study.model["budget"], tally.sizes[0]), Cuts.of(tally.scores[0], budgeted.rate)
    value, se = float(found.value[0]), float(np.asarray(found.independent_se)[0])
    size = value * (1 - value) / se**2 if se > 0 else max(float(np.min(np.asarray(found.size))), 1)
    variance = target * (1 - target) / size * float(np.ravel(found.effect.inflation(found.confidence))[0])
    levels = np.append(cuts.levels, np.inf)
    return levels[[cuts.meeting(target + one * np.sqrt(variance)) for one in NORMALS]]


def with_shifts(study: Study, thresholds: Floats | None) -> Study:
    if thresholds is None or (budgeted := Budgeted.of(study)) is None:
        return study
    return replace(study, breakdowns=[_shifted(study, one, budgeted, thresholds) for one in study.breakdowns])


def _shifted(study: Study, breakdown: Breakdown, budgeted: Budgeted, thresholds: Floats) -> Breakdown:
    edges, places = np.unique(np.append(thresholds, study.model["threshold"] or 0.0), return_inverse=True)
    tables = tables_at(study, breakdown, edges)
    here, found = tables[:, places[-1]], dict(breakdown.estimates)
    # Where prices ride below the counts, an entry's cases and its prices are the same rows.
    shared = counted(here.squares)
    if here.weight.shape[1] > 2:
        shared = np.concatenate([shared, ratio(here.weight[:, 2:], counted(here.weight), 0) * shared], 1)
    along_budget = np.tile(budgeted.influence, (here.weight.shape[1] // 2, 1)) * shared
    for metric in filter(follows_threshold, study.scorecard.metrics):
        own: Any = metric
        values, figure = at_cut(own, tables.weight), found[metric.key]
        if isinstance(metric, Share):
            slopes = np.nan_to_num(share_gradient(metric, counted(here.weight)))
        else:
            slopes = np.nan_to_num(gradient(lambda table, own=own: at_cut(own, table), here.weight))  # type: ignore[misc]
        covariance = (slopes * along_budget[:, : slopes.shape[1]]).sum((1, 2))
        correlation = budgeted.correlation(figure, ratio(covariance, np.asarray(figure.independent_se), 0))
        shift = Shift.of(
            values[:, places[-1]], values[:, places[:-1]], correlation, (own.lowest, own.highest)
        )
        if breakdown is study.overall and abs(correlation[0]) > SAME_FIGURE:
            # The budget itself is known. Its interval says what this threshold would spend on new cases.
            shift = replace(shift, moves=0 * shift.moves)
        found[metric.key] = replace(figure, shift=shift, is_plain=False)
    return replace(breakdown, measured=replace(breakdown.measured, estimates=found))


def weighted_influence(rows: Rows, influence: Floats) -> Floats:
    """Each row's influence on a budgeted rate, times its squared weight, as covariances need it."""
    return influence[rows.outcome, rows.prediction] * (rows.mass.squares if rows.mass else 1)


def products(differences: Floats, influence: Floats, rows: Placement) -> Floats:
    """The sums that give the covariance of a paired difference with a budgeted rate: [2, cells]."""
    return np.array(
        [np.bincount(rows.cell, one, rows.cells) for one in (differences * influence, influence)], np.float64
    )


def shifted_pair(
    found: Estimates,
    differences: Moments,
    sides: list[Estimates],
    budgets: list[tuple[Budgeted, Floats] | None],
    between: float,
) -> Estimates:
    """A paired difference, where either model has a budget. Each budget comes with its `products`."""
    correlations = [np.zeros(len(found)), np.zeros(len(found))]
    for at, (budgeted, (product, total)) in ((at, one) for at, one in enumerate(budgets) if one):
        spread = differences.weight * np.sqrt(differences.variance_of_mean)
        correlations[at] = budgeted.correlation(found, ratio(product - differences.mean * total, spread, 0))
    if budgets[0] and budgets[1]:
        between = float(budgets[0][0].correlation(budgets[1][0].estimates, np.array([between]))[0])
    moves = [side.shift.moves if side.shift else np.zeros((len(found), len(NORMALS))) for side in sides]
    return replace(found, shift=Shift.paired(moves, correlations, between), is_plain=False)
