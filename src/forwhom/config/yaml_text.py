"""YAML as text, lists and mappings. Nothing is retyped, and every key keeps its line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from forwhom.errors import AuditError, quoted

Location = tuple[str | int, ...]
LARGEST_FILE = 1_000_000
DEEPEST = 12
MOST_VALUES = 100_000


@dataclass
class Document:
    name: str
    content: Any = None
    lines: dict[Location, int] = field(default_factory=dict)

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
            raise AuditError(
                f"{path} is over 1 MB. Give a YAML config here, and name the data under its `data` key."
            )
        root = yaml.compose(raw, Loader=yaml.SafeLoader)
    except OSError as error:
        raise AuditError(f"Cannot read the config {path}: {error.strerror}. Check the path.") from None
    except RecursionError:
        raise AuditError(f"{path} is nested more than {DEEPEST} levels deep. Flatten it.") from None
    except yaml.MarkedYAMLError as error:
        raise AuditError(_syntax_message(path, error)) from None
    except yaml.YAMLError as error:
        reason = str(error).splitlines()[0]
        raise AuditError(f"{path} is not UTF-8 text ({reason}). Save the YAML config as UTF-8.") from None
    document.content = root and _plain(root, (), document)
    return document


def _syntax_message(path: Path, error: yaml.MarkedYAMLError) -> str:
    mark = error.problem_mark or error.context_mark
    place = f"{path}, line {mark.line + 1}" if mark else path
    if "\\t" in (error.problem or ""):
        fix = "Use spaces, not tabs."
    elif "double-quoted" in (error.context or ""):
        fix = "Use single quotes around a value that holds a backslash."
    else:
        fix = "Check the indentation, and quote a value that holds `: ` or starts with a sign, as in '>50K'."
    return f"{place}: not valid YAML ({error.problem}). {fix}"


def _plain(node: yaml.Node, location: Location, document: Document) -> Any:
    if len(location) > DEEPEST or len(document.lines) > MOST_VALUES:
        raise AuditError(
            f"{document.name} is nested more than {DEEPEST} levels deep, or holds over {MOST_VALUES:,} values. "
            "Check its anchors and aliases."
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
    return mapping
