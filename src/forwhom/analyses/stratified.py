"""Each watched gap again, within the groups of each other column."""

import numpy as np

from forwhom.analyses.figures import Records, records
from forwhom.analyses.verdicts import GAP, SIMILAR, provisional
from forwhom.engine.axes import Axis
from forwhom.engine.study import FEW_CASES, Breakdown, Study
from forwhom.inference.contrast import contrast
from forwhom.inference.strata import FEWEST_MATCHED, by_side, rates_within
from forwhom.inference.tables import of_share
from forwhom.metrics.record import Share
from forwhom.results.records import StratumGap, Tables
from forwhom.tallies.counts import Counts
from forwhom.tallies.mass import Flags, Floats, Integers

NEARLY_ALL_MATCHED = 0.9


def stratified(study: Study) -> Tables:
    found, groupings = [], {one.axis.factors[0]: one for one in study.single_columns}
    for axis, tally in study.strata:
        shown = _may_be_shown(study, axis, tally.sizes)
        cells = np.arange(axis.cells).reshape(axis.shape)
        for (first, second), own in ((axis.factors, cells), (axis.factors[::-1], cells.T)):
            if first in groupings and second in groupings and groupings[first].axis.reference is not None:
                grouping, within = groupings[first], groupings[second]
                own = own[np.ix_(*(one.axis.tallied[: len(one.abouts)] for one in (grouping, within)))]
                for rate in (one for one in study.scorecard.watched if isinstance(one, Share)):
                    table = tally.tables[rate.table].map(lambda layer, shown=shown: (layer.T * shown).T)  # type: ignore[misc]
                    found += _within(study, rate, grouping, within, table, own)
    return {"stratified": found}


def _may_be_shown(study: Study, strata: Axis, sizes: Floats) -> Flags:
    """A gap within a cell that is small or withheld would give its rate away."""
    shown = sizes.reshape(strata.shape) >= study.config.min_group_size
    for axis in study.axes:
        if axis.role == "group" and sorted(axis.factors) == list(strata.factors):
            (shown if axis.factors == strata.factors else shown.T).flat[list(axis.withheld)] = False
    return shown.ravel()


def _within(
    study: Study, rate: Share, grouping: Breakdown, within: Breakdown, table: Counts, cells: Integers
) -> Records:
    """`cells` are the table's, by group and stratum."""
    reference, tolerance = grouping.axis.reference or 0, study.config.tolerance
    cases = rate.whole(table.mass.cases)[cells]
    shared = (cases > 0) & (cases[reference] > 0)
    share = (cases * shared).sum(1) / np.maximum(grouping.estimates[rate.key].n, 1)
    groups = np.flatnonzero(
        (shared.sum(1) > 1) & (share >= FEWEST_MATCHED) & ((cases * shared).sum(1) >= FEW_CASES)
    )
    groups = groups[groups != reference]
    if not groups.size:
        return []
    own, other = (by_side(rate, table.nested(cells[rows])) for rows in (groups, [reference]))
    overall = by_side(rate, table.nested(cells)).mass.sum(0)[None]
    found = rates_within(own, other, overall, study.design)

    rates = of_share(rate, table, study.design)
    each = contrast(rates[cells[groups].ravel()], rates[np.tile(cells[reference], len(groups))])
    is_gap = provisional("rate", each.difference, each.ratio, tolerance) == GAP
    is_gap &= each.p_value * np.repeat(shared[groups].sum(1), cells.shape[1]) <= 1 - study.config.confidence
    is_gap, (value, low, high) = (
        is_gap.reshape(len(groups), -1),
        np.reshape(each.difference, (3, len(groups), -1)),
    )
    is_closed = ~is_gap.any(1) & (share[groups] >= NEARLY_ALL_MATCHED)
    is_closed &= provisional("rate", found.contrast.difference, found.contrast.ratio, tolerance) == SIMILAR
    is_closed &= found.typical_gap <= np.minimum(tolerance.difference, found.rates[1] * (1 - tolerance.ratio))

    (column,) = within.axis.keys[0]
    about = {"reference": grouping.axis.keys[reference], "metric": rate.key, "within": column}
    fields = dict(zip(("difference", "low", "high"), found.contrast.difference, strict=True))
    told = records((grouping.abouts[at] | about for at in groups), **fields, is_closed=is_closed.tolist())
    for end, sureness in (("lowest", -high), ("highest", low)):
        sureness = np.where(is_gap & (sureness > 0), sureness, 0)
        for at in zip(rows := np.flatnonzero(sureness.any(1)), sureness.argmax(1)[rows], strict=True):
            name = within.axis.keys[at[1]][column]
            told[at[0]][end] = StratumGap(
                stratum=name, difference=float(value[at]), low=float(low[at]), high=float(high[at])
            )
    return told
