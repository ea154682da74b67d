"""What each column of an unknown file looks like."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forwhom.columns.column import Column
from forwhom.columns.table import stacked
from forwhom.dataset.classes import Classes, read_classes
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError
from forwhom.sources.sheet import Sheet, UnusableColumn, Wanted
from forwhom.tallies.mass import Floats
from forwhom.text import folded

MOST_LEVELS = 50
MOST_CELLS = 20_000_000
"""Of a larger file, only the first rows are looked at."""
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")


@dataclass(frozen=True, eq=False)
class Profile:
    column: Column

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def words(self) -> frozenset[str]:
        """`y_pred`, `yPred` and `Y pred` all hold `y` and `pred`."""
        return frozenset(word.casefold() for word in _WORD.findall(self.name))

    @cached_property
    def numbers(self) -> Floats | None:
        try:
            numbers = self.column.numbers()
        except AuditError:
            return None
        return None if np.isnan(numbers).all() else numbers

    @cached_property
    def classes(self) -> Classes | None:
        return read_classes(Vocabulary.of(self.column)) if self.column.distinct_count <= MOST_LEVELS else None

    @property
    def levels(self) -> dict[str, str]:
        """Each folded value with its spelling. Empty where there are too many to be classes."""
        return self.classes.spellings if self.classes else {}

    @property
    def is_yes_or_no(self) -> bool:
        return bool(self.classes and self.classes.are_plain_answers and len(self.levels) == 2)

    @cached_property
    def has_fractions(self) -> bool:
        return self.numbers is not None and bool((self.numbers % 1 > 0).any())

    @cached_property
    def is_probability(self) -> bool:
        numbers = self.numbers
        return numbers is not None and self.has_fractions and not ((numbers < 0) | (numbers > 1)).any()

    @property
    def is_identifier(self) -> bool:
        rows = len(self.column.values)
        is_unique = not self.has_fractions and self.column.distinct_count == rows > MOST_LEVELS
        return is_unique or bool(self.words & {"id", "uuid", "index", "unnamed"})


def profiles(sheet: Sheet) -> list[Profile]:
    """Of every column that a config could name."""
    names = {header: "data" for header in sheet.headers if folded(header)}
    rows = MOST_CELLS // max(len(names), 1)
    try:
        columns = list(_first_rows(sheet, names, rows).values())
    except UnusableColumn:
        columns = [column for name in names for column in _if_usable(sheet, name, rows)]
    return [Profile(column) for column in columns]


def _first_rows(sheet: Sheet, wanted: Wanted, enough: int) -> Mapping[str, Column]:
    tables = []
    for table in sheet.tables(wanted) if wanted else ():
        tables.append(table)
        if sum(map(len, tables)) >= enough:
            break
    return stacked(tables).columns if tables else {}


def _if_usable(sheet: Sheet, name: str, enough: int) -> list[Column]:
    try:
        return [_first_rows(sheet, {name: "data"}, enough)[name]]
    except UnusableColumn:
        return []
