"""Each other model against the audited one, overall and within each group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from forwhom.analyses.figures import number
from forwhom.analyses.grouping import Partition, shown_groups
from forwhom.analyses.passes import GroupId, Positions, by_group, everyone
from forwhom.analyses.study import Group, Study
from forwhom.analyses.verdicts import p_beside_interval
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset
from forwhom.data.rows import Batch, Rows
from forwhom.inference.paired import Contrast
from forwhom.inference.significance import holm
from forwhom.results.records import ComparisonRecord, Tables

Figures = TypeVar("Figures")


@dataclass(frozen=True)
class Side:
    """One model in one group: a chunk of its rows, and what is known of them all."""

    rows: Rows
    whole: Group
    _found: dict[Callable[..., Any], Any] = field(default_factory=dict)

    def once(self, per_row: Callable[["Side"], Figures]) -> Figures:
        """The audited model meets every other, and need not be gone through again for each."""
        if per_row not in self._found:
            self._found[per_row] = per_row(self)
        found: Figures = self._found[per_row]
        return found


Pairing = Callable[[Side, Side, Config], dict[str, Contrast]]
"""A task's joint tallies of two models, by metric."""


def comparisons(
    pair: Pairing, dataset: Dataset, partitions: Sequence[Partition], studies: list[Study]
) -> Tables:
    if len(studies) == 1:
        return {}
    config = studies[0].config
    singles = partitions[: len(config.groups)]
    keys = shown_groups(singles)
    wholes = dict(zip(keys, zip(*(study.overall_and_groups for study in studies), strict=True), strict=True))

    def contrasts(batch: Batch, group: GroupId, positions: Positions) -> list[dict[str, Contrast]]:
        sides = (
            Side(rows.take(positions), whole) for rows, whole in zip(batch.models, wholes[group], strict=True)
        )
        first = next(sides)
        return [pair(first, other, config) for other in sides]

    found = by_group(dataset.batches, [everyone, *(one.shown_rows for one in singles)], contrasts)
    overall: list[ComparisonRecord] = []
    in_groups: list[ComparisonRecord] = []
    for group, key in keys.items():
        for study, by_metric in zip(studies[1:], found[group], strict=True):
            (in_groups if key else overall).extend(
                ComparisonRecord(
                    model=study.model["model"],
                    against=studies[0].model["model"],
                    group=key,
                    metric=metric,
                    difference=paired.difference.value,
                    low=number(paired.difference.low),
                    high=number(paired.difference.high),
                    p_value=paired.p_value(is_cautious=bool(key)),
                    p_adjusted=1.0,
                    is_real=False,
                )
                for metric, contrast in by_metric.items()
                if (paired := contrast.paired(config.confidence))
            )
    # The question "which is better" must not get harder to answer as groups are added, so each table has half the risk.
    for records in (overall, in_groups):
        for record in records:
            record["p_value"] = p_beside_interval(record["p_value"], record, config.confidence)
        for record, adjusted in zip(records, holm([record["p_value"] for record in records]), strict=True):
            record["p_adjusted"] = min(adjusted * (2 if in_groups else 1), 1.0)
            record["is_real"] = record["p_adjusted"] <= 1 - config.confidence
    return {"comparisons": overall, "group_comparisons": in_groups}
