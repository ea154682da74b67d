"""The draft's lines. A key is guessed only if every reading of the file that is left agrees on it."""

import re
from collections.abc import Iterator

import numpy as np

from forwhom.columns.table import Table
from forwhom.config.schema import MOST_MODELS
from forwhom.errors import listed, quoted
from forwhom.starter import design
from forwhom.starter.entries import Entry, Value, headers
from forwhom.starter.groups import group_entry
from forwhom.starter.models import Model
from forwhom.starter.outputs import is_named_as_output
from forwhom.starter.profile import Profile, profiles
from forwhom.starter.readings import Contest, Reading, contest
from forwhom.starter.relations import correlation

MEANINGS = {
    "score": "the model's score (higher means positive)",
    "probabilities": "the probability of each class",
    "classes": "the class of each number in the vector, in order",
    "score_is": "what those numbers are",
    "prediction": "the decided class",
    "threshold": "the score from which a case counts as positive",
}
TASKS = {"multiclass": "the outcome has more than two classes", "regression": "the outcome is a quantity"}
POSITIVE_IS = Entry(
    "positive_is", "", "`benefit` or `harm`: what a positive decision is for the person", True
)


def guess_entries(table: Table) -> list[Entry]:
    columns = profiles(table)
    if split := design.split_of(columns):
        # On the rows that it was fitted on, a model may be so good that the outcome looks like its decision.
        columns = [
            one
            for one in profiles(design.rows_with(table, split[0].header, split[1]))
            if one.header != split[0].header
        ]
    folds, weights, runs = design.folds(columns), design.weights(columns), design.stacked_runs(columns)
    free = [one for one in columns if one not in (*folds, runs) and not one.is_identifier and not one.is_date]
    counts = design.counts(free)
    is_outcome = any(
        weight.name.shares_subject(one.name) for weight in weights for one in free if is_named_as_output(one)
    )
    weights = [] if is_outcome else weights
    free = [one for one in free if one not in (*weights, *counts)]
    found = contest(free)
    entries = [*_label_entries(found, free), *_output_entries(found, free)]
    return [
        *entries,
        group_entry(free, found.readings),
        *design.where_entries(split, runs),
        *(Entry("fold", one.header, "the cross-validation fold") for one in folds[:1]),
        *(Entry("count", one.header, "how many cases a row stands for") for one in counts[:1]),
        *(Entry("weight", one.header, "if these are sampling weights", True) for one in weights[:1]),
    ]


def _label_entries(found: Contest, columns: list[Profile]) -> Iterator[Entry]:
    labels = [reading.label for reading in found.readings if reading.label]
    tasks = {model.task for reading in found.readings for model in reading.models}
    if len(tasks) != 1 or None in tasks:
        choices = "`multiclass` if the numbers are classes, or `regression` if they are quantities"
        is_either = tasks and "binary" not in tasks
        yield Entry("task", None, choices if is_either else "`binary`, `multiclass` or `regression`")
    elif (task := tasks.pop()) in TASKS:
        yield Entry("task", task, TASKS[task or ""])
    is_binary = all(model.task == "binary" for reading in found.readings for model in reading.models)
    unused = [
        one for one in columns if not any(one in model.columns for r in found.readings for model in r.models)
    ]
    named = [one for one in unused if one.name.says("truth", "label") and not is_named_as_output(one)]
    deletion = ". If the file has none, delete the line: only selection is audited" if is_binary else ""
    if found.is_settled:
        yield Entry("label", labels[0].header, "the true outcome")
    elif labels or named:
        note = f"the true outcome, {_one_of(labels or named)}"
        if found.readings and found.readings[0].is_decision:
            note += f". {quoted(labels[0].header)} follows from the output: the model's decision, unless it is perfect"
        yield Entry("label", None, note + deletion)
    elif (
        found.readings
        and not any(
            one.class_count > 1
            and not one.name.says("person")
            or one.is_quantity
            and not one.name.says("person")
            for one in unused
        )
        and _is_for_selection(found.readings[0])
    ):
        yield Entry(
            "label", "", "the true outcome. No column looks like it, so only selection is audited", True
        )
    else:
        yield Entry("label", None, f"the true outcome. No column looks like it{deletion}")
    if found.readings and is_binary:
        yield from _positive_entry(found)


def _is_for_selection(reading: Reading) -> bool:
    """A lone column of numbers may as well be a regression's."""
    return all(
        model.decision or model.columns[0].is_probability or model.columns[0].name.says("score", "logit")
        for model in reading.models
    )


