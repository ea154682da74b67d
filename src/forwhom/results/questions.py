"""The tables of results.json that `adjust_for` and `time` add."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12


class Difference(TypedDict):
    difference: float | None
    low: float | None
    high: float | None


class Judged(Difference):
    model: str
    metric: str
    group: dict[str, str]
    p_value: float | None
    p_adjusted: float | None
    verdict: Literal["gap", "unclear", "similar"] | None


class PartGap(Difference):
    part: str
    """A category, or of numbers the `low`, `middling` or `high` third."""


class Disagreement(TypedDict):
    """Two parts of one factor whose gaps surely differ, by more than the tolerance."""

    column: str
    is_banded: bool
    lowest: PartGap
    highest: PartGap


class AdjustedGapRecord(Judged):
    """A gap among cases that are alike in `adjust_for`, other than in the group's own column."""

    reference: dict[str, str]
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    undefined: str | None
    n: int
    """The group's cases in the metric's denominator."""
    unmatched: int
    """Those of them with no counterpart in the reference. They do not count."""
    disagreement: NotRequired[Disagreement]


class PeriodRecord(TypedDict):
    """They come in order of time."""

    period: str
    n: int | None
    """None if it is withheld."""
    unscored: int | None


class TrendRecord(Judged):
    """The change along a line fitted through the periods. The verdict `gap` is a trend past the tolerance."""

    reference: NotRequired[dict[str, str]]
    """Where the line is that of a gap: the group's figure minus this one's."""
    first: str
    last: str
    periods: int
    start: float
    end: float
    is_uneven: bool
    """The periods differ beyond chance, and two of them by more than the tolerance."""
    lowest: str
    highest: str
    """The periods that most surely lie low and high."""


class PeriodGapRecord(Difference):
    metric: str
    group: dict[str, str]
    reference: dict[str, str]
    period: str


class ShiftRecord(TypedDict):
    """The model's output in the last third of the periods, against the first third."""

    psi: float
    is_shifted: bool | None
    """None if the cases are too few to tell."""
    earlier: list[str]
    later: list[str]
    """The first and the last period of each."""


class QuestionTables(TypedDict, total=False):
    adjusted_gaps: list[AdjustedGapRecord]
    periods: list[PeriodRecord]
    trends: list[TrendRecord]
    period_gaps: list[PeriodGapRecord]
    shifts: list[ShiftRecord]
