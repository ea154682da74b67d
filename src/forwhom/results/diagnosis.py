"""The tables of model selection, slices and likely causes."""

from typing_extensions import TypedDict


class DiagnosisTables(TypedDict, total=False):
    pass
