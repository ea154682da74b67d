"""The settings that split the rows by date."""

from typing import Any, Literal

from pydantic import Field, model_validator

from forwhom.config.fields import Settings, Text

Unit = Literal["day", "week", "month", "quarter", "year"]
PERIOD = "\0period"
"""The column that is made of each row's period. No header can clash with it."""


class Time(Settings):
    column: Text = Field(description="The column of dates or timestamps.")
    by: Unit = Field("month", description="The length of a period. Weeks are ISO's, from Monday.")
    format: Text | None = Field(
        None,
        description="In `strptime`'s codes, such as `'%d/%m/%Y'`. Needed only where no value shows whether the day or "
        "the month comes first.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_column(cls, value: Any) -> Any:
        return {"column": value} if isinstance(value, str) else value
