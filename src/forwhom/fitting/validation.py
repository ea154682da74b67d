"""Cross-validation: each candidate's errors, and predictions for rows that played no part in a choice."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from forwhom.config.fit import Candidate
from forwhom.fitting.estimators import SEED
from forwhom.fitting.problem import Problem, degree_of
from forwhom.tallies.mass import Floats, Integers

Parts = frozenset[int]


class Errors(NamedTuple):
    """By [candidate, fold]."""

    training: Floats
    validation: Floats


@dataclass(frozen=True)
class Validation:
    """The cases are dealt into parts, and each fold holds out some of those."""

    problem: Problem
    candidates: list[Candidate]
    part: Integers
    folds: list[Parts]
    pool: Executor

    @staticmethod
    def of(problem: Problem, candidates: list[Candidate], folds: int, pool: Executor) -> "Validation":
        parts = parts_for(folds)
        problem, part = _dealt(problem, parts)
        held = [frozenset(range(fold, parts, folds)) for fold in range(folds)]
        return Validation(problem, candidates, part, held, pool)

    def errors(self) -> Errors:
        sums = self._sums(self.folds)
        training = [self._mean(sums[fold], self._parts - fold) for fold in self.folds]
        validation = [self._mean(sums[fold], fold) for fold in self.folds]
        return Errors(np.transpose(training), np.transpose(validation))

    def halved_errors(self, candidate: Candidate) -> Floats:
        """By fold: the validation error after learning from a random half of the training cases."""
        cases = self.problem.mass.cases
        random, cluster = np.random.default_rng([SEED, 1]), self.problem.cluster
        kept = (
            random.binomial(cases.astype(np.int64), 0.5)
            if cluster is None
            else cases * random.integers(0, 2, cluster.max() + 1)[cluster]
        )

        def error(fold: Parts) -> float:
            learnt = self._outside(fold)
            halved = learnt * kept / cases
            predicted = self.problem.predict(candidate, halved if halved.any() else learnt)
            return float(self._mean(self._losses(predicted), fold))

        return np.array(list(self.pool.map(error, self.folds)))

    def nested_choices(self) -> list[int]:
        """Each fold's choice, made by validating on every other part in turn."""
        if len(self.candidates) == 1:
            return [0] * len(self.folds)
        # A fit without parts i and j serves both fold i and fold j, which halves the work.
        sums = self._sums(fold | {part} for fold in self.folds for part in self._parts - fold)
        inner = (
            np.mean([self._mean(sums[fold | {part}], {part}) for part in sorted(self._parts - fold)], axis=0)
            for fold in self.folds
        )
        return [best(errors) for errors in inner]

    def held_out_predictions(self, choices: list[int]) -> Floats:
        def predict(fold: Parts, choice: int) -> Floats:
            learnt = self._outside(fold)
            return self.problem.predict(self.candidates[choice], learnt) * (1 - learnt[:, None])

        found: Floats = sum(self.pool.map(predict, self.folds, choices))  # type: ignore[assignment]
        return found

    @property
    def _parts(self) -> Parts:
        return frozenset().union(*self.folds)

    def _outside(self, held: Parts) -> Floats:
        return np.isin(self.part, list(held), invert=True).astype(np.float64)

    def _losses(self, predicted: Floats) -> Floats:
        """The summed loss in each part."""
        losses = self.problem.losses(predicted)
        return np.bincount(self.part, losses * self.problem.mass.weight, len(self._parts)).astype(np.float64)

    def _sums(self, held_out: Iterable[Parts]) -> dict[Parts, Floats]:
        """For each set of parts held out, the summed losses by [candidate, part]."""
        sets = list(dict.fromkeys(held_out))

        @lru_cache(1)  # jobs come set by set, and encoding takes up to a third of a linear fit's time
        def encoded(held: Parts, degree: int) -> tuple[Floats, Floats]:
            return self.problem.encoded(self._outside(held), degree)

        def losses(job: tuple[Parts, Candidate]) -> Floats:
            held, candidate = job
            return self._losses(self.problem.predict_from(candidate, *encoded(held, degree_of(candidate))))

        sums = np.array(list(self.pool.map(losses, product(sets, self.candidates))))
        return dict(zip(sets, sums.reshape(len(sets), len(self.candidates), -1), strict=True))

    def _mean(self, sums: Floats, parts: Iterable[int]) -> Floats:
        parts = sorted(parts)
        mean: Floats = (
            sums[..., parts].sum(-1) / np.bincount(self.part, self.problem.mass.weight)[parts].sum()
        )
        return mean


def parts_for(folds: int) -> int:
    """One a fold. Two folds take four, so that the choice within a fold has two to validate on."""
    return folds if folds > 2 else 4


def best(errors: Floats) -> int:
    """The lowest error. A tie goes to the simpler candidate."""
    return int(np.argmax(errors <= errors.min() * (1 + 1e-9)))


def _dealt(problem: Problem, parts: int) -> tuple[Problem, Integers]:
    """Shuffles, then deals class by class. A row that stands for several cases is shared out."""
    random, cases = np.random.default_rng(SEED), problem.mass.cases
    if problem.cluster is not None:
        return problem, _dealt_whole(problem, parts, random)
    order = np.lexsort(
        (random.random(len(cases)), problem.truth if problem.classes else np.zeros(len(cases)))
    )
    part = np.empty(len(cases), np.intp)
    part[order] = np.arange(len(cases)) % parts
    if cases.max() == 1:
        return problem, part
    shares = random.multinomial(cases.astype(np.int64) - 1, np.full(parts, 1 / parts))
    shares[np.arange(len(cases)), part] += 1
    for empty in np.flatnonzero(shares.sum(0) == 0):  # only with a handful of cases
        fullest = shares.sum(0).argmax()
        shares[shares[:, fullest].argmax(), [fullest, empty]] += [-1, 1]
    rows, part = np.nonzero(shares)
    return problem.take(rows, shares[rows, part].astype(np.float64)), part


def _dealt_whole(problem: Problem, parts: int, random: np.random.Generator) -> Integers:
    """Clusters are dealt in the order of their mean outcome, so that the parts are alike in it."""
    cluster = np.unique(np.asarray(problem.cluster), return_inverse=True)[1]
    means = np.bincount(cluster, problem.truth * bool(problem.classes)) / np.bincount(cluster)
    part = np.empty(len(means), np.intp)
    part[np.lexsort((random.random(len(means)), means))] = np.arange(len(means)) % parts
    return part[cluster]
