"""A figure from period to period: a line in the band of its intervals, and its trend if it has one."""

from forwhom.render.blocks import Block
from forwhom.render.charts.style import INK, MUTED, PLAIN, Drawing, Row, axis, field, layer, short
from forwhom.render.layout import COLOURS, Layout
from forwhom.results.index import Record

HEIGHT = 150
MOST_DOTS = 40
MOST_TICKS = 4


def by_period(layout: Layout, metric: str) -> Drawing:
    index = layout.index
    figures = (index.defined(metric, period=one["period"]) for one in index.table("periods"))
    trend = next((one for one in index.of("trends") if one["metric"] == metric), None)
    return _drawing(layout, list(filter(None, figures)), "value", trend, layout.words.label_with_unit(metric))


def gap_by_period(layout: Layout, block: Block | None) -> Drawing:
    trend = next((one for one in layout.index.table("trends") if "reference" in one), None)
    in_points = trend and layout.words.differs_in_points(trend["metric"])
    return _drawing(
        layout, layout.index.table("period_gaps"), "difference", trend, "Gap" + ", points" * bool(in_points)
    )


def _drawing(layout: Layout, records: list[Record], key: str, trend: Record | None, title: str) -> Drawing:
    if not trend:
        return Drawing([], [])
    words, metric, is_gap = layout.words, trend["metric"], key == "difference"
    in_points = words.differs_in_points(metric) if is_gap else words.scale(metric) == "points"
    unit, style = 100 if in_points else 1, "~%" if words.in_percent(metric) and not in_points else PLAIN
    names = [one["period"] for one in layout.index.table("periods")]
    rows: list[Row] = [
        {"name": one["period"], "x": names.index(one["period"])}
        | {
            to: short(unit * (one[key] if one[at] is None else one[at]))
            for to, at in (("y", key), ("low", "low"), ("high", "high"))
        }
        for one in records
    ]
    first, last = rows[0]["x"], rows[-1]["x"]
    x = axis("x", "", domain=[first, last], nice=False, padding=10)
    # Names of periods are made by the audit, and are never the user's text.
    x["axis"] = {
        "title": None,
        "grid": False,
        "labelFlush": True,
        "values": list(range(last, first - 1, -max(-(-(last - first) // MOST_TICKS), 1)))[::-1],
        "labelExpr": f"{names}[datum.value]",
    }
    y = axis("low", title, style, zero=is_gap)
    colour = COLOURS[1] if trend["verdict"] == "gap" or trend["is_uneven"] else COLOURS[0]
    tooltip = [{"field": "name", "title": "title"}, {**field("y"), "title": "Value", "format": ".3~r"}]
    dots = {"filled": True, "size": 22, "color": colour} if len(rows) <= MOST_DOTS else False
    layers = [
        layer({"type": "area", "color": colour, "opacity": 0.18}, x=x, y=y, y2={"field": "high"}),
        layer({"type": "line", "color": colour, "point": dots}, x=field("x"), y=field("y"), tooltip=tooltip),
    ]
    if is_gap or words.index.definitions[metric]["better"] == "zero":
        layers.append(
            layer({"type": "rule", "color": MUTED}, data=[{}], y={"datum": 0, "type": "quantitative"})
        )
    if trend["verdict"] == "gap":
        ends = [
            {"x": names.index(trend[at]), "y": short(unit * trend[end])}
            for at, end in (("first", "start"), ("last", "end"))
        ]
        mark = {"type": "line", "color": INK, "strokeWidth": 1.2, "strokeDash": [5, 3]}
        layers.append(layer(mark, data=ends, x=field("x"), y=field("y")))
    return Drawing(layers, rows, HEIGHT)


CHARTS = (gap_by_period,)
