"""Reads each model's output, and the truth beside it."""

import numpy as np

from forwhom.columns.table import Table
from forwhom.config.model import DEFAULT_THRESHOLD, Model
from forwhom.config.schema import Config
from forwhom.dataset import probabilities, totals
from forwhom.dataset.classes import (
    MISSING_MARKS,
    Classes,
    answer_codes,
    by_position,
    class_codes,
    many_classes,
    not_in_vectors,
    read_classes,
    two_classes,
)
from forwhom.dataset.survey import Survey
from forwhom.errors import AuditError, listed, quoted
from forwhom.metrics.rows import LabelRows, Rows
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Floats, Integers
from forwhom.text import folded_value


def stated_classes(model: Model, config: Config) -> list[str]:
    """Those that the model gives a probability each, in its own order."""
    if not model.vector:
        return list(model.class_columns)
    count, names = max(config.widths[model.vector], 2), model.classes or config.classes
    if names and len(names) != count:
        raise AuditError(
            f"`classes` names {len(names):,} classes, but the vectors in {quoted(model.vector)} are for {count:,}. "
            "Name each once, in the vectors' order."
        )
    return names or list(map(str, range(count)))


def _found_classes(survey: Survey, config: Config) -> tuple[list[Classes], dict[str, str]]:
    """Of the label and then of each model's decisions, and the class that each number among them stands for."""
    models = config.audited_models.values()
    decided = [
        read_classes(one, MISSING_MARKS) for name, one in survey.classes.items() if name != config.label
    ]
    given = {name for one in decided for name in one.spellings}
    given |= {folded_value(name) for model in models for name in stated_classes(model, config)}
    found = [read_classes(survey.classes[config.label], given), *decided] if config.label else decided
    orders = {tuple(stated_classes(model, config)) for model in models if model.vector}
    return by_position(found, list(*orders)) if len(orders) == 1 else (found, {})


def _two_classes(survey: Survey, config: Config) -> tuple[dict[str, int], tuple[str, str]]:
    (columns, numbered), positive = _found_classes(survey, config), config.positive
    for model in (model for model in config.audited_models.values() if model.vector):
        stated = stated_classes(model, config)
        own = Classes("classes", "`classes`", {folded_value(name): name for name in stated})
        for one in columns:
            unknown = [name for key, name in one.spellings.items() if key not in own.spellings]
            if unknown and not (one.are_plain_answers and own.are_plain_answers):
                raise not_in_vectors(one.place, unknown, stated)
        columns = [*columns, own]
    if numbered and (positive or not columns[-1].are_plain_answers):
        positive = numbered.get(folded_value(positive or "1"), positive)
    if not columns:
        return {}, ("0", "1")
    code_of, classes = two_classes(columns, positive)
    return code_of | {number: code_of[name] for number, name in numbered.items()}, classes


def of_two_classes(table: Table, survey: Survey, config: Config) -> list[Rows]:
    code_of, classes = _two_classes(survey, config)
    codes: dict[str | None, Integers] = {name: class_codes(table[name], code_of) for name in survey.classes}
    if config.selected:
        codes[config.selected] = totals.decisions(table, config.selected)
    all_rows = []
    for name, model in config.audited_models.items():
        decided_in = model.prediction or config.selected
        record = ModelRecord(
            model=name,
            score=model.score or model.vector,
            prediction=decided_in,
            score_is="probability" if model.score or model.vector else None,
            decided_by="prediction" if decided_in else None,
            threshold=model.fixed_threshold,
            classes=list(classes),
        )
        score, decision = None, codes.get(decided_in)
        if model.vector:
            sides = [code_of[folded_value(one)] for one in stated_classes(model, config)]
            score = probabilities.of_classes(table, model, config)
            score = np.where(np.isnan(score).any(1), np.nan, score[:, sides.index(max(sides))])
            record["read_from"] = "vector"
        elif model.score:
            score = _score(table, survey, model, record, code_of, decision)
        if record["score_is"] == "probability":
            _check_threshold(table[record["score"] or ""].place, model)
            if model.threshold is None and decision is None:
                record["threshold"] = DEFAULT_THRESHOLD
        if score is not None and decision is None and record["threshold"] is not None:
            decision, record["decided_by"] = (score >= record["threshold"]).view(np.int8), "threshold"
        all_rows.append(Rows(record, codes.get(config.label), score, decision))
    return all_rows


