"""Which groups of a column a page lists and draws, and which it folds away."""

from collections.abc import Iterator
from dataclasses import dataclass

from forwhom.render.words import Words
from forwhom.results.index import Index, Record
from forwhom.results.records import GroupKey

MOST_LISTED = 12
MOST_DRAWN = 6
FEWEST_TO_DRAW = 50


@dataclass(frozen=True)
class Block:
    """A group column, or an intersection, as a page shows it."""

    columns: list[str]
    title: str
    anchor: str
    record: Record
    listed: list[Record]
    """The reference, the worst and the largest."""
    folded: list[Record]
    drawn: list[GroupKey]
    """The groups that get a line."""

    @property
    def reference(self) -> GroupKey | None:
        reference: GroupKey | None = self.record["reference"]
        return reference

    @property
    def overlaps(self) -> bool:
        """Each group is then compared with the cases outside it, and there is no one reference."""
        return bool(self.record.get("overlaps"))

    @property
    def groups(self) -> list[Record]:
        return self.listed + self.folded


MODELS = Block([], "Models", "models", {"reference": None}, [], [], [])
"""In place of a group column: a chart gets one line per model."""


def block_of(grouping: Record, anchor: str, words: Words) -> Block:
    groups = words.index.groups(grouping["columns"])
    by_size = sorted(range(len(groups)), key=lambda at: -groups[at]["n"])
    reference = [at for at in by_size if groups[at]["group"] == grouping["reference"]]
    widest = [_widest_gap(group, words) for group in groups]

    def chosen(count: int, among: list[int]) -> list[int]:
        """The reference, up to half of them for their gaps, and then the largest."""
        worst = sorted((at for at in among if widest[at]), key=lambda at: -widest[at])[: count // 2]
        kept = list(dict.fromkeys([*reference, *worst, *among]))[:count]
        return sorted(kept, key=None if grouping["is_ordered"] else by_size.index)

    listed = chosen(MOST_LISTED, by_size)
    shown = [at for at in by_size if not groups[at]["withheld"]]
    solid = [at for at in shown if groups[at]["n"] >= FEWEST_TO_DRAW or widest[at]]
    return Block(
        columns=grouping["columns"],
        title=words.column(*grouping["columns"]),
        anchor=anchor,
        record=grouping,
        listed=[groups[at] for at in listed],
        folded=[groups[at] for at in by_size if at not in listed],
        drawn=[groups[at]["group"] for at in chosen(MOST_DRAWN, solid if len(solid) > 1 else shown)],
    )


def gaps_of(index: Index, groups: list[Record], table: str = "gaps") -> Iterator[Record]:
    """Of the whole, and then of each class."""
    for name in (None, *index.model["classes"]):
        for group in groups:
            yield from index.of(table, group["group"], of_class=name)


def _widest_gap(group: Record, words: Words) -> float:
    """Zero if it has none. To set amounts beside rates, twice the reference's amount counts as 10 points."""
    widths = (
        abs(1 - min(gap["ratio"] or 0, 2)) / 10
        if words.scale(gap["metric"]) in ("size", "signed")
        else min(abs(gap["difference"]), 1)
        for gap in gaps_of(words.index, [group])
        if gap["verdict"] == "gap"
    )
    return float(max(widths, default=0))
