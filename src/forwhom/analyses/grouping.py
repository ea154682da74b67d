"""Splits the rows into groups, and decides which are withheld and which is the reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forwhom.analyses.passes import EVERYONE, GroupId, Positions, rows_by_code
from forwhom.analyses.withholding import cells_to_withhold
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset
from forwhom.data.groups import MOST_GROUPS, Groups
from forwhom.data.rows import Batch
from forwhom.errors import AuditError, listed, quoted, suggestion
from forwhom.results.index import is_named
from forwhom.results.records import GroupingRecord, GroupKey, GroupRecord
from forwhom.tallies.mass import Integers, cell_codes
from forwhom.text import folded


@dataclass(frozen=True)
class Partition:
    record: GroupingRecord
    groups: dict[int, GroupRecord]
    """By code. Groups without rows are absent."""
    shape: tuple[int, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.record["columns"])

    @property
    def shown(self) -> dict[GroupId, GroupKey]:
        return {
            (self.columns, code): one["group"] for code, one in self.groups.items() if not one["withheld"]
        }

    def codes(self, batch: Batch) -> Integers:
        return cell_codes([batch.codes[column] for column in self.columns], self.shape)

    def shown_rows(self, batch: Batch) -> dict[GroupId, Positions]:
        """The row positions of each group that is not withheld. Nothing else ever tallies a group."""
        by_code = rows_by_code(self.codes(batch))
        return {group: by_code[group[1]] for group in self.shown if group[1] in by_code}


def shown_groups(partitions: Sequence[Partition]) -> dict[GroupId, GroupKey]:
    """All rows together, and then each group that is not withheld."""
    return {EVERYONE: {}} | {group: key for one in partitions for group, key in one.shown.items()}


def partitions(dataset: Dataset, config: Config) -> list[Partition]:
    singles = {column: _partition((column,), dataset, config, {}) for column in config.groups}
    references = {
        column: name for one in singles.values() for column, name in (one.record["reference"] or {}).items()
    }
    return [*singles.values(), *(_partition(pair, dataset, config, references) for pair in config.crossed)]


def _partition(columns: tuple[str, ...], dataset: Dataset, config: Config, references: GroupKey) -> Partition:
    parts = [dataset.groups[column] for column in columns]
    sizes = dataset.census.sizes[columns]
    if np.count_nonzero(sizes) > MOST_GROUPS:
        raise AuditError(
            f"`intersections`: {listed(columns)} cross into {np.count_nonzero(sizes):,} groups, and the limit is "
            f"{MOST_GROUPS:,}. Cross columns with fewer values, or merge values with `names` or `bins`."
        )
    small = sizes < config.min_group_size
    withheld = cells_to_withhold(sizes, config.min_group_size) if len(columns) > 1 else small
    groups = {}
    for code in np.flatnonzero(sizes).tolist():
        cell = np.unravel_index(code, sizes.shape)
        groups[code] = GroupRecord(
            group={
                column: part.names[index] for column, part, index in zip(columns, parts, cell, strict=True)
            },
            n=round(sizes[cell]),
            withheld="small" if small[cell] else "neighbour" if withheld[cell] else None,
        )
    is_single = len(columns) == 1
    if is_single:
        references = _configured_reference(columns[0], parts[0], list(groups.values()), config)
    record = GroupingRecord(
        columns=list(columns),
        reference=_reference(
            list(groups.values()), {column: references.get(column, "") for column in columns}
        ),
        is_ordered=is_single and parts[0].is_ordered,
        cut_unasked=is_single and parts[0].cut_unasked,
        merged=parts[0].merged if is_single else {},
    )
    return Partition(record, groups, sizes.shape)


def _reference(groups: list[GroupRecord], preferred: GroupKey) -> GroupKey | None:
    shown = [group for group in groups if not group["withheld"]]
    if any(group["group"] == preferred for group in shown):
        return preferred
    named = [group for group in shown if is_named(group["group"])]
    return max(named, key=lambda group: group["n"])["group"] if named else None


def _configured_reference(column: str, found: Groups, groups: list[GroupRecord], config: Config) -> GroupKey:
    wanted = config.groups[column].reference
    if wanted is None:
        return {}
    by_name = {group["group"][column]: group for group in groups}
    group = by_name.get(found.aliases.get(folded(wanted), ""))
    key = f"`groups.{column}.reference` is {quoted(wanted)}"
    if group is None:
        raise AuditError(f"{key}, but no audited row is in such a group. {suggestion(wanted, by_name)}")
    if group["withheld"]:
        raise AuditError(
            f"{key}, a group of {group['n']} that is withheld. Choose a larger one, or lower `min_group_size`."
        )
    return group["group"]
