"""What a smaller gap costs."""

from forwhom.render.blocks import Block
from forwhom.render.charts.curves import AT_THE_CUT, THRESHOLD, with_cut
from forwhom.render.charts.style import (
    INK,
    MUTED,
    SHAPES,
    Drawing,
    Row,
    Series,
    axis,
    field,
    labels,
    layer,
    lines,
    short,
    tips,
)
from forwhom.render.layout import COLOURS, Layout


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
    return with_cut(layout, [lines(path, x, y, tooltip, strokeWidth=1.5), points, ring], rows)


def _goal_name(threshold: float, goals: list[str]) -> str:
    best = [goal for goal in goals if goal != "now"]
    parts = ["now"] * ("now" in goals) + [f"best {', '.join(best)}"] * bool(best)
    return f"{threshold:g}: {', '.join(parts)}"


CHARTS = (tradeoff,)
