"""The main figures and the leading gap from period to period, and whether the model's output shifted."""

from typing import Any

import numpy as np
from scipy.special import chdtri

from forwhom.analyses.figures import Records, records
from forwhom.analyses.gaps import against_tolerance, has_ratio
from forwhom.analyses.verdicts import GAP, UNCLEAR, VERDICTS, settle_verdicts
from forwhom.config.periods import PERIOD
from forwhom.dataset.preparation import Dataset
from forwhom.dataset.rows import Batch
from forwhom.engine.axes import ALL, Axis
from forwhom.engine.measuring import design_by_period, measure
from forwhom.engine.passes import along
from forwhom.engine.study import Breakdown, Scorecard, Study
from forwhom.engine.tallying import tally_all
from forwhom.inference.contrast import contrast
from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval, of_difference, of_ratio
from forwhom.inference.trends import Series, stability_index, trend
from forwhom.metrics.record import Concordance, Mean, Metric, Share
from forwhom.results.questions import PeriodRecord, ShiftRecord
from forwhom.results.records import MISSING_GROUP, Finding, Tables
from forwhom.tallies.counts import Counts
from forwhom.tallies.distribution import Distribution
from forwhom.tallies.mass import Flags, Floats, select
from forwhom.tallies.outlines import outlined
from forwhom.text import folded

FEWEST_PERIODS = 4
"""With fewer, nothing tells a trend from one odd period."""
UNEVEN_SHARE = 1 / 5
"""Of the chance of a false alarm, which the trends have in full."""
SHIFTED_FROM = 0.1
"""Credit scoring's usual bar for PSI."""
PSI_BINS = 10
OUTLINE_STEPS = 100_000


def over_time(study: Study, dataset: Dataset, findings: list[Finding]) -> Tables:
    """It comes after the other findings, since they say which gap leads."""
    shown = next((one for one in study.breakdowns if one.axis.role == "period"), None)
    tables: Tables = {"periods": _periods(dataset, shown), "trends": []}
    if shown is None or len(shown.abouts) < 2:
        return tables
    names = np.array([about["period"] for about in shown.abouts])
    for metric in _followed(study):
        estimates = shown.estimates[metric.key]
        series = Series.of(estimates, _se(study.overall.estimates[metric.key]))
        tables["trends"] += _trend(study, metric, series, estimates.interval, names, {"group": {}})
    tables["period_gaps"], of_gap = _leading_gap(study, dataset, shown.axis, names, findings)
    tables["trends"] += of_gap
    trends: Any = tables["trends"]
    settle_verdicts({"gaps": trends}, (), study.config.confidence)
    for one in trends:
        one["is_uneven"] &= one.pop("p_uneven") * len(trends) <= UNEVEN_SHARE * (1 - study.config.confidence)
    tables["shifts"] = _shift(study, shown.axis, names.tolist())
    return tables


def _periods(dataset: Dataset, shown: Breakdown | None) -> list[PeriodRecord]:
    sizes = {one["group"]["period"]: one["n"] for one in shown.axis.groups} if shown else {}
    assert dataset.census.unscored_by_period is not None
    return [
        PeriodRecord(period=name, n=sizes.get(name), unscored=round(unscored) if name in sizes else None)
        for name, unscored in zip(
            dataset.splits[PERIOD].names, dataset.census.unscored_by_period, strict=True
        )
        if name != MISSING_GROUP
    ]


def _can_be_followed(metric: Metric) -> bool:
    """Other figures are biased in a small period, so that growing traffic alone would give them a trend."""
    return isinstance(metric, Share | Concordance) or (isinstance(metric, Mean) and not metric.root_of)


def _followed(study: Study) -> list[Metric]:
    gated = {folded(gate.metric) for gate in study.config.gates if gate.period}
    return [
        one
        for one in study.scorecard.metrics
        if _can_be_followed(one)
        and not one.retells
        and (one.prominence == "grid" or one.key in {"base_rate", "cost", *gated, *study.config.requested})
    ]


def _se(whole: Estimates) -> float:
    return float(np.asarray(whole.independent_se)[0])


def _trend(
    study: Study, metric: Metric, series: Series, each: Interval, names: Any, about: dict[str, Any]
) -> Records:
    kept, is_gap = np.flatnonzero(series.is_defined), "reference" in about
    if len(kept) < 2:
        return []
    found = trend(series, study.config.confidence)

    def verdict(difference: Interval, ratios: Interval) -> int:
        codes = against_tolerance(
            study, metric, difference, ratios if has_ratio(metric) and not is_gap else None
        )
        return int(np.ravel(codes)[0])

    lowest, highest = kept[np.argmin(each.high[kept])], kept[np.argmax(each.low[kept])]
    extremes = [Interval(*(one[at] for one in each)) for at in (highest, lowest)]
    change, low, high = (float(one[0]) for one in found.change.difference)
    ends = np.array([found.start, found.start + change])
    ends = ends if is_gap else ends.clip(metric.lowest, metric.highest)
    is_testable, is_rounding = len(kept) >= FEWEST_PERIODS, np.abs(ends).max() < metric.resolution
    code = UNCLEAR if is_rounding else verdict(found.change.difference, found.change.ratio)
    return [
        about
        | {
            "model": study.model["model"],
            "metric": metric.key,
            "first": str(names[kept[0]]),
            "last": str(names[kept[-1]]),
            "periods": len(kept),
            "start": float(ends[0]),
            "end": float(ends[1]),
            "difference": change,
            "low": low,
            "high": high,
            "p_value": float(found.change.p_value[0]) if is_testable else None,
            "p_adjusted": None,
            "verdict": VERDICTS[code] if is_testable else None,
            "p_uneven": found.p_uneven,
            "is_uneven": not is_rounding and verdict(of_difference(*extremes), of_ratio(*extremes)) == GAP,
            "lowest": str(names[lowest]),
            "highest": str(names[highest]),
        }
    ]


