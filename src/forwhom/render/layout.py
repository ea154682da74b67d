"""What a page has room for: which groups, metrics and thresholds are shown, and which are folded away."""

from functools import cached_property
from itertools import groupby

from forwhom.render.advice import GapAdvice, gap_advice
from forwhom.render.blocks import Block, block_of, gaps_of
from forwhom.render.marks import FOUR_FIFTHS
from forwhom.render.words import Words
from forwhom.results.index import Index, Record
from forwhom.results.records import DefinitionRecord, Finding, GroupKey, Topic

# No two of a hue, and told apart with any of the common colour blindnesses.
COLOURS = ("#0072b2", "#d55e00", "#008a66", "#a2569b", "#9a7d00", "#59626d")
NO_COLOUR = "#9aa5b1"
MOST_CLASSES_DRAWN = 4
RARE = 0.05
MOST_IN_MATRIX = 50
MOST_CONFUSED = 20
TABLE_THRESHOLDS = 9
ROOM_FOR_BASE_RATE = 4
"""A grid of up to this many metrics has it too."""


class Layout:
    def __init__(self, index: Index) -> None:
        self.index, self.words = index, Words(index)
        self.blocks = [
            block_of(one, str(position), self.words)
            for position, one in enumerate(index.table("groupings"), 1)
        ]
        self.columns = [block for block in self.blocks if len(block.columns) == 1]
        self.intersections = [block for block in self.blocks if len(block.columns) == 2]

    def block(self, columns: list[str]) -> Block | None:
        return next((block for block in self.blocks if block.columns == columns), None)

    def findings_on(self, block: Block) -> list[Finding]:
        return [one for one in self.index.table("findings") if one.get("columns") == block.columns]

    def explains(self, finding: Finding) -> Block | None:
        """The column whose gap a finding explains, if that is what it does."""
        side = {"same_auc_different_errors": "own", "criteria_conflict": "higher"}.get(finding["kind"])
        return self.block(list(finding[side]["group"])) if side else None

    @cached_property
    def gravest_first(self) -> list[Block]:
        """In the order of their findings, and then of the config."""
        told = [one.get("columns") for one in self.index.table("findings") if one["story"]]
        return sorted(self.blocks, key=lambda block: [*told, block.columns].index(block.columns))

    def line_of(self, finding: Finding) -> Record | None:
        """The trend whose chart pictures a finding about time."""
        if finding["section"] != "time":
            return None
        told = (finding.get(key) for key in ("trend", "real", "unclear"))
        return next(filter(None, [*told, *self.index.of("trends")]), None)

    def chart_of(self, trend: Record) -> str:
        return "gap_by_period" if "reference" in trend else f"by_period:{trend['metric']}"

    def differs(self, block: Block) -> bool:
        """Whether any of its groups has a gap of any kind."""
        tests = (*self.gaps(block), *self.widest_gaps(block), *self.index.within("same_score", block.columns))
        return any(test["verdict"] == "gap" for test in tests)

    def colour(self, group: GroupKey) -> str:
        """The same in every picture. The two groups of a column's first finding get the two strongest."""
        block = self.block(list(group))
        if block is None or group not in block.drawn:
            return NO_COLOUR
        first = next(iter(self.findings_on(block)), {})
        pair = [first[side]["group"] for side in ("better", "worse") if "worse" in first]
        order = [*(pair or [block.reference]), *block.drawn]
        return COLOURS[sorted(block.drawn, key=order.index).index(group)]

    def model_colour(self, position: int) -> str:
        return COLOURS[position] if position < len(COLOURS) else NO_COLOUR

    @cached_property
    def roc_reach(self) -> float:
        """The highest false positive rate that an ROC chart shows: with a rare outcome, only low ones are of use."""
        base_rate, fpr = self.index.defined("base_rate"), self.index.defined("fpr")
        if not base_rate or not 0 < base_rate["value"] < RARE:
            return 1
        needed = max(10 * base_rate["value"], 3 * fpr["value"] if fpr else 0)
        return next((reach for reach in (0.05, 0.1, 0.2, 0.5) if reach >= needed), 1)

    @cached_property
    def compared_metrics(self) -> list[str]:
        keys = dict.fromkeys(gap["metric"] for gap in self.index.table("gaps") if not gap.get("class"))
        return [key for key in keys if key not in self.index.retold_gaps]

    @cached_property
    def _overall_definitions(self) -> list[DefinitionRecord]:
        """In their own order, but each that retells another comes right after it."""
        found = {key: one for key, one in self.index.definitions.items() if self.index.metric(key)}
        order = list(found)

        def place(record: DefinitionRecord) -> tuple[int, bool]:
            told = found.get(record["retells"] or "")
            beside = told if told and told["topic"] == record["topic"] else record
            return order.index(beside["metric"]), beside is not record

        return sorted(found.values(), key=place)

    def metrics_on(self, topic: Topic) -> list[str]:
        """The rows of that section's table of overall figures."""
        return [one["metric"] for one in self._overall_definitions if one["topic"] == topic]

    @cached_property
    def main_metrics(self) -> list[str]:
        """The overall figures that the short outputs give."""
        return [one["metric"] for one in self._overall_definitions if one["prominence"] != "detail"]

    @cached_property
    def grid_metrics(self) -> list[str]:
        """The figures that are shown for every group."""
        keys = [one["metric"] for one in self._overall_definitions if one["prominence"] == "grid"]
        keys.sort(key=lambda key: not self.index.is_asked_for(key))  # a wide grid hides its last columns
        if self.index.config["label"] is None:
            return [one for key in keys for one in (key, self.impact_ratios.get(key)) if one]
        if self.index.results["task"] != "binary":
            return [key for key in keys if self.index.defined(key)]
        keys += self.across_metrics
        return keys if len(keys) > ROOM_FOR_BASE_RATE else ["base_rate", *keys]

    @cached_property
    def across_metrics(self) -> list[str]:
        """Those that set a group against the cases outside it, and so have no overall figure."""
        return [key for key in ("bpsn_auc", "bnsp_auc") if key in self.index.definitions]

    def labels_by_gap(self, block: Block) -> list[str]:
        """Those with a gap first, and then the weakest."""
        gapped = (gap.get("class") for gap in self.gaps(block) if gap["verdict"] == "gap")
        return list(filter(None, dict.fromkeys([*gapped, *self.classes_by_recall])))

    def classes_by_recall_gap(self, block: Block) -> list[str]:
        """Those whose recall has a gap in a drawn group first, and then the weakest."""
        gapped = (
            name
            for name in self.index.model["classes"]
            for group in block.drawn
            if (gap := self.index.gap("recall", group, of_class=name)) and gap["verdict"] == "gap"
        )
        return list(dict.fromkeys([*gapped, *self.classes_by_recall]))

    @cached_property
    def label_metrics(self) -> list[str]:
        """With several labels a row, the figures that are shown for each in every group."""
        return ["fpr", "fnr", "precision", "auc", *self.across_metrics]

    @cached_property
    def impact_ratios(self) -> dict[str, str]:
        """Without outcomes: each rate's impact ratio, by key. The first rate has the plain `impact_ratio`."""
        rates = (key for key in ("selection_rate", "scoring_rate") if self.index.metric(key))
        return dict(zip(rates, ("impact_ratio", "scoring_impact_ratio"), strict=False))

    @cached_property
    def main_metric(self) -> str:
        """The one figure that a heat map shows."""
        first = "fnr" if self.index.config["positive_is"] == "benefit" else "fpr"
        return next(
            key for key in (first, "auc", "hamming_loss", *self.grid_metrics, "n") if self.index.metric(key)
        )

    @cached_property
    def classes_by_recall(self) -> list[str]:
        """Weakest first. Classes that never occur come last."""
        recalls = {name: self.index.defined("recall", of_class=name) for name in self.index.model["classes"]}
        return sorted(recalls, key=lambda name: (recalls[name] or {"value": 2})["value"])

    @cached_property
    def drawn_classes(self) -> list[str]:
        return sorted(self.classes_by_recall[:MOST_CLASSES_DRAWN], key=self.index.model["classes"].index)

    @cached_property
    def lowest_drawn_auc(self) -> Record | None:
        aucs = (self.index.defined("auc", of_class=name) for name in self.drawn_classes)
        return min(filter(None, aucs), key=lambda auc: auc["value"], default=None)

    @cached_property
    def confusions(self) -> list[Record]:
        """The cells of the confusion matrix that are errors, commonest first."""
        errors = (cell for cell in self.index.of("confusion") if cell["actual"] != cell["predicted"])
        return sorted(errors, key=lambda cell: -cell["n"])

    @cached_property
    def confused_classes(self) -> list[str]:
        """Those of the confusion chart: all, or of very many those in the commonest errors."""
        if len(self.index.model["classes"]) <= MOST_IN_MATRIX:
            return self.index.model["classes"]
        pairs = (name for cell in self.confusions for name in (cell["actual"], cell["predicted"]))
        return list(dict.fromkeys(pairs))[:MOST_CONFUSED]

    @cached_property
    def fewest_in_bin(self) -> int:
        """The cases that a bin of scores needs to be shown."""
        return int(min(self.index.config["min_group_size"], self.index.size()))

    @cached_property
    def repair(self) -> str:
        """The recalibration that is shown by group: the recommended one, or else the simpler."""
        return next((one["method"] for one in self.index.of("recalibration") if one["recommended"]), "platt")

    @cached_property
    def thresholds(self) -> list[float]:
        """Those between the last that selects everyone and the first that selects nobody."""
        sweep = self.index.of("sweeps")
        if not sweep:
            return []
        first = max(
            (row["threshold"] for row in sweep if row["selection_rate"] == 1), default=sweep[0]["threshold"]
        )
        last = min(row["threshold"] for row in sweep if row["selection_rate"] == 0)
        return [row["threshold"] for row in sweep if first <= row["threshold"] <= last]

    def threshold_selecting(self, share: float) -> float:
        """The lowest that selects at most that share of the cases."""
        return float(
            min(row["threshold"] for row in self.index.of("sweeps") if row["selection_rate"] <= share)
        )

    @cached_property
    def table_thresholds(self) -> list[float]:
        """A few, evenly spread, and the configured one."""
        picked = self.thresholds[:-1] or self.thresholds
        if len(picked) > TABLE_THRESHOLDS + 1:
            grids = ([one for one in picked if round(one * step, 9).is_integer()] for step in (10, 20, 50))
            spanning = (
                grid
                for grid in grids
                if self.index.model["score_is"] == "probability"
                and TABLE_THRESHOLDS - 3 <= len(grid) <= TABLE_THRESHOLDS + 1
                and grid[0] <= self.threshold_selecting(0.01)
                and grid[-1] >= self.threshold_selecting(0.9)
            )
            picked = next(spanning, [self.threshold_selecting(tenths / 10) for tenths in range(1, 10)])
        return self.with_configured(picked)

    def with_configured(self, thresholds: list[float]) -> list[float]:
        configured = self.index.model["threshold"]
        return sorted({*thresholds, *([] if configured is None else [configured])})

    @cached_property
    def choosy_thresholds(self) -> list[float]:
        """Those that select between 5% and 95% of the cases."""
        return [row["threshold"] for row in self.index.of("sweeps") if 0.05 <= row["selection_rate"] <= 0.95]

    def gaps(self, block: Block) -> list[Record]:
        """The audited model's gaps in a block, of the whole and of each class, less those that others retell."""
        found = gaps_of(self.index, self.index.groups(block.columns))
        return [gap for gap in found if gap["metric"] not in self.index.retold_gaps]

    def widest_gaps(self, block: Block) -> list[Record]:
        """The gaps between two groups of which neither is the reference."""
        found = gaps_of(self.index, self.index.groups(block.columns), "widest_gaps")
        return [gap for gap in found if gap["verdict"] == "gap"]

    def drawn_in(self, table: str, block: Block) -> list[GroupKey]:
        """A small group has no sweep, and bins of its own that would not line up with the others'."""
        return [
            group for group in block.drawn if len(self.index.of(table, group)) == len(self.index.of(table))
        ]

    @cached_property
    def advice(self) -> GapAdvice | None:
        return gap_advice(self.index)

    @cached_property
    def swept_column(self) -> Block | None:
        """The column whose curves stand beside the slider."""
        advised = self.advice and self.block(self.advice.finding["columns"])
        blocks = [*([advised] if advised else []), *self.gravest_first]
        return next(
            (one for one in blocks if len(one.columns) == 1 and len(self.drawn_in("sweeps", one)) > 1), None
        )

    def advised_error(self, column: str) -> str:
        """The error whose gap a threshold should narrow: the first with a finding, or else the harmful one."""
        told = (
            one.get("metric", "") for one in self.index.table("findings") if one.get("columns") == [column]
        )
        harmful = ("fnr", "fpr")[:: 1 if self.index.config["positive_is"] == "benefit" else -1]
        tradeoff = next((one for one in self.index.of("tradeoffs") if one["column"] == column), {})
        return next((key for key in (*told, *harmful) if tradeoff.get(f"{key}_gap") is not None), "fpr")

    def outcomes_differ(self, block: Block) -> bool:
        """Equal selection rates are then not to be expected of a good model."""
        rates = [one for group in block.drawn if (one := self.index.defined("base_rate", group))]
        return bool(rates and max(one["low"] for one in rates) > min(one["high"] for one in rates))

    def has_gap(self, group: GroupKey) -> bool:
        """In a figure of the whole, and not of one class."""
        return any(gap["verdict"] == "gap" for gap in self.index.of("gaps", group))

    def four_fifths_runs(self, block: Block) -> list[tuple[float, float]] | None:
        """The stretches of thresholds at which no charted group is below four-fifths. None if that is not known."""
        groups = [group for group in self.drawn_in("sweeps", block) if self.index.is_named(group)]
        lowest = dict.fromkeys(self.choosy_thresholds, 1.0)
        rows = [row for one in groups for row in self.index.of("sweeps", one) if row["threshold"] in lowest]
        if (
            len(groups) < 2
            or block.overlaps
            or not rows
            or any(row.get("impact_ratio") is None for row in rows)
        ):
            return None
        for row in rows:
            lowest[row["threshold"]] = min(lowest[row["threshold"]], row["impact_ratio"])
        runs = (list(run) for meets, run in groupby(lowest, lambda one: lowest[one] >= FOUR_FIFTHS) if meets)
        return [(run[0], run[-1]) for run in runs]
