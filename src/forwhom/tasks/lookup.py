"""Which task a config means."""

from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.dataset.classes import read_classes
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError, listed
from forwhom.execution.chunks import Chunks
from forwhom.tasks.binary import BINARY
from forwhom.tasks.multiclass import MULTICLASS
from forwhom.tasks.record import Task
from forwhom.tasks.regression import REGRESSION
from forwhom.tasks.selection import SELECTION

TASKS: dict[str, Task] = {task.name: task for task in (BINARY, MULTICLASS, REGRESSION)}
MOST_SPELLINGS_OF_TWO_CLASSES = 100


def task_for(config: Config, tables: Chunks[Table]) -> Task:
    if config.label is None and config.task not in (None, "binary"):
        raise AuditError(f"`task: {config.task}` needs true outcomes. Name their column under `label`.")
    task = (
        SELECTION
        if config.label is None
        else TASKS[config.task or _evident_task(config, config.label, tables)]
    )
    for key in task.foreign_keys:
        if any(getattr(settings, key, None) for settings in (config, *config.models.values())):
            raise AuditError(f"`{key}` does not apply to a {task.name} audit. Remove it, or change `task`.")
    return task


def _evident_task(config: Config, label: str, tables: Chunks[Table]) -> str:
    if config.audited.probabilities:
        return "multiclass"
    if config.audited.score:
        return "binary"
    column = tables.total(lambda table: Vocabulary.of(table.keep(table.matches(config.where))[label]))
    values = "many values"
    if column.size <= MOST_SPELLINGS_OF_TWO_CLASSES:
        classes = read_classes(column)
        if len(classes.spellings) <= 2 or classes.are_plain_answers:
            return "binary"
        values = listed(classes.spellings.values())
    raise AuditError(
        f"{column.place} holds {values}. Add `task: multiclass` if these are classes, "
        "or `task: regression` if they are quantities."
    )
