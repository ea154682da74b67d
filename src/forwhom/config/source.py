"""Settings that say where the data is, and how it is written."""

import os
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_serializer, field_validator, model_validator

from forwhom.config.fields import Settings, Text, Texts

_SPELT_OUT = {"tab": "\t", "\\t": "\t", "space": " "}
_URL = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://")
_SCHEME = re.compile(r"(://|^[A-Za-z][\w+.-]+:[/\\](?!/))")
"""With one slash, where a URL was taken for a path."""
_HOST = re.compile(r"([^:]*|\[.*\])(:\d+)?")

Location = Path | str
"""A path on this machine, or an fsspec URL."""


def readable(name: Location) -> str:
    """A file's name, or any text, without the login, query or fragment of a URL in it.

    A locale that is not UTF-8 leaves the bytes of a name's accents undecoded.
    """
    text, *urls = _SCHEME.split(str(name))
    for scheme, rest in zip(urls[::2], urls[1::2], strict=True):
        start = re.split(r"[/?#]", rest)[0]
        # People paste a password as it is, with any of / ? # @ in it.
        earliest_query = 0 if _HOST.fullmatch(start) else rest.find("@") + 1
        query = re.compile(r"[?#]").search(rest, earliest_query)
        address = rest[: query.start()] if query else rest
        text += scheme + (address.rpartition("@")[2] if ":" in start or "@" in start else address)
        if query:
            break
    return text.encode(errors="surrogateescape").decode(errors="replace")


def last_part(location: Location) -> str:
    """In a chain of URLs, such as zip://inner.csv::s3://bucket/all.zip, the first names the data."""
    if isinstance(location, Path):
        return readable(location.absolute().name)
    return Path(next(url for url in readable(location).split("::") if "://" in url)).name


class Source(Settings):
    path: Location = Field(
        description="A file, a folder or a glob: relative to the config, or an fsspec URL."
    )
    sheet: Text | None = Field(
        default=None, description="A workbook's sheet, by name. Unset: the one that holds the named columns."
    )
    encoding: Text = Field(
        default="utf-8", description="The encoding of a text file, such as `cp1252` or `utf-16`."
    )
    separator: Text | None = Field(
        default=None,
        description="One character, `tab` or `space`. Unset: the comma, semicolon, tab or bar in the header.",
    )
    decimal: Literal[".", ","] | None = Field(
        default=None,
        description="The decimal mark. Needed only where a column could be read both ways, as `1,234` can.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | os.PathLike) else value

    @field_validator("path", mode="plain", json_schema_input_type=str)
    @classmethod
    def _url_or_path(cls, path: Any) -> Location:
        if not isinstance(path, str | os.PathLike):
            raise ValueError("write a path")
        if "\0" in str(path):
            raise ValueError("remove the NUL character from the path")
        if _URL.match(str(path)):
            return str(path)
        expanded = os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser raises for `~$book.xlsx`)
        return Path(expanded.encode(errors="surrogateescape").decode(errors="surrogateescape"))

    @property
    def location(self) -> Location:
        """What to open. Where the locale lacks a path's letters, the disk holds them as UTF-8."""
        try:
            if isinstance(self.path, Path):
                os.fsencode(self.path)
        except UnicodeEncodeError:
            return Path(os.fsdecode(str(self.path).encode(errors="surrogateescape")))
        return self.path

    @field_serializer("path", when_used="json")
    def _only_the_name(self, path: Location) -> str:
        """Results are shared, and the rest is nobody else's business."""
        return last_part(path)

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError("name an encoding such as utf-8, utf-16, cp1252 or latin-1") from None
        return encoding

    @field_validator("separator")
    @classmethod
    def _is_one_character(cls, separator: str | None) -> str | None:
        if separator is None:
            return None
        separator = _SPELT_OUT.get(separator.lower(), separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise ValueError("write one character in quotes, such as ';', or the word tab")
        return separator


class Join(Source):
    key: Texts = Field(min_length=1, description="The column, or columns, that identify a row in both files.")
