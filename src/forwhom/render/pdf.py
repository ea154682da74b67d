"""Any of our HTML pages as a PDF, laid out by its print styles."""

import html
import io
import re
from importlib.resources import as_file, files

from forwhom.errors import AuditError
from forwhom.render.dates import source_date

# Containers often have no font at all, and the pages would be blank.
FACES = {"Regular": (400, "normal"), "It": (400, "italic"), "Semibold": (600, "normal")}
_FONT_RULES = "".join(
    f'@font-face {{ font-family: "Source Sans Pro"; font-weight: {weight}; '
    f"font-style: {style}; src: url(font:{face}) }}"
    for face, (weight, style) in FACES.items()
)
_SECTION = re.compile(r'<section([^>]*?)( id="[^"]*")([^>]*)>(\s*<h2)')
# The writer shrinks every page to fit a word that is too wide, so such words get places to break.
# A SHA-256 fits on a line, and must stay whole to be copied.
_TEXT = re.compile(r"<(style|svg|title)\b.*?</\1>|(?<=>)(?![0-9a-f]{64}<)[^<]+", re.DOTALL)
_LONG_WORD = re.compile(r"(?:&#?\w+;|[^\s&]){32}(?=\S{8})")
_TITLE = re.compile(r"<title>(.*?)</title>", re.DOTALL)


def check_pdf_writer() -> None:
    try:
        import plutoprint  # noqa: F401
    except ImportError as error:
        raise AuditError(
            f"A PDF needs plutoprint, which could not be loaded ({error}). It comes with forwhom on x86-64 Linux and "
            "Windows, and on Apple silicon from macOS 15. Elsewhere, build it with `pip install plutoprint`, "
            "or write HTML and print that from a browser."
        ) from None


def as_pdf(page: bytes) -> bytes:
    """Laid out twice if it has contents, since only the first layout tells their page numbers."""
    # A section's id moves to its heading: an element that spans pages would be a destination on each.
    text = _SECTION.sub(r"<section\1\3>\4\2", page.decode().replace("<details", "<details open"))
    text = _TEXT.sub(lambda found: found[0] if found[1] else _LONG_WORD.sub("\\g<0>\u200b", found[0]), text)
    draft = _laid_out(text, "")
    if "<nav" not in text:
        return draft
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(draft))
    pages = {
        name: reader.get_destination_page_number(place) for name, place in reader.named_destinations.items()
    }
    rules = (
        f'nav a[href="#{name}"]::after {{ content: leader(" .") " {position + 1}" }}'
        for name, position in pages.items()
        if position is not None
    )
    return _laid_out(text, "".join(rules))


def _laid_out(text: str, style: str) -> bytes:
    import plutoprint

    class FontsOnly(plutoprint.ResourceFetcher):
        """In place of the default, which would read any file or address that a page names."""

        def fetch_url(self, url: str) -> plutoprint.ResourceData:
            face = url.removeprefix("font:")
            if face not in FACES:
                return plutoprint.ResourceData(b"")
            # Fonts are cached until the process exits, when freeing bytes that Python owned would crash it.
            with as_file(files("font_source_sans_pro") / "files" / f"SourceSansPro-{face}.ttf") as font:
                return plutoprint.default_resource_fetcher.fetch_url(font.as_uri())

    book = plutoprint.Book(plutoprint.PAGE_SIZE_A4)
    book.custom_resource_fetcher = FontsOnly()
    book.load_html(text, user_style=_FONT_RULES + style, base_url="forwhom:/page")  # links need some base
    if title := _TITLE.search(text):
        book.set_metadata(plutoprint.PDF_METADATA_TITLE, html.unescape(title[1]))
    # Left unset, it would be the time of day.
    created = source_date()
    book.set_metadata(plutoprint.PDF_METADATA_CREATION_DATE, f"{created or '1970-01-01'}T00:00:00Z")
    written = io.BytesIO()
    book.write_to_pdf_stream(written)
    return written.getvalue()
