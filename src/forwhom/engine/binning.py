"""Keeps the scores of large data small: as outlines in the first pass, and in fine bins in the second."""

from collections.abc import Callable, Sequence

import numpy as np

from forwhom.engine.thresholds import CERTAINTIES
from forwhom.immutable import immutable
from forwhom.metrics.binning import binning_error
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Floats
from forwhom.tallies.outlines import binned, fine_edges, outlined
from forwhom.tallies.scores import Scores

SHARED_BINS = 1000
CROWDED = 2.5
"""Scores for each edge. Binning is put off until then, since with many groups a chunk adds few to each."""

ByJob = dict[tuple[int, int], tuple[Scores, ...]]
"""A tally's scores, by model and axis."""


def in_outline(all_scores: tuple[Scores, ...], steps: int) -> tuple[Scores, ...]:
    return tuple(Scores([outlined(side, steps) for side in scores.sides]) for scores in all_scores)


@immutable
class Binning:
    steps: int
    edges: dict[tuple[int, int], list[list[Floats | None]]]
    """By job, position among its scores, and cell. None where the scores are few enough to keep."""

    @staticmethod
    def of(
        outlines: ByJob, steps: int, shared: Sequence[Floats], thresholds: Sequence[Callable[[int], Floats]]
    ) -> "Binning":
        """Every threshold is an edge, so that the counts at it stay exact. It empties `outlines`."""
        edges = {}
        for job in list(outlines):
            exact_at = [np.append(CERTAINTIES, thresholds[job[0]](at)) for at in range(len(outlines[job]))]
            exact_at[0] = np.append(exact_at[0], shared[job[0]])
            edges[job] = [
                [fine_edges(scores[cell], steps, own) for cell in range(len(scores))]
                for scores, own in zip(outlines.pop(job), exact_at, strict=True)
            ]
        return Binning(steps, edges)

    def condensed(
        self, job: tuple[int, int], all_scores: tuple[Scores, ...], crowded: float = CROWDED
    ) -> tuple[Scores, ...]:
        def shrunk(scores: Scores, edges: Floats | None) -> Scores:
            if edges is None:
                return in_outline((scores,), self.steps)[0]  # as in the first pass, where it lost nothing
            held = sum(len(side.levels) for side in scores.sides)
            return binned(scores, edges) if held > crowded * len(edges) else scores

        return tuple(
            Scores([side for cell, edges in enumerate(by_cell) for side in shrunk(scores[cell], edges).sides])
            for scores, by_cell in zip(all_scores, self.edges[job], strict=True)
        )

    def finished(self, found: ByJob, models: Sequence[ModelRecord]) -> tuple[ByJob, float]:
        """The scores in their bins, and the most that this can have moved a figure."""
        errors = [0.0]
        for job, all_edges in self.edges.items():
            found[job] = self.condensed(job, found[job], crowded=0)
            # With several classes, no figure depends on the order of the likeliest one's scores.
            has_classes = len(all_edges) > 1
            has_brier_parts = models[job[0]]["score_is"] == "probability" and not has_classes
            errors += [
                binning_error(scores[cell], edges, has_brier_parts)
                for scores, by_cell in list(zip(found[job], all_edges, strict=True))[has_classes:]
                for cell, edges in enumerate(by_cell)
                if edges is not None
            ]
        return found, max(errors)
