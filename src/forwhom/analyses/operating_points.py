"""The thresholds that serve other goals, with figures from cases that played no part in choosing them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from forwhom.analyses.figures import number
from forwhom.analyses.study import FEW_CASES, Group, Grouping, Study
from forwhom.analyses.sweeps import swept
from forwhom.analyses.thresholds import break_even
from forwhom.inference.estimates import estimate_share
from forwhom.inference.resampling import generator, in_folds
from forwhom.inference.significance import p_of_difference
from forwhom.metrics import confusion
from forwhom.metrics.confusion import ACCURACY, BALANCED_ACCURACY, F1, FNR, FPR
from forwhom.results.records import OperatingPointRecord, Tables, TradeoffRecord
from forwhom.tallies.mass import Flags, Floats, Integers, Mass
from forwhom.tallies.scores import confusions

FOLDS = 5
MOST_REPEATS = 10
VALUE_KEPT = 0.9
TIE = 1e-12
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
    everyone = [group for grouping in study.single_columns for group in grouping.groups]
    merits: dict[str, Merit] = {"max_accuracy": _overall(ACCURACY.formula), "max_f1": _overall(F1.formula)}
    if cost := study.scorecard.cost:
        merits["min_cost"] = _overall(lambda tables: -cost.formula(tables) / cost.highest)
    points = [
        _point(study, goal, *_cross_fitted(study, [], thresholds, merit), everyone)
        for goal, merit in merits.items()
    ]
    if (cut := break_even(study.model, study.config)) is not None:
        points.append(_point(study, "break_even", cut, swept(study.overall, np.array([cut])), everyone))
        points[-1]["cross_fitted"] = False

    tradeoffs = []
    for grouping in study.single_columns:
        if len(groups := _judged(grouping)) > 1:
            threshold, held_out = _cross_fitted(study, groups, thresholds, _evenness)
            point = _point(study, "min_fpr_gap", threshold, held_out, groups)
            point["column"], point["fpr_gap"] = grouping.columns[0], number(_fpr_gap(held_out[:, None])[0])
            point["gap_remains"] = _gap_remains(study, groups, threshold)
            if study.model["decided_by"]:
                point["current_fpr_gap"] = float(np.ptp([group.estimates["fpr"].value for group in groups]))
            points.append(point)
            tradeoffs += _tradeoffs(study, groups, thresholds)
    return {"operating_points": points, "tradeoffs": tradeoffs}


def _overall(formula: Callable[[Floats], Floats]) -> Merit:
    return lambda tables: formula(tables[..., 0, :, :, :])


def _judged(grouping: Grouping) -> list[Group]:
    """The groups whose false positive rates set the gap. Thin ones count only if there are no others."""
    named = [group for group in grouping.groups if group.is_named and group.tally.outcomes.cases[0]]
    solid = [group for group in named if group.tally.outcomes.cases[0] >= FEW_CASES]
    return solid if len(solid) > 1 else named


def _fpr_gap(tables: Floats) -> Floats:
    rates = FPR.formula(tables[..., 1:, :, :, :])
    gap: Floats = np.fmax.reduce(rates, -2) - np.fmin.reduce(rates, -2)
    return gap


def _gap_remains(study: Study, groups: list[Group], threshold: float) -> bool:
    """Whether the highest and lowest rates there differ past the tolerance, and beyond chance among all pairs."""
    tables = (confusions(group.tally.scores.histogram(np.array([threshold])))[0] for group in groups)
    rates = sorted(
        (estimate_share(FPR, table, study.config.confidence) for table in tables), key=lambda rate: rate.value
    )
    is_real = (
        p_of_difference(FPR, rates[0], rates[-1]) * math.comb(len(rates), 2) <= 1 - study.config.confidence
    )
    return is_real and rates[-1].value - rates[0].value > study.config.tolerance.difference


def _keeps_value(tables: Floats) -> Flags:
    lead = np.nan_to_num(_overall(BALANCED_ACCURACY.formula)(tables) - 0.5)
    keeps: Flags = lead >= VALUE_KEPT * lead.max(-1, keepdims=True) - TIE
    return keeps


def _evenness(tables: Floats) -> Floats:
    return np.where(_keeps_value(tables), -np.nan_to_num(_fpr_gap(tables)), -np.inf)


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


def _point(
    study: Study, goal: str, threshold: float, tables: Floats, groups: list[Group]
) -> OperatingPointRecord:
    metrics: list[Any] = [*REPORTED, *filter(None, [study.scorecard.cost])]
    point: Any = {"model": study.model["model"], "goal": goal, "column": None, "threshold": threshold}
    point |= {"cross_fitted": True, **{metric.key: number(metric.formula(tables[0])) for metric in metrics}}
    own = swept(study.overall, np.array([threshold]))[0]
    point["in_sample"] = {metric.key: number(metric.formula(own)) for metric in metrics}
    point["pays"] = _who_pays(groups, threshold) if study.model["decided_by"] else None
    return point  # type: ignore[no-any-return]


def _who_pays(groups: list[Group], threshold: float) -> dict[str, Any] | None:
    changes = []
    for group in groups:
        table = swept(group, np.array([threshold]))[0]
        for metric in (FPR, FNR):
            before, after = group.estimates[metric.key], float(metric.formula(table))
            if group.is_named and before.n >= FEW_CASES and after > before.value + TIE:
                changes.append(
                    {"group": group.key, "metric": metric.key, "before": before.value, "after": after}
                )
    return max(changes, key=lambda change: change["after"] - change["before"], default=None)  # type: ignore[operator]


def _tradeoffs(study: Study, groups: list[Group], thresholds: Floats) -> list[TradeoffRecord]:
    tables = np.stack([swept(group, thresholds) for group in [study.overall, *groups]])
    (column,) = groups[0].key
    rows = zip(thresholds.tolist(), _fpr_gap(tables).tolist(), _keeps_value(tables).tolist(), strict=True)
    return [
        TradeoffRecord(
            model=study.model["model"], column=column, threshold=threshold, fpr_gap=gap, keeps_value=keeps
        )
        for threshold, gap, keeps in rows
    ]
