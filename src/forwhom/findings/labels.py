"""Findings about a model of several labels a row."""

from collections.abc import Iterator
from typing import Any

from forwhom.findings.classes import WEAK_RECALL, by_class, class_gaps, is_below, low_recall
from forwhom.findings.groups import OTHER_ERROR, same_auc, severity_of
from forwhom.findings.pairs import one_sided, preferring_named, sure_width
from forwhom.findings.record import about, finding, story_of
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding, Severity

REVERSED_BELOW = 0.4
KINDS = {
    **dict.fromkeys(("fpr", "fnr", "precision", "auc"), "label_fails_for_group"),
    **dict.fromkeys(("bpsn_auc", "bnsp_auc"), "scores_shifted"),
}


def labels_overall(index: Index) -> Iterator[Finding]:
    wrong, trivial, auc = (
        index.defined("hamming_loss"),
        index.baseline("hamming_loss"),
        index.defined("macro_auc"),
    )
    assert wrong and trivial is not None
    is_better, ranks = (wrong["high"] or 1) < trivial, bool(auc and auc["low"] > 0.5)
    # Catching rare labels costs wrong decisions, so a model that ranks may rightly lose to the trivial rule.
    severity: Severity = "info" if is_better else "low" if ranks else "high"
    facts: dict[str, Any] = {
        "wrong": wrong,
        "trivial": trivial,
        "auc": auc,
        "all_right": index.metric("subset_accuracy"),
    }
    yield finding(
        "labels_overall", severity, "performance", "performance", is_better=is_better, ranks=ranks, **facts
    )


def reversed_label(index: Index) -> Iterator[Finding]:
    found = [
        one for one in by_class(index, "auc") if one["value"] < REVERSED_BELOW and is_below(index, one, 0.5)
    ]
    if found:
        worst = min(found, key=lambda one: one["high"])
        yield finding(
            "reversed_label", "high", "performance", "labels", 3, auc=worst, other_count=len(found) - 1
        )


def weak_label(index: Index) -> Iterator[Finding]:
    if facts := low_recall(index, WEAK_RECALL):
        auc = index.defined("auc", of_class=facts["recall"]["class"])
        yield finding("weak_label", "medium", "performance", "labels", auc=auc, **facts)


def label_fails_for_group(index: Index) -> Iterator[Finding]:
    """Of each metric, the surest gap: the labels' rates are on scales of their own."""
    for column in index.config["groups"]:
        found = class_gaps(index, column)
        for metric, kind in KINDS.items():
            if gaps := preferring_named(index, found[metric]):
                gap = max(gaps, key=lambda one: _reach(index, one))
                severity = severity_of(index, metric) if metric in OTHER_ERROR else "medium"
                facts = {"columns": [column], "metric": metric, **one_sided(index, gap)}
                facts |= {"own_auc": same_auc(index, gap), "other_count": len(gaps) - 1}
                told = finding(kind, severity, "groups", story_of([column]), _reach(index, gap), **facts)
                yield about(index, gap["group"], told)


def _reach(index: Index, gap: Record) -> float:
    """Ranked last where the worse side is the rows outside a group, since it may only echo another group's gap."""
    return sure_width(index, gap) - index.is_outside(one_sided(index, gap)["worse"]["group"])


RULES = (labels_overall, reversed_label, weak_label, label_fails_for_group)
