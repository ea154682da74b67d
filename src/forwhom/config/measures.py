"""Further figures that an audit is asked for: a built-in one, a column's mean, or a Python caller's function."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator
from pydantic.json_schema import WithJsonSchema

from forwhom.config.fields import KeyProblem, Settings, Text
from forwhom.text import folded

_NAMES_OF_SCORES = ("y_score", "y_prob", "y_proba", "probas_pred")


class Measure(Settings):
    name: Text | None = Field(
        None,
        description="A key from [Metrics](metrics.md), which may be written alone. Beside `mean` or `function`, "
        "the figure's own name. Unset: that of the column or the function.",
    )
    mean: Text | None = Field(None, description="A column of numbers to average, such as a latency.")
    function: Annotated[Callable[..., Any] | None, WithJsonSchema({"type": "null"})] = Field(
        None,
        exclude=True,
        description="In Python alone: a function of `y_true` and `y_pred`, which may be given bare.",
    )
    takes: Literal["prediction", "score"] | None = Field(
        None,
        description="The function's second argument. Unset: the score if it is called `y_score` or `y_prob`, "
        "or if there is no decision.",
    )
    better: Literal["higher", "lower", "neither"] = Field(
        "neither", description="Which way a figure of your own is better."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, value: Any) -> Any:
        value = (
            {"name": value} if isinstance(value, str) else {"function": value} if callable(value) else value
        )
        if not isinstance(value, dict) or not callable(function := value.get("function")):
            return value
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        known = {"name": None if name == "<lambda>" else name}
        if set(parameters_of(function)[1:2]) & set(_NAMES_OF_SCORES):
            known["takes"] = "score"
        return known | value

    @field_validator("function", mode="before")
    @classmethod
    def _is_no_name_of_code(cls, function: Any) -> Any:
        if function is not None and not callable(function):
            raise ValueError("a config never names code to run. Pass the function itself to `forwhom.audit`")
        return function

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.mean and self.function:
            raise KeyProblem("mean", "it cannot go with `function`. Make them two entries")
        if not self.key:
            raise ValueError(
                "give the function a name, as in {'function': f, 'name': 'profit'}"
                if self.function
                else "write a metric's key, or {mean: COLUMN}"
            )
        if self.takes and not self.function:
            raise KeyProblem("takes", "it applies to a `function`. Remove it")
        if self.better != "neither" and not self.is_own:
            raise KeyProblem("better", "a built-in metric has its own direction. Remove it")
        return self

    @property
    def is_own(self) -> bool:
        return bool(self.mean or self.function)

    @property
    def label(self) -> str:
        return self.name or self.mean or ""

    @property
    def key(self) -> str:
        return folded(self.label)


def parameters_of(function: Callable[..., Any]) -> list[str]:
    """With `sample_weight` if it takes any keyword. Empty if it does not say."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return ["sample_weight" if one.kind is one.VAR_KEYWORD else one.name for one in found]
