"""A metric's value on a tally, with the interval that suits its kind."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from forwhom.inference import intervals
from forwhom.inference.averages import of_weighted_mean
from forwhom.inference.intervals import Interval
from forwhom.inference.resampling import if_calibrated, redrawn
from forwhom.metrics.curve import Curve
from forwhom.metrics.multiclass import one_against_rest
from forwhom.metrics.record import (
    Average,
    Calibrated,
    Composite,
    Concordance,
    Count,
    Explained,
    Mean,
    Metric,
    Misfit,
    Ranked,
    Share,
)
from forwhom.tallies.mass import Floats, Mass, ratio
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import Bins
from forwhom.tallies.tally import Tally

TABLE_REPLICATES = 1000
CURVE_REPLICATES = 200
MOST_DRAWS = 200_000
JEFFREYS_CASES = 2.0  # half a case in each cell of a two-by-two table


@dataclass(frozen=True)
class Estimate:
    """NaN marks whatever does not apply or is not defined."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    se: float = math.nan
    n: float = math.nan
    """The cases in the metric's own denominator."""
    k: float = math.nan
    """For a share, the cases in its numerator."""
    effective: float = math.nan
    """The unweighted cases that limit its precision."""
    chance: float = math.nan
    """For a misfit, the mean value that a perfectly calibrated model would show."""
    covers: tuple[int, ...] | None = None
    """For an average that leaves classes out, those that it covers."""
    is_heavy_tailed: bool = False
    undefined: str | None = None

    @property
    def interval(self) -> Interval:
        return Interval(self.value, self.low, self.high)


def estimate_all(
    metrics: Iterable[Metric],
    tally: Tally,
    confidence: float,
    by_class: Sequence[Mapping[str, Estimate]] = (),
) -> dict[str, Estimate]:
    """An average over classes is made from `by_class`, the estimates for each of the tally's classes."""
    estimator = _Estimator(tally, confidence, by_class)
    return {metric.key: _within_range(metric, estimator.estimate(metric)) for metric in metrics}


def interval_method(metric: Metric) -> str:
    """The method's key, which the templates put into words."""
    methods: dict[type[Metric], str] = {
        Calibrated: "expected",
        Share: "wilson",
        Composite: "table",
        Mean: "mean",
        Explained: "mean",
        Average: "classes",
        Concordance: "delong",
        Misfit: "misfit",
        Ranked: "curve",
    }
    if metric.is_exact:
        return "none"
    return next((method for kind, method in methods.items() if isinstance(metric, kind)), "ratio")


def estimate_share(metric: Share, table: Mass, confidence: float) -> Estimate:
    whole = table.map(metric.whole)
    if not whole.cases:
        return Estimate(n=0, undefined=metric.undefined_when)
    rate, size = min(max(float(metric.formula(table.weight)), 0.0), 1.0), float(whole.effective)
    return Estimate(
        *intervals.wilson(rate, size, confidence),
        se=math.sqrt(rate * (1 - rate) / size),
        n=float(whole.cases),
        k=math.nan if table.is_weighted else float(metric.part(table.cases)),
        effective=size,
    )


def estimate_mean(metric: Mean, moments: Moments, confidence: float) -> Estimate:
    interval, se = intervals.of_mean(moments, metric.extremes, confidence), intervals.standard_error(moments)
    if metric.is_rooted:
        interval = Interval(*(math.sqrt(max(limit, 0)) for limit in interval))
        se = se / (2 * interval.value) if interval.value else se
    return Estimate(*interval, se=se, n=float(moments.mass.cases), effective=float(moments.mass.effective))


def estimate_rest(metric: Metric, whole: Tally, part: Tally, confidence: float) -> Estimate:
    """A share or a mean among the cases of `whole` that are not in `part`."""
    if isinstance(metric, Share):
        return estimate_share(metric, metric.reads(whole) - metric.reads(part), confidence)
    assert isinstance(metric, Mean)
    return _within_range(metric, estimate_mean(metric, metric.reads(whole) - metric.reads(part), confidence))


