"""YAML as text, lists and mappings. Nothing is retyped, and every key keeps its line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from forwhom.config.source import readable
from forwhom.errors import AuditError, quoted

Location = tuple[str | int, ...]
LARGEST_FILE = 1_000_000
DEEPEST = 12
MOST_VALUES = 100_000
_IF_DATA = "If it is your data, `forwhom init` writes a config for it."
BLANK = "???"
"""As a key's whole value, unquoted: still to be filled in."""
_MERGE = "tag:yaml.org,2002:merge"


@dataclass
class Document:
    name: str
    content: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    blanks: dict[str, str] = field(default_factory=dict)
    """The top-level keys whose value is BLANK, each with the comment on its line."""

    def place(self, location: Location) -> str:
        """The file, and the line of the key or of its nearest parent."""
        while location and location not in self.lines:
            location = location[:-1]
        return f"{self.name}, line {self.lines[location]}" if location else self.name


def read_yaml(path: Path) -> Document:
    document = Document(str(path))
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_FILE + 1)
        if len(raw) > LARGEST_FILE:
            raise AuditError(f"{path} is over 1 MB, too large for a config. {_IF_DATA}")
        root = yaml.compose(raw, Loader=yaml.SafeLoader)
    except OSError as error:
        raise AuditError(
            f"Cannot read the config {readable(path)}: {error.strerror}. Check the path."
        ) from None
    except RecursionError:
        raise AuditError(f"{path} is nested more than {DEEPEST} levels deep. Flatten it.") from None
    except yaml.MarkedYAMLError as error:
        raise AuditError(_syntax_message(path, error, raw)) from None
    except yaml.YAMLError as error:
        reason = str(error).splitlines()[0]
        raise AuditError(
            f"{path} is not UTF-8 text ({reason}). Save the config as UTF-8. {_IF_DATA}"
        ) from None
    document.content = root and _plain(root, (), document)
    return document


def _syntax_message(path: Path, error: yaml.MarkedYAMLError, raw: bytes) -> str:
    mark = error.problem_mark or error.context_mark
    place = f"{path}, line {mark.line + 1}" if mark else path
    if "\\t" in (error.problem or ""):
        fix = "Use spaces, not tabs."
    elif "'`'" in (error.problem or ""):
        fix = "Delete the ``` lines around the config, and quote a value that starts with a backtick."
    elif ":\N{NO-BREAK SPACE}".encode() in raw:
        fix = (
            "A colon is followed by a no-break space, as in text copied from a web page. Type a plain space."
        )
    elif "double-quoted" in (error.context or ""):
        fix = "Use single quotes around a value that holds a backslash."
    else:
        fix = "Check the indentation, and quote a value that holds `: ` or starts with a sign, as in '>50K'."
    return f"{place}: not valid YAML ({error.problem}). {fix}"


def _plain(node: yaml.Node, location: Location, document: Document) -> Any:
    if len(location) > DEEPEST or len(document.lines) > MOST_VALUES:
        raise AuditError(
            f"{document.name} is nested more than {DEEPEST} levels deep, or holds over "
            f"{MOST_VALUES:,} values. Check its anchors and aliases."
        )
    if isinstance(node, yaml.ScalarNode):
        return None if node.style is None and node.value in ("", "~") else node.value
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            document.lines[*location, index] = item.start_mark.line + 1
        return [_plain(item, (*location, index), document) for index, item in enumerate(node.value)]
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise AuditError(f"{document.name}, line {line}: a key must be text. Put quotes around it.")
        if key.value in mapping:
            first = document.lines[*location, key.value]
            raise AuditError(
                f"{document.name}, line {line}: {quoted(key.value)} is also on line {first}. Keep one."
            )
        document.lines[*location, key.value] = line
        mapping[key.value] = _plain(value, (*location, key.value), document)
        if (
            not location
            and isinstance(value, yaml.ScalarNode)
            and (value.value, value.style) == (BLANK, None)
        ):
            rest = (value.end_mark.buffer or "")[value.end_mark.pointer :].partition("\n")[0]
            document.blanks[key.value] = rest.strip(" #\r\0").removeprefix("FILL IN: ")
    if any(key.tag == _MERGE for key, _ in node.value):
        return _merged(mapping.pop("<<", None), document.place((*location, "<<"))) | mapping
    return mapping


def _merged(shared: Any, place: str) -> dict[str, Any]:
    """The keys that `<<: *anchor` brings in. Of several anchors, the first wins."""
    mappings = shared if isinstance(shared, list) else [shared]
    if not all(isinstance(mapping, dict) for mapping in mappings):
        raise AuditError(
            f"{place}: `<<` brings in keys and values. Point it at a mapping, as in `<<: *shared`."
        )
    return {key: value for mapping in reversed(mappings) for key, value in mapping.items()}
