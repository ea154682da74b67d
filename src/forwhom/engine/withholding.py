"""What to withhold or leave out, so that no subtraction gives figures on fewer than `min_group_size` cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from forwhom.engine.differencing import Published
from forwhom.tallies.cells import CellCounts
from forwhom.tallies.mass import Flags, Integers

SMALLISH = 5
"""Times `min_group_size`. A group below that is cheap to withhold, and too small for a sweep or fine bins."""
MOST_LEFT_OUT = 0.05
Axes = tuple[int, ...]
"""A published table: one axis of the cells, or two crossed."""
Level = tuple[Axes, int]
"""A group: its table, and its position there."""


@dataclass
class Withholding:
    cells: CellCounts
    tables: Sequence[Axes]
    fewest: int
    references: frozenset[Level]
    """Withheld only as a last resort."""
    blanks: Mapping[int, int]
    """By axis, the code of `(missing)`."""
    neighbours: set[Level] = field(default_factory=set)
    left_out: Flags = field(init=False)

    def __post_init__(self) -> None:
        self.left_out = np.zeros(len(self.cells.cases), bool)
        while self.fewest <= self.cells.cases.sum() and self._guard_once():
            pass

    def _guard_once(self) -> bool:
        """Whether anything was exposed. A guard can expose something else, so the search is then repeated."""
        kept = np.flatnonzero(~self.left_out)
        cells = self.cells.take(~self.left_out)
        if cells.cases.min() >= self.fewest:
            return False
        sizes = self._shown(cells)
        levels = sorted(sizes, key=lambda level: (level not in self.references, -sizes[level]))
        published = self._published(cells, levels)
        without = cache(lambda axis: self._published(cells, [one for one in levels if axis not in one[0]]))
        hidden: set[int] = set()
        is_changed = False
        for exposure in sorted(published.exposures(), key=lambda found: cells.cases[found.cells].sum()):
            if hidden.intersection(exposure.groups.tolist()) or self.left_out[kept[exposure.cells]].any():
                continue
            named = exposure.cells
            for axis, blank in self.blanks.items():
                # A blank names nobody, unless the other columns single the same cases out.
                is_blank = cells.codes[axis, named] == blank
                if is_blank.any() and not without(axis).exposes(exposure.cells):
                    named = named[~is_blank]
            if not named.size:
                continue
            is_changed = True
            groups = published.to_hide(int(exposure.groups[-1])).tolist()
            neighbours = {levels[group - 1] for group in groups}
            if self._are_cheap(neighbours, sizes) or not self._may_leave_out(kept[named]):
                self.neighbours |= neighbours
                hidden.update(groups)
            else:
                self.left_out[kept[named]] = True
        return is_changed

    def _shown(self, cells: CellCounts) -> dict[Level, float]:
        sizes: dict[Level, float] = {}
        for axes in self.tables:
            margin = np.bincount(cells.margin_codes(axes), cells.cases)
            sizes |= {(axes, code): margin[code] for code in np.flatnonzero(margin >= self.fewest).tolist()}
        return {level: size for level, size in sizes.items() if level not in self.neighbours}

    def _published(self, cells: CellCounts, levels: list[Level]) -> Published:
        """The total is the first group."""
        count = 1 + len(levels)
        group_of = {axes: np.full(np.prod([cells.shape[one] for one in axes]), count) for axes, _ in levels}
        for group, (axes, code) in enumerate(levels, 1):
            group_of[axes][code] = group
        member_of = [groups[cells.margin_codes(axes)] for axes, groups in group_of.items()]
        return Published(
            np.array([np.zeros(len(cells.cases), int), *member_of]), count, cells.cases, self.fewest
        )

    def _are_cheap(self, neighbours: set[Level], sizes: dict[Level, float]) -> bool:
        if neighbours & self.references or max(map(sizes.__getitem__, neighbours)) >= SMALLISH * self.fewest:
            return False
        left = [axes for axes, _ in sizes.keys() - neighbours - self.neighbours]
        return all(left.count(axes) >= 2 for axes, _ in neighbours)

    def _may_leave_out(self, cells: Integers) -> bool:
        cases = self.cells.cases
        gone = cases[self.left_out].sum() + cases[cells].sum()
        return bool(gone <= MOST_LEFT_OUT * cases.sum() and cases.sum() - gone >= self.fewest)
