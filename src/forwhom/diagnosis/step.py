"""The pipeline's step: the evidence that needs the rows themselves."""

from forwhom.analyses.grouping import Partition
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset
from forwhom.diagnosis.imbalance import imbalance
from forwhom.results.records import Tables


def diagnose(config: Config, dataset: Dataset, partitions: list[Partition]) -> Tables:
    tables = imbalance(dataset.models[0])
    if config.discover:
        from forwhom.diagnosis.slices import discover  # it loads more of SciPy

        tables |= discover(config, dataset, partitions)
    return tables
