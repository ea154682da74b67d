"""Everything that the metrics need to know about some cells of rows. Every array's first axis is the cells."""

from dataclasses import field
from typing import Any

import numpy as np

from forwhom.immutable import immutable
from forwhom.tallies.counts import Counts, pooled
from forwhom.tallies.mass import Floats, Integers, Mass
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import Scores
from forwhom.tallies.sums import added


@immutable
class Tally:
    tables: dict[str, Counts]
    """Always `outcomes`, with an entry per true class. `confusion` is true by decided class, the positive one last."""
    means: dict[str, Moments] = field(default_factory=dict)
    scores: tuple[Scores, ...] = ()
    """With several classes: the likeliest one's, by whether it was right, and then each one's against the rest."""

    def __len__(self) -> int:
        return len(self.outcomes.cases)

    @property
    def claims(self) -> Mass:
        """Whether the scored event happened: [cells, 2]."""
        return self.tables.get("claims", self.tables["outcomes"]).mass

    @property
    def outcomes(self) -> Mass:
        return self.tables["outcomes"].mass

    @property
    def sizes(self) -> Floats:
        sizes: Floats = np.rint(self.outcomes.cases.sum(-1))
        return sizes

    def __getitem__(self, cells: Any) -> "Tally":
        parts: Any = ({name: one[cells] for name, one in own.items()} for own in (self.tables, self.means))
        return Tally(*parts, tuple(one[cells] for one in self.scores))  # type: ignore[call-arg]

    def pooled(self, into: Integers, count: int) -> "Tally":
        """Without the scores."""
        return Tally(
            {name: one.map(lambda layer: pooled(layer, into, count)) for name, one in self.tables.items()},
            {name: one.pooled(into, count) for name, one in self.means.items()},
        )

    def __add__(self, other: "Tally") -> "Tally":
        """Either may have parts that the other lacks."""
        scores = added(self.scores or None, other.scores or None) or ()
        return Tally(added(self.tables, other.tables), added(self.means, other.means), scores)

    def __sub__(self, other: "Tally") -> "Tally":
        """Without the scores."""
        return Tally(
            {name: one - other.tables[name] for name, one in self.tables.items()},
            {name: one - other.means[name] for name, one in self.means.items()},
        )
