"""The columns that could be a model's output, before the outcome is known."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forwhom.dataset.probabilities import ROUNDING_PER_CLASS, is_outside
from forwhom.starter.profile import PROBED_ROWS, Profile, number_matrix
from forwhom.starter.relations import bands, could_be_confidence, determines, is_cut_at, rank_alike
from forwhom.tallies.mass import Floats, Integers

MOST_OUTPUTS = 100
MOST_UNNAMED = 40
FEWEST_BEYOND_CUT = 5


def is_named_as_output(column: Profile) -> bool:
    """`predicted_label` and `class_prob` are. `true_score` is an outcome, and `credit_score` may be anything."""
    name = column.name
    if name.says("error", "spread"):
        return False
    if name.says("prediction"):
        return True
    is_fractional = column.is_probability or column.vectors is not None
    if name.says("truth") and not (is_fractional and name.words & {"y", "target", "outcome"}):
        return False
    if name.says("probability", "logit") and name.words.isdisjoint({"p", "pr"}):
        return column.numbers is not None or column.vectors is not None
    return (name.says("probability") and column.is_probability) or (
        name.says("score") and not name.subject and (column.is_quantity or column.vectors is not None)
    )


@dataclass(frozen=True, eq=False)
class Single:
    """A score, a predicted number or a decision."""

    column: Profile
    categorical: list[Profile]
    """The columns that may be its decisions."""

    @property
    def columns(self) -> list[Profile]:
        return [self.column]

    @cached_property
    def probabilities(self) -> Floats:
        """Of the two classes, if it is a probability."""
        assert self.column.numbers is not None
        return np.column_stack([1 - self.column.numbers, self.column.numbers])

    @property
    def likeliest(self) -> Integers:
        return _likeliest(self.probabilities)

    @cached_property
    def decisions(self) -> list[Profile]:
        """The columns that are a cut of it. `is_senior` is a cut of `age`, so it must look like a score too."""
        column, numbers = self.column, self.column.numbers
        if numbers is None or not column.is_quantity:
            return []
        is_named = is_named_as_output(column) or column.name.says("score")
        return [
            other
            for other in self.categorical
            if other.class_count == 2
            if self._is_cut_as_usual(other)
            or (
                (is_named or (column.is_probability and is_named_as_output(other)))
                and len(bands(numbers, other.codes) or []) == 2
                and (is_named_as_output(other) or other.rarest_class_size >= FEWEST_BEYOND_CUT)
            )
        ]

    @cached_property
    def confident_in(self) -> list[Profile]:
        """The decisions in which it could be the confidence."""
        numbers = self.column.numbers
        if numbers is None or not self.column.is_probability:
            return []
        possible = [one for one in self.categorical if could_be_confidence(numbers, one.codes)]
        has_named = any(map(is_named_as_output, self.categorical))
        return [one for one in possible if is_named_as_output(one) or not has_named]

    def _is_cut_as_usual(self, decision: Profile) -> bool:
        """At the middle of a probability, or at the zero of a margin."""
        column = self.column
        if column.numbers is None or not column.has_fractions:
            return False
        if column.is_probability:
            return is_cut_at(column.numbers, decision.codes, 0.5)
        return is_named_as_output(decision) and is_cut_at(column.numbers, decision.codes, 0)

    @cached_property
    def is_evident(self) -> bool:
        return is_named_as_output(self.column) or bool(self.decisions)


@dataclass(frozen=True, eq=False)
class PerClass:
    """A number for each class: in a column each, or in one vector."""

    columns: list[Profile]
    probabilities: Floats
    is_logit: bool
    categorical: list[Profile]

    @cached_property
    def likeliest(self) -> Integers:
        return _likeliest(self.probabilities)

    @cached_property
    def decisions(self) -> list[Profile]:
        """The columns that name the likeliest class, or are a cut of two."""
        if self.probabilities.shape[1] == 2:
            second = self.probabilities[:, 1]
            return [one for one in self.categorical if one.class_count == 2 and bands(second, one.codes)]
        ordered = np.sort(self.probabilities, 1)
        untied = np.where(ordered[:, -1] > ordered[:, -2], self.likeliest, -1)
        return [
            one for one in self.categorical if determines(untied, one.codes) and determines(one.codes, untied)
        ]

    @cached_property
    def is_evident(self) -> bool:
        """Shares of sand, silt and clay sum to one too."""
        return bool(self.decisions) or all(map(is_named_as_output, self.columns))


Output = Single | PerClass


def possible_outputs(columns: list[Profile]) -> list[Output]:
    """Of a wide file, those with telling names and those nearest its two ends."""
    impersonal = [one for one in columns if is_named_as_output(one) or not one.name.says("person", "error")]
    near_ends = nearest_ends(impersonal, MOST_UNNAMED)
    kept = [one for one in impersonal if one in near_ends or one.name.hints]
    categorical = [one for one in kept if one.levels]
    per_class = list(_per_class(columns, [one for one in categorical if one.class_count > 1]))
    taken = {column for output in per_class for column in output.columns}
    single = [
        one
        for one in kept
        if one not in taken and (one.levels or one.numbers is not None)
        if is_named_as_output(one) or not one.name.says("truth", "spread", "time")
    ]
    two_valued = [one for one in categorical if one.class_count <= 2]
    return [*per_class, *(Single(one, two_valued) for one in nearest_ends(single, MOST_OUTPUTS))]


def nearest_ends(columns: list[Profile], count: int) -> list[Profile]:
    return columns if len(columns) <= count else [*columns[: count // 2], *columns[-count // 2 :]]


def restates(output: Output, fuller: Output) -> bool:
    """Whether it is that output again: its logits, rank or complement, or the confidence in its decision."""
    if not (isinstance(fuller, PerClass) or fuller.column.is_probability):
        return False
    probabilities = fuller.probabilities
    if isinstance(output, PerClass):
        if output.is_logit and (output.likeliest == fuller.likeliest).mean() > 0.99:
            return True
        return output.probabilities.shape == probabilities.shape and _are_same(
            output.probabilities, probabilities
        )
    numbers, forms = output.column.numbers, [probabilities.max(1), probabilities[:, 0], probabilities[:, -1]]
    if numbers is None:
        return False
    if output.column.is_probability:  # a recalibrated probability ranks alike, but is a model of its own
        return any(_are_same(numbers, form) for form in (*forms, 1 - forms[0]))
    return any(rank_alike(form, numbers) for form in forms)


def _are_same(one: Floats, other: Floats) -> bool:
    return not (np.abs(one - other) > ROUNDING_PER_CLASS + 1e-6).any()


def _likeliest(probabilities: Floats) -> Integers:
    return np.where(np.isnan(probabilities).any(1), -1, probabilities.argmax(1))


def _per_class(columns: list[Profile], categorical: list[Profile]) -> Iterator[PerClass]:
    shares = [
        one
        for one in columns
        if one.is_probability or (one.is_within_0_and_1 and _is_share_without_fractions(one))
    ]
    taken: set[Profile] = set()
    for family in (*_families(shares), shares):
        for run in _runs_summing_to_one([one for one in family if one not in taken]):
            taken |= set(run)
            yield PerClass(run, number_matrix(run), False, categorical)
    for family in _families([one for one in columns if one.has_fractions and one.name.says("logit")]):
        yield PerClass(family, _softmax(number_matrix(family)), True, categorical)
    for column in columns:
        if (vectors := column.vectors) is not None and (
            is_named_as_output(column) or not column.name.says("truth")
        ):
            is_logit = bool(is_outside(vectors).any())
            if vectors.shape[1] == 1:
                vectors = np.hstack([0 * vectors if is_logit else 1 - vectors, vectors])
            if is_logit or _sum_to_one(vectors):
                yield PerClass([column], _softmax(vectors) if is_logit else vectors, is_logit, categorical)


def _softmax(logits: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        odds: Floats = np.exp(logits - logits.max(1, keepdims=True))
    odds /= odds.sum(1, keepdims=True)
    return odds


def _sum_to_one(matrix: Floats) -> bool:
    return not (np.abs(matrix.sum(1) - 1) > _rounding(matrix.shape[1])).any()


def _rounding(classes: int | Integers) -> Floats:
    return np.asarray(np.minimum(ROUNDING_PER_CLASS * classes, 0.1) + 1e-6)


def _is_share_without_fractions(column: Profile) -> bool:
    """A rare class's probability may round to 0 on every row, and a tree's to 0 or 1."""
    return column.name.says("probability", "score") or list(column.levels) == ["0"]


def _families(columns: list[Profile]) -> list[list[Profile]]:
    """Those whose names differ in their last part alone."""
    by_start = defaultdict(list)
    for column in columns:
        by_start[re.sub(r"(\d+|[^\W_]+)\W*$", "", column.header, count=1)].append(column)
    return [family for family in by_start.values() if len(family) > 1]


def _runs_summing_to_one(columns: list[Profile]) -> Iterator[list[Profile]]:
    if len(columns) < 2:
        return
    matrix = number_matrix(columns)
    matrix = matrix[~np.isnan(matrix).any(1)]
    totals = np.cumsum(matrix[:: len(matrix) // PROBED_ROWS + 1], 1)
    start = 0
    while len(matrix) and start < len(columns) - 1:
        sums = totals[:, start + 1 :] - (totals[:, start - 1 : start] if start else 0)
        allowed = _rounding(np.arange(2, sums.shape[1] + 2))
        errors = np.abs(sums - 1).max(0)
        if (errors <= allowed).any():
            # A rare last class adds little, so the run ends where the sums are best.
            end = start + 1 + len(errors) - int(np.where(errors <= allowed, errors, 1)[::-1].argmin())
            yield columns[start:end]
            start = end
        else:
            start += 1
