"""The ways to split the rows: which levels each has, which of them are shown, and which is the reference."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import field
from functools import cached_property
from itertools import combinations
from typing import Any, Literal

import numpy as np

from forwhom.config.schema import Config
from forwhom.dataset.groups import MOST_GROUPS, Levels, group_key
from forwhom.dataset.overlaps import INSIDE, OUTSIDE
from forwhom.dataset.preparation import Dataset
from forwhom.engine.withholding import Withholding
from forwhom.errors import AuditError, listed, quoted, suggestion
from forwhom.immutable import immutable
from forwhom.results.records import EXPOSED, MISSING_GROUP, GroupingRecord, GroupKey, GroupRecord
from forwhom.tallies.mass import Flags, Floats, Integers, cell_codes
from forwhom.text import folded

MOST_STRATA_CELLS = 2500


@immutable
class Axis:
    role: Literal["all", "group", "fold", "period", "stratum"]
    factors: tuple[int, ...] = ()
    """Positions among the dataset's factors. Two are crossed."""
    shape: tuple[int, ...] = ()
    tallied: Sequence[int] = (0,)
    """The codes of the levels that become cells: those that are shown, and then the named withheld neighbours."""
    groups: Sequence[GroupRecord] = (GroupRecord(group={}, n=0, withheld=None),)
    """Of the shown levels."""
    withheld: dict[int, GroupRecord] = field(default_factory=dict)
    grouping: GroupingRecord | None = None
    member: str | None = None
    """Where a column's groups share rows: the one that this axis sets against the rows outside it, its reference."""

    @property
    def cells(self) -> int:
        return len(self.tallied)

    @cached_property
    def keys(self) -> list[GroupKey]:
        return [group["group"] for group in self.groups]

    @cached_property
    def is_named(self) -> Flags:
        return np.array(["is_unknown" not in group for group in self.groups], bool)

    @cached_property
    def reference(self) -> int | None:
        if self.member:
            return OUTSIDE if len(self.groups) > 1 else None
        return (
            self.keys.index(self.grouping["reference"])
            if self.grouping and self.grouping["reference"]
            else None
        )

    @property
    def outside(self) -> GroupKey | None:
        return self.groups[-1].get("outside") if self.groups else None

    @property
    def records(self) -> list[GroupRecord]:
        """Of all levels, in their own order."""
        by_code = dict(zip(self.tallied, self.groups, strict=False)) | self.withheld
        return [by_code[code] for code in sorted(by_code) if not (self.member and code == OUTSIDE)]

    def codes(self, factors: Sequence[Integers]) -> Integers:
        return cell_codes([factors[one] for one in self.factors], self.shape)

    def cell(self, factors: Sequence[Integers], rows: int) -> Integers:
        """Each row's cell, or `cells` if its level is not tallied."""
        if not self.factors:
            return np.zeros(rows, np.uint8)
        codes = self.codes(factors)
        return np.minimum(codes, self.cells) if self._cell_of is None else self._cell_of.take(codes)

    def cells_of(self, crossing: "Axis") -> Integers:
        """The cell of each of a finer axis's, and of its spare one."""
        codes: Any = dict(
            zip(crossing.factors, np.indices(crossing.shape).reshape(-1, crossing.cells), strict=True)
        )
        return np.append(self.cell(codes, crossing.cells), [self.cells] * bool(codes)).astype(np.intp)

    @cached_property
    def _cell_of(self) -> Integers | None:
        if list(self.tallied) == list(range(self.cells)):
            return None
        cell_of = np.full(math.prod(self.shape), self.cells, np.min_scalar_type(self.cells))
        cell_of[list(self.tallied)] = range(self.cells)
        return cell_of


ALL = Axis("all")


def crossed(axes: Iterable[Axis], most_cells: float) -> Axis | None:
    """All their factors at once. The rows are then gone through once, and each axis pools those cells."""
    lengths = {at: length for axis in axes for at, length in zip(axis.factors, axis.shape, strict=True)}
    count = math.prod(lengths.values())
    return (
        Axis("stratum", (*lengths,), (*lengths.values(),), range(count), ()) if count <= most_cells else None
    )


