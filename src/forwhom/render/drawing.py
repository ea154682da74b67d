"""Draws charts as SVG in the background, and tidies the SVG for a page that holds many."""

import atexit
import json
import os
import re
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

_TAG = re.compile(r"<[^>]+>")
_ID = re.compile(r'(?<= id=")[^"]+|(?<=url\(#)[^)]+')
_NEEDLESS_ATTRIBUTE = re.compile(r' (?:role|aria-[a-z]+|pointer-events|style)="[^"]*"| opacity="1"')
_EMPTY_PATH = re.compile(r'<path class="(?:fore|back)ground"(?![^>]* (?:fill|stroke)=)[^>]*/>')
_LONG_DECIMALS = re.compile(r"(\d\.\d\d)\d+(?![\de])")


class _Drafter:
    def __init__(self) -> None:
        command = [sys.executable, "-P", str(Path(__file__).with_name("svg_worker.py"))]
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="ascii",
        )
        self.queue = ThreadPoolExecutor(1)
        atexit.register(self.close)

    def draw(self, spec: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(spec, file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline() or '{"error": "the renderer stopped"}')
        if "error" in answer:
            raise RuntimeError(f"A chart could not be drawn: {answer['error']}")
        return str(answer["svg"])

    def close(self) -> None:
        with self.process:
            self.process.kill()


@cache
def _drafter_of(process_id: int) -> _Drafter:
    """One per process: a forked child must not share its parent's pipes."""
    return _Drafter()


def warm_up() -> _Drafter:
    """Starts the renderer, if it is not running. Starting takes half a second."""
    if _drafter_of(os.getpid()).process.poll() is not None:
        _drafter_of.cache_clear()
    return _drafter_of(os.getpid())


def draw(spec: dict[str, Any]) -> Future[str]:
    drafter = warm_up()
    return drafter.queue.submit(drafter.draw, json.dumps(spec))


def tidy(svg: str, prefix: str) -> str:
    """Ids that are stable and unique on the page, and nothing that a content security policy would block."""
    ids: dict[str, str] = {}

    def tidy_tag(tag: re.Match[str]) -> str:  # only tags: the text between them is the user's
        text = _ID.sub(lambda old: ids.setdefault(old[0], f"{prefix}-{len(ids)}"), tag[0])
        return _LONG_DECIMALS.sub(r"\1", _NEEDLESS_ATTRIBUTE.sub("", text))

    return _TAG.sub(tidy_tag, _EMPTY_PATH.sub("", svg))
