"""The gates as JUnit XML, for a CI service's test view."""

from pathlib import Path

from forwhom.render.environment import environment, template_errors
from forwhom.render.job import Job
from forwhom.render.review_notes import worded
from forwhom.render.words import Words
from forwhom.results.index import Index


def junit_files(job: Job) -> dict[Path, bytes]:
    words = Words(Index(job.results))
    with template_errors(job.templates):
        template = environment(job.templates).get_template("gates.xml.j2")
        since = worded("changes", words, job.templates) if "changes" in job.results else None
        xml = template.render(
            w=words, index=words.index, verdict=worded("gates", words, job.templates), since=since
        )
    return {job.path: f"{xml}\n".encode()}
