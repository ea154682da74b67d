"""Each intersection against the rest of each of its two parents."""

import numpy as np

from forwhom.analyses.figures import Records, figures, records
from forwhom.analyses.gaps import judged
from forwhom.analyses.verdicts import GAP
from forwhom.engine.study import Breakdown, Study
from forwhom.inference.estimators import Estimator
from forwhom.metrics.record import higher_is_worse
from forwhom.results.records import Tables


def compounding(study: Study) -> Tables:
    singles = {one.axis.factors[0]: one for one in study.single_columns}
    crossings = (
        one for one in study.groupings if len(one.axis.factors) == 2 and {*one.axis.factors} <= singles.keys()
    )
    return {
        "compounding": [
            record
            for one in crossings
            for record in _against(study, one, [singles[at] for at in one.axis.factors])
        ]
    }


def _against(study: Study, crossing: Breakdown, parents: list[Breakdown]) -> Records:
    codes = np.unravel_index(crossing.axis.tallied[: len(crossing.abouts)], crossing.axis.shape)
    factors = dict(zip(crossing.axis.factors, codes, strict=True))
    of_parents = [parent.axis.cell(factors, 0) for parent in parents]  # type: ignore[arg-type]
    has_rests = [
        np.append(parent.tally.sizes, 0).take(own, mode="clip") - crossing.tally.sizes
        >= study.config.min_group_size
        for parent, own in zip(parents, of_parents, strict=True)
    ]
    cells = np.flatnonzero(np.all(has_rests, 0))
    if not cells.size:
        return []
    rests = [
        Estimator(
            parent.tally[own[cells]] - crossing.tally[cells], study.design, study.overall.measured
        ).measure(study.scorecard.watched)
        for parent, own in zip(parents, of_parents, strict=True)
    ]
    found = []
    for metric in study.scorecard.watched:
        tests = [
            judged(study, metric, (crossing.estimates[metric.key][cells], rest.estimates[metric.key]))
            for rest in rests
        ]
        differences = np.array([test.difference for test, _ in tests])
        excess = differences[:, 0] * (1 if higher_is_worse(metric.better, study.config.positive_is) else -1)
        is_gap = (excess > 0).all(0) & np.all([verdicts == GAP for _, verdicts in tests], 0)
        told = [
            figures(
                (parent.abouts[at] | {"metric": metric.key} for at in own[cells]), rest.estimates[metric.key]
            )
            for parent, own, rest in zip(parents, of_parents, rests, strict=True)
        ]
        own_records = records(
            (crossing.abouts[at] | {"metric": metric.key, "p_adjusted": None} for at in cells),
            rests=list(map(list, zip(*told, strict=True))),
            **dict(
                zip(
                    ("difference", "low", "high"),
                    differences[excess.argmin(0), :, range(len(cells))].T,
                    strict=True,
                )
            ),
            # The claim is that both differences are real, so the larger p-value is the claim's.
            p_value=np.where((excess > 0).all(0), np.max([test.p_value for test, _ in tests], 0), 1),
            verdict=np.where(is_gap, "gap", "unclear").tolist(),
        )
        found += [
            record
            for record, is_undefined in zip(own_records, np.isnan(excess).any(0), strict=True)
            if not is_undefined
        ]
    return found
