"""One model's output beside the truth, for a chunk of rows."""

from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forwhom.immutable import immutable
from forwhom.results.records import ModelRecord
from forwhom.tallies.distribution import Distribution
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, select
from forwhom.threads import cached_property

MOST_COPIED = 2**20


@immutable
class Rows:
    """Whatever a task lacks is None."""

    model: ModelRecord
    truth: NDArray[Any] | None = None
    score: NDArray[Any] | None = None
    prediction: NDArray[Any] | None = None
    mass: Mass | None = None
    uniforms: Floats | None = None
    """A seeded draw for each row, for a task that looks at a sample."""
    price: Floats | None = None
    """What a wrong decision on each row costs, where that differs by row."""
    columns: Mapping[str, Floats] = field(default_factory=dict)
    """Those whose mean is asked for."""

    def __len__(self) -> int:
        return next(len(array) for array in (self.score, self.prediction) if array is not None)

    def take(self, index: Integers | slice | None) -> "Rows":
        """None takes them all."""
        if index is None:
            return self
        arrays = {name: getattr(self, name) for name in ("truth", "score", "prediction", "uniforms", "price")}
        taken = {name: array[index] for name, array in arrays.items() if array is not None}
        columns = {name: values[index] for name, values in self.columns.items()}
        return replace(self, mass=select(self.mass, index), columns=columns, **taken)

    @cached_property
    def outcome(self) -> Integers:
        """The true class. Without a label all are negative; for a number, it is whether that is not zero."""
        if self.truth is None:
            return np.zeros(len(self), np.int8)
        return self.truth if self.model["classes"] else (self.truth != 0).view(np.int8)

    @cached_property
    def error(self) -> Floats:
        """Of a predicted number."""
        return np.subtract(self.prediction, self.truth)  # type: ignore[arg-type]

    @cached_property
    def claim(self) -> tuple[Flags, Floats]:
        """Whether the scored event happened, and its score. With several classes, it is that the likeliest is right."""
        assert self.score is not None
        if self.score.ndim == 1:
            return self.outcome.astype(bool), self.score
        likeliest = self.score.argmax(1)
        return likeliest == self.truth, np.take_along_axis(self.score, likeliest[:, None], 1)[:, 0]

    @cached_property
    def given(self) -> Floats:
        """The probability that was given to what happened."""
        assert self.score is not None
        if self.score.ndim == 1:
            return np.abs(1 - self.outcome - self.score)  # type: ignore[no-any-return]
        return np.take_along_axis(self.score, self.outcome[:, None], 1)[:, 0]

    @cached_property
    def classes_ahead(self) -> Integers:
        """Of the true class, by probability. As for the likeliest, a tie goes to the class that is listed first."""
        assert self.score is not None
        given, is_earlier = self.given[:, None], np.arange(self.score.shape[1]) < self.outcome[:, None]
        ahead: Integers = ((self.score > given) | ((self.score == given) & is_earlier)).sum(1)
        return ahead

    def steps(self, edges: Floats) -> Integers:
        """How many edges lie at or below each claim's score. Among many, sorting first beats searching for each."""
        found, scores = np.empty(len(self), np.int32), self._in_order
        found[self.order] = np.arange(len(edges) + 1, dtype=np.int32).repeat(np.diff(scores.cuts(edges)))
        return found

    @cached_property
    def _in_order(self) -> Distribution:
        return Distribution(self.claim[1][self.order])

    @cached_property
    def order(self) -> Integers:
        """By the claims' scores."""
        return self.claim[1].argsort()

    def claims(self) -> Iterator[tuple[Flags, Floats]]:
        """In the order of a tally's scores."""
        if self.score is not None:
            yield self.claim
            yield from (one.claim for one in (self.each_class() if self.score.ndim > 1 else ()))

    def against_the_rest(self, code: int, score: Floats | None = None) -> "Rows":
        """One class, as if it were a binary task."""
        truth, decision = (self._is_class(one, code) for one in (self.truth, self.prediction))
        model: Any = self.model | {"classes": ["rest", "own"]}
        score = self.score[:, code] if score is None and self.score is not None else score
        return Rows(model, truth, score, decision, self.mass)

    def each_class(self) -> Iterator["Rows"]:
        """Their scores are copied out several at a time, since a column alone would miss the cache at every row."""
        assert self.score is not None
        width = min(max(MOST_COPIED // max(len(self), 1), 1), 32)
        for first in range(0, self.score.shape[1], width):
            columns = (
                self.score[:, first : first + width].copy().T.copy() if width > 1 else [self.score[:, first]]
            )
            yield from map(self.against_the_rest, count(first), columns)

    @staticmethod
    def _is_class(classes: Any, code: int) -> Any:
        return (classes == code).view(np.int8)

    @property
    def is_right(self) -> Any:
        return self.prediction == self.truth

    def tables(self) -> dict[str, tuple[list[Integers], tuple[int, ...]]]:
        """Each row's place in each table of counts, and the table's shape."""
        classes = len(self.model["classes"]) or 2
        tables: Any = {"outcomes": ([self.outcome], (classes,))}
        if self.prediction is not None and self.model["classes"]:
            tables["confusion"] = [self.outcome, self.prediction], (classes, classes)
        if self.score is not None and self.score.ndim > 1:
            tables["claims"] = [self.claim[0].view(np.int8)], (2,)
            for k in self.model.get("top_k", ()):
                tables[f"top_{k}"] = [(self.classes_ahead < k).view(np.int8)], (2,)
        if self.score is not None and "median" in self.model:
            tables["above_median"] = [self.outcome, (self.score > self.model["median"]).view(np.int8)], (2, 2)
        return tables  # type: ignore[no-any-return]


ALL_RIGHT = "all right"


def label_table(code: int) -> str:
    """The name of one label's confusion matrix."""
    return f"label {code}"


class LabelRows(Rows):
    """Truth, score and prediction have a column for each label. The row's own outcome is whether it has any."""

    @cached_property
    def outcome(self) -> Integers:
        return np.asarray(self.truth).max(1)  # type: ignore[no-any-return]

    @cached_property
    def claim(self) -> tuple[Flags, Floats]:
        return self.outcome.astype(bool), np.asarray(self.score).max(1)

    @staticmethod
    def _is_class(classes: Any, code: int) -> Any:
        return classes[:, code]

    @property
    def is_right(self) -> Any:
        return np.all(self.prediction == self.truth, 1)

    def tables(self) -> dict[str, tuple[list[Integers], tuple[int, ...]]]:
        assert self.truth is not None and self.prediction is not None
        tables: Any = {"outcomes": ([self.outcome], (2,)), ALL_RIGHT: ([self.is_right.view(np.int8)], (2,))}
        for code in range(self.truth.shape[1]):
            tables[label_table(code)] = [self.truth[:, code], self.prediction[:, code]], (2, 2)
        return tables  # type: ignore[no-any-return]
