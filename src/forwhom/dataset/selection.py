"""Which rows the config selects by their values, and seeded samples of them."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from forwhom.columns.table import Table, stacked
from forwhom.config.schema import Config
from forwhom.dataset.periods import with_dates
from forwhom.errors import AuditError, quoted, suggestion
from forwhom.execution.chunks import Chunks, Whole
from forwhom.sources.loading import most_held_rows
from forwhom.tallies.mass import Flags
from forwhom.text import folded, folded_value, natural_order

MOST_SUGGESTED = 1000
MOST_SAMPLED = 1_000_000


def with_spellings(tables: Chunks[Table], config: Config) -> Chunks[Table]:
    """Settles, over all rows, which spellings each selected value means and how dates are written."""
    tables = with_dates(tables, config)
    values = {name: one for name, one in config.where.items() if isinstance(one, list)}
    selections = {"where": values, "train": config.training_rows}
    selections["fit.train"] = config.fit.train if config.fit else {}
    keys = {(name, value): key for key, one in selections.items() for name in one for value in one[name]}
    if not keys:
        return tables
    rows, seen = tables.total(lambda table: (len(table), _values_seen(table, keys)))
    spellings = {
        (name, value): _same_as(value, seen[name], key) if rows else frozenset()
        for (name, value), key in keys.items()
    }
    return tables.map(partial(replace, spellings=spellings))


@dataclass(frozen=True)
class _Seen:
    """A column's values that may be meant, and some others to suggest in case none is."""

    place: str
    names: frozenset[str]

    def __add__(self, other: "_Seen") -> "_Seen":
        return _Seen(self.place, self.names | other.names)


def _values_seen(table: Table, asked: Collection[tuple[str, str]]) -> dict[str, _Seen]:
    seen = {}
    for column in {name for name, _ in asked}:
        meant = {folded_value(value) for name, value in asked if name == column}
        names = table[column].categories().names
        kept = [*names[:MOST_SUGGESTED], *(name for name in names if folded_value(name) in meant)]
        seen[column] = _Seen(table[column].place, frozenset(kept))
    return seen


def _same_as(value: str, seen: _Seen, key: str) -> frozenset[str]:
    for fold in (folded, folded_value):
        if same := frozenset(name for name in seen.names if fold(name) == fold(value)):
            return same
    raise AuditError(
        f"{seen.place} never holds {quoted(value)}, which `{key}` asks for. "
        f"{suggestion(value, sorted(filter(None, seen.names), key=natural_order))}"
    )


def in_training(table: Table, config: Config) -> Flags:
    """The rows that recalibration is fitted on."""
    return table.matches(config.training_rows) if config.training_rows else np.zeros(len(table), bool)


def trains_the_fit(config: Config, table: Table) -> Flags:
    """`where: {split: test}` picks the audited rows alone, but `where: {city: Leeds}` narrows these too."""
    if not (config.fit and config.fit.train):
        return np.zeros(len(table), bool)
    own = set(map(folded, config.fit.train))
    shared = {name: values for name, values in config.where.items() if folded(name) not in own}
    return table.matches(config.fit.train) & table.matches(shared)


def selected(config: Config, table: Table) -> Table:
    """The rows to audit or to recalibrate on."""
    if not config.where:
        return table
    kept = table.matches(config.where) | in_training(table, config)
    return replace(table.keep(kept), left_out={**table.left_out, "where": int((~kept).sum())})


@dataclass(frozen=True)
class _Drawn:
    tables: list[Table]
    left_out: Counter[str]

    def __add__(self, other: "_Drawn") -> "_Drawn":
        return _Drawn(self.tables + other.tables, self.left_out + other.left_out)


def sampled(
    tables: Chunks[Table], config: Config, roles: Callable[[Table], list[Flags]], most: int = MOST_SAMPLED
) -> Table:
    """All the rows, or of large data a seeded sample. Each role is sampled apart, so that a rare one is kept.

    No row has two roles. One with none may be left out as `where`, and one that is not drawn is `not_sampled`.
    """
    if isinstance(tables, Whole):
        whole: Table = tables.chunk
        return whole
    sizes = tables.total(lambda table: np.sum(roles(table), axis=1))
    most = min(most, most_held_rows(config) // 2) if tables.is_large else sizes.sum()
    rates = most / np.maximum(sizes, 1)

    def draw(table: Table) -> _Drawn:
        rate = rates @ np.array(roles(table))
        kept = table.uniforms() < rate
        left_out = Counter(where=int((rate == 0).sum()), not_sampled=int((~kept & (rate > 0)).sum()))
        return _Drawn([table.keep(kept)], left_out)

    drawn = tables.total(draw)
    return replace(stacked(drawn.tables), left_out=drawn.left_out)
