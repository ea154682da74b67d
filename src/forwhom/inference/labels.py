"""Estimates of the figures that rest on all the labels of a row, whose errors go together."""

from dataclasses import replace
from typing import Any

import numpy as np

from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval, student_factor
from forwhom.inference.tables import JEFFREYS_CASES, Padded, gradient, of_smooth
from forwhom.inference.variance import Design, Influence
from forwhom.metrics.confusion import averaged, fn, fp, tn, tp
from forwhom.metrics.record import OfLabels, OverClasses
from forwhom.metrics.rows import Rows, label_table
from forwhom.tallies.counts import Counts, Placement
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, ratio, stacked
from forwhom.tallies.tally import Tally

FEWEST_ROWS = 8
"""Below this, Wilson's interval already spans most of the scale."""


def label_tables(tally: Tally) -> list[Counts]:
    names = map(label_table, range(len(tally.tables)))
    return [tally.tables[name] for name in names if name in tally.tables]


def _by_label(tally: Tally) -> Mass:
    """[cells, labels, 2, 2]"""
    return stacked([table.mass for table in label_tables(tally)], 1)


def _covers(metric: OfLabels, weight: Floats) -> Flags:
    return ~np.isnan(metric.of.formula(weight)) | metric.is_pooled


def _formula(metric: OfLabels, weight: Floats) -> OverClasses:
    if not metric.is_pooled:
        return averaged(metric.of, _covers(metric, weight))
    return OverClasses(
        lambda labels: [entry(labels) for entry in (tn, fp, fn, tp)],
        lambda *sums: metric.of.formula(np.stack(sums, -1).reshape(*sums[0].shape, 2, 2)),
    )


def value_of(metric: OfLabels, tally: Tally) -> Floats:
    weight = _by_label(tally).weight
    return _formula(metric, weight)(weight)


def label_gradient(metric: OfLabels, tally: Tally) -> Floats:
    """By each entry of each label's table."""
    weight = _by_label(tally).weight
    return np.nan_to_num(gradient(_formula(metric, weight), weight))


def entry_influences(metric: OfLabels, tally: Tally) -> Floats:
    """Scaled so that the figure varies as the mean of `influence_of_rows` does."""
    return np.asarray(label_gradient(metric, tally) * tally.outcomes.weight.sum(1)[:, None, None, None])


def influence_of_rows(entries: Floats, rows: Rows, placement: Placement) -> Floats:
    """A row's influence is the sum of its labels', which is how their correlation enters the variance."""
    cell = np.minimum(placement.cell, len(entries) - 1)[:, None]
    return entries[cell, np.arange(entries.shape[1]), rows.truth, rows.prediction].sum(1)  # type: ignore[no-any-return]


def _roomy_variance(metric: OfLabels, mass: Mass) -> Floats:
    """Of a macro average. A rare label counts in full, and its few cases understate how much it varies."""
    typical = ratio(mass.squares.sum((2, 3), keepdims=True), mass.weight.sum((2, 3), keepdims=True), 1)
    padded = mass + Mass.of(JEFFREYS_CASES / 4, typical)
    slopes = gradient(_formula(metric, mass.weight), padded.weight)
    own, added = (
        one.map(lambda layer: (layer * (np.abs(slopes) > 0)).sum((2, 3))).effective for one in (mass, padded)
    )
    return np.asarray(((slopes**2 * padded.squares).sum((2, 3)) * added / np.maximum(own - 1, 1)).sum(1))


def of_labels(metric: OfLabels, tally: Tally, overall: Tally, design: Design, correlation: Any) -> Estimates:
    """As if each label of each row were a case of its own, and then widened by the design effect of the rows."""
    mass = _by_label(tally)
    covers = _covers(metric, mass.weight)
    apart = of_smooth(
        metric, _formula(metric, mass.weight), Padded.of(Counts(mass), _by_label(overall)), design, None
    )
    by_row = Influence.of_mean(tally.means[metric.key])
    slopes = label_gradient(metric, tally)
    unpadded = Influence.of_table(slopes, Counts(mass)).variance
    together = np.where((by_row.variance > 0) & (unpadded > 1e-20), ratio(by_row.variance, unpadded, 1), 1)

    # The design effect is itself taken from the few rows that the figure rests on.
    counted = mass.map(lambda layer: (layer * (slopes != 0)).sum((1, 2, 3))).effective
    rows = np.maximum(np.minimum(counted / together, tally.sizes), FEWEST_ROWS)
    student = rows / (rows - 1) * student_factor(design.confidence, rows - 1)
    if not metric.is_pooled:
        together *= np.maximum(
            ratio(_roomy_variance(metric, mass), np.asarray(apart.independent_se) ** 2, 1), 1
        )

    def bounds(inflation: Any, at: Integers) -> Interval:
        assert apart.bounds
        return apart.bounds(inflation * (together * student)[at], at)

    return replace(
        apart,
        n=tally.sizes,
        bounds=bounds,
        effect=design.effect(by_row, correlation),
        independent_se=np.asarray(apart.independent_se) * np.sqrt(together),
        size=tally.outcomes.sum(-1).effective,
        covers=covers,
    )
