"""Adds up whole structures of tallies, chunk after chunk."""

from collections.abc import Callable, Iterable
from typing import Any

Condenser = Callable[[Any, Any], Any]
"""Given an entry of a mapping, by key and value, returns a value that takes less room and adds the same."""


def added(first: Any, second: Any) -> Any:
    """Mappings add by key, lists and tuples by position, and None is nothing."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, dict):
        return first | {key: added(first.get(key), value) for key, value in second.items()}
    if isinstance(first, list | tuple):
        return type(first)(added(own, other) for own, other in zip(first, second, strict=True))
    return first + second


def summed(parts: Iterable[Any], condense: Condenser | None = None) -> Any:
    """With `condense`, the parts are mappings, and each entry is condensed as soon as it has grown."""
    total: Any = None if condense is None else {}
    for part in parts:
        if condense is None:
            total = added(total, part)
        else:
            for key, value in part.items():
                total[key] = condense(key, added(total.get(key), value))
    return total
