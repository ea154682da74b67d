"""Several files as one sheet."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from forwhom.data.arrays import taken, text_array
from forwhom.data.sheet import Batches, Load, Sheet, Stretch
from forwhom.errors import AuditError, quoted


def with_partitions(sheet: Sheet, partitions: dict[str, str]) -> Sheet:
    added = {column: value for column, value in partitions.items() if not sheet.positions(column)}
    own, values = len(sheet.headers), list(added.values())

    def load(load_stored: Load, positions: list[int]) -> Batches:
        stored = [position for position in positions if position < own]
        for batch in load_stored(stored or [0]):
            every_row = np.zeros(len(batch[0]), np.int64)
            constants = (
                taken(text_array([values[position - own]]).dictionary_encode(), every_row)
                for position in positions[len(stored) :]
            )
            yield [*batch[: len(stored)], *constants]

    stretches = [Stretch(partial(load, one.load), one.rows) for one in sheet.stretches]
    return replace(sheet, headers=[*sheet.headers, *added], stretches=stretches) if added else sheet


def one_below_another(sheets: Sequence[Sheet], name: str) -> Sheet:
    """Columns go by name, so their order may differ."""
    headers, first_name = sheets[0].headers, sheets[0].name

    def load_by_name(sheet: Sheet, positions: list[int]) -> Batches:
        names = [headers[position] for position in positions]
        for header in names:
            if not sheet.positions(header):
                raise AuditError(
                    f"{sheet.name} has no column {quoted(header)}, though {first_name} has. "
                    "Add it, or write a glob that leaves the file out."
                )
        for table in sheet.tables(dict.fromkeys(names, "data")):
            yield [table[header].values for header in names]

    stretches = [
        one
        if sheet.headers == headers
        else Stretch(partial(load_by_name, replace(sheet, stretches=[one])), one.rows)
        for sheet in sheets
        for one in sheet.stretches
    ]
    return Sheet(name, headers, stretches, sheets[0].notation)
