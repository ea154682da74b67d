"""Names each line where it runs, in the nearest clear space. A chart with no such space keeps its legend."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import pairwise, product
from typing import Any, NamedTuple

from forwhom.render.charts.style import PICK, WIDTH, Drawing, Layer, Row, field, layer

PLOT_WIDTH = WIDTH - 62
CELL, LETTER, HALF_HEIGHT = 5, 6.4, 7
"""In pixels: a square of the grid that tracks what is covered, a letter's width, and half a name's height."""
LONGEST = 24
ANCHORS = 9
REACHES = (7, 20, 38, 60)
DIRECTIONS = [way for way in product((-1, 0, 1), repeat=2) if any(way)]
MOST_STEPS = 400
"""Between two corners, one of which may lie far out of sight."""
Point = tuple[float, float]
Cell = tuple[int, int]


class Scale(NamedTuple):
    to_pixels: Callable[[float], float]
    """From the plot's lower left corner."""
    to_value: Callable[[float], float]


class Place(NamedTuple):
    """Where a name stands. A leader runs from the `anchor` on its line to its `edge`."""

    anchor: Point
    edge: Point
    centre: Point


def labelled(drawing: Drawing) -> Drawing:
    traced = next((one for one in drawing.layers if "params" in one), None)
    if traced is None:
        return drawing
    encoding = traced["encoding"]
    names = encoding["color"]["scale"]["domain"]
    x, y = _scale(encoding["x"], PLOT_WIDTH), _scale(encoding["y"], drawing.height)
    if not (x and y) or max(map(len, names)) > LONGEST:
        return drawing
    places = _clear_places(drawing, traced, x, y)
    if places is None:
        return drawing
    rows: list[Row] = [
        {"name": name}
        | {
            key: float(f"{scale.to_value(point[along]):.6g}")
            for along, (scale, keys) in enumerate(((x, ("x", "x2", "at")), (y, ("y", "y2", "up"))))
            for key, point in zip(keys, place, strict=True)
        }
        for name, place in places.items()
    ]
    unlisted = {key: encoding[key] | {"legend": None} for key in ("color", "strokeDash")}
    bare = {key: value for key, value in traced.items() if key != "params"} | {
        "encoding": encoding | unlisted
    }
    ends: dict[str, Any] = {"x": field("x"), "y": field("y"), "x2": {"field": "x2"}, "y2": {"field": "y2"}}
    leaders = layer({"type": "rule", "strokeWidth": 0.7}, data=rows, color=unlisted["color"], **ends)
    text = {"type": "text", "fontWeight": "bold", "fontSize": 11.5}
    texts = layer(
        text, data=rows, x=field("at"), y=field("up"), text={"field": "name"}, color=unlisted["color"]
    )
    layers = [bare if one is traced else one for one in drawing.layers]
    return replace(drawing, layers=[*layers, leaders, texts | {"params": [PICK]}])


def _clear_places(drawing: Drawing, traced: Layer, x: Scale, y: Scale) -> dict[str, Place] | None:
    """A place for the name of each line that is in sight, or None if one has no room."""
    height = drawing.height

    def path_of(rows: list[Row]) -> dict[Cell, Point]:
        return _path([(x.to_pixels(row["x"]), y.to_pixels(row["y"])) for row in rows], height)

    paths = {
        name: path_of(_in_order(drawing.rows, name))
        for name in traced["encoding"]["color"]["scale"]["domain"]
    }
    taken = set[Cell]().union(*paths.values(), *(_cells_of_note(one, x, y, height) for one in drawing.layers))
    guided = set[Cell]().union(*map(path_of, _guides(drawing, traced)))
    places = {}
    for name in filter(paths.get, paths):
        half = len(name) * LETTER / 2
        # Crossing a guide is better than a legend.
        clear = (
            place
            for used in (taken | guided, taken)
            for place in _places(list(paths[name].values()), paths.values(), half, height)
            if used.isdisjoint(_cells(place.centre, half))
        )
        if (place := next(clear, None)) is None:
            return None
        places[name] = place
        taken.update(_cells(place.centre, half + CELL), _path([place.anchor, place.edge], height))
    return places


