"""What the terminal is told."""

from pathlib import Path

from forwhom.render.commentary import leads, remark
from forwhom.render.formats import printable
from forwhom.render.review_notes import review_lines
from forwhom.render.words import Words
from forwhom.results.index import Index
from forwhom.results.records import Results

WARNED_OF = ("rows_left_out", "shared_clusters")


def headlines(results: Results, templates: Path | None) -> str:
    words = Words(Index(results))
    findings = [f"- {lead.headline}" for lead in leads(words, templates)]
    lines = [words.title, words.clustering_in_brief, *findings, *review_lines(results, templates)]
    return printable("\n".join(filter(None, lines)))


def warnings(results: Results, templates: Path | None, wrote_card: bool) -> list[str]:
    words = Words(Index(results))
    remarks = (remark(found, words, templates) for found in results["findings"] if found["kind"] in WARNED_OF)
    lines = [f"{one.headline} {one.detail}" for one in remarks]
    if wrote_card:
        from forwhom.render.card.content import card_omissions

        lines += card_omissions(results)
    return lines
