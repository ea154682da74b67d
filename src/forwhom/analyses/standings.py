"""All the models in order, with each one's widest gap, and whether a rival narrows the audited model's."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from forwhom.analyses.figures import number
from forwhom.engine.study import Study
from forwhom.inference.contrast import contrast
from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval
from forwhom.metrics.record import Metric
from forwhom.results.review import Narrowing, Standing, WidestGap


class _Gap(NamedTuple):
    """Between two cells of a breakdown."""

    at: int
    metric: str
    cells: tuple[int, int]
    candidates: int
    """How many pairs it was chosen among."""


def standings(
    studies: Sequence[Study],
    metrics: Sequence[Metric],
    differences: Mapping[tuple[int, int], Mapping[Any, Estimates]],
) -> list[Standing]:
    """By the first measure that all share: the cost, where there is one."""
    shared = [
        one
        for one in sorted(metrics, key=lambda one: one.key != "cost")
        if one.better in ("higher", "lower")
        and all(
            one.key in study.overall.estimates and study.overall.estimates[one.key].is_defined[0]
            for study in studies
        )
    ]
    watched = [one.key for one in studies[0].scorecard.watched]
    if not watched and "auc" in studies[0].overall.estimates:
        watched = ["auc"]
    gaps = [_widest(study, watched) for study in studies]
    found = []
    for rival, (study, gap) in enumerate(zip(studies, gaps, strict=True)):
        record = Standing(model=study.model["model"], metric=shared[0].key if shared else None, rank=None)
        if gap:
            record["widest_gap"] = _described(study, gap)
        own = gaps[0] and differences.get((gaps[0].at, rival), {}).get((gaps[0].metric, None))
        if gaps[0] and own and own[list(gaps[0].cells)].is_defined.all():
            record["on_audited_gap"] = _narrowing(studies, rival, gaps[0], own)
        found.append(record)
    if shared:
        losses = np.array([study.overall.estimates[shared[0].key].value[0] for study in studies])
        losses *= -1 if shared[0].better == "higher" else 1
        for record, loss in zip(found, losses, strict=True):
            record["rank"] = 1 + int(((losses < loss) & ~np.isclose(losses, loss, 1e-9, 0)).sum())
    return sorted(found, key=lambda one: one["rank"] or 0)


def _widest(study: Study, metrics: Sequence[str]) -> _Gap | None:
    """The pair of named groups whose intervals lie furthest apart, so that a small group's noise does not lead."""
    best, candidates = None, 0
    for at, breakdown in enumerate(study.breakdowns):
        if breakdown.axis.role != "group" or len(breakdown.axis.factors) > 1:
            continue
        for key in filter(breakdown.estimates.__contains__, metrics):
            estimates = breakdown.estimates[key]
            cells = np.flatnonzero(estimates.is_defined & breakdown.axis.is_named)
            if len(cells) < 2:
                continue
            candidates += len(cells) * (len(cells) - 1) // 2
            value, low, high = (one[cells] for one in estimates.interval)
            apart = np.nan_to_num(low[:, None] - high, nan=-np.inf)
            apart[(value[:, None] < value) | np.eye(len(cells), dtype=bool)] = np.nan
            first, second = np.unravel_index(np.nanargmax(apart), apart.shape)
            if best is None or apart[first, second] > best[0]:
                best = apart[first, second], at, key, (int(cells[first]), int(cells[second]))
    return best and _Gap(*best[1:], candidates)


def _between(estimates: Estimates, gap: _Gap) -> Any:
    return contrast(*(estimates[[cell]] for cell in gap.cells))


def _interval(study: Study, gap: _Gap) -> Interval:
    found = _between(study.breakdowns[gap.at].estimates[gap.metric], gap)
    return Interval(*(float(one[0]) for one in found.difference))


def _described(study: Study, gap: _Gap) -> WidestGap:
    (value, low, high), keys = _interval(study, gap), study.breakdowns[gap.at].axis.keys
    return WidestGap(
        metric=gap.metric,
        group=keys[gap.cells[0]],
        reference=keys[gap.cells[1]],
        difference=value,
        low=number(low),
        high=number(high),
    )


def _narrowing(studies: Sequence[Study], rival: int, gap: _Gap, differences: Estimates) -> Narrowing:
    """The audited model's gap was chosen for being wide, so the test allows for every pair and every rival."""
    audited, own, change = (
        _interval(studies[0], gap),
        _interval(studies[rival], gap),
        _between(differences, gap),
    )
    adjusted = min(float(change.p_value[0]) * gap.candidates * (len(studies) - 1), 1.0)
    value, low, high = (float(one[0]) for one in change.difference)
    found = Narrowing(
        gap=own.value,
        difference=value,
        low=number(low),
        high=number(high),
        p_adjusted=adjusted,
        verdict="unclear",
    )
    if adjusted <= 1 - studies[0].config.confidence:
        # Which is the larger in size follows from their difference only if their sum is surely positive.
        if own.low + audited.low > 0:
            found["verdict"] = "larger" if value > 0 else "smaller"
        elif own.high < 0 < audited.low:
            found["verdict"] = "reversed"
    return found
