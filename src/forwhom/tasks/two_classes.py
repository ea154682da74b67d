"""Reading and tallying a yes-or-no model, with or without true outcomes."""

from typing import Literal

import numpy as np

from forwhom.config.schema import DEFAULT_THRESHOLD, Config, Model
from forwhom.data.classes import class_codes, read_classes, two_classes
from forwhom.data.column import Column
from forwhom.data.rows import Rows
from forwhom.data.survey import Survey, is_outside_probabilities
from forwhom.data.table import Table
from forwhom.errors import AuditError
from forwhom.metrics.probability import probability_means
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, cross_tabulate, select
from forwhom.tallies.scores import NO_SCORES, Distribution, Scores
from forwhom.tallies.tally import NO_CONFUSION, Tally


def read(table: Table, survey: Survey, config: Config) -> list[Rows]:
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


def outcomes_of(rows: Rows) -> Integers:
    """Without a label, every row is tallied as a negative, and only selection is read from the tally."""
    return np.zeros(len(rows), np.int8) if rows.truth is None else rows.truth


def scores_by_outcome(is_positive: Flags, scores: Floats, mass: Mass | None) -> Scores:
    sides = np.flatnonzero(~is_positive), np.flatnonzero(is_positive)
    return Scores(*(Distribution.of(scores[side], select(mass, side)) for side in sides))


def all_scores(rows: Rows) -> list[Scores]:
    if rows.score is None:
        return [NO_SCORES]
    return [scores_by_outcome(outcomes_of(rows).astype(bool), rows.score, rows.mass)]


def tally(rows: Rows) -> Tally:
    truth, confusion, (scores,) = outcomes_of(rows), NO_CONFUSION, all_scores(rows)
    if rows.prediction is None:
        outcomes = cross_tabulate([truth], (2,), rows.mass)
    else:
        confusion = cross_tabulate([truth, rows.prediction], (2, 2), rows.mass)
        outcomes = confusion.sum(1)
    has_losses = rows.model["score_is"] == "probability" and rows.truth is not None
    return Tally(outcomes, confusion, scores, probability_means(scores) if has_losses else {})


def decided_cells(rows: Rows) -> list[Integers]:
    assert rows.prediction is not None
    return [outcomes_of(rows), rows.prediction]
