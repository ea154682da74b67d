"""Every metric in every cell of a tally, each by the method that suits its kind."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from forwhom.immutable import immutable
from forwhom.inference.curves import COARSE, coarse_curve, influence_of, of_curves
from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval
from forwhom.inference.labels import of_labels
from forwhom.inference.means import carriers, is_heavy_tailed, of_mean
from forwhom.inference.tables import Padded, of_share, of_smooth
from forwhom.inference.variance import Design, DesignEffect, Influence, heaviest_weights
from forwhom.metrics.confusion import averaged
from forwhom.metrics.record import (
    AcrossGroups,
    Average,
    Calibrated,
    CalibrationError,
    Coefficient,
    Composite,
    Concordance,
    Exact,
    Explained,
    Mean,
    Metric,
    OfLabels,
    OfRows,
    Ranked,
    Share,
)
from forwhom.tallies.mass import Floats, Integers, Mass, ratio
from forwhom.tallies.tally import Tally
from forwhom.threads import cached_property

TRUTH = "truth"
Correlations = Callable[[Ranked], Floats]
"""Of the errors in the classes' figures."""
METHODS: dict[type[Metric], str] = {
    Exact: "none",
    Share: "wilson",
    Composite: "smooth",
    Mean: "mean",
    Explained: "mean",
    Average: "averaged",
    OfLabels: "smooth",
    Concordance: "delong",
    AcrossGroups: "delong",
    CalibrationError: "distance",
    Coefficient: "regression",
    OfRows: "bootstrap",
    Ranked: "ranked",
    Calibrated: "expected",
}


@immutable
class Measured:
    """Some cells' tally, and what is estimated from it."""

    tally: Tally
    estimates: Mapping[str, Estimates]
    classes: "Measured | None" = None
    """Each class against the rest: all the cells of the first, then those of the second."""

    def __getitem__(self, cells: Any) -> "Measured":
        return Measured(self.tally[cells], _OfCells(self.estimates, cells))


@immutable
class _OfCells(Mapping[str, Estimates]):
    """Each is cut out when it is asked for, since a thousand classes are each asked for few."""

    whole: Mapping[str, Estimates]
    cells: Any

    def __getitem__(self, key: str) -> Estimates:
        return self.whole[key][self.cells]

    def __iter__(self) -> Iterator[str]:
        return iter(self.whole)

    def __len__(self) -> int:
        return len(self.whole)


def interval_method(metric: Metric) -> str:
    """The method's key, which the templates put into words."""
    return next((method for kind, method in METHODS.items() if isinstance(metric, kind)), "ratio")


