"""Picks the card's form by its file's name."""

from pathlib import Path

from forwhom.errors import AuditError, quoted, suggestion
from forwhom.render.card.readme import readme_files
from forwhom.render.job import Job
from forwhom.results.index import Index


def card_files(job: Job) -> dict[Path, bytes]:
    index = Index(job.results)
    metric = index.config["card"]["business_metric"]
    if metric is not None and metric not in index.definitions:
        raise AuditError(
            f"`card.business_metric` is {quoted(metric)}, which this audit does not have. "
            + suggestion(metric, index.definitions)
        )
    if job.path.suffix.lower() in (".html", ".htm"):
        from forwhom.render.card.page import card_html  # only a page needs a Markdown parser

        return {job.path: card_html(job).encode()}
    return readme_files(job)
