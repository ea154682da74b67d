"""Which file names suit each output, so that no name promises a format that its file lacks."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from forwhom.errors import AuditError


class Naming(NamedTuple):
    output: str
    format: str
    suffixes: tuple[str, ...]


_PAGE = (".html", ".htm", ".pdf")
_MARKDOWN = (".md", ".markdown")
NAMINGS = {
    "html": Naming("the report", "HTML or PDF", _PAGE),
    "json": Naming("the results file", "JSON", (".json",)),
    "card": Naming("the model card", "Markdown, HTML or PDF", _MARKDOWN + _PAGE),
    "summary": Naming("the summary", "Markdown", (*_MARKDOWN, ".txt")),
    "junit": Naming("the JUnit file", "XML", (".xml",)),
    "handout": Naming("the handout", "HTML or PDF", _PAGE),
    "config": Naming("the config", "YAML", (".yaml", ".yml")),
}
# Not `mimetypes`: its table differs between machines, and takes `report.1` for a manual page.
_OTHER_FORMATS = """
    .doc .docx .odt .rtf .pages .epub .ps .ppt .pptx .odp .key .eml .msg
    .tex .typ .rst .adoc .org .qmd .rmd .mdx .ipynb .xhtml .mht .mhtml
    .csv .tsv .tab .psv .xls .xlsx .xlsm .xlsb .ods .numbers .jsonl .ndjson .toml .ini .sarif .tap .trx
    .parquet .pq .feather .arrow .ipc .orc .avro .h5 .hdf5 .npy .npz .pkl .pickle .joblib
    .rds .rdata .sav .dta .sas7bdat .mat .db .sqlite .duckdb .sql .py .js .css
    .png .jpg .jpeg .gif .webp .avif .bmp .tif .tiff .svg .eps .mp3 .mp4
    .zip .tar .tgz .gz .bz2 .xz .zst .lz4 .br .7z .rar
"""
_FORMATS = {*_OTHER_FORMATS.split(), *(suffix for one in NAMINGS.values() for suffix in one.suffixes)}


def is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


def check_suffixes(targets: Mapping[str, Path]) -> None:
    """A suffix that names no format, as in `report.v2`, is the user's own affair."""
    for kind, path in targets.items():
        naming = NAMINGS[kind]
        if path.suffix.lower() in _FORMATS.difference(naming.suffixes):
            raise AuditError(
                f"Cannot write {path}: {naming.output} is {naming.format}, and {path.suffix} names another "
                f"format. End the name in {naming.suffixes[0]}."
            )
        if is_pdf(path):
            from forwhom.render.pdf import check_pdf_writer

            check_pdf_writer()
