"""The columns to compare groups by. Nothing that restates the outcome or the output is one."""

import numpy as np

from forwhom.starter.entries import Entry, headers
from forwhom.starter.outputs import is_named_as_output
from forwhom.starter.profile import Profile
from forwhom.starter.readings import Reading
from forwhom.starter.relations import bands, determines

MOST_GUESSED_GROUPS = 4
MOST_GROUP_LEVELS = 20
_MEANING = "the columns whose groups to compare"


def group_entry(columns: list[Profile], readings: list[Reading]) -> Entry:
    """`readings` are those that the draft leaves open."""
    used = {one.label for one in readings}
    used |= {column for one in readings for model in (*one.models, *one.lesser) for column in model.columns}
    free = [
        column
        for column in columns
        if column not in used and not is_named_as_output(column)
        if not column.name.says("truth", "error")
        and not (column.name.says("label") and not column.name.subject)
    ]
    few = [
        column
        for column in free
        if 1 < column.class_count <= min(MOST_GROUP_LEVELS, len(column.codes) / 2)
        if not any(_restates(column, reading) for reading in readings[:1])
    ]
    people = [
        column
        for column in free
        if column.name.says("person")
        and (column in few or (column.is_quantity and column.name.words == {"age"}))
    ]
    # `age_band` says what `age` does, in the author's own bins.
    people = [
        one for one in people if one in few or not any(one.name.words < other.name.words for other in few)
    ]
    words = [
        column
        for column in few
        if (column.numbers is None or column.are_plain_answers) and not column.name.says("time")
    ]
    chosen = list(dict.fromkeys([*people, *words]))[:MOST_GUESSED_GROUPS]
    others = [column for column in few if column not in chosen]
    if not chosen:
        return Entry("groups", [], _MEANING + (f", such as {headers(others)}" if others else ""), True)
    note = _MEANING + (f". Others: {headers(others)}" if others else "")
    return Entry("groups", [column.header for column in chosen], note)


def _restates(column: Profile, reading: Reading) -> bool:
    """As a risk band does, or a class's name beside its number, or a mark for right and wrong."""
    label = reading.label
    for model in reading.models:
        parts = [one for one in (label, *model.columns) if one]
        # A model that decides by sex alone is what an audit must show.
        if column.name.says("person"):
            parts = [label] if label else []
        quantities = [one.numbers for one in parts if one.numbers is not None and one.is_quantity]
        if model.task == "regression" and len(quantities) == 2:
            quantities += [quantities[0] - quantities[1], np.abs(quantities[0] - quantities[1])]
        classes = [one.codes for one in parts if one.levels]
        if label and not column.name.says("person"):
            if len(classes) == 1 and model.columns[0].is_probability and quantities:
                classes.append((quantities[0] >= 0.5).astype(np.intp))
            if len(classes) == 2:
                known = (classes[0] >= 0) & (classes[1] >= 0)
                classes.append(np.where(known, classes[0] * (classes[1].max() + 1) + classes[1], -1))
        if any(bands(numbers, column.codes) for numbers in quantities) or any(
            determines(codes, column.codes) for codes in classes
        ):
            return True
        if column in model.output.decisions:
            return True
    return False
