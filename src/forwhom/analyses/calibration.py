"""How often the outcome happens at each score, and whether that is as often as predicted."""

from dataclasses import replace
from typing import Any

import numpy as np

from forwhom.analyses.figures import Records, figures, records, repeated, whole_numbers
from forwhom.engine.study import FEW_CASES, Breakdown, Study
from forwhom.engine.thresholds import CERTAINTIES, MOST_LEVELS, score_levels
from forwhom.inference.curves import COARSE
from forwhom.inference.significance import p_of_calibration
from forwhom.inference.tables import of_share
from forwhom.inference.variance import DesignEffect, Influence, typical_weights
from forwhom.metrics.confusion import BASE_RATE
from forwhom.metrics.probability import OUTCOMES
from forwhom.results.records import Tables
from forwhom.tallies.counts import Counts
from forwhom.tallies.mass import Flags, Floats, Mass, ratio
from forwhom.tallies.scores import Bins, Scores

MOST_BINS = 10
FEWEST_IN_BIN = 10
RARE = 0.1
TAIL_SHARES = np.array([0.97, 0.99, 0.997])


def calibration(study: Study) -> Tables:
    if not study.model["score_is"]:
        return {}
    is_rank = study.model["score_is"] == "rank"
    levels = study.overall.tally.scores[0].levels(MOST_LEVELS) if is_rank else None
    reliability, summaries = [], []
    for breakdown in [*study.overall_and_groups, *filter(None, [study.overall.by_class])]:
        scores = breakdown.tally.scores[0]
        if levels is None:
            bins = reliability_bins(scores, breakdown.tally.claims)
        else:
            bins = Bins(scores.histogram(levels[1:]), np.tile(score_levels(levels), (len(scores), 1)))
        reliability += reliability_records(study, breakdown, bins)
        summaries += [] if is_rank else _summaries(study, breakdown, bins)
    return {"reliability": reliability, "calibration": summaries}


def reliability_bins(scores: Scores, outcomes: Mass) -> Bins:
    """Bins of about equal size, with finer ones in the tail where a rare outcome happens. Ties share a bin."""
    size, rate = outcomes.cases.sum(1, keepdims=True), BASE_RATE.formula(outcomes.weight)[:, None]
    even = np.arange(1, MOST_BINS) / np.clip(size // FEW_CASES, 1, MOST_BINS)
    has_tail = (np.minimum(rate, 1 - rate) < RARE) & ((1 - TAIL_SHARES) * size >= FEW_CASES)
    tail = np.where(has_tail, np.where(rate < RARE, TAIL_SHARES, 1 - TAIL_SHARES), 1)
    shares = np.sort(np.concatenate([even, tail], 1).clip(max=1))
    return scores.bins(np.nextafter(scores.quantiles(shares), np.inf)).merged(FEWEST_IN_BIN)


def reliability_records(study: Study, breakdown: Breakdown, bins: Bins) -> Records:
    bins = bins.merged(np.maximum(study.fewest_in_bin(breakdown), 1))
    filled = bins.mass.cases.sum(1) > 0
    by_bin = bins.mass.map(lambda layer: layer.swapaxes(1, 2)[filled])
    rates = of_share(BASE_RATE, Counts(by_bin), study.design, breakdown.tally.claims[np.nonzero(filled)[0]])
    rates = replace(rates, effect=_design_effects(study, breakdown, bins.mass.weight.sum(1))[filled])
    return figures(records(repeated(breakdown.abouts, filled.sum(1)), score=bins.score[filled]), rates)


def _design_effects(study: Study, breakdown: Breakdown, weights: Floats) -> DesignEffect:
    """Of the outcome rate in each bin, [cells, bins], from the coarse bins that hold the same stretch of the cases."""
    if COARSE not in breakdown.tally.tables:
        return DesignEffect()
    coarse = breakdown.tally.tables[COARSE]
    (starts, ends), (own_starts, own_ends) = (
        (np.cumsum(one, -1) - one, np.cumsum(one, -1))
        for one in (coarse.mass.weight.sum(1)[:, None], weights[..., None].swapaxes(1, 2))
    )
    overlap = np.minimum(ends, own_ends.swapaxes(1, 2)) - np.maximum(starts, own_starts.swapaxes(1, 2))
    residuals = OUTCOMES - ratio(coarse.mass.weight[:, 1:], coarse.mass.weight.sum(1, keepdims=True), 0)
    gradient = np.sqrt(ratio(overlap.clip(min=0), ends - starts, 0))[:, :, None] * residuals[:, None]
    return study.design.effect(Influence.of_table(gradient, coarse))


def _summaries(study: Study, breakdown: Breakdown, bins: Bins) -> Records:
    weight, extremes = bins.mass.weight.sum(1), breakdown.tally.scores[0].histogram(CERTAINTIES).cases
    p_values, is_off = calibration_test(study, breakdown, bins)
    return records(
        breakdown.abouts,
        mean_score=np.average(bins.score, 1, weight),
        observed=BASE_RATE.formula(bins.mass.weight.sum(2)),
        p_value=p_values,
        certain_and_wrong=whole_numbers(extremes[:, 1, 0] + extremes[:, 0, -1]),
        is_off=is_off.tolist(),
    )


def calibration_test(study: Study, breakdown: Breakdown, bins: Bins) -> tuple[Floats, Flags]:
    """Off is beyond chance, and by enough to matter: a tenth of the rarer outcome's rate, or two points if less."""
    mass, total = bins.mass, bins.mass.weight.sum((1, 2))
    weights: Any = 1.0
    if mass.is_weighted:
        # An entry may by luck hold none of its heavy cases, so its outcome and its bin have a say in its weight.
        margins = (
            ratio(mass.squares.sum(at, keepdims=True), mass.weight.sum(at, keepdims=True), 0) for at in (1, 2)
        )
        weights = np.maximum(typical_weights(mass, mass), np.minimum(*margins))
    inflation = _design_effects(study, breakdown, total[:, None]).inflation(
        1 - (1 - study.config.confidence) / 4
    )
    p_values = p_of_calibration(mass, bins.score, weights, inflation)
    distance = np.abs(mass.weight.sum(1) * bins.score - mass.weight[:, 1]).sum(1) / total
    matters = np.minimum(0.02, mass.weight.sum(2).min(1) / total / 10)
    return p_values, (distance > matters) & (p_values <= (1 - study.config.confidence) / 2)
