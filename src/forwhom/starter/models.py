"""An output read as a model of one column: the config keys that say so, and how well that fits."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from forwhom.starter.class_order import class_order, codes_in
from forwhom.starter.entries import Value
from forwhom.starter.outputs import Output, PerClass, Single, is_named_as_output
from forwhom.starter.profile import ROUNDING, Profile
from forwhom.starter.relations import (
    Fit,
    agreement,
    bands,
    correlation,
    could_be_confidence,
    in_codes_of,
    is_cut_at,
    number_fit,
    probability_fit,
)
from forwhom.tallies.mass import Floats, Integers
from forwhom.text import folded_value

TaskName = Literal["binary", "multiclass", "regression"]
FEWEST_ROWS_TO_DOUBT = 20
NEARLY_A_CUT = 0.5
MOST_GRADES = 20


@dataclass(frozen=True, eq=False)
class Model:
    task: TaskName | None
    """None where whole numbers could be classes or quantities."""
    keys: dict[str, Value | None]
    output: Output
    fit: Fit
    decision: Profile | None = None
    notes: dict[str, str] = field(default_factory=dict)
    """Why a key is blank."""
    is_reversible: bool = False
    """Whether the values would fit as well with the outcome and the prediction swapped."""

    @property
    def columns(self) -> list[Profile]:
        return [*self.output.columns, *filter(None, [self.decision])]


def as_model(label: Profile | None, output: Output, others: list[Profile]) -> Model | None:
    """None if it cannot be a prediction of that column. `others` may hold its decisions."""
    if label in output.columns:
        return None
    is_binary = label is None or label.class_count in (1, 2)
    if isinstance(output, PerClass):
        return (
            _of_two_columns(label, output, others) if is_binary else _of_many_classes(label, output, others)
        )
    column = output.column
    if is_binary:
        return _of_score(label, output, others) if column.is_quantity else _of_decision(label, output)
    assert label
    if label.numbers is not None and column.numbers is not None and not (label.levels and column.levels):
        return _of_number(label, output)
    return _of_classes(label, output)


def _of_decision(label: Profile | None, output: Single) -> Model | None:
    column, fit = output.column, Fit()
    if column.class_count not in (1, 2):
        return None
    if label:
        codes = in_codes_of(label, column)
        if codes is None or not _are_same_two(label, column):
            return None
        fit = agreement(label.codes, codes)
    return Model("binary", {"prediction": column.header}, output, fit, column, is_reversible=True)


def _are_same_two(label: Profile | None, decision: Profile) -> bool:
    if label is None or (label.are_plain_answers and decision.are_plain_answers):
        return decision.class_count in (1, 2)
    return bool(decision.levels) and len(label.levels | decision.levels) <= 2


def _of_score(label: Profile | None, output: Single, others: list[Profile]) -> Model:
    column, score = output.column, output.column.numbers
    assert score is not None
    alike = [one for one in others if one is not label and _are_same_two(label, one)]
    cuts = [one for one in output.decisions if one is not label]
    if not cuts and (model := _of_confidence(label, output, alike)):
        return model
    keys: dict[str, Value | None] = {"score": column.header}
    is_logit = not column.is_probability and column.name.says("logit")
    if is_logit:
        keys["score_is"] = "logit"
    fit = _score_fit(label, expit(score) if is_logit else score, is_logit or column.is_probability)
    model = _with_decision(Model("binary", keys, output, fit), label, score, cuts, alike)
    is_high = (
        column.is_probability and np.nanmin(score) >= 0.5 - ROUNDING and len(score) >= FEWEST_ROWS_TO_DOUBT
    )
    if is_high and not (fit.is_on_scale or cuts):
        note = (
            "it is never under 0.5, so it may be the confidence in a decided class, which `score_is` must say"
        )
        return replace(model, keys=keys | {"score": None}, notes={"score": note}, is_reversible=True)
    return model


def _score_fit(label: Profile | None, score: Floats, is_probability: bool) -> Fit:
    """Its strength is negative only for plain answers, where yes is known to be the positive class."""
    if label is None:
        return Fit()
    outcomes = np.where(label.codes < 0, np.nan, label.codes)
    fit = correlation(outcomes, score)
    if fit.strength < 0 and not label.are_plain_answers:
        outcomes, fit = 1 - outcomes, replace(fit, strength=-fit.strength)
    return probability_fit(outcomes, score) if is_probability else fit


def _with_decision(
    model: Model, label: Profile | None, score: Floats, cuts: list[Profile], alike: list[Profile]
) -> Model:
    """A threshold that differs by fold or group leaves a decision that is only nearly a cut."""
    output, name = model.output, model.output.columns[0].name
    is_named = output.is_evident or name.says("score") or model.fit.is_on_scale
    nearly = [
        one
        for one in alike
        if is_named and is_named_as_output(one) and not name.subject ^ (one.name.subject & name.subject)
        if one.class_count == 1 or _score_fit(one, score, False).strength > NEARLY_A_CUT
    ]
    if not (cuts or nearly):
        return model
    decision = max(
        cuts or nearly,
        key=lambda one: (
            one in alike,
            is_named_as_output(one),
            len(one.name.subject & name.subject),
            is_cut_at(score, one.codes, 0.5),
        ),
    )
    if decision in alike:
        return replace(model, keys=model.keys | {"prediction": decision.header}, decision=decision)
    # The decisions are spelt otherwise than the outcomes, but their threshold says the same.
    ranges = bands(score, decision.codes)
    if (
        ranges
        and len(ranges) == 2
        and not is_cut_at(score, decision.codes, 0.5)
        and "score_is" not in model.keys
    ):
        model = replace(model, keys=model.keys | {"threshold": repr(ranges[1][0])})
    return replace(model, decision=decision)


def _of_confidence(label: Profile | None, output: Single, alike: list[Profile]) -> Model | None:
    """As PyCaret and Hugging Face's pipelines save it."""
    column, score = output.column, output.column.numbers
    if score is None or not column.is_probability or (label and label in output.decisions):
        return None
    named = [one for one in alike if is_named_as_output(one)]
    for_label = {
        one: agreement(label.codes, codes)
        if label and (codes := in_codes_of(label, one)) is not None
        else Fit()
        for one in named or [one for one in alike if not one.name.says("person", "error", "truth")]
        if could_be_confidence(score, one.codes)
    }
    if not for_label:
        return None
    decision = max(
        for_label, key=lambda one: (len(one.name.subject & column.name.subject), for_label[one].strength)
    )
    fit, is_named = for_label[decision], is_named_as_output(column)
    if label and (codes := in_codes_of(label, decision)) is not None:
        is_right = np.where((label.codes < 0) | (codes < 0), np.nan, label.codes == codes)
        is_calibrated = probability_fit(is_right, score).is_on_scale
        if not named and (not fit.is_clear or _score_fit(label, score, True).is_on_scale):
            return None
        fit, is_named = replace(fit, is_on_scale=fit.is_clear and is_calibrated), is_named or is_calibrated
    if not is_named or not (label or named):
        return None
    keys: dict[str, Value | None] = {
        "score": column.header,
        "score_is": "confidence",
        "prediction": decision.header,
    }
    return Model("binary", keys, output, fit, decision, is_reversible=not named)


