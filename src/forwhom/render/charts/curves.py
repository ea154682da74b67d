"""Curves that a threshold traces: one figure against another."""

from functools import partial
from typing import Any

from forwhom.render.blocks import MODELS, Block
from forwhom.render.charts.style import (
    PLAIN,
    Drawing,
    Layer,
    Row,
    Series,
    axis,
    dots,
    guide,
    lines,
    note,
    series_of,
    share_axis,
    short,
    tips,
)
from forwhom.render.layout import Layout
from forwhom.results.index import Record

AT_THE_CUT = "datum.t == cut"
FEWEST_SELECTED = 10
THRESHOLD = ("Threshold", PLAIN)


def sweep_rows(name: str, sweep: list[Record], x: str, y: str) -> list[Row]:
    return [
        {
            "name": name,
            "t": row["threshold"],
            "x": row[x] if x == "threshold" else short(row[x]),
            "y": short(row[y]),
        }
        for row in sweep
        if row.get(x) is not None and row.get(y) is not None
    ]


def shown_rows(layout: Layout, name: str, sweep: list[Record], x: str, y: str) -> list[Row]:
    wanted = {*layout.thresholds} | ({layout.index.model["threshold"]} if x != "threshold" else set())
    return sweep_rows(name, [row for row in _steady(layout, sweep, y) if row["threshold"] in wanted], x, y)


def _steady(layout: Layout, sweep: list[Record], y: str) -> list[Record]:
    """The precision of the first few cases is chance, and would set the curve's scale."""
    if y not in ("precision", "lift") or not sweep:
        return sweep
    fewest = min(FEWEST_SELECTED / layout.index.size(sweep[0]["group"]), 0.25)
    return [row for row in sweep if row["selection_rate"] >= fewest - 1e-12]


def rows_by_group(layout: Layout, block: Block | None, x: str, y: str) -> tuple[Series, list[Row]]:
    series, sweeps = series_of(layout, block, "sweeps")
    sweeps = {name: _steady(layout, sweep, y) for name, sweep in sweeps.items()}
    rows_of = sweep_rows if block is MODELS else partial(shown_rows, layout)
    return series, [row for name, sweep in sweeps.items() for row in rows_of(name, sweep, x, y)]


def with_cut(layout: Layout, layers: list[Layer], rows: list[Row]) -> Drawing:
    """A drawing whose `AT_THE_CUT` starts at the model's threshold."""
    return Drawing(layers, rows, threshold=layout.index.model["threshold"])


def _traced(
    layout: Layout,
    block: Block | None,
    x: str,
    y: str,
    x_title: str,
    y_axis: Any,
    guides: list[Layer],
    reach: float = 1,
) -> Drawing:
    series, rows = rows_by_group(layout, block, x, y)
    tooltip = tips(
        t=THRESHOLD, x=(x_title, ".1%"), y=(y_axis["axis"]["title"], ".3~f" if y == "lift" else ".1%")
    )
    traced = lines(series, axis("x", x_title, "~%", domain=[0, reach]), y_axis, tooltip)
    if block is MODELS:  # each has a threshold of its own
        return Drawing([*guides, traced], rows)
    return with_cut(
        layout, [*guides, traced, dots(series, tooltip, f"{AT_THE_CUT} && datum.x <= {reach}")], rows
    )


def diagonal() -> list[Layer]:
    return [guide([(0, 0), (1, 1)]), note("guessing", {"datum": 0.72}, {"datum": 0.62}, align="left")]


def _floor(height: float, text: str) -> list[Layer]:
    return [
        guide([(0, height), (1, height)]),
        note(text, {"datum": 0.02}, {"datum": height}, align="left", dy=9),
    ]


def roc(layout: Layout, block: Block | None) -> Drawing:
    recall = share_axis("y", "Recall (true positive rate)")
    reach = 1 if block is MODELS else layout.roc_reach
    guides = diagonal() if reach == 1 else [guide([(0, 0), (1, 1)])]
    return _traced(layout, block, "fpr", "recall", "False positive rate", recall, guides, reach)


def precision_recall(layout: Layout, block: Block | None) -> Drawing:
    base_rate = layout.index.defined("base_rate")
    guides = (
        _floor(base_rate["value"], "guessing")
        if base_rate and base_rate["value"] > 0.08 and not block
        else []
    )
    return _traced(layout, block, "recall", "precision", "Recall", share_axis("y", "Precision"), guides)


def gain(layout: Layout, block: Block | None) -> Drawing:
    caught = share_axis("y", "Positive outcomes reached")
    return _traced(layout, block, "selection_rate", "recall", "Top share acted on", caught, diagonal())


def lift(layout: Layout, block: Block | None) -> Drawing:
    times = axis("y", "Lift (times the base rate)")
    return _traced(
        layout, block, "selection_rate", "lift", "Top share acted on", times, [guide([(0, 1), (1, 1)])]
    )


CHARTS = (roc, precision_recall, gain, lift)
