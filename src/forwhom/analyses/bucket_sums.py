"""What a later audit of the same rows needs, to be compared with this one row by row. It holds no row."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import gammaln

from forwhom.analyses.gated import gated_figures
from forwhom.dataset.preparation import Dataset
from forwhom.engine.bucketing import BUCKETS, PerRow, Plan, dealt, salt_for, summed_by_bucket
from forwhom.engine.pairs import Figure
from forwhom.engine.shifting import follows_threshold
from forwhom.engine.study import Breakdown, Study
from forwhom.immutable import immutable
from forwhom.inference.pairing import (
    by_entry,
    can_be_paired,
    mean_influence,
    of_class,
    reach_of_a_row,
    row_influence,
    table_of,
)
from forwhom.metrics.confusion import one_against_rest
from forwhom.metrics.record import Average, Metric, Ranked, Share
from forwhom.metrics.rows import label_table
from forwhom.results.packing import WHOLE, packed
from forwhom.results.records import Tables
from forwhom.results.review import FEWEST_BUCKETS, BucketSums, RowIdentity
from forwhom.tallies.counts import pooled
from forwhom.tallies.mass import Floats, Integers, ratio
from forwhom.tallies.scores import in_runs, runs

FEWEST_CASES, FEWEST_CLUSTERS = 10, 5
"""In a bucket, whatever `min_group_size` allows."""
FEWEST_SECRET_BITS = 64
"""Outcomes that can be arranged in fewer ways could be guessed, and checked against the fingerprint."""
MANY_GROUPS, BUCKETS_AMONG_MANY = 50, 64
MOST_ENTRIES = 2**23
FEW_SCORES = 100_000
"""Up to this many, even the figures that rank the scores of every class cost little."""
SAMPLE = 2**15
"""Of rows with scores, for all the cells and outcomes of an axis together. Any one has enough to fill its buckets."""
SAMPLED_CLUSTERS = 200
"""Each of which is a hashed set of clusters."""
UNSAMPLED_ROWS = 10
"""A row that the sample missed may vary as much as this many ordinary ones."""


def bucket_sums(dataset: Dataset, study: Study) -> Tables:
    fingerprint, clusters = dataset.census.fingerprint, dataset.clusters
    identity = RowIdentity(column=clusters.column if clusters else dataset.identifier, fingerprint=None)
    if study.config.count and not clusters:
        return {"row_identity": identity | {"why_not": "count"}}
    breakdowns = [study.overall, *study.groupings]
    # With two units or more for each sum that is published, the sums cannot be solved for the rows.
    fewest = _Fewest(
        max(study.config.min_group_size, FEWEST_CASES, 2 * len(breakdowns)),
        max(FEWEST_CLUSTERS, 2 * len(breakdowns)),
    )
    wanted = [
        (one, figures)
        for one in breakdowns
        if one.tally.sizes.max() >= FEWEST_BUCKETS * fewest.cases and (figures := _figures(study, one))
    ]
    if not wanted or _could_be_guessed(study):
        return {"row_identity": identity | {"why_not": "few"}}
    plans = [
        _plan(study, *one, fewest, fingerprint.key, clusters.buckets if clusters else 0) for one in wanted
    ]
    totals = study.passes.total(range(len(plans)), lambda batch, at: summed_by_bucket(batch, plans[at]))
    records = [
        record
        for at, (breakdown, figures) in enumerate(wanted)
        for record in _records(
            study, breakdown, figures, plans[at], totals[at], fewest, clusters.count if clusters else np.inf
        )
    ]
    if not records:
        return {"row_identity": identity | {"why_not": "few"}}
    identity["fingerprint"] = hashlib.sha256(str(fingerprint.key).encode()).hexdigest()
    identity["is_sorted"] = fingerprint.is_sorted
    return {"row_identity": identity, "bucket_sums": records}


@immutable
class _Fewest:
    cases: int
    clusters: int


def _could_be_guessed(study: Study) -> bool:
    cases = study.overall.tally.outcomes.cases[0]
    bits = (gammaln(cases.sum() + 1) - gammaln(cases + 1).sum()) / np.log(2)
    return bool(study.model["classes"] and 1e-6 < bits < FEWEST_SECRET_BITS)


def _reads_scores(metric: Metric) -> bool:
    return not table_of(metric) and bool({"scores", "probabilities"} & set(metric.needs))


def _table(study: Study, figure: Figure) -> str | None:
    name = table_of(figure.metric)
    return label_table(figure.code) if name and figure.code is not None and "labels" in study.model else name


def _figures(study: Study, breakdown: Breakdown) -> list[Figure]:
    """The gated ones, and those that cost little of the figures that a review follows. Figures of counts come first."""
    card, is_overall, classes = study.scorecard, breakdown is study.overall, len(study.model["classes"])
    is_small = study.overall.tally.sizes[0] * classes <= FEW_SCORES

    def is_cheap(metric: Metric) -> bool:
        return is_small or not (isinstance(metric, Average) and isinstance(metric.of, Ranked))

    found = [
        Figure(one)
        for one in card.metrics
        if can_be_paired(one)
        and not one.retells
        and (one.prominence != "detail" or table_of(one) if is_overall else one.is_compared)
        and (is_cheap(one) or one.prominence == "grid")
    ]
    found += [
        Figure(one, code)
        for one in card.per_class
        if is_overall and not one.retells and (one.is_compared_by_class or (is_small and one.key == "auc"))
        for code in range(classes)
    ]
    by_key = {one.key: one for one in (*card.per_class, *card.metrics)}
    for figure, against in gated_figures(study, breakdown):
        if against is None:  # a rate's sums serve the rate that retells it too
            is_retold = isinstance(figure.metric, Share) and figure.metric.retells in by_key
            found.append(figure._replace(metric=by_key[figure.metric.retells or ""]) if is_retold else figure)
    found = [one for one in found if table_of(one.metric) != "outcomes"]  # no model moves those
    if "budget" in study.model:  # the sums know nothing of how the threshold moves
        found = [one for one in found if not follows_threshold(one.metric)]
    has_room = len(breakdown.with_neighbours) * BUCKETS * classes**2 <= MOST_ENTRIES
    kept = {one.key: one for one in found if has_room or not table_of(one.metric)}.values()
    return sorted(kept, key=lambda one: (not table_of(one.metric), _reads_scores(one.metric)))


def _plan(
    study: Study, breakdown: Breakdown, figures: Sequence[Figure], fewest: _Fewest, key: int, clusters: int
) -> Plan:
    def per_row(reads_scores: bool) -> list[PerRow]:
        return [
            PerRow(
                row_influence(metric, breakdown.measured, code),
                mean_influence(metric, of_class(breakdown.measured, code).estimates[metric.key].value),
            )
            for metric, code in figures
            if not table_of(metric) and _reads_scores(metric) == reads_scores
        ]

    tables = list(dict.fromkeys(filter(None, (_table(study, one) for one in figures)))) or ["outcomes"]
    salt = salt_for(key, [*breakdown.axis.keys[0], *filter(None, [breakdown.axis.member])])
    return Plan(
        breakdown.axis,
        salt,
        tables,
        per_row(False),
        per_row(True),
        _rates(study, breakdown, fewest),
        clusters,
    )


def _clusters_in_effect(breakdown: Breakdown) -> Any:
    """Infinite for independent rows. The first estimate with a design effect is the base rate's, where there is one."""
    effects = (one.effect for one in breakdown.estimates.values() if one.effect.direction is not None)
    return next((effect.freedom[:, None] + 1 for effect in effects), np.inf)


