"""Each other model against the audited one, overall and within each group."""

from collections.abc import Callable

from forwhom.analyses.figures import number
from forwhom.analyses.grouping import Partition
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset, Rows
from forwhom.inference.paired import Paired
from forwhom.inference.significance import holm
from forwhom.results.records import ComparisonRecord, GroupKey, Tables

Pairing = Callable[[Rows, Rows, Config], dict[str, Paired | None]]
"""A task's paired differences, by metric."""


def comparisons(pair: Pairing, config: Config, dataset: Dataset, partitions: list[Partition]) -> Tables:
    first, *others = dataset.models
    if not others:
        return {}

    def compared(first: Rows, other: Rows, group: GroupKey) -> list[ComparisonRecord]:
        return [
            ComparisonRecord(
                model=other.model["model"],
                against=first.model["model"],
                group=group,
                metric=key,
                difference=paired.difference.value,
                low=number(paired.difference.low),
                high=number(paired.difference.high),
                p_value=paired.p_value(is_cautious=bool(group)),
                p_adjusted=1.0,
                is_real=False,
            )
            for key, paired in pair(first, other, config).items()
            if paired
        ]

    overall = [record for other in others for record in compared(first, other, {})]
    by_group = []
    for partition in partitions[: len(config.groups)]:
        for code, index in partition.shown_rows().items():
            own = first.take(index)
            for other in others:
                by_group += compared(own, other.take(index), partition.groups[code]["group"])
    # The question "which is better" must not get harder to answer as groups are added, so each table has half the risk.
    for records in (overall, by_group):
        for record, adjusted in zip(records, holm([record["p_value"] for record in records]), strict=True):
            record["p_adjusted"] = min(adjusted * (2 if by_group else 1), 1.0)
            record["is_real"] = record["p_adjusted"] <= 1 - config.confidence
    return {"comparisons": overall, "group_comparisons": by_group}
