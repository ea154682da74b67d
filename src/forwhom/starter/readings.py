"""Each column that could be the outcome, with the outputs that would then be its models."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from forwhom.starter.models import Model, as_model
from forwhom.starter.outputs import (
    MOST_UNNAMED,
    Output,
    PerClass,
    is_named_as_output,
    nearest_ends,
    possible_outputs,
    restates,
)
from forwhom.starter.profile import Profile
from forwhom.starter.relations import Fit, are_twins


class Naming(IntEnum):
    """How far names mark a column as the outcome."""

    AGAINST = 0
    NONE = 1
    WEAK = 2
    """`label` and `class` are as often the model's answer."""
    STRONG = 3


@dataclass(frozen=True, eq=False)
class Reading:
    label: Profile | None
    naming: Naming
    models: list[Model]
    """The outputs that could be the one to audit."""
    lesser: list[Model]
    """Those that may be further models."""
    is_output_sure: bool
    """Whether a model's output is certainly among `models`."""

    @cached_property
    def fit(self) -> Fit:
        return max((model.fit for model in self.models), key=lambda fit: (fit.is_on_scale, fit.strength))

    @property
    def is_evident(self) -> bool:
        return self.models[0].is_evident

    @property
    def is_decision(self) -> bool:
        """The outcome follows from the output only if the model is perfect."""
        return all(self.label in model.output.decisions for model in self.models)

    @property
    def is_reversible(self) -> bool:
        """Whether neither values nor names tell the outcome from the model's answer."""
        return self.naming < Naming.STRONG and all(
            model.is_symmetric and not any(one.name.says("prediction") for one in model.columns)
            for model in self.models
        )


def readings(columns: list[Profile]) -> tuple[list[Reading], Reading | None]:
    """Those with an outcome, and the one without."""
    outputs = possible_outputs(columns)
    likely = [output for output in outputs if output.is_evident or output.columns[0].name.says("label")]
    near_ends = nearest_ends(columns, MOST_UNNAMED)
    per_class = {one for output in outputs if isinstance(output, PerClass) for one in output.columns}
    found = []
    for label in columns:
        is_named = label.name.says("truth", "label")
        is_forecast = label.is_quantity and label.name.says("prediction", "probability", "logit")
        varies = label.class_count > 1 or label.is_quantity
        if (varies or (label.levels and is_named)) and label not in per_class and not is_forecast:
            is_open = is_named or (label in near_ends and not any(output.is_evident for output in likely))
            found.append(_reading(label, outputs if is_open else likely, len(columns) == 2))
    named = [_with_twins_name(reading, columns) for reading in found if reading]
    possible = list(filter(_is_possible, named))
    return _without_twins(possible), _reading(None, outputs, len(columns) == 1)


def _reading(label: Profile | None, outputs: list[Output], is_alone: bool) -> Reading | None:
    models = _distinct([model for output in outputs if (model := as_model(label, output))], label)
    on_scale = [one for one in models if one.fit.is_on_scale]
    scores = [one for one in models if is_like_a_score(one)]
    if evident := [one for one in models if one.is_evident]:
        namesakes = [one for one in evident if label and _is_namesake(label, one)]
        chosen, is_sure = namesakes or evident, True
        lesser = [
            one for one in on_scale if not one.is_evident and not namesakes and one.task == chosen[0].task
        ]
    elif any(not one.is_symmetric for one in on_scale):
        least = min(one.fit.strength for one in on_scale) / 3
        # A feature may agree with the outcome, but it is seldom its calibrated probability.
        chosen = [
            one
            for one in models
            if one.columns[0].is_probability or (one in on_scale and not one.is_symmetric)
        ]
        chosen, lesser, is_sure = [one for one in chosen if one.fit.strength > least], [], True
    elif on_scale:
        chosen, lesser, is_sure = [one for one in models if one in (*on_scale, *scores)], [], True
    else:
        related = [one for one in models if one.fit.is_clear and one.fit.strength > 0]
        chosen = list(dict.fromkeys([*scores, *sorted(related, key=lambda one: -one.fit.strength)]))
        chosen, lesser = chosen or (models if is_alone else []), []
        is_sure = is_alone and not any(
            "score" in one.keys and not one.columns[0].is_probability for one in chosen
        )
    if not chosen:
        return None
    naming = _naming(label, chosen)
    is_any_pair = (
        naming <= Naming.NONE and not (evident or is_alone) and all(one.is_symmetric for one in chosen)
    )
    return Reading(label, naming, chosen, lesser, is_sure and not is_any_pair)


