"""Whether decisions that were given beside a score follow from it."""

from functools import partial

import numpy as np

from forwhom.dataset.rows import Batch
from forwhom.engine.study import Study
from forwhom.engine.tallying import bin_of
from forwhom.results.records import AgreementRecord, Tables
from forwhom.tallies.mass import Floats, Mass, cross_tabulate

BINS = 200
FEWEST_OF_EACH_DECISION = 10


def decisions_by_score(study: Study) -> Tables:
    """How often a selected case outscores one that was not: 1 for any threshold."""
    if not _has_both(study):
        return {}
    table = study.passes.batches.total(partial(_by_bin, study.spanning_edges(BINS)))
    if table.cases.sum(1).min() < FEWEST_OF_EACH_DECISION:
        return {}
    passed, selected = table.weight / table.weight.sum(1, keepdims=True)
    tied = selected @ passed
    # A threshold within a bin, or on a score that was rounded, leaves ties that say nothing against it.
    value = 1.0 if tied > 1 - 1e-9 else selected @ (passed.cumsum() - passed) / (1 - tied)
    return {"agreement": [AgreementRecord(model=study.model["model"], value=float(value))]}


def decisions_by_likeliest(study: Study) -> Tables:
    """How often the decided class is a likeliest one."""
    if not _has_both(study):
        return {}
    table = study.passes.batches.total(_by_likeliest)
    value = table.weight[1] / table.weight.sum()
    return {"agreement": [AgreementRecord(model=study.model["model"], value=float(value))]}


def _has_both(study: Study) -> bool:
    return bool(study.model["score_is"]) and study.model["decided_by"] == "prediction"


def _by_bin(edges: Floats, batch: Batch) -> Mass:
    rows = batch.models[0]
    assert rows.score is not None and rows.prediction is not None
    return cross_tabulate([rows.prediction, bin_of(rows.score, edges)], (2, len(edges) + 1), rows.mass)


def _by_likeliest(batch: Batch) -> Mass:
    rows = batch.models[0]
    assert rows.score is not None and rows.prediction is not None
    is_likeliest = rows.score[np.arange(len(rows)), rows.prediction] >= rows.claim[1]
    return cross_tabulate([is_likeliest.view(np.int8)], (2,), rows.mass)
