"""The gates' verdicts and the changes since a baseline, as plain text that all outputs share."""

from pathlib import Path
from typing import Any

from forwhom.render.environment import environment, exported, template_errors
from forwhom.render.words import Words
from forwhom.results.index import Index
from forwhom.results.records import Results


def worded(topic: str, words: Words, templates: Path | None) -> Any:
    """What `review/TOPIC.txt.j2` sets."""
    with template_errors(templates):
        template = environment(templates).get_template(f"review/{topic}.txt.j2")
        return template.make_module({"w": words, "index": words.index})


def review_lines(results: Results, templates: Path | None) -> list[str]:
    words, lines = Words(Index(results)), []
    if "changes" in results:
        since = worded("changes", words, templates)
        lines.append(exported(since, "headline", templates))
        lines += filter(None, [getattr(since, "caveat", "")])
        lines += [f"- {line}" for line in getattr(since, "losers", [])]
    if results.get("gates"):
        verdict = worded("gates", words, templates)
        lines.append(exported(verdict, "headline", templates))
        gates = exported(verdict, "gates", templates)
        lines += [f"- {gate['word']}: {gate['rule']} {gate['brief']}" for gate in gates]
    return [" ".join(line.split()) for line in lines]
