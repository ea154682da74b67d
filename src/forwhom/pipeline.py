"""The analysis stage: a config and its data become results."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from forwhom.analyses.comparison import comparisons
from forwhom.analyses.coverage import coverage
from forwhom.analyses.grouping import Partition, guarded
from forwhom.analyses.verdicts import settle_verdicts
from forwhom.config.schema import Config
from forwhom.data.chunks import Chunks
from forwhom.data.dataset import Dataset, prepare
from forwhom.data.loading import Data
from forwhom.data.selection import with_spellings
from forwhom.data.table import Table
from forwhom.diagnosis.imbalance import imbalance
from forwhom.diagnosis.rules import RULES as DIAGNOSIS_RULES
from forwhom.findings.record import ranked
from forwhom.fitting.step import with_fitted_model
from forwhom.inference.estimates import interval_method
from forwhom.metrics.record import Metric
from forwhom.metrics.selection import SCORED
from forwhom.progress import stage
from forwhom.results.index import Index
from forwhom.results.records import FORMAT, DataRecord, DefinitionRecord, Results, Tables
from forwhom.tallies.mass import Flags
from forwhom.tasks.lookup import task_for
from forwhom.tasks.record import Task
from forwhom.tasks.studies import study_model
from forwhom.tasks.tallying import Tallied, tally_all

VERSIONED = ("forwhom", "numpy", "scipy", "scikit-learn", "pyarrow")


def analyse(config: Config, data: Data) -> Results:
    stated, name, sha256 = config, data.name, data.sha256
    chunks = with_spellings(data.tables, config)
    task = task_for(config, chunks)
    config, dataset, splits, fitting = _prepared(task, stated, chunks, name)
    if dataset.exposed and stated.fit and not stated.fit.train:
        # The errors in cross-validation are figures too, so the rows that are left out must be out of them.
        config, dataset, splits, fitting = _prepared(
            task, stated, chunks, name, partial(dataset.exposed_rows, config)
        )
    del data, chunks  # the arrays are all that is needed now
    pa.default_memory_pool().release_unused()
    tables: Any = {"metrics": [], "gaps": [], "sweeps": [], **fitting}
    if config.discover:
        from forwhom.diagnosis.slices import discover  # it loads more of SciPy

        tables |= discover(config, dataset, splits)
    tallied = tally_all(task, config, dataset, splits)
    stage("Measuring")
    models = dataset.census.models
    studies = [
        study_model(task, config, dataset, splits, tallied, position) for position in range(len(models))
    ]
    metrics: dict[str, Metric] = {}
    for position, study in enumerate(studies):
        card = study.scorecard
        per_class = card.per_class.metrics if card.per_class else ()
        metrics |= {metric.key: metric for metric in (*card.metrics, *card.impact, *per_class)}
        for analysis in task.analyses if position else (*task.analyses, *task.advice, imbalance):
            for table, records in analysis(study).items():
                tables.setdefault(table, []).extend(records)
    metrics[SCORED.key] = SCORED
    for table, records in coverage(dataset, config).items():
        tables.setdefault(table, []).extend(records)
    tables |= comparisons(task.pair, dataset, splits, studies)
    for row_analysis in task.row_analyses:
        tables |= row_analysis(config, dataset, splits)
    settle_verdicts(tables, metrics.values(), config.confidence)
    results = Results(
        format=FORMAT,
        task=task.name,
        versions={name: version(name) for name in VERSIONED},
        config=stated.model_dump(mode="json"),
        data=_data_record(name, sha256(), config, dataset, tallied),
        findings=[],
        models=models,
        definitions=[_definition(metric) for metric in metrics.values()],
        groupings=[split.record for split in splits],
        groups=[group for split in splits for group in split.groups.values()],
        left_out=dataset.census.left_out_by_group(dataset.groups, config.min_group_size),
    )
    results.update(tables)
    index = Index(results)
    results["findings"] = ranked(
        (found for rule in (*task.rules, *DIAGNOSIS_RULES) for found in rule(index)), list(config.groups)
    )
    return results


def _prepared(
    task: Task,
    config: Config,
    chunks: Chunks[Table],
    name: str,
    barred: Callable[[Table], Flags] | None = None,
) -> tuple[Config, Dataset, list[Partition], Tables]:
    config, chunks, fitting = with_fitted_model(task.name, config, chunks, name, barred)
    stage("Checking the rows")
    return config, *guarded(prepare(name, chunks, config, task.read, task.has_classes), config), fitting


def _data_record(name: str, sha256: str, config: Config, dataset: Dataset, tallied: Tallied) -> DataRecord:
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
    if census.mass.is_weighted:
        record["effective_size"] = float(census.mass.effective)
    if dataset.batches.is_large:
        record["binning_error"] = tallied.error
    return record


def _definition(metric: Metric) -> DefinitionRecord:
    record = DefinitionRecord(
        metric=metric.key,
        label=metric.label,
        definition=metric.definition,
        better=metric.better,
        scale=metric.scale,
        interval=interval_method(metric),
    )
    if metric.resolution:
        record["resolution"] = metric.resolution
    return record
