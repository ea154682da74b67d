"""The handout's charts: the report's curves, with a letter at each threshold that a lesson uses."""

from copy import copy

from forwhom.render.blocks import Block
from forwhom.render.charts import classes, curves
from forwhom.render.charts.style import INK, Drawing, field, layer, short
from forwhom.render.handout.course import Course
from forwhom.render.layout import Layout


def _lettered(course: Course, curve: Drawing, x: str, y: str) -> Drawing:
    marks = [
        {"x": short(row[x]), "y": short(row[y]), "name": letter}
        for letter, row in course.steps.items()
        if row.get(x) is not None and row.get(y) is not None
    ]
    place = {"x": field("x"), "y": field("y")}
    discs = {"type": "point", "filled": True, "size": 330, "opacity": 1, "color": INK}
    letters = {"type": "text", "color": "white", "fontWeight": "bold", "fontSize": 12}
    added = [layer(discs, None, marks, **place), layer(letters, None, marks, text={"field": "name"}, **place)]
    # No threshold is passed on: its dot would compete with the letters.
    return Drawing([*curve.layers, *added], curve.rows)


def roc_steps(layout: Layout, block: Block | None) -> Drawing:
    course = Course(layout)
    chart = classes.class_roc if course.classes else curves.roc
    whole = copy(layout)
    whole.roc_reach = 1  # the lesson traces all of the curve, even for a rare outcome
    return _lettered(course, chart(whole, None), "fpr", "recall")


def precision_recall_steps(layout: Layout, block: Block | None) -> Drawing:
    course = Course(layout)
    chart = classes.class_precision_recall if course.classes else curves.precision_recall
    return _lettered(course, chart(layout, None), "recall", "precision")


CHARTS = (roc_steps, precision_recall_steps)