def _score(
    table: Table,
    survey: Survey,
    model: Model,
    record: ModelRecord,
    code_of: dict[str, int],
    decision: Integers | None,
) -> Floats:
    """It notes in the record what kind of score this proved to be."""
    assert model.score
    column, span = table[model.score], survey.scores[model.score]
    if model.score_is == "rank" or not (model.score_is or span.holds_probabilities):
        record["score_is"] = "rank"
        if model.score_is is None:
            record["outside"] = span.outside
        return column.numbers()
    if model.score_is in ("logit", "confidence"):
        record["read_from"] = model.score_is
    if model.prediction and not model.score_is and span.low >= 0.5:
        spans = survey.by_decision[record["model"]].items()
        sides = ([one for name, one in spans if code_of.get(name) == code] for code in (0, 1))
        probabilities.refuse_confidence(
            column, model.prediction, *(sum(side, probabilities.Span()) for side in sides)
        )
    return probabilities.of_score(column, model, span, decision)


def _check_threshold(place: str, model: Model) -> None:
    if (threshold := model.fixed_threshold) is None:
        return
    if model.score_is == "logit" and not 0 < threshold < 1:
        raise AuditError(
            f"`threshold` is {threshold:g}, but with `score_is: logit` it is a probability. "
            "Give one between 0 and 1: a logit of 0 is 0.5."
        )
    if not 0 <= threshold <= 1:
        raise AuditError(
            f"`threshold` is {threshold:g}, but {place} holds probabilities. "
            f"Give a threshold from 0 to 1{'' if model.labels else ', or add `score_is: rank`'}."
        )


def of_many_classes(table: Table, survey: Survey, config: Config) -> list[Rows]:
    models = config.audited_models
    first = next((model for model in models.values() if model.probabilities), None)
    columns, numbered = _found_classes(survey, config)
    code_of, names = many_classes(
        columns, stated_classes(first, config) if first else None, bool(first and first.vector)
    )
    code_of |= {number: code_of[name] for number, name in numbered.items() if name in code_of}
    codes: dict[str | None, Integers] = {name: class_codes(table[name], code_of) for name in survey.classes}
    if max(config.top_k, default=0) >= len(names):
        raise AuditError(
            f"`top_k` asks for {max(config.top_k)} of {len(names)} classes, and so is always right. Ask for fewer."
        )
    uniforms = table.uniforms() if first else None
    all_rows = []
    for name, model in models.items():
        score = _in_order(table, model, config, names) if model.probabilities else None
        record = ModelRecord(
            model=name,
            score=None,
            prediction=model.prediction,
            score_is=None if score is None else "probability",
            decided_by="prediction" if model.prediction else "likeliest",
            threshold=None,
            classes=names,
        )
        if config.top_k and score is not None:
            record["top_k"] = sorted(set(config.top_k))
        decision = (
            codes[model.prediction] if model.prediction or score is None else score.argmax(1).astype(np.int16)
        )
        all_rows.append(Rows(record, codes[config.label], score, decision, uniforms=uniforms))
    return all_rows


def _in_order(table: Table, model: Model, config: Config, classes: list[str]) -> Floats:
    stated = stated_classes(model, config)
    place_of = {folded_value(name): place for place, name in enumerate(stated)}
    if len(stated) != len(classes) or place_of.keys() != set(map(folded_value, classes)):
        raise AuditError(
            f"Every model's `probabilities` must name the classes {listed(classes)}, not {listed(stated)}."
        )
    matrix = probabilities.of_classes(table, model, config)
    return matrix if stated == classes else matrix[:, [place_of[folded_value(name)] for name in classes]]


def of_labels(table: Table, survey: Survey, config: Config) -> list[Rows]:
    names = config.outcome_columns
    truth = np.column_stack([answer_codes(table[name], survey.classes[name], "labels") for name in names])
    all_rows, uniforms = list[Rows](), table.uniforms()
    for name, model in config.audited_models.items():
        assert model.labels
        columns = {label: model.labels[label] for label in names}
        _check_threshold(table[columns[names[0]]].place, model)
        if model.score_is == "logit" and not any(survey.scores[one].outside for one in columns.values()):
            raise AuditError(
                "`score_is` says logit, but every score under `labels` lies within 0..1. Remove it."
            )
        for column in columns.values() if model.score_is != "logit" else ():
            table[column].refuse(
                probabilities.is_outside(table[column].numbers()),
                "is outside 0..1. `labels` needs probabilities: for logits, add `score_is: logit`.",
            )
        score = np.column_stack(
            [probabilities.of_score(table[one], model, survey.scores[one], None) for one in columns.values()]
        )
        threshold = DEFAULT_THRESHOLD if model.fixed_threshold is None else model.fixed_threshold
        record = ModelRecord(
            model=name,
            score=None,
            prediction=None,
            score_is="probability",
            decided_by="threshold",
            threshold=threshold,
            classes=names,
            labels=columns,
        )
        if model.score_is == "logit":
            record["read_from"] = "logit"
        all_rows.append(
            LabelRows(record, truth, score, (score >= threshold).view(np.int8), uniforms=uniforms)
        )
    return all_rows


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
