"""Chooses among the candidates, predicts the audited rows, and records how the choice was made."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from forwhom.config.fit import Candidate, Fit
from forwhom.fitting.problem import Problem
from forwhom.fitting.validation import Errors, Validation, best
from forwhom.inference.means import standard_error
from forwhom.results.diagnosis import CandidateRecord, FeatureRecord, FitRecord
from forwhom.results.records import Tables
from forwhom.tallies.mass import Flags, Floats
from forwhom.tallies.moments import Moments
from forwhom.threads import THREADS

NEGLIGIBLE = 0.01
NOTABLE = 0.1


def choose(problem: Problem, trains: Flags, fit: Fit) -> tuple[Floats, Tables]:
    """Each row's prediction. Without `train`, a row that could not be learnt from gets none."""
    candidates, training = fit.candidates(problem.estimator), problem.take(trains)
    # One thread a fit keeps sums in one order, and so results the same whatever the number of cores.
    with (
        warnings.catch_warnings(record=True) as caught,
        threadpool_limits(1),
        ThreadPoolExecutor(THREADS, initializer=threadpool_limits, initargs=(1, "openmp")) as pool,
    ):
        warnings.simplefilter("always", ConvergenceWarning)
        validation = Validation.of(training, candidates, fit.folds, pool)
        errors = validation.errors()
        chosen, agreeing = best(errors.validation.mean(1)), None
        halved = validation.halved_errors(candidates[chosen])
        if fit.train:
            predicted = problem.predict(candidates[chosen], trains.astype(np.float64))
        else:
            choices = validation.nested_choices()
            agreeing = choices.count(chosen)
            predicted = np.full((len(trains), problem.classes or 1), np.nan)
            predicted[trains] = validation.held_out_predictions(choices)
    cases = training.mass.cases
    record = FitRecord(
        estimator=problem.estimator,
        metric="brier" if problem.classes else "mse",
        folds=fit.folds,
        cases=round(cases.sum()),
        audited_on="rest" if fit.train else "folds",
        agreeing_folds=agreeing,
        converged=not any(issubclass(warning.category, ConvergenceWarning) for warning in caught),
        baseline_error=training.baseline_error(),
        half_error=float(halved.mean()),
        more_cases_help=_more_cases_help(halved, errors.validation[chosen]),
        noise_floor=training.noise_floor(),
    )
    features = [
        FeatureRecord(column=one.name, categories=one.categories, missing=round(cases[one.missing].sum()))
        for one in training.features
    ]
    tried = [_candidate(candidate, errors, position, chosen) for position, candidate in enumerate(candidates)]
    return predicted, Tables(fit=[record], fit_candidates=tried, fit_features=features)


def _is_worse(errors: Floats, others: Floats, standard_errors: float) -> bool:
    """Fold by fold, since a hard fold is hard for both. Folds overlap, so this is no exact test."""
    excess = Moments.of_all(errors - others)
    return bool(excess.mean[0] > max(standard_errors * standard_error(excess)[0], NEGLIGIBLE * others.mean()))


def _more_cases_help(halved: Floats, whole: Floats) -> Literal["likely", "unclear", "unlikely"]:
    if _is_worse(halved, whole, 2):
        return "likely"
    return "unclear" if halved.mean() > whole.mean() * (1 + NOTABLE) else "unlikely"


def _candidate(settings: Candidate, errors: Errors, position: int, chosen: int) -> CandidateRecord:
    training, validation = errors.training.mean(1), errors.validation.mean(1)
    verdict: Literal["chosen", "close", "underfits", "overfits"] = "chosen" if position == chosen else "close"
    if _is_worse(errors.validation[position], errors.validation[chosen], 1):
        # Its excess is partly a worse fit in training, and partly a wider gap. The larger part names it.
        worse_fit, excess = training[position] - training[chosen], validation[position] - validation[chosen]
        verdict = "underfits" if worse_fit > excess / 2 else "overfits"
    return CandidateRecord(
        settings=settings,
        training_error=float(training[position]),
        validation_error=float(validation[position]),
        se=float(standard_error(Moments.of_all(errors.validation[position]))[0]),
        verdict=verdict,
    )
