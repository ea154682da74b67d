"""The records of the figures that a config defines: costs by row, columns' means and callers' functions."""

import math
from functools import partial
from typing import Any

import numpy as np

from forwhom.config.measures import Measure, parameters_of
from forwhom.config.schema import Config
from forwhom.dataset.preparation import Dataset
from forwhom.dataset.probabilities import Span
from forwhom.errors import AuditError, quoted
from forwhom.immutable import immutable
from forwhom.metrics import confusion
from forwhom.metrics.record import ColumnMean, Metric, OfDecisions, OfRows
from forwhom.metrics.rows import Rows
from forwhom.results.records import ModelRecord
from forwhom.tallies.moments import Moments
from forwhom.tallies.tally import Tally


def cost_metric(config: Config, dataset: Dataset) -> OfDecisions | None:
    if config.costs is None:
        return None
    if fixed := config.costs.fixed:
        return confusion.cost(*fixed)
    highest = dataset.rows_of(0).total(lambda rows: Span.of(np.asarray(rows.price))).high
    if highest <= 0:
        raise AuditError("Under `costs`, every error of every audited row costs nothing. Check the columns.")
    # Intervals show the highest cost, which is one case's until it is rounded.
    return confusion.cost_by_row(2.0 ** math.ceil(math.log2(highest)))


@immutable
class _Column:
    span: Span
    moments: Moments
    fractions: int
    """How many values are neither 0 nor 1."""

    @staticmethod
    def of(name: str, rows: Rows) -> "_Column":
        values = rows.columns[name][~np.isnan(rows.columns[name])]
        return _Column(Span.of(values), Moments.of_all(values), int(np.count_nonzero(values * (1 - values))))

    def __add__(self, other: "_Column") -> "_Column":
        return _Column(self.span + other.span, self.moments + other.moments, self.fractions + other.fractions)


def column_means(config: Config, dataset: Dataset) -> list[Metric]:
    asked = [(one, one.mean) for one in config.metrics if one.mean]
    if not asked:
        return []
    found = dataset.rows_of(0).total(lambda rows: [_Column.of(name, rows) for _, name in asked])
    return [_mean(*one, column, config.min_group_size) for one, column in zip(asked, found, strict=True)]


def _mean(asked: Measure, name: str, column: _Column, fewest: int) -> ColumnMean:
    if not column.span.rows:
        raise AuditError(
            f"`metrics` asks for the mean of {quoted(name)}, which is blank in every audited row."
        )
    traits = traits_for(column.span, math.sqrt(column.moments.variance[0]))
    if not column.fractions:
        traits |= {"extremes": (0.0, 1.0), "highest": 1.0}
    elif column.span.low >= 0:
        traits["tail"] = asked.key
    return ColumnMean(
        key=asked.key,
        label=asked.name or f"Mean {name}",
        definition=f"The mean of the column “{name}”, over the cases that have a value.",
        needs=(),
        per_row=partial(_column, name),
        better=asked.better,
        lowest=0.0 if column.span.low >= 0 else -np.inf,
        undefined_when="no case has a value",
        obstacle=partial(_too_few_values, asked.key, fewest),
        **traits,
    )


def _too_few_values(key: str, fewest: int, tally: Tally) -> list[str | None]:
    known = np.rint(tally.means[key].cases)
    is_few = (known > 0) & (known < np.minimum(fewest, tally.sizes))
    return [f"fewer than {fewest} cases have a value" if one else None for one in is_few]


def _column(name: str, rows: Rows) -> Any:
    return rows.columns[name]


def traits_for(span: Span, typical_size: float) -> dict[str, Any]:
    """Nothing but its values says how a figure of one's own is to be judged."""
    if span.low < 0:
        return {"scale": "signed", "unit": typical_size or 1.0}
    return {"scale": "size", "judged_as": "rate" if span.high <= 1 else None}


def functions(config: Config, model: ModelRecord, is_audited: bool) -> list[Metric]:
    """A rival that lacks a function's input goes without it."""
    found: list[Metric] = []
    has = {"score": model["score_is"], "prediction": model["decided_by"]}
    for asked in config.metrics:
        if asked.function is None:
            continue
        takes = asked.takes or ("prediction" if has["prediction"] or not is_audited else "score")
        place = f"Under `metrics`, {quoted(asked.label)}"
        if config.label is None:
            raise AuditError(f"{place} needs true outcomes. Add `label`, or remove it.")
        if (config.weight or config.count) and "sample_weight" not in parameters_of(asked.function):
            raise AuditError(f"{place} takes no `sample_weight`, which `weight` and `count` need. Add one.")
        if has[takes]:
            found.append(
                OfRows(
                    key=asked.key,
                    label=asked.label,
                    definition=f"A function of the outcomes and the {takes}s, given in Python.",
                    needs=(),
                    function=asked.function,
                    takes=takes,
                    better=asked.better,
                )
            )
        elif is_audited:
            raise AuditError(f"{place} takes a {takes}, and the model gives none. Check its `takes`.")
    return found