def _rates(study: Study, breakdown: Breakdown, fewest: _Fewest) -> Floats:
    """Ranking every score again would cost as much as the audit, and a variance needs only a sample."""
    sizes = breakdown.tally.outcomes.effective
    buckets = BUCKETS_AMONG_MANY if len(sizes) > MANY_GROUPS else BUCKETS
    rates = ratio(max(SAMPLE / sizes.size, 1.6 * buckets * fewest.cases), sizes, 1)
    if study.passes.buckets:
        # Clusters are drawn whole, and only where they are so many and so even that none matters alone.
        least = SAMPLED_CLUSTERS / _clusters_in_effect(breakdown) if study.design.is_hashed else 1
        rates = np.maximum(rates.max(1, keepdims=True), least) * np.ones(sizes.shape)
    return 2.0 ** np.ceil(np.log2(np.minimum(rates, 1)))


def _merged(cases: Floats, plan: Plan, total: dict[str, Any], fewest: _Fewest) -> Integers:
    """Neighbouring buckets are merged until each has enough cases, and enough clusters."""
    enough: Any = fewest.cases
    if len(cases) > MANY_GROUPS:
        enough = np.maximum(enough, cases.sum(1) // (BUCKETS_AMONG_MANY * 1.25))
    if not plan.clusters:
        return runs(cases, enough)
    bucket = dealt(np.arange(plan.clusters, dtype=np.uint64), plan.salt)[0]
    clusters = pooled(total["present"][: len(cases)].T.astype(np.int16), bucket.astype(np.intp), BUCKETS).T
    return runs(np.minimum(cases * fewest.clusters, (clusters.T * enough).T), enough * fewest.clusters)


def _records(
    study: Study,
    breakdown: Breakdown,
    figures: Sequence[Figure],
    plan: Plan,
    total: dict[str, Any],
    fewest: _Fewest,
    units: float,
) -> Iterator[BucketSums]:
    cells, measured = len(breakdown.abouts), breakdown.measured
    masses = {
        name: table.mass.map(lambda layer: layer.reshape(-1, BUCKETS, *layer.shape[1:])[:cells])
        for name, table in total["tables"].items()
    }
    mass = next(iter(masses.values())).map(lambda layer: layer.reshape(cells, BUCKETS, -1).sum(-1))
    run, weight = _merged(mass.cases, plan, total, fewest), mass.weight.sum(1, keepdims=True)
    shares = in_runs(mass.weight, run) / weight
    by_class = (
        one_against_rest(masses["confusion"].weight) if measured.classes and "confusion" in masses else None
    )
    per_row, sums, known = iter(total["sums"]), [], []
    sizes = np.minimum(breakdown.tally.outcomes.effective, units)
    missed = np.sqrt(UNSAMPLED_ROWS * ratio(1 - plan.rates, plan.rates * sizes, 0).max(1))
    for metric, code in figures:
        own = of_class(measured, code)
        estimates = own.estimates[metric.key]
        if name := _table(study, Figure(metric, code)):
            table = masses[name].weight if code is None or by_class is None else by_class[:, :, code]
            found = (table.reshape(cells, BUCKETS, -1) @ by_entry(metric, own).reshape(cells, -1, 1))[..., 0]
        else:
            found = next(per_row)[:cells]
        sums.append(in_runs(found, run) / weight)
        size = np.asarray(estimates.size).reshape(cells, -1).min(1)
        freedom = np.fmin(np.minimum(1 / (shares * shares).sum(1), size) - 1, estimates.effect.freedom)
        rows = measured.tally.outcomes.sum(-1).effective / estimates.effect.inflation(study.config.confidence)
        unseen = reach_of_a_row(metric, own) * (1 - ((1 - study.config.confidence) / 2) ** (1 / rows))
        largest = np.fmax(np.abs(sums[-1]).max(1), np.abs(estimates.value) * 1e-6)
        step = np.ceil(np.log2(np.maximum(largest, 1e-100) / np.iinfo(WHOLE).max))
        known.append([step, freedom, unseen, estimates.se * missed * _reads_scores(metric)])
    steps, freedoms, unseen, least = np.nan_to_num(np.transpose(known, (1, 2, 0)))
    whole = np.rint(np.stack(sums, 1) / 2.0 ** steps[..., None]).astype(WHOLE)
    starts = np.packbits(np.diff(run, prepend=-1).astype(bool), 1)
    names = [
        [one.metric.key, *([] if one.code is None else [study.model["classes"][one.code]])] for one in figures
    ]
    lists = [
        steps.astype(int).tolist(),
        *(_to_three_digits(one).tolist() for one in (freedoms, unseen, least)),
    ]
    for cell in np.flatnonzero(run[:, -1] + 1 >= FEWEST_BUCKETS).tolist():
        yield BucketSums(
            group=breakdown.abouts[cell]["group"],
            figures=names,
            starts=packed(starts[cell]),
            sums=packed(whole[cell, :, : run[cell, -1] + 1]),
            exponents=lists[0][cell],
            freedom=lists[1][cell],
            unseen=lists[2][cell],
            least_se=lists[3][cell],
        )


def _to_three_digits(values: Floats) -> Floats:
    powers = 10.0 ** np.maximum(2 - np.floor(np.log10(np.where(values > 1e-100, values, 1))), 0)
    return np.rint(values.clip(min=0) * powers) / powers  # type: ignore[no-any-return]
