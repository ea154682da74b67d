"""Costs that differ by row, along the scores. They ride below a table of counts, as two more outcomes."""

from dataclasses import replace

import numpy as np

from forwhom.dataset.rows import Batch
from forwhom.engine.passes import along
from forwhom.engine.study import Breakdown, Study
from forwhom.engine.tallying import bin_of
from forwhom.metrics.rows import Rows
from forwhom.tallies.counts import Counts
from forwhom.tallies.mass import Floats, Mass
from forwhom.tallies.scores import confusions


def has_prices(study: Study) -> bool:
    return bool(study.config.costs and study.config.costs.columns)


def priced(rows: Rows) -> Mass:
    """Each row's mass, with its cost for a weight."""
    assert rows.price is not None
    mass = rows.mass or Mass.of(np.ones(len(rows)))
    return Mass(mass.cases, mass.weight * rows.price, mass.squares * rows.price**2)


def total_prices(study: Study) -> Floats:
    """What it would cost to be wrong on every case of each outcome."""
    return study.passes.batches.total(
        lambda batch: np.bincount(batch.models[0].outcome, priced(batch.models[0]).weight, 2).astype(
            np.float64
        )
    )


def below(counts: Mass, prices: Mass) -> Mass:
    """Both are [..., outcome, bins]."""
    return Mass.combine(lambda *layers: np.concatenate(layers, -2), counts, prices)


def tables_at(study: Study, breakdown: Breakdown, thresholds: Floats) -> Mass:
    """Each shown cell's confusion matrices, with any prices: [cells, thresholds, outcome, decision]."""
    found, axis = breakdown.tally.scores[0].histogram(thresholds), breakdown.axis
    if not has_prices(study):
        return confusions(found)

    def summarise(batch: Batch) -> Counts:
        rows = batch.models[0]
        codes = [rows.outcome, bin_of(rows.claim[1], thresholds)]
        return Counts.of(codes, (2, len(thresholds) + 1), replace(along(batch, axis), mass=priced(rows)))

    return confusions(below(found, study.passes.batches.total(summarise).mass[: len(breakdown.tally)]))
