"""A contrast of two groups' rates among cases that are alike in something else (Mantel and Haenszel)."""

from dataclasses import dataclass

import numpy as np

from forwhom.inference.contrast import Contrast
from forwhom.inference.intervals import Interval, z_for
from forwhom.inference.significance import fisher, p_of_excess, student
from forwhom.inference.tables import indicators
from forwhom.inference.variance import Design, DesignEffect, Influence, typical_weights
from forwhom.metrics.record import Share
from forwhom.tallies.counts import Counts
from forwhom.tallies.mass import Floats, Mass, ratio

EXACT_BELOW_VARIANCE = 25


@dataclass(frozen=True)
class Matched:
    contrast: Contrast
    rates: Floats
    """Each side's, over the same mix of strata: [2, pairs]."""
    typical_gap: Floats
    """An upper bound on the root mean square of the strata's differences, in which opposite ones cannot cancel."""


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
    shares = ratio(weights.prod(0), weights.sum(0), 0)
    return weights, rates.clip(0, 1), ratio(shares, shares.sum(-1, keepdims=True))


def effect_within(first: Counts, second: Counts, design: Design) -> DesignEffect:
    """The design effect of the difference. `second` has one cell, or as many as `first`."""
    if first.by_bucket is None:
        return DesignEffect()
    weights, rates, shares = _mix(first.mass, second.mass)
    common = ratio((weights * rates).sum(0), weights.sum(0), 0)
    second = second[np.arange(len(shares)) % len(second.mass.cases)]
    gradients = (np.array([[0], [1]]) - common[:, None]) * ratio(shares, weights, 0)[:, :, None]
    influence = Influence.of_table(gradients[0], first) + Influence.of_table(-gradients[1], second)
    assert influence.by_bucket is not None
    # About the common rate, a small group's influence is not lost in its own; the difference itself is taken out.
    sums, sizes, _ = influence.by_bucket
    sums -= sums.sum(-1, keepdims=True) * ratio(sizes, sizes.sum(-1, keepdims=True), 0)
    return design.effect(influence)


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
    spread = common * (1 - common) * ratio(unbiased, np.maximum(unbiased - 1, 0.5), 0)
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
    se = np.sqrt((shares**2 * (shrunk * (1 - shrunk) * inverses).sum(0)).sum(-1))
    reach = z_for(confidence) * se * np.sqrt(effect.inflation(confidence) / np.maximum(effect.used, 1))
    if effect.direction is not None:
        p_value = np.maximum(p_value, student(difference, se, effect.freedom))
    found = Interval(difference, difference - reach, difference + reach)
    ratios = Interval(*(1 + ratio(one, np.maximum(means[1], 1e-300)) for one in found))

    squares, noise = (rates[0] - rates[1]) ** 2, (rates * (1 - rates) / np.maximum(sizes - 1, 1)).sum(0)
    error = np.sqrt((shares**2 * (4 * np.maximum(squares - noise, 0) * noise + 2 * noise**2)).sum(-1))
    typical = np.sqrt(np.maximum((shares * (squares - noise)).sum(-1), 0) + z_for(confidence) * error)
    return Matched(Contrast.of(found, ratios, p_value, confidence), means, typical)


def _case_weights(mass: Mass, overall: Mass) -> Floats:
    typical = typical_weights(mass, overall)
    return (mass.squares + typical**2) / (mass.weight + typical)


def _p_of_few_events(excess: Floats, variance: Floats, cases: Floats, skew: Floats) -> Floats:
    """Fisher's test on the single table with the same sizes, variance and excess, which keeps the skew."""
    spread = np.minimum(variance * ratio(1, cases).sum(0), 0.25)
    rate = 0.5 - np.copysign(np.sqrt(0.25 - spread), skew)
    hits = np.clip(rate * cases + [excess, -excess], 0, cases)
    return fisher(hits[0], cases[0], hits[1], cases[1])  # type: ignore[no-any-return]
