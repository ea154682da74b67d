"""A gap told from the side of whoever is worse off, be it the group or the reference."""

from typing import Any

from forwhom.findings.record import MOST_NAMED
from forwhom.results.index import Index, Record


def reference_is_worse(index: Index, gap: Record) -> bool:
    better = index.definitions[gap["metric"]]["better"]
    if better == "zero":
        own, reference = figures_of(index, gap)
        return bool(abs(reference["value"]) > abs(own["value"]))
    higher_is_worse = better == "lower" or (better == "neither" and index.config["positive_is"] == "harm")
    return bool((gap["difference"] < 0) == higher_is_worse)


def figures_of(index: Index, gap: Record) -> list[Record]:
    """The group's figure and the reference's."""
    found = (
        index.metric(gap["metric"], gap[side], of_class=gap.get("class")) for side in ("group", "reference")
    )
    return [figure for figure in found if figure]


def reach(index: Index, gap: Record) -> float:
    """The share of all cases that would have to change, on the smaller side, to close the gap."""
    own, reference = figures_of(index, gap)
    size = abs(gap["difference"])
    if index.definitions[gap["metric"]]["scale"] in ("size", "signed"):
        size /= abs(own["value"]) + abs(reference["value"])
    return float(size * min(own["n"], reference["n"]) / index.size())


def leading(index: Index, gaps: list[Record]) -> list[Record]:
    """Gaps against a group come before those in its favour, then the wider reach first."""
    return sorted(gaps, key=lambda gap: (reference_is_worse(index, gap), -reach(index, gap)))


def pair_facts(index: Index, gaps: list[Record]) -> dict[str, Any]:
    """The first gap in full, as worse minus better, and the others in brief."""
    gap, *others = gaps
    worse, better = figures_of(index, gap)
    difference, low, high = gap["difference"], gap["low"], gap["high"]
    if reference_is_worse(index, gap):
        worse, better, difference, low, high = better, worse, -difference, -high, -low
    return {
        "columns": list(gap["group"]),
        "metric": gap["metric"],
        "reference": gap["reference"],
        "worse": worse,
        "better": better,
        "gap": {"difference": difference, "low": low, "high": high},
        "others": [figures_of(index, other)[0] for other in others[:MOST_NAMED]],
        "other_count": len(others),
    }
