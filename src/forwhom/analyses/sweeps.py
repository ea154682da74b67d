"""The counts and rates at every threshold: overall, by group, and by class."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from forwhom.analyses.impact import ratios_to_the_bar
from forwhom.engine.prices import has_prices, tables_at
from forwhom.engine.study import Study
from forwhom.metrics import confusion
from forwhom.metrics.confusion import ACCURACY, FNR, FPR, PRECISION, RECALL, SELECTION_RATE, at_cut, counted
from forwhom.metrics.validation import NET_BENEFIT
from forwhom.results.columns import Curves, CurveTable
from forwhom.results.records import Tables
from forwhom.tallies.mass import Floats
from forwhom.tallies.scores import Scores, confusions

MOST_SWEPT_CLASSES = 300
WEAKEST_SWEPT = 50
"""Of more classes, only those with the lowest recall get curves."""
MOST_LISTED = 20_000
RATES = (SELECTION_RATE, ACCURACY, PRECISION, RECALL, FNR, FPR)
CELLS = {"tp": confusion.tp, "fp": confusion.fp, "fn": confusion.fn, "tn": confusion.tn}


def sweeps(studies: list[Study]) -> Tables:
    found: Any = CurveTable([part for study in studies for part in _curves(study) if part.subjects])
    return {"sweeps": found if len(found) > MOST_LISTED else list(found)}


def _curves(study: Study) -> Iterator[Curves]:
    if not study.model["score_is"]:
        return
    if by_class := study.overall.by_class:
        codes = list(range(len(by_class.abouts)))
        if len(codes) > MOST_SWEPT_CLASSES:
            codes = sorted(
                np.argsort(by_class.estimates["recall"].value, kind="stable")[:WEAKEST_SWEPT].tolist()
            )
        for code in codes:
            own, scores = study.thresholds(code + 1), study.overall.tally.scores[code + 1]
            yield _of_all_rows(study, by_class.abouts[code], swept(scores, own), own)
        return
    thresholds = study.thresholds(0)
    yield _of_all_rows(
        study, study.overall.abouts[0], tables_at(study, study.overall, thresholds).weight, thresholds
    )
    for grouping in study.single_columns:
        tables, kept = (
            swept(grouping.with_neighbours.scores[0], thresholds),
            np.flatnonzero(~study.is_smallish(grouping)),
        )
        ratios, _ = ratios_to_the_bar(study, grouping, SELECTION_RATE, tables)
        tables = (tables_at(study, grouping, thresholds).weight if has_prices(study) else tables)[kept]
        fields = _rates(study, tables, thresholds)
        fields |= _benefits(tables, thresholds) if NET_BENEFIT.key in grouping.estimates else {}
        yield Curves([grouping.abouts[at] for at in kept], fields | {"impact_ratio": ratios[kept]})


def swept(scores: Scores, thresholds: Floats) -> Floats:
    """The confusion matrices: [cells, thresholds, 2, 2]."""
    return confusions(scores.histogram(thresholds)).weight


def _of_all_rows(study: Study, about: dict[str, Any], tables: Floats, thresholds: Floats) -> Curves:
    """With what acting on the selected cases yields."""
    fields = _rates(study, tables, thresholds)
    if study.config.outcome_columns:
        fields["lift"] = confusion.lift(counted(tables))
        fields |= _benefits(tables, thresholds) if study.model["score_is"] == "probability" else {}
    return Curves([about], fields)


def _benefits(tables: Floats, thresholds: Floats) -> dict[str, Floats]:
    """The first threshold selects everyone."""
    return {
        "net_benefit": confusion.net_benefit(counted(tables), thresholds),
        "net_benefit_of_all": confusion.net_benefit(counted(tables)[..., :1, :, :], thresholds),
    }


def _rates(study: Study, tables: Floats, thresholds: Floats) -> dict[str, Floats]:
    found = {"threshold": np.broadcast_to(thresholds, tables.shape[:2])}
    if not study.config.outcome_columns:
        found |= dict.fromkeys(CELLS, np.full(tables.shape[:2], np.nan))
        return found | {SELECTION_RATE.key: SELECTION_RATE.formula(tables)}
    metrics: list[Any] = [*RATES, *filter(None, [study.scorecard.cost])]
    return (
        found
        | {key: cell(tables) for key, cell in CELLS.items()}
        | {one.key: at_cut(one, tables) for one in metrics}
    )
