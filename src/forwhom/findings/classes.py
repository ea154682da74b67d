"""Findings about the classes of a multiclass model."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from forwhom.findings.pairs import confirmed, pair_facts, sure_width, worst_first
from forwhom.findings.record import MOST_NAMED, about, finding, story_of
from forwhom.inference.intervals import z_for
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding, Severity

WEAK_RECALL = 0.5
FEW_CLASSES = 10
FEW_ERRORS = 10


def by_class(index: Index, key: str) -> list[Record]:
    """The figure of each class or label that has one."""
    return list(filter(None, (index.defined(key, of_class=name) for name in index.model["classes"])))


def class_gaps(index: Index, column: str) -> dict[str, list[Record]]:
    """By metric, the confirmed gaps in any class or label."""
    found = defaultdict(list)
    for name in index.model["classes"]:
        for gap in confirmed(index, [column], name):
            found[gap["metric"]].append(gap)
    return found


def commonest_confusions(index: Index) -> Iterator[Finding]:
    errors = sorted(
        (cell for cell in index.of("confusion") if cell["actual"] != cell["predicted"]),
        key=lambda cell: -cell["n"],
    )
    if errors:
        total = sum(cell["n"] for cell in errors)
        is_scattered = errors[0]["n"] < min(FEW_ERRORS, total / 100)
        yield finding(
            "commonest_confusions",
            "info",
            "performance",
            None if is_scattered else "confusions",
            0.5,
            cells=errors[:MOST_NAMED],
            errors=total,
        )


def is_below(index: Index, figure: Record, bar: float) -> bool:
    """Among hundreds of classes some would seem so by chance, so there the interval must clear the bar by more."""
    if not figure["high"] < bar:
        return False
    confidence, many = index.config["confidence"], len(index.model["classes"]) / FEW_CLASSES
    if many <= 1:
        return True

    def score(rate: float) -> float:  # Wilson's statistic without its factor √n, which cancels
        return float((rate - figure["value"]) / math.sqrt(rate * (1 - rate)))

    return bool(z_for(confidence) * score(bar) >= z_for(1 - (1 - confidence) / many) * score(figure["high"]))


def low_recall(index: Index, bar: float) -> dict[str, Any] | None:
    """The facts of a finding about the classes or labels whose recall is surely below the bar."""
    weak = [one for one in by_class(index, "recall") if is_below(index, one, bar)]
    if not weak:
        return None
    worst, *others = sorted(weak, key=lambda one: one["high"])
    return {
        "reach": worst["n"] / index.size(),
        "recall": worst,
        "others": others[: MOST_NAMED - 1],
        "other_count": len(others),
    }


def weak_class(index: Index) -> Iterator[Finding]:
    """Classes that are surely missed more often than they are caught, and more than the model misses overall."""
    accuracy = index.defined("accuracy")
    if accuracy and (facts := low_recall(index, min(WEAK_RECALL, accuracy["low"]))):
        name = facts["recall"]["class"]
        errors = (cell for cell in index.of("confusion") if cell["actual"] == name != cell["predicted"])
        facts |= {"taken_for": max(errors, key=lambda cell: cell["share"]), "accuracy": accuracy}
        yield finding("weak_class", "high", "performance", "classes", **facts)


def class_fails_for_group(index: Index) -> Iterator[Finding]:
    for column in index.config["groups"]:
        found = class_gaps(index, column)
        for gaps in filter(None, (found["fnr"], found["fpr"] or found["precision"])):
            gaps = worst_first(index, gaps)
            severity: Severity = "high" if gaps[0]["metric"] == "fnr" else "medium"
            facts, story = pair_facts(index, gaps), story_of([column])
            told = finding(
                "class_fails_for_group", severity, "groups", story, sure_width(index, gaps[0]), **facts
            )
            yield about(index, gaps[0]["group"], told)


RULES = (commonest_confusions, weak_class, class_fails_for_group)
