"""Markdown templates, in which whatever is printed stays text unless it is marked `safe`."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup

from forwhom.render.cache import TemplateCache
from forwhom.render.environment import environment
from forwhom.render.formats import printable

# GitHub finds mentions, issue numbers, emoji, addresses and maths after parsing, so only a code span stops them.
_LINKED = r"@\.?[\w-]+(?:[./][\w-]+)*|#\d+|\bGH-\d+|:[a-z+][\w+-]*:|[a-z]{0,12}://[\w./-]*|www\.[\w./-]*"
_DOLLARS = r"\$(?:[.,]?\w)*"
# GitLab also reads `!1`, `%1`, `&1`, `~1` and a leading `/`, but honours a backslash.
_SIGN = r"""[\\`*\[\]<>|&~#{]|(?<![^\W_])_|_(?![^\W_])|[!%](?=[\w"])|!$|^/|^[-+=](?=[-+= ]|$)"""
_ACTIVE = re.compile(rf"(?P<code>(?:{_LINKED}|{_DOLLARS})+)|{_SIGN}", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)](?: |$))")
_SPACES = re.compile(r"[ \t\r\n]+")
_BLANK_LINES = re.compile(r"\n{3,}")


def escaped(text: str) -> str:
    """The text on one line, inert in a paragraph, list item, heading or table cell."""
    line = _SPACES.sub(" ", printable(text))
    line = _ACTIVE.sub(lambda found: f"`{found[0]}`" if found["code"] else f"\\{found[0]}", line)
    return _LIST_NUMBER.sub(r"\1\\", line)


def tidied(markdown: str) -> str:
    return _BLANK_LINES.sub("\n\n", markdown).strip() + "\n"


@cache
def markdown_environment(templates: Path | None, longest: int | None = None) -> jinja2.Environment:
    """Any one printed text is cut at `longest` characters."""

    @jinja2.pass_context  # or constants would be escaped and cut as a template compiles, and be cached so
    def finalize(_: Context, value: Any) -> str:
        if isinstance(value, Markup):
            return printable(str(value))
        text = str(value)
        return escaped(text[:longest] + "…" if longest and len(text) > longest else text)

    return environment(templates).overlay(finalize=finalize, bytecode_cache=TemplateCache("markdown"))
