"""A child process that turns Vega-Lite specs into SVG, one JSON line each.

vl-convert holds the GIL while it starts and draws, so only a process lets that overlap the analysis.
"""

import json
import os
import signal
import sys
from pathlib import Path

import vl_convert

WARM_UP = {
    "autosize": "fit-x",
    "data": {"values": [{"name": "ab"[at % 2], "x": at, "y": at % 7} for at in range(40)]},
    "transform": [{"filter": "datum.x > 0"}],
    "encoding": {
        "x": {"field": "x", "type": "quantitative"},
        "y": {"field": "y", "type": "quantitative", "axis": {"format": "~%"}},
        "color": {"field": "name"},
    },
    "layer": [
        {"mark": {"type": mark, "clip": True, "text": "a", "fontWeight": "bold"}}
        for mark in ("line", "area", "point", "rule", "text")
    ],
}
"""V8 compiles each part of Vega on first use, so this has the parts that most charts have."""
FONT_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts")


def prefer_built_in_fonts() -> None:
    """vl-convert opens a system font again for every glyph that it measures, which doubles a chart's time.

    Its own fonts are in memory. On Linux they can be made to come first, with the system's left for other scripts.
    """
    if sys.platform == "linux":
        os.environ["FONTCONFIG_FILE"] = str(Path(__file__).with_name("fonts.conf"))
        for folder in FONT_FOLDERS:
            vl_convert.register_font_directory(os.path.expanduser(folder))  # noqa: PTH111


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and its exit ends our input
    prefer_built_in_fonts()
    vl_convert.vegalite_to_svg(WARM_UP, allowed_base_urls=[])
    for line in sys.stdin:
        try:
            answer = {"svg": vl_convert.vegalite_to_svg(line, allowed_base_urls=[])}
        except ValueError as error:
            answer = {"error": str(error)}
        print(f"\n{json.dumps(answer)}", flush=True)  # on a line of its own: standard error shares the pipe


if __name__ == "__main__":
    serve()
