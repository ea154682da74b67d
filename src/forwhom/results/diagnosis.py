"""The tables of model selection, slices and likely causes."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict


class FitRecord(TypedDict):
    """How the audited model was chosen. Its errors are in `metric`, among the training cases."""

    estimator: str
    metric: Literal["brier", "mse"]
    folds: int
    cases: int
    audited_on: Literal["rest", "folds"]
    agreeing_folds: int | None
    """Under nested cross-validation, the outer folds that made the same choice."""
    converged: bool
    baseline_error: float
    """Of always predicting the mean."""
    half_error: float
    """The choice's validation error when it learns from half as many cases."""
    more_cases_help: Literal["likely", "unclear", "unlikely"]
    noise_floor: float | None
    """The error among cases with identical features, where most cases have such a twin."""


class CandidateRecord(TypedDict):
    settings: dict[str, float | None]
    training_error: float
    validation_error: float
    se: float
    """Of the validation error, from its spread over the folds."""
    verdict: Literal["chosen", "close", "underfits", "overfits"]


class FeatureRecord(TypedDict):
    column: str
    categories: int | None
    """None for a quantity."""
    missing: int
    """Training cases with no value."""


class Condition(TypedDict):
    """A column has `value`, or else lies from `start` up to, but not at, `end`."""

    column: str
    value: str | None
    start: float | None
    end: float | None


class SliceRecord(TypedDict):
    """A slice against all other cases. Every figure comes from the confirming half."""

    conditions: list[Condition]
    metric: str
    share: float
    value: float
    low: float | None
    high: float | None
    n: int
    k: NotRequired[int]
    rest: float
    rest_low: float | None
    rest_high: float | None
    p_adjusted: float
    expected: float | None
    """The error rate that the model's own probabilities imply."""
    is_foreseen: bool
    """Whether those probabilities account for most of the excess."""


class SliceSearchRecord(TypedDict):
    metric: str
    searched_cases: int
    confirming_cases: int
    withheld_cases: int
    """In groups too small to show, and so in neither half."""
    proposed: int
    sampled_from: NotRequired[int]
    """The cases that the searched ones were drawn from, if they are a sample."""


class ImbalanceRecord(TypedDict):
    rarest: str
    cases: int
    share: float


Split = Literal["fit", "where", "recalibrate"]
"""The config key that parts the audited rows from training rows."""


class SharedClustersRecord(TypedDict):
    column: str
    split: Split
    share: float
    """Of the rows offered for audit, those whose cluster has training rows too."""


class DiagnosisTables(TypedDict, total=False):
    fit: list[FitRecord]
    fit_candidates: list[CandidateRecord]
    fit_features: list[FeatureRecord]
    slice_search: list[SliceSearchRecord]
    slices: list[SliceRecord]
    imbalance: list[ImbalanceRecord]
    shared_clusters: list[SharedClustersRecord]


def candidates_along(name: str, chosen: dict[str, Any], tried: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those that differ from the choice in one parameter alone, from simple to flexible."""
    return [one for one in tried if one["settings"] | {name: chosen["settings"][name]} == chosen["settings"]]
