"""A chunk of rows in the columns that an audit needs, by the names that its config uses."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from forwhom.columns.arrays import end_to_end
from forwhom.columns.column import Column
from forwhom.columns.dates import Calendar, ordinals
from forwhom.config.ranges import Range, ends, is_of_dates
from forwhom.tallies.mass import Flags, Floats

SEED = 0


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Column]
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Rows that were read but are not in `columns`, by reason."""
    faults: Mapping[str, Flags] = field(default_factory=dict)
    """Rows in `columns` that cannot be audited, by reason. They stay so that they can be counted by group."""
    spellings: Mapping[tuple[str, str], frozenset[str]] = field(default_factory=dict)
    """For each column and value that the config selects rows by, how the data spells that value."""
    calendars: Mapping[str, Calendar] = field(default_factory=dict)
    """Of the columns that the config takes for dates."""

    def __len__(self) -> int:
        return len(self._first.values)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    @property
    def _first(self) -> Column:
        return next(iter(self.columns.values()))

    def keep(self, rows: Flags) -> "Table":
        if rows.all():
            return self
        index = np.flatnonzero(rows)
        return replace(
            self,
            columns={name: column.keep(index) for name, column in self.columns.items()},
            faults={reason: faulty[index] for reason, faulty in self.faults.items()},
        )

    def matches(self, selection: Mapping[str, list[str] | Range]) -> Flags:
        """The rows that have one of the listed values, or lie in the range, in every listed column."""
        matching = np.ones(len(self), dtype=bool)
        for name, values in selection.items():
            if isinstance(values, dict):
                first, last = ends(values)
                numbers = (
                    ordinals(self[name], self.calendars[name])
                    if is_of_dates(values)
                    else self[name].numbers()
                )
                matching &= (first <= numbers) & (numbers <= last)
                continue
            wanted = frozenset().union(*(self.spellings[name, value] for value in values))
            categories = self[name].categories()
            matching &= np.array([spelling in wanted for spelling in categories.names]).take(categories.codes)
        return matching

    def uniforms(self) -> Floats:
        """A seeded number from 0 to 1 for each row. It goes by the row's place in the source, not by its chunk."""
        random = np.random.Generator(np.random.PCG64(SEED).advance(self._first.start))
        positions = self._first.positions
        uniforms: Floats = random.random(
            len(self) if positions is None else int(positions.max(initial=0)) + 1
        )
        return uniforms if positions is None else uniforms[positions]


def stacked(tables: Sequence[Table]) -> Table:
    """One below the other. A row keeps its place in the source."""
    first, columns = tables[0], {}
    for name, column in first.columns.items() if len(tables) > 1 else ():
        parts = [table[name] for table in tables]
        columns[name] = replace(column, values=end_to_end([part.values for part in parts]))
        if any(part.positions is not None for part in parts):
            places = [
                part.start + (np.arange(len(part.values)) if part.positions is None else part.positions)
                for part in parts
            ]
            columns[name] = replace(columns[name], positions=np.concatenate(places), start=0)
    return replace(first, columns=columns or first.columns)


def numbered(tables: Iterable[Table], start: int = 0) -> Iterator[Table]:
    for table in tables:
        yield Table({name: replace(column, start=start) for name, column in table.columns.items()})
        start += len(table)


def resized(tables: Iterable[Table], rows: int) -> Iterator[Table]:
    """Joined or cut into chunks of at most that many rows. There is always one, if only an empty one."""
    waiting: list[Table] = []
    held = 0
    for table in tables:
        for start in range(0, max(len(table), 1), rows):
            length = min(len(table) - start, rows)
            if held + length > rows:
                yield stacked(waiting)
                waiting, held = [], 0
            held += length
            cut = {
                name: replace(one, values=one.values[start : start + rows])
                for name, one in table.columns.items()
            }
            waiting.append(Table(cut))
    yield stacked(waiting)
