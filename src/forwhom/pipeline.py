"""The analysis stage: a config and its table become results."""

from importlib.metadata import version
from typing import Any

import pyarrow as pa

from forwhom.analyses.comparison import comparisons
from forwhom.analyses.grouping import partitions
from forwhom.analyses.verdicts import settle_verdicts
from forwhom.config.schema import Config
from forwhom.config.source import Source
from forwhom.data.dataset import prepare
from forwhom.data.table import Table
from forwhom.diagnosis.rules import RULES as DIAGNOSIS_RULES
from forwhom.diagnosis.step import diagnose
from forwhom.findings.record import ranked
from forwhom.fitting.step import with_fitted_model
from forwhom.inference.estimates import interval_method
from forwhom.metrics.record import Metric
from forwhom.progress import stage
from forwhom.results.index import Index
from forwhom.results.records import FORMAT, DefinitionRecord, Results
from forwhom.tasks.lookup import task_for
from forwhom.tasks.studies import study_model

VERSIONED = ("forwhom", "numpy", "scipy", "scikit-learn", "pyarrow")


def analyse(config: Config, table: Table) -> Results:
    task = task_for(config, table)
    stated = config
    config, table, fitting = with_fitted_model(task.name, config, table)
    stage("Checking the rows")
    dataset = prepare(table, config, task.read)
    del table  # the arrays are all that is needed now
    pa.default_memory_pool().release_unused()
    splits = partitions(dataset, config)
    tables: Any = {"metrics": [], "gaps": [], "sweeps": [], **fitting, **diagnose(config, dataset, splits)}
    metrics: dict[str, Metric] = {}
    for position in range(len(dataset.models)):
        stage("Measuring")
        study = study_model(task, config, dataset, splits, position)
        card = study.scorecard
        per_class = card.per_class.metrics if card.per_class else ()
        metrics |= {metric.key: metric for metric in (*card.metrics, *card.impact, *per_class)}
        for analysis in task.analyses if position else (*task.analyses, *task.advice):
            for name, records in analysis(study).items():
                tables.setdefault(name, []).extend(records)
    tables |= comparisons(task.pair, config, dataset, splits)
    for row_analysis in task.row_analyses:
        tables |= row_analysis(config, dataset, splits)
    settle_verdicts(tables, metrics.values(), config.confidence)
    results = Results(
        format=FORMAT,
        task=task.name,
        versions={name: version(name) for name in VERSIONED},
        config=_shareable(stated),
        data=dataset.record,
        findings=[],
        models=[rows.model for rows in dataset.models],
        definitions=[_definition(metric) for metric in metrics.values()],
        groupings=[split.record for split in splits],
        groups=[group for split in splits for group in split.groups.values()],
        left_out=dataset.left_out,
    )
    results.update(tables)
    index = Index(results)
    results["findings"] = ranked(found for rule in (*task.rules, *DIAGNOSIS_RULES) for found in rule(index))
    return results


def _shareable(config: Config) -> dict[str, Any]:
    """The settings in full, but of each path only its last part."""
    settings = config.model_dump(mode="json")
    for key, value in config:
        if isinstance(value, Source):
            settings[key]["path"] = value.path.name
    return settings


def _definition(metric: Metric) -> DefinitionRecord:
    return DefinitionRecord(
        metric=metric.key,
        label=metric.label,
        definition=metric.definition,
        better=metric.better,
        scale=metric.scale,
        interval=interval_method(metric),
    )
