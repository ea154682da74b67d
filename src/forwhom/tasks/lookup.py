"""Which task a config means."""

from forwhom.config.schema import Config
from forwhom.data.table import Table
from forwhom.tasks.binary import BINARY
from forwhom.tasks.record import Task
from forwhom.tasks.selection import SELECTION


def task_for(config: Config, table: Table) -> Task:
    return SELECTION if config.label is None else BINARY
