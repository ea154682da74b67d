"""The interval of a metric that is averaged over classes."""

import math
from collections.abc import Sequence

import numpy as np

from forwhom.inference.intervals import Interval
from forwhom.tallies.mass import Floats, ratio
from forwhom.tallies.scores import Scores

_MIDDLES = (np.arange(200) + 0.5) / 200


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
    """Sums of products of each row's pull on each class's AUC. `classes` are of all rows, the others of a sample."""
    pulls = np.zeros(scores.shape)
    for code, own in enumerate(classes):
        for outcome, (peers, rivals) in enumerate([own.by_outcome, own.by_outcome[::-1]]):
            rows = (truth == code) == outcome
            if rows.any() and len(rivals.levels):
                # Placed together, the peers' quantiles give the mean placement at next to no cost.
                shares = rivals.shares_below(np.concatenate([peers.quantiles(_MIDDLES), scores[rows, code]]))
                deviations = shares[len(_MIDDLES) :] - shares[: len(_MIDDLES)].mean()
                pulls[rows, code] = deviations * (1 if outcome else -1) / peers.total.cases
    return pulls.T @ pulls
