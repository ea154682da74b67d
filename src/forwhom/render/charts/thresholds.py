"""Figures at each threshold."""

import math
from typing import Any

from forwhom.render.blocks import Block
from forwhom.render.charts.curves import AT_THE_CUT, THRESHOLD, rows_by_group, shown_rows, with_cut
from forwhom.render.charts.style import (
    INK,
    MUTED,
    PLAIN,
    Drawing,
    Layer,
    Row,
    Series,
    axis,
    dots,
    field,
    labels,
    layer,
    lines,
    note,
    share_axis,
    tips,
)
from forwhom.render.layout import Layout
from forwhom.render.marks import FOUR_FIFTHS


def _threshold_axis(layout: Layout) -> dict[str, Any]:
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
    drawn = lines(series, x or _threshold_axis(layout), y, tooltip)
    return with_cut(
        layout, [*guides, cut, drawn, dots(series, tooltip, f"{AT_THE_CUT} && datum.y >= 0", 45)], rows
    )


def _rate_along(layout: Layout, block: Block | None, metric: str, title: str) -> Drawing:
    return _along(layout, *rows_by_group(layout, block, "threshold", metric), share_axis("y", title), [])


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
    return series, [row for name, key in named for row in shown_rows(layout, name, sweep, "threshold", key)]


def rates(layout: Layout, block: Block | None) -> Drawing:
    names = {"recall": "True positive rate", "fpr": "False positive rate", "precision": "Precision"}
    return _along(
        layout, *_overall_fields(layout, names, (INK, "#7b4ea3", "#7b8794")), share_axis("y", "Rate"), []
    )


def net_benefit(layout: Layout, block: Block | None) -> Drawing:
    names = {"net_benefit": "Follow the model", "net_benefit_of_all": "Act on everyone"}
    series, rows = (
        rows_by_group(layout, block, "threshold", "net_benefit")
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
        everyone = rows_by_group(layout, block, "threshold", "net_benefit_of_all")[1]
        faint = lines(series, x, field("y"), tips(t=THRESHOLD), strokeWidth=0.8)
        faint.pop("params", None)  # the legend belongs to the model's lines
        faint["encoding"].pop("opacity", None)
        guides.append(faint | {"data": {"values": [row for row in everyone if row["y"] > -top]}})
    return _along(
        layout, series, rows, axis("y", "Net benefit per case", domain=[-top / 8, top], nice=False), guides, x
    )


def impact_ratio(layout: Layout, block: Block | None) -> Drawing:
    series, rows = rows_by_group(layout, block, "threshold", "impact_ratio")
    line = layer({"type": "rule", "color": INK, "strokeWidth": 0.8}, data=[{}], y={"datum": FOUR_FIFTHS})
    top = min(max([1.0, *(row["y"] for row in rows)]), 1.5) + 0.04
    inside = [row for row in rows if row["y"] <= top]
    named = note("four-fifths", {"value": "width"}, {"datum": FOUR_FIFTHS}, align="right", dy=9)
    return _along(
        layout, series, inside, axis("y", "Impact ratio", domain=[0, top], nice=False), [line, named]
    )


CHARTS = (true_positive_rate, false_positive_rate, selection_rate, rates, net_benefit, impact_ratio)