def _guides(drawing: Drawing, traced: Layer) -> Iterator[list[Row]]:
    """The straight lines that the data is read against."""
    (left, right), (low, high) = (traced["encoding"][key]["scale"]["domain"] for key in "xy")
    for one in drawing.layers:
        kind, encoding = one["mark"]["type"], one["encoding"]
        if kind == "line" and "values" in one["data"]:
            yield one["data"]["values"]
        elif kind == "rule" and "datum" in encoding.get("y", {}):
            yield [{"x": end, "y": encoding["y"]["datum"]} for end in (left, right)]
        elif kind == "rule" and drawing.threshold is not None and left <= drawing.threshold <= right:
            yield [{"x": drawing.threshold, "y": end} for end in (low, high)]


def _in_order(rows: list[Row], name: str) -> list[Row]:
    return sorted(
        (row for row in rows if row["name"] == name and row["y"] is not None), key=lambda row: row["t"]
    )


def _scale(channel: dict[str, Any], pixels: float) -> Scale | None:
    """None unless the chart fixes the domain."""
    scale = channel.get("scale", {})
    power = scale.get("exponent", 1)
    first, last = (end**power for end in scale.get("domain", (0, 0)))
    if first == last:
        return None
    return Scale(
        lambda value: (value**power - first) / (last - first) * pixels,
        lambda place: (first + place / pixels * (last - first)) ** (1 / power),
    )


def _path(corners: list[Point], height: float) -> dict[Cell, Point]:
    """A point in each cell along the part of a line that is in sight."""
    points = corners[:1]
    for (x, y), (next_x, next_y) in pairwise(corners):
        across, up = next_x - x, next_y - y
        steps = min(math.ceil(math.hypot(across, up) / CELL), MOST_STEPS)
        for step in range(1, steps + 1):
            points.append((x + across * step / steps, y + up * step / steps))
    return {
        _cell(point): point for point in points if 0 <= point[0] <= PLOT_WIDTH and 0 <= point[1] <= height
    }


def _places(
    path: list[Point], lines: Collection[dict[Cell, Point]], half: float, height: float
) -> Iterator[Place]:
    """Best first: away from other lines, near the middle of its own, and on a short leader."""
    costs = []
    for part in range(1, ANCHORS + 1):
        anchor = path[len(path) * part // (ANCHORS + 1)]
        near = list(product(*(range(at - 1, at + 2) for at in _cell(anchor))))
        crowd = sum(not line.keys().isdisjoint(near) for line in lines)
        costs += [
            (30 * crowd + 2 * abs(part - (ANCHORS + 1) / 2) + reach, anchor, reach) for reach in REACHES
        ]
    for (_, anchor, reach), (right, up) in product(sorted(costs), DIRECTIONS):
        edge = anchor[0] + right * reach, anchor[1] + up * reach
        centre = edge[0] + right * (half + 1), edge[1] + up * (HALF_HEIGHT - 2 * abs(right))
        if half <= centre[0] <= PLOT_WIDTH - half and HALF_HEIGHT <= centre[1] <= height - HALF_HEIGHT:
            yield Place(anchor, edge, centre)


def _cells_of_note(note: Layer, x: Scale, y: Scale, height: float) -> set[Cell]:
    """What a fixed piece of text covers."""
    mark, encoding = note["mark"], note["encoding"]
    if not isinstance(mark.get("text"), str):
        return set()
    half, edges = len(mark["text"]) * LETTER / 2, {"width": PLOT_WIDTH, "height": height}
    across, down = (edges.get(encoding[key].get("value"), encoding[key].get("value")) for key in "xy")
    left = x.to_pixels(encoding["x"]["datum"]) if across is None else across
    up = y.to_pixels(encoding["y"]["datum"]) if down is None else height - down
    return set(
        _cells((left + (half if mark.get("align") == "left" else -half), up - mark.get("dy", 0)), half)
    )


def _cell(point: Point) -> Cell:
    return int(point[0] // CELL), int(point[1] // CELL)


def _cells(centre: Point, half: float) -> Iterator[Cell]:
    (left, low), (right, high) = (
        _cell((centre[0] + side * half, centre[1] + side * (HALF_HEIGHT - 1))) for side in (-1, 1)
    )
    return product(range(left, right + 1), range(low, high + 1))
