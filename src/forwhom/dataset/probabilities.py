"""A model's scores and vectors as probabilities, from whichever form they were saved in."""

from dataclasses import dataclass

import numpy as np

from forwhom.columns.column import LARGEST_MAGNITUDE, Column
from forwhom.columns.matrices import column_of, matrix_of
from forwhom.columns.table import Table
from forwhom.config.schema import Config, Model
from forwhom.errors import AuditError, quoted
from forwhom.tallies.mass import Flags, Floats, Integers

SLACK = 1e-3
"""How far arithmetic in single or half precision may take a probability past 0 or 1."""
ROUNDING_PER_CLASS = 0.005
FEWEST_TO_SUSPECT = 20


@dataclass(frozen=True)
class Span:
    """Of some scores. Those of two chunks add up."""

    rows: int = 0
    outside: int = 0
    """How many lie outside 0..1."""
    low: float = np.inf
    high: float = -np.inf

    @staticmethod
    def of(scores: Floats) -> "Span":
        low, high = np.fmin.reduce(scores, initial=np.inf), np.fmax.reduce(scores, initial=-np.inf)
        outside = np.count_nonzero(is_outside(scores, 0)) if low < 0 or high > 1 else 0
        return Span(
            len(scores) - int(np.count_nonzero(np.isnan(scores))), int(outside), float(low), float(high)
        )

    def __add__(self, other: "Span") -> "Span":
        return Span(
            self.rows + other.rows,
            self.outside + other.outside,
            min(self.low, other.low),
            max(self.high, other.high),
        )

    @property
    def holds_probabilities(self) -> bool:
        """The slack goes by the range, so that ranks on a tiny scale are not all taken for zero."""
        return not self.outside or max(-self.low, self.high - 1) <= SLACK * (self.high - self.low)


def is_outside(values: Floats, slack: float = SLACK) -> Flags:
    return (values < -slack) | (values > 1 + slack)


def of_score(column: Column, model: Model, span: Span, decision: Integers | None) -> Floats:
    """The probability of the positive class."""
    numbers = column.numbers()
    if model.score_is == "logit":
        return _logistic(numbers)
    if span.outside:
        column.refuse(
            is_outside(numbers),
            f"is outside 0..1, but `score_is` says {model.score_is}. Rescale it, or write `logit` or `rank`.",
        )
        numbers = numbers.clip(0, 1)
    if model.score_is == "confidence":
        return np.where(decision == 1, numbers, np.round(1 - numbers, 15))  # so that 1 − 0.9 ties with 0.1
    return numbers


def _logistic(logits: Floats) -> Floats:
    with np.errstate(over="ignore"):
        probabilities: Floats = 1 / (1 + np.exp(-logits))
    return probabilities


def as_saved(table: Table, model: Model, config: Config) -> Floats:
    """A row for each case, and a column for each class in the model's own order."""
    if model.vector:
        return table[model.vector].vectors(config.widths[model.vector])
    return matrix_of(table, list(model.class_columns.values()))


def _column(table: Table, model: Model, position: int) -> Column:
    """The one that holds that class's numbers."""
    return (
        table[model.vector]
        if model.vector
        else column_of(table, list(model.class_columns.values()), position)
    )


def of_classes(table: Table, model: Model, config: Config) -> Floats:
    """As `as_saved`. A vector of one number is the probability, or the logit, of the second of two classes."""
    matrix = as_saved(table, model, config)
    if model.score_is == "logit":
        highest = matrix.max(1, keepdims=True)
        _column(table, model, 0).refuse(
            np.abs(highest[:, 0]) > LARGEST_MAGNITUDE, "is infinite or too large. Correct it."
        )
        if matrix.shape[1] == 1:
            return np.hstack([_logistic(-matrix), _logistic(matrix)])
        odds: Floats = matrix - highest
        np.exp(odds, out=odds)
        odds /= odds.sum(1, keepdims=True)
        return odds
    if np.fmin.reduce(matrix, None, initial=0) < 0 or np.fmax.reduce(matrix, None, initial=1) > 1:
        if (faulty := is_outside(matrix)).any():
            row, code = np.argwhere(faulty)[0].tolist()
            _column(table, model, code).refuse_row(
                row,
                "is outside 0..1. `probabilities` needs probabilities: for logits, add `score_is: logit`.",
            )
        matrix = matrix.clip(0, 1)
    if matrix.shape[1] == 1:
        return np.hstack([np.round(1 - matrix, 15), matrix])
    if (faulty := _misses_one(matrix)).any():
        row = int(faulty.argmax())
        fix = (
            "Give every class its number."
            if model.vector
            else "Name each class's column under `probabilities`."
        )
        _column(table, model, -1).refuse_row(
            row, f"brings the row's probabilities to {matrix[row].sum():.3g}, not 1. {fix}"
        )
    return matrix


def _misses_one(matrix: Floats) -> Flags:
    faulty: Flags = (
        np.abs(matrix @ np.ones(matrix.shape[1]) - 1) > min(ROUNDING_PER_CLASS * matrix.shape[1], 0.1) + 1e-6
    )
    return faulty


def could_be_logits(table: Table, model: Model, config: Config) -> bool:
    """Whether some row is no set of probabilities already."""
    matrix = as_saved(table, model, config)
    return matrix.shape[1] == 1 or bool(is_outside(matrix).any()) or bool(_misses_one(matrix).any())


def refuse_confidence(column: Column, prediction: str, negative: Span, positive: Span) -> None:
    """The probability of whichever class was decided never falls below a half, and no cut of it gives the decisions."""
    both, is_mixed = negative + positive, negative.high > positive.low and positive.high > negative.low
    if both.rows >= FEWEST_TO_SUSPECT and both.low >= 0.5 and is_mixed:
        raise AuditError(
            f"{column.place} looks like the model's confidence in its own decision: it is never below 0.5, and no "
            f"threshold on it gives the decisions in {quoted(prediction)}. If so, add `score_is: confidence`. "
            "If it is the probability of the positive class, add `score_is: probability`."
        )
