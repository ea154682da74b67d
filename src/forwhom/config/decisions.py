"""How a score becomes a decision within a budget, and what the wrong decisions cost."""

from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, field_validator, model_validator

from forwhom.config.fields import Settings, Text

LARGEST_NUMBER = 1e15
Price = Annotated[float, Field(ge=0, le=LARGEST_NUMBER, allow_inf_nan=False)]


class Budget(Settings):
    fpr: float | None = Field(
        None, gt=0, lt=1, description="Selects the most cases within this false positive rate."
    )
    selection_rate: float | None = Field(None, gt=0, lt=1, description="Selects at most this share.")
    top: int | None = Field(None, ge=1, description="Selects at most this many cases.")
    precision: float | None = Field(
        None, gt=0, lt=1, description="Selects the most cases that reach this precision."
    )
    recall: float | None = Field(None, gt=0, lt=1, description="Selects the fewest that reach this recall.")

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError("give one of `fpr`, `selection_rate`, `top`, `precision` and `recall`")
        return self

    @property
    def kind(self) -> str:
        return next(key for key, value in self if value is not None)

    @property
    def limit(self) -> float:
        return float(getattr(self, self.kind))


class Costs(Settings):
    false_positive: Price | Text = Field(
        description="What one wrong positive decision costs: a number, or a column with each row's."
    )
    false_negative: Price | Text = Field(description="The same for one missed positive.")

    @field_validator("false_positive", "false_negative", mode="wrap")
    @classmethod
    def _number_or_column(cls, value: Any, _: Any) -> Any:
        try:
            float(value.replace(",", ".") if isinstance(value, str) else value)
        except (TypeError, ValueError):
            if isinstance(value, str) and value.strip():
                return value
        return TypeAdapter(Price).validate_python(value)

    @model_validator(mode="after")
    def _something_costs(self) -> Self:
        if not (self.false_positive or self.false_negative):
            raise ValueError("give at least one cost above zero")
        return self

    @property
    def columns(self) -> list[str]:
        return [price for _, price in self if isinstance(price, str)]

    @property
    def fixed(self) -> tuple[float, float] | None:
        """Of a false positive and a false negative, if they are the same for all rows."""
        return None if self.columns else (float(self.false_positive), float(self.false_negative))
