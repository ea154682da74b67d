"""A figure before and after, as text."""

import re
from decimal import Decimal

from forwhom.render.figure_words import FigureWords
from forwhom.render.formats import MINUS, number
from forwhom.results.index import Record

_SIGNS = re.compile("[+,%]")


def before_and_after(record: Record, words: FigureWords, width: float | None = None) -> dict[str, str]:
    """A change as text, with its unit. The printed change is the difference of the two printed figures.

    They have the digits that an interval of this `width` supports, or else the change's own.
    """
    key = record["metric"]
    digits = words.index.metric(key, record["group"], of_class=record.get("class"))
    if width is None and None not in (record["low"], record["high"]):
        width = record["high"] - record["low"]
        width = min(width, max(abs(record["difference"]), width / 10) if record["difference"] else width)
    digits = {"low": 0, "high": width} if width else digits
    before, after = (words.format(key, record[side], digits) for side in ("before", "after"))
    change = words.difference(key, record)
    plain = [_SIGNS.sub("", one).replace(MINUS, "-") for one in (before, after)]
    if not any("e" in one for one in plain):
        printed = Decimal(plain[1]) - Decimal(plain[0])
        change = number(float(printed), -int(printed.as_tuple().exponent), signed=True)
    unit = " point" if change.strip(f"+{MINUS}") == "1" else " points"
    is_points = words.scale(key) == "points"
    return {
        "before": before + " points" * is_points,
        "after": after + " points" * is_points,
        "change": change + unit * (is_points or words.in_percent(key)),
        "interval": words.difference_interval(key, record) if record["low"] != record["high"] else "",
    }
