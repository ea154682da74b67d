"""Two models on the same rows. The difference of a figure varies as the difference of each row's influence on it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from forwhom.inference.contrast import Contrast
from forwhom.inference.curves import influence_of
from forwhom.inference.estimates import Estimates
from forwhom.inference.estimators import TRUTH, Measured
from forwhom.inference.intervals import Interval, z_for
from forwhom.inference.labels import entry_influences, influence_of_rows
from forwhom.inference.means import of_mean
from forwhom.inference.tables import share_gradient, table_gradient
from forwhom.inference.variance import Design
from forwhom.metrics.confusion import averaged
from forwhom.metrics.curve import Curve
from forwhom.metrics.ranking import AUC
from forwhom.metrics.record import (
    Average,
    Calibrated,
    CalibrationError,
    ColumnMean,
    Composite,
    Concordance,
    Explained,
    Mean,
    Metric,
    OfLabels,
    Ranked,
    Share,
)
from forwhom.metrics.rows import Rows
from forwhom.tallies.counts import Placement
from forwhom.tallies.mass import Floats, ratio
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import Scores, rows_by_cell
from forwhom.tallies.tally import Tally

RowInfluence = Callable[[Rows, Placement], Floats]
"""Each row's influence on its cell's figure, scaled so that the figure varies as their mean does. It holds no rows."""
MOST_STEPS = 20_000
MOST_LEVELS, FEWEST_LEVELS, LEVELS_IN_ALL_CELLS = 2**12, 2**6, 2**17
"""Of the scores at which placements are looked up."""


def can_be_paired(metric: Metric) -> bool:
    kinds = Share | Composite | Mean | Explained | Average | OfLabels | Ranked | Calibrated
    return isinstance(metric, kinds) and not isinstance(metric, CalibrationError)


def table_of(metric: Metric) -> str | None:
    """The table of counts that gives the metric, if one does."""
    own = metric.of if isinstance(metric, Average) else metric
    return own.table if isinstance(own, Share | Composite) else None


def of_class(measured: Measured, code: int | None) -> Measured:
    """One class against the rest."""
    if code is None:
        return measured
    assert measured.classes
    return measured.classes[code * len(measured.tally) : (code + 1) * len(measured.tally)]


def row_influence(metric: Metric, measured: Measured, code: int | None = None) -> RowInfluence:
    """`measured` is of all the rows, by cell. With `code`, the figure is that class's."""
    if code is not None:
        own = row_influence(metric, of_class(measured, code))
        return lambda rows, placement: own(rows.against_the_rest(code), placement)
    tally, values = measured.tally, np.nan_to_num(measured.estimates[metric.key].value)
    if table := table_of(metric):
        entries = by_entry(metric, measured)
        return lambda rows, placement: entries[_cell(placement, tally), *rows.tables()[table][0]]
    match metric:
        case Mean() if metric.root_of:
            slope = ratio(0.5, values, 0)
            return lambda rows, placement: metric.per_row(rows) * slope.take(placement.cell, mode="clip")
        case ColumnMean():
            return _on_known(metric, tally, values)
        case Mean():
            return lambda rows, _: metric.per_row(rows)
        case Explained():
            return _on_explained(metric, tally, values)
        case Concordance():
            return on_concordance(tally.scores[0])
        case Ranked() | Calibrated():
            return on_curve(metric, tally.scores[0], tally.sizes)
        case Average():
            return _on_average(metric, measured)
        case OfLabels():
            return partial(influence_of_rows, entry_influences(metric, tally))
    raise TypeError(f"models cannot be compared on {metric.key}")


def mean_influence(metric: Metric, values: Floats) -> Floats:
    """What `row_influence` averages to in each cell."""
    return np.nan_to_num(values) * (0 if not isinstance(metric, Mean) else 0.5 if metric.root_of else 1)


def _cell(placement: Placement, tally: Tally) -> Any:
    return np.minimum(placement.cell, len(tally) - 1)


def by_entry(metric: Metric, measured: Measured) -> Floats:
    """The influence of a row in each entry of each cell's table."""
    weight = measured.tally.tables[table_of(metric) or ""].mass.weight
    if isinstance(metric, Share):
        found = share_gradient(metric, weight)
    else:
        own: Any = metric
        covers = measured.estimates[metric.key].covers
        found = table_gradient(
            own.formula if covers is None else averaged(own.of, covers, own.by_size), weight
        )
    return np.asarray(np.nan_to_num(found.T * measured.tally.outcomes.weight.sum(-1)).T)


def _class_shares(metric: Average, measured: Measured) -> tuple[Floats, Floats]:
    """By cell and class: the share in the average, and a row's influence through that share."""
    assert measured.classes
    weight, own = measured.tally.outcomes.weight, measured.estimates[metric.key]
    parts = measured.classes.estimates[metric.of.key].value.reshape(-1, len(weight)).T
    sizes = ~np.isnan(parts) * (weight if metric.by_size else 1)
    total = sizes.sum(1, keepdims=True)
    beyond = np.nan_to_num(parts - own.value[:, None]) * ratio(weight.sum(1, keepdims=True), total, 0)
    return ratio(sizes, total, 0), beyond * metric.by_size


