"""A table of applicants and selected. Each of its rows becomes two: the selected, and then the others."""

from dataclasses import replace

import numpy as np

from forwhom.columns.table import Table
from forwhom.dataset.classes import MISSING
from forwhom.errors import quoted
from forwhom.tallies.mass import Floats, Integers

HALVES = 2


def in_halves(table: Table) -> Table:
    twice = np.arange(len(table)).repeat(HALVES)
    return replace(
        table,
        columns={name: column.keep(twice) for name, column in table.columns.items()},
        faults={reason: faulty[twice] for reason, faulty in table.faults.items()},
    )


def decisions(halves: Table, selected: str) -> Integers:
    is_first = np.arange(len(halves)) % HALVES == 0
    return np.where(np.isnan(halves[selected].numbers()), MISSING, is_first).astype(np.int8)


def cases(halves: Table, selected: str, count: str) -> Floats:
    column, everyone = halves[selected], halves[count].numbers()
    chosen = np.nan_to_num(column.numbers())
    column.refuse(
        (chosen < 0) | (chosen != np.rint(chosen)),
        "is not a count. `selected` is how many were selected, not a rate.",
    )
    column.refuse(
        chosen > everyone, f"is more than the row's {quoted(count)}. `count` is everyone, selected or not."
    )
    return np.nan_to_num(
        np.where(np.arange(len(halves)) % HALVES, everyone - chosen, chosen * (everyone > 0))
    )
