"""Each other model against the audited one, overall and within each group."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from forwhom.analyses.figures import Records, interleaved, records, whole_numbers
from forwhom.analyses.gated import Figure, gated_figures
from forwhom.analyses.standings import standings
from forwhom.dataset.rows import Batch
from forwhom.engine.passes import Passes, along
from forwhom.engine.shifting import Budgeted, follows_threshold, products, pull_of_rows, shifted_pair
from forwhom.engine.study import Breakdown, Study
from forwhom.inference.estimates import Estimates
from forwhom.inference.pairing import of_class, paired, row_influence, tested
from forwhom.inference.significance import holm
from forwhom.metrics.record import Concordance
from forwhom.metrics.rows import Rows
from forwhom.results.records import Tables
from forwhom.tallies.counts import Counts
from forwhom.tallies.moments import Moments
from forwhom.text import folded

Job = tuple[int, int]
"""The positions of a breakdown and of a rival."""


def comparisons(passes: Passes, studies: Sequence[Study]) -> Tables:
    audited = studies[0]
    if not studies[1:]:
        return {}
    metrics = sorted(
        (one for one in audited.scorecard.metrics if one.is_paired),
        key=lambda one: not isinstance(one, Concordance),
    )
    compared: dict[Job, list[Figure]] = {}
    gated: dict[Job, list[Figure]] = {}
    watched: dict[Job, list[Figure]] = {}
    for at, breakdown in enumerate(audited.breakdowns):
        if breakdown.axis.role not in ("all", "group"):
            continue
        columns = len(breakdown.axis.factors)
        for rival, study in enumerate(studies[1:], 1):
            of_gates = (
                figure
                for figure, against in gated_figures(audited, breakdown)
                if against is None or folded(against) == folded(study.model["model"])
            )
            compared[at, rival] = _shared(study, map(Figure, metrics * (columns < 2)))
            watched[at, rival] = _shared(study, map(Figure, audited.scorecard.watched * (columns == 1)))
            gated[at, rival] = _shared(study, of_gates)
    wanted = {job: _shared(studies[job[1]], own + gated[job] + watched[job]) for job, own in compared.items()}
    differences, switches = _differences(passes, studies, {job: own for job, own in wanted.items() if own})

    def as_records(job: Job, figures: list[Figure]) -> Records:
        breakdown = studies[job[1]].breakdowns[job[0]]
        found = interleaved(_records(audited, breakdown, one, differences[job][one.key]) for one in figures)
        return [
            one for one in found if one["difference"] is not None and one["group"] != breakdown.axis.outside
        ]

    tables: Any = {"comparisons": [], "group_comparisons": []}
    for job, figures in compared.items():
        tables["group_comparisons" if job[0] else "comparisons"] += as_records(job, figures)
    # The question "which is better" must not get harder to answer as groups are added, so each table has half the risk.
    for table in tables.values():
        for record, adjusted in zip(table, holm([record["p_value"] for record in table]), strict=True):
            record["p_adjusted"] = min(adjusted * (2 if tables["group_comparisons"] else 1), 1.0)
            record["is_real"] = record["p_adjusted"] <= 1 - audited.config.confidence
    tables["gate_comparisons"] = [one for job, figures in gated.items() for one in as_records(job, figures)]
    tables["switches"] = switches
    tables["standings"] = standings(studies, metrics, differences)
    return tables  # type: ignore[no-any-return]


def _shared(rival: Study, figures: Any) -> list[Figure]:
    """Those that the rival has too, each once."""
    overall = rival.overall.measured
    found = {one.key: one for one in figures}.values()
    return [one for one in found if one.metric.key in of_class(overall, one.code).estimates]


def _records(audited: Study, rival: Breakdown, figure: Figure, differences: Estimates) -> Records:
    test = tested(figure.metric, differences, audited.binning_error)
    subject = {"against": audited.model["model"], "metric": figure.metric.key}
    if figure.code is not None:
        subject["class"] = audited.model["classes"][figure.code]
    fields = dict(zip(("difference", "low", "high"), test.difference, strict=True))
    return records((about | subject for about in rival.abouts), **fields, p_value=test.p_value)


def _side(rows: Rows) -> Any:
    """Whether each decision is right, or without outcomes whether it is positive."""
    if rows.prediction is None or not rows.model["classes"]:
        return None
    return (rows.prediction == 1 if rows.truth is None else rows.is_right).view(np.int8)


def _differences(
    passes: Passes, studies: Sequence[Study], wanted: dict[Job, list[Figure]]
) -> tuple[dict[Job, dict[Any, Estimates]], Records]:
    """Each figure's paired difference, and who changed sides."""
    axes, buckets = {at: studies[0].breakdowns[at].axis for at, _ in wanted}, passes.buckets
    influences: dict[int, dict[Any, dict[int, Any]]] = {at: {} for at in axes}
    for (at, rival), figures in wanted.items():
        for figure in figures:
            by_model = influences[at].setdefault(figure.key, {})
            for model in sorted({0, rival} - by_model.keys()):
                by_model[model] = row_influence(
                    figure.metric, studies[model].breakdowns[at].measured, figure.code
                )
    budgets = {at: found for at, study in enumerate(studies) if (found := Budgeted.of(study))}
    on_budgets = {at: one.influence for at, one in budgets.items()}

    def summarise(batch: Batch, at: int) -> dict[Any, Any]:
        placement, shown, found = (
            along(batch, axes[at], buckets),
            slice(len(axes[at].groups)),
            dict[Any, Any](),
        )
        placement = placement._replace(cell=placement.cell.astype(np.intp))
        pulls = {model: pull_of_rows(batch.models[model], one) for model, one in on_budgets.items()}
        for key, by_model in influences[at].items():
            first = by_model[0](batch.models[0], placement)
            for rival in by_model.keys() - {0}:
                own = by_model[rival](batch.models[rival], placement)
                found[rival, key] = Moments.of(own - first, placement)[shown]
                for model in pulls.keys() & {0, rival}:
                    found[rival, key, model] = products(own - first, pulls[model], placement)[:, shown]
        for rival in pulls.keys() - {0} if 0 in pulls else ():
            own_rows = batch.models[rival]
            found["between", rival] = pulls[0] @ on_budgets[rival][own_rows.outcome, own_rows.prediction]
        sides = list(map(_side, batch.models))
        for rival, side in enumerate(sides):
            if rival and side is not None and sides[0] is not None:
                found[rival] = Counts.of([side, sides[0]], (2, 2), placement._replace(bucket=None))[shown]
        return found

    totals, differences, switches = passes.total(list(axes), summarise), {}, []
    for (at, rival), figures in wanted.items():
        first, second = (studies[model].breakdowns[at] for model in (0, rival))
        differences[at, rival] = {
            one.key: paired(
                one.metric,
                totals[at][rival, one.key],
                of_class(first.measured, one.code),
                of_class(second.measured, one.code),
                design=studies[0].design,
                is_cautious=bool(at) or one.code is not None,
            )
            for one in figures
        }
        for one in figures if budgets.keys() & {0, rival} else ():
            if follows_threshold(one.metric):
                differences[at, rival][one.key] = shifted_pair(
                    differences[at, rival][one.key],
                    totals[at][rival, one.key],
                    [side.estimates[one.metric.key] for side in (first, second)],
                    [
                        (budgets[model], totals[at][rival, one.key, model]) if model in budgets else None
                        for model in (0, rival)
                    ],
                    totals[at].get(("between", rival), 0.0),
                )
        if rival in totals[at] and len(first.axis.factors) < 2:
            cases = totals[at][rival].mass.cases
            counts = {"n": cases.sum((1, 2)), "lost": cases[:, 1, 0], "gained": cases[:, 0, 1]}
            switches += records(second.abouts, **{key: whole_numbers(one) for key, one in counts.items()})
    return differences, switches
