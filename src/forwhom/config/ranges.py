"""A range of numbers or dates that selects rows."""

import math
import re
from calendar import monthrange
from datetime import date
from typing import Annotated, Any

from pydantic import (
    SerializerFunctionWrapHandler,
    TypeAdapter,
    ValidatorFunctionWrapHandler,
    WrapSerializer,
    WrapValidator,
)
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from forwhom.config.fields import Text, Texts
from forwhom.errors import quoted

Range = TypedDict("Range", {"from": Text, "to": Text}, total=False)
"""Both ends are included."""
_DATE = re.compile(r"(\d{4})-(\d\d?)(?:-(\d\d?)(?:[ T]00:00:00)?)?")
_TEXTS: TypeAdapter[list[str]] = TypeAdapter(Texts)


def is_of_dates(span: Range) -> bool:
    return any(_DATE.fullmatch(str(end)) for end in span.values())


def ends(span: Range) -> tuple[float, float]:
    """As numbers, or as the ordinals of days. A month runs from its first day to its last."""
    return (
        _end(span["from"], False) if "from" in span else -math.inf,
        _end(span["to"], True) if "to" in span else math.inf,
    )


def _end(text: str, is_last: bool) -> float:
    try:
        if found := _DATE.fullmatch(text):
            year, month = int(found[1]), int(found[2])
            return date(
                year, month, int(found[3] or (monthrange(year, month)[1] if is_last else 1))
            ).toordinal()
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise ValueError(f"{quoted(text)} is no number, and no date in the form 2024-03-31 or 2024-03")


def _values_or_range(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    if not isinstance(value, dict):
        return _TEXTS.validate_python(value)
    given = {key: str(end) for key, end in value.items() if end is not None}
    if not given or given.keys() - {"from", "to"}:
        raise ValueError("give values, or a range with `from`, `to` or both")
    span: Range = handler(given)
    first, last = ends(span)
    if len({bool(_DATE.fullmatch(end)) for end in given.values()}) > 1:
        raise ValueError("one end is a date and the other a number. Write dates as 2024-03-31")
    if first > last:
        raise ValueError("`from` comes after `to`. Swap them")
    return span


def _as_it_is(value: Any, _: SerializerFunctionWrapHandler) -> Any:
    return value


Where = dict[Text, Annotated[Texts | Range, WrapValidator(_values_or_range), WrapSerializer(_as_it_is)]]
"""Rows, by the values or the range that each named column may have."""
