"""Which figures a handout's lessons work through, and which it holds back for the exercises."""

from functools import cached_property

from forwhom.errors import AuditError, quoted
from forwhom.render.blocks import Block
from forwhom.render.layout import Layout
from forwhom.results.index import OVERALL, Record
from forwhom.results.records import Finding, GroupKey
from forwhom.text import folded

STEP_TARGETS = (0.25, 0.9, 0.6)
PRACTICE_TARGET = 0.45
FEWEST_ROUND_THRESHOLDS = 8


class Course:
    """A cut is one way of deciding: a flat record of its counts and rates, as in a sweep."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.index = layout, layout.index

    @cached_property
    def classes(self) -> list[str]:
        """With several classes, those that occur: first the weakest that the model ever gets right."""
        if self.index.results["task"] != "multiclass":
            return []
        recalls = {
            name: self.index.defined("recall", of_class=name) for name in self.layout.classes_by_recall
        }
        found = {name: recall["value"] for name, recall in recalls.items() if recall}
        return sorted(found, key=lambda name: not found[name] or name not in self.layout.drawn_classes)

    @cached_property
    def positive(self) -> str | None:
        """The class that the lessons set against the rest, where there are several."""
        return next(iter(self.classes), None)

    def figure(self, key: str) -> Record | None:
        """A metric of the positives against the negatives, if it is defined."""
        return self.index.defined(key, of_class=self.positive)

    @cached_property
    def cut(self) -> Record | None:
        """The model's own decisions. Without any, a threshold that selects as many as are positive."""
        if self.index.model["decided_by"]:
            return self.values(of_class=self.positive)
        base_rate = self.index.defined("base_rate")
        return _nearest(self._cuts, "selection_rate", base_rate["value"] if base_rate else 0.5)

    def cut_of(self, group: GroupKey) -> Record | None:
        """The same decisions, within a group."""
        if self.index.model["decided_by"]:
            return self.values(group)
        return self.swept(self.cut["threshold"], group) if self.cut else None

    def values(self, group: GroupKey = OVERALL, of_class: str | None = None) -> Record:
        return {one["metric"]: one["value"] for one in self.index.of("metrics", group, of_class=of_class)}

    def swept(self, threshold: float, group: GroupKey) -> Record | None:
        return next((row for row in self.index.of("sweeps", group) if row["threshold"] == threshold), None)

    @cached_property
    def practice(self) -> Record | None:
        """A cut that no lesson prints."""
        worked = self.cut.get("selection_rate") if self.cut else None
        unseen = [row for row in self._cuts if abs(row["selection_rate"] - (worked or 0)) > 1e-9]
        return _nearest(unseen, self._reach, PRACTICE_TARGET) if len(self._cuts) > 2 else None

    @cached_property
    def steps(self) -> dict[str, Record]:
        """Up to three cuts along the curves, by letter, from strict to lenient."""
        unused = [row for row in self._cuts if row is not self.practice]
        picked = []
        for target in STEP_TARGETS:
            if row := _nearest(unused, self._reach, target):
                picked.append(row)
                unused.remove(row)
        return dict(zip("ABC", sorted(picked, key=lambda row: -row["threshold"]), strict=False))

    @cached_property
    def block(self) -> Block | None:
        """The column that the lessons follow: the instructor's, or else that of the leading finding."""
        if chosen := (self.index.config.get("handout") or {}).get("column"):
            return self._chosen_block(chosen)
        findings = sorted(self.index.table("findings"), key=lambda finding: not finding["lead"])
        told = [column for finding in findings for column in finding.get("columns") or []]
        # Where one column's gap is the other's mix, the lesson is about the gap, and not about the mix.
        told[:0] = [one["columns"][0] for one in self._paradoxes if one["inside"]["within"] in told[:1]]
        blocks = [*(self.layout.block([column]) for column in told), *self.layout.columns]
        return next((block for block in blocks if block and self._can_be_followed(block)), None)

    def _chosen_block(self, column: str) -> Block:
        for block in self.layout.columns:
            if folded(block.columns[0]) == folded(column) and block.overlaps:
                raise AuditError(
                    f"`handout.column` is {quoted(column)}, whose groups overlap, and the lessons need one "
                    "reference group. List the 0/1 column of one of them under `groups`, and choose that."
                )
            if folded(block.columns[0]) == folded(column) and self._can_be_followed(block):
                return block
        raise AuditError(
            f"`handout.column` is {quoted(column)}, where the reference and another group are not both "
            "large enough to compare. Choose another column, or remove the key."
        )

    def _can_be_followed(self, block: Block) -> bool:
        groups = self._comparable(block)
        return block.reference in groups and len(groups) > 1

    @cached_property
    def _paradoxes(self) -> list[Finding]:
        return [one for one in self.index.table("findings") if one["kind"] == "simpsons_paradox"]

    @cached_property
    def paradox(self) -> Finding | None:
        """A gap in the followed column that changes once another column is held equal."""
        return next(
            (one for one in self._paradoxes if self.block and one["columns"] == self.block.columns), None
        )

    @cached_property
    def unequal_base_rates(self) -> list[GroupKey]:
        """The pair, higher base rate first, if the two surely differ and the lower's precision can move."""
        rates = [rate for group in self.pair if (rate := self.index.defined("base_rate", group))]
        if len(rates) < 2:
            return []
        lower, higher = sorted(rates, key=lambda rate: rate["value"])
        cut = self.cut_of(lower["group"]) or {}
        differ = higher["low"] > lower["high"] and 0 < (cut.get("precision") or 0) < 1
        return [higher["group"], lower["group"]] if differ else []

    @cached_property
    def pair(self) -> list[GroupKey]:
        """The largest group that has a gap, or else the largest, and then the reference."""
        if self.block is None:
            return []
        others = [group for group in self._comparable(self.block) if group != self.block.reference]

        def rank(group: GroupKey) -> tuple[bool, bool, int]:
            return self.index.is_named(group), self.layout.has_gap(group), self.index.size(group)

        assert self.block.reference
        return [max(others, key=rank), self.block.reference]

    def _comparable(self, block: Block) -> list[GroupKey]:
        """Without decisions, groups are compared along their sweeps, which small ones lack."""
        shown = [group["group"] for group in block.listed if not group["withheld"]]
        return [group for group in shown if self.index.model["decided_by"] or self.index.of("sweeps", group)]

    @cached_property
    def _reach(self) -> str:
        """What the cuts are spread along. Where positives are rare, useful selection rates are all tiny."""
        return "recall" if self.figure("auc") else "selection_rate"

    @cached_property
    def _cuts(self) -> list[Record]:
        """Those that select some cases but not all, each once, at round thresholds where there are enough."""
        sweep = self.index.of("sweeps", of_class=self.positive)
        useful = [row for row in sweep if 0 < row["selection_rate"] < 1]
        rounds = _distinct([row for row in useful if round(row["threshold"] * 20, 9).is_integer()])
        reaches = [row[self._reach] for row in rounds]
        are_enough = len(rounds) >= FEWEST_ROUND_THRESHOLDS and max(reaches) - min(reaches) > 0.6
        return rounds if are_enough else _distinct(useful)


def _distinct(cuts: list[Record]) -> list[Record]:
    return list({row["selection_rate"]: row for row in cuts}.values())


def _nearest(cuts: list[Record], key: str, target: float) -> Record | None:
    return min(cuts, key=lambda row: abs(row[key] - target), default=None)
