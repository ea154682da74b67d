"""Several labels a row: yes-or-no columns that each have a score of their own."""

import re
from typing import NamedTuple

import numpy as np

from forwhom.starter.entries import Entry, Value, headers
from forwhom.starter.profile import PROBED_ROWS, Profile, number_matrix
from forwhom.starter.relations import bands, correlation
from forwhom.tallies.mass import Floats, ratio

MOST_PAIRS_TRIED = 50_000
LEAST_SKILL = 0.05
"""The share of an outcome's variance that a probability must explain to be taken for its own."""
CLEAR_LEAD = 1.25
MEANING = "each outcome column, with the column of its score"


class Labels(NamedTuple):
    entries: list[Entry]
    used: set[Profile]
    """The outcomes, their scores, and the decisions that are cuts of those."""


def several_labels(columns: list[Profile]) -> Labels | None:
    answers = [one for one in columns if one.are_plain_answers]
    scores = [one for one in columns if one.is_probability or (one.has_fractions and _is_named_as_score(one))]
    if min(len(answers), len(scores)) < 2 or len(answers) * len(scores) > MOST_PAIRS_TRIED:
        return None
    cuts = _cuts(answers, scores)
    outcomes = [one for one in answers if one not in cuts]
    found = _by_name(answers, scores, cuts)
    is_sure = bool(found)
    if found:
        # A score that the names leave without an outcome may have one by its values.
        left = [one for one in scores if not any(one in own for own in found.values())]
        more, is_sure = _by_value(outcomes, left)
        found |= {outcome: own for outcome, own in more.items() if outcome not in found}
    else:
        found, is_sure = _by_value(outcomes, scores)
    chosen = [one for own in found.values() for one in own]
    if len(found) < 2 or _sum_to_one(chosen):
        return None
    is_sure = is_sure and len(set(chosen)) == len(chosen) == len(found) and not _look_swapped(found)
    pairs: dict[str, Value] = {one.header: found[one][0].header for one in answers if one in found}
    note = f"{MEANING}, as in {{outcome: score}}. Outcomes: {headers(found)}. Scores: {headers(chosen)}"
    entries = [Entry("labels", pairs, MEANING) if is_sure else Entry("labels", None, note)]
    if not all(one.is_within_0_and_1 for one in chosen):
        are_logits = all(one.name.says("logit") for one in chosen)
        entries.append(
            Entry("score_is", "logit" if are_logits else None, "`logit`, if that is what the scores are")
        )
    return Labels(entries, {*found, *chosen, *(one for one in cuts if not one.name.says("person"))})


def _is_named_as_score(column: Profile) -> bool:
    return column.name.says("logit", "score", "prediction")


def _cuts(answers: list[Profile], scores: list[Profile]) -> set[Profile]:
    """The answers that are some score above or below a threshold."""
    matrix, found = number_matrix(scores), set()
    for answer in (one for one in answers if one.class_count == 2):
        no, yes = (matrix[np.flatnonzero(answer.codes == code)[:PROBED_ROWS]] for code in (0, 1))
        # A few rows rule out nearly every score at once.
        overlap = (np.fmax.reduce(no) > np.fmin.reduce(yes)) & (np.fmax.reduce(yes) > np.fmin.reduce(no))
        if any(bands(matrix[:, at], answer.codes) for at in np.flatnonzero(~overlap)):
            found.add(answer)
    return found


def _subject(column: Profile) -> frozenset[str]:
    return column.name.subject | set(re.findall(r"\d+", column.header))


def _by_name(
    answers: list[Profile], scores: list[Profile], cuts: set[Profile]
) -> dict[Profile, list[Profile]]:
    """Outcomes with the scores that are named after them, if the values bear out two or more."""
    found: dict[Profile, list[Profile]] = {}
    subjects = {one: _subject(one) for one in (*answers, *scores)}
    named = [one for one in answers if subjects[one] and not one.name.says("prediction")]
    for score in scores:
        own = [one for one in named if subjects[one] <= subjects[score]]
        # `p_severe_toxic` is of `severe_toxic`, and not of `toxic`. A rare label may be a cut by luck.
        for one in sorted(own, key=lambda one: (-len(subjects[one]), one in cuts))[:1]:
            found.setdefault(one, []).append(score)
    borne_out = [one for one, own in found.items() if one not in cuts and _is_related(one, own[0])]
    return found if len(borne_out) >= 2 else {}


def _is_related(outcome: Profile, score: Profile) -> bool:
    assert score.numbers is not None
    return bool(correlation(outcome.code_numbers, score.numbers).strength > 2 / np.sqrt(len(outcome.codes)))


def _skills(outcomes: list[Profile], scores: list[Profile]) -> Floats:
    """Brier's skill scores, by [score, outcome]. A feature may go with an outcome, but is seldom its probability."""
    codes, numbers = np.column_stack([one.codes for one in outcomes]), number_matrix(scores).T
    is_known, is_yes = 1.0 * (codes >= 0), 1.0 * (codes == 1)
    is_scored, numbers = 1.0 * ~np.isnan(numbers), np.nan_to_num(numbers)
    rows, yes = is_scored @ is_known, is_scored @ is_yes
    errors = yes - 2 * numbers @ is_yes + numbers**2 @ is_known
    return 1 - ratio(errors, yes * (1 - ratio(yes, rows, 0)), 1)


def _by_value(outcomes: list[Profile], scores: list[Profile]) -> tuple[dict[Profile, list[Profile]], bool]:
    """Each probability with the outcome that it predicts best, and whether that is clear for all of them."""
    found: dict[Profile, list[Profile]] = {}
    is_clear = True
    scores = [one for one in scores if one.is_probability]
    for score, own in zip(scores, _skills(outcomes, scores) if outcomes and scores else (), strict=False):
        skills = np.append(0, own)
        second, best = np.argsort(skills, kind="stable")[-2:]
        if skills[best] > LEAST_SKILL:
            found.setdefault(outcomes[best - 1], []).append(score)
            is_clear &= bool(skills[best] > CLEAR_LEAD * skills[second])
        elif score.name.says("probability", "prediction", "score"):
            is_clear = False
    return found, is_clear


def _look_swapped(found: dict[Profile, list[Profile]]) -> bool:
    """Whether a score says nothing of its own outcome, and much of another."""
    return any(
        not _is_related(outcome, score) and _skills(list(found), [score]).max() > LEAST_SKILL
        for outcome, (score,) in found.items()
    )


def _sum_to_one(scores: list[Profile]) -> bool:
    """As the probabilities of classes that exclude each other do."""
    total = number_matrix(scores).sum(1)
    return not (np.abs(total - 1) > 0.05).any()
