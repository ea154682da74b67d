"""Charts of how scores are spread, and of what they mean."""

from forwhom.render.blocks import Block
from forwhom.render.charts.style import (
    INK,
    PLAIN,
    SHAPES,
    Drawing,
    Row,
    Series,
    axis,
    field,
    guide,
    labels,
    layer,
    lines,
    note,
    series_of,
    share_axis,
    short,
    tips,
)
from forwhom.render.formats import sentence
from forwhom.render.layout import Layout
from forwhom.render.words import REPAIRS
from forwhom.results.index import Record


def distribution(layout: Layout, block: Block | None) -> Drawing:
    """By group, or overall by outcome."""
    index, words = layout.index, layout.words
    series, found = series_of(layout, block, "distributions")
    parts = [(name, records, "share") for name, records in found.items()]
    if not block and index.results["task"] == "binary":
        series = Series(labels([sentence(words.did), sentence(words.did_not)]), (INK, "#7b8794"))
        keys = zip(series.names, ("positive_share", "negative_share"), strict=True)
        parts = [(name, index.of("distributions"), key) for name, key in keys]
    rows: list[Row] = []
    for name, records, key in parts:
        for record in records:
            ends = dict.fromkeys([record["start"], record["end"]])
            if record[key] is not None:
                rows += [
                    {"name": name, "t": len(rows) + step, "x": x, "y": short(record[key])}
                    for step, x in enumerate(ends)
                ]
    title = "Score" if index.model["score_is"] else "Error (predicted − actual)"
    x = axis("x", title, PLAIN, zero=False, nice=False)
    tooltip = tips(x=(title, PLAIN), y=("Share", ".1%"))
    has_one_level = len({row["x"] for row in rows}) == 1
    return Drawing(
        [lines(series, x, share_axis("y", "Share of cases", whole=False), tooltip, point=has_one_level)], rows
    )


def reliability(layout: Layout, block: Block | None) -> Drawing:
    series, records = series_of(layout, block, "reliability")
    return reliability_of(layout, series, records, layout.index.model["score_is"] == "probability")


def recalibrated(layout: Layout, block: Block | None) -> Drawing:
    """Overall, both methods beside the scores as they are; by group, the better method."""
    index = layout.index
    series, fitted = series_of(layout, block, "recalibrated_reliability")

    def after(method: str, name: str) -> list[Record]:
        return [record for record in fitted[name] if record["method"] == method]

    if block or not index.of("recalibration"):
        return reliability_of(layout, series, {name: after(layout.repair, name) for name in fitted}, True)
    found = {title: after(method, series.names[0]) for method, title in REPAIRS.items()}
    if index.model["score_is"] == "probability":
        found["As they are"] = index.of("reliability")
    series = Series(labels(list(found)), (INK, "#7b4ea3", "#9aa5b1"))
    return reliability_of(layout, series, dict(zip(series.names, found.values(), strict=True)), True)


def reliability_of(
    layout: Layout, series: Series, by_name: dict[str, list[Record]], is_probability: bool
) -> Drawing:
    rows: list[Row] = [
        {"name": name, "t": position, "x": short(one["score"]), "y": short(one["value"]), "n": one["n"]}
        | {"low": short(one["low"]), "high": short(one["high"])}
        for name, records in by_name.items()
        for position, one in enumerate(records)
        if one["n"] >= layout.fewest_in_bin
    ]
    top = max((max(row["high"], row["x"] if is_probability else 0) for row in rows), default=1)
    top = 1 if top > 0.6 else top * 1.05
    scores = [row["x"] for row in rows] or [0]
    x = (
        axis("x", "Predicted", "~%", domain=[0, top])
        if is_probability
        else axis("x", "Score", PLAIN, domain=[min(scores), max(scores)], zero=False, nice=False)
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
        shape=series.unlisted(SHAPES),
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


CHARTS = (distribution, reliability, recalibrated)
