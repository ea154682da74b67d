"""What two group columns do together: gaps that one explains, and intersections worse than both parents."""

from collections.abc import Iterator

import numpy as np

from forwhom.analyses.gaps import gap_record
from forwhom.analyses.performance import metric_record
from forwhom.analyses.study import FEW_CASES, CrossTable, Group, Study
from forwhom.analyses.verdicts import verdict_if_significant
from forwhom.inference.estimates import estimate_rest, estimate_share
from forwhom.inference.intervals import of_difference, of_ratio
from forwhom.inference.significance import p_of_difference
from forwhom.inference.stratified import matched_difference, strata, widest_typical_gap
from forwhom.metrics.record import Metric, Share
from forwhom.results.records import CompoundRecord, StratifiedRecord, StratumGap, Tables
from forwhom.tallies.mass import Integers, Mass

FEWEST_MATCHED = 0.5
"""The share of a group that must have counterparts in the reference, for a stratified gap to speak for it."""
NEARLY_ALL_MATCHED = 0.9


def stratified(study: Study) -> Tables:
    """Each watched gap again, within the groups of each other column."""
    rates = [metric for metric in study.scorecard.watched if isinstance(metric, Share)]
    groupings = {grouping.columns[0]: grouping for grouping in study.single_columns}
    records = (
        _within(study, rate, pair, table, within)
        for (column, within), table in study.cross_tables.items()
        for pair in groupings[column].pairs
        for rate in rates
    )
    return {"stratified": list(filter(None, records))}


def _within(
    study: Study, rate: Share, pair: tuple[Group, Group], table: CrossTable, within: str
) -> StratifiedRecord | None:
    sides = [table.counts[table.names.index(next(iter(side.key.values())))] for side in pair]
    shared = np.flatnonzero(np.minimum(*(rate.whole(side.cases) for side in sides)))
    own, other = (strata(rate, side[shared]) for side in sides)
    matched, cases = own.mass.cases.sum(), pair[0].estimates[rate.key].n
    if len(shared) < 2 or matched < max(FEWEST_MATCHED * cases, FEW_CASES):
        return None
    confidence, tolerance = study.config.confidence, study.config.tolerance
    found = matched_difference(own, other, confidence)
    assert found
    record = StratifiedRecord(
        model=study.model["model"],
        group=pair[0].key,
        reference=pair[1].key,
        metric=rate.key,
        within=within,
        difference=found.difference.value,
        low=found.difference.low,
        high=found.difference.high,
    )
    gaps = list(_stratum_gaps(study, rate, sides, shared, table.strata))
    if lowest := [gap for gap in gaps if gap["difference"] < 0]:
        record["lowest"] = min(lowest, key=lambda gap: gap["high"])
    if highest := [gap for gap in gaps if gap["difference"] > 0]:
        record["highest"] = max(highest, key=lambda gap: gap["low"])
    record["is_closed"] = bool(
        not gaps
        and matched >= NEARLY_ALL_MATCHED * cases
        and verdict_if_significant("rate", found.difference, found.ratio, tolerance) == "similar"
        and widest_typical_gap(own, other, confidence)
        <= min(tolerance.difference, found.other_rate * (1 - tolerance.ratio))
    )
    return record


def _stratum_gaps(
    study: Study, rate: Share, sides: list[Mass], shared: Integers, names: list[str]
) -> Iterator[StratumGap]:
    """Those past the tolerance, and beyond chance among so many strata."""
    confidence = study.config.confidence
    for stratum in shared:
        own, other = (estimate_share(rate, side[stratum], confidence) for side in sides)
        gap, ratio = of_difference(own.interval, other.interval), of_ratio(own.interval, other.interval)
        is_wide = verdict_if_significant("rate", gap, ratio, study.config.tolerance) == "gap"
        if is_wide and p_of_difference(rate, own, other) * len(shared) <= 1 - confidence:
            yield StratumGap(stratum=names[stratum], difference=gap.value, low=gap.low, high=gap.high)


def compounding(study: Study) -> Tables:
    """Each intersection against the rest of each of its two parents."""
    parents = {next(iter(group.key.items())): group for one in study.single_columns for group in one.groups}
    records: list[CompoundRecord] = []
    for grouping in study.groupings:
        for cell in grouping.groups if len(grouping.columns) == 2 else ():
            own_parents = [parents[item] for item in cell.key.items() if item in parents]
            if len(own_parents) == 2 and all(
                parent.tally.size - cell.tally.size >= study.config.min_group_size for parent in own_parents
            ):
                found = (
                    _against_parents(study, metric, cell, own_parents) for metric in study.scorecard.watched
                )
                records += filter(None, found)
    return {"compounding": records}


def _against_parents(
    study: Study, metric: Metric, cell: Group, parents: list[Group]
) -> CompoundRecord | None:
    rests, gaps = [], []
    for parent in parents:
        rest = estimate_rest(metric, parent.tally, cell.tally, study.config.confidence)
        rests.append(metric_record(study, parent.key, metric.key, rest))
        gaps.append(gap_record(study, metric, (cell.key, parent.key), cell.estimates[metric.key], rest))
    if any(gap["undefined"] for gap in gaps):
        return None
    higher_is_worse = metric.better == "lower" or (
        metric.better == "neither" and study.config.positive_is == "harm"
    )
    excess = [(gap["difference"] or 0) * (1 if higher_is_worse else -1) for gap in gaps]
    least = gaps[excess.index(min(excess))]
    is_worse = min(excess) > 0
    # The claim is that both differences are real, so the larger p-value is the claim's.
    return CompoundRecord(
        **study.about(cell),
        metric=metric.key,
        rests=rests,
        difference=least["difference"],
        low=least["low"],
        high=least["high"],
        p_value=max(gap["p_value"] or 0 for gap in gaps) if is_worse else 1.0,
        p_adjusted=None,
        verdict="gap" if is_worse and all(gap["verdict"] == "gap" for gap in gaps) else "unclear",
    )
