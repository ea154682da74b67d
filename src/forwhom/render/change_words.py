"""A figure before and after, as text."""

from forwhom.render.figure_words import FigureWords
from forwhom.render.formats import MINUS, NOT_AVAILABLE, as_printed, printed_difference
from forwhom.results.index import Record

MOST_EXTRA_DIGITS = 3


def before_and_after(record: Record, words: FigureWords, width: float | None = None) -> dict[str, str]:
    """A change as text, with its unit. The printed change is the difference of the two printed figures.

    They have the digits that an interval of this `width` supports, or else the change's own.
    """
    key = record["metric"]
    if width is None and None not in (record["low"], record["high"]):
        width = record["high"] - record["low"]
    change = words.difference(key, record | {"low": 0, "high": width})
    own = words.index.metric(key, record["group"], of_class=record.get("class"))
    for extra in range(MOST_EXTRA_DIGITS + 1):
        digits = {"low": 0, "high": width / 10**extra} if width else own
        before, after = (words.format(key, record[side], digits) for side in ("before", "after"))
        if max(_decimals(before), _decimals(after)) >= _decimals(change):
            break
    if "e" not in before + after:
        change = printed_difference(after, before)
    unit = " point" if change.strip(f"+{MINUS}") == "1" else " points"
    is_points = words.scale(key) == "points"
    return {
        "before": before + " points" * is_points,
        "after": after + " points" * is_points,
        "change": change + unit * (is_points or words.in_percent(key)),
        "interval": words.difference_interval(key, record) if record["low"] != record["high"] else "",
    }


def _decimals(text: str) -> int:
    return 0 if text == NOT_AVAILABLE else -int(as_printed(text).as_tuple().exponent)
