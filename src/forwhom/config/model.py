"""The keys that say where one model's output is, and how it becomes a decision."""

from collections import Counter
from typing import Any, Literal, Self

from pydantic import (
    Field,
    FiniteFloat,
    TypeAdapter,
    field_validator,
    model_validator,
)

from forwhom.config.decisions import Budget
from forwhom.config.fields import KeyProblem, Settings, Text, Texts
from forwhom.config.labels import MOST_LABELS
from forwhom.config.source import Join
from forwhom.errors import quoted
from forwhom.text import folded_value

DEFAULT_THRESHOLD = 0.5


class Model(Settings):
    score: Text | None = Field(None, description="The column of scores. Higher means positive.")
    score_is: Literal["probability", "rank", "logit", "confidence"] | None = Field(
        None,
        description="Unset: a probability if all scores lie within 0..1, else a rank. A `logit`, under `score` or "
        "`probabilities`, is turned into probabilities, and figures and thresholds are those of these. "
        "`confidence` is the probability of the class in `prediction`.",
    )
    prediction: Text | None = Field(
        None,
        description="The column of decided classes or predicted numbers. A `score` beside it still gives the curves.",
    )
    probabilities: dict[Text, Text] | Text | None = Field(
        None,
        description="Each class, with the column of its probability. Or one column with a vector in each row, "
        "such as `[0.1, 0.9]`; vectors of two make a binary audit.",
    )
    labels: dict[Text, Text] | None = Field(
        None,
        description="For several yes-or-no labels a row: each outcome column, with the column of its probability.",
    )
    classes: Texts | None = Field(
        None, min_length=2, description="The names of a vector's classes, in its order. Unset: 0, 1, 2…"
    )
    threshold: float | Budget | None = Field(
        None,
        description="Positive when `score >= threshold`. Unset: 0.5 for probabilities, none for ranks. A budget, such "
        "as `{fpr: 0.01}`, finds it from the rows; at the top level, it holds for each of `models` that has none.",
    )
    join: Join | None = Field(None, description="A second file that holds the model's output.")

    @field_validator("probabilities", mode="before")
    @classmethod
    def _column_or_classes(cls, value: Any) -> Any:
        is_mapping = isinstance(value, dict) and len(value) > 1
        if any(
            isinstance(one, list | tuple | dict | None)
            for one in (value.values() if is_mapping else [value or ""])
        ):
            raise ValueError(
                "write one column of vectors, or two or more classes as in {cat: p_cat, dog: p_dog}"
            )
        return value

    @field_validator("labels", mode="before")
    @classmethod
    def _outcomes_with_scores(cls, value: Any) -> Any:
        if value is not None and not (isinstance(value, dict) and 2 <= len(value) <= MOST_LABELS):
            raise ValueError(
                f"give 2 to {MOST_LABELS} outcome columns with their scores, as in {{spam: p_spam, rude: p_rude}}. "
                "One outcome goes under `label`"
            )
        return value

    @field_validator("threshold", mode="wrap")
    @classmethod
    def _number_or_budget(cls, value: Any, _: Any) -> Any:
        """Told apart here, so that a fault gets one message and not one for each form."""
        if value is None or isinstance(value, dict | Budget):
            return value if value is None else Budget.model_validate(value)
        return TypeAdapter(FiniteFloat).validate_python(value)

    @field_validator("classes")
    @classmethod
    def _each_once(cls, classes: list[str] | None) -> list[str] | None:
        names = Counter(map(folded_value, classes or ()))
        if twice := [name for name in classes or () if names[folded_value(name)] > 1]:
            raise ValueError(f"two classes are called {quoted(twice[0])}. Give each a name of its own")
        return classes

    @model_validator(mode="after")
    def _score_keys_need_a_score(self) -> Self:
        is_fitted = bool(getattr(self, "fit", None))
        is_shared = bool(self.budget and getattr(self, "models", None))
        if self.budget and self.prediction:
            raise KeyProblem("threshold", "a budget makes the decisions itself. Remove it, or `prediction`")
        if self.threshold is not None and not (
            self.score or self.vector or self.labels or is_fitted or is_shared
        ):
            raise KeyProblem("threshold", "it applies to a score. Add `score`, or remove it")
        if self.score and self.probabilities:
            raise KeyProblem("probabilities", "give either this, for multiclass, or `score`, for binary")
        if self.score_is and not (self.score or self.labels):
            fitting = ("probability", "rank") * is_fitted + ("probability", "logit") * bool(
                self.probabilities
            )
            if self.score_is not in fitting:
                raise KeyProblem(
                    "score_is", f"`{self.score_is}` applies to a score. Add `score`, or remove it"
                )
        if self.score_is == "confidence" and not (self.prediction or self.labels):
            raise KeyProblem("score_is", "a confidence is in a decision. Name that column under `prediction`")
        if self.classes and not any(one.vector for one in (self, *getattr(self, "models", {}).values())):
            raise KeyProblem(
                "classes", "it names the numbers of a vector. Name that column under `probabilities`"
            )
        return self

    @property
    def budget(self) -> Budget | None:
        return self.threshold if isinstance(self.threshold, Budget) else None

    @property
    def fixed_threshold(self) -> float | None:
        return None if isinstance(self.threshold, Budget) else self.threshold

    @property
    def vector(self) -> str | None:
        """The column of vectors."""
        return self.probabilities if isinstance(self.probabilities, str) else None

    @property
    def class_columns(self) -> dict[str, str]:
        return self.probabilities if isinstance(self.probabilities, dict) else {}

    @property
    def output_columns(self) -> dict[str, str]:
        """The columns of the model's output, with the key that names each."""
        named = {self.score: "score", self.prediction: "prediction"}
        named |= dict.fromkeys([self.vector, *self.class_columns.values()], "probabilities")
        named |= dict.fromkeys((self.labels or {}).values(), "labels")
        named[getattr(self, "selected", None)] = "selected"
        return {column: key for column, key in named.items() if column is not None}

    def apart(self, name: str) -> Self:
        """Under `models`, the columns of a file of its own take its name, since other files may have the same."""

        def renamed(columns: Any) -> Any:
            if isinstance(columns, dict):
                return {key: renamed(one) for key, one in columns.items()}
            return f"{columns} of {name}"

        keys = set(self.output_columns.values()) if self.join else ()
        return self.model_copy(update={key: renamed(getattr(self, key)) for key in keys})
