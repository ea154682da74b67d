"""What becomes of a column's leading gap among like cases."""

from collections.abc import Iterator

from forwhom.findings.groups import severity_of, unequal
from forwhom.findings.pairs import sure_width
from forwhom.findings.record import finding, gravity
from forwhom.inference.strata import FEWEST_MATCHED
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding, Severity

TOLD_BY = {"rmse": "mae"}
"""Only means are adjusted, so a gap in RMSE is followed up in MAE."""


def among_like_cases(index: Index) -> Iterator[Finding]:
    if not index.table("adjusted_gaps"):
        return
    leading = sorted(unequal(index), key=gravity)
    for columns in (grouping["columns"] for grouping in index.table("groupings")):
        adjusted = [one for one in index.within("adjusted_gaps", columns) if index.is_named(one["group"])]
        if not adjusted:
            continue
        remaining = sorted(
            (one for one in adjusted if one["verdict"] == "gap"), key=lambda one: _rank(index, one)
        )
        stories = (found for found in leading if found["columns"] == columns and found["story"])
        told = ((found, one) for found in stories for one in adjusted if _is_about(found, one))
        lead, own = next(told, (None, None))
        own = own or min(remaining or adjusted, key=lambda one: _rank(index, one))
        raw = index.gap(own["metric"], own["group"]) or {}
        severity: Severity = (
            severity_of(index, own["metric"]) if remaining or "disagreement" in own else "low"
        )
        yield finding(
            "among_like_cases",
            lead["severity"] if lead and not remaining else severity,
            "groups",
            f"like cases by {columns[0]}",
            sure_width(index, own) if remaining and own["verdict"] else 0,
            columns=columns,
            gap=raw,
            adjusted=own,
            fate=_fate(raw, own),
            elsewhere=None if own in remaining else next(iter(remaining), None),
        )


def _is_about(found: Finding, adjusted: Record) -> bool:
    sides = [found[side]["group"] for side in ("worse", "better")]
    is_pair = adjusted["group"] in sides and adjusted["reference"] in sides
    return is_pair and TOLD_BY.get(found["metric"], found["metric"]) == adjusted["metric"]


def _rank(index: Index, adjusted: Record) -> tuple[bool, bool, bool, float]:
    """The gravest first, and where none is a gap, a raw gap or else the largest group's."""
    raw = index.gap(adjusted["metric"], adjusted["group"]) or {}
    is_gap = adjusted["verdict"] == "gap"
    return (
        not is_gap and raw.get("verdict") != "gap" and "disagreement" not in adjusted,
        adjusted["verdict"] is None,
        severity_of(index, adjusted["metric"]) != "high",
        -sure_width(index, adjusted) if is_gap else -adjusted["n"],
    )


def _fate(raw: Record, adjusted: Record) -> str:
    if adjusted["verdict"] is None:
        return "undefined"
    was_gap, low, high = raw["verdict"] == "gap", adjusted["low"], adjusted["high"]
    is_smaller = max(low, high, key=lambda end: end * raw["difference"]) / (raw["difference"] or 1) < 1
    if adjusted["verdict"] == "gap":
        if not was_gap:
            return "appears"
        if adjusted["difference"] * raw["difference"] < 0:
            return "reverses"
        return "remains" if low <= raw["difference"] <= high else "narrows" if is_smaller else "widens"
    if "disagreement" in adjusted:
        return "varies"
    if adjusted["unmatched"] > adjusted["n"] * (1 - FEWEST_MATCHED):
        return "unmatched"
    if not was_gap:
        return "none"
    if adjusted["verdict"] == "similar":
        return "closes"
    return "unclear" if not is_smaller else "may_close" if low <= 0 <= high else "shrinks"
