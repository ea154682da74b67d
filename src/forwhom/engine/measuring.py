"""Tallies every model, and estimates its metrics along every axis."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from forwhom.config.schema import Config
from forwhom.dataset.preparation import Dataset
from forwhom.dataset.rows import Batch
from forwhom.engine.across import with_across_groups
from forwhom.engine.axes import ALL, Axis
from forwhom.engine.own_metrics import column_means, cost_metric, functions
from forwhom.engine.passes import Passes, along
from forwhom.engine.resampling import with_functions
from forwhom.engine.shifting import plausible_thresholds, with_shifts
from forwhom.engine.study import Breakdown, Scorecard, Study, of_one_cell
from forwhom.engine.tallying import COARSE_BINS, Tallied, coarse_name, tally_all
from forwhom.errors import AuditError, quoted, suggestion
from forwhom.inference.curves import COARSE
from forwhom.inference.estimators import TRUTH, Correlations, Estimator, Measured
from forwhom.inference.labels import label_tables
from forwhom.inference.pairing import RowInfluence, on_concordance, on_curve
from forwhom.inference.variance import Design
from forwhom.metrics import catalogue, confusion, multiclass, multilabel, regression, validation
from forwhom.metrics.ranking import AVERAGE_PRECISION
from forwhom.metrics.record import AcrossGroups, Feature, OfDecisions
from forwhom.progress import stage
from forwhom.results.records import ModelRecord
from forwhom.tallies.counts import Counts
from forwhom.tallies.mass import Floats, Mass, ratio
from forwhom.tallies.scores import Scores
from forwhom.tallies.tally import Tally
from forwhom.threads import side_by_side

MOST_BUCKET_ENTRIES = 2**24
FEWEST_BUCKETS = 32
CORRELATION_SAMPLE = 2000
NEEDS = {
    "binary": "a `label` of two classes",
    "selection": "no `label`",
    "selects": "decisions",
    "scores": "a `score`",
    "probabilities": "scores that are probabilities",
    "costs": "`costs`",
    "threshold": "a `threshold` that is a number below 1, and no budget",
}


def studies(task: Feature, config: Config, dataset: Dataset, axes: Sequence[Axis]) -> list[Study]:
    models = dataset.census.models
    cost = cost_metric(config, dataset)
    cards = [scorecard(task, config, model, cost, models) for model in models]
    cards[0] = replace(cards[0], listed=[*cards[0].listed, *column_means(config, dataset)])
    _refuse_unmet_requests(task, config, cards[0])
    axes = [axis for axis in axes if axis.role != "stratum" or (task in ("binary", "selection"))]
    passes = Passes(dataset.batches, _buckets(dataset, axes))
    design = Design(
        config.confidence, is_hashed=bool(dataset.clusters and dataset.clusters.count > passes.buckets)
    )
    tallied = tally_all(passes, axes, models, [card.metrics for card in cards], config)
    stage("Measuring")
    found = side_by_side(
        lambda at: _study(config, models[at], cards[at], design, axes, tallied, passes, at),
        range(len(models)),
        dataset.census.rows * passes.is_held,
    )
    return list(map(_completed, found))


def _completed(study: Study) -> Study:
    thresholds = plausible_thresholds(study)
    return with_functions(with_shifts(study, thresholds), thresholds)


def scorecard(
    task: Feature, config: Config, model: ModelRecord, cost: OfDecisions | None, models: Sequence[ModelRecord]
) -> Scorecard:
    threshold = model["threshold"]
    has: dict[Feature, object] = {
        task: True,
        "selects": model["decided_by"] and task in ("binary", "selection"),
        "scores": model["score_is"],
        "probabilities": model["score_is"] == "probability",
        "costs": config.costs,
        "threshold": "budget" not in model and threshold is not None and 0 <= threshold < 1,
    }
    own = {cost.key: cost} if cost else {}
    if has["threshold"]:
        # Thresholds that differ weigh a false positive differently, so the models' net benefits are not comparable.
        is_paired = all(one["threshold"] == threshold for one in models)
        own[validation.NET_BENEFIT.key] = replace(
            validation.net_benefit(threshold or 0.0), is_paired=is_paired
        )
    listed = catalogue.metrics_for(
        [feature for feature, is_there in has.items() if is_there], config.requested
    )
    if "top_k" in model:
        after = listed.index(multiclass.ACCURACY) + 1
        listed[after:after] = map(multiclass.top_k_accuracy, model["top_k"])
    of_a_class: list[Feature] = ["binary", "selects", *(["scores"] if model["score_is"] else [])]  # type: ignore[list-item]
    per_class = of_one_cell(catalogue.metrics_for(of_a_class)) if task in ("multiclass", "multilabel") else []
    across = listed
    if task == "multilabel":
        per_class = list(map(multilabel.of_a_label, per_class))
        across = catalogue.metrics_for(of_a_class, config.requested)
    return Scorecard(
        [*(own.get(one.key, one) for one in listed), *functions(config, model, model is models[0])],
        per_class,
        cost,
        [one for one in across if isinstance(one, AcrossGroups)],
    )


def _refuse_unmet_requests(task: Feature, config: Config, card: Scorecard) -> None:
    known = {one.key: one for one in catalogue.all_metrics()}
    present = {one.key for one in (*card.listed, *card.per_class, *card.across)}
    if card.across and not config.groups:
        raise AuditError(f"`{card.across[0].key}` sets a group against the rows outside it. Add `groups`.")
    for asked in config.metrics:
        is_taken = asked.key in {*known, TRUTH} or sum(one.key == asked.key for one in card.listed) > 1
        if asked.is_own and is_taken:
            raise AuditError(f"Under `metrics`, {quoted(asked.key)} is a built-in key. Give yours a `name`.")
        if asked.key in present:
            continue
        if asked.key not in known:
            keys = [key for key, one in known.items() if one.is_on_request]
            raise AuditError(
                f"`metrics` names {quoted(asked.label)}, which is no metric. {suggestion(asked.label, keys)} "
                "For the mean of a column, write {mean: COLUMN}."
            )
        needs = "; ".join(NEEDS.get(one, f"a {one} audit") for one in known[asked.key].needs)
        raise AuditError(
            f"`metrics` names {quoted(asked.key)}, which this {task} audit cannot give. It needs: {needs}."
        )


def _buckets(dataset: Dataset, axes: Sequence[Axis]) -> int:
    """As many as the tables have room for."""
    if dataset.clusters is None:
        return 0
    classes = max(len(dataset.census.models[0]["classes"]), 2)
    in_bins = (
        2
        * COARSE_BINS
        * (classes + 1 if classes > 2 else 1)
        * any(one["score_is"] for one in dataset.census.models)
    )
    entries = sum(axis.cells * (classes**2 + in_bins * (axis.role != "stratum")) for axis in axes)
    return min(dataset.clusters.buckets, max(MOST_BUCKET_ENTRIES // entries, FEWEST_BUCKETS))


def _study(
    config: Config,
    model: ModelRecord,
    card: Scorecard,
    design: Design,
    axes: Sequence[Axis],
    tallied: Tallied,
    passes: Passes,
    position: int,
) -> Study:
    tallies = {at: tally for (own, at), tally in tallied.tallies.items() if own == position}
    passes = Passes(passes.batches.map(partial(_of_model, position)), passes.buckets)
    if TRUTH in tallies[0].means:
        card = replace(
            card,
            listed=[
                replace(one, resolution=regression.resolution(one, tallies[0].means[TRUTH]))
                if one.scale in ("size", "signed") and "regression" in one.needs
                else one
                for one in card.listed
            ],
        )
    correlation = _class_correlations(passes, tallies[0]) if len(tallies[0].scores) > 1 else None
    overall = measure(tallies[0], card, design, None, correlation)

    def breakdown(at: int) -> Breakdown:
        axis = axes[at]
        own = design_by_period(design, config) if axis.role == "period" else design
        measured = (
            measure(tallies[at][: len(axis.groups)], card, own, overall, correlation) if at else overall
        )
        if axis.role == "group" and len(axis.factors) == 1:
            measured = with_across_groups(measured, card, axis, design, overall)
        abouts = [
            {
                "model": model["model"],
                **({"group": {}, **key} if axis.role in config.splits else {"group": key}),
            }
            for key in axis.keys
        ]
        found = Breakdown(axis, measured, abouts, tallies[at])
        if measured.classes is None:
            return found
        by_class = [about | {"class": name} for name in model["classes"] for about in abouts]
        return replace(found, by_class=Breakdown(axis, measured.classes, by_class, measured.classes.tally))

    breakdowns = side_by_side(
        breakdown, [at for at in tallies if axes[at].groups], _rows_a_cell(tallies[0], axes)
    )
    return Study(
        config,
        model,
        card,
        design,
        axes,
        breakdowns,
        strata=[(axes[at], tally) for at, tally in tallies.items() if axes[at].role == "stratum"],
        thresholds=tallied.thresholds[position],
        shared_edges=tallied.shared_edges[position] if tallied.shared_edges else None,
        binning_error=tallied.binning_error,
        passes=passes,
    )


def _rows_a_cell(overall: Tally, axes: Sequence[Axis]) -> float:
    return float(overall.sizes[0] / max(axis.cells for axis in axes))


def design_by_period(design: Design, config: Config) -> Design:
    """Where the periods are the clusters, a period's own figure rests on its rows."""
    return replace(
        design, is_within_cluster=bool(config.cluster and config.by_period(config.cluster) != config.cluster)
    )


