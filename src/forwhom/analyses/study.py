"""What the analyses see of one model: its tallies and estimates, by group. Withheld groups are not in it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import sub

import numpy as np

from forwhom.analyses.withholding import SMALLISH
from forwhom.config.schema import Config
from forwhom.inference.estimates import Estimate, estimate_all
from forwhom.metrics.confusion import Cost
from forwhom.metrics.record import Metric, Share
from forwhom.results.records import GroupKey, GroupRecord, ModelRecord, OfGroup, Tables
from forwhom.tallies.mass import Floats, Mass, stacked
from forwhom.tallies.tally import Tally

FEW_CASES = 30
"""Below this, a rate's interval is about a third of the scale wide."""


@dataclass(frozen=True)
class Scorecard:
    """The metrics that apply to one model."""

    metrics: tuple[Metric, ...]
    compared: tuple[Metric, ...]
    """Those whose gaps are tested."""
    watched: tuple[Metric, ...]
    """The few that are followed into intersections and strata."""
    impact: Mapping[Metric, Share] = field(default_factory=dict)
    """Each impact ratio, with the favourable rate that it compares."""
    baseline: Callable[[], Tally] | None = None
    """Tallies a trivial model on the same rows."""
    cost: Cost | None = None
    """What errors cost. A score has a cost at every threshold, even when none is configured."""
    per_class: "Scorecard | None" = None
    typical_error: float = 0.0
    median: float | None = None
    """What the scoring rate counts scores above."""


@dataclass(frozen=True)
class Group:
    key: GroupKey
    tally: Tally
    estimates: Mapping[str, Estimate]
    class_estimates: Sequence[Mapping[str, Estimate]] = ()
    is_named: bool = True


def measured(key: GroupKey, tally: Tally, scorecard: Scorecard, confidence: float) -> Group:
    class_metrics = scorecard.per_class.metrics if scorecard.per_class else ()
    by_class = [estimate_all(class_metrics, one, confidence) for one in tally.classes]
    return Group(key, tally, estimate_all(scorecard.metrics, tally, confidence, by_class), by_class)


@dataclass(frozen=True)
class Grouping:
    """The groups of one column, or of two crossed."""

    columns: tuple[str, ...]
    groups: list[Group]
    withheld: list[GroupRecord]
    reference: Group | None
    neighbours: Sequence[Tally] = ()
    """Of the named groups that are withheld to hide others. No figure of theirs may reach the results."""

    @property
    def pairs(self) -> list[tuple[Group, Group]]:
        """Each other group, with the reference."""
        return [
            (group, self.reference) for group in self.groups if self.reference and group is not self.reference
        ]


@dataclass(frozen=True)
class CrossTable:
    """The table that the watched rates read, by two columns: [first's groups, second's groups, 2, 2]."""

    names: list[str]
    strata: list[str]
    """The first column's groups, and the second's."""
    counts: Mass


@dataclass(frozen=True)
class Study:
    config: Config
    model: ModelRecord
    scorecard: Scorecard
    overall: Group
    groupings: list[Grouping]
    thresholds: Sequence[Floats]
    """Those that the sweeps visit: the model's own, then each class's."""
    shared_edges: Floats | None
    """Where scores were binned: edges, spread through all of them, that every group's bins have."""
    cross_tables: Mapping[tuple[str, str], CrossTable]
    training: Tally | None
    folds: Mapping[str, Group]

    @property
    def single_columns(self) -> list[Grouping]:
        return [grouping for grouping in self.groupings if len(grouping.columns) == 1]

    @property
    def overall_and_groups(self) -> list[Group]:
        """All rows, then every single-column group. Intersections get no curves."""
        return [self.overall, *(group for grouping in self.single_columns for group in grouping.groups)]

    def is_smallish(self, group: Group) -> bool:
        """Its counts between thresholds, or in fine bins, would be those of single people."""
        return bool(group.key) and group.tally.size < SMALLISH * self.config.min_group_size

    def with_sweeps(self, grouping: Grouping) -> list[Group]:
        return [group for group in grouping.groups if not self.is_smallish(group)]

    def spanning_edges(self, count: int) -> Floats:
        """About `count` edges through all the scores, at which each group's counts are exact."""
        edges = self.overall.tally.scores.spanning_edges(count)
        if self.shared_edges is None:
            return edges
        return np.unique(
            self.shared_edges.take(np.searchsorted(self.shared_edges, edges, "right") - 1, mode="clip")
        )

    def histograms(self, groups: list[Group], edges: Floats) -> Mass:
        """The scores of the cases outside the groups, then of each group: [1 + groups, 2, bins]."""
        own = [group.tally.scores.histogram(edges) for group in groups]
        rest = reduce(sub, own, self.overall.tally.scores.histogram(edges))
        return stacked([rest.map(lambda layer: layer * (rest.cases > 0.5)), *own])  # no rounding residue

    def about(self, group: Group) -> OfGroup:
        return OfGroup(model=self.model["model"], group=group.key)


Analysis = Callable[[Study], Tables]
