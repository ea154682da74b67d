"""A child process that turns Vega-Lite specs into SVG, one JSON line each.

vl-convert holds the GIL while it starts and draws, so only a process lets that overlap the analysis.
"""

import json
import signal
import sys

import vl_convert

WARM_UP = {
    "data": {"values": [{"x": 0}]},
    "mark": "point",
    "encoding": {"x": {"field": "x", "type": "quantitative"}},
}


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and its exit ends our input
    vl_convert.vegalite_to_svg(WARM_UP, allowed_base_urls=[])
    for line in sys.stdin:
        try:
            answer = {"svg": vl_convert.vegalite_to_svg(line, allowed_base_urls=[])}
        except ValueError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve()
