"""Every metric, overall and by group, and the trivial baseline's."""

from typing import Literal

import numpy as np

from forwhom.analyses.figures import figure, number
from forwhom.analyses.study import Study, measured
from forwhom.inference.estimates import Estimate
from forwhom.results.records import BaselineRecord, GroupKey, GroupRecord, MetricRecord, Tables


def performance(study: Study) -> Tables:
    records = []
    for group in [study.overall, *(group for grouping in study.groupings for group in grouping.groups)]:
        records += [
            metric_record(study, group.key, key, estimate) for key, estimate in group.estimates.items()
        ]
    for group_record in (withheld for grouping in study.groupings for withheld in grouping.withheld):
        for metric in study.scorecard.metrics:
            size = Estimate(group_record["n"], n=group_record["n"])
            estimate = size if metric.key == "n" else Estimate(undefined=why_withheld(study, group_record))
            records.append(metric_record(study, group_record["group"], metric.key, estimate))
    return {"metrics": records}


def baseline(study: Study) -> Tables:
    if study.scorecard.baseline is None:
        return {}
    estimates = measured({}, study.scorecard.baseline(), study.scorecard, study.config.confidence).estimates
    records = {key: BaselineRecord(metric=key, value=number(found.value)) for key, found in estimates.items()}
    if (cost := study.scorecard.cost) and cost.key in records:
        # The commoner class is the trivial rule for accuracy, but it can be the dearer one by far.
        outcomes = study.overall.tally.outcomes.weight[:, None]
        nobody, everyone = (float(cost.formula(outcomes * decided)) for decided in np.eye(2))
        selects: Literal["everyone", "nobody"] = "everyone" if everyone < nobody else "nobody"
        records[cost.key] = BaselineRecord(metric=cost.key, value=min(nobody, everyone), selects=selects)
    return {"baseline": list(records.values())}


def metric_record(study: Study, group: GroupKey, key: str, estimate: Estimate) -> MetricRecord:
    record: MetricRecord = {"model": study.model["model"], "group": group, "metric": key, **figure(estimate)}  # type: ignore[typeddict-item]
    if estimate.covers:
        record["covers"] = [study.model["classes"][code] for code in estimate.covers]
    if estimate.is_heavy_tailed:
        record["is_heavy_tailed"] = True
    if key == "scoring_rate" and not group and study.scorecard.median is not None:
        record["median"] = float(f"{study.scorecard.median:.6g}")
    return record


def why_withheld(study: Study, group: GroupRecord) -> str:
    if group["withheld"] == "small":
        return f"withheld: fewer than {study.config.min_group_size} cases"
    return "withheld: a smaller group could be worked out from it"
