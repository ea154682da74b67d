"""Which stage the work has reached, for whoever is waiting."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

PATIENCE_SECONDS = 2.0
"""Shorter work shows no bar, and does not pay for importing Rich."""
_REDRAW_SECONDS = 0.1


@dataclass
class _Work:
    description: str = "Starting"
    started: float = field(default_factory=time.monotonic)
    finished: threading.Event = field(default_factory=threading.Event)


_watched: ContextVar[_Work | None] = ContextVar("watched", default=None)


def stage(description: str) -> None:
    if work := _watched.get():
        work.description = description


@contextmanager
def showing_progress(enabled: bool) -> Iterator[None]:
    """Shows the stages on standard error, if that is a terminal and the work is long, then erases them."""
    if not (enabled and sys.stderr.isatty()):
        yield
        return
    work = _Work()
    drawing = threading.Thread(target=_draw, args=(work,), daemon=True)
    token = _watched.set(work)
    drawing.start()
    try:
        yield
    finally:
        work.finished.set()
        drawing.join()
        _watched.reset(token)


def _draw(work: _Work) -> None:
    if work.finished.wait(PATIENCE_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[seconds]:.0f} s"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    ) as progress:
        task = progress.add_task(work.description, total=None, seconds=time.monotonic() - work.started)
        while not work.finished.wait(_REDRAW_SECONDS):
            seconds = time.monotonic() - work.started
            progress.update(task, description=work.description, seconds=seconds, refresh=True)
