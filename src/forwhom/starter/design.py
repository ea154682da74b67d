"""The columns that say how the rows came about: splits, folds, stacked models, counts and weights."""

from dataclasses import dataclass

import numpy as np

from forwhom.columns.table import Table
from forwhom.dataset.classes import class_codes
from forwhom.diagnosis.leakage import FITTED_ON, HELD_OUT
from forwhom.errors import listed, quoted
from forwhom.starter.entries import Entry
from forwhom.starter.profile import Profile
from forwhom.starter.relations import are_distinct_rows
from forwhom.text import folded_value

FOLD_WORDS = {"fold", "kfold", "resample"}
WEIGHT_WORDS = {"weight", "weights", "wt", "w"}
OF_A_ROW = {"sample", "sampling", "case", "survey", "row", "instance"}
SPLIT_WORDS = {"split", "set", "subset", "partition"}
MOST_SPLITS = 5
COUNT_WORDS = {"count", "counts", "n", "freq", "frequency", "cases"}
RUN_WORDS = {
    "model",
    "method",
    "algorithm",
    "algo",
    "classifier",
    "learner",
    "estimator",
    "config",
    "epoch",
    "wflow",
}


@dataclass(frozen=True)
class Split:
    header: str
    value: str
    """That of the held-out rows."""

    def held_out(self, table: Table) -> Table:
        return table.keep(class_codes(table[self.header], {folded_value(self.value): 1}) == 1)


def split_of(columns: list[Profile]) -> Split | None:
    for column in columns:
        words, levels = column.name.words, column.levels
        held_out = next((level for level in HELD_OUT if level in levels), None)
        if held_out and len(levels) <= MOST_SPLITS and (words & SPLIT_WORDS or levels.keys() & FITTED_ON):
            return Split(column.header, levels[held_out])
        if (
            column.are_plain_answers
            and column.class_count == 2
            and words in ({"is", "train"}, {"is", "test"})
        ):
            return Split(column.header, column.spelt("test" in words))
    return None


def folds(columns: list[Profile]) -> list[Profile]:
    """tidymodels calls the column `id`, and its values `Fold01` and so on."""
    return [
        column
        for column in columns
        if column.class_count > 1
        and (column.name.words & FOLD_WORDS or all(level.startswith("fold") for level in column.levels))
        and not column.name.says("prediction", "probability")
    ]


def weights(columns: list[Profile]) -> list[Profile]:
    """`birth_weight` is a measurement, and so is a `weight` that the model predicts."""
    return [
        column
        for column in columns
        if column.name.words & WEIGHT_WORDS and column.name.words <= WEIGHT_WORDS | OF_A_ROW
        if column.numbers is not None and not any(column.name.is_subject_of(one.name) for one in columns)
    ]


def stacked_runs(columns: list[Profile]) -> Profile | None:
    """The column that tells apart several models' predictions for the same cases, which must not be pooled."""
    for column in columns:
        words = column.name.words - {"name", "id", "type"}
        if len(words) == 1 and words <= RUN_WORDS and column.class_count > 1:
            sizes = np.bincount(column.codes[column.codes >= 0])
            if sizes.min() > 0.9 * sizes.max() > 1:
                return column
    return None


def where_entries(split: Split | None, runs: Profile | None) -> list[Entry]:
    if runs:
        also = f", {split.header}: {split.value}" if split else ""
        note = (
            f"the rows of one model, as in {{{runs.header}: {next(iter(runs.levels.values()))}{also}}}, since "
            f"{quoted(runs.header)} holds {listed(runs.levels.values())}. Delete the line to audit all rows"
        )
        return [Entry("where", None, note)]
    note = "the rows that the model was not fitted on"
    return [Entry("where", {split.header: split.value}, note)] if split else []


def counts(columns: list[Profile]) -> list[Profile]:
    """In a table of counts, no two rows agree in all the other columns, though those have few values."""
    found = []
    for column in columns:
        if (
            column.name.words & COUNT_WORDS
            and column.name.words <= COUNT_WORDS | {"total", "of"}
            and is_count(column)
        ):
            others = [one for one in columns if one is not column and one.vectors is None]
            is_coarse = all(2 * one.column.distinct_count <= len(column.codes) for one in others)
            found += [column] if others and is_coarse and are_distinct_rows(others) else []
    return found


def is_count(column: Profile) -> bool:
    numbers = column.numbers
    return numbers is not None and not (
        column.is_within_0_and_1 or column.has_fractions or (numbers < 0).any()
    )
