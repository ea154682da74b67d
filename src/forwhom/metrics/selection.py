"""Metrics of who is favoured, which need no outcome."""

from dataclasses import replace

import numpy as np

from forwhom.metrics.confusion import SELECTION_RATE, passed_over
from forwhom.metrics.record import Metric, Share
from forwhom.tallies.mass import Flags, Floats, Integers, ratio

SMALLEST_BAR_SHARE = 0.02

SCORED = Metric(
    key="scored",
    label="Share scored",
    definition="The share of cases that have model output, from every model if there are several.",
    better="higher",
    scale="rate",
    is_exact=True,
)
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


def impact_ratios(rate: Share, tables: Floats, sets_bar: Flags) -> tuple[Floats, Integers]:
    """Each group's rate over the highest among those that set the bar, and whose that is. Groups are the first axis."""
    part, whole = rate.part(tables), rate.whole(tables)
    best = np.argmax(np.where(sets_bar, rate.formula(tables).T, -1).T, 0, keepdims=True)
    # One division, so that 12/20 over 15/20 is exactly 0.8.
    ratios = ratio(part * np.take_along_axis(whole, best, 0), whole * np.take_along_axis(part, best, 0))
    return np.where(sets_bar.any(), ratios, np.nan), best[0]
