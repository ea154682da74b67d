"""The difference between two estimates: of two groups, within strata, of two models, or of two audits."""

from typing import Any

import numpy as np
from scipy.special import logit

from forwhom.immutable import immutable
from forwhom.inference import shifts
from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval, of_difference, of_ratio, student_factor, t_for, z_for
from forwhom.inference.significance import fisher, satterthwaite, student
from forwhom.inference.variance import PRIOR_CLUSTERS
from forwhom.tallies.mass import Floats, ratio


@immutable
class Contrast:
    """The first minus, or over, the second. Its test is never surer than an interval that includes zero."""

    difference: Interval
    ratio: Interval
    p_value: Floats

    def __getitem__(self, cells: Any) -> "Contrast":
        ends = (Interval(*(one[cells] for one in own)) for own in (self.difference, self.ratio))
        return Contrast(next(ends), next(ends), self.p_value[cells])

    @staticmethod
    def of(difference: Interval, ratios: Interval, p_value: Floats, confidence: float) -> "Contrast":
        value, low, high = difference
        reach = difference.reach_towards_zero
        includes_zero = ~((low > 0) | (high < 0))
        as_unsure = np.maximum(
            student(value, reach / z_for(confidence), np.inf), (1 - confidence) * (1 + 1e-9)
        )
        p_value = np.where(includes_zero, np.maximum(p_value, as_unsure), p_value)
        if np.isnan(p_value[~np.isnan(value)]).any():
            raise ArithmeticError("a difference has no test")
        return Contrast(difference, ratios, p_value)

    @staticmethod
    def paired(differences: Estimates, slack: Any = 0.0) -> "Contrast":
        """From the estimate of the difference itself. `slack` is how much of it binning or rounding could have made."""
        value, low, high = differences.interval
        effect, confidence = differences.effect, differences.confidence
        # The interval allows for skew, for rows not seen and for few clusters; the test must be no surer than it.
        freedom = np.minimum(np.asarray(differences.size) - 1, effect.freedom)
        se = np.fmax(differences.interval.reach_towards_zero / t_for(confidence, freedom), differences.se)
        size = np.maximum(np.abs(value) - slack, 0)
        p_value = np.where(
            (se == 0) & (size > 1e-15), 0.5**freedom, student(size, se, freedom)
        )  # the sign test
        nothing = np.full(len(value), np.nan)
        return Contrast.of(
            Interval(value, low - slack, high + slack), Interval(*[nothing] * 3), p_value, confidence
        )


def contrast(first: Estimates, second: Estimates) -> Contrast:
    """Cell by cell, of estimates that share no row. They may share clusters."""
    sides, confidence = (first, second), first.confidence
    effects, freedom = _effects(first, second, (1, 1))
    widths = _inflations(effects, freedom, confidence)
    ends = [side.widened(one) for side, one in zip(sides, widths, strict=True)]
    difference = of_difference(*ends)
    if first.shift and second.shift:
        difference = shifts.of_difference((first.shift, second.shift), ends, difference, confidence)
    p_value = TESTS[first.test](first, second, effects)
    if not first.is_plain:
        # The interval allows for few clusters and for unseen heavy cases, and the tests do not.
        se = difference.reach_towards_zero / t_for(confidence, freedom)
        p_value = np.maximum(p_value, student(difference.value, se, freedom))
    return Contrast.of(difference, ratio_of(first, second), p_value, confidence)


def ratio_of(first: Estimates, second: Estimates) -> Interval:
    widths = _inflations(*_effects(first, second, (second.value, first.value)), first.confidence)
    ends = [first.widened(widths[0]), second.widened(widths[1])]
    if first.shift and second.shift:
        return shifts.of_ratio((first.shift, second.shift), ends, of_ratio(*ends), first.confidence)
    return of_ratio(*ends)


