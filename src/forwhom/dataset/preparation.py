"""The rows under audit, as batches of arrays, and an account of those left out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import or_

import numpy as np

from forwhom.columns.column import Column
from forwhom.columns.table import Table
from forwhom.config.periods import PERIOD
from forwhom.config.schema import Config
from forwhom.dataset import totals
from forwhom.dataset.census import Census
from forwhom.dataset.classes import MISSING
from forwhom.dataset.clusters import Clusters, candidates, spread_by_cluster, widest
from forwhom.dataset.extras import with_extras
from forwhom.dataset.factors import Factor, read_factors
from forwhom.dataset.groups import Levels, group_codes
from forwhom.dataset.identity import Identity
from forwhom.dataset.rows import Batch, read_mass
from forwhom.dataset.selection import in_training, sampled, selected
from forwhom.dataset.survey import Survey, survey
from forwhom.errors import AuditError
from forwhom.execution.chunks import Chunks, Whole
from forwhom.metrics.rows import Rows
from forwhom.progress import stage
from forwhom.results.records import EXPOSED, ModelRecord
from forwhom.tallies.cells import CellCounts
from forwhom.tallies.mass import Flags, Integers, Mass
from forwhom.tallies.moments import Moments

NO_OUTPUT = ("missing_score", "missing_prediction")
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
    groups: Mapping[str, Levels]
    splits: Mapping[str, Levels]
    census: Census
    clusters: Clusters | None
    searched: Searched | None
    identifier: str | None
    """A column that tells every row apart."""
    factors: Mapping[str, Factor]
    """By column of `adjust_for`."""
    exposed: CellCounts | None = None
    """The cells whose rows are left out because subtraction would give them away."""

    def rows_of(self, position: int) -> Chunks[Rows]:
        return self.batches.map(lambda batch: batch.models[position])

    def without(self, exposed: CellCounts, config: Config) -> "Dataset":
        if not len(exposed.cases):
            return self
        batches, searched = self.batches.map(partial(_without, exposed)), self.searched
        if searched:
            kept = Table(searched.columns).keep(~exposed.holds(searched.batch.factors))
            searched = Searched(_without(exposed, searched.batch), kept.columns)
        census = batches.total(partial(Census.of, groups=self.groups, splits=self.splits, config=config))
        return replace(self, batches=batches, census=census, searched=searched, exposed=exposed)

    def with_models(self, models: list[ModelRecord]) -> "Dataset":
        batches = self.batches.map(partial(_with_models, models))
        return replace(self, batches=batches, census=replace(self.census, models=models))

    def exposed_rows(self, table: Table) -> Flags:
        assert self.exposed
        return self.exposed.holds(
            [*group_codes(self.groups, table).values(), *group_codes(self.splits, table).values()]
        )


def _with_models(models: list[ModelRecord], batch: Batch) -> Batch:
    return replace(
        batch, models=[replace(rows, model=one) for rows, one in zip(batch.models, models, strict=True)]
    )


def _without(exposed: CellCounts, batch: Batch) -> Batch:
    return batch.without(exposed.holds(batch.factors), EXPOSED)


def prepare(name: str, tables: Chunks[Table], config: Config, read: Reader, has_classes: bool) -> Dataset:
    tables = tables.map(partial(selected, config))
    found = survey(name, tables, config, has_classes)
    clusters, identifier = candidates(tables, config)
    factors = read_factors(found.held_equal, tables, config, min((one.count for one in clusters), default=0))
    if len(clusters) > 1:
        spreads = tables.map(partial(_batch, found, {}, clusters, None, config, read)).total(
            partial(_spreads, clusters)
        )
        clusters = [one for one in clusters if one.column == widest(spreads)]
    as_batch = partial(_batch, found, factors, clusters, identifier, config, read)
    batches = tables.map(as_batch)
    stage("Counting the groups")
    census = batches.total(lambda batch: Census.of(batch, found.groups, found.splits, config))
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
    return Dataset(
        batches,
        found.groups,
        found.splits,
        census,
        next(iter(clusters), None),
        searched,
        identifier,
        factors,
    )


def _spreads(clusters: list[Clusters], batch: Batch) -> dict[str, list[Moments]]:
    """Of what the figures are made of: the outcomes or the output, and the errors."""
    rows = batch.models[0]
    output = np.asarray(rows.claim[1] if rows.prediction is None else rows.prediction)
    values = [output]
    if rows.truth is not None:
        signed = rows.claim[1] - rows.claim[0] if rows.score is not None else output - rows.truth
        values = [
            signed,
            np.abs(signed) if rows.score is not None or not rows.model["classes"] else output != rows.truth,
        ]
    return {
        one.column: spread_by_cluster(batch.clusters[one.column], one, values, rows.mass) for one in clusters
    }


def _batch(
    found: Survey,
    factors: Mapping[str, Factor],
    clusters: list[Clusters],
    identifier: str | None,
    config: Config,
    read: Reader,
    table: Table,
) -> Batch:
    table = totals.in_halves(table) if config.selected else table
    trains = in_training(table, config)
    mass, unweighable = read_mass(table, config)
    if config.selected and config.count:
        weights = np.nan_to_num(table[config.weight].numbers()) if config.weight else None
        mass = Mass.of(totals.cases(table, config.selected, config.count), weights)
    models = [replace(rows, mass=mass) for rows in with_extras(read(table, found, config), table, config)]
    faults = {**table.faults, **_missing(models), **unweighable}
    training = []
    if config.training_rows:
        fitted_on = np.flatnonzero(_first_faults(faults)[1] & trains)
        training = [rows.take(fitted_on) for rows in models]
        audited = np.flatnonzero(~trains)
        table, models = table.keep(~trains), [rows.take(audited) for rows in models]
        faults = {reason: rows[audited] for reason, rows in faults.items()}
    lost, usable = _first_faults(faults)
    codes = group_codes(found.groups, table)
    splits = {name: levels.codes(table[name]) for name, levels in found.splits.items()}
    kept = None if usable.all() else np.flatnonzero(usable)
    passed_over = {"where": 0, "training": 0, **table.left_out}
    passed_over["training"] += int(np.count_nonzero(trains))
    of_clusters = {one.column: one.codes(table) for one in clusters}
    named_by = next(iter(of_clusters.values()), table[identifier] if identifier else None)

    def of_usable(columns: dict[str, Integers]) -> dict[str, Integers]:
        return {name: own if kept is None else own[kept] for name, own in columns.items()}

    return Batch(
        models=[rows.take(kept) for rows in models],
        codes=of_usable(codes),
        splits=of_usable(splits),
        held_equal=of_usable(
            {name: one.levels.codes(table[config.by_period(name)]) for name, one in factors.items()}
        ),
        clusters=of_usable(of_clusters),
        training=training,
        usable=usable,
        lost=lost,
        unscored=np.flatnonzero(reduce(or_, (faults[reason] for reason in NO_OUTPUT if reason in faults))),
        read_codes=codes,
        read_periods=splits.get(PERIOD),
        read_mass=models[0].mass,
        read_truth=models[0].truth,
        identity=Identity.of(table, config, named_by),
        passed_over=passed_over,
        copies=totals.HALVES if config.selected else 1,
    )


def _missing(models: list[Rows]) -> dict[str, Flags]:
    missing: dict[str, Flags] = {}
    for rows in models:
        for key, array in {"label": rows.truth, "score": rows.score, "prediction": rows.prediction}.items():
            if array is not None:
                lacking = np.isnan(array) if array.dtype.kind == "f" else array == MISSING
                lacking = lacking.any(1) if lacking.ndim > 1 else lacking
                reason = f"missing_{key}"
                missing[reason] = missing[reason] | lacking if reason in missing else lacking
    return missing


def _first_faults(faults: dict[str, Flags]) -> tuple[dict[str, Integers], Flags]:
    """Lays each unusable row at its first fault alone, and returns the usable rows too."""
    usable = np.ones_like(next(iter(faults.values())))
    lost: dict[str, Integers] = {}
    for reason, rows in faults.items():
        lost[reason] = np.flatnonzero(rows & usable if rows.any() else ())
        usable[lost[reason]] = False
    return lost, usable
