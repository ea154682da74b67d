"""Draws charts as SVG in the background, and tidies the SVG for a page that holds many."""

import json
import os
import re
from concurrent.futures import Future
from functools import cache
from typing import Any

from forwhom.render.drafters import Drafters

_TAG = re.compile(r"<[^>]+>")
_ID = re.compile(r'(?<= id=")[^"]+|(?<=url\(#)[^)]+')
_NEEDLESS_ATTRIBUTE = re.compile(r' (?:role|aria-[a-z]+|pointer-events|style)="[^"]*"| opacity="1"')
_EMPTY_PATH = re.compile(r'<path class="(?:fore|back)ground"(?![^>]* (?:fill|stroke)=)[^>]*/>')
_LONG_DECIMALS = re.compile(r"(\d\.\d\d)\d+(?![\de])")


@cache
def _drafters_of(process_id: int) -> Drafters:
    """One set per process: a forked child must not share its parent's pipes."""
    return Drafters()


def warm_up() -> Drafters:
    """Starts the renderers, if they are not running. Starting takes half a second."""
    if not _drafters_of(os.getpid()).are_running:
        _drafters_of.cache_clear()
    return _drafters_of(os.getpid())


def draw(spec: dict[str, Any]) -> Future[str]:
    return warm_up().draw(json.dumps(spec | {"layer": list(map(_still, spec["layer"]))}))


def _still(layer: dict[str, Any]) -> dict[str, Any]:
    """Without tooltips and picking, which a picture cannot use and which are slow to compile."""
    live = ("tooltip", "opacity")  # only picking a line varies the opacity
    encoding = {channel: value for channel, value in layer["encoding"].items() if channel not in live}
    return {key: value for key, value in layer.items() if key != "params"} | {"encoding": encoding}


def tidy(svg: str, prefix: str) -> str:
    """Ids that are stable and unique on the page, and nothing that a content security policy would block."""
    ids: dict[str, str] = {}

    def tidy_tag(tag: re.Match[str]) -> str:  # only tags: the text between them is the user's
        text = _ID.sub(lambda old: ids.setdefault(old[0], f"{prefix}-{len(ids)}"), tag[0])
        return _LONG_DECIMALS.sub(r"\1", _NEEDLESS_ATTRIBUTE.sub("", text))

    return _TAG.sub(tidy_tag, _EMPTY_PATH.sub("", svg))
