"""An output read as a model of one column: the config keys that say so, and how well that fits."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from forwhom.dataset.probabilities import FEWEST_TO_SUSPECT
from forwhom.errors import quoted
from forwhom.starter.class_order import by_headers, class_order, likeliest_codes
from forwhom.starter.entries import Value
from forwhom.starter.outputs import Output, PerClass, Single, is_named_as_output
from forwhom.starter.profile import Profile
from forwhom.starter.relations import (
    Fit,
    agreement,
    bands,
    correlation,
    in_codes_of,
    is_cut_at,
    logistic,
    number_fit,
    score_fit,
    whole_numbers_are,
)
from forwhom.tallies.mass import Floats
from forwhom.text import folded_value

Keys = dict[str, Value | None]
NEARLY_A_CUT = 0.5
"""The correlation of a score with decisions whose threshold differs by fold or by group."""


@dataclass(frozen=True, eq=False)
class Model:
    task: Literal["binary", "multiclass", "regression"] | None
    """None where whole numbers could be classes or quantities."""
    keys: Keys
    output: Output
    fit: Fit
    decision: Profile | None = None
    notes: dict[str, str] = field(default_factory=dict)
    """Why a key is blank."""
    is_symmetric: bool = False
    """Whether the values would fit as well with the outcome and the prediction swapped."""

    @property
    def columns(self) -> list[Profile]:
        return list(dict.fromkeys([*self.output.columns, *filter(None, [self.decision])]))

    @property
    def is_evident(self) -> bool:
        return self.output.is_evident or bool(self.decision and is_named_as_output(self.decision))

    def spells_classes_of(self, label: Profile) -> bool:
        """Unlike 0 and 1, or yes and no, such names are not shared by chance."""
        if label.numbers is not None or label.are_plain_answers:
            return False
        is_per_class = len(self.output.columns) > 1
        return "prediction" in self.keys or (is_per_class and bool(by_headers(label, self.output.columns)))


def as_model(label: Profile | None, output: Output) -> Model | None:
    """None if it cannot be a prediction of that column."""
    if label in output.columns:
        return None
    if isinstance(output, PerClass):
        if output.probabilities.shape[1] == 2 and (label is None or label.class_count in (1, 2)):
            return _of_two_classes(label, output)
        return _of_many_classes(label, output) if label else None
    column = output.column
    if label is None or label.class_count in (1, 2):
        if column.is_quantity and not (label and _gives_further_classes(label, column)):
            return _of_score(label, output)
        if _are_same_two(label, column):
            fit = _agreement(label, column)
            return Model("binary", {"prediction": column.header}, output, fit, column, is_symmetric=True)
        return _of_classes(label, output) if label and _gives_further_classes(label, column) else None
    return _of_classes(label, output) if label.levels and column.levels else _of_number(label, output)


def _gives_further_classes(label: Profile, decision: Profile) -> bool:
    """A model may decide on classes that no row has."""
    could_be_classes = decision.numbers is None or decision.class_count == label.class_count + 1
    return (
        could_be_classes and decision.name.says("prediction") and label.levels.keys() < decision.levels.keys()
    )


def _are_same_two(label: Profile | None, decision: Profile) -> bool:
    if label is None or (label.are_plain_answers and decision.are_plain_answers):
        return decision.class_count in (1, 2)
    return bool(decision.levels) and len(label.levels | decision.levels) <= 2


def _agreement(label: Profile | None, decision: Profile) -> Fit:
    codes = in_codes_of(label, decision) if label else None
    return agreement(label.codes, codes) if label and codes is not None else Fit()


def _of_score(label: Profile | None, output: Single) -> Model | None:
    column, score = output.column, output.column.numbers
    assert score is not None
    is_cut = any(one is not label for one in output.decisions)
    if not is_cut and (model := _of_confidence(label, output)):
        return model
    if label and not is_cut and (other := _of_confidence(None, output)) and other.decision is not label:
        return None  # it is the confidence in classes that are spelt otherwise
    is_a_forecast = column.name.says("prediction") and not column.name.says("score", "probability", "logit")
    if is_a_forecast and not (is_cut or column.is_probability or (label and _is_named(label, column))):
        return None
    is_logit = column.name.says("logit") and not column.is_probability
    keys: Keys = {"score": column.header, "score_is": "logit"} if is_logit else {"score": column.header}
    fit = score_fit(label, logistic(score) if is_logit else score, is_logit or column.is_probability)
    is_high = column.is_probability and np.nanmin(score) >= 0.5 and len(score) >= FEWEST_TO_SUSPECT
    if is_high and not (is_cut or (fit.is_on_scale and label and label.name.says("truth"))):
        note = (
            f"the model's score, perhaps {quoted(column.header)}. That is never under 0.5: if it is the confidence "
            "in a decided class, add `score_is: confidence`, and name that class's column under `prediction`"
        )
        return Model("binary", {"score": None}, output, fit, notes={"score": note}, is_symmetric=True)
    return _with_decision(Model("binary", keys, output, fit), label, score)


def _with_decision(model: Model, label: Profile | None, score: Floats) -> Model:
    name = model.output.columns[0].name
    decisions = [one for one in model.output.decisions if one is not label]
    if not decisions and (model.output.is_evident or model.fit.is_on_scale):
        decisions = [
            one
            for one in model.output.categorical
            if one is not label and is_named_as_output(one) and _are_same_two(label, one)
            if not (name.subject and one.name.subject and name.subject.isdisjoint(one.name.subject))
            if one.class_count == 1 or score_fit(one, score, False).strength > NEARLY_A_CUT
        ]
    if not decisions:
        return model
    decision = max(
        decisions,
        key=lambda one: (
            _are_same_two(label, one),
            is_named_as_output(one),
            len(one.name.subject & name.subject),
            is_cut_at(score, one.codes, 0.5),
        ),
    )
    keys = dict(model.keys)
    if _are_same_two(label, decision):
        keys["prediction"] = decision.header
    elif not is_cut_at(logistic(score) if "score_is" in keys else score, decision.codes, 0.5):
        # The decisions are spelt otherwise than the outcomes, but their threshold says the same.
        ranges = bands(logistic(score) if "score_is" in keys else score, decision.codes)
        keys["threshold"] = repr(ranges[-1][0]) if ranges else None
    return replace(model, keys=keys, decision=decision)


def _of_confidence(label: Profile | None, output: Single) -> Model | None:
    """As PyCaret and Hugging Face's pipelines save it."""
    column, score = output.column, output.column.numbers
    if score is None or not column.is_probability or label in output.decisions:
        return None
    alike = [one for one in output.confident_in if one is not label and _are_same_two(label, one)]
    named = [one for one in alike if is_named_as_output(one)]
    unnamed = [one for one in alike if not one.name.says("person", "error", "truth")]
    decisions = named or [one for one in unnamed if label or one.name.says("label")]
    fits = {one: _agreement(label, one) for one in decisions}
    if not fits:
        return None
    decision = max(fits, key=lambda one: (len(one.name.subject & column.name.subject), fits[one].strength))
    fit, is_calibrated = fits[decision], False
    if label and (codes := in_codes_of(label, decision)) is not None:
        if not named and (not fit.is_clear or score_fit(label, score, True).is_on_scale):
            return None
        turned = score_fit(label, np.where(codes == 1, score, 1 - score), True)
        fit, is_calibrated = replace(fit, errors=turned.errors), turned.is_on_scale
        is_right = np.where((label.codes < 0) | (codes < 0), np.nan, label.codes == codes)
        is_calibrated &= correlation(is_right, score).is_clear or is_named_as_output(column)
    if not (is_calibrated or is_named_as_output(column)):
        return None
    keys: Keys = {"score": column.header, "score_is": "confidence", "prediction": decision.header}
    fit = replace(fit, is_on_scale=fit.is_clear and is_calibrated)
    return Model("binary", keys, output, fit, decision, is_symmetric=not named)


