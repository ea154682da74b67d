"""Metrics of who is favoured, which need no outcome."""

from dataclasses import replace

import numpy as np

from forwhom.metrics.confusion import SELECTION_RATE, passed_over
from forwhom.metrics.record import Metric, Share
from forwhom.tallies.mass import Flags, Floats, ratio

SMALLEST_BAR_SHARE = 0.02

IMPACT_RATIO = Metric(
    key="impact_ratio",
    label="Impact ratio",
    definition="A group’s rate of the favourable result over the highest such rate in its column, "
    "among named groups with at least 2% of the cases.",
    better="higher",
    scale="index",
    highest=np.inf,
    undefined_when="no named group with 2% of the cases ever gets the favourable result",
)
SCORING_IMPACT_RATIO = replace(
    IMPACT_RATIO,
    key="scoring_impact_ratio",
    label="Impact ratio of scores",
    definition="The impact ratio of the scoring rate, where there are decisions too.",
)


def scoring_rate(median: float) -> Share:
    return Share(
        key="scoring_rate",
        label="Scoring rate",
        definition="The share of cases that score above the median of all cases.",
        better="neither",
        reads=lambda tally: tally.scores.histogram(np.nextafter([median], np.inf)),
        part=SELECTION_RATE.part,
        whole=SELECTION_RATE.whole,
    )


def favourable(rate: Share, positive_is_harm: bool) -> Share:
    return replace(rate, part=passed_over) if positive_is_harm else rate


def impact_ratios(rate: Share, tables: Floats, sets_bar: Flags) -> Floats:
    """Each group's rate over the highest among those that set the bar. Groups are the first axis."""
    part, whole = rate.part(tables), rate.whole(tables)
    if not sets_bar.any():
        return np.full(part.shape, np.nan)
    best = np.flatnonzero(sets_bar)[np.argmax(rate.formula(tables[sets_bar]), 0, keepdims=True)]
    # One division, so that 12/20 over 15/20 is exactly 0.8.
    return ratio(part * np.take_along_axis(whole, best, 0), whole * np.take_along_axis(part, best, 0))
