"""The card's Markdown as the body of a page, so that the two forms never differ."""

from collections.abc import Mapping

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

_FIGURE = Markup("<figure><figcaption><b>{}</b></figcaption>{}</figure>")
_AROUND_TABLE = {
    "table_open": '<div class="scroll" tabindex="0" role="group" aria-label="Table"><table>',
    "table_close": "</table></div>",
}


def as_html(markdown: str, charts: Mapping[str, Markup]) -> Markup:
    """HTML stays text. Any image but one of `charts` would be a request, so it becomes its description."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = parser.parse(markdown)
    for position, token in enumerate(tokens):
        if token.attrs.pop("style", None) == "text-align:left":  # the page's policy allows no inline style
            token.attrs["class"] = "words"
        if token.type in _AROUND_TABLE:
            token.type, token.content = "html_block", _AROUND_TABLE[token.type]
        for child in token.children or []:
            if child.type == "image" and child.attrs["src"] in charts:
                # As plain text: adding Markup to what the renderer has built would escape all of that.
                child.content = str(_FIGURE.format(_text(child), charts[str(child.attrs["src"])]))
                child.type, token.children = "html_inline", [child]  # the figure has its own caption
                tokens[position - 1].hidden = tokens[position + 1].hidden = True
            elif child.type == "image":
                child.type, child.content = "text", _text(child)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _text(image: Token) -> str:
    return "".join(child.content for child in image.children or [])
