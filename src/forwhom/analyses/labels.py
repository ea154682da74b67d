"""What a model of several labels a row would score if it looked at nothing."""

from dataclasses import replace

import numpy as np

from forwhom.analyses.figures import number
from forwhom.dataset.rows import Batch
from forwhom.engine.axes import ALL
from forwhom.engine.passes import along
from forwhom.engine.study import Study
from forwhom.engine.tallying import counted
from forwhom.inference.estimators import Estimator
from forwhom.inference.labels import value_of
from forwhom.metrics.record import Mean, OfLabels, Share
from forwhom.results.records import BaselineRecord, Tables
from forwhom.tallies.tally import Tally


def commoner_answers(study: Study) -> Tables:
    """The trivial rule gives each label to everyone or to nobody, whichever is right more often."""
    assert study.overall.by_class
    rates, metrics = study.overall.by_class.estimates["base_rate"].value, study.scorecard.metrics

    def summarise(batch: Batch) -> Tally:
        rows = batch.models[0]
        decided = np.broadcast_to((rates > 0.5).view(np.int8), np.shape(np.asarray(rows.truth)))
        return counted(replace(rows, prediction=decided), along(batch, ALL), metrics)

    tally = study.passes.batches.total(summarise)
    plain = Estimator(tally, study.design).measure([one for one in metrics if isinstance(one, Share | Mean)])
    values = {key: one.value[0] for key, one in plain.estimates.items()}
    values |= {one.key: value_of(one, tally)[0] for one in metrics if isinstance(one, OfLabels)}
    if ((rates > 0) & (rates < 1)).any():
        values |= {"macro_auc": 0.5, "macro_average_precision": rates[rates > 0].mean()}
    return {"baseline": [BaselineRecord(metric=key, value=number(value)) for key, value in values.items()]}