def _of_two_columns(label: Profile | None, output: PerClass, others: list[Profile]) -> Model | None:
    if output.probabilities.shape[1] != 2:
        return (
            _of_many_classes(label, output, others)
            if label and label.class_count == 2 and output.is_evident and not label.are_plain_answers
            else None
        )
    alike = [one for one in others if one is not label and _are_same_two(label, one)]
    cuts = [one for one in output.decisions if one is not label]
    classes = label or next(iter(cuts), None)
    order = class_order(classes, output) if classes else None
    is_yes = [
        bool(classes and classes.are_plain_answers and classes.classes.get(folded_value(one)))
        for one in order or ()
    ]
    position = is_yes.index(True) if any(is_yes) else 1
    score = output.probabilities[:, position]
    keys: dict[str, Value | None]
    notes = {}
    if len(output.columns) == 1 or output.is_logit:
        keys = _per_class_keys(output, order)
    elif any(is_yes):
        keys = {"score": output.columns[position].header}
    else:
        keys = {"score": None}
        each = zip(output.columns, order or ("", ""), strict=True)
        notes["score"] = " or ".join(f"{one.header!r}{name and f' for {name!r}'}" for one, name in each)
        notes["score"] = f"the probability of the positive class: {notes['score']}"
    model = Model("binary", keys, output, _score_fit(label, score, True), notes=notes)
    return _with_decision(model, label, score, cuts, alike)


