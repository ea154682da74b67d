"""Findings about two group columns together."""

from collections.abc import Iterator

from forwhom.findings.groups import severity_of
from forwhom.findings.pairs import SPARED_ERROR, badness, preferring_named, sure_width
from forwhom.findings.record import about, finding, story_of
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding

SHRUNK = 1 / 3


def worse_together(index: Index) -> Iterator[Finding]:
    spared = SPARED_ERROR.get(index.config["positive_is"])
    for grouping in index.table("groupings"):
        found = [one for one in index.within("compounding", grouping["columns"]) if one["verdict"] == "gap"]
        figures = [index.metric(one["metric"], one["group"]) or {} for one in preferring_named(index, found)]
        if figures:
            figure = max(
                figures,
                key=lambda one: (one["metric"] != spared, badness(index, one["metric"], one["value"])),
            )
            record = next(
                one for one in index.of("compounding", figure["group"]) if one["metric"] == figure["metric"]
            )
            yield about(
                index,
                figure["group"],
                finding(
                    "worse_together",
                    "medium" if figure["metric"] == spared else "high",
                    "groups",
                    story_of(grouping["columns"]),
                    min(abs(record["difference"]) / max(figure["value"], 1), 1),
                    columns=grouping["columns"],
                    figure=figure,
                    rests=record["rests"],
                    other_count=len({tuple(one["group"].values()) for one in found}) - 1,
                ),
            )


def simpsons_paradox(index: Index) -> Iterator[Finding]:
    spared = SPARED_ERROR.get(index.config["positive_is"])
    for grouping in index.table("groupings"):
        explained = []
        for inside in index.within("stratified", grouping["columns"]):
            gap = index.gap(inside["metric"], inside["group"])
            if gap and gap["verdict"] == "gap" and not inside["low"] <= gap["difference"] <= inside["high"]:
                left = inside["difference"] / gap["difference"]
                if left < SHRUNK and index.is_named(gap["group"]):
                    explained.append(((gap["metric"] != spared, sure_width(index, gap), -left), gap, inside))
        if explained:
            _, gap, inside = max(explained, key=lambda found: found[0])
            yield finding(
                "simpsons_paradox",
                severity_of(index, gap["metric"]),
                "groups",
                f"within {grouping['columns'][0]}",
                sure_width(index, gap),
                columns=grouping["columns"],
                gap=gap,
                inside=inside,
                fate=_fate(gap, inside),
            )


def _fate(gap: Record, inside: Record) -> str:
    """What becomes of the gap within the strata. `inside` names those with a sure gap either way."""
    if inside["is_closed"]:
        return "disappears"
    along, against = ("highest", "lowest") if gap["difference"] > 0 else ("lowest", "highest")
    is_sure = inside["low"] * inside["high"] > 0
    left = inside["difference"] / gap["difference"]
    if is_sure and left < 0:
        return "varies" if along in inside else "reverses"
    if against in inside or (along in inside and not is_sure):
        return "varies"
    return "may_reverse" if left < -SHRUNK else "narrows"


RULES = (worse_together, simpsons_paradox)
