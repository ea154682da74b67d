"""Keeps the tallies of large data small: as outlines in the first pass, and in fine bins in the second."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from forwhom.analyses import recalibration
from forwhom.analyses.calibration import CERTAINTIES
from forwhom.analyses.distributions import histogram_bins
from forwhom.analyses.passes import GroupId
from forwhom.metrics.binning import binning_error
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Floats
from forwhom.tallies.outlines import binned, fine_edges, outlined
from forwhom.tallies.scores import NO_SCORES, Scores
from forwhom.tallies.tally import Tally

CROWDED = 2.5
"""Scores for each edge. Binning is put off until then, since with many groups a chunk adds few to each."""

Tallies = dict[GroupId, list[Tally]]
"""Each group's tally, by model."""


def in_outline(tally: Tally, steps: int) -> Tally:
    return tally.with_scores(_outlined(scores, steps) for scores in tally.all_scores)


def _outlined(scores: Scores, steps: int) -> Scores:
    return Scores(outlined(scores.negative, steps), outlined(scores.positive, steps))


def shared_edges(outline: Scores, model: ModelRecord) -> Floats:
    """The edges at which the analyses set groups side by side."""
    if not model["score_is"]:
        return np.empty(0)
    return np.concatenate([outline.spanning_edges(recalibration.BINS), histogram_bins(outline, model)[0]])


@dataclass(frozen=True)
class Binning:
    steps: int
    edges: dict[GroupId, list[list[Floats | None]]]
    """By group, model and position in `Tally.all_scores`. None where the scores are few enough to keep."""

    @staticmethod
    def of(
        outlines: Tallies, steps: int, shared: Sequence[Floats], thresholds: list[list[Floats]]
    ) -> "Binning":
        """Every threshold is an edge, so that the counts at it stay exact. It takes the scores out of the outlines."""
        landmarks = [
            [
                np.concatenate([CERTAINTIES, own, of_model]),
                *(np.append(CERTAINTIES, one) for one in of_classes),
            ]
            for of_model, (own, *of_classes) in zip(shared, thresholds, strict=True)
        ]
        edges = {}
        for group, by_model in outlines.items():
            edges[group] = [
                [
                    fine_edges(scores, steps, marks)
                    for scores, marks in zip(tally.all_scores, own, strict=True)
                ]
                for tally, own in zip(by_model, landmarks, strict=True)
            ]
            by_model[:] = (tally.with_scores(NO_SCORES for _ in tally.all_scores) for tally in by_model)
        return Binning(steps, edges)

    def condensed(
        self, group: GroupId, by_model: list[list[Scores]], crowded: float = CROWDED
    ) -> list[list[Scores]]:
        def shrunk(scores: Scores, edges: Floats | None) -> Scores:
            if edges is None:
                return _outlined(scores, self.steps)  # as in the first pass, where it lost nothing
            held = sum(len(side.levels) for side in scores.by_outcome)
            return binned(scores, edges) if held > crowded * len(edges) else scores

        return [list(map(shrunk, *pair)) for pair in zip(by_model, self.edges[group], strict=True)]

    def finish(
        self, tallies: Tallies, scores: dict[GroupId, list[list[Scores]]], models: Sequence[ModelRecord]
    ) -> None:
        """Moves the scores into their tallies, with their error. Group by group, so that none is held twice."""
        for group, by_model in self.edges.items():
            found = map(
                Tally.with_scores, tallies[group], self.condensed(group, scores.pop(group), crowded=0)
            )
            tallies[group] = list(map(_with_error, found, by_model, models))


def _with_error(tally: Tally, all_edges: list[Floats | None], model: ModelRecord) -> Tally:
    has_brier_parts = model["score_is"] == "probability" and not tally.classes
    # With several classes, no figure depends on the order of the likeliest one's scores.
    pairs = list(zip(tally.all_scores, all_edges, strict=True))[bool(tally.classes) :]
    errors = (binning_error(scores, edges, has_brier_parts) for scores, edges in pairs if edges is not None)
    return replace(tally, binning_error=max(errors, default=0.0))
