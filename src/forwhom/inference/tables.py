"""Estimates of the figures that a table of counts gives: rates, and smooth functions of it."""

import math
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval, student_factor, wilson
from forwhom.inference.variance import Design, DesignEffect, Influence, typical_weights
from forwhom.metrics.confusion import one_against_rest
from forwhom.metrics.record import Formula, Metric, OverClasses, Share
from forwhom.tallies.counts import Counts
from forwhom.tallies.mass import Floats, Integers, Mass, ratio

JEFFREYS_CASES = 2.0
"""Spread over a table: half a case in each entry of a two-by-two one."""
UNSEEN_CASES = 5.0
"""Likewise, when a rate's sides are given the weight of a typical case."""
FREEDOM_PER_CASE = (4.0, 2.0)
"""Without weights, and with them. Theory gives two, and without weights Wilson's interval allows for part of it."""
STEP = 1e-6


@cache
def indicators(metric: Share, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Which entries of the table are in the share's part, and which in its whole."""
    if shape[0] > 2:  # of many classes, a share can only tell right decisions from wrong ones
        part, whole = (np.where(np.eye(shape[0]), *one[0]) for one in indicators(metric, (2, 2)))
        return part, whole
    entries = np.eye(math.prod(shape)).reshape(-1, *shape)
    return metric.part(entries).reshape(shape), metric.whole(entries).reshape(shape)


def share_gradient(metric: Share, table: Floats) -> Floats:
    part, whole = indicators(metric, table.shape[1:])
    rate, total = (np.reshape(one(table), (-1, *[1] * part.ndim)) for one in (metric.formula, metric.whole))
    return ratio(part - rate * whole, total)


def gradient(formula: Formula, table: Floats) -> Floats:
    """By each entry of each cell's table, from a small step up."""
    own = table.shape[-2:] if isinstance(formula, OverClasses) else table.shape[1:]
    steps = STEP * np.maximum(table, table.mean(tuple(range(1, table.ndim)), keepdims=True) * 1e-3)
    entries = np.eye(math.prod(own)).reshape(-1, *[1] * (table.ndim - len(own)), *own)
    moved, at_start = table + entries * steps, formula(table)
    if isinstance(
        formula, OverClasses
    ):  # every class is moved at once, and each is combined with the others unmoved
        pairs = zip(formula.terms(table), formula.terms(moved), strict=True)
        changes = (
            formula.combine(*(old.sum(-1, keepdims=True) + (new - old) for old, new in pairs))
            - at_start[:, None]
        )
    else:
        changes = formula(moved) - at_start
    return ratio(np.moveaxis(changes, 0, -1).reshape(table.shape), steps)


def _is_of_classes(formula: Formula, table: Floats) -> bool:
    """Whether it reads each class of a confusion matrix against the rest. Labels have their own tables already."""
    return isinstance(formula, OverClasses) and table.ndim == 3


def _figure(formula: Formula, table: Floats) -> Floats:
    return formula(one_against_rest(table) if _is_of_classes(formula, table) else table)


def table_gradient(formula: Formula, table: Floats) -> Floats:
    if _is_of_classes(formula, table):
        return _through_classes(gradient(formula, one_against_rest(table)))
    return gradient(formula, table)


def _through_classes(by_class: Floats) -> Floats:
    """A gradient by each class's table against the rest, [cells, class, 2, 2], as one by the confusion matrix."""
    (neither, decided), (true, both) = np.moveaxis(by_class, [-2, -1], [0, 1])
    found = neither.sum(-1)[:, None, None] + (true - neither)[:, :, None] + (decided - neither)[:, None, :]
    diagonal = np.arange(by_class.shape[1])
    found[:, diagonal, diagonal] += both - true - decided + neither
    return found  # type: ignore[no-any-return]


def of_share(metric: Share, table: Counts, design: Design, overall: Mass | None = None) -> Estimates:
    """Wilson's interval. Under weights it is taken on the effective counts of the part and the rest, whose odds
    are then scaled back, so that an entry that was sampled thinly and came up empty keeps its room."""
    mass, whole = table.mass, table.mass.map(metric.whole)
    rate = metric.formula(mass.weight).clip(0, 1)
    influence = Influence.of_table(share_gradient(metric, mass.weight), table)
    seen = roomy = np.ones((2, len(rate)))
    if mass.is_weighted:
        seen, roomy = _side_weights(metric, mass, overall or mass.sum(0)[None])

    def bounds(inflation: Any, at: Integers) -> Interval:
        if not mass.is_weighted:
            return wilson(rate[at], whole.weight[at] / inflation, design.confidence)
        ends = []
        for end, part_weight, rest_weight in ((1, seen[0, at], roomy[1, at]), (2, roomy[0, at], seen[1, at])):
            part, rest = rate[at] / part_weight, (1 - rate[at]) / rest_weight
            limit = wilson(
                part / (part + rest), (part + rest) * whole.weight[at] / inflation, design.confidence
            )[end]
            ends.append(limit * part_weight / (limit * part_weight + (1 - limit) * rest_weight))
        return Interval(rate[at], *ends)

    return Estimates(
        rate,
        whole.cases,
        design.confidence,
        bounds,
        design.effect(influence),
        np.where(whole.cases > 0, np.sqrt(influence.variance), np.nan),
        "rates",
        (whole.weight / roomy).T,
        k=None if mass.is_weighted else metric.part(mass.cases),
        is_plain=table.by_bucket is None and not mass.is_weighted,
    )


def _side_weights(metric: Share, mass: Mass, overall: Mass) -> tuple[Floats, Floats]:
    """The typical weight of a case in the part and in the rest: as seen, and with room for what was not."""
    part, whole = indicators(metric, mass.cases.shape[1:])
    typical, entries = typical_weights(mass, overall), tuple(range(1, mass.cases.ndim))
    seen, roomy = [], []
    for side in (part, whole - part):
        own, prior = mass.map(partial(np.multiply, side)).sum(entries), side * UNSEEN_CASES / side.size
        roomy.append(
            (own.squares + (prior * typical**2).sum(entries)) / (own.weight + (prior * typical).sum(entries))
        )
        seen.append(np.where(own.cases > 0, ratio(own.squares, own.weight), roomy[-1]))
    return np.array(seen), np.array(roomy)


class Padded(NamedTuple):
    """A table, and the same with a little of a case added to every entry, which keeps the empty ones possible."""

    seen: Counts
    padded: Counts
    noise: Floats
    """One over each entry's effective cases: [cells, entries]."""

    @staticmethod
    def of(table: Counts, overall: Mass) -> "Padded":
        mass = table.mass
        typical = typical_weights(mass, overall) if mass.is_weighted else None
        mass = mass + Mass.of(JEFFREYS_CASES / mass.cases[:1].size, typical)
        return Padded(table, Counts(mass), 1 / np.maximum(mass.effective, 1).reshape(len(mass.cases), -1))


def of_smooth(metric: Metric, formula: Formula, tables: Padded, design: Design) -> Estimates:
    """Wilson's interval on the metric's range, at the size that the padded table's variance implies."""
    (table, padded, noise), span = tables, metric.highest - metric.lowest
    parts = np.square(table_gradient(formula, padded.mass.weight)).reshape(len(noise), -1)
    parts *= padded.mass.squares.reshape(parts.shape)
    variance = np.nan_to_num(parts.sum(1))
    # The variance is itself known only as well as the entries that carry it are filled (Satterthwaite).
    parts /= np.maximum(variance, 1e-300)[:, None]
    freedom = ratio(
        FREEDOM_PER_CASE[table.mass.is_weighted], np.einsum("ce,ce,ce->c", parts, parts, noise), np.inf
    )
    value, centre = (_figure(formula, one.mass.weight) for one in (table, padded))
    n, centre = table.mass.cases.reshape(len(value), -1).sum(1), (centre - metric.lowest) / span
    size = np.minimum(ratio(centre * (1 - centre) * span**2, variance, np.inf), 1e3 * n)
    size = size / student_factor(design.confidence, np.nan_to_num(freedom, nan=1e9))
    size = np.where(size > 1e-3, size, n)  # at a maximum, the derivative says nothing of the spread

    def bounds(inflation: Any, at: Integers) -> Interval:
        found = wilson(
            ((value[at] - metric.lowest) / span).clip(0, 1), size[at] / inflation, design.confidence
        )
        _, low, high = (metric.lowest + span * one for one in found)
        if metric.lowest < 0:
            # With a rare outcome, a positive correlation leans upwards as a rate does: about half as far.
            inner = (metric.lowest + span * centre[at]).clip(0.05, 0.95)
            cases = size[at] * ratio(inner * (1 - inner), centre[at] * (1 - centre[at]) * span**2, 1)
            as_rate = wilson(value[at].clip(0, 1), cases / inflation, design.confidence).high
            high = high + np.fmax(as_rate - high, 0) / 2 * (value[at] > 0)
        return Interval(value[at], low, high)

    effect = DesignEffect()
    if table.by_bucket is not None:
        effect = design.effect(Influence.of_table(table_gradient(formula, table.mass.weight), table))
    return Estimates(value, n, design.confidence, bounds, effect, np.sqrt(variance), size=n)
