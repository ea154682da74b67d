"""How a figure varies: for independent rows, under weights, and in clusters.

A figure's variance is the sum of its rows' squared influence values, which are first added up by cluster where there
are clusters. The ratio of the two sums is the design effect, and every interval and test is widened by it.
The constants were set by simulation, with `benchmarks/uncertainty.py`.
"""

from typing import Any

import numpy as np

from forwhom.immutable import immutable
from forwhom.inference.intervals import student_factor
from forwhom.tallies.counts import Counts
from forwhom.tallies.mass import Floats, Mass, ratio
from forwhom.tallies.moments import Moments

PRIOR_CLUSTERS = 4
"""What is known from all rows together counts as this many clusters of a cell's own."""
HEAVY_SHARE = 0.5
"""Under weights, sizes go by the heaviest rows. Only some of the extreme rows that went unseen would be those."""
KNOWN_OF_A_TABLE, KNOWN_OF_A_MEAN = 0.5, 0.2
"""The part of the independent rows' variance that is taken as known. All of it would leave intervals short."""
KURTOSIS_COUNTS = 0.8
"""In theory a half, but a sample understates its own."""
ROWS_PER_EVENT = 2.5
"""A rare event's rate has about this many rows in effect for each degree of freedom."""


@immutable
class Influence:
    variance: Floats
    """Were the rows independent."""
    by_bucket: Floats | None = None
    """[3, ..., buckets]: the sums of the influence values, of their sizes, and of the weights."""
    squares: Floats | None = None
    """The sum of the squared weights."""
    rows: Floats | None = None
    """How many rows in effect carry the variance, if not all do alike."""

    @staticmethod
    def of_table(gradient: Floats, table: Counts) -> "Influence":
        """`gradient` is the figure's derivative by each entry. With one more axis than the table, it is of several."""
        cells, size = len(gradient), table.mass.cases[:1].size
        flat = (gradient if np.isfinite(gradient).all() else np.nan_to_num(gradient)).reshape(cells, -1, size)
        shape = gradient.shape[: 1 + gradient.ndim - table.mass.cases.ndim]
        squares = table.mass.squares.reshape(cells, 1, size)
        variance = np.einsum("cfe,cfe,ce->cf", flat, flat, squares[:, 0]).reshape(shape)
        if table.by_bucket is None:
            return Influence(variance)
        weight = table.by_bucket.reshape(cells, -1, size).swapaxes(1, 2)
        layers = np.concatenate([flat, np.abs(flat), np.ones((cells, 1, size))], 1) @ weight
        sums: Any = np.broadcast_arrays(*np.split(layers, [flat.shape[1], -1], 1))
        sums, squares = (
            np.reshape(sums, (3, *shape, -1)),
            squares.sum(-1).reshape(-1, *[1] * (len(shape) - 1)),
        )
        return Influence(variance, sums, squares, ratio(sums[1].sum(-1) ** 2, variance, np.inf))

    @staticmethod
    def of_mean(moments: Moments) -> "Influence":
        if moments.by_bucket is None:
            return Influence(moments.variance_of_mean)
        weight, total = np.moveaxis(moments.by_bucket, -1, 0)
        sums = ratio(total - moments.mean[:, None] * weight, moments.weight[:, None], 0)
        squares = ratio(moments.weight**2, moments.evenly_weighted, 0)
        return Influence(moments.variance_of_mean, np.stack([sums, weight, weight]), squares)


@immutable
class DesignEffect:
    """One entry a cell. Without clusters, all are the same."""

    measured: Any = 1.0
    used: Any = 1.0
    """Drawn towards what the correlation among all rows implies, as far as the cell's own clusters are few."""
    freedom: Any = np.inf
    """Of the cell's own clusters."""
    direction: Floats | None = None
    """The buckets' influence sums, at length one. Two cells' product is the correlation of their figures."""
    pooled_freedom: Any = np.inf
    """Of `used`, which all clusters inform, beyond what the figure's own interval allows for its rows."""
    own_part: Any = 0.0
    """Of `used`: what only the cell's own clusters can vouch for."""
    own_freedom: Any = np.inf
    correlation: Any = 0.0
    """Within clusters."""
    companions: Any = 0.0
    """How many other rows share a row's cluster."""

    def __getitem__(self, cells: Any) -> "DesignEffect":
        if self.direction is None:
            return self
        return DesignEffect(*(one[cells] if np.ndim(one) else one for one in vars(self).values()))

    @property
    def skewness(self) -> Any:
        assert self.direction is not None
        return (self.direction * self.direction * self.direction).sum(-1)

    def inflation(self, confidence: float) -> Any:
        """The factor on the variance of independent rows, with Student's allowance for few clusters."""
        if self.direction is None:
            return 1.0
        pooled = np.maximum(self.used * student_factor(confidence, self.pooled_freedom), 1)
        return np.maximum(pooled, self.own_part * student_factor(confidence, self.own_freedom))


INDEPENDENT = DesignEffect()


