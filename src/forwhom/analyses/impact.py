"""Impact ratios: each group's rate of the favourable result, over the highest in its column."""

import math
from collections.abc import Callable

import numpy as np

from forwhom.analyses.performance import metric_record, why_withheld
from forwhom.analyses.study import Grouping, Study
from forwhom.inference.estimates import Estimate, estimate_share
from forwhom.inference.intervals import of_ratio
from forwhom.metrics.record import Metric, Share
from forwhom.metrics.selection import SMALLEST_BAR_SHARE, impact_ratios
from forwhom.results.records import MetricRecord, Tables
from forwhom.tallies.mass import Flags, Floats, Integers
from forwhom.tallies.tally import Tally

BAR_IS_WITHHELD = "the group with the highest rate is withheld"


def impact(study: Study) -> Tables:
    records = []
    for metric, rate in study.scorecard.impact.items():
        for grouping in study.groupings:
            records += _records(study, grouping, metric, rate) if grouping.groups else []
            for withheld in grouping.withheld:
                hidden = Estimate(undefined=why_withheld(study, withheld))
                records.append(metric_record(study, withheld["group"], metric.key, hidden))
    return {"metrics": records}


def ratios_to_the_bar(
    study: Study, grouping: Grouping, rate: Share, table_of: Callable[[Tally], Floats]
) -> tuple[Floats, Integers]:
    """The shown groups' ratios, and which group sets the bar. A ratio to a withheld one would give its rate away."""
    tallies, shown = [*(group.tally for group in grouping.groups), *grouping.neighbours], len(grouping.groups)
    ratios, bar = impact_ratios(
        rate, np.stack(list(map(table_of, tallies))), _may_set_the_bar(study, grouping)
    )
    return np.where(bar < shown, ratios[:shown], np.nan), bar


def _may_set_the_bar(study: Study, grouping: Grouping) -> Flags:
    sizes = [group.tally.size * group.is_named for group in grouping.groups]
    sizes += [tally.size for tally in grouping.neighbours]
    return np.array([size / study.overall.tally.size >= SMALLEST_BAR_SHARE for size in sizes])


def _records(study: Study, grouping: Grouping, metric: Metric, rate: Share) -> list[MetricRecord]:
    groups = grouping.groups
    ratios, bar = ratios_to_the_bar(study, grouping, rate, lambda tally: rate.reads(tally).weight)
    rates = [estimate_share(rate, rate.reads(group.tally), study.config.confidence) for group in groups]
    bars = _may_set_the_bar(study, grouping)[: len(groups)]
    records = []
    for index, (group, value, own) in enumerate(zip(groups, ratios.tolist(), rates, strict=True)):
        if math.isnan(value):
            reason = metric.undefined_when if bar < len(groups) else BAR_IS_WITHHELD
            records.append(metric_record(study, group.key, metric.key, Estimate(n=own.n, undefined=reason)))
            continue
        # Any group that sets the bar could truly be the highest, so the interval allows for each.
        against = [
            of_ratio(own.interval, rates[one].interval) for one in np.flatnonzero(bars) if one != index
        ]
        itself = [1.0] if bars[index] else []
        low, high = min([one.low for one in against] + itself), min([one.high for one in against] + itself)
        estimate = Estimate(value, min(low, value), max(high, value), n=own.n)
        records.append(metric_record(study, group.key, metric.key, estimate))
        records[-1]["against"] = groups[int(bar)].key
    return records
