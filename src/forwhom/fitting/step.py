"""The pipeline's step: without `fit` it costs nothing, and scikit-learn is never imported."""

from collections.abc import Callable

from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.execution.chunks import Chunks
from forwhom.results.records import Tables
from forwhom.tallies.mass import Flags


def with_fitted_model(
    task: str,
    config: Config,
    tables: Chunks[Table],
    source: str,
    barred: Callable[[Table], Flags] | None = None,
) -> tuple[Config, Chunks[Table], Tables]:
    """The rows to audit with the fitted model's predictions, and a config that points at them.

    The model learns nothing from the `barred` rows.
    """
    if config.fit is None:
        return config, tables, {}
    from forwhom.fitting.rows import fitted

    return fitted(task, config, config.fit, tables, source, barred)
