"""The rendering stage: results become files."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from forwhom.errors import AuditError, suggestion
from forwhom.progress import stage
from forwhom.render.job import Job, Renderer
from forwhom.safe_write import check_targets, write_all
from forwhom.suffixes import check_suffixes, is_pdf

# By name, so that a run imports only the renderers that it uses.
RENDERERS = {
    "html": "forwhom.render.report:report_files",
    "json": "forwhom.render.job:results_files",
    "card": "forwhom.render.card.files:card_files",
    "summary": "forwhom.render.summary:summary_files",
    "junit": "forwhom.render.junit:junit_files",
    "handout": "forwhom.render.handout.files:handout_files",
}


def write_outputs(jobs: Mapping[str, Job], inputs: Iterable[Path]) -> list[Path]:
    """Returns every path written: an output may bring files of its own."""
    if not jobs:
        raise AuditError("Name a file to write, as in save('report.html').")
    for kind in jobs:
        if kind not in RENDERERS:
            raise AuditError(f"There is no output {kind!r}. {suggestion(kind, RENDERERS)}")
    check_targets([job.path for job in jobs.values()], inputs)
    check_suffixes({kind: job.path for kind, job in jobs.items()})
    rendered: list[tuple[Path, bytes]] = []
    for kind, job in jobs.items():
        stage(f"Writing {job.path.name}")
        render: Renderer = resolve_name(RENDERERS[kind])
        rendered += (_printed(render, job) if is_pdf(job.path) else render(job)).items()
    check_targets([path for path, _ in rendered], inputs)
    write_all(dict(rendered))
    return [path for path, _ in rendered]


def _printed(render: Renderer, job: Job) -> dict[Path, bytes]:
    from forwhom.render.pdf import as_pdf

    (page,) = render(replace(job, path=job.path.with_suffix(".html"), on_paper=True)).values()
    return {job.path: as_pdf(page)}
