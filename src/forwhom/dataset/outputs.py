"""Reads each model's output, and the truth beside it."""

from typing import Literal

import numpy as np

from forwhom.columns.column import Column
from forwhom.columns.table import Table
from forwhom.config.schema import DEFAULT_THRESHOLD, Config, Model
from forwhom.dataset.classes import class_codes, many_classes, read_classes, two_classes
from forwhom.dataset.survey import Survey, is_outside_probabilities
from forwhom.errors import AuditError, listed
from forwhom.metrics.rows import Rows
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Floats, Integers
from forwhom.text import folded_value

ROUNDING_PER_CLASS = 0.005


def of_two_classes(table: Table, survey: Survey, config: Config) -> list[Rows]:
    codes: dict[str | None, Integers] = {}
    classes = ("0", "1")
    if survey.classes:
        code_of, classes = two_classes(list(map(read_classes, survey.classes.values())), config.positive)
        codes = {name: class_codes(table[name], code_of) for name in survey.classes}
    all_rows = []
    for name, model in config.audited_models.items():
        score, score_is, threshold, decision = None, None, model.threshold, codes.get(model.prediction)
        if model.score:
            score = table[model.score].numbers()
            score_is = _kind_of_score(table[model.score], model, model.score in survey.ranks)
            if threshold is None and decision is None and score_is == "probability":
                threshold = DEFAULT_THRESHOLD
            if decision is None and threshold is not None:
                decision = (score >= threshold).view(np.int8)
        record = ModelRecord(
            model=name,
            score=model.score,
            prediction=model.prediction,
            score_is=score_is,
            decided_by="prediction" if model.prediction else None if decision is None else "threshold",
            threshold=threshold,
            classes=list(classes),
        )
        all_rows.append(Rows(record, codes.get(config.label), score, decision))
    return all_rows


def _kind_of_score(column: Column, model: Model, goes_outside: bool) -> Literal["probability", "rank"]:
    if model.score_is == "probability" and goes_outside:
        column.refuse(
            is_outside_probabilities(column.numbers()),
            "is outside 0..1, but `score_is` says probability. Rescale it, or write `rank`.",
        )
    if model.score_is == "rank" or goes_outside:
        return "rank"
    if model.threshold is not None and not 0 <= model.threshold <= 1:
        raise AuditError(
            f"`threshold` is {model.threshold:g}, but {column.place} holds probabilities. "
            "Give a threshold from 0 to 1, or add `score_is: rank`."
        )
    return "probability"


def of_many_classes(table: Table, survey: Survey, config: Config) -> list[Rows]:
    models = config.audited_models
    stated = next((list(model.probabilities) for model in models.values() if model.probabilities), None)
    code_of, names = many_classes(list(map(read_classes, survey.classes.values())), stated)
    codes: dict[str | None, Integers] = {name: class_codes(table[name], code_of) for name in survey.classes}
    uniforms = table.uniforms() if stated else None
    all_rows = []
    for name, model in models.items():
        score = _probabilities(table, model.probabilities, names) if model.probabilities else None
        record = ModelRecord(
            model=name,
            score=None,
            prediction=model.prediction,
            score_is=None if score is None else "probability",
            decided_by="prediction" if model.prediction else "likeliest",
            threshold=None,
            classes=names,
        )
        decision = (
            codes[model.prediction] if model.prediction or score is None else score.argmax(1).astype(np.int16)
        )
        all_rows.append(Rows(record, codes[config.label], score, decision, uniforms=uniforms))
    return all_rows


def _probabilities(table: Table, columns: dict[str, str], classes: list[str]) -> Floats:
    by_class = {folded_value(name): table[column] for name, column in columns.items()}
    if by_class.keys() != set(map(folded_value, classes)):
        raise AuditError(
            f"Every model's `probabilities` must name the classes {listed(classes)}, not {listed(columns)}."
        )
    matrix = np.empty((len(table), len(classes)))
    for code, name in enumerate(classes):
        column = by_class[folded_value(name)]
        matrix[:, code] = values = column.numbers()
        column.refuse(
            is_outside_probabilities(values),
            "is outside 0..1. `probabilities` needs probabilities, not scores.",
        )
    totals = matrix.sum(1)
    if (faulty := np.abs(totals - 1) > min(ROUNDING_PER_CLASS * len(classes), 0.1) + 1e-6).any():
        row = int(faulty.argmax())
        column.refuse_row(
            row,
            f"brings the row's probabilities to {totals[row]:.3g}, not 1. "
            "Name each class's column under `probabilities`.",
        )
    return matrix


def of_numbers(table: Table, survey: Survey, config: Config) -> list[Rows]:
    truth = table[config.label or ""].numbers()
    return [
        Rows(
            ModelRecord(
                model=name,
                score=None,
                prediction=model.prediction,
                score_is=None,
                decided_by="prediction",
                threshold=None,
                classes=[],
            ),
            truth,
            prediction=table[model.prediction or ""].numbers(),
        )
        for name, model in config.audited_models.items()
    ]
