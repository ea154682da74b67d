"""The model card: Markdown for the Hugging Face Hub with its charts beside it, or one page."""

import re
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from forwhom.errors import AuditError, quoted, suggestion
from forwhom.render.card_metadata import split_metadata, with_results
from forwhom.render.card_parts import UNSTATED, Body
from forwhom.render.charts.catalogue import chart_spec
from forwhom.render.commentary import Remark
from forwhom.render.dates import prepared_on
from forwhom.render.digest import digest
from forwhom.render.drawing import draw, tidy
from forwhom.render.environment import environment, exported, template_errors
from forwhom.render.formats import printable
from forwhom.render.job import Job
from forwhom.render.layout import Layout
from forwhom.render.markdown import markdown_environment
from forwhom.render.marks import Marks
from forwhom.render.page import Page
from forwhom.render.review_notes import worded
from forwhom.results.index import Index
from forwhom.results.records import Finding, Results
from forwhom.safe_write import is_stream

NOT_EXPECTED = ("name", "citation", "hub_task", "hub_dataset")
LONGEST_OPENING = 240
_LONG_WORD = re.compile(r"[^\s-]{14}(?=[^\s-]{4})")
_STARTS_A_BLOCK = re.compile(r"\s*([-+*] |\d+[.)] |[#>|<]|```|~~~|[-=]{3})")
SIGNATURE = b"<!-- Drawn by forwhom, and replaced when the card is written again. -->\n"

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


def card_files(job: Job) -> dict[Path, bytes]:
    index = Index(job.results)
    metric = index.config["card"]["business_metric"]
    if metric is not None and metric not in index.definitions:
        raise AuditError(
            f"`card.business_metric` is {quoted(metric)}, which this audit does not have. "
            + suggestion(metric, index.definitions)
        )
    if job.path.suffix.lower() in (".html", ".htm"):
        return {job.path: _page(job).encode()}
    return _markdown_files(job, Layout(index))


def _name(index: Index) -> str:
    return str(index.config["card"]["name"] or index.config["title"] or index.model["model"])


def _parts(
    layout: Layout, templates: Path | None, chart: ChartAddress, picture: PictureAddress, body: Body
) -> dict[str, str]:
    """The Markdown of each part, by name."""
    variables: dict[str, Any] = digest(layout, templates) | {"chart": chart, "picture": picture, "body": body}
    variables |= {"mark": Marks(layout.index).of, "prepared_on": prepared_on(layout.index.config)}
    variables |= {"name": _name(layout.index), "card": layout.index.config["card"]}
    variables |= {
        "omitted": _omitted(layout.index.results),
        "UNSTATED": UNSTATED,
        "opening": _opening,
        "breakable": _breakable,
    }
    variables["limitations"] = _limitations(variables["remarks"])
    with template_errors(templates):
        module = markdown_environment(templates).get_template("card.md.j2").make_module(variables)
    return dict(exported(module, "parts", templates))


def _picture(layout: Layout, templates: Path | None, finding: Finding, form: str) -> Markup:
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


def _page(job: Job) -> str:
    from forwhom.render.card_page import CardPage

    page, charts = Page(job.results, job.templates, job.on_paper), dict[str, Markup]()
    pictures: dict[str, Markup] = {}

    def chart(name: str, columns: list[str]) -> str | None:
        drawn, address = page.chart(name, columns), f"forwhom-chart-{len(charts)}"
        charts[address] = drawn
        return address if drawn else None

    def picture(finding: Finding) -> str | None:
        drawn, address = (
            _picture(page.layout, job.templates, finding, "inline"),
            f"forwhom-picture-{len(pictures)}",
        )
        pictures[address] = drawn
        return address if drawn else None

    shown = CardPage(_parts(page.layout, job.templates, chart, picture, Body("")), charts, pictures)
    verdict = worded("gates", page.words, job.templates)
    status = verdict.status if verdict.gates else "none"
    return page.render("card.html.j2", name=_name(page.index), shown=shown, status=status)


def _markdown_files(job: Job, layout: Layout) -> dict[Path, bytes]:
    drawings: dict[Path, Future[str]] = {}
    images: dict[Path, bytes] = {}

    def chart(name: str, columns: list[str]) -> str | None:
        spec, block = chart_spec(layout, name, columns), layout.block(columns)
        if spec is None or is_stream(job.path):  # a stream has no folder for charts
            return None
        path = _image_path(job.path, f"{name}-{block.anchor}" if block else name.partition(":")[0])
        drawings[path] = draw(spec)
        return quote(path.name)

    def picture(finding: Finding) -> str | None:
        svg = _picture(layout, job.templates, finding, "standalone")
        if not svg or is_stream(job.path):
            return None
        path = _image_path(job.path, "finding")
        images[path] = SIGNATURE + printable(str(svg)).encode()
        return quote(path.name)

    existing = _existing(job.path)
    try:
        metadata, text = split_metadata(existing.replace("\r\n", "\n"))
        metadata = with_results(metadata, layout.words, layout.main_metrics, _name(layout.index))
        body = Body(text)
    except AuditError as error:
        raise AuditError(f"Cannot update {job.path}: {error}") from None
    card = f"---\n{metadata}---\n" + body.merged(_parts(layout, job.templates, chart, picture, body))
    images |= {path: SIGNATURE + tidy(svg.result(), "chart").encode() for path, svg in drawings.items()}
    return {job.path: card.replace("\n", "\r\n" if "\r\n" in existing else "\n").encode(), **images}


def _existing(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig") if path.is_file() and not is_stream(path) else ""
    except OSError as error:
        raise AuditError(f"Cannot update {path}: {error.strerror}. Check its permissions.") from None
    except UnicodeDecodeError:
        raise AuditError(f"Cannot update {path}: it is not UTF-8 text. Save it as UTF-8.") from None


def _image_path(card: Path, chart: str) -> Path:
    """The first name that is free, or that holds a chart of ours."""
    names = (f"{card.stem}-{chart}{f'.{copy}' if copy > 1 else ''}.svg" for copy in count(1))
    return next(path for path in map(card.with_name, names) if _may_replace(path))


def _may_replace(path: Path) -> bool:
    try:
        return path.read_bytes().startswith(SIGNATURE.strip())
    except FileNotFoundError:
        return not path.is_symlink()
    except OSError:
        return not (path.is_dir() or path.is_file())  # a bad folder is reported when the card is written
