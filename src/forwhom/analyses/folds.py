"""Each metric in each cross-validation fold, with its mean and spread."""

import numpy as np

from forwhom.analyses.figures import number
from forwhom.analyses.performance import metric_record
from forwhom.analyses.study import Study
from forwhom.results.records import FoldSummaryRecord, MetricRecord, Tables


def folds(study: Study) -> Tables:
    records: list[MetricRecord] = []
    for name, fold in study.folds.items():
        records += [
            {**metric_record(study, {}, key, found), "fold": name} for key, found in fold.estimates.items()
        ]
    summaries = []
    for metric in study.scorecard.metrics:
        values = np.array([fold.estimates[metric.key].value for fold in study.folds.values()])
        values = values[~np.isnan(values)]
        if len(values) and metric.scale != "count":
            summaries.append(
                FoldSummaryRecord(
                    model=study.model["model"],
                    metric=metric.key,
                    folds=len(values),
                    mean=float(values.mean()),
                    sd=number(values.std(ddof=1)) if len(values) > 1 else None,
                    least=float(values.min()),
                    most=float(values.max()),
                )
            )
    return {"metrics": records, "fold_summaries": summaries} if records else {}
