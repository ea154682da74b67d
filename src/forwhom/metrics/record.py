"""What a metric is. Its class says how it is computed, and its traits where it applies and is shown."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from forwhom.immutable import immutable, immutable_with_keywords
from forwhom.metrics.curve import Curve
from forwhom.metrics.rows import Rows
from forwhom.results.records import Prominence, Topic
from forwhom.tallies.mass import Floats, ratio
from forwhom.tallies.tally import Tally

Formula = Callable[[Floats], Floats]


@immutable
class OverClasses:
    """A formula of sums over each class's or label's own table, [..., class, 2, 2]. Its gradient is then cheap."""

    terms: Callable[[Floats], list[Any]]
    combine: Callable[..., Floats]

    def __call__(self, classes: Floats) -> Floats:
        return self.combine(*(term.sum(-1) for term in self.terms(classes)))


Direction = Literal["higher", "lower", "zero", "one", "neither"]
Scale = Literal["count", "rate", "points", "index", "size", "signed", "ratio"]
"""A count; a share of cases; a difference of shares; an index up to 1; an error size; a signed error; a multiple."""
Feature = Literal[
    "binary",
    "selection",
    "multiclass",
    "multilabel",
    "regression",
    "selects",
    "scores",
    "probabilities",
    "costs",
    "threshold",
]
"""The task, and what the audit has. `selects` is a yes-or-no decision, and `threshold` a stated one below 1."""


def higher_is_worse(better: str, positive_is: str | None) -> bool:
    """For the person. A figure with no better direction is taken to rise with positive decisions."""
    return better == "lower" or (better == "neither" and positive_is == "harm")


@immutable_with_keywords
class Metric:
    key: str
    label: str
    definition: str
    needs: tuple[Feature, ...]
    better: Direction
    scale: Scale
    lowest: float = 0.0
    highest: float = 1.0
    undefined_when: str = "there are no cases"
    prominence: Prominence = "grid"
    topic: Topic | None = "performance"
    is_compared: bool = True
    """Its gaps between groups are tested."""
    is_compared_by_class: bool = False
    is_watched: bool = False
    """It is followed into intersections and strata."""
    is_on_request: bool = False
    """It applies only if `metrics` or a gate names it."""
    is_paired: bool = False
    """Models are compared on it."""
    retells: str | None = None
    """A metric that says the same, so that the two are one test and one finding."""
    in_percent: bool = False
    """It is shown as a percentage though it is no rate."""
    judged_as: Scale | None = None
    """The scale whose tolerance its gaps are held to, if not its own."""
    unit: float = 0.0
    """A signed gap matters as a share of this. Unset: of the typical error."""
    resolution: float = 0.0
    """A value this close to zero may be rounding alone."""


@immutable_with_keywords
class Exact(Metric):
    """It describes the data at hand, and so has no interval."""

    formula: Callable[[Tally], Floats] | None = None
    better: Direction = "neither"
    scale: Scale = "count"
    highest: float = np.inf
    prominence: Prominence = "detail"
    topic: Topic | None = None
    is_compared: bool = False


@immutable_with_keywords
class Share(Metric):
    """The cases in `part` as a share of those in `whole`."""

    part: Formula
    whole: Formula
    table: str = "confusion"
    scale: Scale = "rate"

    def formula(self, table: Floats) -> Floats:
        return ratio(self.part(table), self.whole(table))


@immutable_with_keywords
class ImpactRatio(Metric):
    """A group's rate over the highest in its column."""

    of: Share
    better: Direction = "higher"
    scale: Scale = "index"
    highest: float = np.inf
    undefined_when: str = "no named group with 2% of the cases ever gets the favourable result"
    prominence: Prominence = "detail"
    topic: Topic | None = None
    is_compared: bool = False


@immutable_with_keywords
class Composite(Metric):
    """Any other smooth function of a table of counts."""

    formula: Formula
    table: str = "confusion"
    scale: Scale = "index"


