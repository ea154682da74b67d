"""Which reading of the file holds. Where neither values nor names settle that, all that are left are kept."""

from dataclasses import dataclass

from forwhom.starter.profile import Profile
from forwhom.starter.readings import Naming, Reading, readings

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
    verdict = _by_name(found) or _by_values(found, len(columns))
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
    return Verdict([*named, *rivals], len(named) == 1 and not rivals and not first.is_reversible)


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
    return rival.fit.is_on_scale and is_close and (named.naming == Naming.WEAK or not named.fit.is_on_scale)


def _by_values(found: list[Reading], width: int) -> Verdict:
    """The outcome is what the output predicts best, but the model's own features go with its output too."""
    plain = [one for one in found if one.naming == Naming.NONE and not one.is_decision]
    first = next((one for one in plain if one.fit.is_clear and one.fit.strength > 0), None)
    decisions = [one for one in found if one.is_decision]
    if first is None:
        related = [one for one in found if one.fit.is_clear]
        alike = [one for one in plain if one.models[0].task == (related or plain)[0].models[0].task]
        return Verdict(list(dict.fromkeys([*related, *alike])))
    rivals = [one for one in found if one is not first and one not in decisions and _rivals(one, first)]
    assert first.label
    is_alone = width == 1 + len({column for model in first.models for column in model.columns})
    # Any yes-or-no feature that drives a decision agrees with it.
    is_bare = first.label.class_count == 2 and all(model.is_symmetric for model in first.models)
    is_borne_out = is_alone or (first.fit.is_on_scale and not is_bare)
    if is_borne_out and not rivals and not first.is_reversible:
        return Verdict([first], True)
    return Verdict([first, *rivals, *(() if first.fit.is_on_scale else decisions)])


def _rivals(other: Reading, first: Reading) -> bool:
    if not other.fit.is_clear or other.fit.strength < 0:
        return False
    if not first.fit.is_on_scale:
        return True
    is_close = other.fit.strength > RIVALRY * first.fit.strength
    if other.naming == Naming.AGAINST:
        return is_close and first.is_reversible
    if other.fit.is_on_scale:
        return is_close or not other.models[0].is_symmetric
    # A model that is badly calibrated leaves its outcome off scale.
    return is_close and other.models[0].task == first.models[0].task == "binary"


def _share_output(one: Reading, other: Reading) -> bool:
    return not {model.output for model in one.models}.isdisjoint(model.output for model in other.models)
