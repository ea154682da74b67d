"""A contrast of two groups' rates or means among cases that are alike in something else (Mantel and Haenszel)."""

from dataclasses import replace

import numpy as np

from forwhom.immutable import immutable
from forwhom.inference.contrast import Contrast
from forwhom.inference.intervals import Interval, t_for, z_for
from forwhom.inference.significance import fisher, p_of_excess, student
from forwhom.inference.tables import indicators
from forwhom.inference.variance import Design, DesignEffect, Influence, typical_weights
from forwhom.metrics.record import Share
from forwhom.tallies.counts import Counts
from forwhom.tallies.mass import Floats, Integers, Mass, ratio
from forwhom.tallies.moments import Moments

EXACT_BELOW_VARIANCE = 25
OF_A_PAIR = 5 / 9
"""The variance of a shrunk rate, over a case's own, in a stratum of one case on each side."""
FEWEST_MATCHED = 0.5
"""The share of a group that must have counterparts in the reference, for a stratified gap to speak for it."""


@immutable
class Matched:
    contrast: Contrast
    rates: Floats
    """Each side's, over the same mix of strata: [2, pairs]."""
    typical_gap: Floats
    """An upper bound on the root mean square of the strata's differences, in which opposite ones cannot cancel."""
    reaches: Floats
    """Each side's part in the interval's half-width: [2, pairs]."""

    def widened(self, slack: Floats, confidence: float) -> "Matched":
        """`slack` is how much of the difference may be owed to what still differs within the strata."""
        value, low, high = self.contrast.difference
        size, se = np.maximum(np.abs(value) - slack, 0), (high - value) / z_for(confidence)
        p_value = np.maximum(self.contrast.p_value, student(size, se, np.inf))
        found = Contrast.of(
            Interval(value, low - slack, high + slack), self.contrast.ratio, p_value, confidence
        )
        return replace(self, contrast=found, reaches=self.reaches * (1 + ratio(slack, high - value, 0)))

    @property
    def sides(self) -> list[Interval]:
        return [
            Interval(one, one - reach, one + reach)
            for one, reach in zip(self.rates, self.reaches, strict=True)
        ]


def by_side(metric: Share, tables: Counts) -> Counts:
    """[cells, strata, table...] becomes [cells, 2, strata]: the rest of the share's whole, and its part."""
    part, whole = indicators(metric, tables.mass.cases.shape[2:])
    sides = np.stack([whole - part, part], -1).reshape(-1, 2)
    return tables.map(
        lambda layer: np.swapaxes(layer.reshape(*layer.shape[: -part.ndim], -1) @ sides, -1, -2)
    )


def _mix(first: Mass, second: Mass) -> tuple[Floats, Floats, Floats]:
    """Each side's weight and rate in the strata that both have, and each stratum's share in the difference."""
    weights = np.array(np.broadcast_arrays(first.weight.sum(-2), second.weight.sum(-2)))
    weights *= weights.all(0)
    rates = ratio(np.array(np.broadcast_arrays(first.weight[:, 1], second.weight[:, 1])), weights, 0)
    return weights, rates.clip(0, 1), _shares(weights)


def _shares(weights: Floats) -> Floats:
    shares = ratio(weights.prod(0), weights.sum(0), 0)
    return ratio(shares, shares.sum(-1, keepdims=True))


def _unbiasing(sizes: Floats) -> Floats:
    """Cases stray less from their own stratum's mean than from the true one."""
    return ratio(sizes, np.maximum(sizes - 1, 0.5), 0)


def _effect(
    slopes: Floats,
    common: Floats,
    weight: Floats,
    total: Floats,
    variance: Floats,
    squares: Floats,
    design: Design,
) -> DesignEffect:
    """`slopes` are the difference's by each side's sums: [2, pairs, strata]. `weight` and `total` are those sums by
    bucket: [2, pairs, buckets, strata]. `variance` is that of independent rows, about each stratum's `common` mean.
    """
    slopes = np.nan_to_num(slopes)[:, :, None]
    residuals, both = total - common[:, None] * weight, weight.sum(0)
    # A cluster that is much of its stratum draws the common mean towards itself (Bell and McCaffrey).
    unseen = np.maximum(1 - ratio(both, both.sum(1, keepdims=True), 0), 1e-6) ** -0.5 - 1
    lost = (slopes * weight).sum(0) * ratio(residuals.sum(0), both, 0) * unseen
    sums = ((slopes * residuals).sum(0) + lost).sum(-1)
    sizes = (np.abs(slopes) * weight).sum((0, -1))
    # About the common mean, a small group's influence is not lost in its own; the difference itself is taken out.
    sums -= sums.sum(-1, keepdims=True) * ratio(sizes, sizes.sum(-1, keepdims=True), 0)
    return design.effect(Influence(variance, np.array([sums, sizes, both.sum(-1)]), squares))


