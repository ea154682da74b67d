"""The analysis stage: a config and its data become results."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from operator import call
from typing import Any

import pyarrow as pa

from forwhom.analyses.bucket_sums import bucket_sums
from forwhom.analyses.comparison import comparisons
from forwhom.analyses.coverage import coverage, thin_outcomes
from forwhom.analyses.verdicts import settle_verdicts
from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.dataset.attrition import left_out_by_group
from forwhom.dataset.preparation import Dataset, prepare
from forwhom.dataset.selection import with_spellings
from forwhom.diagnosis.imbalance import imbalance
from forwhom.diagnosis.leakage import shared_clusters
from forwhom.diagnosis.rules import RULES as DIAGNOSIS_RULES
from forwhom.engine.axes import Axis, groupings, guarded
from forwhom.engine.budgets import with_budgets
from forwhom.engine.measuring import studies
from forwhom.engine.passes import Passes
from forwhom.execution.chunks import Chunks
from forwhom.findings import contradictions
from forwhom.findings.likeness import among_like_cases
from forwhom.findings.record import ranked
from forwhom.fitting.step import with_fitted_model
from forwhom.inference.estimators import interval_method
from forwhom.metrics.record import Metric
from forwhom.progress import stage
from forwhom.results.index import Index
from forwhom.results.records import FORMAT, DataRecord, DefinitionRecord, Results, Tables
from forwhom.sources.loading import Data
from forwhom.tallies.mass import Flags
from forwhom.tasks.lookup import task_for
from forwhom.tasks.record import Task
from forwhom.threads import side_by_side

VERSIONED = ("forwhom", "numpy", "scipy", "scikit-learn", "pyarrow")


def analyse(data: Data) -> Results:
    stated, name, sha256 = data.config, data.name, data.sha256
    chunks = with_spellings(data.tables, stated)
    task = task_for(stated, chunks)
    config, dataset, axes, fitting = _prepared(task, stated, chunks, name)
    if dataset.exposed and stated.fit and not stated.fit.train:
        # The errors in cross-validation are figures too, so the rows that are left out must be out of them.
        barred = dataset.exposed_rows
        config, dataset, axes, fitting = _prepared(task, stated, chunks, name, barred)
    if dataset.clusters:
        fitting.update(shared_clusters(stated, chunks, dataset.clusters))
    del data, chunks  # the arrays are all that is needed now
    pa.default_memory_pool().release_unused()
    found: list[Any] = [fitting]
    if config.discover:
        from forwhom.diagnosis.slices import discover  # it loads more of SciPy

        found.append(discover(config, dataset, axes))
    all_studies = studies(task.name, config, task.complete(dataset), axes)
    audited = all_studies[0]
    passes = Passes(dataset.batches, audited.passes.buckets)
    jobs: list[Callable[[], Tables]] = [
        partial(comparisons, passes, all_studies),
        partial(bucket_sums, dataset, audited),
        *(partial(analysis, study) for study in all_studies for analysis in task.analyses),
        *(partial(analysis, audited) for analysis in (*task.advice, imbalance)),
        *(partial(analysis, all_studies) for analysis in task.joint_analyses),
        *(partial(analysis, dataset, audited) for analysis in (coverage, thin_outcomes)),
    ]
    paired, sums, *others = side_by_side(call, jobs, dataset.census.rows * passes.is_held)
    found += [*others, paired]
    if config.adjust_for:
        from forwhom.analyses.adjusted import adjusted_gaps

        found.append(adjusted_gaps(audited, dataset.factors))
    tables: Any = {"metrics": [], "gaps": [], "sweeps": []}
    for table, records in (item for own in found for item in own.items()):
        tables[table] = [*tables[table], *records] if tables.get(table) else records
    metrics: dict[str, Metric] = {}
    for metric in (
        one
        for study in all_studies
        for one in (*study.scorecard.listed, *study.scorecard.per_class, *study.scorecard.across)
    ):
        metrics.setdefault(metric.key, metric)
    settle_verdicts(tables, metrics.values(), config.confidence)
    results = Results(
        format=FORMAT,
        task=task.name,
        versions={name: version(name) for name in VERSIONED},
        config=stated.model_dump(mode="json"),
        data=_data_record(name, sha256(), stated, dataset, audited.binning_error),
        findings=[],
        models=dataset.census.models,
        definitions=[_definition(metric) for metric in metrics.values()],
        groupings=groupings(axes),
        groups=[group for axis in axes if axis.grouping for group in axis.records],
        left_out=left_out_by_group(dataset, config.min_group_size),
    )
    results.update(tables | sums)
    index = Index(results)
    rules = (*task.rules, among_like_cases, *contradictions.RULES, *DIAGNOSIS_RULES)
    findings = [one for rule in rules for one in rule(index)]
    results["findings"] = ranked(contradictions.without_the_moot(findings), list(config.groups))
    if config.time:
        from forwhom.analyses.trends import over_time
        from forwhom.findings.trends import drift

        results.update(over_time(audited, dataset, results["findings"]))  # type: ignore[typeddict-item]
        findings += drift(index)
        results["findings"] = ranked(contradictions.without_the_moot(findings), list(config.groups))
    return results


def _prepared(
    task: Task,
    config: Config,
    chunks: Chunks[Table],
    name: str,
    barred: Callable[[Table], Flags] | None = None,
) -> tuple[Config, Dataset, list[Axis], Tables]:
    config, chunks, fitting = with_fitted_model(task.name, config, chunks, name, barred)
    stage("Checking the rows")
    dataset, axes = guarded(prepare(name, chunks, config, task.read, task.has_classes), config)
    return config, with_budgets(dataset, config), axes, fitting


def _data_record(
    name: str, sha256: str, config: Config, dataset: Dataset, binning_error: float
) -> DataRecord:
    census = dataset.census
    record = DataRecord(
        name=name,
        sha256=sha256,
        rows_read=census.rows_read,
        rows_used=census.rows,
        left_out={reason: count for reason, count in census.left_out.items() if count},
    )
    if config.count:
        record["cases_left_out"] = {reason: int(cases[0]) for reason, cases in census.lost[()].items()}
    if dataset.clusters:
        record["cluster"], record["clusters"] = dataset.clusters.column, dataset.clusters.count
        record["cluster_unasked"] = config.cluster is None
    if dataset.batches.is_large:
        record["binning_error"] = binning_error
    return record


def _definition(metric: Metric) -> DefinitionRecord:
    record = DefinitionRecord(
        metric=metric.key,
        label=metric.label,
        definition=metric.definition,
        better=metric.better,
        scale=metric.scale,
        interval=interval_method(metric),
        prominence=metric.prominence,
        topic=metric.topic,
        retells=metric.retells,
        in_percent=metric.in_percent,
    )
    if metric.resolution:
        record["resolution"] = metric.resolution
    return record
