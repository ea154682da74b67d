"""The interval of a metric that is averaged over classes."""

import math
from collections.abc import Sequence

import numpy as np

from forwhom.inference.intervals import Interval
from forwhom.tallies.mass import Floats, ratio
from forwhom.tallies.scores import Scores


def of_weighted_mean(parts: Sequence[Interval], shares: Floats, covariation: Floats) -> Interval:
    """Combines the parts' own intervals (MOVER). They share their rows, so their errors are correlated."""
    values, lows, highs = np.array(parts).T
    spread = np.sqrt(np.diagonal(covariation))
    correlation = ratio(covariation, np.outer(spread, spread), empty=0)
    np.fill_diagonal(correlation, 1)
    mean = float(shares @ values)
    # Each part's interval leans away from the nearer limit. The mean's leans less, as the parts grow in number.
    half, lean = shares * (highs - lows) / 2, shares * ((highs + lows) / 2 - values)
    reach = math.sqrt(max(half @ correlation @ half, 0))
    shift = float(lean.sum()) * (reach / half.sum()) ** 2 if half.any() else 0.0
    return Interval(mean, mean + shift - reach, mean + shift + reach)


def ranking_covariation(classes: Sequence[Scores], truth: Floats, scores: Floats) -> Floats:
    """Sums of products of each row's pull on each class's AUC, from a sample of rows."""
    pulls = np.zeros(scores.shape)
    for code, own in enumerate(classes):
        for outcome, rivals in enumerate(own.by_outcome[::-1]):
            rows = (truth == code) == outcome
            if rows.any() and len(rivals.levels):
                values = scores[rows, code]
                beaten = np.searchsorted(rivals.levels, values) + np.searchsorted(
                    rivals.levels, values, "right"
                )
                share = beaten / (2 * len(rivals.levels)) * (1 if outcome else -1)
                pulls[rows, code] = (share - share.mean()) / rows.sum()
    return pulls.T @ pulls
