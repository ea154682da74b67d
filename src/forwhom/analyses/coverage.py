"""Who has model output: the share of each group that is scored, and the groups with nobody left to audit."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from forwhom.analyses.figures import without_figure
from forwhom.analyses.verdicts import ROUNDING
from forwhom.dataset.groups import Levels, group_key
from forwhom.dataset.overlaps import OUTSIDE
from forwhom.dataset.preparation import Dataset
from forwhom.engine.study import Study
from forwhom.metrics.selection import SCORED
from forwhom.results.records import EXPOSED, Tables, UnauditedRecord
from forwhom.results.review import ThinOutcomes
from forwhom.tallies.mass import ratio
from forwhom.text import folded

LEAST_SCORED = 0.95


def coverage(dataset: Dataset, study: Study) -> Tables:
    census, config, found, unaudited = dataset.census, study.config, [], []
    shown = [key for axis in study.axes if axis.member for key in axis.keys]
    for columns, audited in census.sizes.items():
        offered, exposed = census.offered(columns), census.lost[columns].get(EXPOSED, np.zeros_like(audited))
        for cell in map(tuple, np.argwhere(offered).tolist()):
            key = group_key(dataset.groups, columns, cell)
            levels = [dataset.groups[name] for name in columns]
            if any(one.overlaps_in for one in levels) and cell == (OUTSIDE,) and key not in shown:
                continue
            n, k = round(offered[cell]), round(offered[cell] - census.unscored[columns][cell])
            share = without_figure(
                {"group": key, "metric": SCORED.key}, f"withheld: fewer than {config.min_group_size} cases"
            )
            if not columns or n >= config.min_group_size:
                share |= {"value": k / n, "n": n, "undefined": None, "k": k}
            found += [{"model": model["model"], **share} for model in census.models]
            if not (audited[cell] or exposed[cell]):
                is_unknown = any(map(Levels.is_unknown, levels, key.values()))
                unaudited.append(UnauditedRecord(group=key, n=n, is_unknown=is_unknown))
    return Tables(metrics=found, unaudited_groups=unaudited)  # type: ignore[typeddict-item]


def least_scored(gates: Iterable[Mapping[str, Any]]) -> float:
    """A gate on `scored` says how much the author allows."""
    allowed = (gate["min"] for gate in gates if folded(gate["metric"]) == SCORED.key)
    return float(min([LEAST_SCORED, *(least for least in allowed if least is not None)]))


def is_too_few(scored: Any, least: float) -> Any:
    return scored < least - ROUNDING


def thin_outcomes(dataset: Dataset, study: Study) -> Tables:
    """The true classes of which too many cases are unscored, in each group.

    The outcomes of a few unscored cases are not looked at, as even a verdict would give them away. Counts are given
    over all rows alone, so that none can be subtracted from another.
    """
    census, config, classes = dataset.census, study.config, study.model["classes"]
    least, found = least_scored(gate.model_dump() for gate in config.gates), []
    for breakdown in (study.overall, *study.groupings) if census.unscored_by_outcome else ():
        columns = tuple(list(dataset.groups)[at] for at in breakdown.axis.factors)
        codes = list(breakdown.axis.tallied[: len(breakdown.abouts)])
        unscored = census.unscored_by_outcome[columns].reshape(-1, len(classes))[codes]
        in_all = census.unscored[columns].ravel()[codes]
        is_few = (in_all < config.min_group_size) | (
            (unscored.sum(1) > 0) & (unscored.sum(1) < config.min_group_size)
        )
        unscored = np.where(is_few[:, None], in_all[:, None], unscored)
        audited = breakdown.tally.outcomes.cases
        # An outcome that no audited case has is not supposed of the few.
        unscored = unscored * ((audited > 0) | ~is_few[:, None])
        cases = unscored + audited
        missing = ratio(unscored, cases, 0)
        on_average = np.where(is_few, missing.max(1), missing.sum(1)) / (cases > 0).sum(1)
        is_thin = is_too_few(1 - missing, least)
        for at in np.flatnonzero(is_thin.any(1)).tolist():
            thin = [code for code in np.argsort(-missing[at], kind="stable").tolist() if is_thin[at, code]]
            counted = [] if columns or is_few[at] else thin
            found.append(
                ThinOutcomes(
                    group=breakdown.axis.keys[at],
                    outcomes=[classes[code] for code in thin],
                    counts={
                        classes[code]: [round(unscored[at, code]), round(cases[at, code])]
                        for code in counted
                        if unscored[at, code] >= config.min_group_size
                    },
                    is_worst_case=bool(is_few[at]),
                    is_thin_on_average=bool(is_too_few(1 - on_average[at], least)),
                )
            )
    return {"thin_outcomes": found} if found else {}
