"""Which column is which, going by names first and by values second. The positive class is never guessed."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from forwhom.dataset.classes import class_codes
from forwhom.errors import listed
from forwhom.starter.profile import Profile
from forwhom.text import folded_value

MOST_GUESSED_GROUPS = 4
MOST_GROUP_LEVELS = 20

LABEL_WORDS = {
    "label",
    "target",
    "outcome",
    "truth",
    "true",
    "actual",
    "observed",
    "obs",
    "gold",
    "y",
    "class",
}
PREDICTION_WORDS = {
    "pred",
    "preds",
    "predict",
    "predicted",
    "prediction",
    "decision",
    "hat",
    "yhat",
    "forecast",
}
SCORE_WORDS = {"score", "prob", "proba", "probability", "p", "risk", "logit"}
GROUP_WORDS = {"race", "ethnicity", "sex", "gender", "age", "minority", "religion", "disability", "group"}
FOLD_WORDS = {"fold", "resample"}
SPLIT_WORDS = {"split", "set", "subset", "partition"}
WEIGHT_WORDS = {"weight", "weights", "wt"}
HELD_OUT = ("test", "holdout", "validation", "valid", "val")

Value = str | list[str] | dict[str, "Value"]


@dataclass(frozen=True)
class Entry:
    key: str
    value: Value | None
    """None is for the user to fill in."""
    note: str
    is_optional: bool = False
    """Written as a comment, for the user to switch on."""


POSITIVE_IS = Entry(
    "positive_is", "", "`benefit` or `harm`: what a positive decision is for the person", True
)


def guess_entries(columns: list[Profile]) -> list[Entry]:
    split = next((column for column in _named(columns, SPLIT_WORDS) if _held_out(column)), None)
    folds = [column for column in _named(columns, FOLD_WORDS) if len(column.levels) > 1]
    weights = [column for column in _named(columns, WEIGHT_WORDS) if column.numbers is not None]
    free = [
        column for column in columns if column not in (split, *folds, *weights) and not column.is_identifier
    ]

    label = _label(free)
    entries, used = _label_and_output(label, [column for column in free if column is not label])
    entries += _groups([column for column in free if column not in (label, *used)])
    if split:
        entries.append(
            Entry("where", {split.name: _held_out(split)}, "the rows that the model was not fitted on")
        )
    entries += [Entry("fold", fold.name, "the cross-validation fold") for fold in folds[:1]]
    entries += [Entry("weight", weight.name, "if these are sampling weights", True) for weight in weights[:1]]
    return entries


def _named(columns: Iterable[Profile], words: set[str]) -> list[Profile]:
    return [column for column in columns if column.words & words]


def _names(columns: Iterable[Profile]) -> str:
    return listed(column.name for column in columns)


def _held_out(column: Profile) -> str:
    return next((column.levels[name] for name in HELD_OUT if name in column.levels), "")


def _is_output(column: Profile) -> bool:
    """`true_score` is an outcome, but `predicted_label` and `class_prob` are the model's."""
    is_truth = column.words & (LABEL_WORDS - {"y", "class", "label"}) and not column.is_probability
    return bool(column.words & PREDICTION_WORDS or (column.words & SCORE_WORDS and not is_truth))


def _label(columns: list[Profile]) -> Profile | None:
    others = [column for column in columns if not _is_output(column)]
    named = [
        column
        for column in _named(others, LABEL_WORDS)
        # `Class1` is a probability, and `class` beside other words is as often a cabin or a school year.
        if column.words & LABEL_WORDS != {"class"} or (column.words == {"class"} and column.levels)
        if not (column.is_probability and "class" in column.words)
    ]
    if named:
        return min(named, key=lambda column: ("class" in column.words, len(column.words - LABEL_WORDS)))
    others = [column for column in others if not column.words & GROUP_WORDS]
    for prediction in _named(columns, PREDICTION_WORDS):
        alike = [column for column in others if _are_alike(column, prediction)]
        alike = [column for column in alike if column.words <= prediction.words] or alike
        if len(alike) == 1 and not prediction.is_probability:
            return alike[0]
    answers = [column for column in others if column.is_yes_or_no]
    probabilities = _likeliest_scores([column for column in columns if column.is_probability])
    if len(answers) > 1 and probabilities:
        return min(answers, key=lambda column: _squared_error(column, probabilities[0]))
    return answers[0] if len(answers) == 1 else None


def _are_alike(label: Profile, prediction: Profile) -> bool:
    """Whether the one could be a prediction of the other."""
    if label.is_yes_or_no or prediction.is_yes_or_no:
        return label.is_yes_or_no and prediction.is_yes_or_no
    if label.numbers is not None and prediction.has_fractions:
        return len(label.levels) != 2
    return len(prediction.levels) > 1 and prediction.levels.keys() <= label.levels.keys()


def _squared_error(answers: Profile, probability: Profile) -> float:
    assert answers.classes and probability.numbers is not None
    outcomes = class_codes(answers.column, {"1": 1, "true": 1, "yes": 1}) == 1
    return float(np.nanmean((outcomes - probability.numbers) ** 2))


def _likeliest_scores(columns: list[Profile]) -> list[Profile]:
    named = _named(columns, SCORE_WORDS | PREDICTION_WORDS)
    probabilities = [column for column in columns if column.is_probability]
    return [column for column in named if column.is_probability] or named or probabilities


