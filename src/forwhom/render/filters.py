"""The filters and tests that templates may use, beside Jinja's own."""

from typing import Any

import jinja2
import yaml
from markupsafe import Markup

from forwhom.render import formats, pictures
from forwhom.render.change_words import before_and_after
from forwhom.results.index import Index
from forwhom.results.records import GroupKey


def _settings(config: dict[str, Any]) -> str:
    """The config as YAML, without its empty keys and the prose that the page shows elsewhere."""

    def filled(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {key: filled(inner) for key, inner in value.items() if inner not in (None, {}, [])}

    shown = filled(
        {
            key: value
            for key, value in config.items()
            if key not in ("notes", "card", "prepared_by", "prepared_on")
        }
    )
    return yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _markdown(text: str) -> Markup:
    """The author's notes. HTML stays text, an image would be a request, and headings sit below the section's."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    tokens = parser.parse(formats.printable(text))
    for token in tokens:
        token.attrs.pop("style", None)
        if token.type.startswith("heading"):
            token.tag = "h3" if token.tag in ("h1", "h2", "h3") else "h4"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _has_any_gap(index: Index, group: GroupKey) -> bool:
    """For any model or class."""
    return any(gap["verdict"] == "gap" and gap["group"] == group for gap in index.table("gaps"))


FILTERS: dict[str, Any] = {
    "percent": formats.percent,
    "number": formats.number,
    "small_percent": formats.small_percent,
    "rough": formats.rough,
    "three_digits": formats.three_digits,
    "exact": formats.exact,
    "swept": formats.sweep_text,
    "p_value": formats.p_value,
    "sentence": formats.sentence,
    "series": formats.series,
    "bar_scale": pictures.bar_scale,
    "in_hundreds": pictures.in_hundreds,
    "dots": pictures.dots,
    "before_and_after": before_and_after,
    "markdown": _markdown,
    "settings": _settings,
    "each": lambda items, function: [function(item) for item in items],
}
TESTS: dict[str, Any] = {
    "named": jinja2.pass_context(lambda context, group: context["index"].is_named(group)),
    "gapped": jinja2.pass_context(lambda context, group: _has_any_gap(context["index"], group)),
    "about": lambda finding, columns: finding.get("columns") == columns,
}
