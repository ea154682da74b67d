"""Outcomes and decisions as class codes. Classes go by name, never by order."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from forwhom.columns.column import Column
from forwhom.columns.missing import MISSING_WORDS
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError, listed, quoted
from forwhom.tallies.mass import Integers
from forwhom.text import folded_value, natural_order

MISSING = -1
MOST_CLASSES = 1024
MOST_SPELLINGS_OF_TWO_CLASSES = 100
MISSING_MARKS = frozenset("?.")
"""As an outcome, each is missing unless the model gives it too, as a tagger of words does."""
_PLAIN_ANSWERS = {"1": True, "true": True, "yes": True, "0": False, "-1": False, "false": False, "no": False}


@dataclass(frozen=True)
class Classes:
    """The classes in one column."""

    name: str
    place: str
    spellings: dict[str, str]
    """Each class's folded name, and how the data spells it."""

    @property
    def are_plain_answers(self) -> bool:
        return self.spellings.keys() <= _PLAIN_ANSWERS.keys() and not {"0", "-1"} <= self.spellings.keys()


def class_codes(column: Column, code_of: dict[str, int]) -> Integers:
    categories = column.categories()
    return categories.recoded([code_of.get(folded_value(name), MISSING) for name in categories.names])


def read_classes(values: Vocabulary, given: Collection[str] = ()) -> Classes:
    """`given` are the classes that the model gives, by folded name."""
    if not values.is_complete:
        raise AuditError(
            f"{values.place} has {values.how_many} different values, too many for classes. "
            "Name a column of classes here; a column of scores goes under `score`."
        )
    names = sorted((name.strip() for name in values.counts), reverse=True)
    missing = MISSING_WORDS | MISSING_MARKS.difference(given)
    spellings = {folded_value(name): name for name in names if folded_value(name) not in missing}
    return Classes(values.name, values.place, dict(sorted(spellings.items())))


def answers(values: Vocabulary, key: str) -> dict[str, int]:
    """Of a column that `key` takes to say yes or no: 1 or 0 for each value as typed, but for the missing."""
    classes = read_classes(values) if values.is_complete else None
    if classes is None or not classes.are_plain_answers:
        odd = (
            [name for key, name in classes.spellings.items() if key not in _PLAIN_ANSWERS] if classes else []
        )
        held = listed(odd or classes.spellings.values()) if classes else f"{values.how_many} different values"
        raise AuditError(
            f"{values.place} holds {held}, but `{key}` needs 0/1, true/false or yes/no. "
            "Cut shares or ratings into those first."
        )
    folded = {name: folded_value(name) for name in values.counts}
    return {name: int(_PLAIN_ANSWERS[own]) for name, own in folded.items() if own in _PLAIN_ANSWERS}


def answer_codes(column: Column, values: Vocabulary, key: str) -> Integers:
    return class_codes(column, {folded_value(name): code for name, code in answers(values, key).items()})


def by_position(columns: list[Classes], stated: list[str]) -> tuple[list[Classes], dict[str, str]]:
    """A column may number the stated classes from 0, unless a class's name is itself a number.

    Returns the columns with names for such numbers, and the folded name that each number stands for.
    """
    names = {str(position): name for position, name in enumerate(stated)}
    if any(folded_value(name).lstrip("-").isdigit() for name in stated):
        return columns, {}
    renamed = [
        replace(one, spellings={folded_value(names[key]): names[key] for key in one.spellings})
        if one.spellings.keys() <= names.keys()
        else one
        for one in columns
    ]
    return renamed, {key: folded_value(name) for key, name in names.items()} if renamed != columns else {}


def two_classes(columns: list[Classes], positive: str | None) -> tuple[dict[str, int], tuple[str, str]]:
    """Each folded name's code (1 is positive), and the negative and positive class as the first column spells them."""
    chosen = None if positive is None else folded_value(positive)
    if all(classes.are_plain_answers for classes in columns) and chosen in (None, *_PLAIN_ANSWERS):
        wanted = _PLAIN_ANSWERS[chosen or "1"]
        code_of = {name: int(answer == wanted) for name, answer in _PLAIN_ANSWERS.items()}
    else:
        code_of = _named_codes(columns, chosen, positive)
    spelt = {code_of[name]: text for classes in reversed(columns) for name, text in classes.spellings.items()}
    return code_of, (spelt.get(0, ""), spelt.get(1, positive or "1"))


def _named_codes(columns: list[Classes], chosen: str | None, positive: str | None) -> dict[str, int]:
    first = columns[0]
    seen: dict[str, str] = {}
    for classes in columns:
        own = classes.spellings
        if len(own) > 2:
            raise AuditError(
                f"{classes.place} has {len(own):,} values, and a binary audit needs two: "
                f"{listed(own.values())}. Correct the odd ones, or keep two with `where`. Scores go under `score`."
            )
        seen = own | seen
        if len(seen) > 2:
            raise AuditError(
                f"{classes.place} holds {listed(own.values())}, but column {quoted(first.name)} holds "
                f"{listed(first.spellings.values())}. Use the same two names in both."
            )
    if chosen is None:
        raise AuditError(
            f"{first.place} holds {listed(seen.values())}. Say which is the positive class "
            "by adding `positive:` and its name to the config."
        )
    if chosen not in seen and len(seen) == 2:
        raise AuditError(
            f"`positive` is {quoted(positive)}, but {first.place} holds {listed(seen.values())}. "
            "Name one of them."
        )
    return {name: int(name == chosen) for name in seen}


def not_in_vectors(place: str, unknown: list[str], stated: list[str]) -> AuditError:
    return AuditError(
        f"{place} holds {listed(unknown)}, but the vectors' classes are {listed(stated)}. "
        "List their names under `classes`, in the vectors' order."
    )


def many_classes(
    columns: list[Classes], stated: list[str] | None, of_vectors: bool = False
) -> tuple[dict[str, int], list[str]]:
    """Each folded name's code, and the classes: those that `probabilities` states, or else all that occur."""
    names = {folded_value(name): name for name in stated or ()}
    if stated and len(names) < len(stated):
        raise AuditError(f"`probabilities` names a class twice among {listed(stated)}. Keep one of each.")
    if len(names) > MOST_CLASSES:
        raise AuditError(f"`probabilities` has {len(names):,} classes, and the limit is {MOST_CLASSES:,}.")
    for classes in columns:
        unknown = {key: name for key, name in classes.spellings.items() if key not in names}
        if stated and unknown and of_vectors:
            raise not_in_vectors(classes.place, list(unknown.values()), stated)
        if stated and unknown:
            raise AuditError(
                f"{classes.place} holds {listed(unknown.values())}, but `probabilities` names only "
                f"{listed(stated)}. Give every class its column."
            )
        if not stated and names and unknown and len(unknown) == len(classes.spellings) > 1:
            raise AuditError(
                f"{classes.place} holds {listed(unknown.values())}, and none is a class of the label, "
                f"which holds {listed(names.values())}. Use the same names in both."
            )
        names |= unknown
        if len(names) > MOST_CLASSES:
            raise AuditError(
                f"{classes.place} makes {len(names):,} classes, and the limit is {MOST_CLASSES:,}. "
                "If it holds quantities, write `task: regression`."
            )
    order = list(names) if stated else sorted(names, key=natural_order)
    return {key: code for code, key in enumerate(order)}, [names[key] for key in order]