def _on_average(metric: Average, measured: Measured) -> RowInfluence:
    (shares, by_size), tally = _class_shares(metric, measured), measured.tally
    parts = [row_influence(metric.of, of_class(measured, code)) for code in range(shares.shape[1])]

    def influence(rows: Rows, placement: Placement) -> Floats:
        cell = _cell(placement, tally)
        each = zip(parts, rows.each_class(), shares.T, strict=True)
        own = (part(one, placement) * share.take(cell) for part, one, share in each)
        return np.asarray(sum(own, by_size[cell, rows.outcome]))

    return influence


def _on_known(metric: ColumnMean, tally: Tally, values: Floats) -> RowInfluence:
    known = values, ratio(tally.outcomes.weight.sum(-1), tally.means[metric.key].weight, 0)

    def influence(rows: Rows, placement: Placement) -> Floats:
        mean, scale = (one.take(placement.cell, mode="clip") for one in known)
        return mean + np.nan_to_num(metric.per_row(rows) - mean) * scale

    return influence


def _on_explained(metric: Explained, tally: Tally, values: Floats) -> RowInfluence:
    truth = tally.means[TRUTH]
    known = truth.mean, 1 - values, ratio(1, truth.variance, 0)

    def influence(rows: Rows, placement: Placement) -> Floats:
        mean, left, per_variance = (one.take(placement.cell, mode="clip") for one in known)
        return (left * (np.asarray(rows.truth) - mean) ** 2 - metric.loss.per_row(rows)) * per_variance  # type: ignore[no-any-return]

    return influence


def on_concordance(scores: Scores) -> RowInfluence:
    """DeLong's placements. They are exact while each positive case's score can have a step of its own."""
    levels = scores.spread_levels(min(max(LEVELS_IN_ALL_CELLS // len(scores), FEWEST_LEVELS), MOST_LEVELS))
    edges = np.union1d(levels, np.nextafter(levels, np.inf))
    mass = scores.histogram(edges)
    # DeLong's variance is unbiased within each outcome, and a mean's only over all the rows.
    size, total = mass.sum(2).effective, mass.sum((1, 2))[:, None]
    scale = (
        np.sqrt(ratio(size, np.maximum(size - 1, 0), 0) * (1 - ratio(1, total.effective, 1))) * total.weight
    )
    table = np.nan_to_num(AUC.influence(Curve(mass.weight)) * scale[..., None], copy=False)

    def influence(rows: Rows, placement: Placement) -> Floats:
        side = placement.within(rows.claim[0].view(np.int8), 2).cell
        return table.take(side.astype(np.int32) * table.shape[2] + rows.steps(edges), mode="clip")  # type: ignore[no-any-return]

    return influence


def on_curve(metric: Ranked | Calibrated, by_cell: Scores, sizes: Floats) -> RowInfluence:
    """Each score has a step of its own, until they are very many."""
    steps = []
    for cell, size in enumerate(sizes.tolist()):
        scores = by_cell[cell : cell + 1]
        edges = scores.shared_edges(min(2 * int(size), MOST_STEPS))[1:]
        bins = scores.bins(edges)
        found = influence_of(metric, Curve(bins.mass.weight, bins.score))[0] * bins.mass.weight.sum()
        steps.append((edges, np.nan_to_num(found)))

    def influence(rows: Rows, placement: Placement) -> Floats:
        (happened, score), found = rows.claim, np.zeros(len(rows))
        for (edges, own), part in zip(steps, rows_by_cell(placement.cell, placement.cells), strict=False):
            found[part] = own[happened[part].view(np.int8), np.searchsorted(edges, score[part], "right")]
        return found

    return influence


def reach_of_a_row(metric: Metric, measured: Measured) -> Floats:
    """How far two rows' influences on a figure of counts can lie apart. Zero for other figures."""
    cells = len(measured.tally)
    if not table_of(metric):
        return np.zeros(cells)
    return np.ptp(by_entry(metric, measured), axis=-1).reshape(cells, -1).max(1)  # type: ignore[no-any-return]


def paired(
    metric: Metric, differences: Moments, first: Measured, second: Measured, design: Design, is_cautious: bool
) -> Estimates:
    """The second minus the first. `is_cautious` gives AUC Student's tails, which small groups need."""
    value = second.estimates[metric.key].value - first.estimates[metric.key].value
    extremes: Any = None
    if table_of(metric):
        # Where the models agree on every row, a row on which they would not may still be unseen.
        reach = reach_of_a_row(metric, first)
        extremes = differences.mean + np.array([-reach, reach])
    found = of_mean(differences, design, extremes)
    shift = value - found.value
    found = found.transformed(value, lambda end, at: end + shift[at])
    if not isinstance(metric, Concordance):
        return found
    rarer = first.tally.outcomes.effective.min(-1)
    se = np.where(rarer > 1 + 1e-9, np.asarray(found.independent_se), np.nan)

    def bounds(inflation: Any, at: Any) -> Interval:
        reach = z_for(design.confidence) * se[at] * np.sqrt(inflation)
        return Interval(None, value[at] - reach, value[at] + reach)

    size = rarer if is_cautious else np.full(len(value), np.inf)
    return replace(found, bounds=bounds, independent_se=se, size=size)


def tested(metric: Metric, differences: Estimates, binning_error: float) -> Contrast:
    is_ranked = isinstance(metric.of if isinstance(metric, Average) else metric, Ranked)
    return Contrast.paired(differences, max(metric.resolution, 2 * binning_error * is_ranked))
