"""What a threshold could do about the gap in errors that leads."""

from dataclasses import dataclass

from forwhom.results.index import Index, Record
from forwhom.results.records import Finding

ERROR_GAPS = ("unequal_false_positives", "unequal_recall")
TIE = 1e-9


@dataclass(frozen=True)
class GapAdvice:
    finding: Finding
    closing: Record | None = None
    """The best threshold within the tolerance. None if the finding's groups are too small to judge one by."""
    narrowest: Record | None = None
    """The operating point with the smallest gap, if it is another threshold and narrows the gap."""
    rate_at_closing: float | None = None
    """The worse-off group's, since a gap may close by making everyone worse off."""


def gap_advice(index: Index) -> GapAdvice | None:
    findings = (one for one in index.table("findings") if one["kind"] in ERROR_GAPS and one["story"])
    finding = next((one for one in findings if len(one["columns"]) == 1), None)
    if finding is None or "closing_points" not in index.results:
        return None
    column, error = finding["columns"][0], finding["metric"]
    closing = _first(index.of("closing_points"), column=column, metric=error)
    sweep = index.of("sweeps", finding["worse"]["group"])
    # A gap that is narrower than the finding's leaves one of its two groups out.
    if not (closing and sweep) or closing["current_gap"] < finding["gap"]["difference"] - TIE:
        return GapAdvice(finding)
    point = _first(index.of("operating_points"), column=column, goal=f"min_{error}_gap")
    is_current = (
        point and index.model["decided_by"] == "threshold" and point["threshold"] == index.model["threshold"]
    )
    narrows = point and not is_current and point[f"{error}_gap"] < closing["current_gap"] - TIE
    at_closing = _first(sweep, threshold=closing["threshold"])
    return GapAdvice(finding, closing, point if narrows else None, at_closing[error] if at_closing else None)


def _first(records: list[Record], **fields: object) -> Record | None:
    return next((one for one in records if fields.items() <= one.items()), None)
