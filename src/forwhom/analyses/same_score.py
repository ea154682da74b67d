"""Whether the same score means the same outcome rate in each group as in its reference."""

import numpy as np

from forwhom.analyses.figures import Records, records
from forwhom.analyses.verdicts import GAP, VERDICTS, provisional
from forwhom.engine.study import Breakdown, Study
from forwhom.engine.thresholds import MOST_LEVELS
from forwhom.inference.curves import COARSE
from forwhom.inference.strata import effect_within, matched
from forwhom.inference.variance import DesignEffect
from forwhom.results.records import Tables
from forwhom.tallies.mass import Floats

CASES_PER_STRATUM = 20
FEWEST_MATCHED = 10
# Differences that run opposite ways at low and high scores would cancel, so each half is tested too.
# The three tests share one test's chance of a false alarm, in these parts.
SHARES_OF_ALPHA = {"all": 1 / 2, "lower": 1 / 4, "upper": 1 / 4}


def same_score(study: Study) -> Tables:
    if not study.model["score_is"]:
        return {}
    edges = study.overall.tally.scores[0].levels(MOST_LEVELS)
    if edges is None:
        edges = study.spanning_edges(int(np.clip(study.overall.tally.sizes[0] // CASES_PER_STRATUM, 10, 200)))
    groupings = (one for one in study.single_columns if one.axis.reference is not None)
    return {"same_score": [record for grouping in groupings for record in _compared(study, grouping, edges)]}


def _compared(study: Study, grouping: Breakdown, edges: Floats) -> Records:
    mass, reference = grouping.tally.scores[0].histogram(edges), [grouping.axis.reference or 0]
    overlap = np.cumsum(np.minimum(mass.cases.sum(1), mass.cases[reference].sum(1)), 1)
    cells = np.setdiff1d(np.flatnonzero(overlap[:, -1] >= FEWEST_MATCHED), reference)
    if not cells.size:
        return []
    is_lower = np.arange(len(edges) + 1) <= np.abs(overlap - overlap[:, -1:] / 2).argmin(1)[cells, None]
    overall, effect = study.overall.tally.scores[0].histogram(edges), DesignEffect()
    if coarse := grouping.tally.tables.get(COARSE):
        effect = effect_within(coarse[cells], coarse[reference], study.design)
    figures, verdicts = [], []
    for part, share in zip(
        (True, is_lower[:, None], ~is_lower[:, None]), SHARES_OF_ALPHA.values(), strict=True
    ):
        own = mass[cells].map(lambda layer, part=part: layer * part)  # type: ignore[misc]
        found = matched(own, mass[reference], overall, effect, study.config.confidence)
        figures.append(
            [*found.rates, *found.contrast.difference, np.minimum(found.contrast.p_value / share, 1)]
        )
        verdicts.append(
            provisional("rate", found.contrast.difference, found.contrast.ratio, study.config.tolerance)
        )
    p_values = np.array(figures)[:, -1]
    is_notable = (np.array(verdicts) == GAP) & (p_values <= 1 - study.config.confidence)
    told, each = np.where(is_notable, p_values, np.inf).argmin(0), np.arange(len(cells))
    keys = ("rate", "reference_rate", "difference", "low", "high", "p_value")
    return records(
        (
            grouping.abouts[cell] | {"reference": grouping.axis.keys[reference[0]], "p_adjusted": None}
            for cell in cells
        ),
        scores=[list(SHARES_OF_ALPHA)[at] for at in told],
        **dict(zip(keys, np.array(figures)[told, :, each].T, strict=True)),
        verdict=[VERDICTS[code] for code in np.array(verdicts)[told, each]],
    )
