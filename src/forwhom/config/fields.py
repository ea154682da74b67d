"""The field types and the base class that all settings share."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


def _as_text(value: Any) -> Any:
    """Python callers write `positive=1` or `positive=True` where YAML gives text."""
    if isinstance(value, bool):
        return str(value).lower()
    return value if value is None or isinstance(value, str | list | tuple | dict) else str(value)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | set | dict) else [value]


Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]
Selection = dict[Text, Texts]
"""Rows, by the values that each named column may have."""


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class KeyProblem(ValueError):
    """A fault that a validator finds among several keys, and lays at one of them."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key
