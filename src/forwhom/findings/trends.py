"""Findings about how the figures move from period to period."""

from collections.abc import Iterator
from typing import Any

from forwhom.findings.pairs import badness
from forwhom.findings.record import MOST_NAMED, finding, gravity
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding, Severity

OF_THE_WHOLE = ("auc", "cost", "mae", "accuracy", "log_loss")
"""They sum up both kinds of error, so they lead where a rate of one kind moves too."""


def drift(index: Index) -> Iterator[Finding]:
    overall = [one for one in index.table("trends") if "reference" not in one]
    moving = sorted((one for one in overall if one["verdict"] == "gap"), key=lambda one: _rank(index, one))
    by_metric = sorted(overall, key=lambda one: _by_metric(index, one))
    odd = (_uneven(index, one, bool(moving)) for one in by_metric if one["is_uneven"])
    # A trend makes periods uneven. That is told apart only if the trend improves and the latest period is the worst.
    uneven = [
        one
        for one in odd
        if one["trend"] not in moving or (one["is_latest"] and _way(index, one["trend"]) == "better")
    ]
    if moving:
        first, *others = moving
        facts = {"trend": first, "way": _way(index, first), "others": others[:MOST_NAMED], **_shifts(index)}
        yield finding("trend", _severity(index, first), "time", "time", _reach(index, first), **facts)
    if uneven:
        yield min(uneven, key=gravity)
    if not (moving or uneven):
        tested = [one for one in overall if one["verdict"]]
        real = [one for one in tested if one["p_adjusted"] <= 1 - index.config["confidence"]]
        unclear = [one for one in tested if one["verdict"] == "unclear"]
        yield finding(
            "no_trend_found",
            "low",
            "time",
            "time",
            2,
            periods=sum(one["n"] is not None for one in index.table("periods")),
            is_tested=bool(tested),
            real=min(real, key=lambda one: _rank(index, one), default=None),
            unclear=min(
                unclear,
                key=lambda one: (one["low"] * one["high"] <= 0, *_by_metric(index, one)),
                default=None,
            ),
            **_shifts(index),
        )
    for gap in (one for one in index.table("trends") if "reference" in one and one["verdict"] == "gap"):
        start, end = gap["start"], gap["end"]
        way = "turns" if start * end < 0 and min(abs(start), abs(end)) > abs(end - start) / 3 else None
        way = way or ("widens" if abs(end) > abs(start) else "narrows")
        severity: Severity = "low" if way == "narrows" else "high"
        yield finding("trend", severity, "time", "gap over time", _reach(index, gap), trend=gap, way=way)


def _way(index: Index, trend: Record) -> str:
    if index.definitions[trend["metric"]]["better"] == "neither":
        return "moves"
    before, after = (badness(index, trend["metric"], trend[end]) for end in ("start", "end"))
    return "worse" if after > before else "better"


def _severity(index: Index, trend: Record) -> Severity:
    way = _way(index, trend)
    return "high" if way == "worse" else "medium" if way == "moves" else "low"


def _reach(index: Index, trend: Record) -> float:
    sure = min(abs(trend["low"]), abs(trend["high"]))
    is_size = index.definitions[trend["metric"]]["scale"] in ("size", "signed")
    return float(sure / (abs(trend["start"]) + abs(trend["end"])) if is_size else sure)


def _by_metric(index: Index, trend: Record) -> tuple[bool, bool]:
    """A figure with no better direction says nothing of whether the model is right, and comes last."""
    return index.definitions[trend["metric"]]["better"] == "neither", trend["metric"] not in OF_THE_WHOLE


def _rank(index: Index, trend: Record) -> tuple[Any, ...]:
    return (
        ("worse", "moves", "better").index(_way(index, trend)),
        *_by_metric(index, trend),
        -_reach(index, trend),
    )


def _shifts(index: Index) -> dict[str, Any]:
    """What lies behind a change: the model's output, the outcomes, or how well it ranks."""
    by_metric = {one["metric"]: one for one in index.of("trends") if one["verdict"]}
    return {
        "shift": next(iter(index.table("shifts")), None),
        "outcomes": by_metric.get("base_rate"),
        "ranking": by_metric.get("auc"),
    }


def _uneven(index: Index, trend: Record, has_trend: bool) -> Finding:
    """Beside a trend it leads only if the latest period is the bad one, which a trend for the better would hide."""
    metric = trend["metric"]
    sides = [index.metric(metric, period=trend[end]) or {} for end in ("lowest", "highest")]
    better, worse = sorted(sides, key=lambda one: badness(index, metric, one["value"]))
    has_direction = index.definitions[metric]["better"] != "neither"
    is_latest = has_direction and worse["period"] == trend["last"]
    return finding(
        "uneven_periods",
        "high" if is_latest else "medium" if has_direction and not has_trend else "low",
        "time",
        "time" if is_latest or not has_trend else None,
        0,
        trend=trend,
        odd=worse,
        other=better,
        is_latest=is_latest,
        **_shifts(index),
    )
