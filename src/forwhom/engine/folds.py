"""Deals the counts of scores at random into folds, for choices that must be judged on other cases."""

from dataclasses import replace
from functools import partial

import numpy as np

from forwhom.dataset.rows import Batch
from forwhom.engine.passes import along
from forwhom.engine.prices import below, has_prices, priced
from forwhom.engine.study import Study
from forwhom.immutable import immutable
from forwhom.tallies.counts import Counts, pooled
from forwhom.tallies.mass import Floats, Mass, ratio

FOLDS = 5
MOST_PARTS = 40
MOST_ENTRIES = 2**23


def generator() -> np.random.Generator:
    """Always the same stream, so that a figure does not depend on what was computed before it."""
    return np.random.default_rng(0)


@immutable
class Histograms:
    parts: Mass
    """[parts, cells, outcome, bins]. The last cell is all other rows. Independent rows are one part."""

    @property
    def whole(self) -> Mass:
        return self.parts.sum(0)

    def folds_of_parts(self, random: np.random.Generator) -> np.ndarray:
        return random.permutation(np.arange(len(self.parts.cases)) % FOLDS)

    def in_folds(self, repeats: int = 1) -> Mass:
        """The folds of each repeat become the first axis. A cluster stays whole."""
        random = generator()
        if len(self.parts.cases) > 1:
            folds = [self.folds_of_parts(random) for _ in range(repeats)]
            return self.parts.map(lambda layer: np.concatenate([pooled(layer, one, FOLDS) for one in folds]))
        table = self.parts[0]
        # Heavy cases make a fold's weight vary more than its count does, so effective cases are dealt.
        units = np.rint(table.effective).astype(np.int64)
        dealt, filled = np.zeros((repeats, FOLDS, *units.shape)), units > 0
        drawn = random.multinomial(units[filled], np.full(FOLDS, 1 / FOLDS), (repeats, filled.sum()))
        dealt[:, :, filled] = drawn.swapaxes(1, 2)
        return table.map(lambda layer: dealt.reshape(-1, *units.shape) * ratio(layer, units, 0))


def histograms(study: Study, edges: Floats, with_prices: bool = False) -> list[Histograms]:
    """Of all rows, and then of each group column."""
    axes = [breakdown.axis for breakdown in study.overall_and_groups]
    room = MOST_ENTRIES // (entries := max(axis.cells for axis in axes) * 2 * len(edges))
    parts = min(study.passes.buckets, max(min(MOST_PARTS, room - room % FOLDS), FOLDS))
    entries *= max(parts, 1)

    def summarise(by_price: bool, batch: Batch) -> list[Mass]:
        rows = batch.models[0]
        part = along(batch, axes[0], parts).bucket if parts else np.zeros(len(rows), np.int8)
        codes = [part, rows.claim[0].view(np.int8), rows.steps(edges)]
        mass, shape = priced(rows) if by_price else rows.mass, (parts or 1, 2, len(edges) + 1)
        tables = (
            Counts.of(codes, shape, replace(along(batch, axis), mass=mass))[: len(axis.groups)]
            for axis in axes
        )
        return [table.mass.map(lambda layer: layer.swapaxes(0, 1)) for table in tables]

    if parts:
        found = study.passes.summed(partial(summarise, False), entries)
    else:
        found = [one.tally.scores[0].histogram(edges)[None] for one in study.overall_and_groups]
    if with_prices and has_prices(study):
        found = list(map(below, found, study.passes.summed(partial(summarise, True), entries)))
    rests = (Counts(found[0]) - Counts(one.map(lambda layer: layer.sum(1, keepdims=True))) for one in found)
    return [
        Histograms(Mass.combine(lambda *layers: np.concatenate(layers, 1), one, rest.mass))
        for one, rest in zip(found, rests, strict=True)
    ]
