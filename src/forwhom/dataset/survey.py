"""What must be known of all rows before any chunk of them can be read: classes, groups and kinds of score."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from forwhom.columns.column import Column
from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.dataset.classes import MOST_SPELLINGS_OF_TWO_CLASSES
from forwhom.dataset.groups import Levels, known_numbers, named_groups, read_groups
from forwhom.dataset.overlaps import overlapping
from forwhom.dataset.periods import read_periods
from forwhom.dataset.probabilities import Span, could_be_logits
from forwhom.dataset.rows import read_mass
from forwhom.dataset.selection import in_training
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError
from forwhom.execution.chunks import Chunks
from forwhom.tallies.distribution import Distribution
from forwhom.tallies.mass import Floats, select
from forwhom.tallies.outlines import outlined
from forwhom.text import folded_value

QUANTILE_STEPS = 100_000


@dataclass(frozen=True)
class Survey:
    classes: Mapping[str, Vocabulary]
    """Of the label, and then of each model's decisions. Empty where these are numbers."""
    scores: Mapping[str, Span]
    """By score column."""
    by_decision: Mapping[str, Mapping[str, Span]]
    """Of the models whose score may be a confidence: its span under each decision, by folded name."""
    groups: Mapping[str, Levels]
    """By column. Of groups that share rows, each has an entry of its own."""
    splits: Mapping[str, Levels]
    """Of the folds and the periods, by column."""
    held_equal: Mapping[str, Vocabulary]
    """By column of `adjust_for`."""


def survey(name: str, tables: Chunks[Table], config: Config, has_classes: bool) -> Survey:
    counts, classes, scores, by_decision, has_logits, groups = tables.total(
        partial(_look, config, has_classes)
    )
    if not counts["read"]:
        raise AuditError(f"{name} has a header and no rows. Check the export.")
    if not counts["audited"]:
        raise AuditError(f"No row of {name} is left to audit. Check `where` and `train`.")
    if not all(has_logits.values()):
        raise AuditError(
            f"`score_is` says logit, but in {name} each row of `probabilities` already sums to 1. Remove `score_is`."
        )
    factors: dict[str, Levels] = {}
    for column, settings in config.groups.items():
        factors |= overlapping(column, config, groups) or {
            column: read_groups(groups.get(column), settings, partial(spread, tables, config, column))
        }
    return Survey(
        classes,
        scores,
        by_decision,
        factors,
        {
            column: read_periods(groups[column], config.time)
            if config.time and role == "period"
            else named_groups(groups[column], {})
            for role, column in config.splits.items()
        },
        {column: groups[config.by_period(column)] for column in config.adjust_for},
    )


def _look(config: Config, has_classes: bool, table: Table) -> tuple[dict[str, Any], ...]:
    models, audited = config.audited_models.values(), table.keep(~in_training(table, config))
    of_classes = filter(
        None, [*config.outcome_columns, *(model.prediction for model in models)] * has_classes
    )
    of_scores = (name for model in models for name in (model.score, *(model.labels or {}).values()) if name)
    scores = {name: table[name].numbers() for name in of_scores}
    of_groups = [
        one
        for name, own in config.groups.items()
        if own.bins in (None, False)
        for one in own.any_of or [name]
    ]
    return (
        {"read": len(table) + sum(table.left_out.values()), "audited": len(audited)},
        {name: Vocabulary.of(table[name]) for name in of_classes},
        {name: Span.of(values) for name, values in scores.items()},
        {
            name: _by_decision(scores[model.score], table[model.prediction])
            for name, model in config.audited_models.items()
            if model.score and model.prediction and not model.score_is
        },
        {
            name: could_be_logits(table, model, config)
            for name, model in config.audited_models.items()
            if model.probabilities and model.score_is == "logit"
        },
        {
            name: Vocabulary.of(audited[name])
            for name in {*of_groups, *config.splits.values(), *map(config.by_period, config.adjust_for)}
        },
    )


def _by_decision(scores: Floats, decisions: Column) -> dict[str, Span]:
    """Empty where one score below a half shows that they are no confidences."""
    if decisions.distinct_count > MOST_SPELLINGS_OF_TWO_CLASSES or (scores < 0.5).any():
        return {}
    categories, spans = decisions.categories(), defaultdict[str, Span](Span)
    for code, name in enumerate(categories.names):
        spans[folded_value(name)] += Span.of(scores[categories.codes == code])
    return dict(spans)


def spread(tables: Chunks[Table], config: Config, column: str, unknown: list[str] | None) -> Distribution:
    def of(table: Table) -> dict[str, Distribution]:
        audited = table.keep(~in_training(table, config))
        numbers = known_numbers(audited[column], unknown)[0]
        known = ~np.isnan(numbers)
        return {column: Distribution.of(numbers[known], select(read_mass(audited, config)[0], known))}

    return tables.total(of, lambda _, numbers: outlined(numbers, QUANTILE_STEPS))[column]
