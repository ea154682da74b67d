"""The rows under audit, as batches of arrays, and an account of those left out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from forwhom.config.schema import Config
from forwhom.data.census import Census
from forwhom.data.chunks import Chunks, Whole
from forwhom.data.classes import MISSING
from forwhom.data.column import Column
from forwhom.data.groups import Groups
from forwhom.data.rows import Batch, Rows, read_mass
from forwhom.data.selection import in_training, sampled, selected
from forwhom.data.survey import Survey, survey
from forwhom.data.table import Table
from forwhom.errors import AuditError
from forwhom.progress import stage
from forwhom.tallies.mass import Flags, Integers

Reader = Callable[[Table, Survey, Config], list[Rows]]
"""A task's reading of each model's columns. A missing class is MISSING, and a missing number is NaN."""


@dataclass(frozen=True)
class Searched:
    """The rows that `discover` looks at."""

    batch: Batch
    columns: Mapping[str, Column]
    """Row for row with the batch's models."""


@dataclass(frozen=True)
class Dataset:
    batches: Chunks[Batch]
    groups: Mapping[str, Groups]
    folds: Groups | None
    census: Census
    searched: Searched | None

    def rows_of(self, position: int) -> Chunks[Rows]:
        return self.batches.map(lambda batch: batch.models[position])


def prepare(name: str, tables: Chunks[Table], config: Config, read: Reader, has_classes: bool) -> Dataset:
    tables = tables.map(partial(selected, config))
    found = survey(name, tables, config, has_classes)
    as_batch = partial(_batch, found, config, read)
    batches = tables.map(as_batch)
    stage("Counting the groups")
    census = batches.total(lambda batch: Census.of(batch, found.groups, config))
    if not census.rows:
        lost = (
            (reason, rows) for reason, rows in census.left_out.items() if reason not in ("where", "training")
        )
        faults = ", ".join(f"{rows:,} {reason.replace('_', ' ')}" for reason, rows in lost if rows)
        raise AuditError(
            f"No row of {name} can be audited ({faults}). Check the columns that the config names."
        )
    searched = None
    if config.discover:
        sample = sampled(tables, config, lambda table: [~in_training(table, config)])
        batch = batches.chunk if isinstance(batches, Whole) else as_batch(sample)
        columns = Table({name: sample[name] for name in config.discover})
        searched = Searched(batch, columns.keep(~in_training(sample, config)).keep(batch.usable).columns)
    return Dataset(batches, found.groups, found.folds, census, searched)


def _batch(found: Survey, config: Config, read: Reader, table: Table) -> Batch:
    trains = in_training(table, config)
    mass, unweighable = read_mass(table, config)
    models = [replace(rows, mass=mass) for rows in read(table, found, config)]
    faults = {**table.faults, **_missing(models), **unweighable}
    training = []
    if config.training_rows:
        fitted_on = np.flatnonzero(_first_faults(faults)[1] & trains)
        training = [rows.take(fitted_on) for rows in models]
        audited = np.flatnonzero(~trains)
        table, models = table.keep(~trains), [rows.take(audited) for rows in models]
        faults = {reason: rows[audited] for reason, rows in faults.items()}
    lost, usable = _first_faults(faults)
    codes = {name: groups.codes(table[name]) for name, groups in found.groups.items()}
    kept = None if usable.all() else np.flatnonzero(usable)
    passed_over = {"where": 0, "training": 0, **table.left_out}
    passed_over["training"] += int(trains.sum())
    return Batch(
        models=[rows.take(kept) for rows in models],
        codes={name: own if kept is None else own[kept] for name, own in codes.items()},
        folds=found.folds.codes(table[config.fold])[usable] if found.folds and config.fold else None,
        training=training,
        usable=usable,
        lost=lost,
        read_codes=codes,
        read_mass=models[0].mass,
        passed_over=passed_over,
    )


def _missing(models: list[Rows]) -> dict[str, Flags]:
    missing: dict[str, Flags] = {}
    for rows in models:
        for key, array in {"label": rows.truth, "score": rows.score, "prediction": rows.prediction}.items():
            if array is not None:
                lacking = np.isnan(array) if array.dtype.kind == "f" else array == MISSING
                lacking = lacking.any(1) if lacking.ndim > 1 else lacking
                missing[f"missing_{key}"] = missing.get(f"missing_{key}", False) | lacking
    return missing


def _first_faults(faults: dict[str, Flags]) -> tuple[dict[str, Integers], Flags]:
    """Lays each unusable row at its first fault alone, and returns the usable rows too."""
    usable = np.ones_like(next(iter(faults.values())))
    lost: dict[str, Integers] = {}
    for reason, rows in faults.items():
        lost[reason] = np.flatnonzero(rows & usable)
        usable[lost[reason]] = False
    return lost, usable
