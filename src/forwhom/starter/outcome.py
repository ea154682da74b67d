"""Which reading of the file holds. Where neither values nor names settle that, all that are left are kept."""

from dataclasses import dataclass

from forwhom.starter.profile import Profile
from forwhom.starter.readings import Naming, Reading, is_like_a_score, readings
from forwhom.starter.relations import are_explained, are_twins

FEWEST_TO_TELL = 50
"""With fewer cases of a class, a feature passes for a calibrated outcome."""
RIVALRY = 0.6
"""The share of the best fit's strength from which another column is a rival."""


@dataclass(frozen=True)
class Verdict:
    readings: list[Reading]
    """The likeliest first."""
    is_settled: bool = False


def find_outcome(columns: list[Profile]) -> Verdict:
    found, unlabelled = readings(columns)
    if any(one.is_evident and (one.fit.is_on_scale or one.naming == Naming.STRONG) for one in found):
        found = [one for one in found if one.is_evident or one.naming == Naming.STRONG]
    if any(one.name.says("prediction") for one in columns):
        found = [one for one in found if one.is_evident or one.fit.is_on_scale]
        unlabelled = unlabelled if unlabelled and unlabelled.is_evident else None
    found.sort(key=lambda one: (not one.is_decision, one.fit.is_on_scale, one.fit.strength), reverse=True)
    verdict = _by_name(found) or _by_values(found, columns)
    if verdict.is_settled or unlabelled is None:
        return verdict
    # What was taken for an outcome may be the decisions of a file that has none.
    labels = {one.label for one in verdict.readings}
    if not labels or (unlabelled.is_evident and unlabelled.models[0].decision in labels):
        return Verdict([*verdict.readings, unlabelled])
    return verdict


def _by_name(found: list[Reading]) -> Verdict | None:
    strong = [one for one in found if one.naming == Naming.STRONG]
    weak = [one for one in found if one.naming == Naming.WEAK and not one.is_decision]
    if not (named := [one for one in strong if not one.is_decision] or strong or weak):
        return None
    first = named[0]
    named = [
        one for one in named if one.fit.is_clear or not (first.fit.is_clear and _share_output(one, first))
    ]
    rivals = [one for one in found if one not in named and _challenges(one, first)]
    # `class` is as often a cabin or a school year.
    is_class = first.label and first.label.name.words == {"class"}
    is_doubtful = first.is_reversible or (is_class and not first.fit.is_on_scale)
    return Verdict([*named, *rivals], len(named) == 1 and not (rivals or is_doubtful))


def _challenges(rival: Reading, named: Reading) -> bool:
    """Whether the values speak for another column, against the name."""
    if rival.is_decision or not rival.fit.is_clear or rival.fit.strength < 0:
        return False
    if named.is_decision:
        return rival.fit.is_on_scale or rival.naming >= Naming.WEAK
    is_close = rival.fit.strength > RIVALRY * named.fit.strength
    if named.is_reversible:
        return is_close and (rival.fit.is_on_scale or not named.fit.is_on_scale)
    if rival.naming == Naming.AGAINST or rival.is_reversible:
        return False
    is_stronger = rival.fit.strength > named.fit.strength
    if not named.fit.is_clear or rival.naming >= Naming.WEAK:
        return is_stronger and (rival.fit.is_on_scale or _share_output(rival, named))
    is_doubted = named.naming == Naming.WEAK or not named.fit.is_on_scale
    return rival.fit.is_on_scale and is_close and is_doubted and not _is_bare(rival)


def _by_values(found: list[Reading], columns: list[Profile]) -> Verdict:
    """The outcome is what the output predicts best, but the model's own features go with its output too."""
    plain = [one for one in found if one.naming == Naming.NONE and not one.is_decision]
    clear = [one for one in plain if one.fit.is_clear and one.fit.strength > 0]
    decisions = [one for one in found if one.is_decision]
    if not clear:
        related = [one for one in found if one.fit.is_clear]
        return Verdict(list(dict.fromkeys([*related, *_of_same_task(plain, related or plain)])))
    # Two quantities without telling names may be any two features.
    first = next((one for one in clear if is_like_a_score(one.models[0])), clear[0])
    rivals = [one for one in found if one is not first and one not in decisions and _rivals(one, first)]
    if not rivals and not first.is_reversible and _is_borne_out(first, columns):
        return Verdict([first], True)
    weaker = [one for one in _of_same_task(plain, [first]) if one.fit.strength > 0 and one.is_evident]
    return Verdict(
        list(dict.fromkeys([first, *rivals, *(() if first.fit.is_on_scale else decisions), *weaker]))
    )


def _is_borne_out(reading: Reading, columns: list[Profile]) -> bool:
    """Whether the values alone show that it is the outcome, and no feature of a model whose outcome is absent."""
    label, fit = reading.label, reading.fit
    assert label
    used = {label, *(column for model in reading.models for column in model.columns)}
    others = [
        one for one in columns if one not in used and not one.name.says("error") and not are_twins(one, label)
    ]
    if not others:
        return True
    if not fit.is_on_scale or fit.is_biased:
        return False
    if _is_bare(reading) or (label.class_count == 2 and label.rarest_class_size < FEWEST_TO_TELL):
        return False
    # The other features tell where an output strays from one of them. They tell little of a model's errors.
    return fit.errors is None or not are_explained(fit.errors, others)


def _is_bare(reading: Reading) -> bool:
    """Whether decisions alone speak for it. Any yes-or-no feature that drives them agrees with them."""
    return reading.models[0].task == "binary" and reading.fit.errors is None


def _of_same_task(found: list[Reading], leading: list[Reading]) -> list[Reading]:
    return [one for one in found if one.models[0].task == leading[0].models[0].task]


def _rivals(other: Reading, first: Reading) -> bool:
    is_close = other.fit.strength > RIVALRY * first.fit.strength
    if other.fit.strength < 0 or not (other.fit.is_clear or is_close):
        return False
    if other.is_reversible and other.fit.is_biased and not first.is_reversible:
        return False
    if not first.fit.is_on_scale:
        return True
    if other.naming == Naming.AGAINST:
        return is_close and first.is_reversible
    if other.fit.is_on_scale:
        return is_close or not other.models[0].is_symmetric
    # A model that is badly calibrated leaves its outcome off scale.
    return is_close and other.models[0].task == first.models[0].task == "binary"


def _share_output(one: Reading, other: Reading) -> bool:
    return not {model.output for model in one.models}.isdisjoint(model.output for model in other.models)
