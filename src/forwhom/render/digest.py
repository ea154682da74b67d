"""What the short outputs, the summary and the card, pick from a whole audit."""

from pathlib import Path
from typing import Any

from forwhom.render.blocks import Block
from forwhom.render.commentary import remark
from forwhom.render.layout import Layout
from forwhom.render.review_notes import worded
from forwhom.results.index import Record


def digest(layout: Layout, templates: Path | None) -> dict[str, Any]:
    """The variables that their templates share."""
    index, words = layout.index, layout.words
    return {
        "index": index,
        "w": words,
        "layout": layout,
        "remarks": [remark(finding, words, templates) for finding in index.results["findings"]],
        "verdict": worded("gates", words, templates),
        "since": worded("changes", words, templates) if "changes" in index.results else None,
        "main_metrics": layout.main_metrics,
        "foremost": lambda block, count: _foremost(layout, block, count),
    }


def _foremost(layout: Layout, block: Block, count: int) -> list[Record]:
    """The reference, then groups with a gap, then the largest; in the block's own order."""

    def rank(group: Record) -> tuple[bool, bool]:
        return group["group"] != block.reference, not layout.has_gap(group["group"])

    kept = sorted(block.groups, key=rank)[:count]
    return [group for group in block.groups if group in kept]
