"""The rows under audit, as arrays, and an account of those left out."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forwhom.config.schema import Config
from forwhom.data.classes import MISSING
from forwhom.data.column import Column
from forwhom.data.groups import AS_TYPED, GroupCodes, read_groups
from forwhom.data.table import Table
from forwhom.errors import AuditError
from forwhom.results.records import DataRecord, LeftOutRecord, ModelRecord
from forwhom.tallies.mass import Flags, Floats, Mass, cross_tabulate, select

MOST_CASES = 1e12


@dataclass(frozen=True)
class Rows:
    """One model's output beside the truth. Whatever a task lacks is None."""

    model: ModelRecord
    truth: NDArray[Any] | None = None
    score: NDArray[Any] | None = None
    prediction: NDArray[Any] | None = None
    mass: Mass | None = None

    def __len__(self) -> int:
        return next(len(array) for array in (self.score, self.prediction) if array is not None)

    def take(self, index: NDArray[np.intp]) -> "Rows":
        truth, score, prediction = (
            None if array is None else array.take(index, 0)
            for array in (self.truth, self.score, self.prediction)
        )
        return Rows(self.model, truth, score, prediction, select(self.mass, index))


Reader = Callable[[Table, Config], list[Rows]]
"""A task's reading of each model's columns. A missing class is MISSING, and a missing number is NaN."""


@dataclass(frozen=True)
class Dataset:
    models: list[Rows]
    groups: Mapping[str, GroupCodes]
    record: DataRecord
    left_out: list[LeftOutRecord]
    training: list[Rows]
    """Each model's rows under `train`, which are not audited."""
    folds: GroupCodes | None
    searched: Mapping[str, Column]
    """The `discover` columns, row for row with the models."""


def prepare(table: Table, config: Config, read: Reader) -> Dataset:
    rows_read = len(table) + sum(
        rows for reason, rows in table.left_out.items() if reason != "unmatched_in_join"
    )
    if not rows_read:
        raise AuditError(f"{table.name} has a header and no rows. Check the export.")
    selected = table.matches(config.where, "where")
    in_training = (
        table.matches(config.training_rows, "train") if config.training_rows else ~np.ones_like(selected)
    )
    counts = Counter({"where": int((~selected & ~in_training).sum()), "training": int(in_training.sum())})
    counts.update(table.left_out)
    if not (selected & ~in_training).any():
        raise AuditError(f"No row of {table.name} is left to audit. Check `where` and `train`.")

    table, in_training = table.keep(selected | in_training), in_training[selected | in_training]
    mass, unweighable = read_mass(table, config)
    models = [replace(rows, mass=mass) for rows in read(table, config)]
    reasons, usable = _first_reasons({**table.faults, **_missing(models), **unweighable})
    training = [rows.take(np.flatnonzero(usable & in_training)) for rows in models if config.training_rows]
    if config.training_rows:
        audited = np.flatnonzero(~in_training)
        table, models = table.keep(~in_training), [rows.take(audited) for rows in models]
        reasons, usable = {reason: rows[audited] for reason, rows in reasons.items()}, usable[audited]
    counts.update({reason: int(rows.sum()) for reason, rows in reasons.items()})
    if not usable.any():
        faults = ", ".join(f"{counts[reason]:,} {reason.replace('_', ' ')}" for reason in reasons)
        raise AuditError(
            f"No row of {table.name} can be audited ({faults}). Check the columns that the config names."
        )

    mass = models[0].mass
    groups = {name: read_groups(table[name], settings, mass) for name, settings in config.groups.items()}
    left_out = _left_out_by_group(groups, reasons, mass, config.min_group_size)
    searched = replace(table, columns={name: table[name] for name in config.discover}).keep(usable).columns
    if not usable.all():
        index = np.flatnonzero(usable)
        models = [rows.take(index) for rows in models]
        groups = {name: replace(group, codes=group.codes[index]) for name, group in groups.items()}
    folds = read_groups(table.keep(usable)[config.fold], AS_TYPED, None) if config.fold else None
    record = DataRecord(
        name=table.name,
        sha256=table.sha256,
        rows_read=rows_read,
        rows_used=len(models[0]),
        left_out={reason: count for reason, count in counts.items() if count},
    )
    if config.weight and models[0].mass:
        record["effective_size"] = float(models[0].mass.sum().effective)
    return Dataset(models, groups, record, left_out, training, folds, searched)


def read_mass(table: Table, config: Config) -> tuple[Mass | None, dict[str, Flags]]:
    """Each row's mass, and the rows that have none, by reason."""
    numbers: dict[str, Floats] = {}
    faults: dict[str, Flags] = {}
    for key, name in {"count": config.count, "weight": config.weight}.items():
        if name is not None:
            values = table[name].numbers()
            table[name].refuse(values < 0, f"is negative. A {key} is zero or more.")
            faults |= {f"missing_{key}": np.isnan(values), f"zero_{key}": values == 0}
            numbers[key] = np.nan_to_num(values)
    if config.count is not None:
        column, count = table[config.count], numbers["count"]
        column.refuse(count != np.rint(count), "is not a whole number. Sampling weights go under `weight`.")
        column.refuse(count > MOST_CASES, f"is over the limit of {MOST_CASES:,.0f} cases a row.")
    if not numbers:
        return None, faults
    return Mass.of(numbers.get("count", np.ones(len(table))), numbers.get("weight")), faults


def _missing(models: list[Rows]) -> dict[str, Flags]:
    missing: dict[str, Flags] = {}
    for rows in models:
        for key, array in {"label": rows.truth, "score": rows.score, "prediction": rows.prediction}.items():
            if array is not None:
                lacking = np.isnan(array) if array.dtype.kind == "f" else array == MISSING
                lacking = lacking.any(1) if lacking.ndim > 1 else lacking
                missing[f"missing_{key}"] = missing.get(f"missing_{key}", False) | lacking
    return missing


def _first_reasons(faults: dict[str, Flags]) -> tuple[dict[str, Flags], Flags]:
    """Lays each unusable row at its first fault alone, and returns the usable rows too."""
    usable = np.ones_like(next(iter(faults.values())))
    reasons = {}
    for reason, rows in faults.items():
        if (rows := rows & usable).any():
            reasons[reason] = rows
            usable &= ~rows
    return reasons, usable


def _left_out_by_group(
    groups: Mapping[str, GroupCodes], reasons: dict[str, Flags], mass: Mass | None, min_group_size: int
) -> list[LeftOutRecord]:
    records: list[LeftOutRecord] = []
    for column, group in groups.items() if reasons else ():
        shape = (len(group.names),)
        read = cross_tabulate([group.codes], shape, mass).cases
        lost = {
            reason: cross_tabulate([group.codes[rows]], shape, select(mass, rows)).cases
            for reason, rows in reasons.items()
        }
        for code in np.flatnonzero(read >= min_group_size):
            by_reason = {reason: int(cases[code]) for reason, cases in lost.items() if cases[code]}
            records.append(
                LeftOutRecord(
                    group={column: group.names[code]},
                    n=int(read[code]),
                    k=sum(by_reason.values()),
                    reasons=by_reason,
                )
            )
    return records if any(record["k"] for record in records) else []
