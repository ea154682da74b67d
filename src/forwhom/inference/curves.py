"""Estimates of the figures that depend on the scores' order, or on the outcomes at each score."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from forwhom.immutable import immutable
from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import (
    Interval,
    bessel_factor,
    on_logit_scale,
    student_factor,
    t_for,
    wilson,
    with_unseen,
    z_for,
)
from forwhom.inference.variance import HEAVY_SHARE, Design, DesignEffect, Influence
from forwhom.metrics.curve import Curve, ExactCurve
from forwhom.metrics.probability import OUTCOMES
from forwhom.metrics.record import Calibrated, CalibrationError, Coefficient, Concordance, Ranked
from forwhom.tallies.counts import Counts
from forwhom.tallies.mass import Floats, Integers, Mass, ratio
from forwhom.tallies.scores import Bins, Scores
from forwhom.tallies.tally import Tally
from forwhom.threads import cached_property

MOST_BINS = 600
FEW_POSITIVES = 120
ENOUGH_CARRIERS = 5
"""As for the normal approximation to a rate."""
UNSEEN_NEGATIVES = 0.3
CHANCE_REPLICATES = 24
MOST_SCORES_AT_ONCE = 2**17
COARSE = "coarse"
"""Under clusters: the table of outcomes in a few score bins, which gives these figures' design effects."""
COARSE_SCORES = "coarse scores"
OfCurve = Ranked | Calibrated


def of_curves(
    metrics: Sequence[OfCurve],
    tally: Tally,
    design: Callable[[OfCurve], Design],
    heaviest: Floats | None,
) -> dict[str, Estimates]:
    """`heaviest` is the weight that an unseen case of each true class could have."""
    found = {metric.key: np.full((4, len(tally)), np.nan) for metric in metrics}
    brier = tally.means["brier"].mean if "brier" in tally.means else None
    outcomes = tally.claims
    weights, sizes = np.ones(outcomes.cases.shape), outcomes.effective
    if heaviest is not None:
        heaviest = heaviest if heaviest.shape[1] == 2 else heaviest.max(1, keepdims=True)
        weights = np.where(outcomes.cases > 0, ratio(outcomes.squares, outcomes.weight), heaviest)
        sizes = np.minimum(sizes, outcomes.weight / heaviest + 1)
    for cells, bin_count in _batches(tally.sizes):
        own = None if brier is None else brier[cells]
        batch = _Batch(tally.scores[0][cells], outcomes[cells], weights[cells], bin_count, own)
        for metric in metrics:
            figures = batch.figures(metric)
            found[metric.key][: len(figures), cells] = figures
    return {
        metric.key: _estimates(
            metric,
            found[metric.key],
            outcomes,
            sizes.min(-1),
            design(metric).confidence,
            _effect(metric, tally, design(metric)),
        )
        for metric in metrics
    }


def coarse_curve(tally: Tally) -> Curve:
    weight = tally.tables[COARSE].mass.weight
    return Curve(weight, tally.tables[COARSE_SCORES].mass.weight if COARSE_SCORES in tally.tables else None)


def influence_of(metric: OfCurve, curve: Curve) -> Floats:
    if isinstance(metric, Ranked):
        return metric.influence(curve)
    happened, expected = _observed_and_expected(metric, curve)
    total = curve.mean_of(expected)[..., None, None]
    return ratio(
        curve.influence_on_mean(happened - ratio(curve.mean_of(happened)[..., None, None], total) * expected),
        total,
    )


def _observed_and_expected(metric: Calibrated, curve: Curve) -> tuple[Floats, Floats]:
    assert curve.score is not None
    score = np.where(curve.score < 1e-60, 0, curve.score)  # dividing by less would overflow
    happened, expected, _ = np.broadcast_arrays(OUTCOMES, score[..., None, :], curve.weight)
    return (happened, expected) if metric.outcome else (1 - happened, 1 - expected)


def _effect(metric: OfCurve, tally: Tally, design: Design) -> DesignEffect:
    if COARSE not in tally.tables:
        return DesignEffect()
    return design.effect(Influence.of_table(influence_of(metric, coarse_curve(tally)), tally.tables[COARSE]))


