"""How the scores are spread, overall and by group, on bins that all groups share."""

import math

import numpy as np

from forwhom.analyses.figures import numbers
from forwhom.analyses.study import Study
from forwhom.analyses.thresholds import score_levels
from forwhom.results.records import DistributionRecord, ModelRecord, Tables
from forwhom.tallies.mass import Floats, Mass, ratio
from forwhom.tallies.scores import Scores, merged_starts

BINS = 20


def distributions(study: Study) -> Tables:
    if not study.model["score_is"]:
        return {}
    starts, ends = histogram_bins(study.overall.tally.scores, study.model)
    records = []
    for group in study.overall_and_groups:
        mass = group.tally.scores.histogram(starts[1:])  # the outer bins take in the tails
        fewest = study.config.min_group_size if study.is_smallish(group) else 0
        weight, *span = merged_histogram(mass, starts, ends, fewest)
        by_outcome = ratio(weight, weight.sum(1, keepdims=True) * (study.config.label is not None))
        columns = (*span, weight.sum(0) / weight.sum(), *by_outcome)
        records += [
            DistributionRecord(
                **study.about(group), start=start, end=end, share=share, negative_share=no, positive_share=yes
            )
            for start, end, share, no, yes in zip(*map(numbers, columns), strict=True)
        ]
    return {"distributions": records}


def merged_histogram(mass: Mass, starts: Floats, ends: Floats, fewest: int) -> tuple[Floats, Floats, Floats]:
    """The weights, [..., bins], and where each bin starts and ends, once each has that many cases."""
    if not fewest:
        return mass.weight, starts, ends
    firsts = merged_starts(mass.cases.reshape(-1, len(starts)).sum(0), fewest)
    return np.add.reduceat(mass.weight, firsts, axis=-1), starts[firsts], ends[np.append(firsts[1:], 0) - 1]


def histogram_bins(scores: Scores, model: ModelRecord) -> tuple[Floats, Floats]:
    """Where each starts and ends. A score of few levels has a bin for each."""
    levels = scores.levels(BINS) if model["score_is"] == "rank" else None
    if levels is not None:
        starts = score_levels(levels)
        return starts, starts
    ends = np.concatenate([side.quantiles(np.array([0.005, 0.995])) for side in scores.by_outcome])
    edges = round_edges(np.array([ends.min(), ends.max()]), BINS)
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
