"""The columns that say how the rows came about: splits, folds, stacked models, counts and weights."""

import numpy as np

from forwhom.columns.table import Table
from forwhom.dataset.classes import class_codes
from forwhom.errors import listed, quoted
from forwhom.starter.entries import Entry
from forwhom.starter.profile import Profile
from forwhom.text import folded_value

FOLD_WORDS = {"fold", "kfold", "resample"}
WEIGHT_WORDS = {"weight", "weights", "wt"}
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
HELD_OUT = ("test", "testing", "holdout", "validation", "valid", "val", "dev", "eval", "oof")
FITTED_ON = ("train", "training")


def split_of(columns: list[Profile]) -> tuple[Profile, str] | None:
    """The column that marks the held-out rows, and its value for them."""
    for column in columns:
        words, levels = column.name.words, column.levels
        held_out = next((level for level in HELD_OUT if level in levels), None)
        is_named = words & {"split", "set", "subset", "partition"}
        if held_out and (is_named or not levels.keys().isdisjoint(FITTED_ON)) and len(levels) <= 5:
            return column, levels[held_out]
        if (
            column.are_plain_answers
            and column.class_count == 2
            and words - {"is", "in"} in ({"train"}, {"test"})
        ):
            return column, next(
                levels[one] for one, code in column.classes.items() if code == ("test" in words)
            )
    return None


def rows_with(table: Table, header: str, value: str) -> Table:
    return table.keep(class_codes(table[header], {folded_value(value): 1}) == 1)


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
    """`birth_weight` is a measurement."""
    return [
        column
        for column in columns
        if column.name.words & WEIGHT_WORDS and column.numbers is not None
        if column.name.words <= WEIGHT_WORDS | {"sample", "sampling", "case", "survey", "row", "instance"}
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


def where_entries(split: tuple[Profile, str] | None, runs: Profile | None) -> list[Entry]:
    if runs:
        also = f", {split[0].header}: {split[1]}" if split else ""
        note = (
            f"the rows of one model, as in {{{runs.header}: {next(iter(runs.levels.values()))}{also}}}, since "
            f"{quoted(runs.header)} holds {listed(runs.levels.values())}. Delete the line to audit all rows"
        )
        return [Entry("where", None, note)]
    note = "the rows that the model was not fitted on"
    return [Entry("where", {split[0].header: split[1]}, note)] if split else []


def counts(columns: list[Profile]) -> list[Profile]:
    """In a table of counts, no two rows agree in all the other columns, though those have few values."""
    found = []
    for column in columns:
        others = [one for one in columns if one is not column]
        is_named = (
            column.name.words <= COUNT_WORDS | {"total", "of", "num"} and column.name.words & COUNT_WORDS
        )
        if (
            is_named
            and is_whole(column)
            and others
            and all(one.levels or one.is_probability for one in others)
        ):
            cells = np.column_stack([one.column.categories().codes for one in others])
            if (
                len(np.unique(cells, axis=0))
                == len(cells)
                >= 2 * max(one.column.distinct_count for one in others)
            ):
                found.append(column)
    return found


def is_whole(column: Profile) -> bool:
    return (
        column.numbers is not None
        and column.is_quantity
        and not (column.has_fractions or (column.numbers < 0).any())
    )
