"""Two models on the same rows. The difference of a figure varies as the difference of each row's influence on it."""

from dataclasses import replace
from typing import Any

import numpy as np

from forwhom.inference.contrast import Contrast
from forwhom.inference.estimators import Measured
from forwhom.inference.intervals import Interval, z_for
from forwhom.inference.means import of_mean
from forwhom.inference.tables import gradient, share_gradient
from forwhom.inference.variance import Design
from forwhom.metrics.record import Composite, Concordance, Mean, Metric, Share
from forwhom.metrics.rows import Rows
from forwhom.tallies.counts import Placement
from forwhom.tallies.mass import Floats, ratio
from forwhom.tallies.moments import Moments
from forwhom.tallies.tally import Tally


def row_influence(metric: Metric, rows: Rows, placement: Placement, tally: Tally, values: Floats) -> Floats:
    """Scaled so that the figure varies as its mean does. `tally` and `values` are those of all the rows, by cell."""
    cell = np.minimum(placement.cell, len(tally) - 1)
    match metric:
        case Mean():
            return metric.per_row(rows)
        case Share() | Composite():
            return _by_entry(metric, tally)[cell, *rows.tables()[metric.table][0]]
        case Concordance():
            # DeLong's variance is unbiased within each outcome, and a mean's only over all the rows.
            size, total = tally.outcomes.effective, tally.outcomes.sum(-1)[:, None]
            unbiased = ratio(size, np.maximum(size - 1, 0), 0) * (1 - 1 / total.effective)
            scale = np.sqrt(unbiased) * ratio(total.weight * [-1, 1], tally.outcomes.weight, 0)
            centre = np.nan_to_num(np.stack([1 - values, values], -1))
            return (tally.scores[0].placements(*rows.claim, placement) - centre[cell, rows.outcome]) * scale[
                cell, rows.outcome
            ]
    raise TypeError(f"models cannot be compared on {metric.key}")


def _by_entry(metric: Share | Composite, tally: Tally) -> Floats:
    weight = tally.tables[metric.table].mass.weight
    found = share_gradient(metric, weight) if isinstance(metric, Share) else gradient(metric.formula, weight)
    return np.nan_to_num(found.T * tally.outcomes.weight.sum(-1)).T


def paired(
    metric: Metric,
    differences: Moments,
    first: Measured,
    second: Measured,
    design: Design,
    is_cautious: bool,
    slack: float,
) -> Contrast:
    """The second minus the first. `is_cautious` gives AUC Student's tails, which small groups need."""
    value = second.estimates[metric.key].value - first.estimates[metric.key].value
    extremes: Any = None
    if isinstance(metric, Share | Composite):
        # Where the models agree on every row, a row on which they would not may still be unseen.
        reach = np.ptp(_by_entry(metric, first.tally), axis=-1).reshape(len(value), -1).max(1)
        extremes = differences.mean + np.array([-reach, reach])
    found = of_mean(differences, design, extremes)
    shift = value - found.value
    found = found.transformed(value, lambda end, at: end + shift[at])
    if isinstance(metric, Concordance):
        se = np.where(
            first.tally.outcomes.effective.min(-1) > 1 + 1e-9, np.asarray(found.independent_se), np.nan
        )

        def bounds(inflation: Any, at: Any) -> Interval:
            reach = z_for(design.confidence) * se[at] * np.sqrt(inflation)
            return Interval(None, value[at] - reach, value[at] + reach)

        size = first.tally.outcomes.effective.min(-1) if is_cautious else np.full(len(value), np.inf)
        found = replace(found, bounds=bounds, independent_se=se, size=size)
    return Contrast.paired(found, max(metric.resolution, slack * isinstance(metric, Concordance)))
