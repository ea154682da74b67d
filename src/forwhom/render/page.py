"""An HTML page around its charts: drawn while the text is rendered, under a policy that allows only itself."""

import base64
import hashlib
import json
import re
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from markupsafe import Markup

from forwhom.render.charts.catalogue import chart_spec
from forwhom.render.commentary import Remark, remark
from forwhom.render.drawing import draw, tidy, warm_up
from forwhom.render.environment import asset, environment, template_errors
from forwhom.render.layout import Layout
from forwhom.results.index import Index
from forwhom.results.records import Results

_SLOT = re.compile(r"<chart-slot (\d+)>")  # escaped text can never hold this


class Page:
    """What an HTML template may call, as `page`."""

    def __init__(self, results: Results, templates: Path | None) -> None:
        warm_up()
        self.templates = templates
        self.layout = Layout(Index(results))
        self.index, self.words = self.layout.index, self.layout.words
        self.remarks: list[Remark] = [
            remark(finding, self.words, templates) for finding in results["findings"]
        ]
        self.specs: list[dict[str, Any]] = []
        self._drawings: list[Future[str]] = []
        self._hashes: dict[str, list[str]] = {"script": [], "style": []}

    def render(self, template: str, **variables: Any) -> str:
        variables |= {"page": self, "index": self.index, "w": self.words, "layout": self.layout}
        with template_errors(self.templates):
            found = environment(self.templates).get_template(template)
            html = found.render(variables, results=self.index.results, config=self.index.config)
        html = html.replace("<policy-slot>", self._policy(), 1)
        return _SLOT.sub(lambda slot: tidy(self._drawings[int(slot[1])].result(), f"chart{slot[1]}"), html)

    def chart(self, name: str, columns: list[str] | None = None) -> Markup:
        """The chart as inline SVG, or nothing if it has nothing to show."""
        spec = chart_spec(self.layout, name, columns or [])
        if spec is None:
            return Markup()
        self.specs.append(spec)
        self._drawings.append(draw(spec))
        return Markup('<div data-chart="{0}" aria-hidden="true"><chart-slot {0}></div>').format(
            len(self.specs) - 1
        )

    def inline(self, tag: str, *assets: str, before: str = "") -> Markup:
        """A style or script element that the page's policy allows."""
        text = "\n".join([before, *(asset(name, self.templates) for name in assets)])
        text = text.replace("\r\n", "\n")  # as the browser will read it, and so hash it
        digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        self._hashes[tag].append(f"'sha256-{digest}'")
        return Markup(f"<{tag}>{text}</{tag}>")

    def data(self, element_id: str, value: Any) -> Markup:
        text = json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
        return Markup('<script type="application/json" id="{}">{}</script>').format(element_id, Markup(text))

    def _policy(self) -> str:
        sources = "; ".join(
            f"{tag}-src {' '.join(hashes) or repr('none')}" for tag, hashes in self._hashes.items()
        )
        policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; font-src data:; {sources}"
        return f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
