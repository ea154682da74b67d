"""Each gap again, among cases that are alike in the columns of `adjust_for`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from forwhom.analyses.figures import Records, records
from forwhom.analyses.gaps import FIGURES, against_tolerance, complement_counts, has_ratio
from forwhom.analyses.verdicts import GAP, SIMILAR, UNCLEAR, VERDICTS, provisional, settle_verdicts
from forwhom.dataset.factors import THIRDS, Factor
from forwhom.dataset.rows import Batch
from forwhom.engine.measuring import FEWEST_BUCKETS
from forwhom.engine.passes import along
from forwhom.engine.study import FEW_CASES, Breakdown, Study
from forwhom.engine.tallying import of_known
from forwhom.engine.withholding import SMALLISH
from forwhom.errors import AuditError, listed, quoted
from forwhom.immutable import immutable
from forwhom.inference.intervals import Interval, of_difference, of_ratio, z_for
from forwhom.inference.significance import student
from forwhom.inference.strata import FEWEST_MATCHED, Matched, means_within, rates_within
from forwhom.inference.tables import indicators
from forwhom.metrics.record import Mean, Metric, Share
from forwhom.results.questions import Disagreement, PartGap
from forwhom.results.records import Tables
from forwhom.tallies.cells import CellCounts
from forwhom.tallies.counts import Counts, Placement
from forwhom.tallies.mass import Floats, Integers
from forwhom.tallies.moments import Moments
from forwhom.text import folded

USUAL_ENTRIES, MOST_ENTRIES = 2**19, 2**22
"""Of groups by strata by buckets of clusters. With many strata, the clusters share fewer buckets."""
MOST_PARTS = 12
"""Of one factor, the largest in which the gap is looked at apart."""
Parts = Mapping[str, tuple[bool, Any]]
"""By factor: whether it is banded, and the broad part of it that each stratum lies in."""
NO_COUNTERPARTS = "too few cases have a counterpart in the reference group"
REVEALING = "withheld: all but a few cases are alike, and it would give those few away"


def adjusted_gaps(study: Study, factors: Mapping[str, Factor]) -> Tables:
    """They are a family of tests by themselves, so that asking for them changes no raw verdict."""
    found = []
    for grouping in study.single_columns:
        (column,) = grouping.axis.keys[0]
        held = {name: one for name, one in factors.items() if folded(name) != folded(column)}
        if held and grouping.axis.reference is not None and len(grouping.abouts) > 1:
            found += _of_column(study, grouping, held)
    settle_verdicts({"gaps": found}, study.scorecard.metrics, study.config.confidence)
    return {"adjusted_gaps": found}


@immutable
class _Strata:
    """One metric's tally by group and stratum."""

    study: Study
    metric: Metric
    tally: Counts | Moments
    cells: Integers
    """The tally's: [groups, strata]."""
    reference: int

    @property
    def cases(self) -> Floats:
        own = self.tally.mass.cases.sum(-1) if isinstance(self.tally, Counts) else self.tally.cases
        return own[self.cells]

    def gaps(self, groups: Any, strata: Any = slice(None)) -> Matched:
        cells, design = self.cells[:, strata], self.study.design
        if isinstance(self.tally, Moments):
            return means_within(self.tally, cells[groups], cells[[self.reference]], design)
        own, other = (self.tally.nested(cells[at]).map(_strata_last) for at in (groups, [self.reference]))
        return rates_within(own, other, self.tally.mass[cells].map(_strata_last).sum(0)[None], design)


def _strata_last(layer: Floats) -> Floats:
    return layer.swapaxes(-1, -2)


