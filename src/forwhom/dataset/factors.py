"""The columns of `adjust_for` as codes: each category by itself, and numbers in narrow bands."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from forwhom.columns.table import Table
from forwhom.config.groups import GroupColumn
from forwhom.config.schema import Config
from forwhom.dataset.groups import MOST_GROUPS, Levels, read_groups
from forwhom.dataset.quantities import is_zero_padded
from forwhom.dataset.survey import spread
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError
from forwhom.execution.chunks import Chunks
from forwhom.tallies.distribution import Distribution

CASES_A_STRATUM = 5
MOST_PLANNED_STRATA = 10_000
FEWEST_BANDS, MOST_BANDS = 8, 200
"""Fewer would leave over a twentieth of the gap that a factor makes. Better that cases go without a counterpart."""
WITHIN_BANDS = 4
"""Over the squared number of bands, the share of a bell-shaped variance that lies within them, rounded up."""
THIRDS = ("low", "middling", "high")


@dataclass(frozen=True)
class Factor:
    levels: Levels
    parts: list[str]
    """By code, the broad part of the column that it lies in: its category, or which third of the numbers."""
    unadjusted: float = 0.0
    """The share of a gap due to this column that its bands can leave in place."""


def read_factors(
    seen: Mapping[str, Vocabulary], tables: Chunks[Table], config: Config, clusters: int
) -> dict[str, Factor]:
    """The more cases there are, and the fewer columns, the narrower the bands."""

    @cache
    def numbers_of(column: str, unknown: tuple[str, ...]) -> Distribution:
        return spread(tables, config, config.by_period(column), list(unknown))

    def kept(column: str, unknown: list[str] | None) -> Distribution:
        return numbers_of(column, tuple(unknown or ()))

    found = {name: _levels(seen[name], partial(kept, name)) for name in config.adjust_for}
    numbers = {name: kept(name, one.unknown) for name, one in found.items() if one.cut_unasked}
    factors = {name: Factor(one, one.names) for name, one in found.items()}
    if numbers:
        cases = max(float(one.total.cases) for one in numbers.values())
        if all(len(one.tie_cuts()) - 1 <= clusters for one in numbers.values()):
            cases = (
                clusters  # the numbers may be the clusters' own, and a cluster is no counterpart to itself
            )
        strata = min(cases / CASES_A_STRATUM, MOST_PLANNED_STRATA)
        strata /= math.prod(len(one.names) for name, one in found.items() if name not in numbers)
        bands = int(np.clip(strata ** (1 / len(numbers)), FEWEST_BANDS, MOST_BANDS))
        factors |= {name: _banded(one, bands, found[name].unknown) for name, one in numbers.items()}
    return factors


def _levels(values: Vocabulary, numbers: Callable[[list[str] | None], Distribution]) -> Levels:
    try:
        return read_groups(values, GroupColumn(), numbers)
    except AuditError:
        if not is_zero_padded(values.counts):
            with suppress(
                AuditError
            ):  # whole numbers that all differ, which as a group would be an identifier
                return replace(read_groups(None, GroupColumn(bins=2), numbers), cut_unasked=True)
        raise AuditError(
            f"{values.place} has {values.how_many} different values that are not all quantities, and `adjust_for` "
            f"allows {MOST_GROUPS:,}. Correct any words among its numbers, or name a column of broader categories."
        ) from None


def _banded(numbers: Distribution, bands: int, unknown: list[str] | None) -> Factor:
    """The outer bands hold the fewest cases, since a tail is where values lie furthest apart."""
    shares = (1 - np.cos(np.pi * np.arange(bands + 1) / bands)) / 2
    edges, repeats = np.unique(numbers.quantiles(shares), return_counts=True)
    # A common value, such as zero, gets a band to itself.
    edges = np.union1d(edges[1:-1], np.nextafter(edges[repeats > 1], np.inf))
    edges = edges if len(edges) else numbers.levels[-1:]
    levels = read_groups(None, GroupColumn(bins=edges.tolist(), unknown=unknown), lambda _: numbers)
    sizes = numbers.between(numbers.cuts(edges)).weight
    thirds = np.minimum((np.cumsum(sizes) - sizes / 2) / sizes.sum() * 3, 2).astype(int)
    return Factor(
        levels, [*(THIRDS[at] for at in thirds), *levels.names[len(sizes) :]], WITHIN_BANDS / bands**2
    )
