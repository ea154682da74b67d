"""The counts and rates at every threshold: overall, by group, and by class."""

from typing import Any

import numpy as np

from forwhom.analyses.figures import Records, records, repeated
from forwhom.analyses.impact import ratios_to_the_bar
from forwhom.engine.study import Study
from forwhom.metrics import confusion
from forwhom.metrics.confusion import ACCURACY, FNR, FPR, PRECISION, RECALL, SELECTION_RATE
from forwhom.results.records import Tables
from forwhom.tallies.mass import Floats
from forwhom.tallies.scores import Scores, confusions

MOST_SWEPT_CLASSES = 300
WEAKEST_SWEPT = 50
"""Of more classes, only those with the lowest recall get curves."""
CELLS = {"tp": confusion.tp, "fp": confusion.fp, "fn": confusion.fn, "tn": confusion.tn}


def sweeps(study: Study) -> Tables:
    if not study.model["score_is"]:
        return {}
    if by_class := study.overall.by_class:
        parts = list(zip(by_class.abouts, study.overall.tally.scores[1:], study.thresholds[1:], strict=True))
        if len(parts) > MOST_SWEPT_CLASSES:
            weakest = np.argsort(by_class.estimates["recall"].value, kind="stable")[:WEAKEST_SWEPT]
            parts = [parts[code] for code in sorted(weakest)]
        return {"sweeps": [record for part in parts for record in _of_all_rows(study, *part)]}
    thresholds = study.thresholds[0]
    found = _of_all_rows(study, study.overall.abouts[0], study.overall.tally.scores[0], thresholds)
    for grouping in study.single_columns:
        tables, kept = (
            swept(grouping.with_neighbours.scores[0], thresholds),
            np.flatnonzero(~study.is_smallish(grouping)),
        )
        ratios, _ = ratios_to_the_bar(study, grouping, SELECTION_RATE, tables)
        abouts = repeated(grouping.abouts, len(thresholds) * ~study.is_smallish(grouping))
        found += records(
            abouts,
            threshold=thresholds.tolist() * len(kept),
            **_rates(study, tables[kept]),
            impact_ratio=ratios[kept],
        )
    return {"sweeps": found}


def swept(scores: Scores, thresholds: Floats) -> Floats:
    """The confusion matrices: [cells, thresholds, 2, 2]."""
    return confusions(scores.histogram(thresholds)).weight


def _of_all_rows(study: Study, about: dict[str, Any], scores: Scores, thresholds: Floats) -> Records:
    """With what acting on the selected cases yields."""
    (tables,) = swept(scores, thresholds)
    fields = _rates(study, tables) | (
        {"lift": confusion.lift(tables)} if study.config.outcome_columns else {}
    )
    if study.config.outcome_columns and study.model["score_is"] == "probability":
        fields["net_benefit"] = confusion.net_benefit(tables, thresholds)
        fields["net_benefit_of_all"] = confusion.net_benefit(tables[0], thresholds)
    return records([about] * len(thresholds), threshold=thresholds, **fields)


def _rates(study: Study, tables: Floats) -> dict[str, Floats]:
    if not study.config.outcome_columns:
        return dict.fromkeys(CELLS, np.full(tables.shape[:-2], np.nan)) | {
            SELECTION_RATE.key: SELECTION_RATE.formula(tables)
        }
    metrics: list[Any] = [
        SELECTION_RATE,
        ACCURACY,
        PRECISION,
        RECALL,
        FNR,
        FPR,
        *filter(None, [study.scorecard.cost]),
    ]
    return {key: cell(tables) for key, cell in CELLS.items()} | {
        one.key: one.formula(tables) for one in metrics
    }
