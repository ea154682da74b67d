"""A group column as codes: spellings merged, codes named, numbers cut into bins."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from forwhom.config.schema import GroupColumn
from forwhom.data.column import Categories, Column
from forwhom.errors import AuditError
from forwhom.results.records import MISSING_GROUP
from forwhom.tallies.mass import Floats, Integers, Mass
from forwhom.tallies.scores import Distribution
from forwhom.text import folded, folded_value, natural_order

MOST_GROUPS = 2000
MOST_UNCUT_NUMBERS = 20
_MOST_SPELLINGS = 10 * MOST_GROUPS
_ZERO_PADDED = re.compile(r"\s*0\d")
AS_TYPED = GroupColumn(bins=False)
"""Has `read_groups` make a category of every value."""


@dataclass(frozen=True)
class GroupCodes:
    names: list[str]
    codes: Integers
    is_ordered: bool = False
    cut_unasked: bool = False
    merged: dict[str, list[str]] = field(default_factory=dict)
    """The spellings behind each name that had several."""
    aliases: dict[str, str] = field(default_factory=dict)
    """The group that each folded value or name stands for."""


def read_groups(column: Column, settings: GroupColumn, rows: Mass | None) -> GroupCodes:
    if settings.bins not in (None, False):
        return _binned(column.numbers(), settings, rows)
    if settings == GroupColumn(title=settings.title, phrase=settings.phrase):
        numbers = _continuous(column)
        if numbers is not None:
            return _binned(numbers, settings, rows)
    if column.distinct_count > _MOST_SPELLINGS:
        raise _too_many(column, column.distinct_count)
    groups = _named(column.categories(), settings.names)
    if len(groups.names) > MOST_GROUPS:
        raise _too_many(column, len(groups.names))
    return groups


def _too_many(column: Column, count: int) -> AuditError:
    return AuditError(
        f"{column.place} has {count:,} different values, and `groups` allows {MOST_GROUPS:,}. "
        "If it is an identifier, remove it from `groups`; if it is a quantity, give it `bins`."
    )


def is_zero_padded(column: Column) -> bool:
    return any(map(_ZERO_PADDED.match, column.categories().names))


def _continuous(column: Column) -> Floats | None:
    """The column's numbers, unless they are few, or look like codes or identifiers."""
    if column.distinct_count <= MOST_UNCUT_NUMBERS:
        return None
    try:
        numbers = column.numbers()
    except AuditError:
        return None
    if len(np.unique(numbers[~np.isnan(numbers)])) <= MOST_UNCUT_NUMBERS:
        return None
    if column.distinct_count <= _MOST_SPELLINGS and is_zero_padded(column):
        return None
    is_identifier = (
        column.distinct_count == len(numbers) > MOST_GROUPS and (numbers == np.rint(numbers)).all()
    )
    return None if is_identifier else numbers


def _named(categories: Categories, renames: dict[str, str]) -> GroupCodes:
    exactly = {folded(value): name for value, name in renames.items()}
    loosely = {folded_value(value): name for value, name in renames.items()}
    sizes = categories.sizes()
    typed = [name.strip() for name in categories.names]
    shown = [
        exactly.get(folded(name)) or loosely.get(folded_value(name)) or name or MISSING_GROUP
        for name in typed
    ]

    spellings: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for name, size in zip(shown, sizes.tolist(), strict=True):
        if size:
            spellings[folded(name)][name] += size
    commonest = {key: max(sorted(seen), key=seen.__getitem__) for key, seen in spellings.items()}
    stated = {folded(name): position for position, name in enumerate(renames.values())}
    keys = sorted(
        commonest, key=lambda key: (key == MISSING_GROUP, stated.get(key, len(renames)), natural_order(key))
    )
    code_of = {key: code for code, key in enumerate(keys)}
    by_value = {folded(value): commonest.get(folded(name)) for value, name in zip(typed, shown, strict=True)}
    return GroupCodes(
        names=[commonest[key] for key in keys],
        codes=categories.recoded([code_of.get(folded(name), 0) for name in shown]),
        is_ordered=bool(renames),
        merged={commonest[key]: sorted(seen) for key, seen in sorted(spellings.items()) if len(seen) > 1},
        aliases={value: name for value, name in by_value.items() if name} | commonest,
    )


def _binned(numbers: Floats, settings: GroupColumn, rows: Mass | None) -> GroupCodes:
    missing = np.isnan(numbers)
    edges = settings.bins
    if not isinstance(edges, list):
        edges = _quantile_edges(Distribution.of(numbers[~missing], rows and rows[~missing]), edges or 4)
    shown = [np.format_float_positional(edge, trim="-") for edge in edges]
    names = [f"{low} to under {high}" for low, high in pairwise(shown)]
    names = [f"under {shown[0]}", *names, f"{shown[-1]} and over"] if shown else ["any number"]
    names = [settings.names.get(name, name) for name in names]
    categories = Categories(
        [*names, MISSING_GROUP], np.where(missing, len(names), np.digitize(numbers, edges))
    )
    distinct = list(dict.fromkeys(categories.names))
    return GroupCodes(
        names=distinct,
        codes=categories.recoded([distinct.index(name) for name in categories.names]),
        is_ordered=True,
        cut_unasked=settings.bins is None,
        aliases={folded(name): name for name in distinct},
    )


def _quantile_edges(distribution: Distribution, count: int) -> list[float]:
    """Rounded, so that an edge reads well and is nobody's exact value."""
    exact = np.unique(distribution.quantiles(np.arange(1, count) / count + 1e-12)).tolist()
    for digits in range(3, 16):
        edges = sorted({float(f"{edge:.{digits}g}") for edge in exact})
        if len(edges) == len(exact):
            break
    lowest = distribution.levels[:1]
    if len(edges) == 1 and edges[0] <= lowest[0]:  # most rows share the lowest value
        return [float(f"{level:.3g}") for level in distribution.levels[distribution.levels > lowest][:1]]
    return edges
