"""What the short outputs, the summary and the card, pick from a whole audit."""

from pathlib import Path
from typing import Any

from forwhom.render.commentary import remark
from forwhom.render.layout import Block, Layout
from forwhom.render.review_notes import worded
from forwhom.results.index import Index, Record

MAIN_METRICS = (
    *("base_rate", "selection_rate", "scoring_rate", "accuracy", "precision", "recall", "fpr", "fnr", "f1"),
    *("macro_f1", "kappa", "cost", "auc", "macro_auc", "average_precision", "log_loss", "brier"),
    *("calibration_bias", "mae", "rmse", "mape", "r2", "mean_error"),
)


def digest(layout: Layout, templates: Path | None) -> dict[str, Any]:
    """The variables that their templates share."""
    index, words = layout.index, layout.words
    return {
        "index": index,
        "w": words,
        "layout": layout,
        "remarks": [remark(finding, words, templates) for finding in index.results["findings"]],
        "verdict": worded("gates", words, templates),
        "main_metrics": main_metrics(index),
        "foremost": lambda block, count: _foremost(layout, block, count),
    }


def main_metrics(index: Index) -> list[str]:
    return [key for key in MAIN_METRICS if index.metric(key)]


def _foremost(layout: Layout, block: Block, count: int) -> list[Record]:
    """The reference, then groups with a gap, then the largest; in the block's own order."""

    def rank(group: Record) -> tuple[bool, bool]:
        return group["group"] != block.reference, not layout.has_gap(group["group"])

    kept = sorted(block.groups, key=rank)[:count]
    return [group for group in block.groups if group in kept]
