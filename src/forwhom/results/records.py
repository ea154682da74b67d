"""The tables of results.json. They hold aggregates only, and no NaN or infinity."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from forwhom.results.diagnosis import DiagnosisTables
from forwhom.results.questions import QuestionTables
from forwhom.results.review import ForReview, ReviewTables

FORMAT = 1
MISSING_GROUP = "(missing)"
EXPOSED = "exposed"
"""Why rows are left out when subtracting one group from another would give their figures."""

GroupKey = dict[str, str]
"""`{}` for all rows, one column for a group, two for an intersection."""
Verdict = Literal["gap", "unclear", "similar"]
Severity = Literal["high", "medium", "low", "info"]
Prominence = Literal["grid", "main", "detail"]
"""Shown for every group; overall in the short outputs too; or only in the report's full tables."""
Topic = Literal["performance", "calibration"]
Finding = dict[str, Any]
"""`kind`, `severity`, `section`, `story`, `lead`, and the facts that its kind's template reads."""


class DataRecord(TypedDict):
    name: str
    sha256: str
    rows_read: int
    rows_used: int
    cluster: NotRequired[str]
    """The column that the intervals allow for."""
    clusters: NotRequired[int]
    """How many it has, or past 65,536 about how many."""
    cluster_unasked: NotRequired[bool]
    binning_error: NotRequired[float]
    """Only for data that was streamed: how far a figure that depends on the order of scores may be off."""
    left_out: dict[str, int]
    cases_left_out: NotRequired[dict[str, int]]
    """With `count`: what the rows that were offered for audit and left out stand for."""


class LeftOutRecord(TypedDict):
    group: GroupKey
    n: int
    k: int
    reasons: dict[str, int]
    design_effect: NotRequired[float]
    """With clusters: of the group's share left out, minus that of the other rows."""


class BudgetRecord(TypedDict):
    kind: str
    """Its key under `threshold`."""
    limit: float
    selects_nobody: bool
    """No threshold that selects anyone meets it."""


class ModelRecord(TypedDict):
    model: str
    score: str | None
    prediction: str | None
    score_is: Literal["probability", "rank"] | None
    decided_by: Literal["threshold", "prediction", "likeliest"] | None
    threshold: float | None
    classes: list[str]
    """For a binary task, the negative class and then the positive. With several labels a row, those."""
    labels: NotRequired[dict[str, str]]
    """Each label's column of scores."""
    read_from: NotRequired[Literal["logit", "confidence", "vector"]]
    """What the column holds, where the probability was worked out from it."""
    budget: NotRequired[BudgetRecord]
    """What the threshold was found from."""
    top_k: NotRequired[list[int]]
    outside: NotRequired[int]
    """The rows whose score lies outside 0..1, if that alone made the scores ranks."""
    median: NotRequired[float]
    """Of the scores, while an audit without outcomes runs. It may be one person's, so the results leave it out."""


class DefinitionRecord(TypedDict):
    metric: str
    label: str
    definition: str
    better: str
    scale: str
    interval: str
    prominence: NotRequired[Prominence]
    topic: NotRequired[Topic | None]
    """The section whose table of overall figures lists it."""
    retells: NotRequired[str | None]
    in_percent: NotRequired[bool]
    resolution: NotRequired[float]
    """A value this close to zero may be rounding alone."""


class GroupingRecord(TypedDict):
    columns: list[str]
    reference: GroupKey | None
    is_ordered: bool
    cut_unasked: bool
    merged: dict[str, list[str]]
    overlaps: NotRequired[bool]
    """A row may be in several of its groups, so each has the rows outside it for its reference."""


class GroupRecord(TypedDict):
    group: GroupKey
    n: int
    withheld: Literal["small", "neighbour"] | None
    is_unknown: NotRequired[bool]
    """Its name says nothing about the person."""
    outside: NotRequired[GroupKey]
    """Where groups share rows: the key that the figures of the rows outside this one go by."""


class UnauditedRecord(TypedDict):
    """A group whose every case was left out."""

    group: GroupKey
    n: int
    is_unknown: bool


class OfGroup(TypedDict):
    model: str
    group: GroupKey


OfClass = TypedDict("OfClass", {"class": NotRequired[str | None]})


