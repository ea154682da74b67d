"""One metric in many cells: its values, and how sure they are."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from forwhom.immutable import immutable
from forwhom.inference.intervals import Interval
from forwhom.inference.shifts import Shift
from forwhom.inference.variance import INDEPENDENT, DesignEffect
from forwhom.tallies.mass import Flags, Floats, Integers
from forwhom.threads import cached_property

Bounds = Callable[[Any, Integers], Interval]
"""The intervals of these cells, with their variances inflated by a factor."""
BY_CELL = (np.ndarray, DesignEffect, Shift)


@immutable
class Estimates:
    """NaN marks whatever does not apply or is not defined. All but `bounds` is as if the rows were independent."""

    value: Floats
    n: Floats
    """The cases in the metric's own denominator."""
    confidence: float
    bounds: Bounds | None = None
    effect: DesignEffect = INDEPENDENT
    independent_se: Floats | None = None
    test: Literal["rates", "ranks", "means"] = "means"
    size: Floats | None = None
    """The evenly weighted cases that limit its precision. For a rate, as it nears 0 and 1: [cells, 2]."""
    k: Floats | None = None
    """For an unweighted share, the cases in its numerator."""
    chance: Floats | None = None
    """For a calibration error, the mean value that a perfectly calibrated model would show."""
    covers: Flags | None = None
    """For an average, the classes that it covers: [cells, classes]."""
    is_heavy_tailed: Flags | None = None
    reason: NDArray[Any] | None = None
    """Why it is undefined, where it is."""
    is_plain: bool = False
    """Of independent rows without weights, for which the tests are made."""
    shift: Shift | None = None
    """Where the threshold was found from a budget. `widened` is as if it had been fixed."""
    positions: Integers | None = None
    """Of these cells, among those that `bounds` knows."""

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, cells: Any) -> "Estimates":
        parts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        parts["positions"] = self._positions
        taken: Any = {key: one[cells] if isinstance(one, BY_CELL) else one for key, one in parts.items()}
        return Estimates(**taken)

    @property
    def _positions(self) -> Integers:
        return np.arange(len(self)) if self.positions is None else self.positions

    def widened(self, inflation: Any) -> Interval:
        return (
            self._independent if isinstance(inflation, float) and inflation == 1 else self._widened(inflation)
        )

    @cached_property
    def _independent(self) -> Interval:
        return self._widened(1.0)

    def _widened(self, inflation: Any) -> Interval:
        if self.bounds is None:
            return Interval(self.value, *np.full((2, len(self)), np.nan))
        _, low, high = self.bounds(inflation, self._positions)
        return Interval(self.value, np.minimum(low, self.value), np.maximum(high, self.value))

    def transformed(self, value: Floats, transform: Callable[[Floats, Integers], Floats]) -> "Estimates":
        """`transform` takes one end of some cells' intervals, and their positions. It is monotonic."""

        def bounds(inflation: Any, at: Integers) -> Interval:
            assert self.bounds
            ends = [transform(end, at) for end in self.bounds(inflation, at)[1:]]
            return Interval(None, np.minimum(*ends), np.maximum(*ends))

        shift = self.shift and self.shift.transformed(self.value, lambda end: transform(end, self._positions))
        return replace(self, value=value, bounds=bounds, shift=shift)

    @cached_property
    def interval(self) -> Interval:
        found = self.widened(self.effect.inflation(self.confidence))
        return self.shift.allowed_for(found, self.confidence) if self.shift else found

    @property
    def se(self) -> Floats:
        if self.independent_se is None:
            return np.full(len(self), np.nan)
        se: Floats = self.independent_se * np.sqrt(self.effect.measured)
        return self.shift.standard_error(se) if self.shift else se

    @property
    def is_defined(self) -> Flags:
        return ~np.isnan(self.value)
