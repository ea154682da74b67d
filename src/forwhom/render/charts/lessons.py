"""The handout's charts: the report's curves, with a letter at each threshold that the lesson works through."""

from forwhom.render.charts import classes, curves
from forwhom.render.charts.style import INK, Drawing, field, layer, short
from forwhom.render.course import Course
from forwhom.render.layout import Block, Layout


def _lettered(course: Course, curve: Drawing, x: str, y: str) -> Drawing:
    marks = [
        {"x": short(row[x]), "y": short(row[y]), "letter": letter}
        for letter, row in course.steps.items()
        if row.get(x) is not None and row.get(y) is not None
    ]
    place = {"x": field("x"), "y": field("y")}
    discs = {"type": "point", "filled": True, "size": 330, "opacity": 1, "color": INK}
    letters = {"type": "text", "color": "white", "fontWeight": "bold", "fontSize": 12}
    added = [layer(discs, data=marks, **place), layer(letters, data=marks, text={"field": "letter"}, **place)]
    return Drawing([*curve.layers, *added], curve.rows)  # no threshold: its dot would compete with the letters


def roc_steps(layout: Layout, block: Block | None) -> Drawing:
    course = Course(layout)
    chart = classes.class_roc if course.classes else curves.roc
    return _lettered(course, chart(layout, None), "fpr", "recall")


def precision_recall_steps(layout: Layout, block: Block | None) -> Drawing:
    course = Course(layout)
    chart = classes.class_precision_recall if course.classes else curves.precision_recall
    return _lettered(course, chart(layout, None), "recall", "precision")


CHARTS = (roc_steps, precision_recall_steps)
