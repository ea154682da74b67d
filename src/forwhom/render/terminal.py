"""What the terminal is told."""

from pathlib import Path

from forwhom.render.commentary import leads, remark
from forwhom.render.formats import printable
from forwhom.render.words import Words
from forwhom.results.index import Index
from forwhom.results.records import Results

WARNED_OF = ("rows_left_out",)


def headlines(results: Results, templates: Path | None) -> str:
    words = Words(Index(results))
    return "\n".join([printable(words.title), *(f"- {lead.headline}" for lead in leads(words, templates))])


def warnings(results: Results, templates: Path | None) -> list[str]:
    words = Words(Index(results))
    remarks = (
        remark(finding, words, templates) for finding in results["findings"] if finding["kind"] in WARNED_OF
    )
    return [f"{one.headline} {one.detail}" for one in remarks]
