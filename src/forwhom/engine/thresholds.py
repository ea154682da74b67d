"""The thresholds of sweeps and the edges of histograms: round numbers, and never one person's exact score."""

import math
from decimal import ROUND_FLOOR, Context

import numpy as np

from forwhom.config.schema import Config
from forwhom.metrics.probability import CLIP
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Floats, ratio
from forwhom.tallies.scores import Scores

MOST_LEVELS = 50
RARE = 0.05
LOW_RATES = np.geomspace(1e-5, 0.1, 33)
HUNDREDTHS = np.arange(101) / 100
CROWDED_SHARE = 0.05
CASES_PER_QUANTILE = 5
LEVEL_DIGITS = 4
HISTOGRAM_BINS = 20
CERTAINTIES = np.array([np.nextafter(CLIP, 1), 1 - CLIP])
"""A probability below the first, or from the second on, claims that the outcome is certain."""


def sweep_thresholds(scores: Scores, size: int, model: ModelRecord, config: Config) -> Floats:
    highest = max(side.levels[-1] for side in scores.sides if len(side.levels))
    quantiles = min(100, size // CASES_PER_QUANTILE + 2)
    if model["score_is"] == "probability":
        found = [HUNDREDTHS, _where_crowded(scores, quantiles), [1.01] if highest >= 1 else []]
    else:
        levels = scores.levels(MOST_LEVELS)
        edges = shortened(scores.shared_edges(quantiles)) if levels is None else score_levels(levels)
        found = [edges, [above(highest, edges)]]
    if "budget" in model or _has_rare_positives(scores):
        found.append(_among_the_top(scores, max(config.min_group_size, CASES_PER_QUANTILE)))
    chosen = [
        threshold for threshold in (model["threshold"], break_even(model, config)) if threshold is not None
    ]
    return np.unique(np.concatenate([*found, chosen]))


def _has_rare_positives(scores: Scores) -> bool:
    negative, positive = (float(side.total.weight) for side in scores.sides)
    return 0 < positive < RARE * (negative + positive)


def _among_the_top(scores: Scores, fewest: int) -> Floats:
    """Where the false positive rate is low. That many cases lie above the highest, and between any two."""
    negatives = scores.sides[0]
    if not len(negatives.levels):
        return np.empty(0)
    edges = shortened(np.unique(negatives.quantiles(1 - LOW_RATES)))
    kept, last = [], 0.0
    selected = np.cumsum(scores.histogram(edges).cases[0].sum(0)[::-1])
    for edge, cases in zip(edges[::-1].tolist(), selected.tolist(), strict=False):
        if cases >= last + fewest:
            kept.append(edge)
            last = cases
    return np.array(kept)


def break_even(model: ModelRecord, config: Config) -> float | None:
    """The probability at which both decisions are expected to cost the same."""
    costs = config.costs and config.costs.fixed
    if not costs or model["score_is"] != "probability":
        return None
    return costs[0] / sum(costs)


def score_levels(levels: Floats) -> Floats:
    """Each level, cut to a few digits. It stays above the level before, so it selects the same cases."""
    cut = []
    for before, level in zip([-math.inf, *levels[:-1].tolist()], levels.tolist(), strict=True):
        candidates = (_floored(level, digits) for digits in range(LEVEL_DIGITS, 18))
        cut.append(level if level.is_integer() else next(short for short in candidates if short > before))
    return np.array(cut)


def shortened(values: Floats) -> Floats:
    """Rising values, each rounded down at the first digit that keeps it apart from its neighbours."""
    steps = np.diff(values)
    room = np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))
    room = np.where(np.isfinite(room), room, np.abs(values) / 10 + (values == 0))
    magnitudes = np.floor(np.log10(np.maximum(np.abs(values), room)))
    digits = (magnitudes - np.floor(np.log10(room)) + 1).astype(int)
    return np.array(
        [_floored(value, count) for value, count in zip(values.tolist(), digits.tolist(), strict=True)]
    )


def shortest_between(below: float, level: float) -> float:
    """The number of fewest digits that selects the same scores as `level`, whose lower neighbour is `below`."""
    return next((short for digits in range(1, 18) if (short := _floored(level, digits)) > below), level)


def _floored(value: float, digits: int) -> float:
    return float(Context(prec=digits, rounding=ROUND_FLOOR).create_decimal(repr(value)))


def above(highest: float, edges: Floats) -> float:
    step = float(edges[-1] - edges[-2]) if len(edges) > 1 else max(abs(highest) / 10, 1.0)
    decimals = -math.floor(math.log10(step))
    above = round((math.floor(round(highest * 10.0**decimals, 6)) + 1) / 10.0**decimals, decimals)
    return max(above, math.nextafter(highest, math.inf))


def _where_crowded(scores: Scores, quantiles: int) -> Floats:
    cases = scores.histogram(HUNDREDTHS).cases[0]
    shares = ratio(cases, cases.sum(1, keepdims=True), empty=0)
    crowded = np.max((shares > CROWDED_SHARE) & (cases >= 4 * CASES_PER_QUANTILE), axis=0)
    candidates = scores.shared_edges(quantiles)
    candidates = candidates[crowded[np.searchsorted(HUNDREDTHS, candidates, side="right")]]
    return shortened(candidates) if len(candidates) else candidates


def histogram_bins(scores: Scores, model: ModelRecord) -> tuple[Floats, Floats]:
    """Where each starts and ends. A score of few levels has a bin for each."""
    levels = scores.levels(HISTOGRAM_BINS) if model["score_is"] == "rank" else None
    if levels is not None:
        starts = score_levels(levels)
        return starts, starts
    ends = np.concatenate([side.quantiles(np.array([0.005, 0.995])) for side in scores.sides])
    edges = round_edges(np.array([ends.min(), ends.max()]), HISTOGRAM_BINS)
    if model["score_is"] == "probability":
        edges = edges[edges <= 1] if edges[0] < 1 else np.array([0.95, 1])
    return edges[:-1], edges[1:]


def round_edges(ends: Floats, most_bins: int) -> Floats:
    """Evenly spaced round numbers that span the two ends."""
    low, high = ends.tolist()
    rough = max(high - low, abs(high) * 1e-9) / most_bins if high > low else abs(high) / most_bins or 0.05
    exponent = math.floor(math.log10(max(rough, 1e-300)))
    step = next(factor * 10.0**exponent for factor in (1, 2, 5, 10) if factor * 10.0**exponent >= rough)
    first, last = math.floor(low / step + 1e-9), math.floor(high / step + 1e-9) + 1
    return np.array([round(multiple * step, -exponent) for multiple in range(first, last + 1)])
