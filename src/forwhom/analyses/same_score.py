"""Whether the same score means the same outcome rate in each group as in its reference."""

import numpy as np

from forwhom.analyses.study import Group, Study
from forwhom.analyses.thresholds import MOST_LEVELS
from forwhom.analyses.verdicts import verdict_if_significant
from forwhom.inference.stratified import matched_difference, strata
from forwhom.metrics.confusion import BASE_RATE
from forwhom.results.records import SameScoreRecord, Tables
from forwhom.tallies.mass import Floats

CASES_PER_STRATUM = 20
FEWEST_MATCHED = 10
# Differences that run opposite ways at low and high scores would cancel, so each half is tested too.
# The three tests share one test's chance of a false alarm, in these parts.
SHARES_OF_ALPHA = {"all": 1 / 2, "lower": 1 / 4, "upper": 1 / 4}


def same_score(study: Study) -> Tables:
    if not study.model["score_is"]:
        return {}
    scores = study.overall.tally.scores
    edges = scores.levels(MOST_LEVELS)
    if edges is None:
        edges = study.spanning_edges(int(np.clip(study.overall.tally.size // CASES_PER_STRATUM, 10, 200)))
    pairs = (pair for grouping in study.single_columns for pair in grouping.pairs)
    return {"same_score": [record for pair in pairs if (record := _compared(study, *pair, edges))]}


def _compared(study: Study, group: Group, reference: Group, edges: Floats) -> SameScoreRecord | None:
    own, other = (side.tally.scores.histogram(edges).map(np.transpose) for side in (group, reference))
    overlap = np.cumsum(np.minimum(own.cases.sum(1), other.cases.sum(1)))
    if overlap[-1] < FEWEST_MATCHED:
        return None
    middle = int(np.abs(overlap - overlap[-1] / 2).argmin()) + 1
    records = []
    for scores, part in {"all": slice(None), "lower": slice(middle), "upper": slice(middle, None)}.items():
        found = matched_difference(
            strata(BASE_RATE, own[part]), strata(BASE_RATE, other[part]), study.config.confidence
        )
        if found:
            records.append(
                SameScoreRecord(
                    **study.about(group),
                    reference=reference.key,
                    scores=scores,  # type: ignore[typeddict-item]
                    rate=found.rate,
                    reference_rate=found.other_rate,
                    difference=found.difference.value,
                    low=found.difference.low,
                    high=found.difference.high,
                    p_value=min(found.p_value / SHARES_OF_ALPHA[scores], 1.0),
                    p_adjusted=None,
                    verdict=verdict_if_significant(
                        "rate", found.difference, found.ratio, study.config.tolerance
                    ),
                )
            )
    alpha = 1 - study.config.confidence
    notable = [
        record for record in records if record["verdict"] == "gap" and (record["p_value"] or 0) <= alpha
    ]
    return min(notable, key=lambda record: record["p_value"] or 0, default=records[0] if records else None)
