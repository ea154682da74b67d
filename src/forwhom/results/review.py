"""The tables that gates and a comparison with earlier results add."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

Status = Literal["fail", "inconclusive", "pass"]
"""Gravest first."""
Limit = Literal["level", "gap", "ratio", "drop"]
Pairing = Literal["identical", "paired", "independent"]
"""The same predictions twice; two models on rows known to be the same; or two samples taken as unrelated."""

Subject = TypedDict("Subject", {"metric": str, "group": dict[str, str], "class": str | None})


class GateRecord(TypedDict):
    metric: str
    status: Status
    each: list[str]
    limits_size: NotRequired[bool]
    """Its `max` stands alone on a figure whose best is zero, and so holds on both sides."""


class CheckRecord(Subject):
    """One limit of one gate, for one group and class. Within a gate, the gravest come first."""

    gate: int
    """Its position in `gates`, from 0."""
    limit: Limit
    status: Status | Literal["skipped"]
    n: int
    """The group's size, with its unscored cases."""
    value: float | None
    """The figure; for a gap, minus the reference's; for a ratio, over it; for a drop, minus the baseline's."""
    low: float | None
    high: float | None
    undefined: str | None
    margin: float | None
    """How near the estimate or an end of its interval comes to the limit, without touching it."""
    more_cases: int | None
    """About how many more would settle it, if the estimate held. None if no practical number would."""
    more_clusters: NotRequired[int]
    """Over all rows: the new clusters that those cases must come from."""
    doubt: NotRequired["Doubt"]
    """Why it could not pass, however narrow its interval."""
    is_gone: NotRequired[bool]
    """Only the baseline has the group, and `n` is its size there."""


class Doubt(TypedDict):
    reason: Literal["unscored", "unscored_outcome", "unscored_few", "heavy_tailed"]
    """Unscored: too many of all cases; of one outcome's; or a few, which would be too many if they had that one."""
    group: dict[str, str]
    """The check's own, or its reference."""
    unscored: NotRequired[int]
    of: NotRequired[int]
    outcome: NotRequired[str]


class ThinOutcomes(TypedDict):
    """The true classes of which too many of a group's cases lack model output, the thinnest first."""

    group: dict[str, str]
    outcomes: list[str]
    counts: dict[str, list[int]]
    """Over all rows alone: the unscored cases, and all the cases, of each that has enough to show."""
    is_worst_case: bool
    """The unscored cases are too few to look at, so each class is supposed to have them all."""
    is_thin_on_average: bool


class ChangeRecord(Subject):
    before: float
    after: float
    difference: float
    low: float | None
    high: float | None
    pairing: Pairing
    p_value: float
    p_adjusted: float
    verdict: Literal["worse", "better", "moved", "unclear", "same"]
    """`moved` is beyond noise, in a figure that has no better direction."""


class SettingChange(TypedDict):
    setting: str
    column: str | None
    before: Any
    after: Any


class GoneFinding(TypedDict):
    """It keeps none of its figures: they may be of a group that is now withheld."""

    kind: str
    columns: list[str]
    metric: str | None


class Since(TypedDict):
    data_name: str
    sha256: str
    n: int
    settings: list[SettingChange]
    new_groups: list[dict[str, str]]
    gone_groups: list[dict[str, str]]
    new_findings: list[int]
    """Positions in `findings`."""
    gone_findings: list[GoneFinding]


class ForReview(TypedDict, total=False):
    """What the analysis keeps, so that gates can be judged from the results alone."""

    thin_outcomes: list[ThinOutcomes]


class ReviewTables(TypedDict, total=False):
    gates: list[GateRecord]
    gate_checks: list[CheckRecord]
    changes: list[ChangeRecord]
    since_baseline: Since
