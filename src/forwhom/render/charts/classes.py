"""Charts of a multiclass model."""

from forwhom.render.blocks import Block
from forwhom.render.charts.curves import diagonal, sweep_rows
from forwhom.render.charts.matrices import heat_map
from forwhom.render.charts.scores import reliability_of
from forwhom.render.charts.style import (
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
from forwhom.render.formats import number, percent
from forwhom.render.layout import Layout

MOST_WITH_TEXT = 7
MOST_WITH_NAMES = 25
FAINTEST_CELL = 0.02
ROC_CORNERS = ((0.02, 0.1), (0.05, 0.2), (0.1, 0.25), (0.2, 0.5), (0.5, 0.5))
CORNERS = ((0.1, 0.1), (0.25, 0.25), (0.5, 0.5))


def class_confusion(layout: Layout, block: Block | None) -> Drawing:
    classes = layout.confused_classes
    names = dict(zip(classes, labels(classes), strict=True))
    cells = {(cell["actual"], cell["predicted"]): cell for cell in layout.index.of("confusion")}
    rows: list[Row] = []
    if len(classes) <= MOST_WITH_TEXT and cells:
        for actual in classes:
            for predicted in classes:
                cell = cells.get((actual, predicted), {"n": 0, "share": 0})
                rows.append(
                    {"x": names[predicted], "y": names[actual], "shade": short(cell["share"])}
                    | {"text": number(cell["n"]), "detail": percent(cell["share"]) if cell["n"] else ""}
                )
        across, down = ({"title": title, "names": list(names.values())} for title in ("Predicted", "Actual"))
        return heat_map(rows, across, down, max(220 // len(classes), 44), 1)
    # A good model's errors are all small shares, so the shades span the errors alone.
    worst = max(
        (cell["share"] for (actual, predicted), cell in cells.items() if actual != predicted), default=1
    )
    for (actual, predicted), cell in cells.items():
        if cell["share"] >= min(FAINTEST_CELL, worst / 5) and actual in names and predicted in names:
            rows.append(
                {"x": names[predicted], "y": names[actual], "share": short(cell["share"]), "n": cell["n"]}
            )
    ticks = {
        "labels": len(classes) <= MOST_WITH_NAMES,
        "labelLimit": 80,
        "labelFontSize": 10,
        "labelOverlap": False,
        **({"labelAngle": 0} if max(map(len, classes), default=0) <= 2 else {}),
    }
    shared = {"type": "nominal", "scale": {"domain": list(names.values())}}
    shades = {"domain": [0, worst], "range": ["#fdeee3", "#c24f00"], "interpolate": "rgb"}
    squares = layer(
        {"type": "rect"},
        x={"field": "x", "title": "Predicted", "axis": ticks, **shared},
        y={"field": "y", "title": "Actual", "axis": ticks, **shared},
        fill={
            **field("share"),
            "scale": shades,
            "legend": {"format": "~%", "gradientThickness": 8, "tickCount": 3},
        }
        | {"condition": {"test": "datum.x == datum.y", "value": "#e9edf1"}},
        tooltip=[{"field": "y", "title": "Actual"}, {"field": "x", "title": "Predicted"}, field("n")],
    )
    return Drawing([squares], rows, height=200)


def _series(layout: Layout) -> tuple[Series, dict[str, str]]:
    series = Series(labels(layout.drawn_classes))
    return series, dict(zip(series.names, layout.drawn_classes, strict=True))


def _traced(layout: Layout, x: tuple[str, str], y: tuple[str, str]) -> Drawing:
    series, classes = _series(layout)
    rows = [
        row
        for name, own in classes.items()
        for row in sweep_rows(name, layout.index.of("sweeps", of_class=own), x[0], y[0])
    ]
    is_roc = x[0] == "fpr"
    across, up = _corner(rows, is_roc)
    traced = lines(
        series,
        axis("x", x[1], "~%", domain=[0, across] if is_roc else [1 - across, 1]),
        axis("y", y[1], "~%", domain=[1 - up, 1]),
        tips(x=(x[1], ".1%"), y=(y[1], ".1%")),
    )
    return Drawing([*(diagonal() if is_roc and across == up == 1 else []), traced], rows)


def _corner(rows: list[Row], is_roc: bool) -> tuple[float, float]:
    """The width and height of the smallest box around the perfect corner that every line passes well inside."""
    names = {row["name"] for row in rows}
    for across, up in ROC_CORNERS if is_roc else CORNERS:
        inside = (row for row in rows if (row["x"] if is_roc else 1 - row["x"]) <= across / 2)
        if {row["name"] for row in inside if 1 - row["y"] <= up / 2} == names:
            return across, up
    return 1, 1


def class_roc(layout: Layout, block: Block | None) -> Drawing:
    return _traced(layout, ("fpr", "False positive rate"), ("recall", "Recall"))


def class_precision_recall(layout: Layout, block: Block | None) -> Drawing:
    return _traced(layout, ("recall", "Recall"), ("precision", "Precision"))


def class_reliability(layout: Layout, block: Block | None) -> Drawing:
    series, classes = _series(layout)
    return reliability_of(
        layout,
        series,
        {name: layout.index.of("reliability", of_class=own) for name, own in classes.items()},
        True,
    )


CHARTS = (class_confusion, class_roc, class_precision_recall, class_reliability)