def _leading_gap(
    study: Study, dataset: Dataset, periods: Axis, names: Any, findings: list[Finding]
) -> tuple[Records, Records]:
    """By period, and its trend."""
    metrics = {one.key: one for one in study.scorecard.metrics if _can_be_followed(one)}
    pairs = (one for one in findings if one["story"] and "worse" in one and len(one.get("columns", ())) == 1)
    lead = next(
        (one for one in pairs if one.get("metric") in metrics and not one["worse"].get("class")), None
    )
    if lead is None:
        return [], []
    metric, sides = metrics[lead["metric"]], [lead[side]["group"] for side in ("worse", "better")]
    grouping = next(one for one in study.single_columns if sides[0] in one.axis.keys)
    cells = [grouping.axis.keys.index(side) for side in sides]
    factors, shape = (*grouping.axis.factors, *periods.factors), (*grouping.axis.shape, *periods.shape)
    codes = [grouping.axis.tallied[cell] * shape[1] + period for cell in cells for period in periods.tallied]
    axes = [ALL, Axis("period", factors, shape, codes, ())]
    tally = tally_all(study.passes, axes, [study.model], [[metric]], study.config).tallies[0, 1]

    sizes, totals = tally.sizes.reshape(2, -1), grouping.tally.sizes[cells]
    shown = np.flatnonzero(
        _may_be_shown(
            np.vstack([sizes, [one["n"] for one in periods.groups] - sizes.sum(0)]),
            np.append(totals, dataset.census.mass.cases - totals.sum()),
            study.config.min_group_size,
        )
    )
    if not len(shown):
        return [], []
    design, card = design_by_period(study.design, study.config), Scorecard([metric])
    own, other = (
        measure(tally[shown + side * len(names)], card, design, study.overall.measured, None).estimates[
            metric.key
        ]
        for side in range(2)
    )
    each, whole = contrast(own, other).difference, grouping.estimates[metric.key]
    series = Series.of(own, _se(whole[cells[:1]])) - Series.of(other, _se(whole[cells[1:]]))
    about = {"metric": metric.key, "group": sides[0], "reference": sides[1]}
    found = records(
        (about | {"period": name} for name in names[shown].tolist()),
        **dict(zip(("difference", "low", "high"), each, strict=True)),
    )
    defined = [one for one in found if one["difference"] is not None]
    return defined, _trend(study, metric, series, each, names[shown], about)


def _may_be_shown(sizes: Floats, totals: Floats, fewest: int) -> Flags:
    """`sizes` are the two groups' and the others', by period. No part that subtraction leaves may be small."""

    def is_exposed(cases: Floats) -> Flags:
        return ((cases > 0.5) & (cases < fewest)).any(0)  # type: ignore[return-value]

    shown: Flags = (sizes[:2] >= fewest).all(0) & ~is_exposed(sizes)
    while shown.any() and is_exposed(totals - sizes[:, shown].sum(1)):
        shown[np.argmin(np.where(shown, sizes.sum(0), np.inf))] = False
    return shown


def _shift(study: Study, periods: Axis, names: list[str]) -> list[ShiftRecord]:
    third = -(-len(names) // 3)

    def output(batch: Batch) -> Floats:
        rows = batch.models[0]
        return np.asarray(rows.prediction if rows.score is None else rows.claim[1], np.float64)

    def earliest(batch: Batch) -> dict[str, Distribution]:
        is_early = along(batch, periods).cell < third
        return {"output": Distribution.of(output(batch)[is_early], select(batch.models[0].mass, is_early))}

    batches = study.passes.batches
    early = batches.total(earliest, lambda _, one: outlined(one, OUTLINE_STEPS))["output"]
    if study.model["score_is"] or not study.model["classes"]:
        edges = np.unique(early.quantiles(np.arange(1, PSI_BINS) / PSI_BINS))
    else:
        edges = np.arange(len(study.model["classes"]) - 1.0)

    def counted(batch: Batch) -> Counts:
        return Counts.of([np.searchsorted(edges, output(batch))], (len(edges) + 1,), along(batch, periods))

    mass = batches.total(counted).mass
    sides = [one.sum(0) for one in (mass[:third], mass[len(names) - third : len(names)])]
    filled = (sides[0] + sides[1]).cases > 0
    earlier, later = (one.weight[filled] / one.weight.sum() * one.sum().effective for one in sides)
    psi, freedom = stability_index(earlier, later), max(int(filled.sum()) - 1, 1)
    effect = max(np.max(one.effect.used) for one in _of_output(study))
    chance = (chdtri(freedom, 1 - study.config.confidence) * effect - freedom) * (
        1 / earlier.sum() + 1 / later.sum()
    )
    is_shifted = True if psi >= max(SHIFTED_FROM, chance) else None if chance > SHIFTED_FROM else False
    spans = [names[0], names[third - 1]], [names[-third], names[-1]]
    return [ShiftRecord(psi=psi, is_shifted=is_shifted, earlier=spans[0], later=spans[1])]


def _of_output(study: Study) -> list[Estimates]:
    """Their design effect stands in for that of the output's bins."""
    breakdown = next(one for one in study.breakdowns if one.axis.role == "period")
    return [breakdown.estimates[one.key] for one in _followed(study)]
