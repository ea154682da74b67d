"""What each column of an unknown file looks like."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forwhom.columns.column import Column
from forwhom.columns.table import SEED, Table, stacked
from forwhom.config.identifiers import marks_an_identifier
from forwhom.dataset.classes import MOST_CLASSES, Classes, class_codes, read_classes
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError
from forwhom.sources.sheet import Sheet, UnusableColumn, Wanted
from forwhom.starter.names import Name
from forwhom.tallies.mass import Floats, Integers
from forwhom.text import folded

MOST_CELLS = 20_000_000
"""Of a larger file, only the first rows are read."""
MOST_SAMPLED_CELLS = 500_000
FEWEST_SAMPLED_ROWS = 2000
ROUNDING = 1e-4
YES = ("1", "true", "yes")
_NO_CLASS = ("?", ".")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{4}}[-/]\d\d?[-/]\d\d?([ T].*)?|\d\d?([-/.])\d\d?\2\d\d(\d\d)?([ T].*)?|(19|20)\d\d[-/ ]?[QWM]\d\d?"
    rf"|(19|20)\d\d[-/][01]\d|(19|20)\d\d[01]\d[0-3]\d|\d\d?:\d\d(:.*)?|(\d\d?[- ]?)?{_MONTH}[-., ]*\d[\d, :]+",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Profile:
    column: Column

    @property
    def header(self) -> str:
        return self.column.name

    @cached_property
    def name(self) -> Name:
        return Name.of(self.header)

    @cached_property
    def numbers(self) -> Floats | None:
        try:
            numbers = self.column.numbers()
        except AuditError:
            return None
        return None if np.isnan(numbers).all() else numbers

    @cached_property
    def has_fractions(self) -> bool:
        return self.numbers is not None and bool((self.numbers != np.floor(self.numbers))[self._known].any())

    @property
    def _known(self) -> Integers:
        assert self.numbers is not None
        return np.flatnonzero(~np.isnan(self.numbers))

    @cached_property
    def is_within_0_and_1(self) -> bool:
        return self.numbers is not None and not (np.abs(self.numbers - 0.5) > 0.5 + ROUNDING).any()

    @property
    def is_probability(self) -> bool:
        return self.has_fractions and self.is_within_0_and_1

    @cached_property
    def levels(self) -> dict[str, str]:
        """Each folded value with its spelling. Empty where they cannot be classes."""
        if self.has_fractions or self.column.distinct_count > 2 * MOST_CLASSES:
            return {}
        spellings = read_classes(Vocabulary.of(self.column)).spellings
        return {level: spelling for level, spelling in spellings.items() if level not in _NO_CLASS}

    @cached_property
    def are_plain_answers(self) -> bool:
        return bool(self.levels) and Classes(self.header, "", self.levels).are_plain_answers

    @cached_property
    def classes(self) -> dict[str, int]:
        """Each level's code. Of plain answers, yes is 1 however it is spelt."""
        if self.are_plain_answers:
            return {level: int(level in YES) for level in self.levels}
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def class_count(self) -> int:
        return len(set(self.classes.values()))

    @cached_property
    def codes(self) -> Integers:
        """Negative where the value is missing."""
        return class_codes(self.column, self.classes).astype(np.intp)

    @cached_property
    def is_quantity(self) -> bool:
        return self.numbers is not None and self.class_count not in (1, 2)

    @cached_property
    def is_date(self) -> bool:
        values = [text for value in self.column.text()[:200].to_pylist() if (text := (value or "").strip())]
        return sum(bool(_DATE.fullmatch(value)) for value in values) > 0.9 * len(values)

    @cached_property
    def is_identifier(self) -> bool:
        is_named = marks_an_identifier(self.header) or self.name.words & {"index", "idx", "unnamed"}
        return bool(is_named) and not self.name.says("truth", "label", "prediction")


def first_rows(sheet: Sheet) -> Table:
    """Of every column that a config could name."""
    names = {header: "data" for header in sheet.headers if folded(header)}
    rows = MOST_CELLS // max(len(names), 1)
    try:
        return Table(_read(sheet, names, rows))
    except UnusableColumn:
        return Table({name: column for name in names for column in _if_usable(sheet, name, rows)})


def profiles(table: Table) -> list[Profile]:
    """Of rows drawn at random, since a file may be sorted by its outcome."""
    rows = max(MOST_SAMPLED_CELLS // len(table.columns), FEWEST_SAMPLED_ROWS)
    if len(table) > rows:
        table = table.keep(np.random.default_rng(SEED).random(len(table)) < rows / len(table))
    return [Profile(column) for column in table.columns.values()]


def _read(sheet: Sheet, wanted: Wanted, enough: int) -> Mapping[str, Column]:
    tables = []
    for table in sheet.tables(wanted) if wanted else ():
        tables.append(table)
        if sum(map(len, tables)) >= enough:
            break
    return stacked(tables).columns if tables else {}


def _if_usable(sheet: Sheet, name: str, enough: int) -> list[Column]:
    try:
        return [_read(sheet, {name: "data"}, enough)[name]]
    except UnusableColumn:
        return []
