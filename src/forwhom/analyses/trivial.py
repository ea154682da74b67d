"""What a model that looks at nothing would score on the same rows."""

from dataclasses import replace
from typing import Literal

import numpy as np

from forwhom.analyses.figures import number
from forwhom.dataset.rows import Batch
from forwhom.engine.axes import ALL
from forwhom.engine.measuring import measure
from forwhom.engine.passes import along
from forwhom.engine.prices import total_prices
from forwhom.engine.study import Study
from forwhom.engine.tallying import counted
from forwhom.inference.estimators import TRUTH
from forwhom.inference.variance import Design
from forwhom.metrics.record import ColumnMean, Explained, OfDecisions
from forwhom.metrics.rows import Rows
from forwhom.results.records import BaselineRecord, Tables
from forwhom.tallies.counts import Placement
from forwhom.tallies.scores import Scores
from forwhom.tallies.tally import Tally


def baseline(study: Study) -> Tables:
    classes, card = study.model["classes"], study.scorecard
    # The data's own columns do not depend on the model, and a caller's function has no rows here.
    plain = replace(
        card, listed=[one for one in card.listed if not isinstance(one, OfDecisions | ColumnMean)]
    )
    tally = (_always_the_commonest_class if classes else _always_the_mean)(replace(study, scorecard=plain))
    estimates = measure(
        tally, plain, Design(study.config.confidence), None, lambda _: np.eye(len(classes))
    ).estimates
    found = {key: BaselineRecord(metric=key, value=number(one.value[0])) for key, one in estimates.items()}
    for metric in (one for one in card.listed if isinstance(one, OfDecisions)):
        # The commoner class is the trivial rule for accuracy, but it can be the dearer one by far.
        totals = study.overall.tally.outcomes.weight.T
        if metric.reads_prices:
            totals = np.concatenate([totals, total_prices(study)[:, None]])
        nobody, everyone = (float(metric.formula(totals * decided)) for decided in np.eye(2))
        best = (min if metric.better == "lower" else max)(nobody, everyone)
        selects: Literal["everyone", "nobody"] = "nobody" if best == nobody else "everyone"
        found[metric.key] = BaselineRecord(metric=metric.key, value=best, selects=selects)
    return {"baseline": list(found.values())}


def _always_the_commonest_class(study: Study) -> Tally:
    """Its probabilities, for every case, are the classes' shares. One row stands for each class."""
    outcomes = study.overall.tally.outcomes[0]
    shares, present = outcomes.weight / outcomes.weight.sum(), np.flatnonzero(outcomes.cases)
    score = np.tile(shares, (len(present), 1))
    rows = Rows(
        study.model,
        present,
        score if study.scorecard.per_class else score[:, 1],
        np.full(len(present), shares.argmax()),
        outcomes[present],
    )
    placement = Placement(np.zeros(len(present), np.intp), 1, rows.mass)
    scores = tuple(Scores.of(*claim, placement) for claim in rows.claims())
    return replace(counted(rows, placement, study.scorecard.metrics), scores=scores)


def _always_the_mean(study: Study) -> Tally:
    truth, metrics = study.overall.tally.means[TRUTH], study.scorecard.metrics

    def summarise(batch: Batch) -> Tally:
        rows = replace(batch.models[0], prediction=np.broadcast_to(truth.mean, len(batch.models[0])))
        return counted(rows, along(batch, ALL), metrics)

    tally = study.passes.summed(summarise)
    # Only the values are wanted, so any moments will do for the intervals.
    return replace(
        tally,
        means=tally.means | {one.key: tally.means[TRUTH] for one in metrics if isinstance(one, Explained)},
    )
