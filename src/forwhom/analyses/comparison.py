"""Each other model against the audited one, overall and within each group."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from forwhom.analyses.figures import interleaved, records
from forwhom.dataset.rows import Batch
from forwhom.engine.passes import Passes, along
from forwhom.engine.study import Study
from forwhom.inference.pairing import paired, row_influence
from forwhom.inference.significance import holm
from forwhom.metrics.record import Concordance, Metric
from forwhom.results.records import Tables
from forwhom.tallies.moments import Moments


def comparisons(passes: Passes, studies: Sequence[Study]) -> Tables:
    audited, *rivals = studies
    if not rivals:
        return {}
    metrics = sorted(
        (one for one in audited.scorecard.metrics if one.is_paired),
        key=lambda one: not isinstance(one, Concordance),
    )
    shared = [[one for one in metrics if one.key in rival.overall.estimates] for rival in rivals]
    found = _differences(passes, studies, shared)
    tables: Any = {"comparisons": [], "group_comparisons": []}
    for at, first in enumerate(audited.overall_and_groups):
        for rival, own, differences in zip(rivals, shared, found[at], strict=True):
            second, by_metric = rival.overall_and_groups[at], []
            for metric in own:
                test = paired(
                    metric,
                    differences[metric.key],
                    first.measured,
                    second.measured,
                    audited.design,
                    bool(at),
                    2 * audited.binning_error,
                )
                abouts = (
                    about | {"against": audited.model["model"], "metric": metric.key}
                    for about in second.abouts
                )
                by_metric.append(
                    records(
                        abouts,
                        **dict(zip(("difference", "low", "high"), test.difference, strict=True)),
                        p_value=test.p_value,
                    )
                )
            tables["group_comparisons" if at else "comparisons"] += [
                one for one in interleaved(by_metric) if one["difference"] is not None
            ]
    # The question "which is better" must not get harder to answer as groups are added, so each table has half the risk.
    for table in tables.values():
        for record, adjusted in zip(table, holm([record["p_value"] for record in table]), strict=True):
            record["p_adjusted"] = min(adjusted * (2 if tables["group_comparisons"] else 1), 1.0)
            record["is_real"] = record["p_adjusted"] <= 1 - audited.config.confidence
    return tables  # type: ignore[no-any-return]


def _differences(
    passes: Passes, studies: Sequence[Study], shared: list[list[Metric]]
) -> dict[int, list[dict[str, Moments]]]:
    """By axis, rival and metric."""
    axes, buckets = [one.axis for one in studies[0].overall_and_groups], passes.buckets
    known = [
        [
            (one.tally, {key: own.value for key, own in one.estimates.items()})
            for one in study.overall_and_groups
        ]
        for study in studies
    ]

    def summarise(batch: Batch, at: int) -> list[dict[str, Moments]]:
        placement, found = along(batch, axes[at], buckets), [dict[str, Moments]() for _ in shared]
        placement = placement._replace(cell=placement.cell.astype(np.intp))

        def influence(metric: Metric, model: int) -> Any:
            tally, values = known[model][at]
            return row_influence(metric, batch.models[model], placement, tally, values[metric.key])

        for metric in {one.key: one for own in shared for one in own}.values():
            first = influence(metric, 0)
            for rival in (rival for rival, own in enumerate(shared) if metric in own):
                found[rival][metric.key] = Moments.of(influence(metric, rival + 1) - first, placement)[
                    : len(axes[at].groups)
                ]
        return found

    return passes.total(range(len(axes)), summarise)
