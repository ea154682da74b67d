"""How long each model's vectors are. That settles the task, and how many rows fit in memory."""

from collections.abc import Callable, Iterable

from forwhom.columns.table import Table, numbered
from forwhom.config.schema import Config
from forwhom.errors import AuditError
from forwhom.sources.sheet import Wanted


def with_widths(config: Config, tables: Callable[[Wanted], Iterable[Table]]) -> Config:
    """It reads no further than the first row that has a vector."""
    widths = {}
    for name in config.vector_columns:
        for table in numbered(tables({name: "probabilities"})):
            if width := table[name].first_width():
                widths[name] = width
                break
        else:
            raise AuditError(f"{table[name].place} holds no vector, though `probabilities` names it.")
    return config.with_widths(widths)
