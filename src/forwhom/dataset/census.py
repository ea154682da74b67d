"""How many rows are audited, in which groups, and how many are left out and why."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from forwhom.config.schema import Config
from forwhom.dataset.classes import MISSING
from forwhom.dataset.groups import Levels
from forwhom.dataset.identity import ORDER_SAMPLE, Fingerprint
from forwhom.dataset.rows import Batch
from forwhom.results.records import EXPOSED, ModelRecord
from forwhom.tallies.cells import CellCounts
from forwhom.tallies.mass import Floats, Integers, Mass, cross_tabulate, select
from forwhom.tallies.sums import added

NOT_READ = "unmatched_in_join"
Columns = tuple[str, ...]
"""A group column, the two of an intersection, or none for all rows."""


@dataclass(frozen=True)
class Census:
    models: list[ModelRecord]
    rows: int
    mass: Mass
    left_out: dict[str, int]
    """In rows. All else is in cases."""
    cells: CellCounts | None
    """The audited cases, by every group column and then by fold and period."""
    sizes: dict[Columns, Floats]
    lost: dict[Columns, dict[str, Floats]]
    """What each group lost, by reason."""
    unscored: dict[Columns, Floats]
    """The lost cases that lack a model's output, whatever else they lack."""
    unscored_by_outcome: dict[Columns, Floats]
    """Those of them whose true class is known, with one more axis for it. Empty if there are none."""
    unscored_by_period: Floats | None
    fingerprint: Fingerprint

    @staticmethod
    def of(
        batch: Batch, groups: Mapping[str, Levels], splits: Mapping[str, Levels], config: Config
    ) -> "Census":
        first, names = batch.models[0], list(groups)
        mass = Mass.of(len(first)) if first.mass is None else first.mass.sum()
        shape = tuple(len(axis.names) for axis in (*groups.values(), *splits.values()))
        cells = (
            CellCounts.of(batch.factors, shape, first.mass.cases if first.mass else None) if shape else None
        )
        sizes: dict[Columns, Floats] = {(): mass.cases[None]}
        for columns in [*((name,) for name in names), *config.crossed] if cells else ():
            assert cells is not None
            axes = [names.index(name) for name in columns]
            own_shape = tuple(shape[axis] for axis in axes)
            sizes[columns] = cross_tabulate(list(cells.codes[axes]), own_shape, Mass.of(cells.cases)).cases

        def counted(columns: Columns, rows: Integers) -> Floats:
            codes = [batch.read_codes[name][rows] for name in columns] or [np.zeros(len(rows), np.int8)]
            return cross_tabulate(codes, sizes[columns].shape, select(batch.read_mass, rows)).cases

        def by_outcome(columns: Columns, truth: Integers) -> Floats:
            rows = batch.unscored[truth[batch.unscored] != MISSING]
            codes = [batch.read_codes[name][rows] for name in columns] or [np.zeros(len(rows), np.int8)]
            shape = (*sizes[columns].shape, len(first.model["classes"]))
            return cross_tabulate([*codes, truth[rows]], shape, select(batch.read_mass, rows)).cases

        truth = batch.read_truth if len(batch.unscored) and first.model["classes"] else None
        return Census(
            [rows.model for rows in batch.models],
            len(first) // batch.copies,
            mass,
            {
                **batch.passed_over,
                **{reason: len(rows) // batch.copies for reason, rows in batch.lost.items()},
            },
            cells,
            sizes,
            {
                columns: {reason: counted(columns, rows) for reason, rows in batch.lost.items() if len(rows)}
                for columns in sizes
            },
            {columns: counted(columns, batch.unscored) for columns in sizes},
            {
                columns: by_outcome(columns, truth)
                for columns in sizes
                if truth is not None and truth.ndim == 1
            },
            None
            if batch.read_periods is None
            else cross_tabulate(
                [batch.read_periods[batch.unscored]], shape[-1:], select(batch.read_mass, batch.unscored)
            ).cases,
            _fingerprint(batch, config),
        )

    def __add__(self, other: "Census") -> "Census":
        parts = ([getattr(one, field.name) for field in fields(self)[1:]] for one in (self, other))
        return Census(self.models, *added(*parts))

    @property
    def rows_read(self) -> int:
        return self.rows + sum(rows for reason, rows in self.left_out.items() if reason != NOT_READ)

    def offered(self, columns: Columns) -> Floats:
        """Each group's cases, audited or lost."""
        return sum(self.lost[columns].values(), self.sizes[columns])


def _fingerprint(batch: Batch, config: Config) -> Fingerprint:
    """Of the unscored rows too, which another model may score. Nothing may depend on the exposed ones."""
    cases = batch.read_mass.cases if batch.read_mass and config.count else None
    if EXPOSED in batch.lost:
        cases = np.ones(len(batch.usable)) if cases is None else cases.copy()
        cases[batch.lost[EXPOSED]] = 0
    facts = [codes for _, codes in sorted(batch.read_codes.items())]
    first = batch.models[0].take(slice(ORDER_SAMPLE))
    output = np.asarray(first.prediction if first.score is None else first.score, np.float64)
    return Fingerprint.of(
        batch.identity,
        facts if batch.read_truth is None else [batch.read_truth],
        cases,
        output if output.ndim == 1 else output.max(1),
        batch.usable,
    )
