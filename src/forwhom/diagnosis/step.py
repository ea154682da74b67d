from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset
from forwhom.findings.record import Rule
from forwhom.results.records import Tables

RULES: tuple[Rule, ...] = ()


def diagnose(task: str, config: Config, dataset: Dataset) -> Tables:
    return {}
