"""When two spellings count as the same header, outcome or group."""

import re
import unicodedata
from functools import lru_cache

_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0*)?")
_WITH_EXPONENT = re.compile(r"-?\d(\.\d+)?e\+0\d")
"""As `numpy.savetxt` writes every number."""


def folded(text: str) -> str:
    """The text without regard to letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text.casefold()).split())


@lru_cache(maxsize=4096)  # every chunk asks for every class
def folded_value(text: str) -> str:
    """As `folded`, and a whole number loses its decimal zeros: `1.0` is `1`."""
    text = folded(text)
    if _WITH_EXPONENT.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts `store 9` before `store 10`."""
    return [(len(part) if index % 2 else 0, part) for index, part in enumerate(re.split(r"(\d+)", name))]
