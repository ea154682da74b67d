"""Splits the rows into groups, and decides which are withheld and which is the reference."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from forwhom.analyses.passes import EVERYONE, GroupId, Positions, rows_by_code
from forwhom.analyses.withholding import Withholding
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset
from forwhom.data.groups import MOST_GROUPS, Groups
from forwhom.data.rows import Batch
from forwhom.errors import AuditError, listed, quoted, suggestion
from forwhom.results.records import EXPOSED, MISSING_GROUP, GroupingRecord, GroupKey, GroupRecord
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
        return self._rows(batch, [None])

    def tallied_rows(self, batch: Batch) -> dict[GroupId, Positions]:
        """A withheld neighbour is tallied too, to tell whether it sets the bar of the impact ratios."""
        return self._rows(batch, [None, "neighbour"])

    def _rows(self, batch: Batch, states: list[str | None]) -> dict[GroupId, Positions]:
        by_code = rows_by_code(self.codes(batch))
        codes = (code for code, one in self.groups.items() if one["withheld"] in states and code in by_code)
        return {(self.columns, code): by_code[code] for code in codes}


def shown_groups(partitions: Sequence[Partition]) -> dict[GroupId, GroupKey]:
    """All rows together, and then each group that is not withheld."""
    return {EVERYONE: {}} | {group: key for one in partitions for group, key in one.shown.items()}


def guarded(dataset: Dataset, config: Config) -> tuple[Dataset, list[Partition]]:
    """The rows that may be audited, and their groups."""
    if dataset.census.cells is None:
        return dataset, []
    for columns in config.crossed:
        _check_crossing(columns, int(np.count_nonzero(dataset.census.sizes[columns])))
    names, references = list(dataset.groups), _configured_references(dataset, config)
    axes = {
        columns: tuple(map(names.index, columns))
        for columns in [*((name,) for name in names), *config.crossed]
    }
    plan = Withholding(
        dataset.census.cells,
        [*axes.values(), *([(len(names),)] if dataset.folds else [])],
        config.min_group_size,
        frozenset((axes[name,], dataset.groups[name].names.index(one)) for name, one in references.items()),
        {
            axis: groups.names.index(MISSING_GROUP)
            for axis, groups in enumerate(dataset.groups.values())
            if MISSING_GROUP in groups.names
        },
    )
    hidden_folds = frozenset(code for table, code in plan.neighbours if table == (len(names),))
    dataset = dataset.without(plan.cells.take(plan.left_out), hidden_folds, config)
    found, preferred = [], dict(references)
    for columns, own in axes.items():
        neighbours = {code for table, code in plan.neighbours if table == own}
        found.append(_partition(columns, dataset, config, neighbours, preferred))
        if len(columns) == 1:
            preferred |= found[-1].record["reference"] or {}
    return dataset, found


def _check_crossing(columns: tuple[str, ...], count: int) -> None:
    if count > MOST_GROUPS:
        raise AuditError(
            f"`intersections`: {listed(columns)} cross into {count:,} groups, and the limit is "
            f"{MOST_GROUPS:,}. Cross columns with fewer values, or merge values with `names` or `bins`."
        )


def _partition(
    columns: tuple[str, ...],
    dataset: Dataset,
    config: Config,
    neighbours: Collection[int],
    preferred: GroupKey,
) -> Partition:
    parts = [dataset.groups[column] for column in columns]
    audited = dataset.census.sizes[columns]
    sizes = audited + dataset.census.lost[columns].get(EXPOSED, 0)
    groups = {}
    for code in np.flatnonzero(sizes).tolist():
        cell = np.unravel_index(code, sizes.shape)
        key = {column: part.names[index] for column, part, index in zip(columns, parts, cell, strict=True)}
        is_shown = audited[cell] >= config.min_group_size and code not in neighbours
        groups[code] = GroupRecord(
            group=key,
            n=round((audited if is_shown else sizes)[cell]),
            withheld=None if is_shown else "small" if sizes[cell] < config.min_group_size else "neighbour",
        )
        if any(
            part.is_unknown(key[column]) and key[column] != preferred.get(column)
            for column, part in zip(columns, parts, strict=True)
        ):
            groups[code]["is_unknown"] = True
    is_single = len(columns) == 1
    shown = [group for group in groups.values() if not group["withheld"]]
    wanted = {column: preferred.get(column) for column in columns}
    candidates = [group for group in shown if group["group"] == wanted]
    if not (is_single and columns[0] in preferred):  # no other group stands in for a configured reference
        candidates = candidates or [group for group in shown if "is_unknown" not in group]
    record = GroupingRecord(
        columns=list(columns),
        reference=max(candidates, key=lambda group: group["n"])["group"] if candidates else None,
        is_ordered=is_single and parts[0].is_ordered,
        cut_unasked=is_single and parts[0].cut_unasked,
        merged=parts[0].merged if is_single else {},
    )
    return Partition(record, groups, sizes.shape)


def _configured_references(dataset: Dataset, config: Config) -> GroupKey:
    return {
        column: _reference(column, settings.reference, dataset.groups[column], dataset, config)
        for column, settings in config.groups.items()
        if settings.reference is not None
    }


def _reference(column: str, wanted: str, found: Groups, dataset: Dataset, config: Config) -> str:
    sizes = {
        name: size for name, size in zip(found.names, dataset.census.sizes[column,], strict=True) if size
    }
    name = found.aliases.get(folded(wanted), "")
    key = f"`groups.{column}.reference` is {quoted(wanted)}"
    if name not in sizes:
        raise AuditError(f"{key}, but no audited row is in such a group. {suggestion(wanted, sizes)}")
    if sizes[name] < config.min_group_size:
        raise AuditError(
            f"{key}, a group of {sizes[name]:.0f} that is withheld. Choose a larger one, or lower `min_group_size`."
        )
    return name
