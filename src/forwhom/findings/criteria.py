"""Findings that explain a gap in error rates: what AUC hides, and why not every criterion can be met."""

from collections.abc import Iterator
from typing import Any

from forwhom.findings.groups import gaps_in, same_auc
from forwhom.findings.pairs import is_to_the_reference, worse_and_better
from forwhom.findings.record import finding
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding, GroupKey


def _profile(index: Index, group: GroupKey) -> dict[str, Any] | None:
    figures = {key: index.defined(key, group) for key in ("base_rate", "precision", "fpr", "fnr")}
    return {"group": group, "auc": index.defined("auc", group), **figures} if all(figures.values()) else None


def _pairs_with_error_gaps(index: Index) -> Iterator[tuple[Record, dict[str, Any], dict[str, Any]]]:
    """Over all single columns, first those that most cases would have to change to close."""
    gaps = [
        gap
        for column in index.config["groups"]
        for key in ("fpr", "fnr")
        for gap in gaps_in(index, [column], key)
        if is_to_the_reference(index, gap) and index.is_named(gap["group"])
    ]
    for gap in sorted(
        gaps, key=lambda gap: -abs(gap["difference"]) * min(one["n"] for one in worse_and_better(index, gap))
    ):
        own, reference = _profile(index, gap["group"]), _profile(index, gap["reference"])
        if own and reference:
            yield gap, own, reference


def same_auc_different_errors(index: Index) -> Iterator[Finding]:
    for gap, own, reference in _pairs_with_error_gaps(index):
        if same_auc(index, gap):
            yield finding("same_auc_different_errors", "info", "thresholds", None, own=own, other=reference)
            return


def criteria_conflict(index: Index) -> Iterator[Finding]:
    """Where base rates differ, equal precision and equal error rates exclude each other."""
    for gap, *profiles in _pairs_with_error_gaps(index):
        lower, higher = sorted(profiles, key=lambda profile: profile["base_rate"]["value"])
        precision, recall = lower["precision"]["value"], 1 - lower["fnr"]["value"]
        if higher["base_rate"]["low"] <= lower["base_rate"]["high"] or not (0 < precision < 1):
            continue
        rate = higher["base_rate"]["value"]
        caught, flagged_wrongly = rate * recall, (1 - rate) * lower["fpr"]["value"]
        same_score = index.of("same_score", gap["group"])
        yield finding(
            "criteria_conflict",
            "info",
            "thresholds",
            None,
            0.5,
            higher=higher,
            lower=lower,
            same_score=same_score[0] if same_score else None,
            fpr_if_same_precision=caught * (1 - precision) / precision / (1 - rate),
            precision_if_same_errors=caught / (caught + flagged_wrongly),
        )
        return


RULES = (same_auc_different_errors, criteria_conflict)
