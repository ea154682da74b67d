"""Which column is the outcome. Where the file can be read in several ways, all of them are kept."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from forwhom.starter.models import Model, as_model
from forwhom.starter.outputs import Output, PerClass, is_named_as_output, possible_outputs, restates
from forwhom.starter.profile import Profile
from forwhom.starter.relations import Fit, are_twins

RIVALRY = 0.6
"""The share of the best fit's strength from which another is a rival."""


class Naming(IntEnum):
    """How far a name marks the outcome."""

    AGAINST = 0
    NONE = 1
    WEAK = 2
    """`label` and `class` are as often the model's answer."""
    STRONG = 3


@dataclass(frozen=True, eq=False)
class Reading:
    label: Profile | None
    models: list[Model]
    """The outputs that could be the one to audit."""
    lesser: list[Model]
    """Those that may be other models."""
    is_output_sure: bool

    @cached_property
    def fit(self) -> Fit:
        return max((model.fit for model in self.models), key=lambda fit: (fit.is_on_scale, abs(fit.strength)))

    @property
    def strength(self) -> float:
        return abs(self.fit.strength)

    @property
    def is_decision(self) -> bool:
        """The outcome is a cut of the score only if the model is perfect."""
        return any(self.label in model.output.decisions for model in self.models)

    @property
    def is_reversible(self) -> bool:
        return all(
            model.is_reversible and not is_named_as_output(model.decision or model.columns[0])
            for model in self.models
        )

    @cached_property
    def naming(self) -> Naming:
        assert self.label
        name = self.label.name
        named = [one.name for model in self.models for one in model.columns if one.name.hints]
        if name.says("prediction") or (name.says("error") and not name.says("truth", "label")):
            return Naming.AGAINST
        if name.says("truth") or any(
            name.shares_subject(one)
            and one.words != one.subject
            and not one.says("label")
            or (name.shares_subject(one) and one.says("prediction"))
            for one in named
        ):
            return Naming.STRONG
        if name.says("label"):
            return Naming.WEAK if not name.subject or name.words & {"label", "labels"} else Naming.NONE
        has_own_classes = any(model.decision for model in self.models) and self.label.numbers is None
        return (
            Naming.AGAINST
            if name.says("person", "time") and not (has_own_classes and not self.label.are_plain_answers)
            else Naming.NONE
        )


@dataclass(frozen=True)
class Contest:
    readings: list[Reading]
    """The likeliest first."""
    is_settled: bool


def contest(columns: list[Profile]) -> Contest:
    outputs = possible_outputs(columns)
    evident = [output for output in outputs if output.is_evident]
    others = [one for one in columns if one.class_count in (1, 2)]
    of_classes = {one for output in outputs if isinstance(output, PerClass) for one in output.columns}
    readings = []
    for label in columns:
        is_named = label.name.says("truth", "label")
        can_be = (
            label.class_count > 1 or label.is_quantity or (label.levels and is_named)
        ) and label not in of_classes
        if can_be and not (
            is_named_as_output(label)
            and label.is_quantity
            and label.name.says("prediction", "probability", "logit")
        ):
            rest = [output for output in evident if label not in output.columns]
            reading = _reading(label, outputs if is_named or not evident else rest, others, len(columns))
            readings += [reading] if reading else []
    readings = _without_twins([one for one in readings if _is_possible(one, bool(evident))])
    if readings:
        return _judged(readings, len(columns))
    unlabelled = _reading(None, outputs, others, len(columns) + 1)
    return Contest([unlabelled] if unlabelled else [], False)


