"""Tests proposed slices on cases that the search never saw, and describes those that pass."""

import math
from dataclasses import dataclass

import numpy as np

from forwhom.analyses.figures import number
from forwhom.config.schema import Config
from forwhom.diagnosis.search import Cases, Slice
from forwhom.inference.estimates import Estimate, estimate_mean, estimate_share
from forwhom.inference.significance import holm, p_of_difference
from forwhom.metrics.record import Mean, Share
from forwhom.results.diagnosis import SliceRecord
from forwhom.tallies.mass import Flags, cross_tabulate, select

MOST_SHOWN = 5
TURNS = 2
"""Each half takes a turn at confirming, and the two share the chance of a false alarm."""


@dataclass(frozen=True)
class Judge:
    cases: Cases
    metric: Share | Mean
    config: Config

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

    def _estimate(self, rows: Flags) -> Estimate:
        if isinstance(self.metric, Share):
            table = cross_tabulate([self.cases.loss[rows]], (2,), select(self.cases.mass, rows))
            return estimate_share(self.metric, table, self.config.confidence)
        return estimate_mean(self.metric, self.cases.mean_of(self.cases.loss, rows), self.config.confidence)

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
        own, rest = map(self._estimate, sides)
        is_worse = own.value * self.config.tolerance.ratio > rest.value
        return p_of_difference(self.metric, own, rest) if is_worse else 1.0

    def _record(self, found: Slice, p_adjusted: float) -> SliceRecord:
        inside = self.cases.within(found)
        own, rest = self._estimate(inside), self._estimate(~inside)
        expected, is_foreseen = None, False
        if self.cases.expected is not None:
            expected, elsewhere = (
                self.cases.mean_of(self.cases.expected, rows).mean for rows in (inside, ~inside)
            )
            is_foreseen = expected - elsewhere > (own.value - rest.value) / 2
        record = SliceRecord(
            conditions=self.cases.conditions(found),
            metric=self.metric.key,
            share=own.n / (own.n + rest.n),
            value=own.value,
            low=number(max(own.low, 0)),
            high=number(own.high),
            n=round(own.n),
            rest=rest.value,
            rest_low=number(max(rest.low, 0)),
            rest_high=number(rest.high),
            p_adjusted=p_adjusted,
            expected=expected,
            is_foreseen=is_foreseen,
        )
        if number(own.k) is not None:
            record["k"] = round(own.k)
        return record
