"""What the analyses see of one model: its tallies and estimates along each axis."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from forwhom.config.schema import Config
from forwhom.engine.axes import Axis
from forwhom.engine.passes import Passes
from forwhom.engine.withholding import SMALLISH
from forwhom.immutable import immutable
from forwhom.inference.estimates import Estimates
from forwhom.inference.estimators import Measured
from forwhom.inference.variance import Design
from forwhom.metrics.record import AcrossGroups, Exact, ImpactRatio, Metric, OfDecisions
from forwhom.results.records import ModelRecord, Tables
from forwhom.tallies.mass import Flags, Floats
from forwhom.tallies.tally import Tally

FEW_CASES = 30
"""Below this, a rate's interval is about a third of the scale wide."""


@immutable
class Scorecard:
    """The metrics that apply to one model."""

    listed: Sequence[Metric]
    per_class: Sequence[Metric] = ()
    cost: OfDecisions | None = None
    """A score has a cost at every threshold, even when none is configured."""

    across: Sequence[AcrossGroups] = ()
    """Of single columns' groups alone: the model's, or with several labels each one's."""

    @property
    def metrics(self) -> list[Metric]:
        return of_one_cell(self.listed)

    @property
    def compared(self) -> list[Metric]:
        return [metric for metric in (*self.metrics, *self.across) if metric.is_compared]

    @property
    def watched(self) -> list[Metric]:
        """Without outcomes, the first rate."""
        return [metric for metric in self.metrics if metric.is_watched] or [
            one for one in self.compared if one.scale == "rate"
        ][:1]

    @property
    def impact(self) -> list[ImpactRatio]:
        return [metric for metric in self.listed if isinstance(metric, ImpactRatio)]


def of_one_cell(metrics: Sequence[Metric]) -> list[Metric]:
    """Those that a cell's own tally gives."""
    return [
        one
        for one in metrics
        if not isinstance(one, ImpactRatio | AcrossGroups)
        and not (isinstance(one, Exact) and not one.formula)
    ]


@immutable
class Breakdown:
    """The shown levels of an axis."""

    axis: Axis
    measured: Measured
    abouts: list[dict[str, Any]]
    """The fields that say whom each cell's records are about."""
    with_neighbours: Tally
    """Its cells, and then those of the withheld neighbours. No figure of theirs may reach the results."""
    by_class: "Breakdown | None" = None
    """Each class against the rest: all the levels for the first, then for the second."""

    @property
    def tally(self) -> Tally:
        return self.measured.tally

    @property
    def estimates(self) -> Mapping[str, Estimates]:
        return self.measured.estimates


@immutable
class Study:
    config: Config
    model: ModelRecord
    scorecard: Scorecard
    design: Design
    axes: Sequence[Axis]
    breakdowns: list[Breakdown]
    """All rows first. An axis with no level to show has none."""
    strata: list[tuple[Axis, Tally]]
    thresholds: Callable[[int], Floats]
    """Those that the sweeps visit: at 0 the model's own, and then each class's."""
    shared_edges: Floats | None
    binning_error: float
    passes: Passes
    """Over this model's rows."""

    @property
    def overall(self) -> Breakdown:
        return self.breakdowns[0]

    @property
    def groupings(self) -> list[Breakdown]:
        return [one for one in self.breakdowns if one.axis.role == "group"]

    @property
    def single_columns(self) -> list[Breakdown]:
        return [one for one in self.groupings if len(one.axis.factors) == 1]

    @property
    def overall_and_groups(self) -> list[Breakdown]:
        """Intersections get no curves."""
        return [self.overall, *self.single_columns]

    @property
    def typical_error(self) -> float:
        return float(self.overall.estimates["mae"].value[0]) if "mae" in self.overall.estimates else 0.0

    def is_smallish(self, breakdown: Breakdown) -> Flags:
        """Its counts between thresholds, or in fine bins, would be those of single people."""
        return (breakdown.tally.sizes < SMALLISH * self.config.min_group_size) & (
            breakdown.axis.role == "group"
        )

    def fewest_in_bin(self, breakdown: Breakdown) -> Any:
        return self.is_smallish(breakdown) * self.config.min_group_size

    def spanning_edges(self, count: int) -> Floats:
        """About `count` edges through all the scores, at which each cell's counts are exact."""
        edges = self.overall.tally.scores[0].shared_edges(count)
        if self.shared_edges is None:
            return edges
        return np.unique(
            self.shared_edges.take(np.searchsorted(self.shared_edges, edges, "right") - 1, mode="clip")
        )


Analysis = Callable[[Study], Tables]
