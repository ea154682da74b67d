"""The body of a Markdown card: our marked parts, among text that belongs to its author."""

import base64
import hashlib
import re
from collections.abc import Mapping
from difflib import SequenceMatcher

from forwhom.errors import AuditError

_MARKER = re.compile(r"^ {0,3}<!-- forwhom:(start|end) (\w+) ?([\w+/]*) -->[ \t]*$\n?", re.MULTILINE)
_LAYOUT = re.compile(r"[\s\\*_|:-]")  # what a Markdown formatter may change
_FINGERPRINT = 4
UNSTATED = "Not stated by the author"
KEPT = "<!-- Edited inside the part above, and moved here by forwhom. Any figures in it are not updated. -->"


class Body:
    """An end marker holds a fingerprint of each line that we wrote, so that any other line can be kept."""

    def __init__(self, text: str) -> None:
        markers = list(_MARKER.finditer(text))
        self.opening = text[: markers[0].start()] if markers else text
        self.after: dict[str, str] = {}
        """The author's text after each part, in the card's order."""
        while markers:
            start, end = markers.pop(0), markers.pop(0) if markers else None
            name = start[2]
            if end is None or (start[1], end[1], end[2]) != ("start", "end", name) or name in self.after:
                raise AuditError(
                    f"the part {name!r} needs one `forwhom:start` marker and then one `forwhom:end`. "
                    "Restore the pair, or delete both."
                )
            edits = _edits(text[start.end() : end.start()], end[3])
            following = text[end.end() : markers[0].start() if markers else None]
            self.after[name] = f"\n{KEPT}\n\n{edits}\n{following}" if edits else following

    @property
    def has_title(self) -> bool:
        return bool(re.search(r"^(# |<h1|=+$)", re.sub(r"(?s)```.*?```", "", self.opening), re.MULTILINE))

    @property
    def continued(self) -> set[str]:
        """The parts that the author's text carries on, rather than starting a section of its own."""
        return {name for name, text in self.after.items() if not re.match(r"\s*(##? |\Z)", text)}

    def merged(self, parts: Mapping[str, str]) -> str:
        """Parts stay where the author put them. One that is missing goes before the next that is there."""
        order, names = list(self.after), list(parts)
        for position, name in reversed(list(enumerate(names))):
            if name not in order:
                order.insert(order.index(names[position + 1]) if names[position + 1 :] else len(order), name)
        text = self.opening
        for name in order:
            if name in parts:
                text += "" if not text or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
                text += _marked(name, parts[name])
            text += self.after.get(name, "")
        return text


def _marked(name: str, text: str) -> str:
    text = _MARKER.sub("", text).strip()
    prints = "".join(_fingerprint(line) for line in text.split("\n") if line.strip())
    return f"<!-- forwhom:start {name} -->\n\n{text}\n\n<!-- forwhom:end {name} {prints} -->\n"


def _fingerprint(line: str) -> str:
    digest = hashlib.sha256(_LAYOUT.sub("", line).encode()).digest()
    return base64.b64encode(digest).decode()[:_FINGERPRINT]


def _edits(part: str, prints: str) -> str:
    """The runs of lines that we did not write."""
    lines = part.split("\n")
    filled = [position for position, line in enumerate(lines) if line.strip()]
    ours = [prints[start : start + _FINGERPRINT] for start in range(0, len(prints), _FINGERPRINT)]
    matcher = SequenceMatcher(
        None, ours, [_fingerprint(lines[position]) for position in filled], autojunk=False
    )
    return "\n\n".join(
        "\n".join(lines[filled[first] : filled[end - 1] + 1])
        for change, _, _, first, end in matcher.get_opcodes()
        if change in ("insert", "replace")
    )
