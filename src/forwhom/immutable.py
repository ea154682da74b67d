"""Dataclasses of arrays and functions, for which equality means nothing."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def immutable(kind: Class) -> Class:
    """The type checker keeps it frozen. Generating the methods that would do so takes 5% of a small audit's time."""
    return dataclass(kind, eq=False, repr=False)  # type: ignore[return-value]


@dataclass_transform(frozen_default=True, eq_default=False, kw_only_default=True)
def immutable_with_keywords(kind: Class) -> Class:
    return dataclass(kind, eq=False, repr=False, kw_only=True)  # type: ignore[return-value]
