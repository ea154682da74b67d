"""Settings for choosing and fitting a model. Only the estimators and numbers listed here can be asked for."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from forwhom.config.fields import KeyProblem, Selection, Settings, Text, Texts, as_list
from forwhom.errors import quoted, suggestion
from forwhom.text import folded

MOST_FEATURES = 200
MOST_CANDIDATES = 50
MOST_FOLDS = 20

Estimator = Literal["logistic", "ridge", "tree", "forest", "boosting"]
Candidate = dict[str, float | None]
"""One value for each parameter of a grid. `None` is no limit."""


@dataclass(frozen=True)
class Parameter:
    lowest: float
    highest: float
    is_whole: bool = False
    may_be_none: bool = False
    restrains: bool = False
    """Whether a larger value makes a simpler model."""

    def allows(self, value: float | None) -> bool:
        if value is None:
            return self.may_be_none
        return self.lowest <= value <= self.highest and (not self.is_whole or value == round(value))

    def flexibility(self, value: float | None) -> float:
        return math.inf if value is None else -value if self.restrains else value

    def __str__(self) -> str:
        kind = "whole numbers" if self.is_whole else "numbers"
        return f"{kind} from {self.lowest:g} to {self.highest:g}" + (", or none" if self.may_be_none else "")


PARAMETERS = {
    "C": Parameter(1e-12, 1e12),
    "alpha": Parameter(0, 1e12, restrains=True),
    "degree": Parameter(1, 15, is_whole=True),
    "max_depth": Parameter(1, 100, is_whole=True, may_be_none=True),
    "max_leaf_nodes": Parameter(2, 100_000, is_whole=True, may_be_none=True),
    "min_samples_leaf": Parameter(1, 100_000, is_whole=True, restrains=True),
    "n_estimators": Parameter(1, 2000, is_whole=True),
    "max_features": Parameter(0.001, 1),
    "learning_rate": Parameter(0.0001, 1),
    "max_iter": Parameter(1, 2000, is_whole=True),
    "l2_regularization": Parameter(0, 1e12, restrains=True),
}
_OF_TREES = ("max_depth", "max_leaf_nodes", "min_samples_leaf")
TAKES: dict[Estimator, tuple[str, ...]] = {
    "logistic": ("C", "degree"),
    "ridge": ("alpha", "degree"),
    "tree": _OF_TREES,
    "forest": (*_OF_TREES, "n_estimators", "max_features"),
    "boosting": (*_OF_TREES, "learning_rate", "max_iter", "l2_regularization"),
}
DEFAULT_GRIDS: dict[Estimator, dict[str, list[float | None]]] = {
    "logistic": {"C": [0.001, 0.01, 0.1, 1, 10, 100]},
    "ridge": {"alpha": [0.01, 0.1, 1, 10, 100, 1000]},
    "tree": {"max_depth": [1, 2, 3, 5, 8, 12]},
    "forest": {"max_depth": [3, 6, 12]},
    "boosting": {"max_depth": [1, 2, 4, 8]},
}


def _grid_values(values: Any) -> list[Any]:
    return [None if folded(str(value)) in ("none", "null") else value for value in as_list(values)]


class Fit(Settings):
    features: Texts = Field(
        min_length=1, max_length=MOST_FEATURES, description="The columns that the model learns from."
    )
    categorical: Texts = Field([], description="Features whose numbers are codes, and not quantities.")
    estimator: Estimator | None = Field(
        None, description="The kind of model. Unset: `logistic` for classes, `ridge` for numbers."
    )
    grid: dict[Text, Annotated[list[float | None], BeforeValidator(_grid_values)]] = Field(
        {},
        description=f"Each parameter's values to try, as in `{{C: [0.1, 1, 10]}}`, in at most "
        f"{MOST_CANDIDATES} combinations. Unset: a small grid that suits the estimator.",
    )
    folds: int = Field(5, ge=2, le=MOST_FOLDS, description=f"The number of folds, from 2 to {MOST_FOLDS}.")
    train: Selection = Field(
        {},
        description="The rows to choose and fit on, which the audit then leaves out. "
        "Unset: every row is audited, by nested cross-validation.",
    )

    @model_validator(mode="after")
    def _features_are_distinct(self) -> Self:
        names = [folded(name) for name in self.features]
        for name in self.features:
            if names.count(folded(name)) > 1:
                raise KeyProblem("features", f"{quoted(name)} is named twice. Remove one")
        for name in self.categorical:
            if folded(name) not in names:
                raise KeyProblem("categorical", f"add {quoted(name)} to `features` too")
        return self

    @model_validator(mode="after")
    def _grid_suits_the_estimator(self) -> Self:
        for name, values in self.grid.items():
            if self.estimator is None:
                raise KeyProblem("grid", "add the `estimator` that it belongs to")
            if name not in TAKES[self.estimator]:
                hint = suggestion(name, TAKES[self.estimator])
                raise KeyProblem("grid", f"`{self.estimator}` has no parameter {quoted(name)}. {hint}")
            if not values:
                raise KeyProblem("grid", f"`{name}` is empty. Give it {PARAMETERS[name]}")
            for value in values:
                if not PARAMETERS[name].allows(value):
                    shown = "none" if value is None else f"{value:g}"
                    raise KeyProblem("grid", f"`{name}` cannot be {shown}. Give it {PARAMETERS[name]}")
        size = math.prod(len(set(values)) for values in self.grid.values())
        if size > MOST_CANDIDATES:
            raise KeyProblem(
                "grid", f"it has {size:,} combinations, and the limit is {MOST_CANDIDATES}. Try fewer values"
            )
        return self

    def candidates(self, estimator: Estimator) -> list[Candidate]:
        """Every combination of the grid, with each parameter running from simple to flexible."""
        grid = self.grid or DEFAULT_GRIDS[estimator]
        axes = [sorted(set(values), key=PARAMETERS[name].flexibility) for name, values in grid.items()]
        return [dict(zip(grid, values, strict=True)) for values in product(*axes)]
