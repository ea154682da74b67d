"""Which rows the model learns from, which are audited, and the columns that its predictions become."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from forwhom.columns.column import Column
from forwhom.columns.table import Table
from forwhom.config.fit import Estimator, Fit
from forwhom.config.model import Model
from forwhom.config.schema import Config
from forwhom.dataset.classes import MISSING, class_codes, many_classes, read_classes, two_classes
from forwhom.dataset.clusters import candidates, cluster_hashes, spread_by_cluster, widest
from forwhom.dataset.rows import read_mass
from forwhom.dataset.selection import MOST_SAMPLED, in_training, sampled, trains_the_fit
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError, quoted
from forwhom.execution.chunks import Chunks, Whole
from forwhom.fitting.choice import choose
from forwhom.fitting.features import read_feature, widest_encoding
from forwhom.fitting.problem import Problem, degree_of
from forwhom.fitting.validation import parts_for
from forwhom.progress import stage
from forwhom.results.records import Tables
from forwhom.tallies.mass import Flags, Floats, Mass
from forwhom.text import folded

MOST_COLUMNS = 2000
MOST_CELLS = 10**8


def fitted(
    task: str,
    config: Config,
    fit: Fit,
    chunks: Chunks[Table],
    source: str,
    barred: Callable[[Table], Flags] | None,
    most: int = MOST_SAMPLED,
) -> tuple[Config, Chunks[Table], Tables]:
    stage("Fitting the model")
    assert config.label is not None
    if folded(config.label) in map(folded, fit.features):
        raise AuditError(f"`fit.features` holds {quoted(config.label)}, which is the `label`. Remove it.")
    for key in ("threshold", "score_is") if task != "binary" else ():
        if getattr(config, key) is not None:
            raise AuditError(f"`{key}` applies to a binary model, and this one is {task}. Remove it.")
    table = sampled(
        chunks, config, lambda table: list(_roles(config, fit, table)[: 2 if fit.train else 1]), most
    )
    learns, audited = _roles(config, fit, table)
    _check_roles(config, fit, table, learns, source)
    used = learns | audited
    left_out = Counter(table.left_out) + Counter(
        where=int((~used).sum()), training=int((~audited & used).sum())
    )
    table, learns, audited = table.keep(used), learns[used], audited[used]

    truth, classes = _outcomes(task, table[config.label], config.positive)
    mass, unweighable = read_mass(table, config)
    cluster = _cluster(config, table, truth, mass)
    codes = set(map(folded, fit.categorical))
    problem = Problem(
        _estimator(fit, classes),
        [read_feature(table[name], folded(name) in codes) for name in fit.features],
        truth,
        len(classes),
        mass or Mass.of(np.ones(len(table))),
        None if cluster is None else np.unique(cluster_hashes(table, cluster)[0], return_inverse=True)[1],
    )
    learns &= ~np.any([truth == MISSING if classes else np.isnan(truth), *unweighable.values()], axis=0)
    if barred:
        learns &= ~barred(table)
    _check_rows(problem, learns, config, fit, table)
    degree = max(map(degree_of, fit.candidates(problem.estimator)))
    width = widest_encoding(problem.features, degree)
    if chunks.is_large and width <= MOST_COLUMNS and width * len(table) > MOST_CELLS:
        return fitted(task, config, fit, chunks, source, barred, min(MOST_CELLS // width // 3, most // 2))
    _check_size(width, len(table), degree)
    predicted, tables = choose(problem, learns, fit)
    # A filler, so that a row without a prediction can be left out for its true fault, such as no weight.
    predicted[np.isnan(predicted[:, 0])] = 1 / predicted.shape[1]

    table = replace(table.keep(audited), left_out=left_out)
    keys, columns = _output(task, config, problem.estimator, classes, predicted[audited], table)
    config = config.model_copy(
        update={"models": {problem.estimator: Model(**keys)}, "where": {}, "cluster": cluster or False}
    ).with_identifiers([])
    return config, Whole(replace(table, columns={**table.columns, **columns})), tables


def _cluster(config: Config, table: Table, truth: NDArray[Any], mass: Mass | None) -> str | None:
    """There are no predictions yet, so of several it is the one whose rows are most alike in outcome."""
    found, _ = candidates(Whole(table), config)
    return (
        widest({one.column: spread_by_cluster(one.codes(table), one, [truth], mass) for one in found})
        if found
        else None
    )


def _roles(config: Config, fit: Fit, table: Table) -> tuple[Flags, Flags]:
    """The rows to learn from, and those that need a prediction."""
    predicted = table.matches(config.where) | in_training(table, config)
    if not fit.train:
        return predicted.copy(), predicted
    learns = trains_the_fit(config, table)
    return learns, predicted & ~learns


def _check_roles(config: Config, fit: Fit, table: Table, learns: Flags, source: str) -> None:
    if fit.train and not (table.matches(config.where) & ~learns).any():
        raise AuditError(
            f"`fit.train` leaves no row of {source} to audit. Narrow it, or remove it to audit every row "
            "by nested cross-validation."
        )
    if fit.train and (in_training(table, config) & learns).any():
        raise AuditError(
            "`recalibrate.train` and `fit.train` share rows, and a model is too sure of the rows that it "
            "learnt from. Give `recalibrate` other rows, or write `recalibrate: true`."
        )


def _outcomes(task: str, label: Column, positive: str | None) -> tuple[NDArray[Any], list[str]]:
    """Numbers and no classes, or else codes and the classes that they stand for."""
    if task == "regression":
        return label.numbers(), []
    found = [read_classes(Vocabulary.of(label))]
    code_of, names = two_classes(found, positive) if task == "binary" else many_classes(found, None)
    return class_codes(label, code_of), list(names)


def _estimator(fit: Fit, classes: list[str]) -> Estimator:
    linear: Estimator = "logistic" if classes else "ridge"
    if fit.estimator in ("logistic", "ridge") and fit.estimator != linear:
        raise AuditError(
            f"`fit.estimator` is {quoted(fit.estimator)}, which cannot predict "
            f"{'classes' if classes else 'numbers'}. Write `{linear}`, or correct `task`."
        )
    return fit.estimator or linear


def _check_rows(problem: Problem, learns: Flags, config: Config, fit: Fit, table: Table) -> None:
    cases, needed = problem.mass.cases[learns].sum(), max(2 * fit.folds, config.min_group_size)
    if cases < needed:
        raise AuditError(
            f"`fit` has {cases:,.0f} cases with a label to learn from, and needs {needed:,}: two for each of "
            f"`fit.folds`, and at least `min_group_size`. Give it more rows, or lower those."
        )
    clusters = 0 if problem.cluster is None else len(np.unique(problem.cluster[learns]))
    parts = parts_for(fit.folds)
    if clusters and clusters < parts:
        raise AuditError(
            f"`fit` has {clusters} clusters to learn from, and needs {parts} to keep each in one fold. "
            "Lower `fit.folds` to at least 3, or name another `cluster`."
        )
    assert config.label is not None
    if problem.truth[learns].min() == problem.truth[learns].max():
        problem_text = "is the outcome of every row that `fit` learns from. Check `fit.train` and `where`."
        table[config.label].refuse(learns, problem_text)
    if config.count is not None and not fit.train and problem.cluster is None:
        table[config.count].refuse(
            learns & (problem.mass.cases > 1),
            "cases cannot share one prediction, since nested cross-validation puts them in different folds. "
            "Add `fit.train`, or write one row for each case.",
        )


def _check_size(width: int, rows: int, degree: int) -> None:
    if width > MOST_COLUMNS or width * rows > MOST_CELLS:
        raise AuditError(
            f"`fit.features`{f' at degree {degree}' if degree > 1 else ''} would become {width:,} columns, "
            f"and the limit for {rows:,} rows is {min(MOST_COLUMNS, MOST_CELLS // rows):,}. "
            f"Use {'a lower degree, ' if degree > 1 else ''}fewer features or fewer rows."
        )


def _output(
    task: str, config: Config, estimator: str, classes: list[str], predicted: Floats, table: Table
) -> tuple[dict[str, Any], dict[str, Column]]:
    columns: dict[str, Column] = {}

    def added(name: str, values: Floats) -> str:
        while name in table.columns:
            name += "′"
        columns[name] = Column(name, pa.chunked_array([values]), "the fitted model")
        return name

    if task == "binary":
        score = added(f"{estimator} probability", predicted[:, 1])
        return {"score": score, "score_is": config.score_is, "threshold": config.threshold}, columns
    if not classes:
        return {"prediction": added(f"{estimator} prediction", predicted[:, 0])}, columns
    names = [
        added(f"probability of {name}", values) for name, values in zip(classes, predicted.T, strict=True)
    ]
    return {"probabilities": dict(zip(classes, names, strict=True))}, columns
