"""The child processes that draw charts, and what the user is told when one fails."""

import atexit
import json
import os
import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from forwhom.errors import AuditError

MOST_PROCESSES = 2
LONGEST_REASON = 400
# Python, V8 and Rust all indent their stack frames, and V8 puts `# ` before its reason.
_REASON = re.compile(r"^(?:# )?(?!Traceback )(\w.*)", re.MULTILINE)


class Drafter:
    """One renderer process."""

    def __init__(self) -> None:
        self.complaints = ""
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("svg_worker.py"))],
                # Notebooks, Spark and Bazel add packages to `sys.path`, which a child does not inherit.
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise _failure(f"Python could not be started: {error}") from None
        atexit.register(self.close)

    def draw(self, spec: str) -> str:
        assert self.process.stdin and self.process.stdout
        with suppress(OSError):  # it has stopped, and its output says why
            print(spec, file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith('{"svg":'):
                return str(json.loads(line)["svg"])
            if line.startswith('{"error":'):
                raise _failure(json.loads(line)["error"])
            self.complaints += line.lstrip("\n")
        raise _failure(f"{self.complaints}\nvl-convert stopped with status {self.process.wait()}.")

    def close(self) -> None:
        with suppress(OSError), self.process:  # closing its input sends again what it never read
            self.process.kill()


class Drafters:
    """A few renderer processes. Each thread borrows one for a chart."""

    def __init__(self) -> None:
        # One core is left to the analysis and the templates. Starting a renderer costs as much as ten charts.
        self.all = [Drafter() for _ in range(max(min((os.cpu_count() or 1) - 1, MOST_PROCESSES), 1))]
        self.idle: SimpleQueue[Drafter] = SimpleQueue()
        for drafter in self.all:
            self.idle.put(drafter)
        self.threads = ThreadPoolExecutor(len(self.all))

    @property
    def are_running(self) -> bool:
        return all(drafter.process.poll() is None for drafter in self.all)

    def draw(self, spec: str) -> str:
        drafter = self.idle.get()
        try:
            return drafter.draw(spec)
        finally:
            self.idle.put(drafter)


def _failure(output: str) -> AuditError:
    sentences = " ".join(f"{line.rstrip('.:')}." for line in _REASON.findall(output))
    reason = textwrap.shorten(sentences, LONGEST_REASON, placeholder="…")
    if "out of memory" in reason:
        reason += " It reserves over 64 GB of address space, and uses little of it: lift any `ulimit -v`."
    return AuditError(
        f"The charts could not be drawn. {reason} The results file, the summary and the JUnit file need no charts."
    )