def _of_many_classes(label: Profile | None, output: PerClass, others: list[Profile]) -> Model | None:
    if label is None or not 1 < label.class_count <= output.probabilities.shape[1]:
        return None
    order = class_order(label, output)
    decided = {
        one: codes
        for one in output.decisions
        if one is not label and (codes := in_codes_of(label, one)) is not None
    }
    decision = max(decided, key=is_named_as_output, default=None)
    if not (order or decision or (output.is_evident and label.name.says("truth", "label"))):
        return None
    keys = _per_class_keys(output, order)
    if order:
        fit = agreement(label.codes, codes_in(order, label, output))
        fit = replace(fit, is_on_scale=fit.is_clear and fit.strength > 0)
    else:
        fit = agreement(label.codes, decided[decision]) if decision else Fit()
    if decision:
        keys["prediction"] = decision.header
    notes = {"probabilities": f"each class with its column, as in {{cat: {output.columns[0].header}, …}}"}
    return Model("multiclass", keys, output, fit, decision, notes if len(output.columns) > 1 else {})


def _per_class_keys(output: PerClass, order: list[str] | None) -> dict[str, Value | None]:
    keys: dict[str, Value | None]
    if len(output.columns) > 1:
        each = zip(order or (), output.columns, strict=False)
        keys = {"probabilities": {name: column.header for name, column in each} or None}
    else:
        keys = {"probabilities": output.columns[0].header}
        if not order or list(map(folded_value, order)) != list(map(str, range(len(order)))):
            keys["classes"] = order
    return keys | ({"score_is": "logit"} if output.is_logit else {})


def _of_number(label: Profile, output: Single) -> Model | None:
    column, truth, predicted = output.column, label.numbers, output.column.numbers
    assert truth is not None and predicted is not None
    fit = number_fit(truth, predicted)
    is_in_range = np.nanmin(truth) <= np.nanmedian(predicted) <= np.nanmax(truth)
    is_named = column.name.says("prediction") and label.name.says("truth") and not column.is_probability
    # Beside class numbers, a probability is the confidence in one of them.
    is_confidence = column.is_probability and (label.levels or column.name.says("probability"))
    if (is_confidence and not fit.is_on_scale) or not (is_in_range or is_named):
        return None
    return Model("regression", {"prediction": column.header}, output, fit, is_reversible=True)


def _of_classes(label: Profile, output: Single) -> Model | None:
    column = output.column
    codes = in_codes_of(label, column)
    if label.numbers is None or column.numbers is None:
        task: TaskName | None = "multiclass"
    else:
        task = _task_of_whole_numbers(label.numbers, column.numbers, label.class_count, codes)
    if task == "regression":
        return _of_number(label, output)
    if codes is None:
        return None
    fit = agreement(label.codes, codes)
    if label.numbers is None:  # sharing names that are not numbers is evidence in itself
        fit = replace(fit, is_on_scale=fit.is_clear and fit.strength > 0)
    elif task is None and column.numbers is not None and not fit.is_on_scale:
        fit = max(fit, number_fit(label.numbers, column.numbers), key=lambda one: one.is_on_scale)
    return Model(task, {"prediction": column.header}, output, fit, column, is_reversible=True)


def _task_of_whole_numbers(
    truth: Floats, predicted: Floats, count: int, codes: Integers | None
) -> TaskName | None:
    """Classes often match exactly, and miss by any distance. Quantities seldom match, and miss by little."""
    errors = np.abs(truth - predicted)
    errors = errors[~np.isnan(errors)]
    if codes is None or not len(errors):
        return "regression"
    matches = (errors == 0).mean()
    shuffled = np.abs(truth - np.random.default_rng(0).permutation(predicted))
    if matches == 1 or not (shuffled > 0).any():
        return "multiclass" if count <= MOST_GRADES else None
    nearness = errors[errors > 0].mean() / shuffled[shuffled > 0].mean()
    if matches >= 0.5 and (count <= MOST_GRADES or nearness > 0.4):
        return "multiclass"
    if nearness > 0.8 and matches >= 0.25 and matches > 2 * (shuffled == 0).mean():
        return "multiclass"
    return "regression" if matches < 0.2 and count > MOST_GRADES and nearness < 0.8 else None