def rates_within(first: Counts, second: Counts, overall: Mass, design: Design) -> Matched:
    """All are [cells, 2, strata]. `second` has one cell, or as many as `first`."""
    return matched(first.mass, second.mass, overall, effect_within(first, second, design), design.confidence)


def means_within(moments: Moments, first: Integers, second: Integers, design: Design) -> Matched:
    """`first` and `second` are cells of the moments: [pairs, strata], or one row for all pairs."""
    cells = np.array(np.broadcast_arrays(first, second))
    weights, means = moments.weight[cells], moments.mean[cells]
    weights = weights * weights.all(0)
    shares, common = _shares(weights), ratio((weights * means).sum(0), weights.sum(0), 0)
    slopes = ratio(shares, weights, 0) * np.reshape([1, -1], (2, 1, 1))
    squares, centres, deviations = np.moveaxis(
        moments.sums[cells, min(1, moments.sums.shape[1] - 1), :3], -1, 0
    )
    spreads = (deviations + squares * (centres - common) ** 2) * _unbiasing(
        ratio(weights.sum(0) ** 2, squares.sum(0), 0)
    )
    # A small group can show a small spread by luck, so it is given at least the pooled one.
    own, pooled = (
        (slopes**2 * one).sum(-1) for one in (spreads, squares * ratio(spreads.sum(0), squares.sum(0), 0))
    )
    variances, effect = np.where(own.sum(0) > pooled.sum(0), own, pooled), DesignEffect()
    if moments.by_bucket is not None:
        weight, total = np.moveaxis(moments.by_bucket[cells].swapaxes(2, 3), -1, 0)
        effect = _effect(slopes, common, weight, total, own.sum(0), squares.sum((0, -1)), design)
    sizes = ratio(1, (slopes**2 * squares).sum(-1), 0)
    freedom = np.minimum(sizes.min(0) - 1, effect.freedom)
    variances = variances * np.maximum(effect.used, 1)
    sides, se = (shares * means).sum(-1), np.sqrt(variances.sum(0))
    difference, t = sides[0] - sides[1], t_for(design.confidence, freedom)
    found = Interval(difference, difference - t * se, difference + t * se)
    ratios = Interval(*(1 + ratio(one, sides[1]) for one in found))
    contrast = Contrast.of(found, ratios, student(difference, se, freedom), design.confidence)
    return Matched(contrast, sides, np.full(len(se), np.nan), t * np.sqrt(variances))


def effect_within(first: Counts, second: Counts, design: Design) -> DesignEffect:
    """The design effect of the difference. `second` has one cell, or as many as `first`."""
    if first.by_bucket is None:
        return DesignEffect()
    weights, rates, shares = _mix(first.mass, second.mass)
    common = ratio((weights * rates).sum(0), weights.sum(0), 0)
    second = second[np.arange(len(shares)) % len(second.mass.cases)]
    slopes = ratio(shares, weights, 0) * np.reshape([1, -1], (2, 1, 1))
    squares = np.array([first.mass.squares, second.mass.squares])
    by_bucket = np.array([first.by_bucket, second.by_bucket])
    spreads = (squares * (np.array([[0], [1]]) - common[:, None]) ** 2).sum(2)
    spreads *= _unbiasing((first.mass + second.mass).sum(-2).effective)
    variance = (np.nan_to_num(slopes) ** 2 * spreads).sum((0, -1))
    return _effect(
        slopes, common, by_bucket.sum(-2), by_bucket[..., 1, :], variance, squares.sum((0, 2, 3)), design
    )


