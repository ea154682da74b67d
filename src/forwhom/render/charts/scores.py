"""Charts of how scores are spread, and of what they mean."""

from forwhom.render.charts.style import (
    INK,
    SHAPES,
    Drawing,
    Row,
    Series,
    axis,
    field,
    group_series,
    guide,
    labels,
    layer,
    lines,
    note,
    share_axis,
    short,
    tips,
)
from forwhom.render.formats import sentence
from forwhom.render.layout import Block, Layout
from forwhom.results.index import Record

METHODS = {"platt": "Platt scaling", "isotonic": "Isotonic regression"}


def distribution(layout: Layout, block: Block | None) -> Drawing:
    """By group, or overall by outcome."""
    index, words = layout.index, layout.words
    series, groups = group_series(layout, block)
    parts = [(name, group, "share") for name, group in groups]
    if not block and index.config["label"]:
        series = Series(labels([sentence(words.did), sentence(words.did_not)]), (INK, "#7b8794"))
        parts = [
            (name, {}, key)
            for name, key in zip(series.names, ("positive_share", "negative_share"), strict=True)
        ]
    rows: list[Row] = []
    for name, group, key in parts:
        for record in index.of("distributions", group):
            ends = dict.fromkeys([record["start"], record["end"]])
            if record[key] is not None:
                rows += [
                    {"name": name, "t": len(rows) + step, "x": x, "y": short(record[key])}
                    for step, x in enumerate(ends)
                ]
    x = axis("x", "Score", "~g", zero=False, nice=False)
    tooltip = tips(x=("Score", "~g"), y=("Share", ".1%"))
    has_one_level = len({row["x"] for row in rows}) == 1
    return Drawing(
        [lines(series, x, share_axis("y", "Share of cases", whole=False), tooltip, point=has_one_level)], rows
    )


def reliability(layout: Layout, block: Block | None) -> Drawing:
    series, groups = group_series(layout, block)
    records = {name: layout.index.of("reliability", group) for name, group in groups}
    return _reliability(layout, series, records, layout.index.model["score_is"] == "probability")


def recalibrated(layout: Layout, block: Block | None) -> Drawing:
    """Overall, both methods beside the scores as they are; by group, the better method."""
    index = layout.index

    def after(method: str, group: dict[str, str]) -> list[Record]:
        return [
            record for record in index.of("recalibrated_reliability", group) if record["method"] == method
        ]

    if block:
        series, groups = group_series(layout, block)
        return _reliability(
            layout, series, {name: after(layout.repair, group) for name, group in groups}, True
        )
    found = {title: after(method, {}) for method, title in METHODS.items()}
    if index.model["score_is"] == "probability":
        found["As they are"] = index.of("reliability")
    series = Series(labels(list(found)), (INK, "#7b4ea3", "#9aa5b1"))
    return _reliability(layout, series, dict(zip(series.names, found.values(), strict=True)), True)


def _reliability(
    layout: Layout, series: Series, by_name: dict[str, list[Record]], is_probability: bool
) -> Drawing:
    fewest = min(layout.index.config["min_group_size"], layout.index.size())
    rows: list[Row] = [
        {"name": name, "t": position, "x": short(one["score"]), "y": short(one["value"]), "n": one["n"]}
        | {"low": short(one["low"]), "high": short(one["high"])}
        for name, records in by_name.items()
        for position, one in enumerate(records)
        if one["n"] >= fewest
    ]
    top = max((max(row["high"], row["x"] if is_probability else 0) for row in rows), default=1)
    top = 1 if top > 0.6 else top * 1.05
    x = (
        axis("x", "Predicted", "~%", domain=[0, top])
        if is_probability
        else axis("x", "Score", "~g", zero=False, nice=False)
    )
    y = axis("y", "Observed rate", "~%", domain=[0, top])
    tooltip = tips(
        x=("Score", ".3~g"), y=("Observed", ".1%"), low=("From", ".1%"), high=("To", ".1%"), n=("Cases", ",")
    )
    band = layer(
        {"type": "area", "opacity": 0.14 if len(series.names) < 4 else 0.08, "clip": True},
        x=field("x"),
        y=field("low"),
        y2={"field": "high"},
        fill=series.colour,
    )
    points = layer(
        {"type": "point", "filled": True, "opacity": 1},
        x=field("x"),
        y=field("y"),
        size={**field("n"), "scale": {"range": [8, 60], "zero": True}, "legend": None},
        fill=series.colour,
        shape=series.channel(SHAPES) | {"legend": None},
        tooltip=tooltip,
    )
    layers = [band, lines(series, x, y, tooltip, strokeWidth=1.6), points]
    if is_probability:
        layers = [
            guide([(0, 0), (1, 1)]),
            note("predicts too much", {"value": "width"}, {"value": "height"}, align="right", dy=-10, dx=-4),
            note("predicts too little", {"value": 6}, {"value": 10}, align="left"),
            *layers,
        ]
    return Drawing(layers, rows)
