"""The values of a group column that say nothing about the person."""

import re

from forwhom.results.records import MISSING_GROUP
from forwhom.text import folded, folded_value

_ANSWER = r"(to )?(say|state|answer|respond|disclose|specify|identify|self identify|report|provide)"
_UNKNOWN = re.compile(
    r"unknown|unk|missing|refused|declined?|withheld|null|nan|\?+|\.+|un(specified|disclosed|reported|recorded|stated)"
    r"|(\w+ )?(not|none) (stated|known|given|specified|disclosed|reported|recorded|provided|available|asked"
    r"|answered|collected|identified)( .*)?"
    rf"|(\w+ )?(prefers?|preferred|choose|chose|rather|would rather|'d rather) not {_ANSWER}"
    rf"|(\w+ )?(declines?|declined|refuses?|refused|(do|does|did) not (wish|want)) {_ANSWER}"
    r"|(patient|client) (declined|refused)|unable to obtain|no (answer|response|data)|(i )?(don't|do not) know"
)


def is_unknown(name: str, stated: list[str] | None) -> bool:
    """`stated` replaces the ordinary words. `NA` and `None` are not among them: they can be real answers."""
    if name == MISSING_GROUP:
        return True
    if stated is not None:
        return folded_value(name) in map(folded_value, stated)
    text = folded(re.sub(r"[_()-]", " ", name.replace("’", "'")))
    parts = re.split(r" ?[/,;] ?| or ", text)
    return text in ("n/a", "#n/a", "<na>") or any(map(_UNKNOWN.fullmatch, parts))
