"""The `cluster` line, found as the audit would find it."""

from contextlib import suppress

from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.dataset.clusters import candidates
from forwhom.dataset.selection import selected, with_spellings
from forwhom.errors import AuditError, listed
from forwhom.execution.chunks import Whole
from forwhom.sources.loading import with_identifiers
from forwhom.sources.sheet import Sheet
from forwhom.sources.widths import with_widths
from forwhom.starter.entries import Entry

_MEANING = "rows with the same value go together"


def cluster_entries(sheet: Sheet, table: Table, entries: list[Entry]) -> list[Entry]:
    settings = {entry.key: entry.value for entry in entries if not entry.is_optional}
    try:
        config = Config.model_validate(settings)
    except ValueError:  # the model's output is still to be filled in, and the candidates do not depend on it
        config = Config.model_validate(
            {key: settings[key] for key in ("label", "where", "fold") if settings.get(key)}
            | {"score": "(blank)"}
        )
    config = with_identifiers(config, sheet)
    config = config.with_identifiers([name for name in config.identifiers if name in table.columns])
    if not config.identifiers:
        return []
    rows = with_spellings(Whole(table), config)
    found = [one.column for one in candidates(rows.map(lambda chunk: selected(config, chunk)), config)[0]]
    if len(found) > 1 and None not in settings.values():
        # Slow to import, and seldom needed.
        from forwhom.dataset.preparation import prepare
        from forwhom.tasks.lookup import task_for

        with suppress(AuditError):
            config = with_widths(config, lambda _: [table])
            task = task_for(config, rows)
            if widest := prepare(sheet.name, rows, config, task.read, task.has_classes).clusters:
                others = listed(column for column in found if column != widest.column)
                return [
                    Entry("cluster", widest.column, f"{_MEANING}. It widens intervals more than {others}")
                ]
    if len(found) > 1:
        return [Entry("cluster", "", f"one of {listed(found)}. Unset: whichever widens intervals most", True)]
    return [Entry("cluster", column, _MEANING) for column in found]
