"""The columns that an audit needs, by the names that its config uses."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from forwhom.config.fields import Selection
from forwhom.data.column import Column
from forwhom.errors import AuditError, quoted, suggestion
from forwhom.tallies.mass import Flags
from forwhom.text import folded, folded_value


@dataclass(frozen=True)
class Table:
    name: str
    """The file's name, without its folder."""
    sha256: str
    columns: Mapping[str, Column]
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Rows that were read but are not in `columns`, by reason."""
    faults: Mapping[str, Flags] = field(default_factory=dict)
    """Rows in `columns` that cannot be audited, by reason. They stay so that they can be counted by group."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).values)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def keep(self, rows: Flags) -> "Table":
        if rows.all():
            return self
        index = np.flatnonzero(rows)
        return replace(
            self,
            columns={name: column.keep(index) for name, column in self.columns.items()},
            faults={reason: faulty[index] for reason, faulty in self.faults.items()},
        )

    def matches(self, selection: Selection, key: str) -> Flags:
        """The rows that have one of the listed values in every listed column."""
        matching = np.ones(len(self), dtype=bool)
        for name, values in selection.items():
            categories = self[name].categories()
            chosen = np.zeros(len(categories.names), dtype=bool)
            for value in values:
                chosen |= _same_as(value, categories.names, self[name], key)
            matching &= chosen.take(categories.codes)
        return matching


def _same_as(value: str, names: list[str], column: Column, key: str) -> Flags:
    for fold in (folded, folded_value):
        same = np.array([fold(name) == fold(value) for name in names])
        if same.any():
            return same
    raise AuditError(
        f"{column.place} never holds {quoted(value)}, which `{key}` asks for. "
        f"{suggestion(value, filter(None, names))}"
    )
