"""The Jinja environment. `.html.j2` and `.xml.j2` files escape what they print; the others print plain text."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from forwhom.errors import AuditError
from forwhom.render import formats
from forwhom.render.cache import TemplateCache
from forwhom.render.filters import FILTERS, TESTS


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
    found.filters |= FILTERS
    found.tests |= TESTS | {"built_in": lambda name: not (templates and (templates / name).exists())}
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


def _printable(value: Any) -> Any:
    return formats.printable(value) if type(value) is str else value