def _label_and_output(label: Profile | None, columns: list[Profile]) -> tuple[list[Entry], list[Profile]]:
    """The entries, and the columns that are the model's output."""
    outputs = [column for column in columns if _is_output(column)]
    if label is None:
        choices = _names(column for column in columns if column not in outputs and not column.is_probability)
        note = f"the true outcome{choices and f', one of {choices}'}. Left blank, only selection is audited"
        return [Entry("label", None, note), *_binary_output(None, columns), POSITIVE_IS], outputs
    entries = [Entry("label", label.name, "the true outcome")]
    alike = [column for column in columns if _are_alike(label, column)]
    predictions = _named(alike, PREDICTION_WORDS)
    if 0 < len(label.levels) <= 2:
        if not (label.classes and label.classes.are_plain_answers):
            entries.append(
                Entry("positive", None, f"the positive class, one of {listed(label.levels.values())}")
            )
        return [*entries, *_binary_output(label, columns), POSITIVE_IS], outputs
    by_class = _class_probabilities(label, columns)
    is_numeric = label.numbers is not None and not by_class
    if is_numeric and (
        not label.levels or label.has_fractions or any(one.has_fractions for one in predictions)
    ):
        numeric = [column for column in columns if column.numbers is not None]
        predictions = _named(numeric, PREDICTION_WORDS) or numeric
        task = Entry("task", "regression", "the outcome is a quantity")
        return [task, *entries, _choice("prediction", predictions, "the predicted number")], outputs
    entries.insert(0, Entry("task", "multiclass", "the outcome has more than two classes"))
    if predictions or not by_class:
        entries.append(_choice("prediction", predictions or alike, "the decided class"))
    if by_class:
        entries.append(Entry("probabilities", by_class, "each class, with the column of its probability"))
    return entries, outputs + alike


def _binary_output(label: Profile | None, columns: list[Profile]) -> list[Entry]:
    decisions = [
        column
        for column in _named(columns, PREDICTION_WORDS)
        if (_are_alike(label, column) if label else column.is_yes_or_no)
    ]
    numeric = [
        column
        for column in columns
        if column.numbers is not None and (column.has_fractions or len(column.levels) not in (1, 2))
    ]
    scores = _likeliest_scores(numeric)
    by_class = _class_probabilities(label, columns) if label else {}
    entries = [_choice("prediction", decisions, "the decided class")] if decisions else []
    if label and by_class:
        positive = next((label.levels[name] for name in ("1", "true", "yes") if name in label.levels), "")
        if label.is_yes_or_no:
            return [Entry("score", by_class[positive], "the probability of the positive class"), *entries]
        note = f"the probability of the positive class, one of {listed(by_class.values())}"
        return [Entry("score", None, note), *entries]
    if scores or not decisions:
        meaning = "the model's score (higher means positive)"
        # A lone 0..1 column with no telling name may be any measurement.
        is_likely = bool(_named(scores, SCORE_WORDS | PREDICTION_WORDS)) or scores == numeric
        entries.insert(0, _choice("score", scores if is_likely else numeric, meaning, is_likely))
    if not decisions and not (scores and all(score.is_probability for score in scores)):
        entries.append(Entry("threshold", "", "the score from which a case counts as positive", True))
    return entries


def _choice(key: str, candidates: list[Profile], meaning: str, is_likely: bool = True) -> Entry:
    if len(candidates) == 1 and is_likely:
        return Entry(key, candidates[0].name, meaning)
    return Entry(
        key,
        None,
        f"{meaning}, one of {_names(candidates)}" if candidates else f"{meaning}. No column looks like it",
    )


def _class_probabilities(label: Profile, columns: list[Profile]) -> dict[str, Value]:
    """Each class with the one column named after it, such as `prob_cat`. Empty unless all have one."""
    found: dict[str, Value] = {}
    for level, spelling in label.levels.items():
        named = [column for column in columns if column.is_probability and _is_named_after(column, level)]
        named = [column for column in named if folded_value(column.name) == level] or named
        if len(named) != 1:
            return {}
        found[spelling] = named[0].name
    return found if len(set(map(str, found.values()))) == len(found) > 1 else {}


def _is_named_after(column: Profile, level: str) -> bool:
    name = folded_value(column.name)
    before = name.removesuffix(level)
    return name.endswith(level) and (
        not before or not before[-1].isalnum() or before[-1].isalpha() == level.isdigit()
    )


def _groups(columns: list[Profile]) -> list[Entry]:
    few = [
        column
        for column in columns
        if 1 < len(column.levels) <= min(MOST_GROUP_LEVELS, len(column.column.values) / 2)
        and not column.has_fractions
    ]
    people = [
        column for column in _named(columns, GROUP_WORDS) if column in few or column.numbers is not None
    ]
    # `age_band` says what `age` does, in the author's own bins.
    people = [one for one in people if one in few or not any(one.words < other.words for other in few)]
    words = [column for column in few if column.numbers is None or column.is_yes_or_no]
    chosen = list(dict.fromkeys([*people, *words]))[:MOST_GUESSED_GROUPS]
    note = "the columns whose groups to compare"
    if not chosen:
        return [Entry("groups", [], note, True)]
    others = [column for column in few if column not in chosen]
    note += f". Others: {_names(others)}" if others else ""
    return [Entry("groups", [column.name for column in chosen], note)]
