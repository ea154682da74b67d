"""Each group against its reference, metric by metric, and the two others that lie furthest apart."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from forwhom.analyses.figures import Records, interleaved, records
from forwhom.analyses.performance import keys_of, withheld
from forwhom.analyses.verdicts import SIMILAR, VERDICTS, provisional
from forwhom.engine.study import Breakdown, Study
from forwhom.inference.contrast import Contrast, contrast, ratio_of
from forwhom.inference.estimates import Estimates
from forwhom.inference.estimators import Estimator
from forwhom.inference.intervals import Interval
from forwhom.metrics.record import Mean, Metric, Share
from forwhom.results.records import Tables
from forwhom.tallies.mass import Integers

EXTREMES = 6
"""The widest pair is sought between this many of the highest groups and as many of the lowest."""
FIGURES = (
    "difference",
    "low",
    "high",
    "ratio",
    "ratio_low",
    "ratio_high",
    "p_value",
    "p_adjusted",
    "verdict",
)
Judged = tuple[Contrast, Integers]


def gaps(study: Study) -> Tables:
    tables: Any = {"gaps": [], "widest_gaps": []}
    by_class = [metric for metric in study.scorecard.per_class if metric.is_compared_by_class]
    by_class += study.scorecard.across if by_class else ()
    for metrics, of_class in ((study.scorecard.compared, False), (by_class, True)):
        for grouping in study.single_columns if of_class else study.groupings:
            breakdown = grouping.by_class if of_class else grouping
            if breakdown and breakdown.axis.reference is not None:
                judges = {
                    metric: _judge(study, breakdown, metric)
                    for metric in metrics
                    if metric.key in breakdown.estimates
                }
                tables["gaps"] += interleaved(_to_the_reference(breakdown, *pair) for pair in judges.items())
                tables["widest_gaps"] += [
                    one
                    for metric, judge in judges.items()
                    if not metric.retells
                    for one in _widest(breakdown, metric, judge)
                ]
        references = {
            (*one.axis.keys[0],): one.axis.keys[one.axis.reference]
            for one in study.groupings
            if one.axis.reference is not None and not one.axis.member
        }
        tables["gaps"] += [
            about
            | {
                "reference": references[*about["group"]],
                "metric": metric.key,
                **dict.fromkeys(FIGURES),
                "undefined": reason,
            }
            for about, _, reason in withheld(study, of_class)
            if (*about["group"],) in references
            for metric in metrics
            if metric.key in keys_of(study, about)
        ]
    return tables  # type: ignore[no-any-return]


def _to_the_reference(
    breakdown: Breakdown, metric: Metric, judge: Callable[[Integers, Integers], Judged]
) -> Records:
    cells = np.arange(len(breakdown.abouts)).reshape(-1, len(breakdown.axis.groups))
    others = np.delete(cells, breakdown.axis.reference or 0, 1)
    references = np.repeat(cells[:, breakdown.axis.reference], others.shape[1])
    return _records(breakdown, metric, others.ravel(), references, judge(others.ravel(), references))


def _widest(breakdown: Breakdown, metric: Metric, judge: Callable[[Integers, Integers], Judged]) -> Records:
    """Two groups can each be like the reference, and unlike each other. Its p-value allows for the choice of pair."""
    axis, estimates = breakdown.axis, breakdown.estimates[metric.key]
    takes_part = estimates.is_defined.reshape(-1, len(axis.groups)) & axis.is_named
    takes_part[:, axis.reference] = False
    if takes_part.sum(1).max() < 2:
        return []
    value, low, high = np.reshape(estimates.interval, (3, *takes_part.shape))
    highest, lowest = (
        # Those that surely lie far out, and those that could.
        np.concatenate(
            [np.argsort(np.where(takes_part, end, np.inf), 1, "stable")[:, :EXTREMES] for end in ends], 1
        )
        for ends in ((-low, -high), (high, low))
    )
    layer, first, second = np.unique(
        np.reshape(
            np.broadcast_arrays(np.arange(len(value))[:, None, None], highest[:, :, None], lowest[:, None]),
            (3, -1),
        ),
        axis=1,
    )
    kept = (
        takes_part[layer, first]
        & takes_part[layer, second]
        & (
            (value[layer, first] > value[layer, second])
            | ((value[layer, first] == value[layer, second]) & (first != second))
        )
    )
    layer, first, second = layer[kept], *((layer * len(axis.groups) + one)[kept] for one in (first, second))
    found, verdicts = judge(first, second)
    order = np.lexsort((found.p_value, verdicts, layer))
    gravest = order[np.unique(layer[order], return_index=True)[1]]
    found, verdicts = found[gravest], verdicts[gravest]
    count = takes_part.sum(1)[layer[gravest]]
    found = replace(found, p_value=np.minimum(found.p_value * count * (count - 1) / 2, 1))
    return _records(breakdown, metric, first[gravest], second[gravest], (found, verdicts))


def _records(
    breakdown: Breakdown, metric: Metric, first: Integers, second: Integers, judged: Judged
) -> Records:
    (found, verdicts), reasons = judged, np.asarray(breakdown.estimates[metric.key].reason)
    undefined = [
        own or (other and f"in the reference group, {other}")
        for own, other in zip(reasons[first], reasons[second], strict=True)
    ]
    values = np.where(
        np.isnan(found.difference.value),
        np.nan,
        [*found.difference, *found.ratio, found.p_value, found.p_value * np.nan],
    )
    return records(
        (breakdown.abouts[at] for at in first.tolist()),
        reference=[breakdown.abouts[at]["group"] for at in second.tolist()],
        metric=[metric.key] * len(first),
        **dict(zip(FIGURES, values, strict=False)),
        verdict=[
            None if reason else VERDICTS[code]
            for code, reason in zip(verdicts.tolist(), undefined, strict=True)
        ],
        undefined=undefined,
    )


def _judge(study: Study, breakdown: Breakdown, metric: Metric) -> Callable[[Integers, Integers], Judged]:
    estimates, as_ratio = breakdown.estimates[metric.key], None
    if isinstance(metric, Mean) and metric.by_ratio:
        negative, positive = study.overall.tally.claims.weight[0]
        as_ratio = breakdown.estimates[metric.by_ratio.key]
        if negative < positive:  # the ratio that tells is that of the rarer outcome
            estimator = Estimator(breakdown.tally, study.design, study.overall.measured)
            (as_ratio,) = estimator.measure([replace(metric.by_ratio, outcome=0)]).estimates.values()
    return lambda first, second: judged(
        study, metric, (estimates[first], estimates[second]), as_ratio and (as_ratio[first], as_ratio[second])
    )


def judged(study: Study, metric: Metric, sides: Sequence[Estimates], as_ratios: Any = None) -> Judged:
    """The verdicts are provisional until the report's tests are adjusted together."""
    found, tolerance = contrast(*sides), study.config.tolerance
    is_by_ratio = has_ratio(metric) or as_ratios is not None
    ratios = (
        ratio_of(*as_ratios)
        if as_ratios
        else found.ratio
        if is_by_ratio
        else Interval(*np.full((3, len(sides[0])), np.nan))
    )
    verdicts = against_tolerance(study, metric, found.difference, ratios if is_by_ratio else None)
    if complement_counts(study, metric):
        complements = (side.transformed(1 - side.value, lambda end, _: 1 - end) for side in sides)
        verdicts = np.minimum(
            verdicts, provisional("rate", found.difference, ratio_of(*complements), tolerance)
        )
    is_rounding = np.maximum(*(np.abs(side.value) for side in sides)) < metric.resolution
    return Contrast(found.difference, ratios, np.where(is_rounding, 1, found.p_value)), np.where(
        is_rounding, SIMILAR, verdicts
    )


def against_tolerance(
    study: Study, metric: Metric, difference: Interval, ratios: Interval | None
) -> Integers:
    """Without a ratio, as between two gaps, a difference in an error's size counts as a share of the overall one."""
    scale, typical = metric.judged_as or metric.scale, metric.unit or study.typical_error
    if scale == "size" and ratios is None:
        scale, typical = "signed", float(study.overall.estimates[metric.key].value[0])
    return provisional(scale, difference, ratios, study.config.tolerance, typical)


def has_ratio(metric: Metric) -> bool:
    return (metric.judged_as or metric.scale) in ("rate", "size")


def complement_counts(study: Study, metric: Metric) -> bool:
    """Whether one minus this rate is reported too: as a metric, or as the favourable rate."""
    card = study.scorecard
    is_inverted = study.config.positive_is == "harm" and any(one.of.key == metric.key for one in card.impact)
    retold = (one.retells for one in (*card.metrics, *card.per_class) if isinstance(one, Share))
    return isinstance(metric, Share) and (is_inverted or metric.retells is not None or metric.key in retold)
