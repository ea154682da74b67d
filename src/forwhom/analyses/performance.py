"""Every metric: overall, by group, by class and by fold."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from forwhom.analyses.figures import Records, figures, interleaved, number, without_figure
from forwhom.engine.study import Breakdown, Study
from forwhom.metrics.confusion import N
from forwhom.results.records import FoldSummaryRecord, Tables


def performance(study: Study) -> Tables:
    found, classes = [], study.model["classes"]
    for breakdown in study.breakdowns:
        found += metric_records(breakdown, classes)
    by_class = [one.by_class for one in study.overall_and_groups if one.by_class]
    for breakdown in by_class:
        found += metric_records(breakdown, classes)
    for of_class in (False, True) if by_class else (False,):
        for about, size, reason in withheld(study, of_class):
            found += [
                without_figure(about | {"metric": key}, reason)
                | ({"value": size, "n": size, "undefined": None} if key == N.key else {})
                for key in keys_of(study, about)
            ]
    if "median" in study.model:
        next(one for one in found if one["metric"] == "scoring_rate")["median"] = float(
            f"{study.model['median']:.6g}"
        )
    return {"metrics": found}


def metric_records(breakdown: Breakdown, classes: list[str]) -> Records:
    tables = []
    for key, estimates in breakdown.estimates.items():
        tables.append(figures((about | {"metric": key} for about in breakdown.abouts), estimates))
        if estimates.covers is not None:
            for at in np.flatnonzero(estimates.covers.any(1) & ~estimates.covers.all(1)):
                tables[-1][at]["covers"] = [classes[code] for code in np.flatnonzero(estimates.covers[at])]
    return interleaved(tables)


def keys_of(study: Study, about: dict[str, Any]) -> list[str]:
    """The metrics that a group has, or one class of it."""
    by_class = study.overall.by_class
    has_across = len(about["group"]) == 1 and ("class" in about) == bool(by_class)
    keys = (by_class if by_class and "class" in about else study.overall).estimates
    return [*keys, *(one.key for one in study.scorecard.across if has_across)]


def withheld(study: Study, of_class: bool = False) -> Iterator[tuple[dict[str, Any], int, str]]:
    """Each withheld group's identifying fields, its size, and why it has no figures."""
    small = f"withheld: fewer than {study.config.min_group_size} cases"
    for axis in study.axes:
        for group in axis.withheld.values() if len(axis.factors) == 1 or not of_class else ():
            about = {"model": study.model["model"], "group": group["group"]}
            reason = (
                small
                if group["withheld"] == "small"
                else "withheld: a smaller group could be worked out from it"
            )
            for own in [about | {"class": name} for name in study.model["classes"]] if of_class else [about]:
                yield own, group["n"], reason


def fold_summaries(study: Study) -> Tables:
    found = []
    for breakdown in (one for one in study.breakdowns if one.axis.role == "fold"):
        for metric in study.scorecard.metrics:
            values = breakdown.estimates[metric.key].value
            values = values[~np.isnan(values)]
            if len(values) and metric.scale != "count":
                found.append(
                    FoldSummaryRecord(
                        model=study.model["model"],
                        metric=metric.key,
                        folds=len(values),
                        mean=float(values.mean()),
                        sd=number(values.std(ddof=1)) if len(values) > 1 else None,
                        least=float(values.min()),
                        most=float(values.max()),
                    )
                )
    return {"fold_summaries": found} if found else {}
