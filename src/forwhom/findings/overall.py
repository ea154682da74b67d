"""Findings about a classifier as a whole."""

from collections.abc import Iterator
from typing import Any

from forwhom.findings.record import finding
from forwhom.results.index import Index
from forwhom.results.records import Finding, Severity

IMBALANCED_BELOW = 0.2
PLAINLY_REVERSED = 0.25
RANKS_WELL = 0.7
HARDLY_ANY = 0.05


def is_imbalanced(index: Index) -> bool:
    base_rate = index.defined("base_rate")
    return base_rate is not None and min(base_rate["value"], 1 - base_rate["value"]) < IMBALANCED_BELOW


def _has_one_outcome(index: Index) -> bool:
    base_rate = index.defined("base_rate")
    return base_rate is not None and base_rate["value"] in (0, 1)


def one_outcome(index: Index) -> Iterator[Finding]:
    if _has_one_outcome(index):
        yield finding(
            "one_outcome", "high", "performance", "performance", base_rate=index.metric("base_rate")
        )


def reversed_score(index: Index) -> Iterator[Finding]:
    auc = index.defined("auc")
    if auc and (auc["high"] < 0.5 or auc["value"] <= PLAINLY_REVERSED):
        yield finding("reversed_score", "high", "performance", "performance", 3, auc=auc)


def misplaced_threshold(index: Index) -> Iterator[Finding]:
    """The score ranks well, yet the threshold lies beyond nearly all of it."""
    auc, recall, specificity = (index.defined(key) for key in ("auc", "recall", "specificity"))
    if not (auc and recall and specificity and index.model["decided_by"] == "threshold"):
        return
    if "budget" in index.model:  # it lies where it was asked to
        return
    selected = index.defined("selection_rate") or {}
    is_lopsided = min(recall["value"], specificity["value"]) < HARDLY_ANY
    is_lopsided &= min(selected["value"], 1 - selected["value"]) < 2 * HARDLY_ANY
    if (auc["low"] > 0.5 or auc["value"] >= RANKS_WELL) and is_lopsided:
        calibration = index.of("calibration")
        yield finding(
            "misplaced_threshold",
            "high",
            "performance",
            "performance",
            2,
            too_high=recall["value"] < specificity["value"],
            threshold=index.model["threshold"],
            auc=auc,
            selection_rate=selected,
            base_rate=index.metric("base_rate"),
            calibration=calibration[0] if calibration else None,
        )


def against_baseline(index: Index) -> Iterator[Finding]:
    """Where errors have costs, the cost is the measure, and accuracy is told further down."""
    if _has_one_outcome(index):
        return
    cost = index.defined("cost")
    if cost:
        (trivial,) = (record for record in index.table("baseline") if record["metric"] == "cost")
        saves = cost["high"] < trivial["value"]
        kind = "saves_cost" if saves else "saves_nothing"
        facts = {"cost": cost, "baseline": trivial["value"], "selects": trivial["selects"]}
        yield finding(kind, "info" if saves else "high", "performance", "performance", 0.5, **facts)
    for found in _by_accuracy(index):
        yield found | {"severity": "info", "story": None, "reach": 0} if cost else found


def _by_accuracy(index: Index) -> Iterator[Finding]:
    accuracy, auc = index.defined("accuracy"), index.defined("auc")
    balanced = index.defined("macro_recall" if index.results["task"] == "multiclass" else "balanced_accuracy")
    figure, trivial = (accuracy, index.baseline("accuracy")) if accuracy else (auc, index.baseline("auc"))
    if figure is None:
        return
    facts: dict[str, Any] = {"figure": figure, "baseline": trivial, "base_rate": index.metric("base_rate")}
    rates: dict[str, Any] = {key: index.metric(key) for key in ("precision", "recall", "npv", "specificity")}
    is_informative = balanced is not None and balanced["low"] > index.baseline(balanced["metric"])
    if figure["low"] <= trivial:
        # Catching a rare outcome costs accuracy, so there an informative model may rightly lose to the baseline.
        is_excused = is_informative and is_imbalanced(index)
        severity: Severity = "low" if is_excused else "medium" if is_informative else "high"
        yield finding(
            "no_better_than_baseline",
            severity,
            "performance",
            "performance",
            0.5,
            balanced_accuracy=balanced if is_informative else None,
            **facts,
        )
    elif not (accuracy and is_imbalanced(index)):
        yield finding("beats_baseline", "info", "performance", "performance", **facts)
    if accuracy and is_imbalanced(index):
        yield finding("accuracy_misleads", "low", "performance", "performance", **facts, **rates)


RULES = (one_outcome, reversed_score, misplaced_threshold, against_baseline)
