"""What two group columns do together: gaps that one explains, and intersections worse than both parents."""

from forwhom.analyses.gaps import gap_record
from forwhom.analyses.performance import metric_record
from forwhom.analyses.study import FEW_CASES, Group, Study
from forwhom.inference.estimates import estimate_rest
from forwhom.inference.stratified import matched_difference, strata
from forwhom.metrics.record import Metric, Share
from forwhom.results.records import CompoundRecord, StratifiedRecord, Tables

FEWEST_MATCHED = 0.5
"""The share of a group that must have counterparts in the reference, for a stratified gap to speak for it."""


def stratified(study: Study) -> Tables:
    """Each watched gap again, within the groups of each other column."""
    rates = [metric for metric in study.scorecard.watched if isinstance(metric, Share)]
    groupings = {grouping.columns[0]: grouping for grouping in study.single_columns}
    records = []
    for (column, within), table in study.cross_tables.items():
        for group, reference in groupings[column].pairs:
            sides = [table.counts[table.names.index(side.key[column])] for side in (group, reference)]
            for rate in rates:
                own, other = (strata(rate, side) for side in sides)
                matched = own.mass.cases[other.mass.cases > 0].sum()
                if matched < max(FEWEST_MATCHED * own.mass.cases.sum(), FEW_CASES):
                    continue
                if found := matched_difference(own, other, study.config.confidence):
                    difference, low, high = found.difference
                    records.append(
                        StratifiedRecord(
                            **study.about(group),
                            reference=reference.key,
                            metric=rate.key,
                            within=within,
                            difference=difference,
                            low=low,
                            high=high,
                        )
                    )
    return {"stratified": records}


def compounding(study: Study) -> Tables:
    """Each intersection against the rest of each of its two parents."""
    parents = {next(iter(group.key.items())): group for one in study.single_columns for group in one.groups}
    records: list[CompoundRecord] = []
    for grouping in study.groupings:
        for cell in grouping.groups if len(grouping.columns) == 2 else ():
            own_parents = [parents[item] for item in cell.key.items()]
            if all(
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
