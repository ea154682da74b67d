"""The audit report."""

from pathlib import Path

from markupsafe import escape

from forwhom.render import advice
from forwhom.render.bundle import vega_bundle
from forwhom.render.dates import prepared_on
from forwhom.render.job import Job
from forwhom.render.page import Page
from forwhom.render.slider import slider_for
from forwhom.results.records import Results


def report_html(results: Results, templates: Path | None, on_paper: bool = False) -> str:
    bundle = vega_bundle() if results["config"]["scripts"] and not on_paper else None
    page = Page(results, templates, on_paper)
    return page.render(
        "report.html.j2",
        bundle=bundle,
        slider=slider_for(page.layout) if bundle else None,
        advice=advice,
        prepared_on=prepared_on(results["config"]),
        has_appendix=on_paper,
    )


def report_files(job: Job) -> dict[Path, bytes]:
    return {job.path: report_html(job.results, job.templates, job.on_paper).encode()}


def notebook_frame(results: Results, templates: Path | None) -> str:
    """The report in a frame of its own, so that its styles and the notebook's never meet."""
    return (
        '<iframe title="Model audit" sandbox="allow-scripts" width="100%" height="720" style="border:0" '
        f'srcdoc="{escape(report_html(results, templates))}"></iframe>'
    )
