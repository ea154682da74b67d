"""What must be known of all rows before any chunk of them can be read: classes, groups and kinds of score."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.dataset.groups import Levels, known_numbers, named_groups, read_groups
from forwhom.dataset.rows import read_mass
from forwhom.dataset.selection import in_training
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError
from forwhom.execution.chunks import Chunks
from forwhom.tallies.distribution import Distribution
from forwhom.tallies.mass import Flags, Floats, select
from forwhom.tallies.outlines import outlined

QUANTILE_STEPS = 100_000


@dataclass(frozen=True)
class Survey:
    classes: Mapping[str, Vocabulary]
    """Of the label, and then of each model's decisions. Empty where these are numbers."""
    ranks: frozenset[str]
    """The score columns that hold a value outside 0..1."""
    groups: Mapping[str, Levels]
    folds: Levels | None


def survey(name: str, tables: Chunks[Table], config: Config, has_classes: bool) -> Survey:
    counts, classes, outside, groups = tables.total(partial(_look, config, has_classes))
    if not counts["read"]:
        raise AuditError(f"{name} has a header and no rows. Check the export.")
    if not counts["audited"]:
        raise AuditError(f"No row of {name} is left to audit. Check `where` and `train`.")
    return Survey(
        classes,
        frozenset(column for column, count in outside.items() if count),
        {
            column: read_groups(groups.get(column), settings, partial(_spread, tables, config, column))
            for column, settings in config.groups.items()
        },
        named_groups(groups[config.fold], {}) if config.fold else None,
    )


def is_outside_probabilities(values: Floats) -> Flags:
    return (values < 0) | (values > 1)


def _look(
    config: Config, has_classes: bool, table: Table
) -> tuple[dict[str, int], dict[str, Vocabulary], dict[str, bool], dict[str, Vocabulary]]:
    models, audited = config.audited_models.values(), table.keep(~in_training(table, config))
    of_classes = filter(None, [config.label, *(model.prediction for model in models)] * has_classes)
    scores = {model.score: table[model.score].numbers() for model in models if model.score}
    of_groups = [name for name, settings in config.groups.items() if settings.bins in (None, False)]
    return (
        {"read": len(table) + sum(table.left_out.values()), "audited": len(audited)},
        {name: Vocabulary.of(table[name]) for name in of_classes},
        {name: bool(is_outside_probabilities(values).any()) for name, values in scores.items()},
        {name: Vocabulary.of(audited[name]) for name in filter(None, [*of_groups, config.fold])},
    )


def _spread(tables: Chunks[Table], config: Config, column: str) -> Distribution:
    def of(table: Table) -> dict[str, Distribution]:
        audited = table.keep(~in_training(table, config))
        numbers = known_numbers(audited[column], config.groups[column].unknown)[0]
        known = ~np.isnan(numbers)
        return {column: Distribution.of(numbers[known], select(read_mass(audited, config)[0], known))}

    return tables.total(of, lambda _, numbers: outlined(numbers, QUANTILE_STEPS))[column]
