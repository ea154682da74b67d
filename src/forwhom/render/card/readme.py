"""A Markdown card and its charts, written among what the author already has there."""

from concurrent.futures import Future
from itertools import count
from pathlib import Path
from urllib.parse import quote

from forwhom.errors import AuditError
from forwhom.render.card.body import Body
from forwhom.render.card.content import card_name, card_parts, card_picture
from forwhom.render.card.metadata import split_metadata, with_results
from forwhom.render.charts.catalogue import chart_spec
from forwhom.render.drawing import draw, tidy
from forwhom.render.formats import printable
from forwhom.render.job import Job
from forwhom.render.layout import Layout
from forwhom.results.index import Index
from forwhom.results.records import Finding
from forwhom.safe_write import is_stream

SIGNATURE = b"<!-- Drawn by forwhom, and replaced when the card is written again. -->\n"


def readme_files(job: Job) -> dict[Path, bytes]:
    layout = Layout(Index(job.results))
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
        svg = card_picture(layout, job.templates, finding, "standalone")
        if not svg or is_stream(job.path):
            return None
        path = _image_path(job.path, "finding")
        images[path] = SIGNATURE + printable(str(svg)).encode()
        return quote(path.name)

    existing = _existing(job.path)
    try:
        metadata, text = split_metadata(existing.replace("\r\n", "\n"))
        metadata = with_results(metadata, layout.words, layout.main_metrics, card_name(layout.index))
        body = Body(text)
    except AuditError as error:
        raise AuditError(f"Cannot update {job.path}: {error}") from None
    card = f"---\n{metadata}---\n" + body.merged(card_parts(layout, job.templates, chart, picture, body))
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