@immutable
class Estimator:
    tally: Tally
    design: Design
    overall: Measured | None = None
    """All rows together, once or for each cell. They steady what a small cell knows of its weights and clusters."""
    classes: Measured | None = None
    class_correlation: Correlations | None = None

    def measure(self, metrics: Sequence[Metric]) -> Measured:
        curves = [metric for metric in metrics if isinstance(metric, Ranked | Calibrated)]
        found = of_curves(curves, self.tally, self._design, self._heaviest) if curves else {}
        estimates = {
            one.key: _within_range(one, found[one.key] if one.key in found else self._estimate(one))
            for one in metrics
            if not isinstance(one, OfRows)
        }
        return Measured(self.tally, estimates, self.classes)

    def _design(self, metric: Metric) -> Design:
        return (
            replace(self.design, overall=self.overall.estimates[metric.key].effect)
            if self.overall
            else self.design
        )

    @cached_property
    def _heaviest(self) -> Floats | None:
        """By cell and true class, under weights. Sampling may have gone by the outcome or by the decision."""
        name = "confusion" if "confusion" in self.tally.tables else "outcomes"
        mass = self.tally.tables[name].mass
        return heaviest_weights(mass, self._overall_table(name)) if mass.is_weighted else None

    def _overall_table(self, name: str) -> Mass:
        return (self.overall or self).tally.tables[name].mass

    @cached_property
    def _padded(self) -> Callable[[str], Padded]:
        tally, overall = self.tally, (self.overall or self).tally
        return cache(lambda name: Padded.of(tally.tables[name], overall.tables[name].mass))

    def _estimate(self, metric: Metric) -> Estimates:
        tally, design = self.tally, self._design(metric)
        match metric:
            case Exact() if metric.formula:
                return Estimates(metric.formula(tally), tally.sizes, design.confidence)
            case Share():
                return of_share(metric, tally.tables[metric.table], design, self._overall_table(metric.table))
            case Composite():
                return of_smooth(metric, metric.formula, self._padded(metric.table), design)
            case Mean():
                return self._mean(metric)
            case Explained():
                return self._explained(metric)
            case Average():
                return self._average(metric)
            case OfLabels():
                return of_labels(metric, tally, (self.overall or self).tally, design)
        raise TypeError(f"{metric.key} is not a figure of one tally")

    def _mean(self, metric: Mean) -> Estimates:
        means = self.tally.means
        moments = means[metric.root_of or metric.key]
        is_unbounded = metric.tail and metric.scale == "size" and not metric.extremes
        most_rows = carriers(moments) if is_unbounded else np.inf
        if self._heaviest is not None:
            most_rows = np.minimum(most_rows, moments.weight / self._heaviest.max(-1))
        found = of_mean(moments, self._design(metric), metric.extremes, most_rows)
        if metric.root_of:
            root, se = np.sqrt(found.value), np.asarray(found.independent_se)
            found = found.transformed(root, lambda end, at: np.sqrt(np.maximum(end, 0)))
            found = replace(found, independent_se=np.where(root > 0, ratio(se, 2 * root), se))
        if metric.obstacle:
            reason = np.array(metric.obstacle(self.tally), object)
            found = replace(found, value=np.where(reason.astype(bool), np.nan, found.value), reason=reason)
        return replace(found, is_heavy_tailed=is_heavy_tailed(means[metric.tail]) if metric.tail else None)

    def _explained(self, metric: Explained) -> Estimates:
        """The tally has each row's influence on the logarithm of the loss over the variance."""
        loss = self.tally.means[metric.loss.key]
        left = ratio(loss.mean, self.tally.means[TRUTH].variance)
        logarithm = of_mean(self.tally.means[metric.key], self._design(metric), None, carriers(loss))
        found = logarithm.transformed(
            1 - left, lambda end, at: 1 - left[at] * np.exp(np.minimum(end - logarithm.value[at], 100))
        )
        return replace(
            found,
            independent_se=left * np.asarray(logarithm.independent_se),
            is_heavy_tailed=is_heavy_tailed(loss),
        )

    def _average(self, metric: Average) -> Estimates:
        assert self.classes
        parts, cells = self.classes.estimates[metric.of.key], len(self.tally)
        covers = parts.is_defined.reshape(-1, cells).T
        if isinstance(metric.of, Share | Composite):
            formula = averaged(metric.of, covers, metric.by_size)
            found = of_smooth(metric, formula, self._padded("confusion"), self._design(metric))
        else:
            sizes = covers * (self.tally.outcomes.weight if metric.by_size else 1)
            found = self._combined(metric, parts, ratio(sizes, sizes.sum(1, keepdims=True)))
        return replace(found, covers=covers)

    def _combined(self, metric: Average, parts: Estimates, shares: Floats) -> Estimates:
        """Combines the classes' own intervals (MOVER). They share their rows, so their errors are correlated."""
        assert self.classes and self.class_correlation is not None and isinstance(metric.of, Ranked)
        correlation, cells = self.class_correlation(metric.of), len(shares)

        def by_class(values: Floats, count: int = cells) -> Floats:
            return np.nan_to_num(values.reshape(-1, count).T)

        def combined(spreads: Floats) -> Floats:
            return np.sqrt(((spreads @ correlation) * spreads).sum(1).clip(min=0))  # type: ignore[no-any-return]

        mean, effect = (shares * by_class(parts.value)).sum(1), DesignEffect()
        if COARSE in self.classes.tally.tables:
            own = Influence.of_table(
                influence_of(metric.of, coarse_curve(self.classes.tally)), self.classes.tally.tables[COARSE]
            )
            assert own.by_bucket is not None and own.squares is not None
            sums = np.einsum(
                "lkcb,ck->lcb",
                own.by_bucket.reshape(3, -1, cells, own.by_bucket.shape[-1]),
                np.nan_to_num(shares),
            )
            influence = Influence(
                combined(shares * np.sqrt(by_class(own.variance))) ** 2, sums, own.squares[:cells]
            )
            effect = self._design(metric).effect(influence)

        bias = np.zeros(cells)
        if metric.of.is_mean_over_positives:  # each positive counts itself, and that does not average out
            positives = self.classes.tally.outcomes.effective[:, 1]
            bias = (shares * by_class(ratio(1 - parts.value, positives, 0))).sum(1)

        def bounds(inflation: Any, at: Integers) -> Interval:
            count = shares.shape[1]
            found = parts[(np.arange(count)[:, None] * cells + at).ravel()].widened(
                np.tile(inflation * np.ones(len(at)), count)
            )
            values, lows, highs = (by_class(one, len(at)) for one in found)
            # Each class's interval leans away from the nearer limit. The mean's leans less, as they grow in number.
            half, lean = shares[at] * (highs - lows) / 2, shares[at] * ((highs + lows) / 2 - values)
            centre = mean[at] + lean.sum(1) * ratio(combined(half), half.sum(1), 0) ** 2
            return Interval(mean[at], centre - combined(half) - bias[at], centre + combined(half))

        se = combined(shares * by_class(np.asarray(parts.independent_se)))
        return Estimates(
            mean, self.tally.sizes, self.design.confidence, bounds, effect, se, size=self.tally.sizes
        )


def _within_range(metric: Metric, found: Estimates) -> Estimates:
    value = found.value.clip(metric.lowest, metric.highest)
    reason = np.where(np.isnan(value), metric.undefined_when, None)  # type: ignore[call-overload]
    reason = reason if found.reason is None else np.where(found.reason.astype(bool), found.reason, reason)
    if found.bounds:
        found = found.transformed(
            value, lambda end, at: np.minimum(np.maximum(end, metric.lowest), metric.highest)
        )
    return replace(found, value=value, reason=reason)
