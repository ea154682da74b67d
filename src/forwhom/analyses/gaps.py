"""Each group against its reference, metric by metric."""

import math

from forwhom.analyses.figures import number
from forwhom.analyses.performance import why_withheld
from forwhom.analyses.study import Study
from forwhom.analyses.verdicts import graver, verdict_if_significant
from forwhom.inference.estimates import Estimate
from forwhom.inference.intervals import Interval, of_difference, of_ratio
from forwhom.inference.significance import p_of_difference
from forwhom.metrics.record import Metric, Share
from forwhom.results.records import GapRecord, GroupKey, Tables

NOTHING = Interval(math.nan, math.nan, math.nan)


def gaps(study: Study) -> Tables:
    records = []
    for grouping in study.groupings:
        if grouping.reference is None:
            continue
        others = [(group.key, group.estimates) for group, _ in grouping.pairs]
        for withheld in grouping.withheld:
            hidden = Estimate(undefined=why_withheld(study, withheld))
            others.append((withheld["group"], dict.fromkeys(grouping.reference.estimates, hidden)))
        reference = grouping.reference
        for key, estimates in others:
            records += [
                gap_record(
                    study,
                    metric,
                    (key, reference.key),
                    estimates[metric.key],
                    reference.estimates[metric.key],
                )
                for metric in study.scorecard.compared
            ]
    return {"gaps": records}


def gap_record(
    study: Study, metric: Metric, keys: tuple[GroupKey, GroupKey], own: Estimate, reference: Estimate
) -> GapRecord:
    """The verdict is provisional until the report's tests are adjusted together."""
    undefined = own.undefined or (reference.undefined and f"in the reference group, {reference.undefined}")
    difference, ratio, p_value, verdict = NOTHING, NOTHING, None, None
    if not undefined:
        difference = of_difference(own.interval, reference.interval)
        if metric.scale in ("rate", "size"):
            ratio = of_ratio(own.interval, reference.interval)
        p_value = p_of_difference(metric, own, reference)
        verdict = verdict_if_significant(
            metric.scale, difference, ratio, study.config.tolerance, study.scorecard.typical_error
        )
        if _complement_counts(study, metric):
            flipped = of_ratio(_complement(own), _complement(reference))
            verdict = graver(
                verdict, verdict_if_significant("rate", difference, flipped, study.config.tolerance)
            )
    return GapRecord(
        model=study.model["model"],
        group=keys[0],
        reference=keys[1],
        metric=metric.key,
        difference=number(difference.value),
        low=number(difference.low),
        high=number(difference.high),
        ratio=number(ratio.value),
        ratio_low=number(ratio.low),
        ratio_high=number(ratio.high),
        p_value=p_value,
        p_adjusted=None,
        verdict=verdict,
        undefined=undefined,
    )


def _complement_counts(study: Study, metric: Metric) -> bool:
    """Whether one minus this rate is reported too: as a metric, or as the favourable rate."""
    if not isinstance(metric, Share):
        return False
    if any(rate.key == metric.key and rate != metric for rate in study.scorecard.impact.values()):
        return True
    complements = (other.same_test_as for other in study.scorecard.compared if isinstance(other, Share))
    return metric.same_test_as is not None or metric.key in complements


def _complement(rate: Estimate) -> Interval:
    return Interval(1 - rate.value, 1 - rate.high, 1 - rate.low)
