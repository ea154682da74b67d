"""How many rows are audited, in which groups, and how many are left out and why."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from forwhom.config.schema import Config
from forwhom.data.groups import Groups
from forwhom.data.rows import Batch
from forwhom.results.records import LeftOutRecord, ModelRecord
from forwhom.tallies.mass import Floats, Mass, cross_tabulate, select
from forwhom.tallies.sums import added

NOT_READ = "unmatched_in_join"


@dataclass(frozen=True)
class Census:
    models: list[ModelRecord]
    rows: int
    mass: Mass
    left_out: dict[str, int]
    sizes: dict[tuple[str, ...], Floats]
    """The audited cases in each cell of each group column and intersection."""
    lost: dict[str, dict[str, Floats]]
    """By group column and reason, the cases that each group lost."""

    @staticmethod
    def of(batch: Batch, groups: Mapping[str, Groups], config: Config) -> "Census":
        first = batch.models[0]
        sizes = {}
        for columns in [*((name,) for name in groups), *config.crossed]:
            shape = tuple(len(groups[name].names) for name in columns)
            sizes[columns] = cross_tabulate([batch.codes[name] for name in columns], shape, first.mass).cases
        lost = {
            name: {
                reason: cross_tabulate(
                    [codes[rows]], (len(groups[name].names),), select(batch.read_mass, rows)
                ).cases
                for reason, rows in batch.lost.items()
            }
            for name, codes in batch.read_codes.items()
        }
        return Census(
            [rows.model for rows in batch.models],
            len(first),
            Mass.of(len(first)) if first.mass is None else first.mass.sum(),
            {**batch.passed_over, **{reason: len(rows) for reason, rows in batch.lost.items()}},
            sizes,
            lost,
        )

    def __add__(self, other: "Census") -> "Census":
        parts = ((one.rows, one.mass, one.left_out, one.sizes, one.lost) for one in (self, other))
        return Census(self.models, *added(*parts))

    @property
    def rows_read(self) -> int:
        return self.rows + sum(rows for reason, rows in self.left_out.items() if reason != NOT_READ)

    def left_out_by_group(self, groups: Mapping[str, Groups], min_group_size: int) -> list[LeftOutRecord]:
        records: list[LeftOutRecord] = []
        for column, lost in self.lost.items():
            read = sum(lost.values(), self.sizes[column,])
            for code in np.flatnonzero(read >= min_group_size):
                by_reason = {reason: int(cases[code]) for reason, cases in lost.items() if cases[code]}
                records.append(
                    LeftOutRecord(
                        group={column: groups[column].names[code]},
                        n=int(read[code]),
                        k=sum(by_reason.values()),
                        reasons=by_reason,
                    )
                )
        return records if any(record["k"] for record in records) else []
