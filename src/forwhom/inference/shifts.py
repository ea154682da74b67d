"""What it does to a figure's interval that its threshold was found from a budget, on the same rows.

The budgeted rate is off by some standard errors, Z. The threshold that truly meets the budget is then the one at
which the rate that is seen lies Z beyond it, and the figure's own error goes with Z as far as the two are correlated.
Mixing over Z needs no density of the scores, and holds where ties make the threshold jump.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from forwhom.immutable import immutable
from forwhom.inference.intervals import Interval, z_for
from forwhom.tallies.mass import Floats, ratio

NORMALS = np.linspace(-3, 3, 25)
HALVINGS = 18


@immutable
class Shift:
    moves: Floats
    """How much higher the figure is at each value of Z: [cells, draws]."""
    correlation: Floats
    """Of the figure with each independent part of Z: [cells, parts]. Two models' budgets make two parts."""
    limits: Floats
    """The figure's range: [cells, 2]."""
    normals: Floats
    """[draws, parts]"""

    @staticmethod
    def of(value: Floats, moved: Floats, correlation: Floats, limits: tuple[float, float]) -> "Shift":
        """`moved` is the figure at the threshold for each of NORMALS."""
        moves, parts = np.nan_to_num(moved - value[:, None]), np.nan_to_num(correlation).clip(-1, 1)[:, None]
        return Shift(moves, parts, np.tile(limits, (len(value), 1)), NORMALS[:, None])

    @staticmethod
    def paired(moves: list[Floats], correlations: list[Floats], between: float) -> "Shift":
        """Of the second model's figure minus the first's. `between` is the correlation of their budgets' errors."""
        normals = np.reshape(np.meshgrid(NORMALS, NORMALS[::2]), (2, -1)).T
        apart = np.sqrt(max(1 - between**2, 0))
        first, second = (
            own[:, np.abs(one[:, None] - NORMALS).argmin(1)]
            for own, one in zip(moves, (normals[:, 0], normals @ [between, apart]), strict=True)
        )
        beyond = (
            (correlations[1] - between * correlations[0]) / apart if apart > 1e-6 else 0 * correlations[0]
        )
        parts = _within_one(np.nan_to_num(np.stack([correlations[0], beyond], 1)))
        return Shift(second - first, parts, np.tile([-np.inf, np.inf], (len(parts), 1)), normals)

    def __getitem__(self, cells: Any) -> "Shift":
        return Shift(self.moves[cells], self.correlation[cells], self.limits[cells], self.normals)

    def transformed(self, value: Floats, transform: Callable[[Floats], Floats]) -> "Shift":
        """`transform` is monotonic, and takes an array whose last axis is the cells."""
        limits = transform(self.limits.T).T
        sign = np.where(limits[:, :1] > limits[:, 1:], -1, 1)
        moves = np.nan_to_num((transform(value + self.moves.T) - transform(value)).T)
        return Shift(moves, self.correlation * sign, np.sort(limits), self.normals)

    @property
    def _chances(self) -> Floats:
        density = np.exp(-(self.normals**2).sum(1) / 2)
        return density / density.sum()  # type: ignore[no-any-return]

    def _given_each_draw(self, se: Floats) -> tuple[Floats, Floats]:
        """How far the truth is expected above the figure, and the standard error that is left."""
        left = np.sqrt(np.maximum(1 - (self.correlation**2).sum(1), 0))
        return self.moves - se[:, None] * (self.correlation @ self.normals.T), se * left

    def standard_error(self, se: Floats) -> Floats:
        centres, left = self._given_each_draw(se)
        return np.where(self.moves.any(1), np.sqrt(centres**2 @ self._chances + left**2), se)

    def allowed_for(self, found: Interval, confidence: float) -> Interval:
        """`found` is the interval at a threshold that was fixed beforehand."""
        value, ends, z, chances = found.value, [], z_for(confidence), self._chances
        for side, end in ((-1, found.low), (1, found.high)):
            applies = np.isfinite(end) & np.isfinite(value) & self.moves.any(1)
            centres, left = self[applies]._given_each_draw(np.abs(end[applies] - value[applies]) / z)
            centres = centres * side
            near, far = np.zeros(len(left)), np.maximum(centres.max(1) + z * left, 0)
            for _ in range(HALVINGS):
                middle = (near + far) / 2
                beyond = ndtr((centres - middle[:, None]) / np.maximum(left, 1e-100)[:, None]) @ chances
                is_short = beyond > (1 - confidence) / 2
                near, far = np.where(is_short, middle, near), np.where(is_short, far, middle)
            ends.append(np.array(end, np.float64))
            ends[-1][applies] = (value[applies] + side * far).clip(*self.limits[applies].T)
        return Interval(value, *ends)


def _within_one(parts: Floats) -> Floats:
    return parts / np.maximum(np.linalg.norm(parts, axis=1, keepdims=True), 1)  # type: ignore[no-any-return]


def _width(found: Interval) -> Floats:
    return np.nan_to_num(found.high - found.low, posinf=0, neginf=0)[:, None]  # type: ignore[no-any-return]


def of_difference(
    shifts: tuple[Shift, Shift], sides: list[Interval], found: Interval, confidence: float
) -> Interval:
    """Two cells share the threshold, so what moves both alike cancels."""
    first, second = shifts
    along = first.correlation * _width(sides[0]) - second.correlation * _width(sides[1])
    parts = _within_one(ratio(along, _width(found), 0))
    limits = np.tile([-np.inf, np.inf], (len(parts), 1))
    return Shift(first.moves - second.moves, parts, limits, first.normals).allowed_for(found, confidence)


def of_ratio(
    shifts: tuple[Shift, Shift], sides: list[Interval], found: Interval, confidence: float
) -> Interval:
    """As a difference of logarithms. Where a threshold nearby leaves a side at zero, that end is kept as it is."""
    with np.errstate(all="ignore"):
        logs: Any = [
            replace(
                shift,
                moves=np.nan_to_num(np.log1p(shift.moves / side.value[:, None]), nan=0, posinf=0, neginf=0),
            )
            for shift, side in zip(shifts, sides, strict=True)
        ]
        *own, whole = (Interval(*np.log(one)) for one in (*sides, found))
        _, *ends = np.exp(of_difference(logs, own, whole, confidence))
    return Interval(found.value, *np.where(np.isnan(ends), found[1:], ends))
