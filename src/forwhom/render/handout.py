"""The course handout."""

from pathlib import Path

from forwhom.render.course import Course
from forwhom.render.exercises import Exercises
from forwhom.render.job import Job
from forwhom.render.page import Page


def handout_files(job: Job) -> dict[Path, bytes]:
    page = Page(job.results, job.templates)
    html = page.render("handout.html.j2", course=Course(page.layout), exercises=Exercises(job.answer_key))
    return {job.path: html.encode()}