def _effects(first: Estimates, second: Estimates, factors: Any) -> tuple[Floats, Any]:
    """Each side's design effect within a difference of their multiples, and its degrees of freedom.

    What the sides share through their clusters cancels.
    """
    if first.effect.direction is None or second.effect.direction is None:
        return np.ones((2, len(first))), np.inf
    # A gap is a claim, so a side whose own clusters vary more than the others' is taken at its word.
    used = np.array([np.maximum(side.effect.used, side.effect.measured) for side in (first, second)])
    ends = [side.widened(1.0) for side in (first, second)]
    widths = (np.nan_to_num(one.high - one.low, posinf=0) for one in ends)
    plain = np.nan_to_num([width * factor for width, factor in zip(widths, factors, strict=True)]) ** 2
    apart, correlation = used * plain, np.einsum("ij,ij->i", first.effect.direction, second.effect.direction)
    freedoms = np.array([first.effect.freedom, second.effect.freedom])
    shared = correlation**2
    freedom = (1 - shared) * satterthwaite(apart, freedoms) + shared * freedoms.min(0)
    together = np.maximum(apart.sum(0) - 2 * correlation * np.sqrt(apart.prod(0)), 0)
    steadied = (freedom * together + PRIOR_CLUSTERS * plain.sum(0)) / (freedom + PRIOR_CLUSTERS)
    return np.maximum(used * ratio(np.maximum(together, steadied), apart.sum(0), 1), 1e-3), freedom


def _inflations(effects: Floats, freedom: Any, confidence: float) -> Any:
    return (1.0, 1.0) if np.isscalar(freedom) else effects * student_factor(confidence, freedom)


def _of_rates(first: Estimates, second: Estimates, effects: Floats) -> Floats:
    """Fisher's test, at the sizes that each side would have at their common rate."""
    values, sizes = np.array([first.value, second.value]), np.array([first.size, second.size])
    common = ratio((values * sizes.min(-1)).sum(0), sizes.min(-1).sum(0))
    effective = np.rint(
        ratio(sizes.prod(-1), (1 - common) * sizes[..., 1] + common * sizes[..., 0]) / effects
    )
    return fisher(values[0] * effective[0], effective[0], values[1] * effective[1], effective[1])  # type: ignore[no-any-return]


def _arrays(first: Estimates, second: Estimates, effects: Floats) -> tuple[Floats, Floats, Floats]:
    variances = np.array([first.independent_se, second.independent_se]) ** 2 * effects
    return (
        np.array([first.value, second.value]),
        variances,
        np.array([first.size, second.size]) / np.maximum(effects, 1),
    )


def _of_means(first: Estimates, second: Estimates, effects: Floats) -> Floats:
    """A small group can show a small spread by luck, so it is given at least the pooled one."""
    values, variances, sizes = _arrays(first, second, effects)
    pooled = ratio((variances * sizes**2).sum(0), sizes.sum(0))
    return _welch(values, np.maximum(variances, ratio(pooled, sizes)), sizes)


def _of_ranks(first: Estimates, second: Estimates, effects: Floats) -> Floats:
    values, variances, sizes = _arrays(first, second, effects)
    has_spread = ((variances > 1e-24) & (values > 0) & (values < 1)).all(0)
    # With no spread seen, an AUC's variance is still at most that of a rate among the rarer outcome.
    common = ratio((values * sizes).sum(0), sizes.sum(0))
    plain = _welch(values, np.where(variances == 0, ratio(common * (1 - common), sizes), variances), sizes)
    # The plain scale is too eager for a high AUC in a small group, and the logit scale for a low one.
    inner = np.where(has_spread, values, 0.5)
    return np.maximum(plain, _welch(logit(inner), variances / (inner * (1 - inner)) ** 2, sizes) * has_spread)


def _welch(values: Floats, variances: Floats, sizes: Floats) -> Floats:
    difference, variance = values[0] - values[1], variances.sum(0)
    p_values = student(difference, np.sqrt(variance), satterthwaite(variances, sizes - 1))
    # Where each side is constant: the chance that the cases fell apart so cleanly.
    apart = np.flatnonzero((variance == 0) & (np.abs(difference) >= 1e-12))
    p_values[apart] = fisher(0, sizes[0, apart], sizes[1, apart], sizes[1, apart])
    return p_values


TESTS = {"rates": _of_rates, "means": _of_means, "ranks": _of_ranks}
