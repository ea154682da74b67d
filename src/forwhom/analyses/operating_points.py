"""The thresholds that serve other goals, with figures from cases that played no part in choosing them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from forwhom.analyses.figures import number, numbers
from forwhom.analyses.study import FEW_CASES, Group, Grouping, Study
from forwhom.analyses.sweeps import swept
from forwhom.analyses.thresholds import break_even
from forwhom.inference.resampling import generator, in_folds
from forwhom.metrics import confusion
from forwhom.metrics.confusion import ACCURACY, BALANCED_ACCURACY, F1, FNR, FPR
from forwhom.metrics.record import Share
from forwhom.results.records import ClosingRecord, OperatingPointRecord, Tables
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, ratio
from forwhom.tallies.scores import confusions

FOLDS = 5
MOST_REPEATS = 10
VALUE_KEPT = 0.9
TIE = 1e-12
HARMFUL_ERRORS = {"harm": (FPR,), "benefit": (FNR,), None: (FPR, FNR)}
REPORTED = (
    confusion.SELECTION_RATE,
    ACCURACY,
    BALANCED_ACCURACY,
    confusion.PRECISION,
    confusion.RECALL,
    FNR,
    FPR,
    F1,
)

Merit = Callable[[Floats], Floats]
"""Scores each threshold from tables shaped [..., parts, thresholds, 2, 2]. The first part is all cases."""


def operating_points(study: Study) -> Tables:
    if not study.model["score_is"] or study.overall.tally.outcomes.cases.min() == 0:
        return {}
    thresholds = study.thresholds[0]
    everyone = [group for grouping in study.single_columns for group in study.with_sweeps(grouping)]
    merits: dict[str, Merit] = {"max_accuracy": _overall(ACCURACY.formula), "max_f1": _overall(F1.formula)}
    if study.scorecard.cost:
        merits["min_cost"] = partial(_worth, study)
    points = [
        _point(study, goal, *_cross_fitted(study, [], thresholds, merit), everyone)
        for goal, merit in merits.items()
    ]
    if (cut := break_even(study.model, study.config)) is not None:
        points.append(_point(study, "break_even", cut, swept(study.overall, np.array([cut])), everyone))
        points[-1]["cross_fitted"] = False

    tradeoffs: list[Any] = []
    closing = []
    for grouping in study.single_columns:
        gaps = {}
        for error in (FPR, FNR):
            if len(groups := _judged(study, grouping, error)) > 1:
                tables = np.stack([swept(group, thresholds) for group in [study.overall, *groups]])
                gaps[f"{error.key}_gap"] = numbers(_gap(error, tables))
                points += filter(None, [_evenest(study, error, groups, tables)])
                closing.append(_closing(study, error, groups, tables))
        keeps = _keeps_value(study, swept(study.overall, thresholds)[None]).tolist()
        tradeoffs += [
            {"model": study.model["model"], "column": grouping.columns[0], "threshold": threshold}
            | {"fpr_gap": None, **{key: gap[at] for key, gap in gaps.items()}, "keeps_value": keeps[at]}
            for at, threshold in enumerate(thresholds.tolist() if gaps else [])
        ]
    return {"operating_points": points, "tradeoffs": tradeoffs, "closing_points": closing}


def _overall(formula: Callable[[Floats], Floats]) -> Merit:
    return lambda tables: formula(tables[..., 0, :, :, :])


def _worth(study: Study, tables: Floats) -> Floats:
    """The lead over the better of selecting everyone and nobody: in cost if there is one, else in balanced accuracy."""
    cost = study.scorecard.cost
    value = _overall((lambda own: -cost.formula(own) / cost.highest) if cost else BALANCED_ACCURACY.formula)(
        tables
    )
    return np.nan_to_num(value - np.maximum(value[..., :1], value[..., -1:]))


def _keeps_value(study: Study, tables: Floats) -> Flags:
    worth = _worth(study, tables)
    keeps: Flags = (worth > TIE) & (worth >= VALUE_KEPT * worth.max(-1, keepdims=True) - TIE)
    return keeps


def _judged(study: Study, grouping: Grouping, error: Share) -> list[Group]:
    """The groups whose rates set the gap. Thin ones count only if there are no others."""
    cases = {id(one): one.tally.outcomes.cases[int(error is FNR)] for one in study.with_sweeps(grouping)}
    named = [group for group in grouping.groups if group.is_named and cases.get(id(group))]
    solid = [group for group in named if cases[id(group)] >= FEW_CASES]
    return solid if len(solid) > 1 else named


def _gap(error: Share, tables: Floats) -> Floats:
    rates = error.formula(tables[..., 1:, :, :, :])
    gap: Floats = np.fmax.reduce(rates, -2) - np.fmin.reduce(rates, -2)
    return gap


def _current_gap(study: Study, error: Share, groups: list[Group]) -> float | None:
    return (
        float(np.ptp([one.estimates[error.key].value for one in groups]))
        if study.model["decided_by"]
        else None
    )


def _evenest(study: Study, error: Share, groups: list[Group], tables: Floats) -> OperatingPointRecord | None:
    """None unless a useful threshold leaves the gap no wider than it is, both here and on new cases."""

    def evenness(parts: Floats) -> Floats:
        gaps = np.where(_keeps_value(study, parts), np.nan_to_num(_gap(error, parts)), np.inf)
        return np.where(gaps <= gaps.min(-1, keepdims=True) + TIE, _worth(study, parts), -np.inf)

    threshold, held_out = _cross_fitted(study, groups, study.thresholds[0], evenness)
    at, now = int(np.searchsorted(study.thresholds[0], threshold)), _current_gap(study, error, groups)
    gap = float(_gap(error, held_out[:, None])[0])
    if not _keeps_value(study, tables)[at] or (
        now is not None and max(gap, _gap(error, tables)[at]) > now + TIE
    ):
        return None
    point: Any = _point(study, f"min_{error.key}_gap", threshold, held_out, groups)
    (point["column"],), point[f"{error.key}_gap"] = groups[0].key, number(gap)
    if now is not None:
        point[f"current_{error.key}_gap"] = now
        point["worst_off"] = _change(
            max(groups, key=lambda one: one.estimates[error.key].value), error, threshold
        )
    return point  # type: ignore[no-any-return]


def _closing(study: Study, error: Share, groups: list[Group], tables: Floats) -> ClosingRecord:
    """There always is one, since selecting everyone closes any gap."""
    rates, tolerance, now = (
        error.formula(tables[1:]),
        study.config.tolerance,
        _current_gap(study, error, groups),
    )
    gaps, ratios = _gap(error, tables), ratio(rates.min(0), rates.max(0), empty=1)
    by_ratio = now is not None and now <= tolerance.difference + TIE
    is_within = (gaps <= tolerance.difference + TIE) & (ratios >= tolerance.ratio * by_ratio - TIE)
    worth = _worth(study, tables)
    at = int(_best(np.where(is_within, worth, -np.inf)))
    return ClosingRecord(
        model=study.model["model"],
        column=next(iter(groups[0].key)),
        metric=error.key,
        groups=len(groups),
        current_gap=now,
        tolerance="ratio" if by_ratio else "difference",
        threshold=float(study.thresholds[0][at]),
        gap=float(gaps[at]),
        ratio=number(ratios[at]),
        figures=_figures(study, tables[0, at]),
        is_useful=bool(worth[at] > TIE),
    )


def _best(merit: Floats) -> Integers:
    """Ties go to the highest threshold."""
    merit = np.where(np.isnan(merit), -np.inf, merit)
    is_best = merit >= merit.max(-1, keepdims=True) - TIE
    best: Integers = merit.shape[-1] - 1 - is_best[..., ::-1].argmax(-1)
    return best


def _cross_fitted(
    study: Study, groups: list[Group], thresholds: Floats, merit: Merit
) -> tuple[float, Floats]:
    """The best threshold on all cases, and the tables that choosing one this way gives on unseen cases."""
    parts = study.histograms(groups, thresholds)

    def tables_of(histograms: Mass) -> Floats:
        tables = confusions(histograms).weight
        tables[..., 0, :, :, :] = tables.sum(-4)
        return tables

    whole, random = tables_of(parts), generator()
    repeats = max(1, MOST_REPEATS * 20 // max(len(groups), 20))
    held_out = np.zeros_like(whole[:, 0])
    for _ in range(repeats):
        folds = tables_of(in_folds(parts, FOLDS, random))
        held_out += folds[np.arange(FOLDS), :, _best(merit(whole - folds))].sum(0)
    return float(thresholds[_best(merit(whole))]), held_out / repeats


def _figures(study: Study, table: Floats) -> dict[str, float | None]:
    metrics: list[Any] = [*REPORTED, *filter(None, [study.scorecard.cost])]
    return {metric.key: number(metric.formula(table)) for metric in metrics}


def _point(
    study: Study, goal: str, threshold: float, tables: Floats, groups: list[Group]
) -> OperatingPointRecord:
    point: Any = {"model": study.model["model"], "goal": goal, "column": None, "threshold": threshold}
    point |= {"cross_fitted": True, **_figures(study, tables[0])}
    point["in_sample"] = _figures(study, swept(study.overall, np.array([threshold]))[0])
    point["pays"] = _who_pays(study, groups, threshold) if study.model["decided_by"] else None
    return point  # type: ignore[no-any-return]


def _change(group: Group, error: Share, threshold: float) -> dict[str, Any]:
    after = float(error.formula(swept(group, np.array([threshold]))[0]))
    return {
        "group": group.key,
        "metric": error.key,
        "before": group.estimates[error.key].value,
        "after": after,
    }


def _who_pays(study: Study, groups: list[Group], threshold: float) -> dict[str, Any] | None:
    changes = (
        _change(group, error, threshold)
        for group in groups
        for error in HARMFUL_ERRORS[study.config.positive_is]
        if group.is_named and group.estimates[error.key].n >= FEW_CASES
    )
    rises = (change for change in changes if change["after"] > change["before"] + TIE)
    return max(rises, key=lambda change: change["after"] - change["before"], default=None)