@immutable_with_keywords
class Average(Metric):
    """A binary metric, averaged over the classes where it is defined."""

    of: Metric
    by_size: bool
    better: Direction = "higher"
    scale: Scale = "index"


@immutable_with_keywords
class OfLabels(Metric):
    """A figure of each label's confusion matrix: averaged over the labels, or of their sum."""

    of: Share | Composite
    is_pooled: bool
    better: Direction = "higher"
    scale: Scale = "index"


@immutable_with_keywords
class AcrossGroups(Metric):
    """AUC between a group's cases of one outcome, and the cases of the other outcome outside the group."""

    outcome: int
    """Of the group's own cases."""
    better: Direction = "higher"
    scale: Scale = "index"
    is_compared_by_class: bool = True
    topic: Topic | None = None


@immutable_with_keywords
class Mean(Metric):
    """The mean of a per-row quantity."""

    per_row: Callable[[Rows], Floats]
    root_of: str | None = None
    """The key of the mean whose square root it is."""
    extremes: tuple[float, float] | None = None
    """Per-row values that a small sample may not have met, and that the interval must allow for."""
    obstacle: Callable[[Tally], list[str | None]] | None = None
    """Why it is undefined in each cell, if it is."""
    tail: str | None = None
    """For a figure with no bound: the key of the mean that tells whether a few rows carry it."""
    by_ratio: "Calibrated | None" = None
    """The same thing as a ratio, by which a gap in it is judged too."""
    better: Direction = "lower"
    scale: Scale = "size"
    highest: float = np.inf


@immutable_with_keywords
class OfDecisions(Mean):
    """A mean of what each decision gains or costs."""

    formula: Formula
    """The same from a confusion matrix, for other thresholds."""
    reads_prices: bool = False
    """The formula's matrix has two more rows, with the summed costs of each entry's cases."""


@immutable_with_keywords
class ColumnMean(Mean):
    """Of a column of the data, in which a row may have no value."""


@immutable_with_keywords
class OfRows(Metric):
    """A caller's function of the outcomes and the model's output, which no tally can give."""

    function: Callable[..., Any]
    takes: str
    scale: Scale = "size"
    lowest: float = -np.inf
    highest: float = np.inf
    undefined_when: str = "the function gives no number for these cases"


@immutable_with_keywords
class Explained(Metric):
    """One minus a mean loss over the variance of the truth."""

    loss: Mean
    better: Direction = "higher"
    scale: Scale = "index"
    lowest: float = -np.inf


@immutable_with_keywords
class Ranked(Metric):
    """A function of the outcomes in score order."""

    formula: Callable[[Curve], Floats]
    influence: Callable[[Curve], Floats]
    """The formula's derivative by each weight of the curve."""
    is_mean_over_positives: bool = False
    bias: Callable[[Floats, Floats], Floats] | None = None
    """How much too high it runs, from its value and each outcome's effective cases."""
    better: Direction = "higher"
    scale: Scale = "index"


@immutable_with_keywords
class Concordance(Ranked):
    """AUC, whose variance is taken from the exact ranks."""


@immutable_with_keywords
class Coefficient(Ranked):
    """Of a regression of the outcomes on the scores. Its curve has the scores, in any order."""

    fit: Callable[[Curve], tuple[Floats, Floats, Floats]]
    """The formula, the influence, and the variance were the regression's model true."""
    lowest: float = -np.inf
    highest: float = np.inf


@immutable_with_keywords
class CalibrationError(Ranked):
    """A distance from perfect calibration. Chance alone makes it positive."""

    edges: tuple[float, ...] | None = None
    """Fixed bin edges, for a metric that is defined on them."""
    better: Direction = "lower"


@immutable_with_keywords
class Calibrated(Metric):
    """How often an outcome happens, over how often the probabilities expect it."""

    outcome: int = 1
    better: Direction = "one"
    scale: Scale = "ratio"
    highest: float = np.inf
