"""Which task a config means."""

from forwhom.columns.table import Table
from forwhom.config.model import Model
from forwhom.config.schema import Config
from forwhom.dataset.classes import MOST_SPELLINGS_OF_TWO_CLASSES, read_classes
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError, listed, quoted
from forwhom.execution.chunks import Chunks
from forwhom.tasks.binary import BINARY
from forwhom.tasks.multiclass import MULTICLASS
from forwhom.tasks.multilabel import MULTILABEL
from forwhom.tasks.record import Task
from forwhom.tasks.regression import REGRESSION
from forwhom.tasks.selection import SELECTION

TASKS: dict[str, Task] = {task.name: task for task in (BINARY, MULTICLASS, REGRESSION)}


def task_for(config: Config, tables: Chunks[Table]) -> Task:
    if config.audited.labels:
        return MULTILABEL
    if config.label is None and config.task not in (None, "binary"):
        raise AuditError(f"`task: {config.task}` needs true outcomes. Name their column under `label`.")
    task = (
        SELECTION
        if config.label is None
        else TASKS[config.task or _evident_task(config, config.label, tables)]
    )
    for model in config.audited_models.values():
        if task is MULTICLASS and model.score_is == "confidence":
            raise AuditError(
                "Among several classes, the confidence in one says nothing of the others. Remove `score` and "
                "`score_is` to audit the decisions, or give every class's probability under `probabilities`."
            )
        if task in (BINARY, SELECTION) and config.outputs_a_row(model) > 2 and model.vector:
            fix = "Name the true outcomes under `label`" if task is SELECTION else "Write `task: multiclass`"
            raise AuditError(
                f"{quoted(model.vector)} holds vectors for {config.outputs_a_row(model):,} classes, "
                f"and a {task.name} audit is of two. {fix}."
            )
    for key in task.foreign_keys:
        if any(_sets(settings, key, task) for settings in (config, *config.models.values())):
            raise AuditError(f"`{key}` does not apply to a {task.name} audit. Remove it, or change `task`.")
    return task


def _sets(settings: Model, key: str, task: Task) -> bool:
    if key == "probabilities" and task.has_classes:  # a vector of two is a score
        return bool(settings.class_columns)
    value = getattr(settings, key, None)
    return value is not None if key == "threshold" else bool(value)


def _evident_task(config: Config, label: str, tables: Chunks[Table]) -> str:
    model = config.audited
    if model.class_columns or config.outputs_a_row(model) > 2:
        return "multiclass"
    if model.vector or config.selected or (model.score and model.score_is != "confidence"):
        return "binary"
    column = tables.total(lambda table: Vocabulary.of(table.keep(table.matches(config.where))[label]))
    values = "many values"
    if column.size <= MOST_SPELLINGS_OF_TWO_CLASSES:
        classes = read_classes(column)
        if len(classes.spellings) <= 2 or classes.are_plain_answers:
            return "binary"
        values = listed(classes.spellings.values())
    if model.score:
        return "multiclass"
    raise AuditError(
        f"{column.place} holds {values}. Add `task: multiclass` if these are classes, "
        "or `task: regression` if they are quantities."
    )
