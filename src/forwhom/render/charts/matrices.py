"""Charts that are tables with colour: the confusion matrix, and intersections."""

from collections import Counter
from typing import Any

from forwhom.render.blocks import Block
from forwhom.render.charts.style import INK, Drawing, Row, field, label, labels, layer
from forwhom.render.formats import number, percent, sentence
from forwhom.render.layout import Layout

MARKS = {"gap": "◆ gap", "similar": "≈ similar", "unclear": "? unclear"}
MOST_ACROSS, MOST_DOWN = 4, 12


def heat_map(
    rows: list[Row], across: dict[str, Any], down: dict[str, Any], cell_height: int, top: float
) -> Drawing:
    """Rows have `x`, `y`, a `shade` from 0 to `top`, a `text` and a smaller `detail`."""
    x = {"field": "x", "type": "nominal", "sort": None, "scale": {"domain": across["names"]}}
    y = {"field": "y", "type": "nominal", "sort": None, "scale": {"domain": down["names"]}}
    plain = {"domain": False, "labelColor": INK, "labelOverlap": False}
    limit = 270 // len(across["names"])
    cells = layer(
        {"type": "rect", "stroke": "white", "strokeWidth": 2, "invalid": None},
        x=x
        | {
            "axis": plain
            | {"title": label(across["title"]), "orient": "top", "labelAngle": 0, "labelLimit": limit}
        },
        y=y | {"axis": plain | {"title": label(down["title"]), "labelLimit": 105}},
        fill={
            **field("shade"),
            "scale": {"domain": [0, top or 1], "range": ["#f3f6f9", "#8fbbdc"]},
            "legend": None,
        },
    )
    large = cell_height > 60
    figure = {
        "type": "text",
        "fontSize": 20 if large else 13,
        "fontWeight": "bold",
        "dy": -9 if large else -12,
    }
    detail = {
        "type": "text",
        "fontSize": 11 if large else 10,
        "dy": 12 if large else 3,
        "lineBreak": "\n",
        "lineHeight": 12,
    }
    texts = [
        layer(mark, x=x, y=y, text={"field": key}) for mark, key in ((figure, "text"), (detail, "detail"))
    ]
    return Drawing([cells, *texts], rows, height=cell_height * len(down["names"]))


def confusion(layout: Layout, block: Block | None) -> Drawing:
    index, words = layout.index, layout.words
    decisions = outcomes = labels(["Positive", "Negative"])
    cells = {"tp": ("recall", 0, 0), "fn": ("fnr", 1, 0), "fp": ("fpr", 0, 1), "tn": ("specificity", 1, 1)}
    rows = []
    for key, (rate_key, across, down) in cells.items():
        count, rate = index.metric(key), index.metric(rate_key)
        if count and rate:
            share = "" if rate["value"] is None else f"\n{percent(rate['value'])} of the row"
            rows.append(
                {"x": decisions[across], "y": outcomes[down], "shade": rate["value"] or 0}
                | {"text": words.value(count), "detail": words.term(key) + share}
            )
    across_axis = {
        "title": "Decision" + ("" if "positive" in words.flagged else f" (positive: {words.flagged})"),
        "names": decisions,
    }
    return heat_map(rows, across_axis, {"title": "Outcome", "names": outcomes}, 110, 1)


def intersection(layout: Layout, block: Block | None) -> Drawing:
    if block is None or len(block.columns) != 2:
        return Drawing([], [])
    index, words, metric = layout.index, layout.words, layout.main_metric
    names = {column: _largest_and_worst(layout, block, column) for column in block.columns}
    across, down = sorted(block.columns, key=lambda column: len(names[column]))
    shown = {across: names[across][:MOST_ACROSS], down: names[down][:MOST_DOWN]}
    for column in shown:  # back in the order of the column's own table
        own = layout.block([column])
        order = [group["group"][column] for group in own.groups] if own else []
        shown[column].sort(key=order.index)
    drawn = {column: dict(zip(own, labels(own), strict=True)) for column, own in shown.items()}
    rows: list[Row] = []
    for group in block.groups:
        key = group["group"]
        if all(key[column] in drawn[column] for column in key):
            figure, gap = index.defined(metric, key), index.gap(metric, key)
            verdict = "reference" if key == block.reference else MARKS.get(gap["verdict"] if gap else "", "")
            rows.append(
                {
                    "x": drawn[across][key[across]],
                    "y": drawn[down][key[down]],
                    "shade": figure["value"] if figure else 0,
                }
                | {
                    "text": words.value(figure),
                    "detail": f"n = {number(group['n'])}\n{'withheld' if group['withheld'] else verdict}",
                }
            )
    axes = [
        {"title": sentence(words.column(column)), "names": list(drawn[column].values())}
        for column in (across, down)
    ]
    return heat_map(rows, axes[0], axes[1], 48, max(row["shade"] for row in rows) if rows else 1)


def _largest_and_worst(layout: Layout, block: Block, column: str) -> list[str]:
    """The column's groups: first those of the listed cells, then by size."""
    sizes: Counter[str] = Counter()
    for group in block.groups:
        sizes[group["group"][column]] += group["n"]
    with_gaps = [group["group"][column] for group in block.listed if layout.has_gap(group["group"])]
    return list(dict.fromkeys([*with_gaps[:2], *(name for name, _ in sizes.most_common())]))


CHARTS = (confusion, intersection)
