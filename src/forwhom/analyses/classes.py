"""A multiclass model class by class: each against the rest, through the binary analyses."""

from dataclasses import replace
from typing import Any

import numpy as np

from forwhom.analyses.calibration import calibration
from forwhom.analyses.gaps import gaps
from forwhom.analyses.performance import performance
from forwhom.analyses.study import Group, Study
from forwhom.analyses.sweeps import sweeps
from forwhom.results.records import ConfusionRecord, Tables


def by_class(study: Study) -> Tables:
    tables: dict[str, Any] = {}
    for code, name in enumerate(study.model["classes"]):
        own = _of_class(study, code)
        overall = replace(own, groupings=[])
        for found in (performance(own), gaps(own), sweeps(overall), calibration(overall)):
            for table, records in found.items():
                tables.setdefault(table, []).extend(record | {"class": name} for record in records)  # type: ignore[attr-defined]
    return tables  # type: ignore[return-value]


def _of_class(study: Study, code: int) -> Study:
    def view(group: Group) -> Group:
        return Group(group.key, group.tally.classes[code], group.class_estimates[code], (), group.is_named)

    groupings = []
    for grouping in study.single_columns:
        groups = [view(group) for group in grouping.groups]
        reference = next(
            (one for one in groups if grouping.reference and one.key == grouping.reference.key), None
        )
        groupings.append(replace(grouping, groups=groups, reference=reference))
    assert study.scorecard.per_class
    return replace(
        study,
        scorecard=study.scorecard.per_class,
        overall=view(study.overall),
        groupings=groupings,
        thresholds=study.thresholds[1 + code :],
    )


def confusion_cells(study: Study) -> Tables:
    table, classes = study.overall.tally.confusion, study.model["classes"]
    records = [
        ConfusionRecord(
            model=study.model["model"],
            actual=classes[actual],
            predicted=classes[predicted],
            n=round(table.cases[actual, predicted]),
            share=float(table.weight[actual, predicted] / table.weight[actual].sum()),
        )
        for actual, predicted in np.argwhere(table.cases).tolist()
    ]
    return {"confusion": records}