def _of_two_classes(label: Profile | None, output: PerClass) -> Model | None:
    classes = label or next(iter(output.decisions), None)
    order = class_order(classes, output) if classes else None
    is_plain = classes is not None and classes.are_plain_answers
    answers = (
        [classes.classes.get(folded_value(name)) for name in order] if classes and order and is_plain else []
    )
    position = answers.index(1) if 1 in answers else 1
    keys: Keys = {
        "score": output.columns[position].header if len(output.columns) > 1 and 1 in answers else None
    }
    notes = {}
    if len(output.columns) == 1:
        keys = _per_class_keys(output, order if classes else ["0", "1"])
    elif output.is_logit:  # only their difference is a score, which no key takes
        return _of_many_classes(label, output) if label else None
    else:
        each = zip(output.columns, [f" for {quoted(name)}" for name in order or ()] or ["", ""], strict=True)
        choices = " or ".join(quoted(column.header) + which for column, which in each)
        notes["score"] = f"the probability of the positive class: {choices}"
    score = output.probabilities[:, position]
    model = Model("binary", keys, output, score_fit(label, score, True), notes=notes)
    return _with_decision(model, label, score)


def _of_many_classes(label: Profile, output: PerClass) -> Model | None:
    if not 0 < label.class_count <= output.probabilities.shape[1]:
        return None
    order = class_order(label, output)
    alike = [one for one in output.decisions if one is not label and in_codes_of(label, one) is not None]
    decision = max(alike, key=is_named_as_output, default=None)
    if order:
        fit = agreement(label.codes, likeliest_codes(order, label, output))
    elif decision or (output.is_evident and label.name.says("truth", "label")):
        fit = _agreement(label, decision) if decision else Fit()
    else:
        return None
    keys = _per_class_keys(output, order) | ({"prediction": decision.header} if decision else {})
    note = f"each class with its column, as in {{cat: {output.columns[0].header}, …}}"
    notes = {"probabilities": note} if len(output.columns) > 1 else {}
    is_complete = label.class_count > max(2, output.probabilities.shape[1] / 2)
    fit = replace(fit, is_on_scale=fit.is_on_scale or (is_complete and fit.is_clear and fit.strength > 0))
    return Model("multiclass", keys, output, fit, decision, notes)


