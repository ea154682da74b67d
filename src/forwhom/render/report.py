"""The audit report."""

from pathlib import Path

from markupsafe import escape

from forwhom.render.bundle import vega_bundle
from forwhom.render.job import Job
from forwhom.render.page import Page
from forwhom.render.slider import slider_for
from forwhom.results.records import Results


def report_html(results: Results, templates: Path | None) -> str:
    bundle = vega_bundle() if results["config"]["scripts"] else None
    page = Page(results, templates)
    return page.render("report.html.j2", bundle=bundle, slider=slider_for(page.layout) if bundle else None)


def report_files(job: Job) -> dict[Path, bytes]:
    return {job.path: report_html(job.results, job.templates).encode()}


def notebook_frame(results: Results, templates: Path | None) -> str:
    """The report in a frame of its own, so that its styles and the notebook's never meet."""
    return (
        '<iframe title="Model audit" sandbox="allow-scripts" width="100%" height="720" style="border:0" '
        f'srcdoc="{escape(report_html(results, templates))}"></iframe>'
    )
