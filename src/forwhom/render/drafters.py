"""The child processes that draw charts, and what the user is told when one fails."""

import atexit
import json
import os
import re
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle
from pathlib import Path

from forwhom.errors import AuditError

MOST_PROCESSES = 2
PIPE_BUFFER = 2**20
"""Room for a whole chart, since each read must win the GIL back from the templates."""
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
                bufsize=PIPE_BUFFER,
            )
        except OSError as error:
            raise _failure(f"Python could not be started: {error}") from None
        atexit.register(self.close)
        # Apart, so that the next spec is in the pipe while a thread still waits for the GIL to read the last answer.
        self._sender, self._receiver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._in_turn = threading.Lock()

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    def draw(self, spec: str) -> Future[str]:
        with self._in_turn:
            self._sender.submit(self._send, spec)
            return self._receiver.submit(self._receive)

    def _send(self, spec: str) -> None:
        assert self.process.stdin
        with suppress(OSError):  # it has stopped, and its output says why
            self.process.stdin.write(f"{spec}\n".encode())
            self.process.stdin.flush()

    def _receive(self) -> str:
        assert self.process.stdout
        for line in self.process.stdout:
            if line.startswith(b'{"svg":'):
                return str(json.loads(line)["svg"])
            if line.startswith(b'{"error":'):
                raise _failure(json.loads(line)["error"])
            self.complaints += line.decode(errors="replace").lstrip("\r\n")
        raise _failure(f"{self.complaints}\nvl-convert stopped with status {self.process.wait()}.")

    def close(self) -> None:
        with suppress(OSError), self.process:  # closing its input sends again what it never read
            self.process.kill()


class Drafters:
    """A few renderer processes, which take the charts in turn."""

    def __init__(self) -> None:
        # One core is left to the analysis and the templates. Starting a renderer costs as much as ten charts.
        self._all = [Drafter() for _ in range(max(min((os.cpu_count() or 1) - 1, MOST_PROCESSES), 1))]
        self._turns = cycle(self._all)

    @property
    def are_running(self) -> bool:
        return all(drafter.is_running for drafter in self._all)

    def draw(self, spec: str) -> Future[str]:
        return next(self._turns).draw(spec)


def _failure(output: str) -> AuditError:
    sentences = " ".join(f"{line.rstrip().rstrip('.:')}." for line in _REASON.findall(output))
    reason = textwrap.shorten(sentences, LONGEST_REASON, placeholder="…")
    if "out of memory" in reason:
        reason += " It reserves over 64 GB of address space, and uses little of it: lift any `ulimit -v`."
    return AuditError(
        f"The charts could not be drawn. {reason} The results file, the summary and the JUnit file need no charts."
    )
