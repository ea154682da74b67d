"""Findings about the classes of a multiclass model."""

from collections.abc import Iterator

from forwhom.findings.groups import story_of
from forwhom.findings.pairs import leading, pair_facts, reach
from forwhom.findings.record import MOST_NAMED, finding
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding

WEAK_RECALL = 0.5


def _recalls(index: Index) -> list[Record]:
    return list(filter(None, (index.defined("recall", of_class=name) for name in index.model["classes"])))


def commonest_confusions(index: Index) -> Iterator[Finding]:
    errors = sorted(
        (cell for cell in index.of("confusion") if cell["actual"] != cell["predicted"]),
        key=lambda cell: -cell["n"],
    )
    if errors:
        total = sum(cell["n"] for cell in errors)
        yield finding(
            "commonest_confusions",
            "info",
            "performance",
            "confusions",
            0.5,
            cells=errors[:MOST_NAMED],
            errors=total,
        )


def weak_class(index: Index) -> Iterator[Finding]:
    """Classes that are surely missed more often than they are caught, and more than the model misses overall."""
    accuracy = index.defined("accuracy")
    bar = min(WEAK_RECALL, accuracy["low"]) if accuracy else 0
    if weak := sorted(
        (recall for recall in _recalls(index) if recall["high"] < bar), key=lambda recall: recall["high"]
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
        found = [
            gap for name in index.model["classes"] for gap in index.within("gaps", [column], of_class=name)
        ]
        for metrics in (("fnr",), ("fpr", "precision")):
            if gaps := leading(
                index, [gap for gap in found if gap["verdict"] == "gap" and gap["metric"] in metrics]
            ):
                yield finding(
                    "class_fails_for_group",
                    "high" if "fnr" in metrics else "medium",
                    "groups",
                    story_of([column]),
                    reach(index, gaps[0]),
                    **pair_facts(index, gaps),
                )


RULES = (commonest_confusions, weak_class, class_fails_for_group)
