from forwhom.config.schema import Config
from forwhom.data.table import Table
from forwhom.results.records import Tables


def with_fitted_model(task: str, config: Config, table: Table) -> tuple[Config, Table, Tables]:
    return config, table, {}
