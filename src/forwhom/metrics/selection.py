"""Metrics of who is favoured, which need no outcome."""

from dataclasses import replace

import numpy as np

from forwhom.metrics.confusion import SELECTION_RATE, passed_over
from forwhom.metrics.record import Exact, ImpactRatio, Share
from forwhom.tallies.mass import Flags, Floats, Integers, ratio

SMALLEST_BAR_SHARE = 0.02

SELECTION_ALONE = replace(SELECTION_RATE, needs=("selection", "selects"), is_paired=True)
SCORING_RATE = replace(
    SELECTION_RATE,
    key="scoring_rate",
    label="Scoring rate",
    definition="The share of cases that score above the median of all cases.",
    needs=("selection", "scores"),
    table="above_median",
)
IMPACT_RATIO = ImpactRatio(
    key="impact_ratio",
    label="Impact ratio",
    definition="A group’s rate of the favourable result over the highest such rate in its column, "
    "among named groups with at least 2% of the cases.",
    needs=("selects",),
    of=SELECTION_RATE,
)
IMPACT_OF_SCORES_ALONE = replace(IMPACT_RATIO, needs=("selection", "scores"), of=SCORING_RATE)
IMPACT_BESIDE_SCORES = (
    replace(IMPACT_RATIO, needs=("selection", "scores", "selects")),
    replace(
        IMPACT_OF_SCORES_ALONE,
        key="scoring_impact_ratio",
        label="Impact ratio of scores",
        definition="The impact ratio of the scoring rate, where there are decisions too.",
        needs=("selection", "scores", "selects"),
    ),
)
SCORED = Exact(
    key="scored",
    label="Share scored",
    definition="The share of cases that have model output, from every model if there are several.",
    needs=(),
    better="higher",
    scale="rate",
    highest=1,
)


def favourable(rate: Share, positive_is_harm: bool) -> Share:
    return replace(rate, part=passed_over) if positive_is_harm else rate


def impact_ratios(rate: Share, tables: Floats, sets_bar: Flags) -> tuple[Floats, Integers]:
    """Each group's rate over the highest among those that set the bar, and whose that is. Groups are the first axis."""
    part, whole = rate.part(tables), rate.whole(tables)
    best = np.argmax(np.where(sets_bar, rate.formula(tables).T, -1).T, 0, keepdims=True)
    # One division, so that 12/20 over 15/20 is exactly 0.8.
    ratios = ratio(part * np.take_along_axis(whole, best, 0), whole * np.take_along_axis(part, best, 0))
    return np.where(sets_bar.any(), ratios, np.nan), best[0]
