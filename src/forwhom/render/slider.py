"""What the threshold slider looks up. The browser computes nothing."""

from typing import Any

from forwhom.render.formats import exact, sweep_text
from forwhom.render.layout import Layout
from forwhom.results.index import OVERALL

FIELDS = ("tp", "fp", "fn", "tn", "selection_rate", "fpr", "fnr", "precision", "impact_ratio", "cost")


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
    return {
        "groups": groups,
        "fields": fields,
        "thresholds": thresholds,
        "labels": [exact(threshold) for threshold in thresholds],
        "start": len(thresholds) // 2 if configured is None else thresholds.index(configured),
        "cells": [
            "|".join(sweep_text(sweep[threshold], field) for sweep in sweeps for field in fields)
            for threshold in thresholds
        ],
    }
