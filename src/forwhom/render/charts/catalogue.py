"""Every chart by name, as a Vega-Lite spec for a page or as an Altair object for a notebook."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from forwhom.errors import AuditError, listed, quoted, suggestion
from forwhom.render.blocks import MODELS, Block
from forwhom.render.charts import (
    classes,
    curves,
    diagnosis,
    gaps,
    lessons,
    matrices,
    periods,
    residuals,
    scores,
    thresholds,
    tradeoff,
)
from forwhom.render.charts.labelling import labelled
from forwhom.render.charts.style import CONFIG, WIDTH, Drawing
from forwhom.render.layout import Layout
from forwhom.results.index import Index
from forwhom.results.records import Results

if TYPE_CHECKING:
    import altair as alt

_MODULES = (
    classes,
    curves,
    diagnosis,
    gaps,
    lessons,
    matrices,
    periods,
    residuals,
    scores,
    thresholds,
    tradeoff,
)
CHARTS: dict[str, Callable[[Layout, Block | None], Drawing]] = {
    chart.__name__: chart for module in _MODULES for chart in module.CHARTS
}
OVERLAYS = {
    f"{name}_by_model": name
    for name in ("roc", "precision_recall", "reliability", "distribution", "along_range")
}


def chart_spec(layout: Layout, name: str, columns: list[str]) -> dict[str, Any] | None:
    """None if the results hold nothing for this chart."""
    metric = name.removeprefix("by_period:")
    if name not in CHARTS and name not in OVERLAYS and metric == name:
        raise AuditError(f"There is no chart {quoted(name)}. {suggestion(name, [*CHARTS, *OVERLAYS])}")
    name, block = (OVERLAYS[name], MODELS) if name in OVERLAYS else (name, layout.block(columns))
    if columns and block is None:
        raise AuditError(
            f"The audit has no groups by {listed(columns)}. Add them to `groups` or `intersections`."
        )
    drawing = CHARTS[name](layout, block) if name in CHARTS else periods.by_period(layout, metric)
    if not drawing.rows:
        return None
    drawing = labelled(drawing)
    return {
        "width": WIDTH,
        "height": drawing.height,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "padding": 6,
        "config": CONFIG,
        "params": [{"name": "cut", "value": drawing.threshold}],
        "layer": list(drawing.layers),
        "datasets": {"rows": drawing.rows},
    }


def altair_chart(results: Results, name: str, columns: list[str]) -> "alt.LayerChart":
    import altair as alt  # a page needs only the spec, and is a second quicker without it

    spec = chart_spec(Layout(Index(results)), name, columns)
    if spec is None:
        raise AuditError(
            f"This audit has nothing to show in {quoted(name)}. The report holds the charts that apply."
        )
    return alt.LayerChart.from_dict(spec)
