"""Charts that follow a threshold along its sweep."""

import math
from functools import partial
from typing import Any

from forwhom.render.charts.style import (
    INK,
    MUTED,
    PLAIN,
    SHAPES,
    Drawing,
    Layer,
    Row,
    Series,
    axis,
    dots,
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
from forwhom.render.layout import COLOURS, MODELS, Block, Layout
from forwhom.render.marks import FOUR_FIFTHS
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


def _rows(layout: Layout, name: str, sweep: list[Record], x: str, y: str) -> list[Row]:
    wanted = {*layout.thresholds} | ({layout.index.model["threshold"]} if x != "threshold" else set())
    return sweep_rows(name, [row for row in _steady(layout, sweep, y) if row["threshold"] in wanted], x, y)


def _steady(layout: Layout, sweep: list[Record], y: str) -> list[Record]:
    """The precision of the first few cases is chance, and would set the curve's scale."""
    if y not in ("precision", "lift") or not sweep:
        return sweep
    fewest = min(FEWEST_SELECTED / layout.index.size(sweep[0]["group"]), 0.25)
    return [row for row in sweep if row["selection_rate"] >= fewest - 1e-12]


def _by_group(layout: Layout, block: Block | None, x: str, y: str) -> tuple[Series, list[Row]]:
    series, sweeps = series_of(layout, block, "sweeps")
    sweeps = {name: _steady(layout, sweep, y) for name, sweep in sweeps.items()}
    rows_of = sweep_rows if block is MODELS else partial(_rows, layout)
    return series, [row for name, sweep in sweeps.items() for row in rows_of(name, sweep, x, y)]


def _drawing(layout: Layout, layers: list[Layer], rows: list[Row]) -> Drawing:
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
    series, rows = _by_group(layout, block, x, y)
    tooltip = tips(
        t=THRESHOLD, x=(x_title, ".1%"), y=(y_axis["axis"]["title"], ".3~f" if y == "lift" else ".1%")
    )
    traced = lines(series, axis("x", x_title, "~%", domain=[0, reach]), y_axis, tooltip)
    if block is MODELS:  # each has a threshold of its own
        return Drawing([*guides, traced], rows)
    return _drawing(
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


def threshold_axis(layout: Layout) -> dict[str, Any]:
    """Stretched where most scores crowd at one end, so that the median is near the middle."""
    first, last = layout.thresholds[0], layout.thresholds[-1]
    median = layout.threshold_selecting(0.5)
    drawn = axis("x", "Threshold", PLAIN, domain=[first, last], nice=False, zero=False)
    if (
        layout.index.model["score_is"] == "probability"
        and first < median < last
        and min(median - first, last - median) < (last - first) / 20
    ):
        exponent = math.log(0.5) / math.log(median / last)
        is_low = median - first < last - median
        drawn["scale"] |= {"type": "pow", "exponent": max(exponent, 0.3) if is_low else exponent}
        places = (last * place ** (1 / drawn["scale"]["exponent"]) for place in (0.1, 0.3, 0.5, 0.7, 0.95))
        drawn["axis"]["values"] = [
            float(f"{at:.1g}") if is_low else last - float(f"{last - at:.1g}") for at in places
        ]
    return drawn


def _along(
    layout: Layout,
    series: Series,
    rows: list[Row],
    y: dict[str, Any],
    guides: list[Layer],
    x: dict[str, Any] | None = None,
) -> Drawing:
    if not rows:
        return Drawing([], [])
    tooltip = tips(t=THRESHOLD, y=(y["axis"]["title"], ".1%" if y["axis"].get("format") else ".3~f"))
    cut = layer({"type": "rule", "color": MUTED, "strokeWidth": 0.7}, AT_THE_CUT, x=field("x"))
    drawn = lines(series, x or threshold_axis(layout), y, tooltip)
    return _drawing(
        layout, [*guides, cut, drawn, dots(series, tooltip, f"{AT_THE_CUT} && datum.y >= 0", 45)], rows
    )


def _rate_along(layout: Layout, block: Block | None, metric: str, title: str) -> Drawing:
    return _along(layout, *_by_group(layout, block, "threshold", metric), share_axis("y", title), [])


def true_positive_rate(layout: Layout, block: Block | None) -> Drawing:
    return _rate_along(layout, block, "recall", "Recall (true positive rate)")


def false_positive_rate(layout: Layout, block: Block | None) -> Drawing:
    return _rate_along(layout, block, "fpr", "False positive rate")


def selection_rate(layout: Layout, block: Block | None) -> Drawing:
    return _rate_along(layout, block, "selection_rate", "Selection rate")


def _overall_fields(
    layout: Layout, names: dict[str, str], colours: tuple[str, ...]
) -> tuple[Series, list[Row]]:
    series, sweep = Series(labels(list(names.values())), colours), layout.index.of("sweeps")
    named = zip(series.names, names, strict=True)
    return series, [row for name, key in named for row in _rows(layout, name, sweep, "threshold", key)]


def rates(layout: Layout, block: Block | None) -> Drawing:
    names = {"recall": "True positive rate", "fpr": "False positive rate", "precision": "Precision"}
    return _along(
        layout, *_overall_fields(layout, names, (INK, "#7b4ea3", "#7b8794")), share_axis("y", "Rate"), []
    )


def net_benefit(layout: Layout, block: Block | None) -> Drawing:
    names = {"net_benefit": "Follow the model", "net_benefit_of_all": "Act on everyone"}
    series, rows = (
        _by_group(layout, block, "threshold", "net_benefit")
        if block
        else _overall_fields(layout, names, (INK, "#7b8794"))
    )
    if not rows:
        return Drawing([], [])
    last_gain = max((row["x"] for row in rows if row["y"] > 0), default=0) or 1
    top = max(row["y"] for row in rows) * 1.05 or 0.01
    # Here a threshold states a preference, so the axis spans all those at which acting can pay.
    x = axis("x", "Threshold", PLAIN, domain=[rows[0]["x"], min(2 * last_gain, rows[-1]["x"])], nice=False)
    nobody = layer({"type": "rule", "color": "#9aa5b1"}, data=[{}], y={"datum": 0})
    guides = [nobody, note("act on nobody", {"value": 4}, {"datum": 0}, align="left", dy=9)]
    if block:
        everyone = _by_group(layout, block, "threshold", "net_benefit_of_all")[1]
        faint = lines(series, x, field("y"), tips(t=THRESHOLD), strokeWidth=0.8)
        faint.pop("params", None)  # the legend belongs to the model's lines
        faint["encoding"].pop("opacity", None)
        guides.append(faint | {"data": {"values": [row for row in everyone if row["y"] > -top]}})
    return _along(
        layout, series, rows, axis("y", "Net benefit per case", domain=[-top / 8, top], nice=False), guides, x
    )


def impact_ratio(layout: Layout, block: Block | None) -> Drawing:
    series, rows = _by_group(layout, block, "threshold", "impact_ratio")
    line = layer({"type": "rule", "color": INK, "strokeWidth": 0.8}, data=[{}], y={"datum": FOUR_FIFTHS})
    top = min(max([1.0, *(row["y"] for row in rows)]), 1.5) + 0.04
    inside = [row for row in rows if row["y"] <= top]
    named = note("four-fifths", {"value": "width"}, {"datum": FOUR_FIFTHS}, align="right", dy=9)
    return _along(
        layout, series, inside, axis("y", "Impact ratio", domain=[0, top], nice=False), [line, named]
    )


def tradeoff(layout: Layout, block: Block | None) -> Drawing:
    """Accuracy or cost against the gap in the error that matters, with the operating points marked."""
    index, column = layout.index, block.columns[0] if block else ""
    error = layout.advised_error(column)
    sweep = {row["threshold"]: row for row in index.of("sweeps")}
    key, factor = ("cost", 1000) if index.config["costs"] else ("accuracy", 1)
    marks: dict[float, list[str]] = {}
    if index.model["decided_by"] == "threshold":
        marks[index.model["threshold"] or 0] = ["now"]
    names = {"max_accuracy": "accuracy", "max_f1": "F1", "min_cost": "cost", f"min_{error}_gap": "gap"}
    for point in index.of("operating_points"):
        if point["goal"] in names and point["column"] in (None, column):
            marks.setdefault(point["threshold"], []).append(names[point["goal"]])
    rows: list[Row] = []
    for record in index.of("tradeoffs"):
        if record["column"] == column and (
            record["threshold"] in layout.thresholds or record["threshold"] in marks
        ):
            value = short(sweep[record["threshold"]][key] * factor)
            rows.append(
                {
                    "name": "All",
                    "t": record["threshold"],
                    "x": short(record[f"{error}_gap"] * 100),
                    "y": value,
                }
            )
    goals = Series(
        labels([_goal_name(threshold, goals) for threshold, goals in sorted(marks.items())]), COLOURS
    )
    by_threshold = dict(zip(sorted(marks), goals.names, strict=True))
    marked = [row | {"name": by_threshold[row["t"]]} for row in rows if row["t"] in marks]
    y = (
        axis("y", "Cost per 1,000 cases", zero=False)
        if key == "cost"
        else axis("y", "Accuracy", "~%", zero=False)
    )
    tooltip = tips(
        t=THRESHOLD, x=("Gap, points", ".1f"), y=(y["axis"]["title"], ",.3~r" if key == "cost" else ".1%")
    )
    path = Series(["All"], ["#9aa5b1"])
    points = layer(
        {"type": "point", "filled": True, "size": 90, "opacity": 1, "color": INK},
        data=marked,
        x=field("x"),
        y=field("y"),
        shape=goals.channel(SHAPES) | {"legend": {"columns": 2, "labelLimit": 165}},
        tooltip=tooltip,
    )
    ring = layer({"type": "point", "size": 260, "color": MUTED}, AT_THE_CUT, x=field("x"), y=field("y"))
    x = axis("x", f"Widest gap in false {'positive' if error == 'fpr' else 'negative'} rates, points")
    return _drawing(layout, [lines(path, x, y, tooltip, strokeWidth=1.5), points, ring], rows)


def _goal_name(threshold: float, goals: list[str]) -> str:
    best = [goal for goal in goals if goal != "now"]
    parts = ["now"] * ("now" in goals) + [f"best {', '.join(best)}"] * bool(best)
    return f"{threshold:g}: {', '.join(parts)}"
