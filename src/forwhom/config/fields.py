"""The field types and the base class that all settings share."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema


def _as_text(value: Any) -> Any:
    """Python callers write `positive=1` or `positive=True` where YAML gives text."""
    if isinstance(value, bool):
        return str(value).lower()
    return value if value is None or isinstance(value, str | list | tuple | dict) else str(value)


def as_list(value: Any) -> Any:
    """One value is a list of one. Python callers may give any collection, such as a frame's `columns`."""
    if isinstance(value, dict):
        return value
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


# An editor retypes `1` and `true` before it checks them against the JSON Schema.
_ANY_SCALAR = {"type": ["string", "number", "boolean"]}

Text = Annotated[str, BeforeValidator(_as_text), WithJsonSchema(_ANY_SCALAR)]
Texts = Annotated[
    list[Text],
    BeforeValidator(as_list),
    WithJsonSchema({"anyOf": [{"type": "array", "items": _ANY_SCALAR}, _ANY_SCALAR]}),
]
Selection = dict[Text, Texts]
"""Rows, by the values that each named column may have."""


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class KeyProblem(ValueError):
    """A fault that a validator finds among several keys, and lays at one of them."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key
