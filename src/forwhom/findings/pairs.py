"""A gap told from the side of whoever is worse off, be it the group or the reference."""

import math
from typing import Any

from forwhom.findings.record import MOST_NAMED
from forwhom.metrics.record import higher_is_worse
from forwhom.results.index import Index, Record

SPARED_ERROR = {"harm": "fnr", "benefit": "fpr"}
"""The error that works in the person's favour."""


def confirmed(index: Index, columns: list[str], of_class: str | None = None) -> list[Record]:
    """The gaps to the reference, and then those between two other groups."""
    found = (index.within(table, columns, of_class=of_class) for table in ("gaps", "widest_gaps"))
    return [gap for gaps in found for gap in gaps if gap["verdict"] == "gap"]


def preferring_named(index: Index, records: list[Record]) -> list[Record]:
    """Those about groups that say nothing of the person count only if there are no others."""
    return [record for record in records if index.is_named(record["group"])] or records


def badness(index: Index, metric: str, value: float) -> float:
    """The value on a scale where higher is worse for the person."""
    better = index.definitions[metric]["better"]
    if better in ("zero", "one"):
        return abs(value - (better == "one"))
    return value if higher_is_worse(better, index.config["positive_is"]) else -value


def _figure_badness(index: Index, figure: Record) -> float:
    """A bias in probabilities is as bad as its points or its ratio, whichever is further past its tolerance."""
    found = badness(index, figure["metric"], figure["value"])
    if figure["metric"] == "calibration_bias" and (ratio := index.defined("oe_ratio", figure["group"])):
        tolerance = index.config["tolerance"]
        in_ratio = abs(math.log(max(ratio["value"], 1e-9)))
        return float(max(found * -math.log(tolerance["ratio"]), in_ratio * tolerance["difference"]))
    return found


def figures_of(index: Index, gap: Record) -> list[Record]:
    """The group's figure and the reference's."""
    found = (
        index.metric(gap["metric"], gap[side], of_class=gap.get("class")) for side in ("group", "reference")
    )
    return [figure for figure in found if figure]


def worse_and_better(index: Index, gap: Record) -> list[Record]:
    return sorted(figures_of(index, gap), key=lambda one: -_figure_badness(index, one))


def is_to_the_reference(index: Index, gap: Record) -> bool:
    return index.gap(gap["metric"], gap["group"], of_class=gap.get("class")) is gap


def sure_width(index: Index, gap: Record) -> float:
    """How wide the gap is at the least, as a share of its scale."""
    width = min(abs(gap["low"] or gap["high"]), abs(gap["high"] or gap["low"]))
    if "metric" in gap and index.definitions[gap["metric"]]["scale"] in ("size", "signed"):
        width /= sum(abs(figure["value"]) for figure in figures_of(index, gap))
    return float(width)


def worst_first(index: Index, gaps: list[Record]) -> list[Record]:
    """Gaps in one metric, by how badly off the worse side is. Then those to the reference, or to a large group."""

    def rank(gap: Record) -> tuple[float, bool, int]:
        worse, better = worse_and_better(index, gap)
        return (
            -_figure_badness(index, worse),
            not is_to_the_reference(index, gap),
            -better["n"],
        )

    return sorted(preferring_named(index, gaps), key=rank)


def one_sided(index: Index, gap: Record) -> dict[str, Any]:
    """The two figures, and the gap as the worse one minus the better."""
    worse, better = worse_and_better(index, gap)
    difference, low, high = gap["difference"], gap["low"], gap["high"]
    if worse["group"] != gap["group"]:
        difference, low, high = -difference, high and -high, low and -low
    return {"worse": worse, "better": better, "gap": {"difference": difference, "low": low, "high": high}}


def pair_facts(index: Index, gaps: list[Record]) -> dict[str, Any]:
    """The first gap in full, and the other gaps to the reference in brief."""
    others = [gap for gap in gaps[1:] if is_to_the_reference(index, gap)]
    return {
        "columns": list(gaps[0]["group"]),
        "metric": gaps[0]["metric"],
        "reference": [*others, *gaps][0]["reference"],
        **one_sided(index, gaps[0]),
        "others": [figures_of(index, other)[0] for other in others[:MOST_NAMED]],
        "other_count": len(others),
    }
