"""Findings about slices, about how well the chosen model fits, and about the rows that it learnt from."""

import math
from collections.abc import Iterator

from forwhom.config.fit import PARAMETERS
from forwhom.findings.record import FIRST, finding
from forwhom.results.diagnosis import candidates_along
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding, Severity

WIDE_GAP = 0.2
"""Of the validation error."""
MATTERS = 0.05
"""Of the error of always predicting the mean."""
FLATTERS_BY = 0.1
"""Of the validation error, which is a little high since each fold learns from fewer rows."""


def weak_slice(index: Index) -> Iterator[Finding]:
    if slices := index.table("slices"):
        # Errors that the model's own probabilities announce are less of a surprise.
        worst = next((found for found in slices if not found["is_foreseen"]), slices[0])
        yield finding(
            "weak_slice",
            "low" if worst["is_foreseen"] else "medium",
            "causes",
            "slices",
            worst["share"],
            slice=worst,
            other_count=len(slices) - 1,
        )


def _chosen(index: Index) -> Record:
    return next(one for one in index.table("fit_candidates") if one["verdict"] == "chosen")


def overfitting(index: Index) -> Iterator[Finding]:
    for fit in index.table("fit"):
        chosen = _chosen(index)
        gap = chosen["validation_error"] - chosen["training_error"]
        if gap > max(
            WIDE_GAP * chosen["validation_error"], MATTERS * fit["baseline_error"], 2 * chosen["se"]
        ):
            yield finding("overfitting", "low", "comparison", "fit", fit=fit, chosen=chosen)


def underfitting(index: Index) -> Iterator[Finding]:
    """The model learns next to nothing, or was still improving where the grid ends."""
    for fit in index.table("fit"):
        chosen = _chosen(index)
        learns_little = chosen["training_error"] > (1 - MATTERS) * fit["baseline_error"]
        edges = [name for name in chosen["settings"] if _still_improves(name, chosen, index)]
        if edges or learns_little:
            yield finding(
                "underfitting",
                "low",
                "comparison",
                "fit",
                fit=fit,
                chosen=chosen,
                parameter=next(iter(edges), None),
            )


def _still_improves(name: str, chosen: Record, index: Index) -> bool:
    """Whether the choice is the most flexible value tried, and the one before it underfits."""
    value, parameter = chosen["settings"][name], PARAMETERS[name]
    line = candidates_along(name, chosen, index.table("fit_candidates"))
    can_go_on = value not in (None, parameter.lowest if parameter.restrains else parameter.highest)
    return can_go_on and len(line) > 1 and line[-1] is chosen and line[-2]["verdict"] == "underfits"


def shared_clusters(index: Index) -> Iterator[Finding]:
    """The folds of `fit` keep clusters whole, so its validation error shows how the model does on new ones."""
    for shared in index.table("shared_clusters"):
        error, on_new, flatters = None, None, False
        if shared["split"] == "fit" and (error := index.defined(index.table("fit")[0]["metric"])):
            chosen = _chosen(index)
            on_new = chosen["validation_error"]
            bounded_above = math.inf if error["high"] is None else error["high"]
            noise = math.hypot(2 * chosen["se"], bounded_above - error["value"])
            flatters = on_new - error["value"] > max(noise, FLATTERS_BY * on_new)
        severity: Severity = "high" if flatters else "medium" if shared["split"] == "where" else "low"
        facts = {**shared, "error": error, "on_new": on_new, "flatters": flatters}
        yield finding("shared_clusters", severity, "performance", "split", FIRST if flatters else 0, **facts)


RULES = (weak_slice, overfitting, underfitting, shared_clusters)
