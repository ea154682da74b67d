"""The columns that an audit needs, by the names that its config uses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from forwhom.config.fields import Selection
from forwhom.data.column import Column
from forwhom.errors import AuditError, listed, quoted, suggestion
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

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).values)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def keep(self, rows: Flags) -> "Table":
        if rows.all():
            return self
        index = np.flatnonzero(rows)
        return replace(self, columns={name: column.keep(index) for name, column in self.columns.items()})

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
        f"{column.place} never holds {quoted(value)}, which `{key}` asks for. {suggestion(value, filter(None, names))}"
    )


def wanted_columns(
    wanted: Mapping[str, str],
    headers: Sequence[str],
    load: Callable[[list[int]], Sequence[pa.ChunkedArray]],
    source: str,
) -> dict[str, Column]:
    """Finds each wanted column among the headers, and has `load` read just those positions.

    An exact header wins over one that differs in case or spaces. A repeated header is accepted where the
    copies agree, as they do in ProPublica's COMPAS file.
    """
    candidates = {name: _positions(name, key, headers, source) for name, key in wanted.items()}
    needed = sorted({position for positions in candidates.values() for position in positions})
    loaded = dict(zip(needed, load(needed), strict=True))
    for name, (first, *others) in candidates.items():
        if not all(loaded[first].equals(loaded[other]) for other in others):
            raise AuditError(
                f"{source} has {len(others) + 1} different columns that `{wanted[name]}` could mean: "
                f"{listed(headers[position] for position in candidates[name])}. Rename all but one."
            )
    return {name: Column(name, loaded[positions[0]], source) for name, positions in candidates.items()}


def _positions(name: str, key: str, headers: Sequence[str], source: str) -> list[int]:
    matches = [position for position, header in enumerate(headers) if header == name]
    matches = matches or [
        position for position, header in enumerate(headers) if folded(header) == folded(name)
    ]
    if not matches:
        raise AuditError(
            f"{source} has no column {quoted(name)}, which `{key}` names. {suggestion(name, headers)}"
        )
    return matches