def _positive_entry(found: Contest) -> Iterator[Entry]:
    """It is never guessed: it is the user's to say, and a score that runs the wrong way would hide behind it."""
    reading = found.readings[0]
    model = reading.models[0]
    classes = reading.label or model.decision
    if classes is None:
        return
    is_scored = model.keys.get("score") and model.keys.get("score_is") != "confidence"
    score = model.columns[0].numbers if is_scored else None
    rise = (
        correlation(np.where(classes.codes < 0, np.nan, classes.codes), score) if score is not None else None
    )
    is_reversed = all(one.fit.is_clear and one.fit.strength < 0 for one in reading.models) or (
        model.decision is classes and rise is not None and rise.strength < 0
    )
    if classes.are_plain_answers and not (
        is_reversed and is_scored and (found.is_settled or reading.label is None)
    ):
        return
    note = f"the positive class, one of {listed(classes.levels.values())}"
    if rise and rise.is_clear:
        higher = next(
            classes.levels[one] for one, code in classes.classes.items() if code == (rise.strength > 0)
        )
        note += f". {quoted(model.columns[0].header)} is higher for {quoted(higher)}"
    if len({frozenset(one.label.levels) for one in found.readings if one.label}) > 1:
        note += ". Delete the line if `label` holds 0 and 1, or yes and no"
    yield Entry("positive", None, note)


def _output_entries(found: Contest, columns: list[Profile]) -> Iterator[Entry]:
    if not found.readings:
        named = [one for one in columns if is_named_as_output(one)]
        guess = f", {_one_of(named)}" if named else ". No column looks like it"
        yield Entry(
            "prediction", None, f"the decided class or predicted number{guess}. A score goes under `score`"
        )
        return
    first = found.readings[0]
    several = [*first.models, *first.lesser][:MOST_MODELS]
    by_name: dict[str, Value] = {_model_name(model): _filled(model) for model in several}
    can_compare = len(by_name) == len(several) > 1 and not any(
        None in model.keys.values() for model in several
    )
    comparison = "each model's output. The first is audited, and the rest compared with it"
    are_same = all(
        [model.keys for model in one.models] == [model.keys for model in first.models]
        for one in found.readings
    )
    is_simple = all(
        model.keys.keys() == first.models[0].keys.keys()
        and len(model.keys) == 1
        and not isinstance(next(iter(model.keys.values())), dict)
        for model in first.models
    )
    if (
        can_compare
        and len(first.models) > 1
        and are_same
        and not is_simple
        and all(one.output.is_evident for one in first.models)
    ):
        yield Entry(
            "models", {_model_name(model): _filled(model) for model in first.models[:MOST_MODELS]}, comparison
        )
    else:
        yield from _keys_of(found)
        if can_compare and (first.is_output_sure or all(one.fit.is_on_scale for one in several)):
            yield Entry("models", by_name, f"in place of the output above: {comparison}", True)
    if all(model.task == "binary" for model in first.models):
        yield POSITIVE_IS


def _keys_of(found: Contest) -> Iterator[Entry]:
    first = found.readings[0]
    models = [model for reading in found.readings for model in reading.models]
    labels = [reading.label for reading in found.readings]
    lead = first.models[0]
    for position, (key, value) in enumerate(lead.keys.items()):
        meaning = (
            "the predicted number" if lead.task == "regression" and key == "prediction" else MEANINGS[key]
        )
        having = [model for model in models if key in model.keys]
        values = [model.keys[key] for model in having]
        elsewhere = [model for model in models if key not in model.keys and model.output is not lead.output]
        is_sure = first.is_output_sure and not (position == 0 and elsewhere)
        if (
            value is not None
            and values.count(value) == len(values)
            and (is_sure or position)
            and not (key == "prediction" and position and lead.decision in labels)
            and not (position and elsewhere)
        ):
            yield Entry(key, value, meaning)
        elif key in lead.notes and value is None:
            named = (
                ""
                if len(lead.output.columns) > 1
                else f"{meaning}, perhaps {quoted(lead.columns[0].header)}: "
            )
            yield Entry(key, None, named + lead.notes[key])
        else:
            choices = list(dict.fromkeys(one for one in values if isinstance(one, str)))
            note = meaning + (
                f", {'one of' if len(choices) > 1 else 'perhaps'} {listed(choices)}" if choices else ""
            )
            if position == 0 and elsewhere:
                other = next(iter(elsewhere[0].keys))
                note += f". Or else write `{other}`, {_one_of([one.columns[0] for one in elsewhere if other in one.keys])}"
            yield Entry(
                key,
                None,
                note + (". Delete the line if there is none" if position and key != "classes" else ""),
            )
    is_rank = "score" in lead.keys and not lead.columns[0].is_probability and "score_is" not in lead.keys
    if is_rank and lead.keys.keys().isdisjoint({"prediction", "threshold"}):
        yield Entry("threshold", "", MEANINGS["threshold"], True)


def _one_of(columns: list[Profile]) -> str:
    return f"{'one of' if len(set(columns)) > 1 else 'perhaps'} {headers(columns)}"


def _filled(model: Model) -> dict[str, Value]:
    return {key: value for key, value in model.keys.items() if value is not None}


def _model_name(model: Model) -> str:
    column = model.columns[0]
    shared = frozenset.intersection(*(one.name.subject for one in model.columns))
    words = [word for word in re.findall(r"[^\W_]+", column.header) if word.casefold() in shared]
    return "_".join(words) if words and len(model.columns) > 1 else column.header
