"""The settings of a group column."""

from typing import Any, Literal, Self

from pydantic import (
    Field,
    field_validator,
    model_validator,
)

from forwhom.config.fields import KeyProblem, Settings, Text, Texts, as_list
from forwhom.text import folded

MOST_BINS = 100


class GroupColumn(Settings):
    any_of: Texts | None = Field(
        None,
        min_length=1,
        description="0/1 columns, each of which is a group. A row may be in several or none, and each group is "
        "compared with the rows outside it. A column of lists does the same.",
    )
    reference: Text | None = Field(
        None, description="The group that the others are compared with. Unset: the largest named one."
    )
    bins: list[float] | int | Literal[False] | None = Field(
        None,
        description="For numbers: the edges to cut at, or how many equal-sized bins. "
        "Unset: quartiles, if there are over 20 values. `false`: every value is a group.",
    )
    names: dict[Text, Text] = Field({}, description="Names for coded values, such as `{0: Male, 1: Female}`.")
    unknown: Texts | None = Field(
        None,
        description="Values that say nothing about the person. Like `(missing)`, they are shown, but are not the "
        "default reference or the bar of an impact ratio, and lead no finding. "
        "Unset: the ordinary words, such as `Unknown`, `Not stated`, `Declined` and `Prefer not to say`.",
    )
    title: Text | None = Field(None, description="What the report calls the column.")
    phrase: Text | None = Field(
        None, description="How a sentence names a group, with `{}` for its name: `defendants aged {}`."
    )

    @field_validator("bins", mode="plain", json_schema_input_type=list[float] | int | Literal[False] | None)
    @classmethod
    def _edges_or_count(cls, value: Any) -> Any:
        if value is None or folded(str(value)) in ("false", "no"):
            return None if value is None else False
        try:
            if not isinstance(value, list | tuple):
                if 2 <= int(value) <= MOST_BINS:
                    return int(value)
            elif (edges := [float(edge) for edge in value]) and edges == sorted(set(edges)):
                return [edge for edge in edges if abs(edge) < float("inf")]
        except (TypeError, ValueError):
            pass
        raise ValueError(
            f"give rising edges such as [25, 45], a number of bins from 2 to {MOST_BINS}, or false"
        )

    @field_validator("phrase")
    @classmethod
    def _has_a_place_for_the_name(cls, phrase: str | None) -> str | None:
        if phrase is not None and "{}" not in phrase:
            raise ValueError("put {} where the group's name goes")
        return phrase

    @model_validator(mode="after")
    def _has_nothing_to_cut(self) -> Self:
        if self.any_of and self.bins is not None:
            raise KeyProblem("bins", "the columns under `any_of` hold 0 or 1, and cannot be cut. Remove it")
        return self


def by_column(groups: Any) -> Any:
    """Accepts a column, a list of columns and mappings, or a mapping whose settings may be empty."""
    merged: dict[Any, Any] = {}
    for item in [groups] if isinstance(groups, dict) else as_list(groups):
        if isinstance(item, list | tuple):
            raise ValueError("list single columns here, and pairs of them under `intersections`")
        merged |= item if isinstance(item, dict) else {item: None}
    return {column: {} if settings is None else settings for column, settings in merged.items()}
