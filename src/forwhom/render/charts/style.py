"""The look that all charts share, and the parts that they are built from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from forwhom.render.blocks import MODELS, Block
from forwhom.render.formats import printable
from forwhom.render.layout import COLOURS, Layout
from forwhom.results.index import OVERALL, Record

PLAIN = ",.10~g"  # with no precision given, Vega writes 10 as 1e+1
WIDTH, HEIGHT = 380, 190
INK, MUTED = "#1f2933", "#5c6773"
# Each colour has a dash and a shape, for print in grey.
DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [4, 4], [12, 3])
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")
CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "axis": {
        "labelColor": MUTED,
        "titleColor": INK,
        "titleFontWeight": "normal",
        "labelFontSize": 11,
        "titleFontSize": 12,
        "gridColor": "#eef0f3",
        "domainColor": "#b8c0c8",
        "ticks": False,
        "labelPadding": 5,
        "tickCount": 5,
        "labelOverlap": True,
        "labelSeparation": 6,
    },
    "axisX": {"titleLimit": WIDTH - 50},
    "axisY": {"titleLimit": HEIGHT + 20},
    "legend": {"orient": "bottom", "labelFontSize": 12, "labelColor": INK, "title": None, "offset": 10},
    "text": {"fontSize": 11, "color": INK},
}
PICK = {"name": "picked", "select": {"type": "point", "fields": ["name"]}}
Row = dict[str, Any]
Layer = dict[str, Any]


@dataclass(frozen=True)
class Drawing:
    """A chart's layers, and the rows that those without data of their own share."""

    layers: Sequence[Layer]
    rows: list[Row]
    height: int = HEIGHT
    threshold: float | None = None
    """The starting value of the `cut` parameter, which the slider moves."""


@dataclass(frozen=True)
class Series:
    """The lines of one chart, in legend order."""

    names: list[str]
    colours: Sequence[str] = COLOURS

    def channel(self, values: Sequence[Any], symbol: str | None = None) -> dict[str, Any]:
        longest = max(map(len, self.names), default=0)
        legend: dict[str, Any] = {
            "columns": 4 if longest <= 6 else 3 if longest <= 12 else 2 if longest <= 20 else 1
        }
        legend |= {"labelLimit": WIDTH // legend["columns"] - 55, "symbolOpacity": 1}
        if symbol:
            legend |= {"symbolType": symbol, "symbolSize": 500, "symbolStrokeWidth": 2}
        return {
            "field": "name",
            "type": "nominal",
            "scale": {"domain": self.names, "range": list(values[: len(self.names)])},
            "legend": legend if len(self.names) > 1 else None,
        }

    def unlisted(self, values: Sequence[Any]) -> dict[str, Any]:
        """A channel without a legend. The extra name stops Vega-Lite from merging it with one that has a legend."""
        scale = {"domain": [*self.names, ""], "range": list(values[: len(self.names)])}
        return {"field": "name", "type": "nominal", "scale": scale, "legend": None}

    @property
    def colour(self) -> dict[str, Any]:
        return self.unlisted(self.colours)


def label(text: str, longest: int = 60) -> str:
    """Users' text, safe to draw: one line, and never a JavaScript property such as `constructor`."""
    text = printable(" ".join(text.split()))
    return (text if len(text) <= longest else text[: longest - 1] + "…") + "\u200b"


def labels(texts: Sequence[str], longest: int = 60) -> list[str]:
    """As `label`, and names that were cut to the same text stay apart."""
    found: list[str] = []
    for text in texts:
        name = label(text, longest)
        while name in found:
            name += "\u200b"
        found.append(name)
    return found


def series_of(layout: Layout, block: Block | None, table: str) -> tuple[Series, dict[str, list[Record]]]:
    """A table's records by line: one for all rows, or one for each group or model that the block draws."""
    index = layout.index
    if block is MODELS:
        models = [model["model"] for model in index.results["models"][: len(COLOURS)]]
        series, found = Series(labels(models)), [index.of(table, model=model) for model in models]
    else:
        groups, colours = [OVERALL], [INK]
        if block:
            groups = layout.drawn_in(table, block) if table in ("sweeps", "distributions") else block.drawn
            colours = [layout.colour(group) for group in groups]
        series = Series(labels([layout.words.name(group) for group in groups]), colours)
        found = [index.of(table, group) for group in groups]
    return series, dict(zip(series.names, found, strict=True))


@lru_cache(maxsize=2**14)
def short(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.4g}")


def axis(field: str, title: str, format: str | None = None, **scale: Any) -> dict[str, Any]:
    settings = {"title": label(title)} | ({"format": format} if format else {})
    return {"field": field, "type": "quantitative", "axis": settings, "scale": scale}


def share_axis(field: str, title: str, whole: bool = True) -> dict[str, Any]:
    return axis(field, title, "~%", domain=[0, 1]) if whole else axis(field, title, "~%")


def field(name: str) -> dict[str, Any]:
    return {"field": name, "type": "quantitative"}


def tips(**formats: tuple[str, str]) -> list[dict[str, Any]]:
    """A tooltip: the series' name, then each field with its title and number format."""
    shown = [{**field(name), "title": title, "format": format} for name, (title, format) in formats.items()]
    return [{"field": "name", "type": "nominal", "title": "title"}, *shown]


def layer(
    mark: dict[str, Any], where: str | None = None, data: list[Row] | None = None, **encoding: Any
) -> Layer:
    source = {"name": "rows"} if data is None else {"values": data}
    return {"data": source, "mark": mark, "encoding": encoding} | (
        {"transform": [{"filter": where}]} if where else {}
    )


def guide(points: list[tuple[float, float]]) -> Layer:
    """A thin grey line to read the data against."""
    mark = {"type": "line", "color": "#9aa5b1", "strokeWidth": 1, "clip": True}
    return layer(mark, data=[{"x": x, "y": y} for x, y in points], x=field("x"), y=field("y"))


def note(text: str, x: Any, y: Any, **mark: Any) -> Layer:
    """`x` and `y` are channels, such as `{"datum": 0.5}` or `{"value": 0}`."""
    return layer({"type": "text", "color": MUTED, "text": text, **mark}, data=[{}], x=x, y=y)


def lines(series: Series, x: dict[str, Any], y: dict[str, Any], tooltip: list[Any], **mark: Any) -> Layer:
    """One line per name, in the order of `t`. Clicking its name picks out a line."""
    drawn = layer(
        {"type": "line", "strokeWidth": 2, "clip": True, **mark},
        x=x,
        y=y,
        order=field("t"),
        color=series.channel(series.colours, "stroke"),
        strokeDash=series.channel(DASHES, "stroke"),
        tooltip=tooltip,
    )
    if len(series.names) > 1:
        drawn["params"] = [PICK | {"bind": "legend"}]
        drawn["encoding"]["opacity"] = {"condition": {"param": "picked", "value": 1}, "value": 0.15}
    return drawn


def dots(series: Series, tooltip: list[Any], where: str | None = None, size: int = 60) -> Layer:
    mark = {
        "type": "point",
        "filled": True,
        "size": size,
        "opacity": 1,
        "stroke": "white",
        "strokeWidth": 0.8,
    }
    return layer(mark, where, x=field("x"), y=field("y"), fill=series.colour, tooltip=tooltip)
