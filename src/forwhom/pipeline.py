"""The analysis stage: a config and its data become results."""

from importlib.metadata import version
from typing import Any

import pyarrow as pa

from forwhom.analyses.comparison import comparisons
from forwhom.analyses.grouping import partitions
from forwhom.analyses.verdicts import settle_verdicts
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset, prepare
from forwhom.data.loading import Data
from forwhom.data.selection import with_spellings
from forwhom.diagnosis.imbalance import imbalance
from forwhom.diagnosis.rules import RULES as DIAGNOSIS_RULES
from forwhom.findings.record import ranked
from forwhom.fitting.step import with_fitted_model
from forwhom.inference.estimates import interval_method
from forwhom.metrics.record import Metric
from forwhom.progress import stage
from forwhom.results.index import Index
from forwhom.results.records import FORMAT, DataRecord, DefinitionRecord, Results
from forwhom.tasks.lookup import task_for
from forwhom.tasks.studies import study_model
from forwhom.tasks.tallying import Tallied, tally_all

VERSIONED = ("forwhom", "numpy", "scipy", "scikit-learn", "pyarrow")


def analyse(config: Config, data: Data) -> Results:
    stated, name, sha256 = config, data.name, data.sha256
    chunks = with_spellings(data.tables, config)
    task = task_for(config, chunks)
    config, chunks, fitting = with_fitted_model(task.name, config, chunks, name)
    stage("Checking the rows")
    dataset = prepare(name, chunks, config, task.read, task.has_classes)
    del data, chunks  # the arrays are all that is needed now
    pa.default_memory_pool().release_unused()
    splits = partitions(dataset, config)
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
    tables |= comparisons(task.pair, dataset, splits, studies)
    for row_analysis in task.row_analyses:
        tables |= row_analysis(config, dataset, splits)
    settle_verdicts(tables, metrics.values(), config.confidence)
    results = Results(
        format=FORMAT,
        task=task.name,
        versions={name: version(name) for name in VERSIONED},
        config=stated.model_dump(mode="json"),
        data=_data_record(name, sha256(), dataset, tallied),
        findings=[],
        models=models,
        definitions=[_definition(metric) for metric in metrics.values()],
        groupings=[split.record for split in splits],
        groups=[group for split in splits for group in split.groups.values()],
        left_out=dataset.census.left_out_by_group(dataset.groups, config.min_group_size),
    )
    results.update(tables)
    index = Index(results)
    results["findings"] = ranked(found for rule in (*task.rules, *DIAGNOSIS_RULES) for found in rule(index))
    return results


def _data_record(name: str, sha256: str, dataset: Dataset, tallied: Tallied) -> DataRecord:
    census = dataset.census
    record = DataRecord(
        name=name,
        sha256=sha256,
        rows_read=census.rows_read,
        rows_used=census.rows,
        left_out={reason: count for reason, count in census.left_out.items() if count},
    )
    if census.mass.is_weighted:
        record["effective_size"] = float(census.mass.effective)
    if dataset.batches.is_large:
        record["binning_error"] = tallied.error
    return record


def _definition(metric: Metric) -> DefinitionRecord:
    return DefinitionRecord(
        metric=metric.key,
        label=metric.label,
        definition=metric.definition,
        better=metric.better,
        scale=metric.scale,
        interval=interval_method(metric),
    )