def _of_model(position: int, batch: Batch) -> Batch:
    return replace(batch, models=batch.models[position : position + 1])


def measure(
    tally: Tally,
    card: Scorecard,
    design: Design,
    overall: Measured | None,
    class_correlation: Correlations | None,
) -> Measured:
    classes = None
    if card.per_class:
        of_all = (
            overall
            and overall.classes
            and overall.classes[np.repeat(np.arange(len(overall.classes.tally)), len(tally))]
        )
        classes = Estimator(_against_the_rest(tally), design, of_all).measure(card.per_class)
    return Estimator(tally, design, overall, classes, class_correlation).measure(card.metrics)


def _against_the_rest(tally: Tally) -> Tally:
    def class_by_class(layer: Floats) -> Floats:
        return np.concatenate(np.moveaxis(confusion.one_against_rest(layer), -3, 0))

    labels = label_tables(tally)
    table = _joined(labels) if labels else tally.tables["confusion"].map(class_by_class).without_residue()
    tables = {"confusion": table, "outcomes": table.map(lambda layer: layer.sum(-1))}
    if COARSE in tally.tables:
        tables[COARSE] = _joined(
            [tally.tables[coarse_name(COARSE, at)] for at in range(1, len(tally.scores))]
        )
    sides = [side for scores in tally.scores[1:] for side in scores.sides]
    return Tally(tables, scores=(Scores(sides),) if sides else ())