def _reading(
    label: Profile | None, outputs: list[Output], others: list[Profile], width: int
) -> Reading | None:
    models = _distinct([model for output in outputs if (model := as_model(label, output, others))], label)
    evident = [one for one in models if one.output.is_evident or "confidence" in one.keys.values()]
    rest = [one for one in models if one not in evident]
    on_scale = [one for one in rest if one.fit.is_on_scale]
    like_scores = [one for one in rest if _is_like_a_score(one)]
    if evident:
        return Reading(label, evident, [one for one in on_scale if one.task == evident[0].task], True)
    if on_scale:
        # A feature may agree with the outcome, but it is seldom its calibrated probability.
        probabilities = [one for one in on_scale if not one.is_reversible]
        rivals = [
            one
            for one in rest
            if one in (probabilities or on_scale) or (one in like_scores and one.columns[0].is_probability)
        ]
        return Reading(
            label, rivals, [], not any(one not in rivals for one in like_scores) or bool(probabilities)
        )
    related = [one for one in rest if one.fit.is_clear and (one.task == "binary" or one.fit.strength > 0)]
    possible = like_scores or related or (rest if width <= 2 else [])
    if not possible:
        return None
    first = possible[0].columns[0]
    is_sure = width <= 2 or (first.is_probability and first.name.says("score"))
    return Reading(
        label,
        sorted(
            [*possible, *(one for one in related if one not in possible and not is_sure)],
            key=lambda one: (one not in possible, -abs(one.fit.strength)),
        ),
        [],
        is_sure,
    )


def _is_like_a_score(model: Model) -> bool:
    column = model.columns[0]
    return (
        model.task == "binary"
        and column.is_quantity
        and (column.name.says("score") or (column.is_probability and model.fit.is_clear))
    )


def _distinct(models: list[Model], label: Profile | None) -> list[Model]:
    """One for each model, in its fullest form: a score comes with its decisions, its logit and its rank."""

    def fullness(model: Model) -> tuple[bool, ...]:
        output, first = model.output, model.columns[0]
        is_per_class = isinstance(output, PerClass)
        return (
            is_per_class and "score_is" not in model.keys,
            first.is_probability and "score_is" not in model.keys,
            is_per_class,
            "score" in model.keys,
            first.numbers is None,
        )

    kept: list[Model] = []
    for model in sorted(models, key=fullness, reverse=True):
        is_copy = (
            label
            and model.output.columns == [model.decision]
            and not model.output.is_evident
            and are_twins(label, model.columns[0])
        )
        if not is_copy and not any(
            _is_part_of(model, fuller)
            for fuller in kept
            if fuller.output.is_evident or fuller.fit.is_on_scale
        ):
            kept.append(model)
    return [model for model in models if model in kept]


def _is_part_of(model: Model, fuller: Model) -> bool:
    output, column = model.output, model.columns[0]
    if isinstance(output, PerClass):
        return (
            isinstance(fuller.output, PerClass)
            and output.is_logit != fuller.output.is_logit
            and (output.likeliest == fuller.output.likeliest).mean() > 0.99
        ) or (output.is_logit and restates(fuller.columns[0], output))
    if column is model.decision:
        return (
            column is fuller.decision
            or (not is_named_as_output(column) and column in fuller.output.decisions)
            or bool(
                fuller.decision
                and fuller.decision.levels.keys() != column.levels.keys()
                and are_twins(column, fuller.decision)
            )
        )
    return restates(column, fuller.output)


def _is_possible(reading: Reading, has_evident: bool) -> bool:
    fit = reading.fit
    if reading.naming >= Naming.WEAK:
        return (
            not has_evident
            or reading.naming == Naming.STRONG
            or any(model.output.is_evident for model in reading.models)
        )
    if reading.naming == Naming.AGAINST:
        assert reading.label
        is_answer = reading.label.name.says("prediction") and (
            reading.is_decision or all(model.is_reversible for model in reading.models)
        )
        return (
            fit.is_on_scale
            or (fit.is_clear and reading.label.name.says("error") and reading.label.are_plain_answers)
        ) and not is_answer
    return (
        fit.is_clear
        or (has_evident and reading.models[0].task != "regression")
        or has_evident
        and fit.strength > 0
    )


