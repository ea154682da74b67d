"""Outcomes in score order, with the sums that several formulas share."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from forwhom.immutable import immutable
from forwhom.metrics.isotonic import hull_candidates, isotonic_blocks
from forwhom.tallies.mass import Floats, Integers, ratio
from forwhom.tallies.scores import Scores
from forwhom.threads import cached_property


def inner(left: Floats, right: Floats) -> Floats:
    """The sum of products along the last axis, without a temporary of the inputs' size."""
    products: Floats = np.einsum("...i,...i->...", left, right)
    return products


class RankSums(NamedTuple):
    """Over the positive cases, by weight."""

    outranked: Floats
    """The negatives' weight above each. Ties count half."""
    precision: Floats

    @staticmethod
    def of(positive: Floats, true: Floats, false: Floats, midway: Floats) -> "RankSums":
        """`true` and `false` are at or above each step; `midway` counts half the step's own negatives."""
        return RankSums(inner(positive, midway), inner(positive, true / np.maximum(true + false, 1e-300)))


class Curve:
    def __init__(self, weight: Floats, score: Floats | None = None) -> None:
        """`weight` is by outcome and step, lowest score first. `score` is each step's mean, where steps are bins."""
        self._weight, self.score = weight, score

    @property
    def weight(self) -> Floats:
        """[..., 2, steps]"""
        return self._weight

    @property
    def positive(self) -> Floats:
        return self.weight[..., 1, :]

    @cached_property
    def both(self) -> Floats:
        return self.weight[..., 0, :] + self.positive

    @cached_property
    def totals(self) -> Floats:
        totals: Floats = self.weight.sum(-1)
        return totals

    @cached_property
    def above(self) -> Floats:
        """Each outcome's weight at or above each step."""
        return np.cumsum(self.weight[..., ::-1], -1)[..., ::-1]

    @cached_property
    def sums(self) -> RankSums:
        false, true = self.above[..., 0, :], self.above[..., 1, :]
        return RankSums.of(self.positive, true, false, false - self.weight[..., 0, :] / 2)

    @property
    def brier(self) -> Floats:
        assert self.score is not None
        return self.mean_of((self.score[..., None, :] - [[0], [1]]) ** 2)

    @cached_property
    def isotonic_brier(self) -> Floats:
        """The Brier score after the best order-preserving recalibration."""
        starts, weight, rate = self._blocks
        errors = np.bincount(
            starts // self.both.shape[-1], weight * rate * (1 - rate), self.both[..., 0].size
        )
        return ratio(errors.reshape(self.both.shape[:-1]), self.totals.sum(-1))

    @property
    def isotonic(self) -> Floats:
        """That recalibration's probability at each step that has cases."""
        starts, _, rate = self._blocks
        lengths = np.diff(starts, prepend=0, append=self.both.size)
        return np.repeat(np.append(0, rate), lengths).reshape(self.both.shape)

    @cached_property
    def _blocks(self) -> tuple[Integers, Floats, Floats]:
        return isotonic_blocks(self.positive, self.both)

    def mean_of(self, values: Floats) -> Floats:
        """Of a per-row value, given by outcome and step."""
        return ratio(inner(self.weight, values).sum(-1), self.totals.sum(-1))

    def influence_on_mean(self, values: Floats) -> Floats:
        return ratio(values - self.mean_of(values)[..., None, None], self.totals.sum(-1)[..., None, None])


@immutable
class _Spread:
    """Of some cases' placements, under the squared weights."""

    total: Floats
    mean: Floats
    squares: Floats

    @staticmethod
    def of(placements: Floats, squares: Floats) -> "_Spread":
        total = squares.sum(-1)
        mean = ratio(inner(placements, squares), total, 0)
        return _Spread(total, mean, inner(np.square(placements - mean[:, None]), squares))

    def about(self, centre: Floats) -> Floats:
        return self.squares + self.total * (self.mean - centre) ** 2


class _Stretch(NamedTuple):
    sums: RankSums
    spreads: tuple[list[_Spread], list[_Spread]]
    """Of the negatives, and of the positives."""
    hull: Floats
    """Each outcome's weight at or above the points that may lie on it."""

    @staticmethod
    def of(with_hull: bool, weight: Floats, squares: Floats) -> "_Stretch":
        (true, false, beyond), (of_true, of_false, of_beyond) = weight.swapaxes(0, 1), squares.swapaxes(0, 1)
        positive, midway = true[:, :-1] - true[:, 1:], (false + beyond)[:, :-1] / 2
        negatives = [_Spread.of(true[:, 1:], of_beyond[:, :-1] - of_false[:, 1:])]
        if (tied := of_false[:, :-1] - of_beyond[:, :-1]).any():
            negatives.append(_Spread.of(true[:, :-1] - positive / 2, tied))
        return _Stretch(
            RankSums.of(positive, true[:, :-1], false[:, :-1], midway),
            (negatives, [_Spread.of(midway, of_true[:, :-1] - of_true[:, 1:])]),
            weight[:, 1::-1, hull_candidates(true, false) if with_hull else [0, -1]],
        )


class ExactCurve(Curve):
    """Of every score in some cells. It may be as long as the data, so its sums are taken a stretch at a time."""

    def __init__(self, scores: Scores, brier: Floats | None) -> None:
        """Only a curve with a Brier score can be recalibrated."""
        self._scores, self._brier, self.score = scores, brier, None
        sums, self._spreads, hull = zip(
            *scores.in_stretches(partial(_Stretch.of, brier is not None)), strict=True
        )
        above = np.concatenate(hull, -1)
        self._hull = Curve(np.maximum(above[..., :-1] - above[..., 1:], 0))
        self.totals, self.sums = above[..., 0], RankSums(*np.sum(sums, 0))

    @cached_property
    def weight(self) -> Floats:
        """Negatives with no positive between them share a step, which changes no ranking figure."""
        true, false, beyond = self._scores.corners()[0].swapaxes(0, 1)
        steps = np.zeros((len(true), 2, true.shape[1] - 1, 2))
        steps[:, 0, :, 0], steps[:, 0, :, 1] = (false - beyond)[:, :-1], beyond[:, :-1] - false[:, 1:]
        steps[:, 1, :, 0] = true[:, :-1] - true[:, 1:]
        return steps.reshape(len(true), 2, -1)

    @property
    def brier(self) -> Floats:
        assert self._brier is not None
        return self._brier

    @cached_property
    def isotonic_brier(self) -> Floats:
        return self._hull.isotonic_brier

    @property
    def delong_variances(self) -> Floats:
        """Each outcome's part in the variance of AUC: [cells, 2]."""
        outranked = self.sums.outranked
        means = ratio(np.transpose([self.totals.prod(-1) - outranked, outranked]), self.totals, 0)
        found: Any = [
            sum(one.about(means[:, at]) for own in self._spreads for one in own[at]) for at in (0, 1)
        ]
        variances = ratio(np.transpose(found), self.totals.prod(-1, keepdims=True) ** 2, 0)
        return np.where(variances > 1e-28, variances, 0)  # less is rounding