@immutable
class Design:
    confidence: float
    is_hashed: bool = False
    """Whether a bucket may hold several clusters."""
    is_within_cluster: bool = False
    """Each cell is one cluster, and its figure speaks for that cluster alone."""
    overall: DesignEffect | None = None
    """The same figure's among all rows, which steadies the effect of a cell with few clusters or no spread."""

    def effect(self, influence: Influence) -> DesignEffect:
        if influence.by_bucket is None or influence.squares is None or self.is_within_cluster:
            return DesignEffect()
        sums, sizes, weight = influence.by_bucket
        has_spread, overall = influence.variance > 0, self.overall
        leverage = np.where(has_spread[..., None], sizes, weight)
        leverage = ratio(leverage, leverage.sum(-1, keepdims=True), 0)
        # A large cluster draws the figure towards itself, and so seems to stray less than it does (Bell and McCaffrey).
        sums = sums / np.sqrt(np.maximum(1 - leverage, 1e-9))
        squared = (sums * sums).sum(-1)
        spread = weight - weight.mean(-1, keepdims=True) * self.is_hashed
        companions = np.maximum(ratio((spread * spread).sum(-1), influence.squares, 1) - 1, 0 * squared)
        measured, direction = (
            ratio(squared, influence.variance, 1),
            ratio(sums, np.sqrt(squared)[..., None], 0),
        )
        own = np.where(has_spread, ratio(measured - 1, companions, 0).clip(0, 1), 1)
        within = np.broadcast_to(overall.correlation if overall else own, own.shape)
        expected, rows = 1 + companions * within, ratio(weight.sum(-1) ** 2, influence.squares, 0)
        freedom = _freedom(leverage, within, rows)
        trust = has_spread * (freedom / (freedom + PRIOR_CLUSTERS) if overall else 1.0)

        error = _relative_error(influence, leverage, direction, within, rows)
        known = KNOWN_OF_A_MEAN if influence.rows is None else KNOWN_OF_A_TABLE
        pooled = error * (1 - known / expected)
        if overall:
            # A cell with fewer rows to a cluster has less of its variance from the correlation.
            share = 1 - (1 - ratio(companions, overall.companions, 1).clip(max=1)) / expected
            pooled = np.minimum(
                trust * pooled + (1 - trust) * share / np.sqrt(overall.pooled_freedom + 1e-9), pooled
            )
        pooled_freedom, own_freedom = np.where(
            freedom > 0.5, np.maximum([pooled, error], 1e-5) ** -2.0, freedom
        )
        # A cell whose clusters differ far more than the others do can borrow little from them.
        excess = has_spread * (measured - expected) * bool(overall)
        used = np.maximum(trust * measured + (1 - trust) * expected, excess - expected)
        own_part = np.maximum(trust**0.25 * (used - known), excess)
        return DesignEffect(
            measured, used, freedom, direction, pooled_freedom, own_part, own_freedom, own, companions
        )


def _relative_error(
    influence: Influence, leverage: Floats, direction: Floats, within: Floats, rows: Floats
) -> Floats:
    """Of the measured effect: one over the root of its degrees of freedom.

    Each interval already allows for resting on few rows, so that part is taken out.
    """
    if influence.rows is None:
        # A mean's variance may come from a few clusters, however even their sizes.
        kurtosis = KURTOSIS_COUNTS * (np.square(direction * direction) - leverage * leverage).sum(-1)
        allowed = ratio(1, rows, 0)
    else:
        rows = np.where(influence.variance > 0, influence.rows, rows)
        kurtosis, allowed = 0, ratio(ROWS_PER_EVENT, rows, 0)
    squared = 1 / np.maximum(_freedom(leverage, within, rows), 1e-9) - allowed
    return np.sqrt(np.maximum(np.maximum(squared, kurtosis), 0))  # type: ignore[no-any-return]


def _freedom(leverage: Floats, correlation: Floats, rows: Floats) -> Floats:
    """One less than the number of equal clusters that would share the variance as these do (Imbens and Kolesár)."""
    shares = leverage * ((1 - correlation)[..., None] + (correlation * rows)[..., None] * leverage)
    return np.maximum(ratio(shares.sum(-1) ** 2, (shares * shares).sum(-1), 1) - 1, 0)


def typical_weights(table: Mass, overall: Mass) -> Floats:
    """The weight that one more case would have in each entry of each cell's table, even in an empty entry.

    It follows the overall table. Where that is empty too, it follows the true class or the decision, whichever
    the sampling seems to have gone by.
    """
    entries = tuple(range(1, table.cases.ndim))
    filled = overall.cases > 0
    logs = np.log(ratio(overall.squares, overall.weight, 1))
    guesses, misfits = [], []
    for axis in entries[::-1]:
        others = tuple(one for one in entries if one != axis) or entries
        means = ratio(logs.sum(others, keepdims=True), filled.sum(others, keepdims=True), logs.max())
        guesses.append(np.broadcast_to(means, logs.shape))
        misfits.append((np.abs(logs - means) * filled).sum(entries, keepdims=True))
    is_best = np.array(misfits) <= np.min(misfits, 0) + 1e-9
    typical = np.exp(np.where(filled, logs, np.where(is_best, guesses, -np.inf).max(0)))
    as_overall = (table.cases * ratio(overall.weight, overall.cases, 0)).sum(entries, keepdims=True)
    weights: Floats = typical * ratio(table.weight.sum(entries, keepdims=True), as_overall, 1)
    return weights


def heaviest_weights(table: Mass, overall: Mass) -> Floats:
    """By cell and true class. A small cell may by luck hold none of its heavy cases, and then seems too precise."""
    return np.asarray(typical_weights(table, overall).reshape(*table.cases.shape[:2], -1).max(-1))