class Figure(TypedDict):
    value: float | None
    low: float | None
    high: float | None
    se: float | None
    n: int | None
    undefined: str | None
    k: NotRequired[int]
    """For an unweighted share, its numerator."""
    chance: NotRequired[float]


class MetricRecord(OfGroup, OfClass, Figure):
    metric: str
    fold: NotRequired[str | None]
    period: NotRequired[str]
    covers: NotRequired[list[str]]
    """For an average that leaves classes out, those that it covers."""
    against: NotRequired[GroupKey]
    """For an impact ratio, the group whose rate it is divided by."""
    median: NotRequired[float]
    """For the overall scoring rate, the score that is to be exceeded, to six digits."""
    is_heavy_tailed: NotRequired[bool]
    """A few cases carry so much of it that its interval cannot be relied on."""


class BaselineRecord(TypedDict):
    metric: str
    value: float | None
    selects: NotRequired[Literal["everyone", "nobody"]]
    """For the cost, which trivial rule is the cheaper."""


class Tested(TypedDict):
    """A difference whose p-value belongs to the report's one family of tests."""

    difference: float | None
    low: float | None
    high: float | None
    p_value: float | None
    p_adjusted: float | None
    verdict: Verdict | None


class GapRecord(OfGroup, OfClass, Tested):
    reference: GroupKey
    metric: str
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    undefined: str | None


class SameScoreRecord(OfGroup, Tested):
    """How much more often the outcome happens in a group than in the reference, at the same score."""

    reference: GroupKey
    scores: Literal["all", "lower", "upper"]
    rate: float
    reference_rate: float


class CompoundRecord(OfGroup, Tested):
    """An intersection against the rest of the parent that it exceeds least."""

    metric: str
    rests: list[MetricRecord]


class StratifiedRecord(OfGroup):
    """A gap again, among cases that share their group in another column."""

    reference: GroupKey
    metric: str
    within: str
    difference: float
    low: float
    high: float
    is_closed: NotRequired[bool]
    """Nearly all the group's cases have counterparts, and the strata's gaps are shown to be small in size."""
    lowest: NotRequired["StratumGap"]
    highest: NotRequired["StratumGap"]
    """The strata with the surest gap past the tolerance in each direction, if any has one."""


class StratumGap(TypedDict):
    stratum: str
    difference: float
    low: float
    high: float


class SweepRecord(OfGroup, OfClass):
    threshold: float
    tp: float | None
    fp: float | None
    fn: float | None
    tn: float | None
    selection_rate: float | None
    accuracy: NotRequired[float | None]
    precision: NotRequired[float | None]
    recall: NotRequired[float | None]
    fnr: NotRequired[float | None]
    fpr: NotRequired[float | None]
    cost: NotRequired[float | None]
    lift: NotRequired[float | None]
    net_benefit: NotRequired[float | None]
    net_benefit_of_all: NotRequired[float | None]
    impact_ratio: NotRequired[float | None]


class DistributionRecord(OfGroup):
    start: float
    end: float
    share: float
    negative_share: float | None
    positive_share: float | None


class ReliabilityRecord(OfGroup, OfClass, Figure):
    score: float
    """The bin's mean score; the figure is its observed rate."""


class CalibrationRecord(OfGroup, OfClass):
    mean_score: float
    observed: float
    p_value: float
    certain_and_wrong: int
    is_off: bool


class TradeoffRecord(TypedDict):
    model: str
    column: str
    threshold: float
    fpr_gap: float | None
    fnr_gap: NotRequired[float | None]
    keeps_value: bool


class OperatingPointRecord(TypedDict):
    model: str
    goal: str
    column: str | None
    threshold: float | None
    cross_fitted: bool
    selection_rate: float | None
    accuracy: float | None
    balanced_accuracy: float | None
    precision: float | None
    recall: float | None
    fnr: float | None
    fpr: float | None
    f1: float | None
    cost: NotRequired[float | None]
    fpr_gap: NotRequired[float | None]
    """Between the groups of `column`."""
    current_fpr_gap: NotRequired[float | None]
    fnr_gap: NotRequired[float | None]
    current_fnr_gap: NotRequired[float | None]
    worst_off: NotRequired[dict[str, Any]]
    """The group whose rate is now highest: its `group`, `metric`, `before` and `after`."""
    in_sample: dict[str, float | None]
    """The same metrics at this very threshold, on the audited cases."""
    pays: dict[str, Any] | None
    """The group whose error rate rises most: its `group`, `metric`, `before` and `after`."""