def guarded(dataset: Dataset, config: Config) -> tuple[Dataset, list[Axis]]:
    """The rows that may be audited, and their axes: all rows, the groups, the intersections, and the others."""
    if dataset.census.cells is None:
        return dataset, [ALL]
    for columns in config.crossed:
        _check_crossing(columns, int(np.count_nonzero(dataset.census.sizes[columns])))
    names, preferred = list(dataset.groups), _configured_references(dataset, config)
    tables = [tuple(map(names.index, columns)) for columns in [*((name,) for name in names), *config.crossed]]
    splits = {(at,): role for at, role in enumerate(config.splits, len(names))}
    plan = Withholding(
        dataset.census.cells,
        [*tables, *splits],
        config.min_group_size,
        frozenset(
            ((names.index(name),), dataset.groups[name].names.index(one)) for name, one in preferred.items()
        ),
        {
            at: one.names.index(MISSING_GROUP)
            for at, one in enumerate(dataset.groups.values())
            if MISSING_GROUP in one.names
        },
        {
            ((at,), OUTSIDE)  # beside the total, they would give a small group away
            for at, (name, one) in enumerate(dataset.groups.items())
            if one.overlaps_in and dataset.census.sizes[name,][INSIDE] < config.min_group_size
        },
    )
    dataset, axes = dataset.without(plan.cells.take(plan.left_out), config), [ALL]
    for factors in [*tables, *splits]:
        neighbours = {code for table, code in plan.neighbours if table == factors}
        if factors in splits:
            axes.append(_split(splits[factors[0],], factors[0], dataset, config, neighbours))
        elif dataset.groups[names[factors[0]]].overlaps_in:
            axes.append(_with_its_outside(factors[0], dataset, config, neighbours))
        else:
            axes.append(_groups(factors, dataset, config, neighbours, preferred))
            preferred |= (
                axes[-1].keys[axes[-1].reference]
                if len(factors) == 1 and axes[-1].reference is not None
                else {}
            )
    return dataset, [*axes, *_strata(dataset)]


def _check_crossing(columns: tuple[str, ...], count: int) -> None:
    if count > MOST_GROUPS:
        raise AuditError(
            f"`intersections`: {listed(columns)} cross into {count:,} groups, and the limit is "
            f"{MOST_GROUPS:,}. Cross columns with fewer values, or merge values with `names` or `bins`."
        )


def _split(
    role: Literal["fold", "period"],
    factor: int,
    dataset: Dataset,
    config: Config,
    neighbours: Collection[int],
) -> Axis:
    cells, names = dataset.census.cells, dataset.splits[config.splits[role]].names
    assert cells
    sizes = np.bincount(cells.codes[factor], cells.cases, len(names))
    if role == "period":
        sizes *= np.array(names) != MISSING_GROUP
    shown = [
        code for code in np.flatnonzero(sizes >= config.min_group_size).tolist() if code not in neighbours
    ]
    levels = [GroupRecord(group={role: names[code]}, n=round(sizes[code]), withheld=None) for code in shown]
    return Axis(role, (factor,), (len(names),), shown, levels)


def _strata(dataset: Dataset) -> list[Axis]:
    """Each pair of group columns, for the gaps in one within the other."""
    lengths = [len(levels.names) for levels in dataset.groups.values()]
    columns = [at for at, levels in enumerate(dataset.groups.values()) if not levels.overlaps_in]
    shapes = {pair: (lengths[pair[0]], lengths[pair[1]]) for pair in combinations(columns, 2)}
    return [
        Axis("stratum", pair, shape, range(math.prod(shape)), ())
        for pair, shape in shapes.items()
        if math.prod(shape) <= MOST_STRATA_CELLS
    ]


