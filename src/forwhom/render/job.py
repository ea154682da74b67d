"""What every output is rendered from."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from forwhom.results.records import Results
from forwhom.results.storage import dump_results


@dataclass(frozen=True)
class Job:
    results: Results
    path: Path
    templates: Path | None
    answer_key: bool = True
    """Whether a handout holds the answers to its exercises."""
    on_paper: bool = False
    """Whether the page is to become a PDF."""


Renderer = Callable[[Job], dict[Path, bytes]]
"""Returns the content of each file to write, and writes nothing itself."""


def results_files(job: Job) -> dict[Path, bytes]:
    return {job.path: dump_results(job.results)}
