"""Markdown for a review ticket."""

from pathlib import Path
from typing import NamedTuple

from forwhom.render.digest import digest
from forwhom.render.environment import template_errors
from forwhom.render.job import Job
from forwhom.render.layout import Layout
from forwhom.render.markdown import markdown_environment, tidied
from forwhom.render.review_notes import worded
from forwhom.results.index import Index

LONGEST = 30_000
"""Jira allows 32,767 characters, and counts them in UTF-16."""


class Room(NamedTuple):
    gates: int
    items: int
    """In any one list."""
    rows: int
    text: int
    """The characters of any one name or sentence."""


# Tried in turn. The last fits even if every character needs escaping.
ROOMS = (Room(30, 5, 12, 1500), Room(30, 2, 8, 500), Room(10, 1, 4, 250), Room(3, 1, 2, 100))


def summary_files(job: Job) -> dict[Path, bytes]:
    layout = Layout(Index(job.results))
    variables = digest(layout, job.templates)
    variables["models"] = worded("models", layout.words, job.templates) if job.results["models"][1:] else None
    for room in ROOMS:
        with template_errors(job.templates):
            template = markdown_environment(job.templates, room.text).get_template("summary.md.j2")
            text = tidied(template.render(variables, room=room))
        if len(text.encode("utf-16-le")) // 2 < LONGEST:
            break
    return {job.path: text.encode()}
