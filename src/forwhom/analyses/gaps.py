"""Each group against its reference, metric by metric, and the two others that lie furthest apart."""

from collections.abc import Sequence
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
from forwhom.tallies.mass import Flags, Integers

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
                found = [
                    _of_metric(study, breakdown, one) for one in metrics if one.key in breakdown.estimates
                ]
                tables["gaps"] += interleaved(own for own, _ in found)
                tables["widest_gaps"] += [record for _, own in found for record in own]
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


def _of_metric(study: Study, breakdown: Breakdown, metric: Metric) -> tuple[Records, Records]:
    """The gaps to the reference, and of each class the widest pair. Its p-value allows for the choice of pair."""
    axis, estimates = breakdown.axis, breakdown.estimates[metric.key]
    cells = np.arange(len(estimates)).reshape(-1, len(axis.groups))
    others = np.delete(cells, axis.reference or 0, 1)
    takes_part = estimates.is_defined.reshape(cells.shape) & axis.is_named & (not metric.retells)
    takes_part[:, axis.reference] = False
    pairs = [others.ravel(), cells[:, axis.reference].repeat(others.shape[1])]
    first, second = np.concatenate([pairs, _far_apart(estimates, takes_part)], 1)
    sides, as_ratio = (estimates[first], estimates[second]), _as_ratio(study, breakdown, metric)
    found, verdicts = judged(study, metric, sides, as_ratio and (as_ratio[first], as_ratio[second]))

    of_class = first[others.size :] // len(axis.groups)
    order = np.lexsort((found.p_value[others.size :], verdicts[others.size :], of_class))
    widest = order[np.unique(of_class[order], return_index=True)[1]]
    count, told = (
        takes_part.sum(1)[of_class[widest]],
        np.append(range(others.size), others.size + widest).astype(int),
    )
    found = found[told]
    found.p_value[others.size :] = np.minimum(found.p_value[others.size :] * count * (count - 1) / 2, 1)
    both = _records(breakdown, metric, first[told], second[told], (found, verdicts[told]))
    return both[: others.size], both[others.size :]


def _far_apart(estimates: Estimates, takes_part: Flags) -> Integers:
    """Two groups can each be like the reference, and unlike each other. The higher comes first: [2, pairs]."""
    if takes_part.sum(1).max() < 2:
        return np.empty((2, 0), np.intp)
    (value, low, high), (classes, groups) = estimates.interval, takes_part.shape
    # Those that surely lie far out, and those that could.
    ends = np.where(takes_part, np.reshape([-low, -high, high, low], (4, classes, groups)), np.inf)
    extremes = np.argsort(ends, -1, "stable")[..., :EXTREMES] + groups * np.arange(classes)[:, None]
    highest, lowest = np.concatenate(extremes[:2], 1), np.concatenate(extremes[2:], 1)
    first, second = pairs = np.array(
        np.divmod(np.unique(highest[..., None] * len(value) + lowest[:, None]), len(value))
    )
    return pairs[:, takes_part.take(pairs).all(0) & (value[first] >= value[second]) & (first != second)]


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


def _as_ratio(study: Study, breakdown: Breakdown, metric: Metric) -> Estimates | None:
    if not (isinstance(metric, Mean) and metric.by_ratio):
        return None
    negative, positive = study.overall.tally.claims.weight[0]
    if negative >= positive:  # the ratio that tells is that of the rarer outcome
        return breakdown.estimates[metric.by_ratio.key]
    estimator = Estimator(breakdown.tally, study.design, study.overall.measured)
    return estimator.measure([replace(metric.by_ratio, outcome=0)]).estimates[metric.by_ratio.key]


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
