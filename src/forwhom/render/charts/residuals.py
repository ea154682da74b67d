"""Charts of a regression's errors."""

from forwhom.render.blocks import Block
from forwhom.render.charts.style import (
    PLAIN,
    Drawing,
    Layer,
    Row,
    axis,
    dots,
    field,
    guide,
    layer,
    lines,
    series_of,
    short,
    tips,
)
from forwhom.render.layout import Layout


def _zero() -> Layer:
    return layer({"type": "rule", "color": "#7b8794"}, data=[{}], y={"datum": 0, "type": "quantitative"})


def _density(layout: Layout, of: str, title: str) -> Drawing:
    rows: list[Row] = [
        {
            "x": cell["predicted_start"],
            "x2": cell["predicted_end"],
            "y": cell["start"],
            "y2": cell["end"],
            "n": cell["n"],
        }
        for cell in layout.index.of("cells")
        if cell["of"] == of
    ]
    if not rows:
        return Drawing([], [])
    ends = [min(min(row["x"], row["y"]) for row in rows), max(max(row["x2"], row["y2"]) for row in rows)]
    most = max(row["n"] for row in rows)
    cells = layer(
        {"type": "rect"},
        x=axis("x", "Predicted", PLAIN, zero=False, nice=False),
        x2={"field": "x2"},
        y=axis("y", title, PLAIN, zero=False, nice=False),
        y2={"field": "y2"},
        fill={
            **field("n"),
            "scale": {"type": "sqrt", "domain": [0, most], "range": ["#f3f7fb", "#3f8fc4"]},
            "legend": None,
        },
        tooltip=[{**field("n"), "title": "Cases"}],
    )
    return Drawing(
        [cells, guide([(end, end) for end in ends]) if of == "actual" else _zero()], rows, height=240
    )


def predicted_and_actual(layout: Layout, block: Block | None) -> Drawing:
    return _density(layout, "actual", "Actual")


def residuals(layout: Layout, block: Block | None) -> Drawing:
    return _density(layout, "error", "Error (predicted − actual)")


def along_range(layout: Layout, block: Block | None) -> Drawing:
    series, records = series_of(layout, block, "along_range")
    rows: list[Row] = [
        {"name": name, "t": position, "x": one["predicted"], "y": short(one["value"])}
        | {"low": short(one["low"]), "high": short(one["high"])}
        for name, own in records.items()
        for position, one in enumerate(own)
    ]
    tooltip = tips(x=("Predicted", ",.4~r"), y=("Mean error", ",.3~r"))
    band = layer(
        {"type": "area", "opacity": 0.12},
        x=field("x"),
        y=field("low"),
        y2={"field": "high"},
        fill=series.colour,
    )
    across = [row["x"] for row in rows] or [0]
    up = [0, *(row[key] for row in rows for key in ("y", "low", "high") if row[key] is not None)]
    x = axis("x", "Predicted", PLAIN, domain=[min(across), max(across)], zero=False, nice=False)
    y = axis("y", "Mean error (predicted − actual)", PLAIN, domain=[min(up), max(up)], nice=False)
    return Drawing([band, _zero(), lines(series, x, y, tooltip), dots(series, tooltip, size=35)], rows)


CHARTS = (predicted_and_actual, residuals, along_range)
