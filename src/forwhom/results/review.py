"""The tables that gates and a comparison with earlier results add."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

Status = Literal["fail", "inconclusive", "pass"]
"""Gravest first."""
Limit = Literal["level", "gap", "ratio", "drop", "gain"]
Pairing = Literal["identical", "paired", "independent"]
"""The same predictions twice; two models on rows known to be the same; or two samples taken as unrelated."""
Unpaired = Literal["older", "other_rows", "other_identifier", "sorted", "count", "few"]
"""One audit saved no sums; the rows differ; another column tells them apart; only their place does, and each file is
sorted by its own output; they are counts; or there are too few of them, or of their clusters."""
FEWEST_BUCKETS = 8

Subject = TypedDict("Subject", {"metric": str, "group": dict[str, str], "class": str | None})
MaybeOfClass = TypedDict("MaybeOfClass", {"class": NotRequired[str]})


class GateRecord(TypedDict):
    metric: str
    status: Status | Literal["skipped"]
    """Skipped in a first run, if all its limits need a baseline."""
    was: NotRequired[Status]
    """What the baseline's figures get from the limits that need no comparison."""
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
    """The figure; for a gap, minus the reference's; for a ratio, over it; else minus the other model's."""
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
    before: NotRequired[float]
    """For a drop or a gain, the other model's figure. Otherwise, the `value` that the baseline has."""
    pairing: NotRequired[Pairing]
    needs_baseline: NotRequired[bool]
    period: NotRequired[str]
    is_gone: NotRequired[bool]
    """Only the baseline has the group, and `n` is its size there."""


class Doubt(TypedDict):
    reason: Literal["unscored", "unscored_outcome", "unscored_few", "heavy_tailed", "unlabelled"]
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
    role: NotRequired[Literal["gated", "headline", "other"]]
    """Its family of tests, unless it is the main measure."""
    is_main: NotRequired[bool]
    fails_gate: NotRequired[bool]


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
    kept_findings: NotRequired[list[int]]
    """The positions of those that the baseline has too, with the same severity."""
    unpaired: NotRequired[Unpaired | None]
    """Why the two audits are not compared row by row, if they are not."""
    losers: NotRequired[list[int]]
    """Positions in `changes`: the gravest loss of each group that has one, the gravest first."""


class RowIdentity(TypedDict):
    column: str | None
    """It tells the rows or their clusters apart. Without one, their places do."""
    fingerprint: str | None
    """Of the rows' identities and outcomes."""
    is_sorted: NotRequired[bool]
    """Rows are known by their place alone, and the model's output goes with it."""
    why_not: NotRequired[Unpaired]


class BucketSums(TypedDict):
    """One group's sums of influence values. The lists have an entry for each figure."""

    group: dict[str, str]
    figures: list[list[str]]
    """A metric, and its class if it has one."""
    starts: str
    """In Base64, a bit for each of the finest buckets: whether a merged one starts there."""
    sums: str
    """In Base64, 16-bit integers by figure and merged bucket."""
    exponents: list[int]
    """The integers count in steps of two to this power."""
    freedom: list[float]
    unseen: list[float]
    """How far a kind of row that the data happens to lack could move a difference."""
    least_se: list[float]
    """Of a difference, where the sums are of a sample."""


class GateComparison(MaybeOfClass):
    """`model` minus the audited one, paired, on a figure that a gate compares."""

    model: str
    against: str
    metric: str
    group: dict[str, str]
    difference: float
    low: float | None
    high: float | None
    p_value: float


class Switch(TypedDict):
    """The cases that `model` has right and the audited model wrong, and the reverse. Without outcomes: selected."""

    model: str
    group: dict[str, str]
    n: int
    lost: int
    gained: int


class WidestGap(TypedDict):
    metric: str
    group: dict[str, str]
    reference: dict[str, str]
    difference: float
    low: float | None
    high: float | None


class Narrowing(TypedDict):
    """A rival's `gap` where the audited model's is widest, and its paired difference from that."""

    gap: float
    difference: float
    low: float | None
    high: float | None
    p_adjusted: float
    verdict: Literal["smaller", "larger", "reversed", "unclear"]


class Standing(TypedDict):
    model: str
    metric: str | None
    rank: int | None
    widest_gap: NotRequired[WidestGap]
    on_audited_gap: NotRequired[Narrowing]


class ForReview(TypedDict, total=False):
    """What the analysis keeps, so that a release can be reviewed from the results alone."""

    thin_outcomes: list[ThinOutcomes]
    row_identity: RowIdentity
    bucket_sums: list[BucketSums]
    gate_comparisons: list[GateComparison]
    switches: list[Switch]
    standings: list[Standing]


class ReviewTables(TypedDict, total=False):
    gates: list[GateRecord]
    gate_checks: list[CheckRecord]
    changes: list[ChangeRecord]
    since_baseline: Since
