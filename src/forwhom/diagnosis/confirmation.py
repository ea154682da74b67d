"""Tests proposed slices on cases that the search never saw, and describes those that pass."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forwhom.config.schema import Config
from forwhom.diagnosis.search import Cases, Slice
from forwhom.inference.contrast import contrast
from forwhom.inference.estimates import Estimates
from forwhom.inference.means import of_mean
from forwhom.inference.significance import holm
from forwhom.inference.tables import of_share
from forwhom.inference.variance import Design
from forwhom.metrics.record import Mean, Share
from forwhom.results.diagnosis import SliceRecord
from forwhom.results.packing import numbers
from forwhom.tallies.counts import Counts, Placement
from forwhom.tallies.mass import Flags, select
from forwhom.tallies.moments import Moments

MOST_SHOWN = 5
TURNS = 2
"""Each half takes a turn at confirming, and the two share the chance of a false alarm."""


@dataclass(frozen=True)
class Judge:
    cases: Cases
    metric: Share | Mean
    config: Config
    design: Design
    buckets: int

    def confirmed(self, proposed: dict[Slice, float]) -> tuple[list[SliceRecord], float]:
        """The slices that pass, strongest first, and the first one's strength over both halves."""
        alpha, everyone = (1 - self.config.confidence) / TURNS, np.ones(len(self.cases.loss), dtype=bool)
        p_values = {found: self._p_value(found, everyone) for found in proposed}
        adjusted = dict(zip(proposed, holm(list(p_values.values())), strict=True))
        strengths = {
            found: score - 2 * math.log(max(p_values[found], 1e-300))
            for found, score in proposed.items()
            if adjusted[found] <= alpha
        }
        remaining, records = everyone, list[SliceRecord]()
        for found in sorted(strengths, key=lambda found: -strengths[found]):
            # It must also stand out without the stronger ones, or it only echoes them.
            if not records or self._p_value(found, remaining) * len(proposed) <= alpha:
                records.append(self._record(found, adjusted[found] * TURNS))
                remaining = remaining & ~self.cases.within(found)
        return records[:MOST_SHOWN], max(strengths.values(), default=0)

    def _estimates(self, inside: Flags, among: Flags) -> Estimates:
        """Of the slice, and then of the rest."""
        return self._of_cells(self.cases.placed(inside, among, self.buckets), [2, 1], self._correlation)

    def _of_cells(self, rows: Placement, cells: list[int], correlation: Any) -> Estimates:
        if isinstance(self.metric, Share):
            table = Counts.of([self.cases.loss], (2,), rows)[cells]
            return of_share(self.metric, table, self.design, None, correlation)
        return of_mean(Moments.of(self.cases.loss, rows)[cells], self.design, None, correlation)

    @cached_property
    def _correlation(self) -> Any:
        """Within clusters. A slice of a few people cannot tell it from its own rows."""
        everyone = np.ones(len(self.cases.loss), dtype=bool)
        return self._of_cells(
            self.cases.placed(everyone, everyone, self.buckets), [2], None
        ).effect.correlation

    def _may_be_shown(self, rows: Flags) -> bool:
        """It needs enough cases outside any one withheld cell, or it would stand in for that cell."""
        mass = select(self.cases.mass, rows)
        counts = None if mass is None else mass.cases
        hidden = (np.bincount(cells[rows], counts)[1:].max(initial=0) for cells in self.cases.withheld)
        size = np.count_nonzero(rows) if counts is None else counts.sum()
        return bool(size - max(hidden, default=0) >= self.config.min_group_size)

    def _p_value(self, found: Slice, among: Flags) -> float:
        """One, unless both sides may be shown, and the slice is worse beyond the tolerance."""
        inside = self.cases.within(found) & among
        sides = inside, among & ~inside
        if not all(map(self._may_be_shown, sides)):
            return 1.0
        estimates = self._estimates(inside, among)
        is_worse = estimates.value[0] * self.config.tolerance.ratio > estimates.value[1]
        return float(contrast(estimates[:1], estimates[1:]).p_value[0]) if is_worse else 1.0

    def _record(self, found: Slice, p_adjusted: float) -> SliceRecord:
        inside = self.cases.within(found)
        estimates = self._estimates(inside, np.ones_like(inside))
        (own, rest), (low, rest_low), (high, rest_high) = map(numbers, np.maximum(estimates.interval, 0))
        expected, is_foreseen = None, False
        if self.cases.expected is not None:
            _, elsewhere, expected = Moments.of(
                self.cases.expected, self.cases.placed(inside, np.ones_like(inside))
            ).mean.tolist()
            is_foreseen = expected - elsewhere > (own - rest) / 2
        record = SliceRecord(
            conditions=self.cases.conditions(found),
            metric=self.metric.key,
            share=float(estimates.n[0] / estimates.n.sum()),
            value=own,
            low=low,
            high=high,
            n=round(estimates.n[0]),
            rest=rest,
            rest_low=rest_low,
            rest_high=rest_high,
            p_adjusted=p_adjusted,
            expected=expected,
            is_foreseen=is_foreseen,
        )
        if estimates.k is not None:
            record["k"] = round(estimates.k[0])
        return record
