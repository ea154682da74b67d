"""The pipeline's step: the evidence that needs the rows themselves."""

from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset
from forwhom.diagnosis.imbalance import imbalance
from forwhom.diagnosis.rules import RULES
from forwhom.results.records import Tables

__all__ = ["RULES", "diagnose"]


def diagnose(task: str, config: Config, dataset: Dataset) -> Tables:
    tables = imbalance(dataset.models[0])
    if config.discover:
        from forwhom.diagnosis.slices import discover  # it loads more of SciPy

        tables |= discover(config, dataset)
    return tables
