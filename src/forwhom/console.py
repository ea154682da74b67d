"""Keeps the meaning of what is printed where the encoding is narrow, as in a pipe on Windows."""

import codecs
import sys

_SPELT = {"−": "-", "–": "-", "—": "-", "×": "x", "÷": "/", "±": "+/-", "²": "^2", "→": "->"}
_SPELT |= {"…": "...", "“": '"', "”": '"', "‘": "'", "’": "'"}


def spell_what_cannot_be_encoded() -> None:
    codecs.register_error("forwhom.spell", _spelt)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="forwhom.spell")  # type: ignore[union-attr]


def _spelt(error: UnicodeError) -> tuple[str, int]:
    """A sign in ASCII, and any other character as its escape, so that two groups' names never look alike."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return _SPELT.get(character) or character.encode("ascii", "backslashreplace").decode(), error.start + 1