def _of_column(study: Study, grouping: Breakdown, factors: Mapping[str, Factor]) -> Records:
    axis, reference = grouping.axis, grouping.axis.reference or 0
    shape = tuple(len(one.levels.names) for one in factors.values())

    def of_reference(batch: Batch) -> CellCounts:
        is_own = along(batch, axis).cell == reference
        return CellCounts.of([batch.held_equal[name][is_own] for name in factors], shape, None)

    occupied = study.passes.batches.total(of_reference)
    groups, strata = len(axis.groups), len(occupied.cases) + 1  # the last is of the cases with no counterpart
    buckets = min(study.passes.buckets, max(USUAL_ENTRIES // (groups * strata), FEWEST_BUCKETS))
    if groups * strata * max(buckets, 1) > MOST_ENTRIES:
        raise AuditError(
            f"`adjust_for`: {listed(factors)} make {strata:,} kinds of case, too many for the {groups:,} groups of "
            f"{quoted(next(iter(axis.keys[0])))}. Hold fewer columns equal."
        )
    metrics = _metrics(study)

    def summarise(batch: Batch) -> list[Counts | Moments]:
        where = along(batch, axis, buckets)
        where = replace(where, cell=np.minimum(where.cell, groups), cells=groups + 1)
        where = where.within(occupied.positions([batch.held_equal[name] for name in factors]), strata)
        return [_tallied(one, batch, where) for one in metrics]

    unadjusted = max(one.unadjusted for one in factors.values())
    cells = np.arange(groups * strata).reshape(groups, strata)
    parts = {
        name: (one.levels.edges is not None, np.append(np.take(one.parts, codes), ""))
        for (name, one), codes in zip(factors.items(), occupied.codes, strict=True)
    }
    return [
        record
        for metric, tally in zip(metrics, study.passes.batches.total(summarise), strict=True)
        for record in _of_metric(_Strata(study, metric, tally, cells, reference), grouping, parts, unadjusted)
    ]


def _metrics(study: Study) -> list[Metric]:
    """The compared rates and means."""
    return [
        one
        for one in study.scorecard.compared
        if (isinstance(one, Share) or (isinstance(one, Mean) and not one.root_of)) and not one.retells
    ]


def _tallied(metric: Metric, batch: Batch, where: Placement) -> Counts | Moments:
    """A rate's table has the rest of its whole, and then its part."""
    rows = batch.models[0]
    if isinstance(metric, Mean):
        return of_known(metric.per_row(rows), where)
    assert isinstance(metric, Share)
    codes, shape = rows.tables()[metric.table]
    part, whole = indicators(metric, shape)
    sides = np.where(whole, part, 2).astype(np.int8)[*codes]
    return Counts.of([sides], (3,), where).map(lambda layer: layer[..., :2])


def _of_metric(strata: _Strata, grouping: Breakdown, parts: Parts, unadjusted: float) -> Records:
    study, metric, cases, reference = strata.study, strata.metric, strata.cases, strata.reference
    fewest, raw = study.config.min_group_size, grouping.estimates[metric.key]
    shared = (cases > 0) & (cases[reference] > 0)
    matched = np.array([cases * shared, cases[reference] * shared])
    totals, in_common = cases.sum(1), matched.sum(-1)
    # Outside the largest stratum, a few cases would be all that parts this gap from the raw one.
    rest = np.array([totals, np.full(len(totals), totals[reference])]) - matched.max(-1)
    reasons = np.select(
        [
            ~raw.is_defined | ~raw.is_defined[reference],
            (in_common < np.minimum(max(FEW_CASES, fewest), totals * FEWEST_MATCHED).clip(fewest)).any(0),
            ((rest > 0.5) & (rest < fewest)).any(0),
        ],
        ["the raw gap is undefined", NO_COUNTERPARTS, REVEALING],
        "",
    )
    others = np.delete(np.arange(len(cases)), reference)
    about = {"reference": grouping.axis.keys[reference], "metric": metric.key, **dict.fromkeys(FIGURES)}
    found = records(
        (grouping.abouts[at] | about for at in others),
        undefined=[str(reasons[at]) or None for at in others],
        n=[round(totals[at]) for at in others],
        unmatched=[round(totals[at] - in_common[0, at]) for at in others],
    )
    groups = others[reasons[others] == ""]
    if not len(groups):
        return found
    gaps = strata.gaps(groups)
    explained = np.abs(raw.value[groups] - raw.value[reference] - gaps.contrast.difference.value)
    gaps = gaps.widened(explained * unadjusted, study.config.confidence)
    ratios, verdicts = _judged(strata, gaps)
    span = metric.highest - metric.lowest
    difference = np.clip(gaps.contrast.difference, -span, span)
    figures = dict(zip(FIGURES, [*difference, *ratios, gaps.contrast.p_value], strict=False))
    disagreements = _disagreements(strata, groups, matched[:, groups], parts)
    told = (one for one in found if not one["undefined"])
    for record, own, code, apart in zip(
        told, records([{}] * len(groups), **figures), verdicts, disagreements, strict=True
    ):
        # An average that is near zero does not speak for those it leaves out, nor for parts that differ.
        is_partial = apart or record["unmatched"] > record["n"] * (1 - FEWEST_MATCHED)
        record.update(own, verdict=VERDICTS[UNCLEAR if code == SIMILAR and is_partial else code])
        record.update({"disagreement": apart} if apart else {})
    return found


def _judged(strata: _Strata, gaps: Matched) -> tuple[Interval, Integers]:
    study, metric, difference = strata.study, strata.metric, gaps.contrast.difference
    by_ratio, tolerance = has_ratio(metric), study.config.tolerance
    ratios = of_ratio(*gaps.sides) if by_ratio else Interval(*np.full((3, len(difference.value)), np.nan))
    verdicts = against_tolerance(study, metric, difference, ratios if by_ratio else None)
    if complement_counts(study, metric):
        complements = (Interval(1 - value, 1 - high, 1 - low) for value, low, high in gaps.sides)
        verdicts = np.minimum(verdicts, provisional("rate", difference, of_ratio(*complements), tolerance))
    is_rounding = np.max([np.abs(side.value) for side in gaps.sides], 0) < metric.resolution
    return ratios, np.where(is_rounding, SIMILAR, verdicts)


def _disagreements(
    strata: _Strata, groups: Integers, matched: Floats, parts: Parts
) -> list[Disagreement | None]:
    """Single strata are too small to show it, so each factor is taken in a few broad parts."""
    study, metric = strata.study, strata.metric
    fewest = max(SMALLISH * study.config.min_group_size, FEW_CASES)
    families = len(groups) * len(_metrics(study))
    surest: list[tuple[float, Disagreement | None]] = [(1 - study.config.confidence, None)] * len(groups)
    for column, (is_banded, part_of) in parts.items():
        names, codes = np.unique(part_of, return_inverse=True)
        largest = np.argsort(-np.bincount(codes, matched.sum((0, 1))), kind="stable")[:MOST_PARTS]
        gaps: list[dict[str, Interval]] = [{} for _ in groups]
        for code in largest:
            own = np.flatnonzero((matched[..., codes == code].sum(-1) >= fewest).all(0))
            if len(own):
                found = np.transpose(strata.gaps(groups[own], codes == code).contrast.difference)
                for at, ends in zip(own.tolist(), found.tolist(), strict=True):
                    gaps[at][str(names[code])] = Interval(*ends)
        for at, by_part in enumerate(gaps):
            tests = math.comb(len(by_part), 2) * len(parts) * families
            for low, high in combinations(sorted(by_part, key=by_part.__getitem__), 2):
                apart = of_difference(by_part[high], by_part[low])
                se = (apart.value - apart.low) / z_for(study.config.confidence)
                p_value = float(student(apart.value, se, fewest)) * tests
                if p_value < surest[at][0] and against_tolerance(study, metric, apart, None) == GAP:
                    lowest, highest = (_part(name, by_part[name]) for name in (low, high))
                    is_third = is_banded and {low, high} <= {*THIRDS}
                    surest[at] = (
                        p_value,
                        Disagreement(column=column, is_banded=is_third, lowest=lowest, highest=highest),
                    )
    return [found for _, found in surest]


def _part(name: str, gap: Interval) -> PartGap:
    return PartGap(part=name, difference=gap.value, low=gap.low, high=gap.high)
