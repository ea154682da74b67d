"""A line of the draft."""

from collections.abc import Iterable
from dataclasses import dataclass

from forwhom.errors import listed
from forwhom.starter.profile import Profile

Value = str | list[str] | dict[str, "Value"]


@dataclass(frozen=True)
class Entry:
    key: str
    value: Value | None
    """None is for the user to fill in."""
    note: str
    is_optional: bool = False
    """Written as a comment, for the user to switch on."""


def headers(columns: Iterable[Profile]) -> str:
    return listed(dict.fromkeys(column.header for column in columns))


def one_of(columns: Iterable[Profile]) -> str:
    columns = list(dict.fromkeys(columns))
    return f"{'one of' if len(columns) > 1 else 'perhaps'} {headers(columns)}"


def choice(key: str, columns: list[Profile], meaning: str, is_sure: bool = True) -> Entry:
    if is_sure and len(columns) == 1:
        return Entry(key, columns[0].header, meaning)
    return Entry(key, None, f"{meaning}, {one_of(columns)}")
