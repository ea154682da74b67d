"""The columns to compare groups by. Nothing that restates the outcome or the output is one."""

import numpy as np

from forwhom.columns.arrays import is_list
from forwhom.columns.name_lists import look_like_lists, names_in
from forwhom.dataset.overlaps import MOST_OVERLAPPING
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.starter.entries import Entry, Value, headers
from forwhom.starter.models import Model
from forwhom.starter.outputs import is_named_as_output
from forwhom.starter.profile import Profile
from forwhom.starter.readings import Reading
from forwhom.starter.relations import bands, determines, in_codes_of
from forwhom.tallies.mass import Floats, Integers
from forwhom.text import folded

MOST_GUESSED_GROUPS = 4
MOST_GROUP_LEVELS = 20
FEWEST_FLAGS = 3
MEANING = "the columns whose groups to compare"


def group_entry(columns: list[Profile], readings: list[Reading], rows_a_group: int) -> Entry:
    """`readings` are those that the draft leaves open."""
    used = {one.label for one in readings}
    used |= {column for one in readings for model in (*one.models, *one.lesser) for column in model.columns}
    free = [one for one in columns if one not in used and not _is_named_for_a_role(one)]
    few = [
        column
        for column in free
        if 1 < column.class_count <= min(MOST_GROUP_LEVELS, len(column.codes) / rows_a_group)
        if not any(_restates(column, one.label, model) for one in readings[:1] for model in one.models)
    ]
    # `age_band` says what `age` does, in the author's own bins.
    ages = [one for one in free if one.name.words == {"age"} and one.is_quantity and one not in few]
    ages = [] if any("age" in one.name.words for one in few) else ages
    people = [one for one in free if one.name.says("person") and one in (*few, *ages)]
    words = [
        one for one in few if (one.numbers is None or one.are_plain_answers) and not one.name.says("time")
    ]
    if any(one.is_reversible and not one.is_output_sure for one in readings[:1]):
        words = []  # any of them may be the outcome or the output
    flags, lists = _overlapping(words), [one for one in free if _holds_lists(one)]
    chosen = [one for one in dict.fromkeys([*people, *lists, *words]) if one not in flags][
        :MOST_GUESSED_GROUPS
    ]
    others = [column for column in few if column not in (*chosen, *flags)]
    note = MEANING + (f". Others: {headers(others)}" if others else "")
    if flags:
        groups: dict[str, Value] = {one.header: {} for one in chosen}
        name = next(one for one in ("tag", "tags", "any tag") if one not in map(folded, groups))
        return Entry("groups", groups | {name: {"any_of": [one.header for one in flags]}}, note)
    if not chosen:
        return Entry("groups", [], MEANING + (f", such as {headers(others)}" if others else ""), True)
    return Entry("groups", [column.header for column in chosen], note)


def _overlapping(columns: list[Profile]) -> list[Profile]:
    """Yes-or-no columns that each mark a minority, with rows that are in several and rows that are in none."""
    flags = [one for one in columns if one.are_plain_answers and np.mean(one.codes == 1) < 0.5]
    marks = np.sum([one.codes == 1 for one in flags], 0)
    return flags if FEWEST_FLAGS <= len(flags) <= MOST_OVERLAPPING and marks.max() > 1 > marks.min() else []


def _holds_lists(column: Profile) -> bool:
    if column.numbers is not None or column.vectors is not None or is_list(column.column.values.type):
        return False
    values = Vocabulary.of(column.column).counts
    if not look_like_lists(values):
        return False
    return 1 < len({name for value in values for name in names_in(value) or ()}) <= MOST_OVERLAPPING


def _is_named_for_a_role(column: Profile) -> bool:
    name = column.name
    return is_named_as_output(column) or name.says("truth", "error") or name.words <= {"label", "labels"}


def _restates(column: Profile, label: Profile | None, model: Model) -> bool:
    """As a risk band does, or a class's name beside its number, or a mark for right and wrong."""
    quantities: list[Floats] = []
    classes: list[Integers] = []
    # A model that decides by sex alone is what an audit must show.
    parts = [*filter(None, [label]), *(() if column.name.says("person") else model.columns)]
    for part in parts:
        if part.numbers is not None and part.is_quantity and model.task != "multiclass":
            quantities.append(part.numbers)
        elif part.levels:
            classes.append(part.codes)
    if model.task == "regression" and len(quantities) == 2:
        quantities += [quantities[0] - quantities[1], np.abs(quantities[0] - quantities[1])]
    elif label and len(parts) > 1:
        decided = model.decision.codes if model.decision else model.output.likeliest
        known = (label.codes >= 0) & (decided >= 0)
        classes += [decided, np.where(known, label.codes * (decided.max() + 1) + decided, -1)]
        if model.decision and (alike := in_codes_of(label, model.decision)) is not None:
            classes.append(np.where(known, alike == label.codes, -1))
    return (
        column in model.output.decisions
        or any(bands(numbers, column.codes) for numbers in quantities)
        or any(determines(codes, column.codes) for codes in classes)
    )
