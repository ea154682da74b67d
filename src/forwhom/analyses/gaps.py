"""Each group against its reference, metric by metric, and the two others that lie furthest apart."""

import math
from dataclasses import replace
from itertools import combinations

from forwhom.analyses.figures import number
from forwhom.analyses.performance import why_withheld
from forwhom.analyses.study import Group, Grouping, Study
from forwhom.analyses.verdicts import graver, verdict_if_significant
from forwhom.inference.estimates import Estimate, estimate_all
from forwhom.inference.intervals import Interval, of_difference, of_ratio
from forwhom.inference.significance import p_of_difference
from forwhom.metrics.record import Mean, Metric, Share
from forwhom.results.records import GapRecord, GroupKey, Tables

NOTHING = Interval(math.nan, math.nan, math.nan)


def gaps(study: Study) -> Tables:
    records, widest = [], list[GapRecord]()
    for grouping in study.groupings:
        if (reference := grouping.reference) is None:
            continue
        for group, _ in grouping.pairs:
            records += [_between(study, metric, group, reference) for metric in study.scorecard.compared]
        for withheld in grouping.withheld:
            keys, hidden = (
                (withheld["group"], reference.key),
                Estimate(undefined=why_withheld(study, withheld)),
            )
            records += [
                gap_record(study, metric, keys, hidden, hidden) for metric in study.scorecard.compared
            ]
        widest += filter(
            None,
            (
                _widest(study, grouping, metric)
                for metric in study.scorecard.compared
                if not metric.same_test_as
            ),
        )
    return {"gaps": records, "widest_gaps": widest}


def _widest(study: Study, grouping: Grouping, metric: Metric) -> GapRecord | None:
    """Two groups can each be like the reference, and unlike each other."""
    others = [one for one, _ in grouping.pairs if one.is_named and not one.estimates[metric.key].undefined]
    if len(others) < 2:
        return None
    high = max(others, key=lambda group: group.estimates[metric.key].low)
    low = min((one for one in others if one is not high), key=lambda group: group.estimates[metric.key].high)
    record = _between(study, metric, high, low)
    if record["verdict"] == "similar":
        found = (_between(study, metric, *pair) for pair in combinations(others, 2))
        record = next((one for one in found if one["verdict"] != "similar"), record)
    assert record["p_value"] is not None
    record["p_value"] = min(record["p_value"] * math.comb(len(others), 2), 1.0)
    return record


def _between(study: Study, metric: Metric, group: Group, other: Group) -> GapRecord:
    sides, ratios = (group.estimates[metric.key], other.estimates[metric.key]), None
    if isinstance(metric, Mean) and metric.by_ratio:
        # The ratio that tells is that of the rarer outcome.
        rarer = int(
            study.overall.tally.scores.positive.total.weight <= study.overall.tally.outcomes.weight.sum() / 2
        )
        first, second = (
            one.estimates[metric.by_ratio.key]
            if rarer
            else estimate_all([replace(metric.by_ratio, outcome=0)], one.tally, study.config.confidence)[
                metric.by_ratio.key
            ]
            for one in (group, other)
        )
        if not (first.undefined or second.undefined):
            ratios = of_ratio(first.interval, second.interval)
    return gap_record(study, metric, (group.key, other.key), *sides, ratios)


def gap_record(
    study: Study,
    metric: Metric,
    keys: tuple[GroupKey, GroupKey],
    own: Estimate,
    reference: Estimate,
    ratios: Interval | None = None,
) -> GapRecord:
    """The verdict is provisional until the report's tests are adjusted together."""
    undefined = own.undefined or (reference.undefined and f"in the reference group, {reference.undefined}")
    difference, ratio, p_value, verdict = NOTHING, ratios or NOTHING, None, None
    if not undefined:
        difference, tolerance = of_difference(own.interval, reference.interval), study.config.tolerance
        if metric.scale in ("rate", "size"):
            ratio = of_ratio(own.interval, reference.interval)
        p_value = p_of_difference(metric, own, reference)
        verdict = verdict_if_significant(
            metric.scale,
            difference,
            None if ratio is NOTHING else ratio,
            tolerance,
            study.scorecard.typical_error,
        )
        if _complement_counts(study, metric):
            flipped = of_ratio(_complement(own), _complement(reference))
            verdict = graver(verdict, verdict_if_significant("rate", difference, flipped, tolerance))
        if max(abs(own.value), abs(reference.value)) < metric.resolution:
            verdict, p_value = "similar", 1.0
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