def matched(first: Mass, second: Mass, overall: Mass, effect: DesignEffect, confidence: float) -> Matched:
    """All are [cells, 2, strata]. The figures are NaN where the groups share no stratum."""
    weights, rates, shares = _mix(first, second)
    means, common = (shares * rates).sum(-1), ratio((weights * rates).sum(0), weights.sum(0), 0)
    difference, sizes, unbiased = means[0] - means[1], weights, weights.sum(0)
    if first.is_weighted:
        rest, part = np.moveaxis(
            np.array(np.broadcast_arrays(*(_case_weights(one, overall) for one in (first, second)))), 2, 0
        )
        sizes, unbiased = weights / ((1 - common) * part + common * rest), (first + second).sum(-2).effective
    sizes = sizes / np.reshape(np.maximum(effect.used, 1), (-1, 1))
    # In units of one evenly weighted case, as the tests need.
    inverses = ratio(1, sizes, 0)
    unit = ratio(1, (shares**2 * inverses.sum(0)).sum(-1))
    spread = common * (1 - common) * _unbiasing(unbiased)
    excess, null_variance = difference * unit, (shares**2 * spread * inverses.sum(0)).sum(-1) * unit**2
    p_value = p_of_excess(excess, null_variance)
    few = np.flatnonzero(null_variance < EXACT_BELOW_VARIANCE)
    skew = (shares * common * (1 - common) * (1 - 2 * common)).sum(-1)
    p_value[few] = np.maximum(
        p_value[few], _p_of_few_events(excess[few], null_variance[few], sizes.sum(-1)[:, few], skew[few])
    )

    # Half a case of each outcome on each side keeps the interval open where none was seen.
    prior = ratio(2, (shares > 0).sum(-1, keepdims=True))
    shrunk = (rates * sizes + common * 2 + prior / 2) / (sizes + 2 + prior)
    # A rate from few cases lies too near 0 or 1, so the spread that it implies is too small by its own variance.
    in_common = ratio(2, sizes.sum(0), 0)
    noise = ((1 + in_common) ** 2 * sizes + in_common**2 * sizes[::-1]) / (sizes + 2) ** 2
    variances = (shares**2 * shrunk * (1 - shrunk) * inverses / (1 - np.minimum(noise, OF_A_PAIR))).sum(-1)
    if effect.direction is not None:  # the design effect is relative to the spread about the common rate
        variances *= np.maximum(null_variance / unit**2 / variances.sum(0), 1)
    se = np.sqrt(variances.sum(0))
    reach = z_for(confidence) * se * np.sqrt(effect.inflation(confidence) / np.maximum(effect.used, 1))
    if effect.direction is not None:
        p_value = np.maximum(p_value, student(difference, se, effect.freedom))
    found = Interval(difference, difference - reach, difference + reach)
    ratios = Interval(*(1 + ratio(one, np.maximum(means[1], 1e-300)) for one in found))

    squares, noise = (rates[0] - rates[1]) ** 2, (rates * (1 - rates) / np.maximum(sizes - 1, 1)).sum(0)
    error = np.sqrt((shares**2 * (4 * np.maximum(squares - noise, 0) * noise + 2 * noise**2)).sum(-1))
    typical = np.sqrt(np.maximum((shares * (squares - noise)).sum(-1), 0) + z_for(confidence) * error)
    return Matched(
        Contrast.of(found, ratios, p_value, confidence), means, typical, reach * np.sqrt(variances) / se
    )


def _case_weights(mass: Mass, overall: Mass) -> Floats:
    typical = typical_weights(mass, overall)
    return (mass.squares + typical**2) / (mass.weight + typical)


def _p_of_few_events(excess: Floats, variance: Floats, cases: Floats, skew: Floats) -> Floats:
    """Fisher's test on the single table with the same sizes, variance and excess, which keeps the skew."""
    spread = np.minimum(variance * ratio(1, cases).sum(0), 0.25)
    rate = 0.5 - np.copysign(np.sqrt(0.25 - spread), skew)
    hits = np.clip(rate * cases + [excess, -excess], 0, cases)
    return fisher(hits[0], cases[0], hits[1], cases[1])  # type: ignore[no-any-return]
