"""How the scores are spread, overall and by group, on bins that all but the smallish groups share."""

from typing import Any

import numpy as np

from forwhom.analyses.figures import Records, records, repeated
from forwhom.engine.study import Study
from forwhom.engine.thresholds import histogram_bins
from forwhom.results.records import Tables
from forwhom.tallies.mass import Floats, Mass, ratio
from forwhom.tallies.scores import in_runs, runs


def distributions(study: Study) -> Tables:
    if not study.model["score_is"]:
        return {}
    starts, ends = histogram_bins(study.overall.tally.scores[0], study.model)
    found = []
    for breakdown in study.overall_and_groups:
        mass = breakdown.tally.scores[0].histogram(starts[1:])  # the outer bins take in the tails
        found += histogram_records(
            breakdown.abouts,
            mass,
            starts,
            ends,
            study.fewest_in_bin(breakdown),
            study.config.label is not None,
        )
    return {"distributions": found}


def histogram_records(
    abouts: list[dict[str, Any]], mass: Mass, starts: Floats, ends: Floats, fewest: Any, by_outcome: bool
) -> Records:
    """`mass` is [cells, outcomes, bins]. A cell's bins are merged until each has `fewest` cases."""
    run = runs(mass.cases.sum(1), fewest)
    weight, steps = in_runs(mass.weight, run), np.diff(run, axis=1) > 0
    is_first, is_last = (np.insert(steps, at, True, 1) for at in (0, steps.shape[1]))
    kept = np.arange(len(starts)) <= run[:, -1:]
    negative, positive = np.moveaxis(ratio(weight, weight.sum(2, keepdims=True) * by_outcome), 1, 0)[[0, -1]]
    return records(
        repeated(abouts, kept.sum(1)),
        start=starts[np.nonzero(is_first)[1]],
        end=ends[np.nonzero(is_last)[1]],
        share=(weight.sum(1) / weight.sum((1, 2))[:, None])[kept],
        negative_share=negative[kept],
        positive_share=positive[kept],
    )
