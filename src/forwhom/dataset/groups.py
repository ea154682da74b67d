"""A group column as codes: spellings merged, codes named, numbers cut into bins."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np

from forwhom.columns.arrays import text_array
from forwhom.columns.column import Categories, Column
from forwhom.columns.missing import NO_NUMBER
from forwhom.columns.table import Table
from forwhom.config.groups import GroupColumn
from forwhom.dataset.quantities import MOST_UNCUT_NUMBERS, quantity
from forwhom.dataset.unknowns import is_unknown
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError
from forwhom.results.records import MISSING_GROUP, GroupKey
from forwhom.tallies.distribution import Distribution
from forwhom.tallies.mass import Floats, Integers
from forwhom.text import folded, folded_value, natural_order

MOST_GROUPS = 2000
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Levels:
    """The groups of one column, and how any chunk of it becomes their codes."""

    names: list[str]
    code_of: Mapping[str, int] | list[int]
    """By value as typed, or else by bin, then for the missing, then for each of `unknown`."""
    edges: list[float] | None = None
    is_ordered: bool = False
    cut_unasked: bool = False
    merged: dict[str, list[str]] = field(default_factory=dict)
    """The spellings behind each name that had several."""
    aliases: dict[str, str] = field(default_factory=dict)
    """The group that each folded value or name stands for."""
    unknown: list[str] | None = None
    """As configured."""
    overlaps_in: str | None = None
    """For one group and the rows outside it: the group column that has others too."""
    source: str | None = None
    """The column of the data that says who is in that group."""

    def is_unknown(self, name: str) -> bool:
        renamed = self.unknown and [self.aliases.get(folded(value), value) for value in self.unknown]
        return is_unknown(name, renamed)

    def codes(self, column: Column) -> Integers:
        if isinstance(self.code_of, Mapping):
            categories = column.categories()
            return categories.recoded([self.code_of.get(name, 0) for name in categories.names])
        (numbers, unknowns), edges = known_numbers(column, self.unknown), self.edges or []
        bins = np.where(np.isnan(numbers), len(edges) + 1 + unknowns, np.digitize(numbers, edges))
        return Categories([], bins).recoded(self.code_of)


def group_key(groups: Mapping[str, Levels], factors: Iterable[str], codes: Iterable[int]) -> GroupKey:
    return {
        groups[name].overlaps_in or name: groups[name].names[code]
        for name, code in zip(factors, codes, strict=False)
    }


def group_codes(groups: Mapping[str, Levels], table: Table) -> dict[str, Integers]:
    return {name: levels.codes(table[levels.source or name]) for name, levels in groups.items()}


def known_numbers(column: Column, unknown: list[str] | None) -> tuple[Floats, Integers | int]:
    """The numbers, with NaN for the `unknown` values, and which of those each row has, from 1."""
    if not unknown:
        return column.numbers(), 0
    categories, code_of = column.categories(), {folded_value(one): at for at, one in enumerate(unknown, 1)}
    codes = categories.recoded([code_of.get(folded_value(name), 0) for name in categories.names])
    return column.keep(np.where(codes, -1, np.arange(len(codes)))).numbers(), codes.astype(np.intp)


def read_groups(
    values: Vocabulary | None, settings: GroupColumn, spread: Callable[[list[str] | None], Distribution]
) -> Levels:
    """A column with `bins` needs no `values`. `spread` reads all but the given values as numbers, in a pass."""
    if isinstance(settings.bins, list):
        return _binned(settings.bins, settings)
    if settings.bins:
        return _binned(_quantile_edges(spread(settings.unknown), settings.bins), settings)
    assert values is not None
    if settings == GroupColumn(title=settings.title, phrase=settings.phrase, unknown=settings.unknown):
        unknown = _non_answers(values) if settings.unknown is None else settings.unknown
        numbers = _continuous(values, partial(spread, unknown), unknown or [])
        if numbers is not None:
            return _binned(_quantile_edges(numbers, 4), settings.model_copy(update={"unknown": unknown}))
    return replace(named_groups(values, settings.names), unknown=settings.unknown)


def as_typed(column: Column) -> tuple[Levels, Integers]:
    """A category of every value, for a column that is all in memory."""
    groups = named_groups(Vocabulary.of(column), {})
    return groups, groups.codes(column)


def _too_many(values: Vocabulary, count: str) -> AuditError:
    return AuditError(
        f"{values.place} has {count} different values, and `groups` allows {MOST_GROUPS:,}. "
        "If it is an identifier, remove it from `groups`; if it is a quantity, give it `bins`."
    )


def _non_answers(values: Vocabulary) -> list[str] | None:
    """Among numbers, each is a group beside the bins, and not a reason to make a group of every number."""
    words = {folded(name): name.strip() for name in sorted(values.counts) if not _DIGIT.search(name)}
    found = [
        name
        for key, name in words.items()
        if key not in NO_NUMBER and (is_unknown(name, None) or not any(map(str.isalpha, name)))
    ]
    return found or None


def _continuous(
    values: Vocabulary, spread: Callable[[], Distribution], unknown: list[str]
) -> Distribution | None:
    """The column's numbers, unless they are few, or look like codes or identifiers, or have words among them."""
    if values.size <= MOST_UNCUT_NUMBERS:
        return None
    # Words and codes show among the different values, before a pass is spent on them.
    passed_over = set(map(folded_value, unknown))
    known = text_array(name for name in values.counts if folded_value(name) not in passed_over)
    try:
        if quantity(Column(values.name, known, "", notation=values.notation), values.size) is None:
            return None
        numbers = spread()
    except AuditError:
        return None
    distinct, is_whole = len(numbers.tie_cuts()) - 1, (numbers.levels == np.rint(numbers.levels)).all()
    if (
        numbers.is_outline
    ):  # past what can be counted: whole numbers must repeat if they outnumber their range
        distinct = min(values.size, int(np.ptp(numbers.levels)) + 1) if is_whole else values.size
    is_identifier = is_whole and distinct == values.rows > MOST_GROUPS
    return None if distinct <= MOST_UNCUT_NUMBERS or is_identifier else numbers


