"""Impact ratios: each group's rate of the favourable result, over the highest in its column."""

import math

import numpy as np

from forwhom.analyses.performance import metric_record, why_withheld
from forwhom.analyses.study import Grouping, Study
from forwhom.inference.estimates import Estimate, estimate_share
from forwhom.inference.intervals import of_ratio
from forwhom.metrics.record import Metric, Share
from forwhom.metrics.selection import SMALLEST_BAR_SHARE, impact_ratios
from forwhom.results.records import Tables
from forwhom.tallies.mass import Flags


def impact(study: Study) -> Tables:
    records = []
    for metric, rate in study.scorecard.impact.items():
        for grouping in study.groupings:
            for group, estimate in zip(
                grouping.groups, _estimates(study, grouping, metric, rate), strict=True
            ):
                records.append(metric_record(study, group.key, metric.key, estimate))
            for withheld in grouping.withheld:
                hidden = Estimate(undefined=why_withheld(study, withheld))
                records.append(metric_record(study, withheld["group"], metric.key, hidden))
    return {"metrics": records}


def sets_the_bar(study: Study, grouping: Grouping) -> Flags:
    total = study.overall.tally.size
    return np.array(
        [group.is_named and group.tally.size / total >= SMALLEST_BAR_SHARE for group in grouping.groups]
    )


def _estimates(study: Study, grouping: Grouping, metric: Metric, rate: Share) -> list[Estimate]:
    tables = [rate.reads(group.tally) for group in grouping.groups]
    if not tables:
        return []
    bars = sets_the_bar(study, grouping)
    ratios = impact_ratios(rate, np.stack([table.weight for table in tables]), bars)
    rates = [estimate_share(rate, table, study.config.confidence) for table in tables]
    estimates = []
    for index, (value, own) in enumerate(zip(ratios.tolist(), rates, strict=True)):
        if math.isnan(value):
            estimates.append(Estimate(n=own.n, undefined=metric.undefined_when))
            continue
        # Any group that sets the bar could truly be the highest, so the interval allows for each.
        against = [
            of_ratio(own.interval, rates[bar].interval) for bar in np.flatnonzero(bars) if bar != index
        ]
        itself = [1.0] if bars[index] else []
        low, high = min([one.low for one in against] + itself), min([one.high for one in against] + itself)
        estimates.append(Estimate(value, min(low, value), max(high, value), n=own.n))
    return estimates