def _redrawn_table(table: Mass) -> Floats:
    replicates = int(np.clip(MOST_DRAWS // table.cases.size, CURVE_REPLICATES, TABLE_REPLICATES))
    return redrawn(table, replicates, JEFFREYS_CASES)


def _within_range(metric: Metric, found: Estimate) -> Estimate:
    if math.isnan(found.value):
        return Estimate(n=found.n, undefined=found.undefined or metric.undefined_when)
    value = min(max(found.value, metric.lowest), metric.highest)
    if math.isnan(found.low):
        return replace(found, value=value)
    low, high = max(min(found.low, value), metric.lowest), min(max(found.high, value), metric.highest)
    return replace(found, value=value, low=low, high=high)


@dataclass(frozen=True)
class _Estimator:
    """Holds the curves and replicates that the metrics of one tally share."""

    tally: Tally
    confidence: float
    by_class: Sequence[Mapping[str, Estimate]]

    def estimate(self, metric: Metric) -> Estimate:
        match metric:
            case Count():
                return Estimate(metric.formula(self.tally), n=self.tally.size)
            case Share():
                return estimate_share(metric, metric.reads(self.tally), self.confidence)
            case Composite():
                return self.composite(metric)
            case Explained():
                return self.explained(metric)
            case Average():
                return self.average(metric)
            case Mean() if reason := metric.obstacle(self.tally):
                return Estimate(n=self.tally.size, undefined=reason)
            case Mean():
                found = estimate_mean(metric, metric.reads(self.tally), self.confidence)
                is_heavy = metric.tail is not None and intervals.is_heavy_tailed(metric.tail(self.tally))
                return replace(found, is_heavy_tailed=is_heavy)
            case Calibrated():
                return self.calibrated(metric)
            case Concordance():
                return self.concordance(metric)
            case Misfit():
                return self.misfit(metric)
            case Ranked():
                return self.ranked(metric)
        raise TypeError(f"{metric.key} is not a figure of one tally")

    def composite(self, metric: Composite) -> Estimate:
        table = metric.reads(self.tally)
        replicates = metric.formula(
            self.redrawn_confusions if table is self.tally.confusion else _redrawn_table(table)
        )
        return Estimate(float(metric.formula(table.weight)), *self.central(replicates), n=self.tally.size)

    def explained(self, metric: Explained) -> Estimate:
        value, pull = (
            metric.formula(self.tally),
            intervals.of_mean(metric.reads(self.tally), None, self.confidence),
        )
        low, high = (
            1 - (1 - value) * math.exp(min(limit - pull.value, 100)) for limit in (pull.high, pull.low)
        )
        is_heavy = intervals.is_heavy_tailed(self.tally.means["mse"])
        return Estimate(value, low, high, n=self.tally.size, is_heavy_tailed=is_heavy)

    def calibrated(self, metric: Calibrated) -> Estimate:
        """Wilson's interval for the observed rate, at the size that the residuals' variance implies."""
        sides, bias = self.tally.scores.by_outcome, self.tally.means["calibration_bias"]
        total, size = float(bias.mass.weight), float(bias.mass.effective)
        sums = [float(side.score_sums(side.cuts(np.empty(0)))[0]) / total for side in sides]
        observed, expected, joint = float(sides[1].total.weight) / total, sum(sums), sums[1]
        if not metric.outcome:
            observed, expected, joint = 1 - observed, 1 - expected, 1 - observed - sums[0]
        if expected <= 0:
            return Estimate(n=self.tally.size)
        value, squares = observed / expected, bias.variance + bias.mean**2 - observed + 2 * joint
        variance = observed - 2 * value * joint + value**2 * squares
        if variance > 1e-12 * observed > 0 and observed < 1:
            size *= observed * (1 - observed) / variance
        _, low, high = intervals.wilson(observed, size, self.confidence)
        return Estimate(value, low / expected, high / expected, n=self.tally.size)

    def average(self, metric: Average) -> Estimate:
        parts = [estimates[metric.of.key] for estimates in self.by_class]
        covers = [code for code, part in enumerate(parts) if not part.undefined]
        sizes = self.tally.outcomes.weight[covers] if metric.by_size else np.ones(len(covers))
        if not sizes.any():
            return Estimate(n=self.tally.size)
        value = float(np.average([parts[code].value for code in covers], weights=sizes))
        if isinstance(metric.of, Share | Composite):
            tables = one_against_rest(self.redrawn_confusions)[:, covers]
            weights = tables[..., 1, :].sum(-1) if metric.by_size else np.ones(tables.shape[:2])
            values = np.nan_to_num(metric.of.formula(tables))
            low, high = self.central(ratio((values * weights).sum(-1), weights.sum(-1), value))
        else:
            covariation = self.tally.covariation[np.ix_(covers, covers)]
            _, low, high = of_weighted_mean(
                [parts[code].interval for code in covers], sizes / sizes.sum(), covariation
            )
        return Estimate(
            value, low, high, n=self.tally.size, covers=None if len(covers) == len(parts) else tuple(covers)
        )

    def concordance(self, metric: Concordance) -> Estimate:
        value, effective = float(metric.formula(self.curve)), self.tally.outcomes.effective
        if math.isnan(value):
            return Estimate(n=self.tally.size)
        se, rarer = intervals.delong_se(self.curve, value, effective), float(effective.min())
        interval = intervals.on_logit_scale(value, se, rarer, self.confidence)
        return Estimate(*interval, se=se, n=self.tally.size, effective=rarer)

    def ranked(self, metric: Ranked) -> Estimate:
        value = float(metric.formula(self.curve))
        if math.isnan(value):
            return Estimate(n=self.tally.size)
        se, top = float(metric.formula(self.redrawn_curves).std()), metric.highest
        if (
            metric.is_mean_over_positives
        ):  # resampling alone is too sure of the few top ranks in a small sample
            se = max(se, math.sqrt(max(value * (1 - value), 0) / self.tally.outcomes.effective[1]))
        rarer = max(float(self.tally.outcomes.effective.min()), 1.0)
        _, low, high = intervals.on_logit_scale(min(max(value / top, 0), 1), se / top, rarer, self.confidence)
        return Estimate(value, low * top, high * top, se=se, n=self.tally.size)

    def misfit(self, metric: Misfit) -> Estimate:
        if metric.edges is None:
            bins, curve, redrawn_curves = self.bins, self.curve, self.redrawn_curves
        else:
            bins = self.tally.scores.bins(np.array(metric.edges)).filled()
            curve = Curve(bins.mass.weight, bins.score)
            redrawn_curves = Curve(redrawn(bins.mass, CURVE_REPLICATES), bins.score)
        value = float(metric.formula(curve))
        by_chance = metric.formula(Curve(if_calibrated(bins, CURVE_REPLICATES), bins.score))
        redrawn_values = metric.formula(redrawn_curves)
        least, most = self.central(redrawn_values - redrawn_values.mean())
        # Noise only ever inflates a distance, so the interval reaches down at least as far as chance does.
        low = value - max(most, self.central(by_chance)[1])
        return Estimate(
            value, low, value + max(most, -least), n=self.tally.size, chance=float(by_chance.mean())
        )

    def central(self, replicates: Floats) -> tuple[float, float]:
        ordered = np.sort(replicates)
        outside = int(len(ordered) * (1 - self.confidence) / 2)
        return float(ordered[outside]), float(ordered[-1 - outside])

    @cached_property
    def redrawn_confusions(self) -> Floats:
        return _redrawn_table(self.tally.confusion)

    @cached_property
    def curve(self) -> Curve:
        brier = self.tally.means.get("brier")
        return Curve(self.tally.scores.steps(), exact_brier=brier.mean if brier else None)

    @cached_property
    def bins(self) -> Bins:
        # An isotonic fit has about size^(1/3) steps; a few bins to each lose next to nothing.
        count = min(6 * round(self.tally.size ** (1 / 3)), 600)
        return self.tally.scores.bins(self.tally.scores.spanning_edges(count)).filled()

    @cached_property
    def redrawn_curves(self) -> Curve:
        return Curve(redrawn(self.bins.mass, CURVE_REPLICATES), self.bins.score)
