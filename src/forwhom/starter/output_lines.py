"""The draft's lines for the model's output. A key is guessed only if all readings that are left agree on it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from forwhom.config.schema import MOST_MODELS
from forwhom.errors import listed
from forwhom.starter.entries import Entry, Value, one_of
from forwhom.starter.models import Model
from forwhom.starter.outcome import Verdict
from forwhom.starter.outputs import is_named_as_output
from forwhom.starter.profile import Profile

MEANINGS = {
    "score": "the model's score (higher means positive)",
    "probabilities": "the probability of each class",
    "classes": "the class of each number in the vector, in order",
    "score_is": "what those numbers are",
    "prediction": "the decided class or predicted number",
    "threshold": "the score from which a case counts as positive",
}
COMPARISON = "each model's output. The first is audited, and the rest compared with it"
POSITIVE_IS = Entry(
    "positive_is", "", "`benefit` or `harm`: what a positive decision is for the person", True
)


def output_entries(verdict: Verdict, columns: list[Profile]) -> Iterator[Entry]:
    if not verdict.readings:
        named = [one for one in columns if is_named_as_output(one)]
        guess = f", {one_of(named)}" if named else ". No column looks like it"
        yield Entry(
            "prediction", None, f"{MEANINGS['prediction']}{guess}. A score goes under `score` instead"
        )
        return
    first = verdict.readings[0]
    keys = [model.keys for model in first.models]
    is_agreed = all([model.keys for model in one.models] == keys for one in verdict.readings)
    are_models = all(model.is_evident and model.fit.is_clear for model in first.models)
    # Several columns for each model are too much to fill in by hand.
    is_long = any(len(model.columns) > 1 for model in first.models)
    if is_agreed and are_models and is_long and (by_name := _by_name(first.models)):
        yield Entry("models", by_name, COMPARISON)
    else:
        yield from _agreed_keys(verdict)
        if first.is_output_sure and (by_name := _by_name([*first.models, *first.lesser])):
            yield Entry("models", by_name, f"in place of the output above, {COMPARISON}", True)
    if all(model.task == "binary" for model in first.models):
        yield POSITIVE_IS


def _agreed_keys(verdict: Verdict) -> Iterator[Entry]:
    models = [model for reading in verdict.readings for model in reading.models]
    lead = max((one for one in models if one.output is models[0].output), key=lambda one: len(one.keys))
    main, *further = lead.keys
    has_rivals = any(model.output is not lead.output for model in models)
    is_sure = verdict.readings[0].is_output_sure and not has_rivals
    if (
        is_sure
        and lead.keys[main] is not None
        and all(one.keys.get(main) in (lead.keys[main], None) for one in models)
    ):
        yield Entry(main, lead.keys[main], MEANINGS[main])
    elif main in lead.notes and lead.keys[main] is None and not has_rivals:
        yield Entry(main, None, lead.notes[main])
    else:
        yield Entry(main, None, _choices([lead, *models]))
    for key in further:
        values = [model.keys.get(key) for model in models]
        if None not in values and values.count(values[0]) == len(values):
            yield Entry(key, values[0], MEANINGS[key])
        else:
            named = list(dict.fromkeys(value for value in values if isinstance(value, str)))
            note = MEANINGS[key] + (f", perhaps {listed(named)}" if named else "")
            is_needed = all(key in model.keys for model in models)
            yield Entry(key, None, note if is_needed else f"{note}. Delete the line if it does not apply")
    if list(lead.keys) == ["score"] and not lead.columns[0].is_probability:
        yield Entry("threshold", "", MEANINGS["threshold"], True)


def _choices(models: list[Model]) -> str:
    by_key = defaultdict(list)
    for model in models:
        by_key[next(iter(model.keys))].append(model.columns[0])
    main, *others = by_key
    instead = (f". Or else write `{key}`, {one_of(by_key[key])}" for key in others)
    return f"{MEANINGS[main]}, {one_of(by_key[main])}{''.join(instead)}"


def _by_name(models: list[Model]) -> dict[str, Value]:
    """Empty unless they can be compared as they stand."""
    models = models[:MOST_MODELS]
    if (
        len(models) < 2
        or len({one.task for one in models}) > 1
        or any(None in one.keys.values() for one in models)
    ):
        return {}
    names = list(map(_name, models))
    if len(set(names)) < len(names):
        names = [model.columns[0].header for model in models]
    return {
        name: {key: value for key, value in model.keys.items() if value is not None}
        for name, model in zip(names, models, strict=True)
    }


def _name(model: Model) -> str:
    """`rf` for `rf_prob` and `rf_pred`."""
    header = model.columns[0].header
    shared = frozenset.intersection(*(one.name.subject for one in model.columns))
    words = [word for word in re.findall(r"[^\W_]+", header) if word.casefold() in shared]
    return "_".join(words) if words and len(model.columns) > 1 else header
