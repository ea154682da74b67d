"""Several columns of numbers as one matrix, with a row for each case."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from forwhom.columns.arrays import from_numpy, raw, whole
from forwhom.columns.column import Column
from forwhom.columns.table import Table
from forwhom.errors import AuditError
from forwhom.tallies.mass import BLOCK, Floats


def matrix_of(table: Table, names: Sequence[str]) -> Floats:
    if _key(names) in table.columns:
        return raw(whole(table[_key(names)].values).flatten()).reshape(-1, len(names))
    columns = [table[name].numbers() for name in names]
    matrix, step = np.empty((len(table), len(names))), max(BLOCK // len(names), 512)
    for start in range(0, len(matrix), step):  # a whole column at a time would miss the cache at every row
        matrix[start : start + step].T[:] = [column[start : start + step] for column in columns]
    return matrix


def column_of(table: Table, names: Sequence[str], position: int) -> Column:
    if _key(names) not in table.columns:
        return table[names[position]]
    values = pa.chunked_array([from_numpy(matrix_of(table, names)[:, position])])
    return replace(table[_key(names)], name=names[position], values=values)


def packed(table: Table, matrices: Sequence[Sequence[str]]) -> Table:
    """With one column for each matrix, which spares every pass a step a class. Unchanged if a value is faulty."""
    taken = {name for names in matrices for name in names}
    columns = {name: column for name, column in table.columns.items() if name not in taken}
    with suppress(AuditError):
        for names in matrices:
            values = pa.chunked_array([from_numpy(matrix_of(table, names))])
            columns[_key(names)] = replace(table[names[0]], values=values)
        return replace(table, columns=columns)
    return table


def _key(names: Sequence[str]) -> str:
    return "\0".join(names)
