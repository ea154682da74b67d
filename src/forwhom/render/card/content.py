"""What a card says, in whichever form."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from markupsafe import Markup

from forwhom.render.card.body import UNSTATED, Body
from forwhom.render.commentary import Remark
from forwhom.render.dates import prepared_on
from forwhom.render.digest import digest
from forwhom.render.environment import environment, exported, template_errors
from forwhom.render.layout import Layout
from forwhom.render.markdown import markdown_environment
from forwhom.render.marks import Marks
from forwhom.results.index import Index
from forwhom.results.records import Finding, Results

NOT_EXPECTED = ("name", "citation", "hub_task", "hub_dataset")
LONGEST_OPENING = 240
_LONG_WORD = re.compile(r"[^\s-]{14}(?=[^\s-]{4})")
_STARTS_A_BLOCK = re.compile(r"\s*([-+*] |\d+[.)] |[#>|<]|```|~~~|[-=]{3})")

ChartAddress = Callable[[str, list[str]], str | None]
"""Where the named chart of some group columns is to be found, if it has anything to show."""
PictureAddress = Callable[[Finding], str | None]


def card_omissions(results: Results) -> list[str]:
    keys = _omitted(results)
    return [f"The model card leaves out what `card:` does not give: {', '.join(keys)}."] if keys else []


def _omitted(results: Results) -> list[str]:
    has_threshold = results["models"][0]["decided_by"] == "threshold"
    return [
        key
        for key, text in results["config"]["card"].items()
        if not (text or "").strip()
        and key not in NOT_EXPECTED
        and (has_threshold or key != "threshold_reason")
    ]


def card_name(index: Index) -> str:
    return str(index.config["card"]["name"] or index.config["title"] or index.model["model"])


def card_parts(
    layout: Layout, templates: Path | None, chart: ChartAddress, picture: PictureAddress, body: Body
) -> dict[str, str]:
    """The Markdown of each part, by name."""
    index = layout.index
    variables: dict[str, Any] = digest(layout, templates) | {
        "name": card_name(index),
        "card": index.config["card"],
        "prepared_on": prepared_on(index.config),
        "omitted": _omitted(index.results),
        "body": body,
        "chart": chart,
        "picture": picture,
        "mark": Marks(index).of,
        "opening": _opening,
        "breakable": _breakable,
        "UNSTATED": UNSTATED,
    }
    variables["limitations"] = _limitations(variables["remarks"])
    with template_errors(templates):
        module = markdown_environment(templates).get_template("card.md.j2").make_module(variables)
    return dict(exported(module, "parts", templates))


def card_picture(layout: Layout, templates: Path | None, finding: Finding, form: str) -> Markup:
    index = layout.index
    variables = {"index": index, "w": layout.words, "layout": layout, "finding": finding}
    variables |= {"results": index.results, "config": index.config}
    with template_errors(templates):
        module = environment(templates).get_template("card_picture.html.j2").make_module(variables)
    return Markup(exported(module, form, templates).strip())


def _breakable(name: str) -> str:
    """With places to wrap in a long word, which would widen its table."""
    return _LONG_WORD.sub("\\g<0>\u200b", name)


def _opening(markdown: str) -> str:
    """Its first paragraph on one line, if that is short and is plain prose."""
    lines = re.split(r"\n\s*\n", markdown.strip())[0].splitlines()
    text = " ".join(line.strip() for line in lines)
    is_prose = not any(_STARTS_A_BLOCK.match(line) for line in lines) and not text.endswith(":")
    return text if is_prose and len(text) <= LONGEST_OPENING else ""


def _limitations(remarks: list[Remark]) -> list[Remark]:
    """The gravest telling of each story, those that lead the report first."""
    stories: dict[str, Remark] = {}
    for one in sorted(remarks, key=lambda one: not one.finding["lead"]):
        if one.finding["story"] and _is_a_limitation(one.finding):
            stories.setdefault(one.finding["story"], one)
    return list(stories.values())


def _is_a_limitation(finding: Finding) -> bool:
    match finding["kind"]:
        case "no_gap_found":
            return bool(finding["unclear"])
        case "no_trend_found":
            return bool(finding["real"] or finding["unclear"])
        case "trend" | "among_like_cases":
            return finding.get("way") not in ("better", "narrows") and finding.get("fate") != "none"
        case "model_compared":
            return bool(finding["better"] or finding["better_for"])
        case "too_few" | "commonest_confusions":
            return True
    return bool(finding["severity"] != "info")
