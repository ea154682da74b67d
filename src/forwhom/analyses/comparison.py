"""Each other model against the audited one, overall and within each group."""

from collections.abc import Sequence
from typing import Any

from forwhom.analyses.figures import Records, interleaved, records, whole_numbers
from forwhom.analyses.gated import gated_figures
from forwhom.analyses.standings import standings
from forwhom.engine.pairs import Figure, Job, paired_differences
from forwhom.engine.passes import Passes
from forwhom.engine.study import Breakdown, Study
from forwhom.inference.estimates import Estimates
from forwhom.inference.pairing import of_class, tested
from forwhom.inference.significance import holm
from forwhom.metrics.record import Concordance
from forwhom.results.records import Tables
from forwhom.text import folded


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
    differences, switches = paired_differences(
        passes, studies, {job: own for job, own in wanted.items() if own}
    )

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
    tables["switches"] = [
        record
        for (at, rival), cases in switches.items()
        for record in records(
            studies[rival].breakdowns[at].abouts,
            n=whole_numbers(cases.sum((1, 2))),
            lost=whole_numbers(cases[:, 1, 0]),
            gained=whole_numbers(cases[:, 0, 1]),
        )
    ]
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
