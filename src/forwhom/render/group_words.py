"""Groups, their columns, and other sets of rows, as text."""

import re
from collections import Counter

from forwhom.render.figure_words import Figures, FigureWords
from forwhom.render.formats import exact, series
from forwhom.results.index import Index
from forwhom.results.records import MISSING_GROUP, GroupKey
from forwhom.text import folded

LONGEST_NAME = 60
_READS_AS_ADJECTIVE = re.compile(r"[^\W\d_]{3,}(?:[ -][^\W\d_]{3,})?")
_NO_ADJECTIVES = {
    "yes",
    "true",
    "false",
    "other",
    "others",
    "none",
    "unknown",
    "low",
    "medium",
    "high",
    "all",
}


class GroupWords(FigureWords):
    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self.rows: str = index.config["terms"]["rows"]
        self._short_names: dict[str, str] = {}

    def column(self, *columns: str) -> str:
        return " × ".join(self.index.config["groups"][column]["title"] or column for column in columns)

    def name(self, group: GroupKey) -> str:
        """For a table or a legend."""
        if inside := self.index.inside(group):
            return f"outside {self.name(inside)}"
        return " × ".join(map(self._short, group.values())) or "All"

    def reference(self, columns: list[str]) -> str:
        """Whom each group of a column is compared with."""
        return f"the {self.rows} outside the group" if self.index.overlaps(columns) else "the reference"

    @property
    def any_reference(self) -> str:
        """The same, for a key to the tables of all columns."""
        kinds = {bool(one.get("overlaps")) for one in self.index.table("groupings")}
        outside = f"the {self.rows} outside the group"
        if len(kinds) > 1:
            return f"the reference (where groups overlap, {outside})"
        return outside if any(kinds) else "the reference"

    def _short(self, name: str) -> str:
        """Without its middle if it is very long, and numbered if that leaves it like another."""
        if len(name) <= LONGEST_NAME:
            return name
        if not self._short_names:
            names = (one for record in self.index.table("groups") for one in record["group"].values())
            seen: Counter[str] = Counter()
            for long in dict.fromkeys(one for one in names if len(one) > LONGEST_NAME):
                seen[cut := _without_middle(long)] += 1
                self._short_names[long] = cut if seen[cut] == 1 else f"{cut} ({seen[cut]})"
        return self._short_names.get(name) or _without_middle(name)

    def group(self, group: GroupKey) -> str:
        """For a sentence: `African-American defendants`, or `cases where region is “north”`."""
        if not group:
            return self.rows
        if inside := self.index.inside(group):
            return f"{self.rows} outside “{self.name(inside)}”"
        (column, name), *more = group.items()
        if more:
            return f"{self.rows} where " + " and ".join(self._condition(*item) for item in group.items())
        name = self._short(name)
        phrase = self.index.config["groups"][column]["phrase"]
        if phrase and name != MISSING_GROUP:
            return str(phrase.replace("{}", name))
        if self.index.overlaps(group):
            return f"{self.rows} in “{name}”"
        is_adjective = (
            name[0].isupper() and _READS_AS_ADJECTIVE.fullmatch(name) and name.lower() not in _NO_ADJECTIVES
        )
        if is_adjective and self.rows != "cases":
            return f"{name.lower() if name in ('Male', 'Female') else name} {self.rows}"
        return f"{self.rows} where {self._condition(column, name)}"

    def column_term(self, column: str) -> str:
        """The column, for the middle of a sentence."""
        title = self.index.config["groups"].get(column, {}).get("title")
        return str(title.lower() if title and title == title.capitalize() else title or column)

    def _condition(self, column: str, name: str) -> str:
        return (
            f"{self.column_term(column)} is not given"
            if name == MISSING_GROUP
            else f"{self.column_term(column)} is “{self._short(name)}”"
        )

    def selected(self, values: list[str] | dict[str, str]) -> str:
        """One column's entry under `where`."""
        if isinstance(values, list):
            return series(values, "or")
        return " ".join(
            f"{word} {values[end]}" for end, word in (("from", "from"), ("to", "up to")) if end in values
        )

    def held_equal(self, column: str) -> str:
        """The columns of `adjust_for`, when this one's groups are compared."""
        return series(
            [
                self.column_term(one)
                for one in self.index.config["adjust_for"]
                if folded(one) != folded(column)
            ]
        )

    def part(self, disagreement: Figures, end: Figures) -> str:
        column = disagreement["column"]
        return (
            f"{self.column_term(column)} is {end['part']}"
            if disagreement["is_banded"]
            else self._condition(column, end["part"])
        )

    def conditions(self, found_slice: Figures) -> str:
        phrases = []
        for one in found_slice["conditions"]:
            column, start, end = self.column_term(one["column"]), exact(one["start"]), exact(one["end"])
            if one["value"] is not None:
                phrases.append(self._condition(one["column"], one["value"]))
            elif one["start"] is None:
                phrases.append(f"{column} is under {end}")
            else:
                phrases.append(
                    f"{column} is at least {start}"
                    if one["end"] is None
                    else f"{column} is from {start} to under {end}"
                )
        return " and ".join(phrases)


def _without_middle(name: str) -> str:
    return f"{name[: LONGEST_NAME - 20]}…{name[-12:]}"
