"""A chunk of the rows under audit, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.dataset.identity import Identity
from forwhom.metrics.rows import Rows
from forwhom.tallies.mass import Flags, Floats, Integers, Mass

MOST_CASES = 1e12


@dataclass(frozen=True)
class Batch:
    models: list[Rows]
    codes: Mapping[str, Integers]
    """By group column, row for row with the models."""
    splits: Mapping[str, Integers]
    """Of the folds and the periods, by column."""
    held_equal: Mapping[str, Integers]
    """By column of `adjust_for`."""
    clusters: Mapping[str, Integers]
    """By column that may be the cluster, each row's bucket. One is left once it is chosen."""
    training: list[Rows]
    """Each model's rows under `train`, which are not audited."""
    usable: Flags
    """Which of the audited rows that were read are in `models`."""
    lost: Mapping[str, Integers]
    """The positions of the others, by their first fault."""
    unscored: Integers
    """The positions of those among them that lack a model's output."""
    read_codes: Mapping[str, Integers]
    read_clusters: Integers | None
    read_periods: Integers | None
    read_mass: Mass | None
    read_truth: NDArray[Any] | None
    """Like `read_codes`, of the lost rows too."""
    identity: Identity
    passed_over: Mapping[str, int]
    """The rows that were never offered for audit, by reason."""
    copies: int = 1
    """How many of its rows stand for each row of the data."""

    @property
    def factors(self) -> list[Integers]:
        """Of each group column, and then of the folds and the periods."""
        return [*self.codes.values(), *self.splits.values()]

    def without(self, rows: Flags, reason: str) -> "Batch":
        kept, lost, usable = np.flatnonzero(~rows), np.flatnonzero(self.usable)[rows], self.usable.copy()
        usable[lost] = False
        return replace(self.take(kept), usable=usable, lost={**self.lost, reason: lost})

    def take(self, kept: Integers | slice) -> "Batch":
        """What is said of the rows that were read stays as it is."""
        return replace(
            self,
            models=[one.take(kept) for one in self.models],
            codes={name: own[kept] for name, own in self.codes.items()},
            splits={name: own[kept] for name, own in self.splits.items()},
            held_equal={name: own[kept] for name, own in self.held_equal.items()},
            clusters={name: own[kept] for name, own in self.clusters.items()},
        )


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
    if "count" not in numbers:
        return Mass.of_weights(numbers["weight"]), faults
    return Mass.of(numbers["count"], numbers.get("weight")), faults
