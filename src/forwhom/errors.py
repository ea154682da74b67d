"""The one exception that bad input raises, and the phrases its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_LISTED = 12
LONGEST_QUOTE = 80


class AuditError(Exception):
    """A config, dataset or argument that cannot be audited. The message gives the cause and the fix."""


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…")


def listed(values: Iterable[object]) -> str:
    values = list(values)
    shown = ", ".join(map(quoted, values[:MOST_LISTED]))
    return shown + (f" and {len(values) - MOST_LISTED:,} more" if len(values) > MOST_LISTED else "")


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest choice, or with all of them if none is near."""
    choices = list(choices)
    nearest = get_close_matches(wrong, choices, n=1)
    return f"Did you mean {quoted(nearest[0])}?" if nearest else f"Choose from {listed(choices)}."
