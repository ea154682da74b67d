"""How often the outcome happens at each score, and whether that is as often as predicted."""

import numpy as np

from forwhom.analyses.figures import figure
from forwhom.analyses.study import FEW_CASES, Group, Study
from forwhom.analyses.thresholds import MOST_LEVELS, score_levels
from forwhom.inference.estimates import estimate_share
from forwhom.inference.significance import p_of_calibration
from forwhom.metrics.confusion import BASE_RATE
from forwhom.metrics.probability import CLIP
from forwhom.results.records import CalibrationRecord, ReliabilityRecord, Tables
from forwhom.tallies.scores import Bins, Scores

MOST_BINS = 10
FEWEST_IN_BIN = 10
RARE = 0.1
TAIL_SHARES = np.array([0.97, 0.99, 0.997])
CERTAINTIES = np.array([np.nextafter(CLIP, 1), 1 - CLIP])
"""A probability below the first, or from the second on, claims that the outcome is certain."""


def calibration(study: Study) -> Tables:
    if not study.model["score_is"]:
        return {}
    is_rank = study.model["score_is"] == "rank"
    levels = study.overall.tally.scores.levels(MOST_LEVELS) if is_rank else None
    reliability, summaries = [], []
    for group in study.overall_and_groups:
        scores = group.tally.scores
        if levels is None:
            bins = reliability_bins(scores)
        else:
            bins = Bins(scores.histogram(levels[1:]), score_levels(levels)).filled()
        reliability += reliability_records(study, group, bins)
        if not is_rank:
            summaries.append(summary(study, group, bins))
    return {"reliability": reliability, "calibration": summaries}


def reliability_bins(scores: Scores) -> Bins:
    """Bins of about equal size, with finer ones in the tail where a rare outcome happens. Ties share a bin."""
    whole = scores.bins(np.empty(0))
    size = float(whole.mass.cases.sum())
    count = int(np.clip(size // FEW_CASES, 1, MOST_BINS))
    shares = np.arange(1, count) / count
    rate, tail = (
        BASE_RATE.formula(whole.mass.weight[:, 0]),
        TAIL_SHARES[(1 - TAIL_SHARES) * size >= FEW_CASES],
    )
    if min(rate, 1 - rate) < RARE:
        shares = np.append(shares, tail if rate < RARE else 1 - tail)
    candidates = np.nextafter(np.unique(scores.quantiles(shares)), np.inf)
    edges, below_last = [], 0.0
    for edge, below in zip(candidates, np.cumsum(scores.histogram(candidates).cases.sum(0)), strict=False):
        if min(below - below_last, size - below) >= FEWEST_IN_BIN:
            edges.append(edge)
            below_last = below
    return scores.bins(np.array(edges))


def reliability_records(study: Study, group: Group, bins: Bins) -> list[ReliabilityRecord]:
    bins = bins.merged(study.config.min_group_size) if study.is_smallish(group) else bins
    rates = (
        estimate_share(BASE_RATE, bins.mass[:, index], study.config.confidence)
        for index in range(len(bins.score))
    )
    return [
        {**study.about(group), "score": score, **figure(rate)}  # type: ignore[typeddict-item]
        for score, rate in zip(bins.score.tolist(), rates, strict=True)
    ]


def summary(study: Study, group: Group, bins: Bins) -> CalibrationRecord:
    extremes = group.tally.scores.histogram(CERTAINTIES).cases
    return CalibrationRecord(
        model=study.model["model"],
        group=group.key,
        mean_score=float(np.average(bins.score, weights=bins.mass.weight.sum(0))),
        observed=float(BASE_RATE.formula(bins.mass.weight.sum(1))),
        p_value=p_of_calibration(bins),
        certain_and_wrong=round(extremes[1, 0] + extremes[0, -1]),
        is_off=is_miscalibrated(bins, study.config.confidence),
    )


def is_miscalibrated(bins: Bins, confidence: float) -> bool:
    """Beyond chance, and by enough to matter: a tenth of the rarer outcome's rate, or two points if that is less."""
    weight = bins.mass.weight
    distance = np.abs(weight.sum(0) * bins.score - weight[1]).sum() / weight.sum()
    matters = min(0.02, weight.sum(1).min() / weight.sum() / 10)
    return bool(distance > matters and p_of_calibration(bins) <= (1 - confidence) / 2)
