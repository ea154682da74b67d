"""Dates as people write them. A timestamp counts for the day that it names, in its own time zone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forwhom.columns.arrays import filled, integer_array, nulled, text_array, whole
from forwhom.columns.column import Categories, Column
from forwhom.columns.missing import NO_VALUE
from forwhom.config.periods import Unit
from forwhom.errors import AuditError, quoted
from forwhom.tallies.mass import Floats

Calendar = Mapping[str, int]
"""The ordinal of each day, by its text. Blanks are absent."""

MOST_DAYS = 100_000
_BLANKS = NO_VALUE | {"nat"}
_CLOCK = (
    r"(T|[ ,_:]+(at )?)\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp]\.?[Mm]\.?)?( ?(Z|UTC|[A-Z]{2,3}T))?( ?[+-]\d\d(:?\d\d)?)?"
    r"|T\d{6}Z?$"
)
_CLOCK_CODES = re.compile(r"(T|[ ,_:]+)%[HI]:?%M(:?%S)?([.,]%f)?( ?%p)?( ?(%z|%Z|Z))?")
_DECORATION = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b|(?<=sep)t\b")
_QUARTER = re.compile(r"(\d{4}) ?q([1-4])|q([1-4]) ?(\d{4})")
_PLAIN = (
    *("%Y %m %d", "%Y %m", "%m %Y", "%Y", "%G w%V %u", "%d%b%Y", "%d %b %y"),
    *(
        one.replace("%b", month)
        for one in ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y")
        for month in ("%b", "%B")
    ),
)
_ORDERS = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"), ("%y %m %d",))
"""A column keeps to one of these: day first, month first, or year first."""
_UNIX_TIME = r"^(\d{9,10}(\.\d+)?|\d{12,13}|1(\.\d+)?e\+(9|12))$"
_MOST_SECONDS = 1e11


def written_days(column: Column) -> Categories:
    """The values without their time of day. Unix time, in seconds or milliseconds, becomes its day in UTC."""
    text = pc.utf8_trim_whitespace(column.text())
    is_stamp = pc.match_substring_regex(text, _UNIX_TIME)
    if pc.any(is_stamp).as_py():
        stamps = filled(nulled(text, pc.invert(is_stamp)).cast(pa.float64()), 0)
        days = integer_array(np.where(stamps < _MOST_SECONDS, stamps, stamps / 1000) // 86400)
        text = pc.if_else(is_stamp, days.cast(pa.int32()).cast(pa.date32()).cast(text.type), text)
    return replace(column, values=pc.replace_substring_regex(text, _CLOCK, "")).categories()


@dataclass(frozen=True)
class Written:
    """The different days in a column, as text. Those of two chunks add up."""

    place: str
    texts: frozenset[str]

    @staticmethod
    def of(column: Column) -> "Written":
        names = written_days(column).names[:MOST_DAYS]
        return Written(column.place, frozenset(name for name in names if name.lower() not in _BLANKS))

    def __add__(self, other: "Written") -> "Written":
        return self if len(self.texts) >= MOST_DAYS else Written(self.place, self.texts | other.texts)

    def calendar(self, format: str | None) -> Calendar:
        """It takes all the values to tell whether the day or the month comes first."""
        texts = sorted(self.texts)
        if not texts or len(texts) >= MOST_DAYS:
            count = f"over {MOST_DAYS:,} different days" if texts else "no date"
            raise AuditError(f"{self.place} holds {count}. Name a column of dates.")
        if format:
            codes = _CLOCK_CODES.sub("", format)
            days = {text: _parsed(text, (codes,)) or _plain(_bare(text)) for text in texts}
            return self._complete(days, f"does not match `time.format`, {quoted(format)}")
        days = {text: _plain(_bare(text)) for text in texts}
        rest = [text for text in texts if not days[text]]
        readings = [{text: _parsed(_bare(text), order) for text in rest} for order in _ORDERS]
        whole_readings = [one for one in readings if all(one.values())]
        if not whole_readings:
            unread = {text: next(filter(None, (one[text] for one in readings)), 0) for text in rest}
            self._complete(unread, "is not a date. Correct it, leave it blank, or give `time.format`")
            first, second = (next(text for text in rest if not one[text]) for one in readings[1::-1])
            raise AuditError(
                f"{self.place} mixes orders of day and month, as in {quoted(first)} and {quoted(second)}. "
                "Write every date in one format."
            )
        for text in rest:
            if len(meant := sorted({one[text] for one in whole_readings})) > 1:
                raise AuditError(
                    f"{self.place}: {quoted(text)} could be {' or '.join(map(_spelt, meant))}, and no value settles "
                    "which. Name the column under `time` with its `format`, such as '%d/%m/%Y' or '%m/%d/%Y'."
                )
        return days | whole_readings[0]

    def _complete(self, days: dict[str, int], problem: str) -> Calendar:
        for text in (text for text, day in days.items() if not day):
            raise AuditError(f"{self.place}: {quoted(text)} {problem}.")
        return days


def _spelt(day: int) -> str:
    found = date.fromordinal(day)
    return f"{found.day} {found:%B %Y}"


def _bare(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _DECORATION.sub("", text.lower())))


def _plain(bare: str) -> int:
    """The day, if the text can mean only one, or else 0."""
    if quarter := _QUARTER.fullmatch(bare):
        bare = f"{quarter[1] or quarter[4]} {int(quarter[2] or quarter[3]) * 3 - 2}"
    bare = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)?$", r"\1 \2 \3", bare).strip()
    return _parsed(re.sub(r"^(\d{4}) ?(w\d\d)$", r"\1 \2 1", bare), _PLAIN)


def _parsed(text: str, formats: tuple[str, ...]) -> int:
    for one in formats:
        try:
            return datetime.strptime(text, one).toordinal()
        except (ValueError, re.error):
            continue
    return 0


def ordinals(column: Column, calendar: Calendar) -> Floats:
    """NaN for a blank."""
    days = written_days(column)
    return np.array([calendar.get(name, np.nan) for name in days.names], np.float64).take(days.codes)


def period_name(ordinal: int, by: Unit) -> str:
    """Names sort as their periods do."""
    day = date.fromordinal(ordinal)
    if by == "week":
        return "{:04}-W{:02}".format(*day.isocalendar())
    if by == "quarter":
        return f"{day.year:04}-Q{(day.month + 2) // 3}"
    return day.isoformat()[: {"day": 10, "month": 7, "year": 4}[by]]


def periods(column: Column, calendar: Calendar, by: Unit) -> Column:
    days = written_days(column)
    own = [period_name(calendar[name], by) if name in calendar else "" for name in days.names]
    code_of = {name: code for code, name in enumerate(dict.fromkeys(own))}
    codes = integer_array(days.recoded([code_of[name] for name in own])).cast(pa.int32())
    values = pa.DictionaryArray.from_arrays(codes, whole(text_array(code_of)))
    return replace(column, values=pa.chunked_array([values]))
