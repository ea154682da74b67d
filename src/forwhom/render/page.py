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
from forwhom.render.marks import Marks
from forwhom.results.index import Index
from forwhom.results.records import Results

_SLOT = re.compile(r"<chart-slot (\d+)>")  # escaped text can never hold this
_EVIDENCE = re.compile(r"<evidence-slot (\d+) ([^>]*)>")


class Page:
    """What an HTML template may call, as `page`."""

    def __init__(self, results: Results, templates: Path | None, on_paper: bool = False) -> None:
        warm_up()
        self.templates, self.on_paper = templates, on_paper
        self.layout = Layout(Index(results))
        self.index, self.words = self.layout.index, self.layout.words
        self.mark = Marks(self.index).of
        self.remarks: list[Remark] = [
            remark(finding, self.words, templates) for finding in results["findings"]
        ]
        self.specs: list[dict[str, Any]] = []
        self.appendix: list[Markup] = []
        """On paper, the folded tables, which come last."""
        self._drawings: dict[int, Future[str]] = {}
        self._anchored: set[int] = set()
        self._hashes: dict[str, list[str]] = {"script": [], "style": []}

    def render(self, template: str, **variables: Any) -> str:
        variables |= {"page": self, "index": self.index, "w": self.words, "layout": self.layout}
        with template_errors(self.templates):
            found = environment(self.templates).get_template(template)
            html = found.render(variables, results=self.index.results, config=self.index.config)
        html = _EVIDENCE.sub(lambda slot: self._evidence(int(slot[1]), slot[2], html), html)
        html = html.replace("<policy-slot>", self._policy(), 1)
        return _SLOT.sub(lambda slot: tidy(self._drawings[int(slot[1])].result(), f"chart{slot[1]}"), html)

    def chart(self, name: str, columns: list[str] | None = None, is_extra: bool = False) -> Markup:
        """The chart as inline SVG, or nothing if it has nothing to show.

        An extra chart repeats a table. Paper goes without it, and where there are scripts the browser draws it.
        """
        spec = None if is_extra and self.on_paper else chart_spec(self.layout, name, columns or [])
        if spec is None:
            return Markup()
        self.specs.append(spec)
        position = len(self.specs) - 1
        if is_extra and self.index.config["scripts"]:
            return Markup('<div data-chart="{}" aria-hidden="true"></div>').format(position)
        self._drawings[position] = draw(spec)
        return Markup('<div data-chart="{0}" aria-hidden="true"><chart-slot {0}></div>').format(position)

    def anchor(self, remark: Remark) -> Markup:
        """The `id` attribute of a finding's evidence, for the first element that asks."""
        position = self._position(remark)
        is_first = position not in self._anchored
        self._anchored.add(position)
        return Markup(f' id="finding-{position}"' if is_first else "")

    def evidence(self, remark: Remark, text: str = "Evidence") -> Markup:
        """A link to that anchor, which may come later in the page."""
        return Markup("<evidence-slot {} {}>").format(self._position(remark), text)

    def _position(self, remark: Remark) -> int:
        return next(at for at, one in enumerate(self.remarks, 1) if one.finding is remark.finding)

    def _evidence(self, position: int, text: str, html: str) -> str:
        """A team's own section may not anchor its findings, or may be gone."""
        targets = f"finding-{position}", self.remarks[position - 1].finding["section"]
        target = next((one for one in targets if f' id="{one}"' in html), None)
        return f'<a class="evidence" href="#{target}">{text}</a>' if target else ""

    def inline(self, tag: str, *assets: str, before: str = "") -> Markup:
        """A style or script element that the page's policy allows."""
        text = "\n".join([before, *(asset(name, self.templates) for name in assets)])
        text = text.replace("\r\n", "\n")  # as the browser will read it, and so hash it
        digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        self._hashes[tag].append(f"'sha256-{digest}'")
        return Markup(f"<{tag}>{text}</{tag}>")

    def data(self, element_id: str, value: Any) -> Markup:
        """JSON for the page's script, in which an iterator becomes a list."""
        text = json.dumps(value, separators=(",", ":"), allow_nan=False, default=list).replace("<", "\\u003c")
        return Markup('<script type="application/json" id="{}">{}</script>').format(element_id, Markup(text))

    def _policy(self) -> str:
        sources = "; ".join(
            f"{tag}-src {' '.join(hashes) or repr('none')}" for tag, hashes in self._hashes.items()
        )
        policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; font-src data:; {sources}"
        return f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
