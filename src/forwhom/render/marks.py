"""Which way a group's figure differs, and whether that is worse or better for those people."""

from collections import defaultdict
from functools import cache
from typing import Literal, NamedTuple

from forwhom.results.index import Index, Record
from forwhom.results.records import GroupKey

FOUR_FIFTHS = 0.8
_MORE_POSITIVE_DECISIONS = {
    "selection_rate": 1,
    "scoring_rate": 1,
    "fpr": 1,
    "fnr": -1,
    "calibration_bias": 1,
    "bpsn_auc": -1,
    "bnsp_auc": 1,
}
"""Whether a higher figure means that a group gets more positive decisions than another, or fewer."""
_FAVOURABLE = {"precision": "benefit", "npv": "harm"}
"""Where these count the favourable decisions, a lower figure is no loss to the group."""


class Mark(NamedTuple):
    tone: Literal["worse", "better", "differs", "similar", "unclear", "under"]
    """`under` is an impact ratio below four-fifths."""
    is_higher: bool = False
    against: GroupKey | None = None
    """Whom it differs from, if that is not the reference."""

    @property
    def arrow(self) -> str:
        return "▲" if self.is_higher else "▼"

    @property
    def word(self) -> str:
        return {"under": "under 0.8", "differs": "higher" if self.is_higher else "lower"}.get(
            self.tone, self.tone
        )


class Marks:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._rivals = cache(self._find_rivals)

    def of(self, figure: Record | None) -> Mark | None:
        if not figure or figure["value"] is None or not figure.get("group"):
            return None
        index, metric, group, of_class = self.index, figure["metric"], figure["group"], figure.get("class")
        if metric.endswith("impact_ratio"):
            is_known = index.config["positive_is"] or not index.config["label"]
            return Mark("under") if is_known and figure["value"] < FOUR_FIFTHS - 1e-12 else None
        own = index.gap(metric, group, of_class=of_class)
        if own and own["verdict"] == "gap":
            return _beside(index, figure, own["reference"])._replace(against=None)
        # The reference has no test of its own, and two other groups may differ though neither differs from it.
        marks = [
            _beside(index, figure, rival)
            for table in (["widest_gaps"] if own else ["widest_gaps", "gaps"])
            for rival in self._rivals(table, tuple(group), of_class).get((metric, *group.values()), [])
        ]
        if marks and all(mark.tone == "worse" for mark in marks):
            return marks[0]
        return Mark(own["verdict"]) if own and own["verdict"] else None

    def _find_rivals(
        self, table: str, columns: tuple[str, ...], of_class: str | None
    ) -> dict[tuple[str, ...], list[GroupKey]]:
        """By metric and a group's names, the groups that it has a gap to."""
        rivals = defaultdict(list)
        for test in self.index.within(table, columns, of_class=of_class):
            if test["verdict"] == "gap" and self.index.is_named(test["group"]):
                rivals[test["metric"], *test["group"].values()].append(test["reference"])
                rivals[test["metric"], *test["reference"].values()].append(test["group"])
        return rivals


def _beside(index: Index, figure: Record, group: GroupKey) -> Mark:
    other = index.metric(figure["metric"], group, of_class=figure.get("class"))
    assert other
    is_higher, harm = figure["value"] > other["value"], _harm(index, figure, other)
    return Mark("differs" if not harm else "worse" if (harm > 0) == is_higher else "better", is_higher, group)


def _harm(index: Index, figure: Record, other: Record) -> int:
    """1 if the higher of the two figures is the worse for its group, -1 if the lower is, and 0 if that is not known."""
    metric, config = figure["metric"], index.config
    stakes = config["positive_is"] or (None if config["label"] else "benefit")
    if index.results["task"] == "multiclass":  # no class is the positive one
        stakes = None
    if stakes and metric in _MORE_POSITIVE_DECISIONS:
        return _MORE_POSITIVE_DECISIONS[metric] * (1 if stakes == "harm" else -1)
    if stakes and _FAVOURABLE.get(metric) == stakes:
        return 0
    better = index.definitions[metric]["better"]
    if better not in ("zero", "one"):
        return {"lower": 1, "higher": -1}.get(better, 0)
    ideal = int(better == "one")
    lower, higher = sorted((figure, other), key=lambda one: one["value"])
    if _distances(higher, ideal)[0] > _distances(lower, ideal)[1]:
        return 1
    return -int(_distances(lower, ideal)[0] > _distances(higher, ideal)[1])


def _distances(figure: Record, ideal: int) -> tuple[float, float]:
    """The least and the most that its interval allows."""
    if figure["low"] is None or figure["high"] is None:
        return 0, float("inf")
    low, high = figure["low"] - ideal, figure["high"] - ideal
    return max(low, -high, 0), max(-low, high)