def _groups(
    factors: tuple[int, ...],
    dataset: Dataset,
    config: Config,
    neighbours: Collection[int],
    preferred: GroupKey,
) -> Axis:
    parts = dict(list(dataset.groups.items())[one] for one in factors)
    audited = dataset.census.sizes[*parts]
    sizes = audited + dataset.census.lost[*parts].get(EXPOSED, 0)
    shown, withheld, hiding = {}, {}, []
    for code in np.flatnonzero(sizes).tolist():
        cell = np.unravel_index(code, sizes.shape)
        key = group_key(parts, parts, map(int, cell))
        record = GroupRecord(group=key, n=round(audited[cell]), withheld=None)
        if any(
            levels.is_unknown(name) and name != preferred.get(column)
            for levels, (column, name) in zip(parts.values(), key.items(), strict=True)
        ):
            record["is_unknown"] = True
        if audited[cell] >= config.min_group_size and code not in neighbours:
            shown[code] = record
            continue
        record["n"], withheld[code] = round(sizes[cell]), record
        record["withheld"] = "small" if sizes[cell] < config.min_group_size else "neighbour"
        hiding += [code] if code in neighbours and audited[cell] and "is_unknown" not in record else []
    first, is_single = next(iter(parts.values())), len(parts) == 1
    grouping = GroupingRecord(
        columns=list(parts),
        reference=_reference(list(shown.values()), {column: preferred.get(column, "") for column in parts}),
        is_ordered=is_single and first.is_ordered,
        cut_unasked=is_single and first.cut_unasked,
        merged=first.merged if is_single else {},
    )
    return Axis("group", factors, sizes.shape, [*shown, *hiding], list(shown.values()), withheld, grouping)


def _with_its_outside(factor: int, dataset: Dataset, config: Config, neighbours: Collection[int]) -> Axis:
    name, levels = list(dataset.groups.items())[factor]
    found, column, member = (
        _groups((factor,), dataset, config, neighbours, {}),
        levels.overlaps_in,
        levels.names[INSIDE],
    )
    assert column and found.grouping
    shown = dict(zip(found.tallied, found.groups, strict=False))
    withheld = {code: one for code, one in found.withheld.items() if code == INSIDE}
    if not dataset.census.offered((name,))[INSIDE]:
        withheld[INSIDE] = GroupRecord(group={column: member}, n=0, withheld="small")
    if INSIDE not in shown:
        shown = {}
    elif OUTSIDE in shown:
        shown[OUTSIDE].pop("is_unknown", None)
        shown[INSIDE]["outside"] = shown[OUTSIDE]["group"]
    grouping = found.grouping | {"columns": [column], "reference": None, "overlaps": True}
    return Axis(
        "group", (factor,), found.shape, list(shown), list(shown.values()), withheld, grouping, member
    )


def groupings(axes: Sequence[Axis]) -> list[GroupingRecord]:
    """One for each column or intersection."""
    return list({tuple(one.grouping["columns"]): one.grouping for one in axes if one.grouping}.values())


def _reference(shown: list[GroupRecord], preferred: GroupKey) -> GroupKey | None:
    if any(group["group"] == preferred for group in shown):
        return preferred
    is_configured = len(preferred) == 1 and all(
        preferred.values()
    )  # no other group may stand in for that one
    named = [group for group in shown if "is_unknown" not in group and not is_configured]
    return max(named, key=lambda group: group["n"])["group"] if named else None


def _configured_references(dataset: Dataset, config: Config) -> GroupKey:
    return {
        column: _configured(
            column, settings.reference, dataset.groups[column], dataset.census.sizes[column,], config
        )
        for column, settings in config.groups.items()
        if settings.reference is not None
    }


def _configured(column: str, wanted: str, levels: Levels, cases: Floats, config: Config) -> str:
    sizes = {name: size for name, size in zip(levels.names, cases, strict=True) if size}
    name = levels.aliases.get(folded(wanted), "")
    key = f"`groups.{column}.reference` is {quoted(wanted)}"
    if name not in sizes:
        raise AuditError(f"{key}, but no audited row is in such a group. {suggestion(wanted, sizes)}")
    if sizes[name] < config.min_group_size:
        raise AuditError(
            f"{key}, a group of {sizes[name]:.0f} that is withheld. Choose a larger one, or lower `min_group_size`."
        )
    return name
