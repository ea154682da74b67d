"""Figures, intervals and gaps as text, to the digits that their intervals support."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from forwhom.render.formats import (
    NOT_AVAILABLE,
    as_printed,
    exact,
    index_value,
    number,
    percent,
    printed_difference,
    supported_decimals,
    two_digits_at_least,
)
from forwhom.results.index import Index

Figures = Mapping[str, Any]


class FigureWords:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.level = f"{exact(round(index.config['confidence'] * 100, 6))}%"

    def scale(self, metric: str) -> str:
        if metric in self.index.definitions:
            return self.index.definitions[metric]["scale"]
        return "ratio" if metric == "ratio" else "rate"

    def in_percent(self, metric: str) -> bool:
        definition = self.index.definitions.get(metric)
        return self.scale(metric) == "rate" or bool(definition and definition["in_percent"])

    def format(self, metric: str, value: float | None, figure: Figures | None = None) -> str:
        """A value of the metric, to the digits that the figure's interval supports."""
        if value is None:
            return NOT_AVAILABLE
        scale = self.scale(metric)
        decimals = supported_decimals(figure["low"], figure["high"]) if figure else None
        if self.in_percent(metric):
            return percent(value, min(max((decimals or 0) - 2, 0), 6))
        if scale == "count":
            return number(value, 0 if abs(value) >= 100 else None)
        if scale == "points":
            return number(
                value * 100,
                max((decimals or 0) - 2, 1),
                signed=self.index.definitions[metric]["better"] == "zero",
            )
        if scale in ("index", "ratio"):
            return index_value(value, min(max(decimals or 0, 2), 6), metric)
        return number(value, two_digits_at_least(value, decimals), scale == "signed")

    def value(self, figure: Figures | None) -> str:
        if not figure:
            return NOT_AVAILABLE
        return self.format(figure.get("metric", ""), figure["value"], figure.get("rounded_as", figure))

    def to_like_digits(self, figures: Sequence[Figures]) -> list[Figures]:
        """Figures that stand side by side. `value` rounds those of one metric as the least precise of them.

        None is cut to a single digit, and two that clearly differ never look the same.
        """
        found = list(figures)
        for metric in {one.get("metric") for one in figures} - {None}:
            own = {at: one for at, one in enumerate(figures) if one.get("metric") == metric and _width(one)}
            pairs = [(at, other) for at, other in combinations(own, 2) if _differ(own[at], own[other])]
            for coarse in sorted(own.values(), key=_width, reverse=True):
                rounded = {at: self._rounded_as(one, coarse) for at, one in own.items()}
                if all(self.value(rounded[at]) != self.value(rounded[other]) for at, other in pairs):
                    found = [rounded.get(at, one) for at, one in enumerate(found)]
                    break
        return found

    def _rounded_as(self, figure: Figures, other: Figures) -> Figures:
        rounded = {**figure, "rounded_as": {"low": other["low"], "high": other["high"]}}
        digits = as_printed(self.value(rounded))
        is_close = abs(digits - as_printed(self.value(figure))) <= abs(digits) / 20
        return rounded if is_close and len(digits.as_tuple().digits) > 1 else figure

    def interval(self, figure: Figures) -> str:
        if figure["low"] is None and figure["high"] is None:
            return ""
        if figure["low"] == figure["high"] == 1 and figure.get("metric", "").endswith("impact_ratio"):
            return "sets the bar"
        low, high = (self.format(figure.get("metric", ""), figure[end], figure) for end in ("low", "high"))
        return _span(low.removesuffix("%"), high)

    def short_interval(self, figure: Figures) -> str:
        """`43–47`, for a cell that already shows the unit."""
        text = self.interval(figure)
        return text.replace(" to ", "–").removesuffix("%") if text[:1].isdigit() else text

    def counted(self, figure: Figures) -> str:
        """`45% (805 of 1,795)`. A weighted rate is no plain fraction of its cases."""
        counts = f"{number(figure['k'])} of" if "k" in figure else "weighted, of"
        return f"{self.value(figure)} ({counts} {number(figure['n'])})"

    def with_interval(self, figure: Figures) -> str:
        value = self.format(figure.get("metric", ""), figure["value"], figure)
        return f"{value} ({self.level} interval {self.interval(figure)})"

    def differs_in_points(self, metric: str) -> bool:
        return self.in_percent(metric) or self.scale(metric) == "points"

    def difference(self, metric: str, gap: Figures, field: str = "difference", signed: bool = True) -> str:
        """One number of a gap. Shares differ in points."""
        value, decimals = gap[field], supported_decimals(gap["low"], gap["high"])
        if value is None:
            return NOT_AVAILABLE
        if self.differs_in_points(metric):
            decimals = max(
                (decimals or 0) - 2, int(0 < abs(gap["difference"]) < 0.01 and (decimals or 2) > 1)
            )
            return number(value * 100, decimals, signed)
        if self.scale(metric) == "index":
            return number(value, max(decimals or 0, 2), signed)
        return number(value, two_digits_at_least(gap["difference"], decimals), signed)

    def difference_interval(self, metric: str, gap: Figures, signed: bool = True) -> str:
        return _span(*(self.difference(metric, gap, end, signed) for end in ("low", "high")))

    def more(self, metric: str, gap: Figures, up: str = "more", down: str = "fewer") -> str:
        """`21 points more (95% interval 18 to 25)`."""
        rises = gap["difference"] >= 0
        if not rises:
            low, high = (None if gap[end] is None else -gap[end] for end in ("high", "low"))
            gap = {"difference": -gap["difference"], "low": low, "high": high}
        size = self.difference(metric, gap, signed=False)
        unit = (" point" if size == "1" else " points") if self.differs_in_points(metric) else ""
        interval = self.difference_interval(metric, gap, signed=False)
        return f"{size}{unit} {up if rises else down} ({self.level} interval {interval})"

    def between(self, metric: str, gap: Figures, up: str = "more", down: str = "fewer") -> str:
        """`between 18 and 25 points more`: to follow two rounded figures, whose difference may not be the gap's."""
        sign = 1 if gap["difference"] >= 0 else -1
        flipped = {
            key: None if gap[key] is None else sign * gap[key] for key in ("difference", "low", "high")
        }
        low, high = (self.difference(metric, flipped, end, signed=False) for end in ("low", "high")[::sign])
        way, other_way = (up, down)[::sign]
        unit = " points" if self.differs_in_points(metric) else ""
        if NOT_AVAILABLE in (low, high):
            span = way if low == NOT_AVAILABLE or as_printed(low) <= 0 else f"at least {low}{unit} {way}"
        elif as_printed(low) < 0:
            span = f"between {low[1:]}{unit} {other_way} and {high} {way}"
        else:
            span = f"{low}{unit} {way}" if low == high else f"between {low} and {high}{unit} {way}"
        return f"{span} ({self.level} interval)"

    def told_apart(self, first: float, second: float) -> tuple[str, str]:
        """To three digits, or as many more as it takes to show that they differ."""
        pairs = ((f"{first:#.{digits}g}", f"{second:#.{digits}g}") for digits in range(3, 9))
        return next((pair for pair in pairs if pair[0] != pair[1]), (number(first), number(second)))

    def subtraction(self, first: Figures, second: Figures) -> tuple[str, str, str]:
        """Two figures to the same digits, and their difference as printed."""
        finer = min(
            first, second, key=lambda one: abs((one["high"] or 0) - (one["low"] or 0)) or float("inf")
        )
        if self.in_percent(first["metric"]) and finer["low"] is not None and finer["high"] is not None:
            finer = {"low": 0, "high": min(finer["high"] - finer["low"], 0.009)}
        own, other = (self.format(first["metric"], one["value"], finer) for one in (first, second))
        return own, other, printed_difference(own, other)

    def times_as_often(self, worse: Figures, better: Figures) -> str:
        """A multiple only where the smaller rate is known well enough to divide by."""
        ratio = worse["value"] / better["value"] if better["low"] > better["value"] / 2 > 0 else 0
        printed = float(as_printed(self.value(worse)) / as_printed(self.value(better))) if ratio else 0
        if ratio < 1.25 or abs(printed / ratio - 1) > 0.07:
            return "far more often than" if worse["low"] > 2 * better["high"] else "more often than"
        if 1.85 <= min(ratio, printed) <= max(ratio, printed) < 2.05:
            is_under = min(ratio, printed) < 1.95
            return f"{('nearly ' if max(ratio, printed) < 2 else 'about ') * is_under}twice as often as"
        # The reader divides the printed rates, so that is the multiple to give.
        decimals = int(printed < 5 or abs(round(printed) / ratio - 1) > 0.099)
        multiple, unrounded = (number(one, decimals) for one in (printed, ratio))
        return f"{'about ' * (multiple != unrounded)}{multiple} times as often as"


def _width(figure: Figures) -> float:
    """Of its interval, or zero if it has none."""
    return 0 if None in map(figure.get, ("value", "low", "high")) else float(figure["high"] - figure["low"])


def _differ(one: Figures, other: Figures) -> bool:
    """Whether each lies outside the other's interval."""
    return not (one["low"] <= other["value"] <= one["high"] or other["low"] <= one["value"] <= other["high"])


def _span(low: str, high: str) -> str:
    if NOT_AVAILABLE in (low, high):
        return "unbounded" if low == high else f"up to {high}" if low == NOT_AVAILABLE else f"from {low}"
    return f"{low} to {high}"