class ClosingRecord(TypedDict):
    """The best threshold at which a column's rates of one error lie within the tolerance, on the audited cases."""

    model: str
    column: str
    metric: str
    groups: int
    """How many have cases enough to count."""
    current_gap: float | None
    tolerance: Literal["difference", "ratio"]
    threshold: float
    gap: float
    ratio: float | None
    """The lowest rate over the highest."""
    figures: dict[str, float | None]
    is_useful: bool
    """Whether it beats selecting everyone and selecting nobody."""


class RecalibratedRecord(OfGroup):
    method: Literal["platt", "isotonic"]
    log_loss: float
    brier: float
    calibration_bias: float


class RecalibratedBinRecord(ReliabilityRecord):
    method: Literal["platt", "isotonic"]


class RecalibrationRecord(TypedDict):
    model: str
    method: Literal["platt", "isotonic"]
    fitted_on: Literal["folds", "train"]
    fitted_cases: int
    has_enough_cases: bool
    change: float
    """In held-out log loss: from the scores as they are, or for ranks from the base rate."""
    low: float | None
    high: float | None
    recommended: bool
    map: dict[str, Any]


class AgreementRecord(TypedDict):
    """How far the given decisions follow from the score. With a threshold, or the likeliest class, it is 1."""

    model: str
    value: float


class ConfusionRecord(TypedDict):
    model: str
    actual: str
    predicted: str
    n: int
    share: float
    """Of the actual class."""


class CellRecord(TypedDict):
    """Cases by their prediction, and by their `actual` value or their `error`."""

    model: str
    of: str
    predicted_start: float
    predicted_end: float
    start: float
    end: float
    n: int


class RangeRecord(OfGroup, Figure):
    predicted: float
    """The bin's mean prediction; the figure is its mean error."""


class ConcentrationRecord(TypedDict):
    """The `share` of a summed loss that `n` cases carry, and the metric among the `rest`."""

    model: str
    metric: str
    n: int
    weight_share: float
    share: float
    rest: float | None


class ComparisonRecord(OfGroup):
    against: str
    metric: str
    difference: float
    low: float | None
    high: float | None
    p_value: float
    p_adjusted: float
    is_real: bool


class FoldSummaryRecord(TypedDict):
    model: str
    metric: str
    folds: int
    mean: float
    sd: float | None
    least: float
    most: float


class Tables(DiagnosisTables, ForReview, QuestionTables, total=False):
    """What analyses add to. A table that does not apply is absent."""

    metrics: list[MetricRecord]
    baseline: list[BaselineRecord]
    gaps: list[GapRecord]
    widest_gaps: list[GapRecord]
    same_score: list[SameScoreRecord]
    compounding: list[CompoundRecord]
    stratified: list[StratifiedRecord]
    sweeps: list[SweepRecord]
    distributions: list[DistributionRecord]
    reliability: list[ReliabilityRecord]
    calibration: list[CalibrationRecord]
    tradeoffs: list[TradeoffRecord]
    operating_points: list[OperatingPointRecord]
    closing_points: list[ClosingRecord]
    unaudited_groups: list[UnauditedRecord]
    recalibration: list[RecalibrationRecord]
    recalibrated: list[RecalibratedRecord]
    recalibrated_reliability: list[RecalibratedBinRecord]
    agreement: list[AgreementRecord]
    confusion: list[ConfusionRecord]
    cells: list[CellRecord]
    along_range: list[RangeRecord]
    concentration: list[ConcentrationRecord]
    comparisons: list[ComparisonRecord]
    group_comparisons: list[ComparisonRecord]
    fold_summaries: list[FoldSummaryRecord]


class Results(Tables, ReviewTables):
    format: int
    task: str
    versions: dict[str, str]
    config: dict[str, Any]
    data: DataRecord
    left_out: list[LeftOutRecord]
    models: list[ModelRecord]
    definitions: list[DefinitionRecord]
    groupings: list[GroupingRecord]
    groups: list[GroupRecord]
    findings: list[Finding]
