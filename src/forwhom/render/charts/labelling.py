"""Names each line where it runs, in the nearest clear space. A chart with no such space keeps its legend."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise, product
from typing import Any

from forwhom.render.charts.style import PICK, WIDTH, Drawing, Layer, Row, field, layer

PLOT_WIDTH = WIDTH - 62
CELL, LETTER, HALF_HEIGHT = 5, 6.4, 7
LONGEST = 24
ANCHORS = 9
REACHES = (7, 20, 38, 60)
DIRECTIONS = [(1, 1), (-1, -1), (1, -1), (-1, 1), (1, 0), (-1, 0), (0, 1), (0, -1)]
Point = tuple[float, float]
Cell = tuple[int, int]
Mapping = Callable[[float], float]


def labelled(drawing: Drawing) -> Drawing:
    traced = next((one for one in drawing.layers if "params" in one), None)
    if traced is None:
        return drawing
    encoding, height = traced["encoding"], drawing.height
    names = encoding["color"]["scale"]["domain"]
    x, y = _scale(encoding["x"], PLOT_WIDTH), _scale(encoding["y"], height)
    if not (x and y) or max(map(len, names)) > LONGEST:
        return drawing
    paths = {
        name: _path([(x[0](row["x"]), y[0](row["y"])) for row in _in_order(drawing.rows, name)], height)
        for name in names
    }
    owners: dict[Cell, set[str]] = {}
    for name, path in paths.items():
        for point in path:
            owners.setdefault(_cell(point), set()).add(name)
    taken = set(owners).union(*(_cells_of_note(one, x[0], y[0], height) for one in drawing.layers))
    guides = [[(x[0](one["x"]), y[0](one["y"])) for one in own] for own in _guides(drawing)]
    guided = {_cell(point) for guide in guides for point in _path(guide, height)}
    rows: list[Row] = []
    for name in filter(paths.get, names):
        half = len(name) * LETTER / 2
        places = sorted(_places(paths[name], owners, half, height))
        # Crossing a guide is better than a legend.
        clear = (
            one for used in (taken | guided, taken) for one in places if used.isdisjoint(_cells(one[3], half))
        )
        found = next(clear, None)
        if found is None:
            return drawing
        _, anchor, edge, centre = found
        taken |= {*_cells(centre, half + CELL), *map(_cell, _path([anchor, edge], height))}
        ends = (
            {"x": anchor[0], "x2": edge[0], "at": centre[0]},
            {"y": anchor[1], "y2": edge[1], "up": centre[1]},
        )
        rows.append(
            {"name": name}
            | {
                key: float(f"{back(at):.6g}")
                for own, (_, back) in zip(ends, (x, y), strict=True)
                for key, at in own.items()
            }
        )
    unlisted = {key: encoding[key] | {"legend": None} for key in ("color", "strokeDash")}
    bare = {key: value for key, value in traced.items() if key != "params"} | {
        "encoding": encoding | unlisted
    }
    ends_of: dict[str, Any] = {"x": field("x"), "y": field("y"), "x2": {"field": "x2"}, "y2": {"field": "y2"}}
    leaders = layer({"type": "rule", "strokeWidth": 0.7}, data=rows, color=unlisted["color"], **ends_of)
    text = {"type": "text", "fontWeight": "bold", "fontSize": 11.5}
    texts = layer(
        text, data=rows, x=field("at"), y=field("up"), text={"field": "name"}, color=unlisted["color"]
    )
    layers = [bare if one is traced else one for one in drawing.layers]
    return replace(drawing, layers=[*layers, leaders, texts | {"params": [PICK]}])


def _guides(drawing: Drawing) -> Iterator[list[Row]]:
    """The straight lines that the data is read against."""
    (left, right), (low, high) = (
        next(one for one in drawing.layers if "params" in one)["encoding"][key]["scale"]["domain"]
        for key in "xy"
    )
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


def _scale(channel: dict[str, Any], pixels: float) -> tuple[Mapping, Mapping] | None:
    """To pixels from the origin, and back. None unless the chart fixes the domain."""
    scale = channel.get("scale", {})
    power = scale.get("exponent", 1)
    first, last = (end**power for end in scale.get("domain", (0, 0)))
    if first == last:
        return None
    return (
        lambda value: (value**power - first) / (last - first) * pixels,
        lambda place: (first + place / pixels * (last - first)) ** (1 / power),
    )


def _path(corners: list[Point], height: float) -> list[Point]:
    """Points a cell apart along the part of a line that is in sight."""
    points = corners[:1]
    for (x, y), (next_x, next_y) in pairwise(corners):
        steps = min(math.ceil(math.hypot(next_x - x, next_y - y) / CELL), 400)
        points += [
            (x + (next_x - x) * at / steps, y + (next_y - y) * at / steps) for at in range(1, steps + 1)
        ]
    inside = (point for point in points if 0 <= point[0] <= PLOT_WIDTH and 0 <= point[1] <= height)
    return list({_cell(point): point for point in inside}.values())


def _places(
    path: list[Point], owners: dict[Cell, set[str]], half: float, height: float
) -> Iterator[tuple[float, Point, Point, Point]]:
    """Each with its cost, its anchor on the line, the end of its leader, and its centre."""
    for part in range(1, ANCHORS + 1):
        anchor = path[len(path) * part // (ANCHORS + 1)]
        column, row = _cell(anchor)
        near = (owners.get((column + x, row + y), ()) for x, y in product((-1, 0, 1), repeat=2))
        crowding = 30 * len(set().union(*near)) + 2 * abs(part - (ANCHORS + 1) / 2)
        for reach, (right, up) in product(REACHES, DIRECTIONS):
            edge = anchor[0] + right * reach, anchor[1] + up * reach
            centre = edge[0] + right * (half + 1), edge[1] + up * (HALF_HEIGHT - 2 * abs(right))
            if half <= centre[0] <= PLOT_WIDTH - half and HALF_HEIGHT <= centre[1] <= height - HALF_HEIGHT:
                yield crowding + reach, anchor, edge, centre


def _cells_of_note(note: Layer, x: Mapping, y: Mapping, height: float) -> set[Cell]:
    """What a fixed piece of text covers."""
    mark, encoding = note["mark"], note["encoding"]
    if not isinstance(mark.get("text"), str):
        return set()
    half, edges = len(mark["text"]) * LETTER / 2, {"width": PLOT_WIDTH, "height": height}
    across, down = (edges.get(encoding[key].get("value"), encoding[key].get("value")) for key in "xy")
    left = x(encoding["x"]["datum"]) if across is None else across
    up = y(encoding["y"]["datum"]) if down is None else height - down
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
