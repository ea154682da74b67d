"""How the values of two columns relate. Nothing here looks at a name."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from forwhom.columns.table import SEED
from forwhom.dataset.classes import class_codes
from forwhom.starter.profile import Profile
from forwhom.tallies.mass import Floats, Integers

CLEAR_Z = 3.0
MOST_MISCALIBRATION = 0.05
CALIBRATION_BINS = 5
MOST_BIAS = 0.25
MOST_TERMS = 100
LEAST_EXPLAINED = 0.02
GOOD_KAPPA = 0.4
MOST_TIED = 0.1
MOST_GRADES = 20


@dataclass(frozen=True)
class Fit:
    """How well an output predicts a column."""

    strength: float = 0.0
    """From -1 to 1: a correlation, or Cohen's kappa."""
    is_clear: bool = False
    """Whether the strength is beyond chance, in either direction."""
    is_on_scale: bool = False
    """Whether the output is right as it stands. A feature that the model uses goes with it, but not so."""
    is_biased: bool = False
    """Whether predicted numbers are off in their mean or their slope."""
    errors: Floats | None = field(default=None, compare=False)
    """Of a probability or a predicted number, row for row."""


def correlation(one: Floats, other: Floats) -> Fit:
    one, other = _known(one, other)
    if len(one) < 2 or not (np.ptp(one) and np.ptp(other)):
        return Fit()
    one, other = (one - one.mean()) / np.ptp(one), (other - other.mean()) / np.ptp(other)
    strength = float(one @ other / np.sqrt((one @ one) * (other @ other)))
    return Fit(strength, abs(strength) * len(one) ** 0.5 > CLEAR_Z)


def probability_fit(outcomes: Floats, probabilities: Floats) -> Fit:
    """On scale if it is calibrated, give or take what chance explains."""
    fit = correlation(outcomes, probabilities)
    if not (fit.is_clear and fit.strength > 0):
        return fit
    errors = outcomes - probabilities
    outcomes, probabilities = _known(outcomes, probabilities)
    bins = np.digitize(
        probabilities, np.quantile(probabilities, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS)
    )
    excess = np.abs(np.bincount(bins, outcomes - probabilities))
    chance = np.sqrt(np.bincount(bins, np.abs(probabilities * (1 - probabilities))))
    is_calibrated = (excess - chance).sum() <= MOST_MISCALIBRATION * min(1, 4 * outcomes.mean()) * len(
        outcomes
    )
    return Fit(fit.strength, True, bool(is_calibrated), errors=errors)


def score_fit(label: Profile | None, score: Floats, is_probability: bool) -> Fit:
    """Its strength is negative only for plain answers, where yes is known to be the positive class."""
    if label is None:
        return Fit()
    outcomes = label.code_numbers
    fit = correlation(outcomes, score)
    if fit.strength < 0 and not label.are_plain_answers:
        outcomes, fit = 1 - outcomes, replace(fit, strength=-fit.strength)
    return probability_fit(outcomes, score) if is_probability else fit


def whole_numbers_are(truth: Floats, predicted: Floats) -> Literal["multiclass", "regression"] | None:
    """Classes often match exactly, and miss by any distance. Quantities seldom match, and miss by little."""
    truth, predicted = _known(truth, predicted)
    are_few = len(np.unique(truth)) <= MOST_GRADES
    errors = np.abs(truth - predicted)
    by_chance = np.abs(truth - np.random.default_rng(SEED).permutation(predicted))
    if not (errors.any() and by_chance.any()):
        return "multiclass" if are_few else None
    matches = (errors == 0).mean()
    reach = errors[errors > 0].mean() / by_chance[by_chance > 0].mean()
    if matches >= 0.5 and (are_few or reach > 0.4):
        return "multiclass"
    if reach > 0.8:
        return "multiclass" if matches >= max(0.25, 2 * (by_chance == 0).mean()) else None
    return "regression" if matches < 0.2 and not are_few else None


def number_fit(truth: Floats, predicted: Floats) -> Fit:
    """On scale if it errs less than the mean does."""
    fit = correlation(truth, predicted)
    if not fit.is_clear:
        return fit
    errors = truth - predicted
    truth, predicted = _known(truth, predicted)
    slope = fit.strength * truth.std() / predicted.std()
    is_unbiased = abs(np.nanmean(errors)) <= MOST_BIAS * truth.std() and abs(slope - 1) <= MOST_BIAS
    return Fit(fit.strength, True, bool(np.nanmean(errors**2) < truth.var()), not is_unbiased, errors)


