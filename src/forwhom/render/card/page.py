"""The card's Markdown as the body of a page, so that the two forms never differ."""

import re
from collections.abc import Mapping
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from forwhom.render.card.body import UNSTATED, Body
from forwhom.render.card.content import card_name, card_parts, card_picture
from forwhom.render.job import Job
from forwhom.render.page import Page
from forwhom.render.review_notes import worded
from forwhom.results.records import Finding

_FIGURE = Markup("<figure><figcaption><b>{}</b></figcaption>{}</figure>")
_PICTURE = Markup('<figure class="picture" aria-label="{}">{}</figure>')
_ARROW = re.compile("[▲▼]\u00a0")
_PART = Markup('<div class="part-{}">{}</div>')
_AROUND_TABLE = {
    "table_open": '<div class="scroll" tabindex="0" role="group" aria-label="Table"><table>',
    "table_close": "</table></div>",
}


def card_html(job: Job) -> str:
    page, charts = Page(job.results, job.templates, job.on_paper), dict[str, Markup]()
    pictures: dict[str, Markup] = {}

    def chart(name: str, columns: list[str]) -> str | None:
        drawn, address = page.chart(name, columns), f"forwhom-chart-{len(charts)}"
        charts[address] = drawn
        return address if drawn else None

    def picture(finding: Finding) -> str | None:
        drawn, address = (
            card_picture(page.layout, job.templates, finding, "inline"),
            f"forwhom-picture-{len(pictures)}",
        )
        pictures[address] = drawn
        return address if drawn else None

    shown = CardPage(card_parts(page.layout, job.templates, chart, picture, Body("")), charts, pictures)
    verdict = worded("gates", page.words, job.templates)
    status = verdict.status if verdict.gates else "none"
    return page.render("card.html.j2", name=card_name(page.index), shown=shown, status=status)


class CardPage:
    """HTML stays text, but for `<br/>`. An image that is not ours would be a request, so its description stands in."""

    def __init__(
        self, parts: Mapping[str, str], charts: Mapping[str, Markup], pictures: Mapping[str, Markup]
    ) -> None:
        self._parser = MarkdownIt("commonmark").enable("table").disable("html_block")
        self._figures = {address: (_FIGURE, drawn) for address, drawn in charts.items()}
        self._figures |= {address: (_PICTURE, drawn) for address, drawn in pictures.items()}
        self._anchors: set[str] = set()
        self._links: dict[str, object] = {}
        self.contents: list[tuple[str, str]] = []
        """The anchor and the title of each section."""
        self._parser.parse("\n\n".join(parts.values()), self._links)  # a link may be defined in another part
        shown = [_PART.format(name, self._html(text)) for name, text in parts.items()]
        first = len(list(takewhile(lambda part: "<h2" not in part, shown)))
        self.opening, self.sections = Markup().join(shown[:first]), Markup().join(shown[first:])

    def _html(self, markdown: str) -> Markup:
        tokens = self._parser.parse(markdown, self._links)
        for position, token in enumerate(tokens):
            if (
                token.attrs.pop("style", None) == "text-align:left"
            ):  # the page's policy allows no inline style
                token.attrs["class"] = "words"
            if token.type in _AROUND_TABLE:
                token.type, token.content = "html_block", _AROUND_TABLE[token.type]
            elif token.type == "heading_open":
                self._anchor(token, _text(tokens[position + 1]))
            elif token.type == "inline":
                self._inline(token, tokens[position - 1], tokens[position + 1])
        return Markup(self._parser.renderer.render(tokens, self._parser.options, {}))

    def _anchor(self, heading: Token, title: str) -> None:
        """As the Hub names it, so that one link serves both forms."""
        anchor = re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) or "section"
        while anchor in self._anchors:
            anchor += "-1"
        self._anchors.add(anchor)
        heading.attrs["id"] = anchor
        if heading.tag == "h2":
            self.contents.append((anchor, title))

    def _inline(self, token: Token, opening: Token, closing: Token) -> None:
        children = token.children or []
        breaks = [child for child in children if child.type == "html_inline" and child.content == "<br/>"]
        for position, child in enumerate(children):
            if child.type == "html_inline" and child not in breaks:
                child.type = "text"
            elif child.type == "em_open" and children[position + 1].content.startswith(UNSTATED):
                child.attrs["class"] = "unstated"
            elif child.type == "image" and child.attrs["src"] in self._figures:
                frame, drawn = self._figures[str(child.attrs["src"])]
                # As plain text: adding Markup to what the renderer has built would escape all of that.
                child.content = str(frame.format(_text(child), drawn))
                child.type, token.children = "html_inline", [child]  # the figure has its own caption
                opening.hidden = closing.hidden = True
            elif child.type == "image":
                child.type, child.content = "text", _text(child)
        if (
            opening.tag == "td"
            and any(child.type == "strong_open" for child in children)
            and _ARROW.search(token.content)
        ):
            opening.attrs["class"] = "worse"
        if breaks and opening.tag in ("td", "th"):
            breaks[0].content = " <br><small>"
            children.append(Token("html_inline", "", 0, content="</small>"))


def _text(token: Token) -> str:
    return "".join(child.content for child in token.children or [])
