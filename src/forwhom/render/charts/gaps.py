"""Each group's gap to the reference, with its interval, over the band of the tolerance."""

from forwhom.render.blocks import Block
from forwhom.render.charts.style import (
    INK,
    MUTED,
    PLAIN,
    Drawing,
    Row,
    Series,
    axis,
    field,
    label,
    labels,
    layer,
    short,
)
from forwhom.render.layout import Layout

ROW_HEIGHT = 15
LABEL_WIDTH = 24
WIDEST_RATIO = 10.0


def gaps(layout: Layout, block: Block | None) -> Drawing:
    """Differences in points where the metrics are on a 0..1 scale; ratios where they are error sizes."""
    if block is None:
        return Drawing([], [])
    index, words, tolerance = layout.index, layout.words, layout.index.config["tolerance"]
    metrics = [key for key in layout.grid_metrics if key in layout.compared_metrics]
    in_points = [key for key in metrics if words.scale(key) in ("rate", "points", "index")]
    names = labels([words.name(group) for group in block.drawn], LABEL_WIDTH)
    series = Series(names, list(map(layout.colour, block.drawn)))
    rows: list[Row] = []
    headings: list[Row] = []
    for metric in in_points or [key for key in metrics if words.scale(key) == "size"]:
        found = [
            (name, index.gap(metric, group)) for name, group in zip(series.names, block.drawn, strict=True)
        ]
        judged = [(name, gap) for name, gap in found if gap and gap["verdict"]]
        if judged:
            headings.append({"row": len(rows) + len(headings) * 1.3, "text": label(words.label(metric))})
        for name, gap in judged:
            ends = [gap[key] * 100 for key in ("difference", "low", "high")] if in_points else _ratios(gap)
            rows.append(
                {"name": name, "row": len(rows) + len(headings) * 1.3 - 0.3, "verdict": gap["verdict"]}
                | dict(zip(("x", "low", "high"), map(short, ends), strict=True))
            )
    if not rows:
        return Drawing([], [])
    band = [-100 * tolerance["difference"], 100 * tolerance["difference"]]
    reference = "the rest" if block.overlaps else "the reference"
    x = axis("low", f"Difference from {reference}, points", padding=8)
    if not in_points:
        band = [tolerance["ratio"], 1 / tolerance["ratio"]]
        x = axis("low", f"Ratio to {reference}", PLAIN, type="log", nice=False, padding=8)
    last = rows[-1]["row"]
    y = {**field("row"), "axis": None, "scale": {"domain": [last + 0.7, -0.7], "nice": False}}
    verdicts = ["gap", "unclear", "similar"]
    tooltip = [
        {"field": "name", "title": "title"},
        {**field("x"), "title": "Gap", "format": ".3~r"},
        {"field": "verdict"},
    ]
    layers = [
        layer(
            {"type": "rect", "color": "#e9edf1"},
            data=[{}],
            x={"datum": band[0], "type": "quantitative"},
            x2={"datum": band[1]},
        ),
        layer(
            {"type": "rule", "color": MUTED},
            data=[{}],
            x={"datum": 0 if in_points else 1, "type": "quantitative"},
        ),
        layer({"type": "rule", "strokeWidth": 2}, x=x, x2={"field": "high"}, y=y, color=series.colour),
        layer(
            {"type": "point", "size": 55, "opacity": 1, "strokeWidth": 1.5},
            x=field("x"),
            y=y,
            stroke=series.colour,
            fill=series.colour | {"condition": {"test": "datum.verdict == 'unclear'", "value": "white"}},
            shape={
                "field": "verdict",
                "scale": {"domain": verdicts, "range": ["diamond", "circle", "circle"]},
                "legend": None,
            },
            tooltip=tooltip,
        ),
        layer(
            {"type": "text", "align": "right", "dx": -6, "color": MUTED},
            x={"value": 0},
            y=y,
            text={"field": "name"},
        ),
        layer(
            {"type": "text", "align": "left", "dx": 6, "color": MUTED},
            x={"value": "width"},
            y=y,
            text={"field": "verdict"},
        ),
        layer(
            {"type": "text", "align": "right", "dx": -6, "fontWeight": "bold", "color": INK},
            data=headings,
            x={"value": 0},
            y=y,
            text={"field": "text"},
        ),
    ]
    return Drawing(layers, rows, height=round((last + 1.4) * ROW_HEIGHT))


def _ratios(gap: Row) -> list[float]:
    found = (WIDEST_RATIO if gap[key] is None else gap[key] for key in ("ratio", "ratio_low", "ratio_high"))
    return [min(max(ratio, 1 / WIDEST_RATIO), WIDEST_RATIO) for ratio in found]


CHARTS = (gaps,)
