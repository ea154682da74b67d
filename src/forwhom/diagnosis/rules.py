"""Findings about slices, and about how well the chosen model fits."""

from collections.abc import Iterator

from forwhom.config.fit import PARAMETERS
from forwhom.findings.record import finding
from forwhom.results.diagnosis import candidates_along
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding

WIDE_GAP = 0.2
"""Of the validation error."""
MATTERS = 0.05
"""Of the error of always predicting the mean."""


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


RULES = (weak_slice, overfitting, underfitting)