def is_like_a_score(model: Model) -> bool:
    column = model.columns[0]
    return "score" in model.keys and (
        column.name.says("score")
        or (column.is_probability and (model.fit.is_clear or not model.fit.strength))
    )


def _is_namesake(label: Profile, model: Model) -> bool:
    return any(label.name.is_subject_of(column.name) for column in model.columns)


def _naming(label: Profile | None, models: list[Model]) -> Naming:
    if label is None:
        return Naming.NONE
    name = label.name
    if is_named_as_output(label) and name.says("prediction", "probability", "logit"):
        return Naming.AGAINST
    if name.says("error") and not name.says("truth", "label"):
        return Naming.AGAINST
    if name.says("truth") or any(_is_namesake(label, model) for model in models):
        return Naming.STRONG
    is_label = name.says("label") and (not name.subject or "label" in name.words)
    if is_label or any(model.spells_classes_of(label) for model in models):
        return Naming.WEAK
    is_period = name.says("time") and not label.are_plain_answers
    return Naming.AGAINST if name.says("person") or is_period else Naming.NONE


def _is_possible(reading: Reading) -> bool:
    assert reading.label
    name, fit = reading.label.name, reading.fit
    if reading.naming > Naming.NONE or (reading.naming == Naming.NONE and reading.is_evident):
        return True
    if name.says("score") and all(model.columns[0].name.says("score") for model in reading.models):
        return False  # two scores of one thing agree
    if reading.naming == Naming.NONE:
        return fit.is_on_scale or (fit.is_clear and reading.models[0].task in ("binary", "multiclass"))
    if name.says("prediction"):
        return (
            fit.is_on_scale
            and not reading.is_decision
            and not any(one.is_symmetric for one in reading.models)
        )
    return fit.is_on_scale


def _distinct(models: list[Model], label: Profile | None) -> list[Model]:
    """One for each model, in its fullest form: a probability stands for its decisions, its logit and its rank."""

    def fullness(model: Model) -> tuple[bool, ...]:
        first, is_per_class = model.columns[0], isinstance(model.output, PerClass)
        is_plain = "score_is" not in model.keys
        return (
            is_plain and is_per_class,
            is_plain and first.is_probability,
            is_per_class,
            "score" in model.keys,
            first.numbers is None,
        )

    kept: list[Model] = []
    for model in sorted(models, key=fullness, reverse=True):
        is_the_outcome = label and not model.is_evident and are_twins(label, model.columns[0])
        fuller = (one for one in kept if one.is_evident or one.fit.is_on_scale)
        if not is_the_outcome and not any(_is_part_of(model, one) for one in fuller):
            kept.append(model)
    return [model for model in models if model in kept]


def _is_part_of(model: Model, fuller: Model) -> bool:
    column = model.columns[0]
    if column is not model.decision:
        return restates(model.output, fuller.output)
    if column is fuller.decision or (column in fuller.output.decisions and not model.is_evident):
        return True
    other = fuller.decision
    return bool(other and other.levels.keys() != column.levels.keys() and are_twins(column, other))


def _without_twins(found: list[Reading]) -> list[Reading]:
    """Of an outcome in two spellings, the one that the output shares."""

    def preference(reading: Reading) -> tuple[int, ...]:
        assert reading.label
        model = reading.models[0]
        return (
            reading.naming > Naming.AGAINST,
            model.is_evident,
            sum(-1 if value is None else 1 for key, value in model.keys.items() if key != "threshold"),
            reading.label.are_plain_answers if model.task == "binary" else reading.label.numbers is None,
            reading.naming,
        )

    kept: list[Reading] = []
    for reading in sorted(found, key=preference, reverse=True):
        if not any(one.label and reading.label and are_twins(one.label, reading.label) for one in kept):
            kept.append(reading)
    return kept


def _with_twins_name(reading: Reading, columns: list[Profile]) -> Reading:
    """A column of class numbers is the outcome if `true_class` spells the same classes out."""
    label = reading.label
    if label is None or is_named_as_output(label):
        return reading
    named = [one for one in columns if one.name.says("truth", "label") and are_twins(one, label)]
    return replace(reading, naming=max([reading.naming, *(_naming(one, []) for one in named)]))
