"""The counts and rates at every threshold, overall and by group."""

from typing import Any

import numpy as np

from forwhom.analyses.figures import numbers
from forwhom.analyses.impact import ratios_to_the_bar
from forwhom.analyses.study import Group, Study
from forwhom.metrics import confusion
from forwhom.metrics.confusion import ACCURACY, FNR, FPR, PRECISION, RECALL, SELECTION_RATE
from forwhom.metrics.selection import favourable
from forwhom.results.records import SweepRecord, Tables
from forwhom.tallies.mass import Floats
from forwhom.tallies.scores import confusions

CELLS = {"tp": confusion.tp, "fp": confusion.fp, "fn": confusion.fn, "tn": confusion.tn}


def sweeps(study: Study) -> Tables:
    if not study.model["score_is"]:
        return {}
    thresholds = study.thresholds[0]
    overall = swept(study.overall, thresholds)
    records = sweep_records(
        study, study.overall, thresholds, _rates(study, overall) | _yield(study, overall, thresholds)
    )
    rate = favourable(SELECTION_RATE, study.config.positive_is == "harm")
    for grouping in study.single_columns:
        if study.with_sweeps(grouping):
            ratios, _ = ratios_to_the_bar(
                study, grouping, rate, lambda one: confusions(one.scores.histogram(thresholds)).weight
            )
            for group, own in zip(grouping.groups, ratios, strict=True):
                if not study.is_smallish(group):
                    fields = _rates(study, swept(group, thresholds)) | {"impact_ratio": own}
                    records += sweep_records(study, group, thresholds, fields)
    return {"sweeps": records}


def swept(group: Group, thresholds: Floats) -> Floats:
    """The group's confusion matrix at each threshold."""
    return confusions(group.tally.scores.histogram(thresholds)).weight


def sweep_records(
    study: Study, group: Group, thresholds: Floats, fields: dict[str, Floats]
) -> list[SweepRecord]:
    keys, about = ["threshold", *fields], study.about(group)
    rows = zip(thresholds.tolist(), *map(numbers, fields.values()), strict=True)
    records: Any = [{**about, **dict(zip(keys, row, strict=True))} for row in rows]
    return records  # type: ignore[no-any-return]


def _rates(study: Study, tables: Floats) -> dict[str, Floats]:
    if study.config.label is None:
        return dict.fromkeys(CELLS, np.full(tables.shape[:-2], np.nan)) | {
            "selection_rate": SELECTION_RATE.formula(tables)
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


def _yield(study: Study, tables: Floats, thresholds: Floats) -> dict[str, Floats]:
    """What acting on the selected cases yields."""
    if study.config.label is None:
        return {}
    fields = {"lift": confusion.lift(tables)}
    if study.model["score_is"] == "probability":
        fields["net_benefit"] = confusion.net_benefit(tables, thresholds)
        fields["net_benefit_of_all"] = confusion.net_benefit(tables[0], thresholds)
    return fields
