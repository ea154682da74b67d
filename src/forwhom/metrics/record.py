"""What a metric is. Its class says how it is computed, and so which interval and test it gets."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

import numpy as np

from forwhom.metrics.curve import Curve
from forwhom.tallies.mass import Floats, Mass, ratio
from forwhom.tallies.moments import Moments
from forwhom.tallies.tally import Tally

Formula = Callable[[Floats], Floats]
Direction = Literal["higher", "lower", "zero", "one", "neither"]
Scale = Literal["count", "rate", "points", "index", "size", "signed", "ratio"]
"""A count; a share of cases; a difference of shares; an index up to 1; an error size; a signed error; a multiple."""


@dataclass(frozen=True, kw_only=True)
class Metric:
    key: str
    label: str
    definition: str
    better: Direction
    scale: Scale
    lowest: float = 0.0
    highest: float = 1.0
    undefined_when: str = "there are no cases"
    same_test_as: str | None = None
    """A metric that is a function of this one, so that a gap in both is one finding of chance, not two."""
    is_exact: bool = False
    """It describes the data at hand, and so has no interval."""
    resolution: float = 0.0
    """A value this close to zero may be rounding alone."""


@dataclass(frozen=True, kw_only=True)
class Count(Metric):
    formula: Callable[[Tally], float]
    better: Direction = "neither"
    scale: Scale = "count"
    is_exact: bool = True
    highest: float = np.inf


@dataclass(frozen=True, kw_only=True)
class Share(Metric):
    """The cases in `part` as a share of those in `whole`."""

    part: Formula
    whole: Formula
    reads: Callable[[Tally], Mass] = attrgetter("confusion")
    scale: Scale = "rate"

    def formula(self, table: Floats) -> Floats:
        return ratio(self.part(table), self.whole(table))


@dataclass(frozen=True, kw_only=True)
class Composite(Metric):
    """Any other function of a table of counts."""

    formula: Formula
    reads: Callable[[Tally], Mass] = attrgetter("confusion")
    scale: Scale = "index"


@dataclass(frozen=True, kw_only=True)
class Mean(Metric):
    """The mean of a per-row quantity."""

    reads: Callable[[Tally], Moments]
    extremes: tuple[float, float] | None = None
    """Per-row values that a small sample may not have met, and that the interval must allow for."""
    is_rooted: bool = False
    obstacle: Callable[[Tally], str | None] = lambda tally: None
    """Why it is undefined, if it is."""
    tail: Callable[[Tally], Moments] | None = None
    """For a figure with no bound: the per-row sizes that tell whether a few rows carry it."""
    by_ratio: "Calibrated | None" = None
    """The same thing as a ratio, by which a gap in it is judged too."""
    better: Direction = "lower"
    scale: Scale = "size"
    highest: float = np.inf


@dataclass(frozen=True, kw_only=True)
class Calibrated(Metric):
    """How often an outcome happens, over how often the probabilities expect it."""

    outcome: int = 1
    better: Direction = "one"
    scale: Scale = "ratio"
    highest: float = np.inf


@dataclass(frozen=True, kw_only=True)
class Ranked(Metric):
    """A function of the outcomes in score order."""

    formula: Callable[[Curve], Floats]
    is_mean_over_positives: bool = False
    better: Direction = "higher"
    scale: Scale = "index"


@dataclass(frozen=True, kw_only=True)
class Concordance(Ranked):
    """AUC, whose variance has a closed form."""


@dataclass(frozen=True, kw_only=True)
class Misfit(Ranked):
    """A distance from perfect calibration. Chance alone makes it positive."""

    edges: tuple[float, ...] | None = None
    """Fixed bin edges, for a metric that is defined on them."""
    better: Direction = "lower"


@dataclass(frozen=True, kw_only=True)
class Explained(Metric):
    """One minus a ratio of two means. `reads` gives each row's pull on the ratio's logarithm."""

    formula: Callable[[Tally], float]
    reads: Callable[[Tally], Moments]
    better: Direction = "higher"
    scale: Scale = "index"
    lowest: float = -np.inf


@dataclass(frozen=True, kw_only=True)
class Average(Metric):
    """A binary metric, averaged over the classes where it is defined."""

    of: Metric
    by_size: bool
    better: Direction = "higher"
    scale: Scale = "index"
