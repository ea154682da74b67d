"""Numbers and lists as text. No figure is rounded to a false 0% or 100%."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any

MINUS = "−"
NOT_AVAILABLE = "–"
# Control characters abort the chart renderer and break XML; direction overrides would reorder our own words.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def number(value: float | None, decimals: int | None = None, signed: bool = False) -> str:
    """Without `decimals`: whole numbers in full, and others to three significant digits."""
    if value is None:
        return NOT_AVAILABLE
    if decimals is None:
        decimals = 0 if value == round(value) else max(2 - math.floor(math.log10(abs(value))), 0)
    if value and (decimals > 8 or abs(value) >= 1e15):
        digits = min(max(decimals + math.floor(math.log10(abs(value))), 1), 8)
        text = f"{abs(value):.{digits if decimals else 2}e}".replace("e+", "e").replace("e-0", "e-")
    else:
        text = f"{round(abs(value), decimals):,.{min(max(decimals, 0), 8)}f}"
    is_zero = not text.strip("0.")
    return ("" if is_zero else MINUS if value < 0 else "+" if signed else "") + text


def rough(value: float | None) -> str:
    """To two significant digits."""
    return number(value, 1 - math.floor(math.log10(abs(value))) if value else 0)


def three_digits(value: float) -> str:
    return number(float(f"{value:.3g}"))


def exact(value: float | None) -> str:
    """A threshold or a setting, as it was chosen."""
    if value is None:
        return NOT_AVAILABLE
    is_recurring = len(repr(value).strip("-0.").replace(".", "")) > 12
    return (f"{value:.3g}" if is_recurring else f"{value:.12g}").replace("-", MINUS, int(value < 0))


def percent(share: float | None, decimals: int = 0) -> str:
    if share is None:
        return NOT_AVAILABLE
    edge = min(share, 1 - share) * 100
    if share in (0, 1):
        decimals = 0
    elif 1e-10 < edge < 1:
        decimals = max(decimals, -math.floor(math.log10(edge)))
    return number(share * 100, decimals) + "%"


def small_percent(share: float) -> str:
    """With a decimal under 10%, so that two small shares keep their ratio."""
    return percent(share, int(share < 0.1))


def index_value(value: float | None, decimals: int, metric: str) -> str:
    """With more digits where fewer would round up to a perfect 1, or to the four-fifths line."""
    decimals = 2 if value == 1 else decimals
    limits = (1.0, 0.8) if metric.endswith("impact_ratio") else (1.0,)
    while (
        value
        and decimals < 8
        and any(value < top - 1e-12 and round(value, decimals) == top for top in limits)
    ):
        decimals += 1
    return number(value, decimals)


def sweep_text(row: Mapping[str, Any], field: str) -> str:
    """A count or rate along a sweep, where there is no interval. Cost is per 1,000 cases."""
    value = row.get(field)
    if field == "cost":
        return number(value and float(f"{value * 1000:.3g}"))
    if field in ("tp", "fp", "fn", "tn"):
        return number(value, 0 if value is None or value >= 100 else None)
    if field == "net_benefit":
        return rough(value)
    if field in ("impact_ratio", "lift"):
        return index_value(value, 2, field)
    return percent(value)


def supported_decimals(low: float | None, high: float | None) -> int | None:
    """The last decimal that an interval supports: the first one finer than its width."""
    if low is None or high is None or high - low < 1e-300:
        return None
    return math.ceil(-math.log10(high - low))


def two_digits_at_least(value: float, decimals: int | None) -> int | None:
    """One more decimal than the interval supports, where the value would otherwise be a single digit."""
    return None if decimals is None else decimals + (abs(value) < 10.0 ** (1 - decimals))


def p_value(value: float | None) -> str:
    if value is None:
        return NOT_AVAILABLE
    return "<0.001" if value < 0.001 else number(value, 3 if value < 0.1 else 2)


def sentence(text: str) -> str:
    """With a capital first letter, and the rest untouched."""
    return text[:1].upper() + text[1:]


def series(items: Iterable[str], conjunction: str = "and") -> str:
    *most, last = list(items) or [""]
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def bound(value: float) -> str:
    """Rounded up to one digit, so that it still holds."""
    return f"{Context(prec=1, rounding=ROUND_CEILING).create_decimal(repr(value)):f}"


def as_printed(text: str) -> Decimal:
    """The number that a reader would type into a calculator."""
    return Decimal(text.replace(MINUS, "-").replace(",", "").removesuffix("%"))


def printed_difference(first: str, second: str) -> str:
    """Of two figures as they are printed, so that the reader's own subtraction gives the same."""
    difference = as_printed(first) - as_printed(second)
    return number(float(difference), max(-int(difference.as_tuple().exponent), 0), signed=True)
