"""Renders the lessons as one page."""

from pathlib import Path

from forwhom.errors import AuditError
from forwhom.render.dates import prepared_on
from forwhom.render.handout import calculator
from forwhom.render.handout.course import Course
from forwhom.render.handout.exercises import Exercises
from forwhom.render.job import Job
from forwhom.render.page import Page


def handout_files(job: Job) -> dict[Path, bytes]:
    if job.results["task"] == "multilabel":
        raise AuditError(
            "The handout's lessons follow one outcome, and this audit has several under `labels`. "
            "Name one of them with `label` and `score`."
        )
    page = Page(job.results, job.templates, job.on_paper)
    course, exercises = Course(page.layout), Exercises(job.answer_key)
    day = prepared_on(page.index.config)
    html = page.render(
        "handout.html.j2", course=course, exercises=exercises, calc=calculator, prepared_on=day
    )
    return {job.path: html.encode()}
