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
