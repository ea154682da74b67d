"""The Jinja environment. `.html.j2` and `.xml.j2` files escape what they print; the others print plain text."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import yaml
from markupsafe import Markup

from forwhom.errors import AuditError
from forwhom.render import formats, pictures
from forwhom.render.cache import TemplateCache
from forwhom.render.change_words import before_and_after
from forwhom.results.index import Index
from forwhom.results.records import GroupKey


@cache
def environment(templates: Path | None) -> jinja2.Environment:
    """A team's own folder comes first. Its templates reach the built-in ones as `forwhom/NAME`."""
    built_in = jinja2.PackageLoader("forwhom.templates", "")
    loaders: list[jinja2.BaseLoader] = [built_in, jinja2.PrefixLoader({"forwhom": built_in})]
    if templates:
        if not templates.is_dir():
            raise AuditError(f"The templates folder {templates} does not exist. Check the path.")
        loaders.insert(0, jinja2.FileSystemLoader(templates))
    found = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=jinja2.select_autoescape(["html.j2", "xml.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
        bytecode_cache=TemplateCache("template"),
    )
    found.filters |= {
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
    found.tests |= {
        "named": jinja2.pass_context(lambda context, group: context["index"].is_named(group)),
        "gapped": jinja2.pass_context(lambda context, group: _has_any_gap(context["index"], group)),
        "built_in": lambda name: not (templates and (templates / name).exists()),
        "about": lambda finding, columns: finding.get("columns") == columns,
    }
    return found


def asset(name: str, templates: Path | None) -> str:
    """A file from `assets/`, as it is."""
    found = environment(templates)
    assert found.loader
    return found.loader.get_source(found, f"assets/{name}")[0]


@contextmanager
def template_errors(templates: Path | None) -> Iterator[None]:
    """A fault in a team's own templates is bad input; one in ours is a bug, and keeps its traceback."""
    try:
        yield
    except jinja2.TemplateError as error:
        if templates is None:
            raise
        place = (
            f"{error.filename}, line {error.lineno}"
            if isinstance(error, jinja2.TemplateSyntaxError)
            else templates
        )
        raise AuditError(f"{place}: {error.message}. Correct the template, or remove it.") from None


def exported(module: Any, name: str, templates: Path | None) -> Any:
    """A variable that a template must set."""
    with template_errors(templates):
        if not hasattr(module, name):
            raise jinja2.UndefinedError(f"{module.__name__} does not set `{name}`")
    return getattr(module, name)


def _has_any_gap(index: Index, group: GroupKey) -> bool:
    """For any model or class."""
    return any(gap["verdict"] == "gap" and gap["group"] == group for gap in index.table("gaps"))


def _printable(value: Any) -> Any:
    return formats.printable(value) if type(value) is str else value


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
