"""Finds the few cases whose figures would follow from adding and subtracting the published groups.

A group is a vector over the cells of all group columns crossed. Some cells are exposed if a combination of the
published groups is zero in every other cell. In regression's terms, their residuals are linearly dependent.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import product

import numpy as np

from forwhom.immutable import immutable
from forwhom.tallies.mass import Floats, Integers

RIDGE = 1e-11
ZERO = 1e-7
NEAREST_PER_CASE = 8


@immutable
class Exposure:
    cells: Integers
    groups: Integers
    """The published groups that combine to isolate the cells, in order. Any other combination needs a later one."""


@immutable
class Published:
    member_of: Integers
    """[tables, cells]: the cell's group in each table, or `count` if that is withheld. Later groups go first."""
    count: int
    cases: Floats
    fewest: int

    def exposures(self) -> Iterator[Exposure]:
        """Exact for sets of one or two cells, and a greedy search for larger ones."""
        small = np.flatnonzero(self.cases < self.fewest)
        if not small.size:
            return
        # The leverages of an exposed set add up to one at least, so one of its cases has its share of that.
        leverages = self._covariances(small, small) * self._weights[small]
        suspects = small[leverages / self.cases[small] > 1 / (self.fewest - 1) - ZERO]
        seen: set[int] = set()
        for suspect in suspects[np.argsort(self.cases[suspects], kind="stable")].tolist():
            if suspect not in seen and (found := self._exposure_with(suspect, small)):
                seen.update(found.cells.tolist())
                yield found

    def exposes(self, cells: Integers) -> bool:
        return bool(np.linalg.eigvalsh(self._residuals(cells))[0] < ZERO)

    def to_hide(self, group: int) -> Integers:
        """The group, and the later ones from which it could be worked out."""
        return np.flatnonzero(np.abs(self._inverse[group] @ self._gram)[:-1] > 1e-4)

    def _exposure_with(self, suspect: int, small: Integers) -> Exposure | None:
        """Orthogonal matching pursuit: adds the cell that explains most of the suspect's residual for its cases."""
        others = small[(small != suspect) & (self.cases[small] + self.cases[suspect] < self.fewest)]
        nearness = np.abs(self._inverse[self.member_of[:, suspect]].sum(0)[self.member_of[:, others]].sum(0))
        cells = np.append(suspect, others[np.argsort(-nearness)[: NEAREST_PER_CASE * self.fewest]])
        residuals = self._residuals(cells)
        left, picked = residuals.copy(), list[int]()
        # A wrong pick drops out in the end, so the search may overshoot.
        while left[0, 0] > ZERO and len(picked) < 2 * self.fewest:
            free = np.diagonal(left) > ZERO
            free[0] = False
            if not free.any():
                return None
            explained = np.where(free, left[0] ** 2 / np.maximum(np.diagonal(left), ZERO), -1)
            finishes = explained > left[0, 0] - ZERO
            merit = np.where(finishes, 1, -1) if finishes.any() else explained
            pick = int(np.argmax(merit / self.cases[cells]))
            picked.append(pick)
            left -= np.outer(left[pick], left[pick]) / left[pick, pick]
        if left[0, 0] > ZERO:
            return None
        values = np.append(1, -np.linalg.solve(residuals[np.ix_(picked, picked)], residuals[picked, 0]))
        needed = np.abs(values) > 1e-4
        cells = cells[[0, *picked]][needed]
        if self.cases[cells].sum() >= self.fewest:
            return None
        by_cell = self._inverse[self.member_of[:, cells]].sum(0)
        coefficients = (values[needed] * np.sqrt(self._weights[cells])) @ by_cell
        return Exposure(cells, np.flatnonzero(np.abs(coefficients) > 1e-4))

    def _residuals(self, cells: Integers) -> Floats:
        """One minus the hat matrix, among these cells."""
        roots = np.sqrt(self._weights[cells])
        hat: Floats = np.outer(roots, roots) * self._covariances(cells[:, None], cells)
        return np.eye(len(cells)) - hat

    def _covariances(self, cells: Integers, others: Integers) -> Floats:
        pairs = product(self.member_of[:, cells], self.member_of[:, others])
        return np.asarray(sum(self._inverse[own, other] for own, other in pairs))

    @cached_property
    def _weights(self) -> Floats:
        """Any positive weights would do. Capped ones keep the arithmetic accurate."""
        return np.minimum(self.cases, 2.0 * self.fewest)

    @cached_property
    def _gram(self) -> Floats:
        gram = np.zeros((self.count + 1) ** 2)
        for own, other in product(self.member_of, repeat=2):
            np.add.at(gram, own * (self.count + 1) + other, self._weights)
        return gram.reshape(self.count + 1, -1)

    @cached_property
    def _inverse(self) -> Floats:
        """Over the groups that earlier ones do not add up to, and zero for the others."""
        gram = self._gram[:-1, :-1]
        pivots = np.diagonal(np.linalg.cholesky(gram + np.diag(np.diagonal(gram) * RIDGE))) ** 2
        independent = np.flatnonzero(pivots > 100 * RIDGE * self._weights.sum() + ZERO)
        inverse, among = np.zeros_like(self._gram), np.ix_(independent, independent)
        inverse[among] = np.linalg.inv(gram[among])
        return inverse