def _batches(sizes: Floats) -> Iterator[tuple[Integers, int]]:
    """Cells of about one size, which pad to one array with little waste, and how many bins suit them."""
    octaves = np.rint(np.log2(np.maximum(sizes, 1)))
    for octave in np.unique(octaves).tolist():
        cells = np.flatnonzero(octaves == octave)
        # An isotonic fit has about size^(1/3) steps; a few bins to each lose next to nothing.
        count = min(5 * round(2 ** (octave / 3)), MOST_BINS)
        step = max(MOST_SCORES_AT_ONCE // 2 ** int(octave), 1)
        yield from ((cells[start : start + step], count) for start in range(0, len(cells), step))


@immutable
class _Batch:
    """Holds the curves that the metrics share."""

    scores: Scores
    outcomes: Mass
    weights: Floats
    """Typical ones, by cell and outcome."""
    bin_count: int
    brier: Floats | None

    def figures(self, metric: OfCurve) -> list[Floats]:
        """The value and its variance; then what chance adds to it, and for a calibration error how that varies."""
        if isinstance(metric, Concordance):
            variances = self.exact.delong_variances * bessel_factor(self.outcomes.effective)
            return [metric.formula(self.exact), variances.sum(-1)]
        if isinstance(metric, Coefficient):
            points = self.scores.points()
            value, influence, by_model = metric.fit(Curve(points.mass.weight, points.score))
            # Few events show too little spread. The model's own variance does not hold under weights.
            variance = Influence.of_table(influence, Counts(points.mass)).variance
            return [value, np.maximum(variance, by_model * (not self.outcomes.is_weighted))]
        bins, curve, exact = (
            self.bins,
            self.binned,
            self.binned if isinstance(metric, Calibrated) else self.exact,
        )
        if isinstance(metric, CalibrationError) and metric.edges:
            bins = self.scores.bins(np.array(metric.edges))
            curve = exact = Curve(bins.mass.weight, bins.score)
        variance = Influence.of_table(influence_of(metric, curve), Counts(bins.mass)).variance
        if isinstance(metric, Calibrated):
            observed, expected = map(curve.mean_of, _observed_and_expected(metric, curve))
            return [ratio(observed, expected), variance, expected]
        if metric.bias:
            return [value := metric.formula(exact), variance, metric.bias(value, self.outcomes.effective)]
        if metric.is_mean_over_positives and self.outcomes.is_weighted:
            return [metric.formula(exact), variance, self._optimism(metric)]
        if not isinstance(metric, CalibrationError):
            return [metric.formula(exact), variance]
        by_chance = metric.formula(Curve(self._if_calibrated(bins), bins.score))
        return [metric.formula(exact), variance, by_chance.mean(0), by_chance.std(0)]

    def _optimism(self, metric: Ranked) -> Floats:
        """Where negatives are sampled more thinly than positives, the top ranks seem purer than they are."""
        unseen = np.zeros((*self.weights.shape, 1))
        unseen[:, 0, 0] = np.maximum(self.weights[:, 0] - self.weights[:, 1], 0) * UNSEEN_NEGATIVES
        curve = self.binned if self.outcomes.cases.sum(-1).max() > MOST_SCORES_AT_ONCE else self.exact
        return metric.formula(curve) - metric.formula(Curve(np.concatenate([curve.weight, unseen], -1)))

    def _if_calibrated(self, bins: Bins) -> Floats:
        """Replicates of the bins' weights, had each outcome happened with the predicted probability."""
        weight, chance = bins.mass.weight.sum(1), bins.score.clip(0, 1)
        negative, positive = self.weights.T[..., None]
        trials = np.maximum(np.rint(weight / (chance * negative + (1 - chance) * positive)), 1)
        rates = _binomial_quantiles(trials, chance, _normals(weight.shape[1])[:, None]) / trials
        return np.asarray(np.stack([1 - rates, rates], -2) * weight[:, None])

    @cached_property
    def exact(self) -> ExactCurve:
        return ExactCurve(self.scores, self.brier)

    @cached_property
    def bins(self) -> Bins:
        return self.scores.bins(self.scores.spanning_edges(self.bin_count))

    @cached_property
    def binned(self) -> Curve:
        return Curve(self.bins.mass.weight, self.bins.score)


@cache
def _normals(count: int) -> Floats:
    """[replicates, count]. Each column spans the normal evenly, so that a few replicates give a steady mean."""
    evenly = ndtri((np.arange(CHANCE_REPLICATES) + 0.5) / CHANCE_REPLICATES)
    return np.random.default_rng(0).permuted(np.tile(evenly[:, None] / evenly.std(), count), axis=0)


def _binomial_quantiles(trials: Floats, chance: Floats, normals: Floats) -> Floats:
    """Cornish and Fisher's approximation, but where the rarer outcome is not even expected once in a while."""
    mean, rarer = trials * chance, trials * np.minimum(chance, 1 - chance)
    found = np.rint(mean + np.sqrt(mean * (1 - chance)) * normals + (1 - 2 * chance) / 6 * (normals**2 - 1))
    happens = ndtr(normals) < rarer
    return np.where(rarer < 0.3, np.where(chance < 0.5, happens, trials - happens), found.clip(0, trials))


def _estimates(
    metric: OfCurve, figures: Floats, outcomes: Mass, size: Floats, confidence: float, effect: DesignEffect
) -> Estimates:
    value, variance, *more = figures
    size, top = np.maximum(size, 1), metric.highest
    if isinstance(metric, Ranked) and metric.is_mean_over_positives:
        # The influence values alone are too sure of the few top ranks in a small sample.
        among_positives = ratio((value * (1 - value)).clip(min=0), outcomes.effective[:, 1])
        variance = np.maximum(variance, among_positives / (1 + (outcomes.cases[:, 1] / FEW_POSITIVES) ** 2))
    few = np.ones(len(value))
    if isinstance(metric, Concordance):
        # Near either limit, a few of the rarer outcome's cases carry the variance.
        carriers = outcomes.cases.min(-1) * value * (1 - value)
        freedom = np.fmax(ratio(2 * carriers, (1 - carriers / ENOUGH_CARRIERS).clip(min=0), np.inf), 3)
        few = np.where(carriers < ENOUGH_CARRIERS, student_factor(confidence, freedom), 1)
    se, has_bias = np.sqrt(variance), isinstance(metric, Ranked) and metric.bias is not None

    def on_its_range(inflation: Any, at: Integers) -> Interval:
        span = top - metric.lowest
        share = ((value[at] - metric.lowest) / span).clip(0, 1)
        spread = se[at] * np.sqrt(inflation * few[at]) / span
        found = on_logit_scale(share, spread, size[at] / inflation, confidence)
        if outcomes.is_weighted and isinstance(metric, Concordance):
            found = with_unseen(found, size[at] / HEAVY_SHARE, (0, 1), confidence)
        _, low, high = (metric.lowest + span * one for one in found)
        return Interval(value[at], low - np.nan_to_num(more[0][at]) * inflation ** (2 / 3 * has_bias), high)

    def either_way(inflation: Any, at: Integers) -> Interval:
        reach = t_for(confidence, (2 * size[at]) - 1) * se[at] * np.sqrt(inflation)
        return Interval(value[at], value[at] - reach, value[at] + reach)

    def beyond_chance(inflation: Any, at: Integers) -> Interval:
        """Noise only ever inflates a distance, so the interval reaches down at least as far as chance does."""
        chance, spread = more[0][at], z_for(confidence) * more[1][at]
        reach, factor = (
            np.maximum(z_for(confidence) * se[at], spread) * np.sqrt(inflation),
            _chance_factor(metric, inflation),
        )
        return Interval(
            value[at], value[at] - np.maximum(reach, (chance + spread) * factor), value[at] + reach
        )

    def as_a_rate(inflation: Any, at: Integers) -> Interval:
        """Wilson's interval for the observed rate, at the size that the residuals' variance implies."""
        expected, mass = more[0][at], outcomes[at].sum(-1)
        observed = (value[at] * expected).clip(0, 1)
        implied = ratio(observed * (1 - observed), variance[at] * expected**2, 0)
        found = wilson(observed, np.where(implied > 1e-9, implied, mass.effective) / inflation, confidence)
        return Interval(*(ratio(one, expected) for one in found))

    n = np.rint(outcomes.cases.sum(-1))
    if isinstance(metric, CalibrationError):
        return Estimates(
            value,
            n,
            confidence,
            beyond_chance,
            effect,
            se,
            size=n,
            chance=more[0] * _chance_factor(metric, np.maximum(effect.used, 1)),
        )
    if isinstance(metric, Calibrated):
        return Estimates(value, n, confidence, as_a_rate, effect, se, size=n)
    if isinstance(metric, Coefficient):
        return Estimates(value, n, confidence, either_way, effect, se, size=size)
    is_plain = effect.direction is None and not outcomes.is_weighted and not has_bias
    test: Any = "ranks" if top == 1 else "means"
    return Estimates(value, n, confidence, on_its_range, effect, se, test, size, is_plain=is_plain)


def _chance_factor(metric: Ranked | Calibrated, inflation: Any) -> Any:
    """A distance in points grows with the standard error, and a squared one with the variance."""
    return np.sqrt(inflation) if metric.scale == "points" else inflation
