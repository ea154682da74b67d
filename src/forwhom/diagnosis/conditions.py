"""A `discover` column as the conditions that a slice may put on it."""

import math
from dataclasses import dataclass

import numpy as np

from forwhom.columns.column import Column
from forwhom.dataset.groups import MOST_GROUPS, Levels, as_typed
from forwhom.dataset.quantities import MOST_UNCUT_NUMBERS, quantity
from forwhom.errors import AuditError
from forwhom.results.diagnosis import Condition
from forwhom.results.records import MISSING_GROUP
from forwhom.tallies.distribution import Distribution
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, cross_tabulate

MOST_VALUES = 50
CUT_AT = np.array([0.03, *np.arange(1, 20) / 20, 0.97])
LEEWAY = 0.015
"""How far, as a share of the cases, a cut may move to reach a round number."""


@dataclass(frozen=True)
class Dimension:
    """Each row is at one level, and each condition holds at some levels."""

    levels: Integers
    conditions: list[Condition]
    holds: Flags
    """[conditions, levels]"""


def read_dimension(column: Column, as_group: tuple[Levels, Integers] | None, mass: Mass | None) -> Dimension:
    """A column that is also under `groups`, and not cut into bins there, keeps its names."""
    if as_group is not None:
        return _of_names(column.name, *as_group, mass)
    numbers = quantity(column)
    if numbers is not None:
        return _of_numbers(column.name, numbers, mass)
    if column.distinct_count > MOST_GROUPS:
        raise AuditError(
            f"{column.place} has {column.distinct_count:,} different values, and `discover` allows "
            f"{MOST_GROUPS:,}. If it is an identifier, remove it from `discover`."
        )
    return _of_names(column.name, *as_typed(column), mass)


def _of_names(column: str, found: Levels, codes: Integers, mass: Mass | None) -> Dimension:
    """The rarer values share one last level, on which there is no condition."""
    sizes = cross_tabulate([codes], (len(found.names),), mass).cases
    commonest = np.argsort(-sizes, kind="stable")[:MOST_VALUES]
    level_of = np.full(len(sizes), len(commonest), np.uint8)
    level_of[commonest] = np.arange(len(commonest))
    conditions = [_condition(column, found.names[code]) for code in commonest]
    return Dimension(level_of[codes], conditions, np.eye(len(commonest), len(commonest) + 1, dtype=bool))


def _of_numbers(column: str, numbers: Floats, mass: Mass | None) -> Dimension:
    """Level i runs up to edge i, and the last level is for missing values."""
    known = ~np.isnan(numbers)
    distribution = Distribution.of(numbers[known], mass and mass[known])
    values = distribution.levels[distribution.tie_cuts()[:-1]]
    # A few whole numbers may be codes or a scale, so they get both kinds of condition.
    are_few = 0 < len(values) <= MOST_UNCUT_NUMBERS and (values == np.rint(values)).all()
    edges = values[1:].tolist() if are_few else _round_edges(distribution)
    levels = np.zeros(len(numbers), np.uint8)
    for edge in edges:  # faster than a binary search among so few
        levels += numbers >= edge
    levels[~known] = len(edges) + 1
    level = np.arange(len(edges) + 2)
    found = (
        [(_condition(column, f"{value:.0f}"), level == at) for at, value in enumerate(values)]
        if are_few
        else []
    )
    for at, edge in enumerate(edges):
        found.append((_condition(column, end=edge), level <= at))
        found.append((_condition(column, start=edge), (level > at) & (level < level[-1])))
    found.append((_condition(column, MISSING_GROUP), level == level[-1]))
    return Dimension(levels, [condition for condition, _ in found], np.array([holds for _, holds in found]))


def _round_edges(distribution: Distribution) -> list[float]:
    """The roundest number near each quantile. None is finer than a thousandth of the column's spread."""
    lows, middles, highs = (distribution.quantiles(CUT_AT + shift).tolist() for shift in (-LEEWAY, 0, LEEWAY))
    if not lows or highs[-1] == lows[0]:
        return []
    coarsest = -math.ceil(math.log10(highs[-1] - lows[0]))
    edges = set()
    for low, middle, high in zip(lows, middles, highs, strict=True):
        rounded = [round(middle, coarsest + finer) + 0.0 for finer in range(4)]
        edges.add(next((edge for edge in rounded if low <= edge <= high), rounded[-1]))
    return sorted(edges)


def _condition(
    column: str, value: str | None = None, start: float | None = None, end: float | None = None
) -> Condition:
    return Condition(column=column, value=value, start=start, end=end)
