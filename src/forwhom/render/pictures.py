"""The geometry of the pictures that templates write as plain SVG."""

from collections.abc import Callable, Sequence

from forwhom.render.figure_words import Figures

ACROSS, PITCH = 20, 10
MOST_DISTORTION = 0.06
"""Of the ratio between two shares, by rounding them to whole dots."""


def bar_scale(figures: Sequence[Figures]) -> Callable[[float], float]:
    """From a value to its place along the bars, in percent. Zero is always in sight, and a wild interval is cut."""
    values = [one["value"] for one in figures if one["value"] is not None]
    ends = [one[end] for one in figures for end in ("low", "high") if one.get(end) is not None]
    reach = 2 * max(map(abs, values), default=0)
    first = max(min([0, *values, *ends]), -reach)
    last = min(max([0, *values, *ends]), reach)
    return lambda value: round(100 * (min(max(value, first), last) - first) / ((last - first) or 1), 1)


def in_hundreds(shares: Sequence[float]) -> list[int] | None:
    """So many in 100 of each, unless whole dots would distort the gap, or show a false none or all."""
    counts = [round(share * 100) for share in shares]
    is_coarse = any(
        share not in (0, 1) and not 3 <= count <= 99 for share, count in zip(shares, counts, strict=True)
    )
    if is_coarse or max(counts) - min(counts) < 3:
        return None
    ratio = min(shares) / max(shares)
    return counts if abs(min(counts) / max(counts) - ratio) <= MOST_DISTORTION * ratio else None


def dots(first: int, last: int) -> str:
    """A path whose round caps are those dots of the hundred, column by column so that they read as a bar."""
    places = (divmod(dot, 100 // ACROSS) for dot in range(first, last))
    return "".join(f"M{x * PITCH + PITCH // 2} {y * PITCH + PITCH // 2}h.01" for x, y in places)