def _per_class_keys(output: PerClass, order: list[str] | None) -> Keys:
    keys: Keys = {"probabilities": output.columns[0].header}
    if len(output.columns) > 1:
        each = zip(order or (), output.columns, strict=False)
        keys["probabilities"] = {name: column.header for name, column in each} or None
    elif not order or list(map(folded_value, order)) != list(map(str, range(len(order)))):
        keys["classes"] = order
    return keys | ({"score_is": "logit"} if output.is_logit else {})


def _of_number(label: Profile, output: Single) -> Model | None:
    column, truth, predicted = output.column, label.numbers, output.column.numbers
    if truth is None or predicted is None or not column.is_quantity:
        return None
    fit, is_named = number_fit(truth, predicted), _is_named(label, column)
    is_forecast = column.name.says("prediction") and not column.name.says("probability")
    if column.is_probability:  # beside class numbers, it is the confidence in one of them
        signs = [
            is_named,
            fit.is_on_scale,
            label.has_fractions and (is_forecast or (label.is_probability and fit.is_on_scale)),
        ]
        is_possible = sum(signs) >= 2
    else:
        is_possible = bool(np.nanmin(truth) <= np.nanmedian(predicted) <= np.nanmax(truth)) or (
            is_named and is_forecast
        )
    return (
        Model("regression", {"prediction": column.header}, output, fit, is_symmetric=True)
        if is_possible
        else None
    )


def _is_named(label: Profile, output: Profile) -> bool:
    return label.name.says("truth", "label") or label.name.is_subject_of(output.name)


def _of_classes(label: Profile, output: Single) -> Model | None:
    column, codes = output.column, in_codes_of(label, output.column)
    if codes is None:
        return _of_number(label, output)
    if column.class_count < 3 and column.numbers is not None and not _is_named(label, column):
        return None  # decisions of 0 and 1 agree with many a small count
    fit = agreement(label.codes, codes)
    task: Literal["multiclass", "regression"] | None = "multiclass"
    if label.numbers is None or column.numbers is None:
        fit = replace(fit, is_on_scale=fit.is_clear and fit.strength > 0)
    elif (task := whole_numbers_are(label.numbers, column.numbers)) == "regression":
        return _of_number(label, output)
    elif task is None and not fit.is_on_scale:
        fit = max(fit, number_fit(label.numbers, column.numbers), key=lambda one: one.is_on_scale)
    return Model(task, {"prediction": column.header}, output, fit, column, is_symmetric=True)
