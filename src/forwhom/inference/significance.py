"""Analytic tests, built to stay cautious in the far tails that Holm's adjustment uses."""

from typing import Any

import numpy as np
from scipy.special import betainc, chdtrc, ndtr, ndtri, stdtr

from forwhom.inference.intervals import Numbers
from forwhom.tallies.mass import Floats, Mass, ratio

EXACT_BELOW_VARIANCE = 400


def fisher(hits: Numbers, size: Numbers, other_hits: Numbers, other_size: Numbers) -> Numbers:
    """Fisher's exact test, on rounded counts. Where counts are large, its normal approximation."""
    counts = np.rint(
        np.nan_to_num(np.array(np.broadcast_arrays(hits, size, other_hits, other_size), np.float64))
    )
    hits, size, other_hits, other_size = counts.reshape(4, -1)
    total, all_hits = size + other_size, hits + other_hits
    expected = ratio(all_hits * size, total, 0)
    variance = expected * (1 - ratio(all_hits, total, 1)) * ratio(other_size, total - 1, 0)
    p_values, stray = p_of_excess(hits - expected, variance), np.abs(hits - expected)
    is_exact = (variance > 0) & (variance <= EXACT_BELOW_VARIANCE) & (stray < 40 * np.sqrt(variance) + 200)
    # Tables that need about as many terms are summed together.
    reach = 2 ** np.ceil(np.log2(stray + 5 * np.sqrt(variance) + 10))
    for width in np.unique(reach[is_exact]).tolist():
        at = np.flatnonzero(is_exact & (reach == width))
        drawn, own, others = (one[at, None] for one in (all_hits, size, other_size))
        first = np.maximum(np.maximum(drawn - others, 0), np.floor(expected[at, None] - width))
        k = first + np.arange(2 * width + 2)
        with np.errstate(divide="ignore"):
            steps = np.log(
                np.maximum(np.minimum(drawn, own) - k, 0)
                * np.abs(np.maximum(drawn, own) - k)
                / ((k + 1) * (others - drawn + k + 1))
            )
        logs = np.concatenate([np.zeros((len(at), 1)), np.cumsum(steps, 1)], 1)
        chances = np.exp(logs - logs.max(1, keepdims=True))
        seen = np.take_along_axis(chances, (hits[at, None] - first).astype(np.intp), 1)
        p_values[at] = (chances * (chances <= seen * (1 + 1e-7))).sum(1) / chances.sum(1)
    return np.minimum(p_values, 1).reshape(counts.shape[1:])[()]


def p_of_excess(excess: Floats, variance: Floats, step: Any = 1.0) -> Floats:
    """The normal test of a count against its expectation, with Yates's correction."""
    return 2 * ndtr(-ratio(np.maximum(np.abs(excess) - step / 2, 0), np.sqrt(variance), 0))  # type: ignore[no-any-return]


def student(difference: Floats, se: Floats, freedom: Any) -> Floats:
    p_values: Floats = 2 * stdtr(np.clip(freedom, 1e-3, 1e9), -ratio(np.abs(difference), se, 0))
    return np.where(np.isnan(p_values), 1, p_values)


def satterthwaite(variances: Any, freedoms: Any) -> Floats:
    """The degrees of freedom of a sum of variances, which are the first axis."""
    shares = ratio(variances, np.sum(variances, 0), 0.5)
    return ratio(1, (shares**2 / np.maximum(freedoms, 1e-9)).sum(0), np.inf)


def p_of_calibration(mass: Mass, predicted: Floats, weights: Floats, inflation: Any) -> Floats:
    """Whether outcomes happen as often as predicted: in total, and bin by bin.

    `mass` and the typical `weights` are [cells, outcome, bins]. The weights turn each bin into a plain binomial sample.
    """
    weight = mass.weight.sum(1)
    counts = mass.weight / weights / np.reshape(inflation, (-1, 1, 1))
    odds = np.stack([1 - predicted, predicted], 1).clip(0, 1) / weights
    chance, trials = odds[:, 1] / odds.sum(1), counts.sum(1)
    in_total = ratio((chance * trials).sum(1, keepdims=True), trials.sum(1, keepdims=True))
    misses, hits = np.moveaxis(np.concatenate([counts, counts.sum(2, keepdims=True)], 2), 1, 0)
    chance = np.concatenate([chance, in_total], 1)
    at_least = np.where(hits > 0, betainc(np.maximum(hits, 1e-9), misses + 1, chance), 1)
    at_most = np.where(misses > 0, betainc(np.maximum(misses, 1e-9), hits + 1, 1 - chance), 1)
    tails = np.clip(np.minimum(at_least, at_most), 1e-300, 0.5)
    by_bin = chdtrc((weight > 0).sum(1), (ndtri(tails[:, :-1]) ** 2).sum(1))
    return np.minimum(2 * np.minimum(by_bin, 2 * tails[:, -1]), 1.0)  # type: ignore[no-any-return]


def holm(p_values: Any) -> list[float]:
    """Adjusted p-values: the chance of any false alarm in the whole family stays below each."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()  # type: ignore[no-any-return]