def _joined(tables: list[Counts]) -> Counts:
    """One after the other, with empty bins added to the narrower."""
    width = max(table.mass.cases.shape[-1] for table in tables)

    def joined(*layers: Floats) -> Floats:
        return np.concatenate(
            [np.pad(one, [(0, 0)] * (one.ndim - 1) + [(0, width - one.shape[-1])]) for one in layers]
        )

    by_bucket = (
        None if tables[0].by_bucket is None else joined(*(np.asarray(one.by_bucket) for one in tables))
    )
    return Counts(Mass.combine(joined, *(one.mass for one in tables)), by_bucket)


def _class_correlations(passes: Passes, overall: Tally) -> Correlations:
    """Labels come together, which moves their average precisions together more than their AUCs."""
    of_auc = of_precision = _correlation(passes, overall, on_concordance)
    if label_tables(overall):
        of_precision = _correlation(
            passes, overall, partial(on_curve, AVERAGE_PRECISION, sizes=overall.sizes)
        )
    return lambda metric: of_precision if metric.is_mean_over_positives else of_auc


def _correlation(passes: Passes, overall: Tally, influence: Callable[[Scores], RowInfluence]) -> Floats:
    """Of the rows' influences on each class's figure, in a seeded sample. The groups are taken to share it."""
    classes, rate = list(map(influence, overall.scores[1:])), CORRELATION_SAMPLE / overall.sizes[0]

    def products(batch: Batch) -> Floats:
        rows = batch.models[0]
        assert rows.uniforms is not None
        rows = rows.take(np.flatnonzero(rows.uniforms < rate * (rows.mass.cases if rows.mass else 1)))
        placement = along(replace(batch, models=[rows]), ALL)
        found = np.array([one(own, placement) for one, own in zip(classes, rows.each_class(), strict=True)])
        found *= np.sqrt(ratio(rows.mass.squares, rows.mass.cases)) if rows.mass else 1
        return found @ found.T

    covariance = passes.batches.total(products)
    correlation = ratio(covariance, np.sqrt(np.outer(np.diagonal(covariance), np.diagonal(covariance))), 0)
    np.fill_diagonal(correlation, 1)
    return correlation
