"""`discover`: one half of the cases proposes slices, and only the other may confirm or describe them."""

import math
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from forwhom.analyses.figures import number
from forwhom.analyses.grouping import partitions
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset, Rows
from forwhom.diagnosis.conditions import read_dimension
from forwhom.diagnosis.search import Cases, Slice, propose
from forwhom.errors import AuditError, quoted
from forwhom.inference.estimates import Estimate, estimate_mean, estimate_share
from forwhom.inference.significance import holm, p_of_difference
from forwhom.metrics.record import Mean, Share
from forwhom.metrics.regression import MAE, PER_ROW
from forwhom.progress import stage
from forwhom.results.diagnosis import SliceRecord, SliceSearchRecord
from forwhom.results.records import Tables
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, cross_tabulate, ratio, select
from forwhom.text import folded

SEED = 0
MOST_COLUMNS = 30
FEWEST_SEARCHED = 10
MOST_SHOWN = 5

ERROR_RATE = Share(
    key="error_rate",
    label="Error rate",
    definition="The share of decisions that are wrong.",
    better="lower",
    part=itemgetter(1),
    whole=np.sum,
)


def discover(config: Config, dataset: Dataset) -> Tables:
    stage("Searching for slices")
    rows = dataset.models[0]
    metric, loss = _losses(rows)
    _check_columns(config)
    groups = {
        folded(name): codes
        for name, codes in dataset.groups.items()
        if not (codes.cut_unasked or config.groups[name].bins)
    }
    columns = {folded(name): column for name, column in dataset.searched.items()}
    dimensions = [read_dimension(column, groups.get(name), rows.mass) for name, column in columns.items()]
    in_small, neighbours = _withheld(dataset, config)
    everyone = Cases(dimensions, loss, rows.mass, _expected_errors(rows), neighbours)
    searched, confirming = _halves(everyone, ~in_small)
    smallest = max(config.min_group_size, FEWEST_SEARCHED)
    proposed = propose(searched, smallest, 1 / config.tolerance.ratio)
    search = SliceSearchRecord(
        metric=metric.key,
        searched_cases=searched.size,
        confirming_cases=confirming.size,
        withheld_cases=everyone.size - searched.size - confirming.size,
        proposed=len(proposed),
    )
    return Tables(slice_search=[search], slices=_Judge(confirming, metric, config).confirmed(proposed))


def _check_columns(config: Config) -> None:
    if len(config.discover) > MOST_COLUMNS:
        raise AuditError(
            f"`discover` names {len(config.discover)} columns, and the limit is {MOST_COLUMNS}. Name fewer."
        )
    for name in config.discover:
        if folded(name) == folded(config.label or ""):
            raise AuditError(
                f"`discover` holds {quoted(name)}, which is the `label`. Remove it: slices describe cases by "
                "what is known before the outcome."
            )


def _losses(rows: Rows) -> tuple[Share | Mean, Floats]:
    assert rows.truth is not None
    if rows.prediction is None:
        raise AuditError(
            f"`discover` looks for wrong decisions, and {quoted(rows.model['score'])} is a score with no "
            "threshold. Add `threshold`, or remove `discover`."
        )
    if rows.truth.dtype.kind == "f":
        return MAE, PER_ROW[MAE.key](rows.truth, rows.prediction - rows.truth)
    return ERROR_RATE, (rows.prediction != rows.truth).astype(np.float64)


def _expected_errors(rows: Rows) -> Floats | None:
    """The chance that the model itself gives each decision of being wrong."""
    if rows.score is None or rows.prediction is None or rows.model["score_is"] == "rank":
        return None
    if rows.score.ndim == 1:
        return np.where(rows.prediction, 1 - rows.score, rows.score)
    wrong: Floats = 1 - rows.score[np.arange(len(rows)), rows.prediction]
    return wrong


def _withheld(dataset: Dataset, config: Config) -> tuple[Flags, list[Integers]]:
    """The rows of groups too small to show, and for each intersection, the neighbours that hide them."""
    in_small, neighbours = np.zeros(len(dataset.models[0]), dtype=bool), []
    for split in partitions(dataset, config):
        small, hiding = (
            [code for code, group in split.groups.items() if group["withheld"] == why]
            for why in ("small", "neighbour")
        )
        if small:
            in_small |= np.isin(split.codes, small)
        if hiding:
            neighbours.append(np.where(np.isin(split.codes, hiding), split.codes.astype(np.intp) + 1, 0))
    return in_small, neighbours


def _halves(cases: Cases, usable: Flags) -> tuple[Cases, Cases]:
    """With `count`, a coin is tossed for each case, so a row can be in both halves."""
    random, mass = np.random.default_rng(SEED), cases.mass
    if mass is None:
        heads = np.zeros_like(usable)
        heads[usable] = random.permutation(np.arange(usable.sum()) % 2 == 0)
        return cases.take(heads), cases.take(usable & ~heads)
    counts = random.binomial(mass.cases.astype(np.int64), 0.5)
    weight = ratio(mass.weight, mass.cases) if mass.is_weighted else None
    first, second = (
        replace(cases, mass=Mass.of(half, weight)).take(usable & (half > 0))
        for half in (counts, mass.cases - counts)
    )
    return first, second


@dataclass(frozen=True)
class _Judge:
    cases: Cases
    metric: Share | Mean
    config: Config

    def confirmed(self, proposed: dict[Slice, float]) -> list[SliceRecord]:
        """The strongest first. Each must also stand out without those before it, or it only echoes them."""
        alpha, everyone = 1 - self.config.confidence, np.ones(len(self.cases.loss), dtype=bool)
        p_values = {found: self._p_value(found, everyone) for found in proposed}
        adjusted = dict(zip(proposed, holm(list(p_values.values())), strict=True))
        passed = [found for found in proposed if adjusted[found] <= alpha]
        passed.sort(key=lambda found: 2 * math.log(max(p_values[found], 1e-300)) - proposed[found])
        remaining, records = everyone, list[SliceRecord]()
        for found in passed:
            if not records or self._p_value(found, remaining) * len(proposed) <= alpha:
                records.append(self._record(found, adjusted[found]))
                remaining = remaining & ~self.cases.within(found)
        return records[:MOST_SHOWN]

    def _estimate(self, rows: Flags) -> Estimate:
        if isinstance(self.metric, Share):
            table = cross_tabulate([self.cases.loss[rows]], (2,), select(self.cases.mass, rows))
            return estimate_share(self.metric, table, self.config.confidence)
        return estimate_mean(self.metric, self.cases.mean_of(self.cases.loss, rows), self.config.confidence)

    def _may_be_shown(self, rows: Flags) -> bool:
        """It needs enough cases, and enough outside any one withheld cell, or it would stand in for that cell."""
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
