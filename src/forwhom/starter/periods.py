"""The offer to follow the figures over time."""

from forwhom.columns.dates import Written, period_name
from forwhom.errors import AuditError
from forwhom.starter.entries import Entry
from forwhom.starter.profile import Profile

OF_BIRTH = {"birth", "born", "dob", "birthday", "birthdate"}
USEFUL_PERIODS = 6


def time_entries(columns: list[Profile]) -> list[Entry]:
    """The first column of dates that can be read, by the longest period that gives enough of them."""
    for column in (one for one in columns if one.is_date and not one.name.words & OF_BIRTH):
        try:
            days = set(Written.of(column.column).calendar(None).values())
        except AuditError:
            continue
        for by in ("year", "quarter", "month", "week", "day"):
            if len({period_name(day, by) for day in days}) >= USEFUL_PERIODS:
                return [
                    Entry(
                        "time",
                        {"column": column.header, "by": by},
                        "to see whether it is getting worse",
                        True,
                    )
                ]
    return []
