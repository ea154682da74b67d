"""Findings about the classes of a multiclass model."""

import math
from collections.abc import Iterator

from forwhom.findings.pairs import confirmed, pair_facts, sure_width, worst_first
from forwhom.findings.record import MOST_NAMED, about, finding, story_of
from forwhom.inference.intervals import z_for
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding, Severity

WEAK_RECALL = 0.5
FEW_CLASSES = 10
FEW_ERRORS = 10


def _recalls(index: Index) -> list[Record]:
    return list(filter(None, (index.defined("recall", of_class=name) for name in index.model["classes"])))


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


def is_below(index: Index, recall: Record, bar: float) -> bool:
    """Among hundreds of classes some would seem so by chance, so there the interval must clear the bar by more."""
    if not recall["high"] < bar:
        return False
    confidence, many = index.config["confidence"], len(index.model["classes"]) / FEW_CLASSES
    if many <= 1:
        return True

    def score(rate: float) -> float:  # Wilson's, but for the root of the size that it is at
        return float((rate - recall["value"]) / math.sqrt(rate * (1 - rate)))

    return bool(z_for(confidence) * score(bar) >= z_for(1 - (1 - confidence) / many) * score(recall["high"]))


def weak_class(index: Index) -> Iterator[Finding]:
    """Classes that are surely missed more often than they are caught, and more than the model misses overall."""
    accuracy = index.defined("accuracy")
    bar = min(WEAK_RECALL, accuracy["low"]) if accuracy else 0
    if weak := sorted(
        (recall for recall in _recalls(index) if is_below(index, recall, bar)),
        key=lambda recall: recall["high"],
    ):
        cells = [
            cell for cell in index.of("confusion") if cell["actual"] == weak[0]["class"] != cell["predicted"]
        ]
        yield finding(
            "weak_class",
            "high",
            "performance",
            "classes",
            weak[0]["n"] / index.size(),
            recall=weak[0],
            taken_for=max(cells, key=lambda cell: cell["share"]),
            accuracy=accuracy,
            others=weak[1:MOST_NAMED],
            other_count=len(weak) - 1,
        )


def class_fails_for_group(index: Index) -> Iterator[Finding]:
    for column in index.config["groups"]:
        found = [gap for name in index.model["classes"] for gap in confirmed(index, [column], name)]
        by_metric = {
            key: [gap for gap in found if gap["metric"] == key] for key in ("fnr", "fpr", "precision")
        }
        for gaps in filter(None, (by_metric["fnr"], by_metric["fpr"] or by_metric["precision"])):
            gaps = worst_first(index, gaps)
            severity: Severity = "high" if gaps[0]["metric"] == "fnr" else "medium"
            facts, story = pair_facts(index, gaps), story_of([column])
            told = finding(
                "class_fails_for_group", severity, "groups", story, sure_width(index, gaps[0]), **facts
            )
            yield about(index, gaps[0]["group"], told)


RULES = (commonest_confusions, weak_class, class_fails_for_group)
