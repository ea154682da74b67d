"""What the threshold slider looks up. The browser computes nothing."""

from collections import defaultdict
from typing import Any

from forwhom.render.blocks import Block
from forwhom.render.formats import NOT_AVAILABLE, exact, number, percent, printed_difference, sweep_text
from forwhom.render.layout import Layout
from forwhom.results.index import OVERALL, Record

FIELDS = ("tp", "fp", "fn", "tn", "selection_rate", "fpr", "fnr", "precision", "impact_ratio", "cost")
Track = tuple[list[float | None], float | None]
"""A figure at each threshold, and for the present decisions."""


def slider_for(layout: Layout) -> dict[str, Any] | None:
    index = layout.index
    overall = index.of("sweeps")
    if not overall:
        return None
    configured = index.model["threshold"]
    thresholds = layout.with_configured(layout.thresholds)
    groups = [
        OVERALL,
        *(
            group["group"]
            for block in layout.columns
            for group in block.listed
            if index.of("sweeps", group["group"])
        ),
    ]
    sweeps = [{row["threshold"]: row for row in index.of("sweeps", group)} for group in groups]
    fields = [
        field for field in FIELDS if any(row.get(field) is not None for one in sweeps for row in one.values())
    ]
    readings = _readings(layout, thresholds)
    return {
        "readings": list(readings),
        "dials": [[text for own in readings.values() for text in own[at]] for at in range(len(thresholds))],
        "groups": groups,
        "fields": fields,
        "thresholds": thresholds,
        "labels": [exact(threshold) for threshold in thresholds],
        "start": len(thresholds) // 2 if configured is None else thresholds.index(configured),
        # Lazily, since the charts should be on their way before these thousands of figures are formatted.
        "cells": (
            "|".join(sweep_text(sweep[threshold], field) for sweep in sweeps for field in fields)
            for threshold in thresholds
        ),
    }


def _readings(layout: Layout, thresholds: list[float]) -> dict[str, list[tuple[str, str]]]:
    """The few figures beside the slider: at each threshold, the figure and its change from the present decisions."""
    index = layout.index
    sweep = {row["threshold"]: row for row in index.of("sweeps")}
    keys = ["cost" if index.config["costs"] else "accuracy", "fpr", "fnr"] if index.config["label"] else []
    found: dict[str, Track] = {}
    if pair := _gap(layout, thresholds):
        found["gap"] = pair
    if not index.config["label"] and layout.swept_column:
        found["impact_ratio"] = _lowest_ratio(layout, layout.swept_column, thresholds)
    for key in keys + ["selection_rate"] * (len(keys) + len(found) < 4):
        found[key] = [sweep[at].get(key) for at in thresholds], (index.metric(key) or {}).get("value")
    return {key: [_reading(key, value, now) for value in values] for key, (values, now) in found.items()}


def _lowest_ratio(layout: Layout, block: Block, thresholds: list[float]) -> Track:
    index, ratios = layout.index, defaultdict(list)
    for group in filter(index.is_named, layout.drawn_in("sweeps", block)):
        for row in index.of("sweeps", group):
            if row.get("impact_ratio") is not None:
                ratios[row["threshold"]].append(row["impact_ratio"])
    now = ratios[index.model["threshold"]] if index.model["decided_by"] == "threshold" else []
    return [min(ratios[at], default=None) for at in thresholds], min(now, default=None)


def _gap(layout: Layout, thresholds: list[float]) -> Track | None:
    """Between the two groups of the leading gap in errors."""
    if not layout.advice or not layout.advice.closing:
        return None
    finding = layout.advice.finding
    worse, better = (
        {
            row["threshold"]: row[finding["metric"]]
            for row in layout.index.of("sweeps", finding[side]["group"])
        }
        for side in ("worse", "better")
    )
    return ([worse[at] - better[at] for at in thresholds], finding["gap"]["difference"]) if better else None


def _reading(key: str, value: float | None, now: float | None) -> tuple[str, str]:
    text, before = (_text({key: one}, key) for one in (value, now))
    if NOT_AVAILABLE in (text, before):
        return text, ""
    return text, "as now" if text == before else f"{printed_difference(text, before)} from {before} now"


def _text(row: Record, key: str) -> str:
    if key in ("cost", "impact_ratio") or row[key] is None:
        return sweep_text(row, key)
    return number(row[key] * 100, 1) if key == "gap" else percent(row[key], 1)