def named_groups(values: Vocabulary, renames: dict[str, str]) -> Levels:
    if not values.is_complete:
        raise _too_many(values, values.how_many)
    exactly = {folded(value): name for value, name in renames.items()}
    loosely = {folded_value(value): name for value, name in renames.items()}
    shown = {
        name: exactly.get(folded(name)) or loosely.get(folded_value(name)) or name.strip() or MISSING_GROUP
        for name in [*values.counts, ""]
    }
    spellings: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for name, size in values.counts.items():
        spellings[folded(shown[name])][shown[name]] += size
    if len(spellings) > MOST_GROUPS:
        raise _too_many(values, f"{len(spellings):,}")
    commonest = {key: max(sorted(seen), key=seen.__getitem__) for key, seen in spellings.items()}
    stated = {folded(name): position for position, name in enumerate(renames.values())}
    keys = sorted(
        commonest, key=lambda key: (key == MISSING_GROUP, stated.get(key, len(renames)), natural_order(key))
    )
    code_of = {key: code for code, key in enumerate(keys)}
    by_value = {folded(value): commonest.get(folded(name)) for value, name in shown.items()}
    return Levels(
        names=[commonest[key] for key in keys],
        code_of={name: code_of[folded(shown[name])] for name in values.counts},
        is_ordered=bool(renames),
        merged={commonest[key]: sorted(seen) for key, seen in sorted(spellings.items()) if len(seen) > 1},
        aliases={value: name for value, name in by_value.items() if name} | commonest,
    )


def _binned(edges: list[float], settings: GroupColumn) -> Levels:
    shown = [np.format_float_positional(edge, trim="-") for edge in edges]
    names = [f"{low} to under {high}" for low, high in pairwise(shown)]
    names = [f"under {shown[0]}", *names, f"{shown[-1]} and over"] if shown else ["any number"]
    names = [*(settings.names.get(name, name) for name in names), MISSING_GROUP]
    names += [settings.names.get(value, value) for value in settings.unknown or []]
    distinct = list(dict.fromkeys(names))
    return Levels(
        names=distinct,
        code_of=[distinct.index(name) for name in names],
        edges=edges,
        is_ordered=True,
        cut_unasked=settings.bins is None,
        aliases={
            folded(value): name
            for value, name in [*settings.names.items(), *zip(distinct, distinct, strict=True)]
        },
        unknown=settings.unknown,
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
