"""Analytic tests, built to stay cautious in the far tails that Holm's adjustment uses."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import betainc, chdtrc, logit, ndtr, ndtri, stdtr

from forwhom.inference.estimates import Estimate
from forwhom.metrics.record import Concordance, Metric, Share
from forwhom.tallies.scores import Bins

EXACT_BELOW_VARIANCE = 400


def p_of_difference(metric: Metric, first: Estimate, second: Estimate) -> float:
    """The two-sided p-value that two independent groups share one true value."""
    if isinstance(metric, Share):
        return fisher(
            first.value * first.effective, first.effective, second.value * second.effective, second.effective
        )
    if math.isnan(first.se) or math.isnan(second.se):
        return 1.0
    if isinstance(metric, Concordance):
        return _p_of_aucs(first, second)
    # A small group can show a small spread by luck, so it is given at least the pooled one.
    sides = first, second
    variances = [side.se**2 * side.effective for side in sides]
    pooled = float(np.average(variances, weights=[side.effective for side in sides]))
    errors = [
        math.sqrt(max(own, pooled) / side.effective) for own, side in zip(variances, sides, strict=True)
    ]
    return _welch(first.value - second.value, errors, sides)


def _p_of_aucs(first: Estimate, second: Estimate) -> float:
    sides = first, second
    if not all(side.se > 1e-12 and 0 < side.value < 1 for side in sides):
        # No spread was seen. The variance of an AUC is at most that of a rate among the rarer outcome.
        pooled = float(np.average([first.value, second.value], weights=[first.effective, second.effective]))
        bounds = [side.se or math.sqrt(pooled * (1 - pooled) / side.effective) for side in sides]
        return _welch(first.value - second.value, bounds, sides)
    # The plain scale is too eager for a high AUC in a small group, and the logit scale for a low one.
    plain = _welch(first.value - second.value, [first.se, second.se], sides)
    stretched = [side.se / (side.value * (1 - side.value)) for side in sides]
    return max(plain, _welch(float(logit(first.value) - logit(second.value)), stretched, sides))


def _welch(difference: float, errors: Sequence[float], sides: Sequence[Estimate]) -> float:
    se = math.hypot(*errors)
    if not se:
        # Each side is constant: the chance that the cases fell apart so cleanly.
        return 1.0 if abs(difference) < 1e-12 else fisher(0, sides[0].effective, *[sides[1].effective] * 2)
    freedom = 1 / sum(
        (error / se) ** 4 / (side.effective - 1) for error, side in zip(errors, sides, strict=True)
    )
    return float(2 * stdtr(freedom, -abs(difference) / se))


def fisher(hits: float, size: float, other_hits: float, other_size: float) -> float:
    """Fisher's exact test, on rounded counts. Where counts are large, its normal approximation."""
    hits, size, other_hits, other_size = round(hits), round(size), round(other_hits), round(other_size)
    total, all_hits = size + other_size, hits + other_hits
    if all_hits in (0, total) or not size or not other_size:
        return 1.0
    expected = all_hits * size / total
    variance = expected * (1 - all_hits / total) * other_size / (total - 1)
    if variance > EXACT_BELOW_VARIANCE:
        return p_of_excess(hits - expected, variance)
    reach = 40 * math.sqrt(variance) + 200  # beyond this, probabilities underflow
    first = max(0, all_hits - other_size, int(expected - reach))
    last = min(size, all_hits, int(expected + reach))
    if not first <= hits <= last:
        return 0.0
    k = np.arange(first, last, dtype=np.float64)
    log_steps = np.log((all_hits - k) * (size - k) / ((k + 1) * (other_size - all_hits + k + 1)))
    log_chances = np.concatenate([[0], np.cumsum(log_steps)])
    chances = np.exp(log_chances - log_chances.max())
    return min(float(chances[chances <= chances[hits - first] * (1 + 1e-7)].sum() / chances.sum()), 1.0)


def p_of_excess(excess: float, variance: float) -> float:
    """The normal test of a count against its expectation, with Yates's correction."""
    return float(2 * ndtr(-max(abs(excess) - 0.5, 0) / math.sqrt(variance))) if variance > 0 else 1.0


def p_of_calibration(bins: Bins) -> float:
    """Whether outcomes happen as often as predicted: in total, and bin by bin."""
    weight = bins.mass.weight
    size = np.append(bins.mass.sum(0).effective, bins.mass.sum().effective)
    hits = size * np.append(weight[1] / weight.sum(0), weight[1].sum() / weight.sum())
    predicted = np.clip(np.append(bins.score, np.average(bins.score, weights=weight.sum(0))), 0, 1)
    misses = np.maximum(size - hits, 0)
    at_least = np.where(hits > 0, betainc(np.maximum(hits, 1e-9), misses + 1, predicted), 1)
    at_most = np.where(misses > 0, betainc(np.maximum(misses, 1e-9), hits + 1, 1 - predicted), 1)
    tails = np.clip(np.minimum(at_least, at_most), 1e-300, 0.5)
    by_bin = chdtrc(len(bins.score), (ndtri(tails[:-1]) ** 2).sum())
    return min(2 * min(float(by_bin), 2 * float(tails[-1])), 1.0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values: the chance of any false alarm in the whole family stays below each."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(p, 1.0) for p in adjusted.tolist()]
