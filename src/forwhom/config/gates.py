"""Limits that a model must meet."""

from typing import Any, Literal, Self

from pydantic import Field, create_model, model_validator

from forwhom.config.fields import KeyProblem, Settings, Text, Texts

# `class` is a keyword, so no class body can declare this field.
_CLASS: dict[str, Any] = {
    "class": (
        Text | None,
        Field(
            None,
            description="The class, or the one of `labels`, to judge. Unset: a figure per class is judged for all.",
        ),
    )
}
_OfClass = create_model("_OfClass", __base__=Settings, **_CLASS)


class Gate(_OfClass):
    metric: Text = Field(description="The figure to judge, by its key in results.json: `auc`, `fnr`, `rmse`.")
    each: Texts = Field(
        [], description="A group column, or the two of an intersection. Unset: all rows together."
    )
    min: float | None = Field(None, description="The lowest value allowed. Rates are fractions: 0.4, not 40.")
    max: float | None = Field(
        None,
        description="The highest value allowed. Alone, on a figure whose best is zero, it limits the size either way.",
    )
    max_gap: float | None = Field(
        None, ge=0, description="The widest difference allowed from the reference group, either way."
    )
    min_ratio: float | None = Field(
        None, gt=0, description="The least ratio allowed of each group's figure to the reference group's."
    )
    max_drop: float | None = Field(
        None, ge=0, description="How much worse than in `--baseline` it may be. For an error, that is a rise."
    )
    min_gain: float | None = Field(
        None,
        ge=0,
        description="How much better than in `--baseline` it must be. For an error, that is a fall.",
    )
    against: Text | None = Field(
        None,
        description="Another of `models`. `max_drop` and `min_gain` then compare with it, and need no baseline.",
    )
    period: Literal["latest"] | None = Field(
        None, description="With `time`: `latest` judges the last period alone. Unset: all periods together."
    )
    skip_below: int = Field(0, ge=0, description="Groups with fewer cases are listed, and not judged.")
    decide: Literal["interval", "estimate"] = Field(
        "interval", description="`estimate` judges the point value alone, whatever its uncertainty."
    )

    @property
    def compares(self) -> bool:
        return self.max_drop is not None or self.min_gain is not None

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if not self.compares and all(
            one is None for one in (self.min, self.max, self.max_gap, self.min_ratio)
        ):
            raise KeyProblem(
                "metric",
                f"give {self.metric} a limit: `min`, `max`, `max_gap`, `min_ratio`, `max_drop` or `min_gain`",
            )
        if self.period and (self.each or self.compares):
            raise KeyProblem(
                "period",
                "it judges all of a period's rows by `min` and `max`. Give other limits a gate of their own",
            )
        if self.against is not None and not self.compares:
            raise KeyProblem("against", "it applies to `max_drop` and `min_gain`. Add one, or remove it")
        if self.max_drop is not None and self.min_gain is not None:
            raise KeyProblem("min_gain", "a gain already rules out a drop. Remove `max_drop`")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise KeyProblem("min", f"{self.min:g} is above `max`, {self.max:g}. Swap them")
        for key in ("max_gap", "min_ratio", "skip_below"):
            if not self.each and getattr(self, key) != Gate.model_fields[key].default:
                raise KeyProblem(key, "it applies to groups. Add `each` with a group column, or remove it")
        return self
