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
    return printable(
        "\n".join([words.title, *_clusters(words), *findings, *review_lines(results, templates)])
    )


def _clusters(words: Words) -> list[str]:
    data, unit = words.index.results["data"], words.cluster_unit
    if "cluster" not in data:
        return []
    how = "; found by its name, and `cluster: false` turns this off" if data["cluster_unasked"] else ""
    return [
        f"Intervals allow for rows that share a {unit} of “{data['cluster']}” ({data['clusters']:,} {unit}s{how})."
    ]


def warnings(results: Results, templates: Path | None, wrote_card: bool) -> list[str]:
    words = Words(Index(results))
    remarks = (remark(found, words, templates) for found in results["findings"] if found["kind"] in WARNED_OF)
    lines = [f"{one.headline} {one.detail}" for one in remarks]
    if wrote_card:
        from forwhom.render.card import card_omissions

        lines += card_omissions(results)
    return lines
