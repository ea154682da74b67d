"""The rendering stage: results become files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from forwhom.errors import AuditError, suggestion
from forwhom.render.handout import handout_files
from forwhom.render.job import Job, Renderer
from forwhom.render.report import report_files
from forwhom.results.records import Results
from forwhom.results.storage import dump_results
from forwhom.safe_write import check_targets, write_all

RENDERERS: dict[str, Renderer] = {
    "html": report_files,
    "handout": handout_files,
    "json": lambda job: {job.path: dump_results(job.results)},
}


def write_outputs(
    results: Results, targets: Mapping[str, Path], inputs: Iterable[Path], templates: Path | None
) -> list[Path]:
    """Returns every path written: an output may bring files of its own."""
    if not targets:
        raise AuditError("Name a file to write, as in save('report.html').")
    rendered: list[tuple[Path, bytes]] = []
    for kind, path in targets.items():
        if kind not in RENDERERS:
            raise AuditError(f"There is no output {kind!r}. {suggestion(kind, RENDERERS)}")
        rendered += RENDERERS[kind](Job(results, path, templates)).items()
    check_targets([path for path, _ in rendered], inputs)
    write_all(dict(rendered))
    return [path for path, _ in rendered]
