"""Impact ratios: each group's rate of the favourable result, over the highest in its column."""

import numpy as np

from forwhom.analyses.figures import Records, figures, without_figure
from forwhom.analyses.performance import withheld
from forwhom.engine.study import Breakdown, Study
from forwhom.inference.contrast import ratio_of
from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval
from forwhom.metrics.record import ImpactRatio, Share
from forwhom.metrics.selection import SMALLEST_BAR_SHARE, favourable, impact_ratios
from forwhom.results.records import Tables
from forwhom.tallies.mass import Flags, Floats, Integers

BAR_IS_WITHHELD = "the group with the highest rate is withheld"


def impact(study: Study) -> Tables:
    found = []
    for metric in study.scorecard.impact:
        found += [record for grouping in study.groupings for record in _records(study, grouping, metric)]
        found += [
            without_figure(about | {"metric": metric.key}, reason) for about, _, reason in withheld(study)
        ]
    return {"metrics": found}


def ratios_to_the_bar(
    study: Study, grouping: Breakdown, rate: Share, tables: Floats
) -> tuple[Floats, Integers]:
    """The shown groups' ratios, and which cell sets the bar. A ratio to a withheld one would give its rate away."""
    rate, shown = favourable(rate, study.config.positive_is == "harm"), len(grouping.abouts)
    ratios, bar = impact_ratios(rate, tables, _may_set_the_bar(study, grouping))
    return np.where(bar < shown, ratios[:shown], np.nan), bar


def _may_set_the_bar(study: Study, grouping: Breakdown) -> Flags:
    may: Flags = grouping.with_neighbours.sizes / study.overall.tally.sizes >= SMALLEST_BAR_SHARE
    may[: len(grouping.abouts)] &= grouping.axis.is_named
    return may


def _records(study: Study, grouping: Breakdown, metric: ImpactRatio) -> Records:
    rates = grouping.estimates[metric.of.key]
    ratios, bar = ratios_to_the_bar(
        study, grouping, metric.of, grouping.with_neighbours.tables[metric.of.table].mass.weight
    )
    if study.config.positive_is == "harm":
        rates = rates.transformed(1 - rates.value, lambda end, _: 1 - end)
    # Any group that sets the bar could truly be the highest, so the interval allows for each.
    own, bars = (
        one.ravel()
        for one in np.meshgrid(
            range(len(rates)), np.flatnonzero(_may_set_the_bar(study, grouping)[: len(rates)])
        )
    )
    ends = (
        np.where(own == bars, 1, ratio_of(rates[own], rates[bars])[1:])
        .reshape(2, -1, len(rates))
        .min(1, initial=np.inf)
    )
    is_shown = bar < len(rates)
    reason = np.where(np.isnan(ratios), metric.undefined_when if is_shown else BAR_IS_WITHHELD, None)  # type: ignore[call-overload]
    estimates = Estimates(
        ratios, rates.n, rates.confidence, lambda _, at: Interval(None, *ends[:, at]), reason=reason
    )
    against = {"against": grouping.abouts[bar]["group"]} if estimates.is_defined.any() else {}
    return figures((about | {"metric": metric.key} | against for about in grouping.abouts), estimates)