def _without_twins(readings: list[Reading]) -> list[Reading]:
    """Of an outcome in two spellings, the one that the output shares."""

    def preference(reading: Reading) -> tuple[int, ...]:
        assert reading.label
        keys = reading.models[0].keys
        is_binary = reading.models[0].task == "binary"
        return (
            reading.naming > Naming.AGAINST,
            sum(value is not None for value in keys.values())
            - 2 * sum(value is None for value in keys.values()),
            reading.label.are_plain_answers if is_binary else reading.label.numbers is None,
            reading.naming,
        )

    kept: list[Reading] = []
    for reading in sorted(readings, key=preference, reverse=True):
        twin = next(
            (
                one
                for one in kept
                if one.label
                and reading.label
                and one.fit.is_clear == reading.fit.is_clear
                and are_twins(one.label, reading.label)
            ),
            None,
        )
        if twin is None:
            kept.append(reading)
        else:
            twin.__dict__["naming"] = max(twin.naming, reading.naming)
    return kept


def _judged(readings: list[Reading], width: int) -> Contest:
    readings = sorted(
        readings, key=lambda one: (not one.is_decision, one.fit.is_on_scale, one.strength), reverse=True
    )
    borne_out = [one for one in readings if one.fit.is_on_scale and not one.is_decision]
    strong = [one for one in readings if one.naming == Naming.STRONG]
    weak = [one for one in readings if one.naming == Naming.WEAK and not one.is_decision]
    if strong or weak:
        named = [one for one in strong if not one.is_decision] or strong or weak
        named = [
            one
            for one in named
            if one.fit.is_clear or not _share_output(one, named[0]) or not named[0].fit.is_clear
        ]
        first = named[0]
        rivals = [one for one in readings if one not in named and _challenges(one, first)]
        is_settled = (
            len(named) == 1 and not rivals and (first.naming == Naming.STRONG or not first.is_reversible)
        )
        return Contest([*named, *rivals], is_settled)
    plain = [one for one in readings if one.naming == Naming.NONE and not one.is_decision]
    first = next((one for one in plain if one.fit.is_clear), None)
    if first is None:
        related = [one for one in readings if one.fit.is_clear]
        alike = [one for one in plain if one.models[0].task == (related or plain)[0].models[0].task]
        return Contest([*related, *alike], False)
    rivals = [
        one
        for one in readings
        if one is not first
        and one.fit.is_clear
        and not one.is_decision
        and (one.naming == Naming.NONE or (one in borne_out and not first.fit.is_on_scale))
        and (
            one.strength > RIVALRY * first.strength
            or (one in borne_out and not one.models[0].is_reversible)
            or not first.fit.is_on_scale
        )
    ]
    assert first.label
    is_alone = width <= 1 + len({one for model in first.models for one in model.columns})
    # Any yes-or-no feature that drives a decision agrees with it.
    is_vouched = first.fit.is_on_scale and not (
        first.label.are_plain_answers and all(one.is_reversible for one in first.models)
    )
    has_own_classes = (
        first.label.numbers is None
        and not first.label.are_plain_answers
        and first.models[0].decision is not None
        and "prediction" in first.models[0].keys
    )
    return Contest(
        [first, *rivals],
        not rivals and not first.is_reversible and (is_alone or is_vouched or has_own_classes),
    )


def _share_output(one: Reading, other: Reading) -> bool:
    return not {model.output for model in one.models}.isdisjoint(model.output for model in other.models)


def _challenges(rival: Reading, named: Reading) -> bool:
    """Whether the values speak for another column, against the name."""
    if rival.is_decision or not rival.fit.is_clear:
        return False
    if named.is_decision:
        return rival.fit.is_on_scale or rival.naming >= Naming.WEAK
    if named.is_reversible and named.naming == Naming.WEAK:
        return rival.strength > RIVALRY * named.strength
    if rival.naming == Naming.AGAINST or rival.strength <= named.strength or rival.is_reversible:
        return False
    if rival.naming >= Naming.WEAK or not named.fit.is_clear:
        return rival.fit.is_on_scale or rival.naming >= Naming.WEAK or _share_output(rival, named)
    return rival.fit.is_on_scale and (named.naming == Naming.WEAK or not named.fit.is_on_scale)