def are_explained(errors: Floats, columns: list[Profile]) -> bool:
    """Whether a linear model of those columns explains part of the errors, beyond chance."""
    parts = [np.ones(len(errors))]
    for column in columns:
        if column.numbers is not None:
            parts.append(
                np.nan_to_num(
                    (column.numbers - np.nanmean(column.numbers)) / (np.nanstd(column.numbers) or 1)
                )
            )
        elif column.class_count <= MOST_GRADES:
            parts += [1.0 * (column.codes == code) for code in range(1, column.class_count)]
    known = ~np.isnan(errors)
    errors, terms = errors[known], np.column_stack(parts[: max(min(MOST_TERMS, known.sum() // 5), 1)])[known]
    left = errors - terms @ np.linalg.lstsq(terms, errors)[0]
    share, count = 1 - left.var() / (errors.var() or 1), terms.shape[1] - 1
    by_chance = (count + CLEAR_Z * (2 * count) ** 0.5) / len(errors)
    return bool(errors.var() and share > max(by_chance, LEAST_EXPLAINED))


def agreement(truth: Integers, decided: Integers) -> Fit:
    """Of two sets of codes for the same classes."""
    known = (truth >= 0) & (decided >= 0)
    truth, decided = truth[known], decided[known]
    if not len(truth):
        return Fit()
    size = max(truth.max(), decided.max()) + 1
    chance = np.bincount(truth, minlength=size) @ np.bincount(decided, minlength=size) / len(truth) ** 2
    if not 0 < chance < 1:
        return Fit()
    kappa = float(((truth == decided).mean() - chance) / (1 - chance))
    is_clear = abs(kappa) > CLEAR_Z * np.sqrt(min(chance / (1 - chance), 1) / len(truth))
    return Fit(kappa, bool(is_clear), bool(is_clear and kappa >= GOOD_KAPPA))


def in_codes_of(label: Profile, decision: Profile) -> Integers | None:
    """The decisions, coded as the label is. None if they are mostly of other classes."""
    if label.are_plain_answers and decision.are_plain_answers:
        return decision.codes
    others = [level for level in decision.levels if level not in label.classes]
    if not label.levels or len(others) == len(decision.levels):
        return None
    codes = class_codes(decision.column, label.classes | dict.fromkeys(others, len(label.levels)))
    is_alike = (
        label.levels.keys() <= decision.levels.keys()
        or (codes == len(label.levels)).sum() <= (codes >= 0).sum() / 2
    )
    return codes.astype(np.intp) if is_alike else None


def bands(numbers: Floats, codes: Integers) -> list[tuple[float, float, int]] | None:
    """Each code's lowest and highest number, rising, if the codes cut the numbers into ranges."""
    known = ~np.isnan(numbers) & (codes >= 0)
    numbers, codes = numbers[known], codes[known]
    if not len(codes):
        return None
    lowest, highest = np.full(codes.max() + 1, np.inf), np.full(codes.max() + 1, -np.inf)
    np.minimum.at(lowest, codes, numbers)
    np.maximum.at(highest, codes, numbers)
    ranges = sorted(
        (float(lowest[code]), float(highest[code]), int(code)) for code in np.flatnonzero(lowest <= highest)
    )
    ends, starts = np.array([one[1] for one in ranges[:-1]]), np.array([one[0] for one in ranges[1:]])
    # Rounding may put a few rows on both sides of a cut.
    if (ends > starts).any() or np.isin(numbers, ends[ends == starts]).mean() > MOST_TIED:
        return None
    return ranges


def is_cut_at(numbers: Floats, codes: Integers, threshold: float) -> bool:
    ranges = bands(numbers, codes) or []
    return len(ranges) == 2 and ranges[0][1] <= threshold <= ranges[1][0]


def could_be_confidence(score: Floats, decided: Integers) -> bool:
    """Whether the decisions are a cut of the score only once it is turned round for one class."""
    if np.nanmin(score) >= 0.5 and len(bands(score, decided) or []) != 2:
        return True
    turned = bands(np.where(decided == 1, score, 1 - score), decided) or []
    return bands(score, decided) is None and [code for *_, code in turned] == [0, 1]


def determines(given: Integers, codes: Integers) -> bool:
    """Whether rows that agree in the one agree in the other, and not just because few rows agree."""
    known = (given >= 0) & (codes >= 0)
    given, codes = given[known], codes[known]
    last = np.zeros(given.max(initial=0) + 1, codes.dtype)
    last[given] = codes
    return bool(len(given) and (last[given] == codes).all() and len(np.unique(given)) <= len(given) / 2)


def are_twins(one: Profile, other: Profile) -> bool:
    """The same classes in two spellings."""
    return 1 < one.class_count <= len(one.codes) / 2 and one.partition == other.partition


def are_distinct_rows(columns: list[Profile]) -> bool:
    cells = np.column_stack([one.column.categories().codes for one in columns])
    return len(np.unique(cells, axis=0)) == len(cells)


def rank_alike(one: Floats, other: Floats) -> bool:
    """Whether the one is the other on another scale, in either direction."""
    one, other = _known(one, other)
    return any(
        len(one) > 2 and (np.diff(signed[np.lexsort((signed, one))]) >= 0).all() for signed in (other, -other)
    )


def logistic(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _known(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    known = ~(np.isnan(one) | np.isnan(other))
    return one[known], other[known]
