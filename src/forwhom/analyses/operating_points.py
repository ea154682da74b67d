"""The thresholds that serve other goals, with figures from cases that played no part in choosing them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from forwhom.analyses.figures import Records, number, records
from forwhom.engine.folds import Histograms, histograms
from forwhom.engine.study import FEW_CASES, Breakdown, Study
from forwhom.engine.thresholds import break_even
from forwhom.immutable import immutable
from forwhom.metrics import confusion
from forwhom.metrics.confusion import ACCURACY, BALANCED_ACCURACY, F1, FNR, FPR, at_cut
from forwhom.metrics.record import Share
from forwhom.results.packing import numbers
from forwhom.results.records import ClosingRecord, Tables
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, ratio
from forwhom.tallies.scores import confusions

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

Merit = Callable[[Floats, Floats], Floats]
"""Scores each threshold from the tables of all cases, [..., thresholds, 2, 2], and those of each cell."""


@immutable
class _Column:
    """Some groups of a column at every threshold."""

    breakdown: Breakdown
    cells: Integers
    tables: Floats


def operating_points(study: Study) -> Tables:
    if not study.model["score_is"] or study.overall.tally.outcomes.cases.min() == 0:
        return {}
    thresholds = study.thresholds(0)
    everyone, *by_column = histograms(study, thresholds, with_prices=True)
    overall = confusions(everyone.whole).weight[0]
    columns = [
        _Column(
            one, np.flatnonzero(one.axis.is_named & ~study.is_smallish(one)), confusions(own.whole).weight
        )
        for one, own in zip(study.single_columns, by_column, strict=True)
        if not one.axis.member
    ]
    by_column = [own for one, own in zip(study.single_columns, by_column, strict=True) if not one.axis.member]
    merits: dict[str, Merit] = {
        "max_accuracy": lambda own, _: at_cut(ACCURACY, own),
        "max_f1": lambda own, _: at_cut(F1, own),
    }
    if study.scorecard.cost:
        merits["min_cost"] = lambda own, _: _worth(study, own)
    point = partial(_point, study, overall)
    points = [
        point(goal, at, tables.sum(0), columns)
        for goal, (at, tables) in _cross_fitted(everyone, merits).items()
    ]
    if (cut := break_even(study.model, study.config)) is not None:
        at = int(np.searchsorted(thresholds, cut))
        points.append(point("break_even", at, overall[at], columns) | {"cross_fitted": False})

    tradeoffs, closing = [], []
    for column, own in zip(columns, by_column, strict=True):
        judged = {error: found for error in (FPR, FNR) if len((found := _judged(column, error)).cells) > 1}
        evenness = {error: partial(_evenness, study, error, one.cells) for error, one in judged.items()}
        for error, (at, tables) in _cross_fitted(own, evenness).items() if judged else ():
            points += _evenest(study, overall, error, judged[error], at, tables)
            closing.append(_closing(study, overall, error, judged[error]))
        gaps = {f"{error.key}_gap": _gap(error, one.cells, one.tables) for error, one in judged.items()}
        about = {
            "model": study.model["model"],
            "column": next(iter(column.breakdown.axis.keys[0])),
            "fpr_gap": None,
        }
        tradeoffs += (
            records(
                [about] * len(thresholds),
                threshold=thresholds,
                **gaps,
                keeps_value=_keeps_value(study, overall).tolist(),
            )
            if gaps
            else []
        )
    return {"operating_points": points, "tradeoffs": tradeoffs, "closing_points": closing}


def _worth(study: Study, tables: Floats) -> Floats:
    """The lead over the better of selecting everyone and nobody: in cost if there is one, else in balanced accuracy."""
    cost = study.scorecard.cost
    value = -cost.formula(tables) / cost.highest if cost else at_cut(BALANCED_ACCURACY, tables)
    return np.nan_to_num(value - np.maximum(value[..., :1], value[..., -1:]))


def _keeps_value(study: Study, tables: Floats) -> Flags:
    worth = _worth(study, tables)
    keeps: Flags = (worth > TIE) & (worth >= VALUE_KEPT * worth.max(-1, keepdims=True) - TIE)
    return keeps


def _judged(column: _Column, error: Share) -> _Column:
    """The groups whose rates set the gap. Thin ones count only if there are no others."""
    cases = column.breakdown.tally.outcomes.cases[column.cells, int(error is FNR)]
    fewest = FEW_CASES if (cases >= FEW_CASES).sum() > 1 else 1
    return _Column(column.breakdown, column.cells[cases >= fewest], column.tables)


def _gap(error: Share, cells: Integers, tables: Floats) -> Floats:
    rates = error.formula(tables)[..., cells, :]
    gap: Floats = np.fmax.reduce(rates, -2) - np.fmin.reduce(rates, -2)
    return gap


def _evenness(study: Study, error: Share, cells: Integers, overall: Floats, tables: Floats) -> Floats:
    gaps = np.where(_keeps_value(study, overall), np.nan_to_num(_gap(error, cells, tables)), np.inf)
    return np.where(gaps <= gaps.min(-1, keepdims=True) + TIE, _worth(study, overall), -np.inf)


def _current_rates(study: Study, error: Share, column: _Column) -> Floats | None:
    return column.breakdown.estimates[error.key].value[column.cells] if study.model["decided_by"] else None


def _evenest(
    study: Study, overall: Floats, error: Share, column: _Column, at: int, held_out: Floats
) -> Records:
    """None unless a useful threshold leaves the gap no wider than it is, both here and on new cases."""
    now, gaps = (
        _current_rates(study, error, column),
        [_gap(error, column.cells, one[:, None])[0] for one in (held_out, column.tables[:, at])],
    )
    if not _keeps_value(study, overall)[at] or (now is not None and max(gaps) > np.ptp(now) + TIE):
        return []
    point = _point(study, overall, f"min_{error.key}_gap", at, held_out.sum(0), [column])
    (point["column"],), point[f"{error.key}_gap"] = column.breakdown.axis.keys[0], number(gaps[0])
    if now is not None:
        point[f"current_{error.key}_gap"] = float(np.ptp(now))
        point["worst_off"] = _change(column, int(column.cells[now.argmax()]), error, at)
    return [point]


def _closing(study: Study, overall: Floats, error: Share, column: _Column) -> ClosingRecord:
    """There always is one, since selecting everyone closes any gap."""
    rates, tolerance, now = (
        error.formula(column.tables)[column.cells],
        study.config.tolerance,
        _current_rates(study, error, column),
    )
    gaps, ratios = np.ptp(rates, axis=0), ratio(rates.min(0), rates.max(0), empty=1)
    by_ratio = now is not None and np.ptp(now) <= tolerance.difference + TIE
    is_within = (gaps <= tolerance.difference + TIE) & (ratios >= tolerance.ratio * by_ratio - TIE)
    worth = _worth(study, overall)
    at = int(_best(np.where(is_within, worth, -np.inf)))
    return ClosingRecord(
        model=study.model["model"],
        column=next(iter(column.breakdown.axis.keys[0])),
        metric=error.key,
        groups=len(column.cells),
        current_gap=None if now is None else float(np.ptp(now)),
        tolerance="ratio" if by_ratio else "difference",
        threshold=float(study.thresholds(0)[at]),
        gap=float(gaps[at]),
        ratio=number(ratios[at]),
        figures=_figures(study, overall[at]),
        is_useful=bool(worth[at] > TIE),
    )


def _best(merit: Floats) -> Integers:
    """Ties go to the highest threshold."""
    merit = np.where(np.isnan(merit), -np.inf, merit)
    is_best = merit >= merit.max(-1, keepdims=True) - TIE
    best: Integers = merit.shape[-1] - 1 - is_best[..., ::-1].argmax(-1)
    return best


def _cross_fitted(counts: Histograms, merits: Mapping[Any, Merit]) -> dict[Any, tuple[int, Floats]]:
    """For each goal, the best threshold's position, and each cell's table when one so chosen meets unseen cases."""
    whole = confusions(counts.whole).weight
    repeats = max(1, MOST_REPEATS * 20 // max(len(whole), 20))
    folds = confusions(Mass.of(counts.in_folds(repeats).weight)).weight
    seen, each = whole - folds, np.arange(len(folds))
    overall = seen.sum(1)
    return {
        goal: (
            int(_best(merit(whole.sum(0), whole))),
            folds[each, :, _best(merit(overall, seen))].sum(0) / repeats,
        )
        for goal, merit in merits.items()
    }


def _figures(study: Study, table: Floats) -> dict[str, float | None]:
    metrics: list[Any] = [*REPORTED, *filter(None, [study.scorecard.cost])]
    return dict(
        zip(
            (one.key for one in metrics),
            numbers(np.array([at_cut(one, table) for one in metrics])),
            strict=True,
        )
    )


def _point(
    study: Study, overall: Floats, goal: str, at: int, held_out: Floats, columns: list[_Column]
) -> Any:
    point = {
        "model": study.model["model"],
        "goal": goal,
        "column": None,
        "threshold": float(study.thresholds(0)[at]),
    }
    pays = _who_pays(study, columns, at) if study.model["decided_by"] else None
    return {
        **point,
        "cross_fitted": True,
        **_figures(study, held_out),
        "in_sample": _figures(study, overall[at]),
        "pays": pays,
    }


def _change(column: _Column, cell: int, error: Share, at: int) -> dict[str, Any]:
    before, after = column.breakdown.estimates[error.key].value[cell], error.formula(column.tables[cell, at])
    return {
        "group": column.breakdown.abouts[cell]["group"],
        "metric": error.key,
        "before": float(before),
        "after": float(after),
    }


def _who_pays(study: Study, columns: list[_Column], at: int) -> dict[str, Any] | None:
    changes = []
    for column in columns:
        for error in HARMFUL_ERRORS[study.config.positive_is]:
            now = column.breakdown.estimates[error.key]
            cells = column.cells[now.n[column.cells] >= FEW_CASES]
            rises = error.formula(column.tables[cells, at]) - now.value[cells]
            changes += [_change(column, int(cells[rises.argmax()]), error, at)] if (rises > TIE).any() else []
    return max(changes, key=lambda change: change["after"] - change["before"], default=None)
