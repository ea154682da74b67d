"""What each column of an unknown file looks like."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forwhom.columns.arrays import as_text, is_list
from forwhom.columns.column import Column
from forwhom.columns.table import SEED, Table, stacked
from forwhom.config.identifiers import marks_an_identifier
from forwhom.dataset.classes import MOST_CLASSES, Classes, class_codes, read_classes
from forwhom.dataset.probabilities import SLACK
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError
from forwhom.sources.sheet import TAKES_LISTS, Sheet, UnusableColumn, Wanted
from forwhom.starter.names import Name
from forwhom.tallies.mass import Floats, Integers
from forwhom.text import folded

MOST_CELLS = 20_000_000
MOST_BYTES = 2**28
"""Of a larger file, only the first rows are read."""
MOST_SAMPLED_BYTES = 2**22
FEWEST_SAMPLED_ROWS = 2000
PROBED_ROWS = 200
YES = ("1", "true", "yes")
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
        if self._is_list:
            return None
        try:
            numbers = self.column.numbers()
        except AuditError:
            return None
        return None if np.isnan(numbers).all() else numbers

    @property
    def _is_list(self) -> bool:
        return is_list(self.column.values.type)

    @cached_property
    def vectors(self) -> Floats | None:
        if self.numbers is not None:
            return None
        try:
            vectors = self.column.vectors(width) if (width := self.column.first_width()) else None
        except AuditError:
            return None
        return vectors if vectors is not None and _has_fractions(vectors) else None

    @cached_property
    def has_fractions(self) -> bool:
        return self.numbers is not None and _has_fractions(self.numbers)

    @cached_property
    def is_within_0_and_1(self) -> bool:
        return self.numbers is not None and not (np.abs(self.numbers - 0.5) > 0.5 + SLACK).any()

    @property
    def is_probability(self) -> bool:
        return self.has_fractions and self.is_within_0_and_1

    @cached_property
    def levels(self) -> dict[str, str]:
        """Each folded value with its spelling. Empty where they cannot be classes."""
        if (
            self.has_fractions
            or self._is_list
            or self.vectors is not None
            or self.column.distinct_count > 2 * MOST_CLASSES
        ):
            return {}
        return read_classes(Vocabulary.of(self.column)).spellings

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
        if not self.levels:
            return np.full(len(self.column.values), -1)
        return class_codes(self.column, self.classes).astype(np.intp)

    @cached_property
    def code_numbers(self) -> Floats:
        return np.where(self.codes < 0, np.nan, self.codes)

    @cached_property
    def partition(self) -> bytes:
        """Which rows share a class, whatever it is called."""
        _, first_rows, codes = np.unique(self.codes, return_index=True, return_inverse=True)
        return first_rows[codes].tobytes()

    @property
    def rarest_class_size(self) -> int:
        return int(np.bincount(self.codes[self.codes >= 0]).min())

    def spelt(self, code: int) -> str:
        return next(self.levels[level] for level, own in self.classes.items() if own == code)

    @cached_property
    def is_quantity(self) -> bool:
        return self.numbers is not None and self.class_count not in (1, 2)

    @cached_property
    def is_date(self) -> bool:
        values = [
            text
            for value in as_text(self.column.values[:PROBED_ROWS]).to_pylist()
            if (text := (value or "").strip())
        ]
        return sum(bool(_DATE.fullmatch(value)) for value in values) > 0.9 * len(values)

    @cached_property
    def is_identifier(self) -> bool:
        is_named = marks_an_identifier(self.header) or self.name.words & {"index", "idx", "unnamed"}
        return bool(is_named) and not self.name.says("truth", "label", "prediction")


def number_matrix(columns: list[Profile]) -> Floats:
    return np.column_stack([one.numbers for one in columns if one.numbers is not None])


def _has_fractions(numbers: Floats) -> bool:
    return bool((numbers > np.floor(numbers)).any())


def first_rows(sheet: Sheet) -> Table:
    """Of every column that a config could name."""
    names = {header: TAKES_LISTS for header in sheet.headers if folded(header)}
    rows = MOST_CELLS // max(len(names), 1)
    try:
        return Table(_read(sheet, names, rows))
    except UnusableColumn:
        return Table({name: column for name in names for column in _if_usable(sheet, name, rows)})


def profiles(table: Table) -> list[Profile]:
    """Of rows drawn at random, since a file may be sorted by its outcome."""
    rows = max(MOST_SAMPLED_BYTES * len(table) // max(_size(table), 1), FEWEST_SAMPLED_ROWS)
    if len(table) > rows:
        table = table.keep(np.random.default_rng(SEED).random(len(table)) < rows / len(table))
    return [Profile(column) for column in table.columns.values()]


def _size(table: Table) -> int:
    return sum(max(column.values.nbytes, 8 * len(table)) for column in table.columns.values())


def _read(sheet: Sheet, wanted: Wanted, enough: int) -> Mapping[str, Column]:
    tables, size = [], 0
    for table in sheet.tables(wanted) if wanted else ():
        tables.append(table)
        size += _size(table)
        if sum(map(len, tables)) >= enough or size >= MOST_BYTES:
            break
    return stacked(tables).columns if tables else {}


def _if_usable(sheet: Sheet, name: str, enough: int) -> list[Column]:
    try:
        return [_read(sheet, {name: TAKES_LISTS}, enough)[name]]
    except UnusableColumn:
        return []
