"""Training and validation error along one parameter of the grid."""

from collections import Counter

from forwhom.render.blocks import Block
from forwhom.render.charts.style import (
    INK,
    MUTED,
    Drawing,
    Series,
    axis,
    dots,
    field,
    layer,
    lines,
    short,
    tips,
)
from forwhom.render.formats import exact
from forwhom.render.layout import Layout
from forwhom.results.diagnosis import candidates_along
from forwhom.results.index import Record

MOST_TICKS = 10
LOG_SCALE_ABOVE = 30


def validation(layout: Layout, block: Block | None) -> Drawing:
    return _along_parameter(layout, 0)


def second_validation(layout: Layout, block: Block | None) -> Drawing:
    return _along_parameter(layout, 1)


def _along_parameter(layout: Layout, rank: int) -> Drawing:
    """Parameters rank by how many values they have. The others stay at their chosen ones."""
    tried = layout.index.table("fit_candidates")
    counts = Counter(
        name for name, _ in dict.fromkeys(item for one in tried for item in one["settings"].items())
    )
    varied = [name for name, count in counts.most_common() if count > 1]
    if rank >= len(varied):
        return Drawing([], [])
    chosen = next(one for one in tried if one["verdict"] == "chosen")
    name = varied[rank]
    line = candidates_along(name, chosen, tried)
    series = Series(["Validation", "Training"])
    rows = [
        {"name": side, "t": at, "x": at, "y": short(one[f"{side.lower()}_error"]), "chosen": one is chosen}
        for side in series.names
        for at, one in enumerate(line)
    ]
    title = layout.words.label(layout.index.table("fit")[0]["metric"])
    tooltip = tips(y=(title, ".4~g"))
    once = "datum.chosen && datum.name == 'Validation'"
    layers = [
        layer({"type": "rule", "color": MUTED, "strokeDash": [2, 2]}, where=once, x=field("x")),
        lines(series, _settings_axis(name, line), _error_axis(title, line), tooltip),
        dots(series, tooltip, size=45),
        layer(
            {"type": "text", "text": "chosen", "color": INK, "baseline": "bottom", "dy": -3},
            where=once,
            x=field("x"),
            y={"value": 0},
        ),
    ]
    return Drawing(layers, rows)


def _settings_axis(name: str, line: list[Record]) -> Record:
    """Evenly spaced, since grids are seldom linear and may end in no limit."""
    texts = ["none" if one["settings"][name] is None else exact(one["settings"][name]) for one in line]
    x = axis("x", f"{name}, from simpler to more flexible", domain=[-0.3, len(line) - 0.7], nice=False)
    ticks = list(range(0, len(line), -(-len(line) // MOST_TICKS)))
    x["axis"] |= {"values": ticks, "labelExpr": f"{texts}[datum.value]", "grid": False, "labelFlush": False}
    x["axis"]["tickCount"] = len(ticks) + 1
    return x


def _error_axis(title: str, line: list[Record]) -> Record:
    errors = [one[key] for one in line for key in ("training_error", "validation_error")]
    if max(errors) > LOG_SCALE_ABOVE * min(one["validation_error"] for one in line) and min(errors) > 0:
        return axis("y", f"{title}, log scale", ",.4~g", type="log")
    return axis("y", title, zero=False)


CHARTS = (validation, second_validation)
