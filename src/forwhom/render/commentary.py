"""Findings in words. Each kind has one plain-text template, which all outputs share."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forwhom.render.environment import environment, template_errors
from forwhom.render.words import Words
from forwhom.results.index import Record
from forwhom.results.records import Finding

_END_OF_LINE = re.compile(r"(?<=\.) *\n")


@dataclass(frozen=True)
class Remark:
    finding: Finding
    headline: str
    paragraphs: tuple[str, ...]
    """A template's `detail`, and its `sequel` if it has one."""
    line: str = ""
    """The detail, up to the first line of its template that ends a sentence."""

    @property
    def detail(self) -> str:
        return " ".join(self.paragraphs)

    @property
    def rest(self) -> str:
        """The detail after its `line`."""
        return self.detail.removeprefix(self.line).strip()


def remark(finding: Finding, words: Words, templates: Path | None) -> Remark:
    with template_errors(templates):
        template = environment(templates).get_template(f"commentary/{finding['kind']}.txt.j2")
        said = template.make_module({"f": _to_like_digits(finding, words), "w": words, "index": words.index})
    headline, *rest = (" ".join(getattr(said, part, "").split()) for part in ("headline", "detail", "sequel"))
    line = _END_OF_LINE.split(getattr(said, "detail", ""), maxsplit=1)[0]
    return Remark(finding, headline, tuple(filter(None, rest)), " ".join(line.split()))


def _to_like_digits(finding: Finding, words: Words) -> Any:
    """A copy, in which the figures of one metric are rounded alike, since its sentences compare them."""
    copied = deepcopy(finding)
    figures = list(_figures_in(copied))
    for figure, rounded in zip(figures, words.to_like_digits(figures), strict=True):
        figure.update(rounded)
    return copied


def _figures_in(facts: Any) -> Iterator[Record]:
    if isinstance(facts, dict) and {"metric", "value"} <= facts.keys():
        yield facts
    elif isinstance(facts, dict | list):
        for inner in facts.values() if isinstance(facts, dict) else facts:
            yield from _figures_in(inner)


def leads(words: Words, templates: Path | None) -> list[Remark]:
    return [remark(finding, words, templates) for finding in words.index.table("findings") if finding["lead"]]
