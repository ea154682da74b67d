"""The date columns that the config names, and the periods that `time` makes of one."""

from dataclasses import replace
from functools import partial

from forwhom.columns.dates import Calendar, Written, periods
from forwhom.columns.table import Table
from forwhom.config.periods import PERIOD, Time
from forwhom.config.ranges import is_of_dates
from forwhom.config.schema import Config
from forwhom.dataset.groups import Levels, named_groups
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError
from forwhom.execution.chunks import Chunks
from forwhom.text import folded

MOST_PERIODS = 400


def with_dates(tables: Chunks[Table], config: Config) -> Chunks[Table]:
    """Settles, over all rows, how each date column is written, and adds the column of periods."""
    time = config.time
    columns = [name for name, one in config.where.items() if isinstance(one, dict) and is_of_dates(one)]
    columns += [time.column] if time else []
    if not columns:
        return tables
    written = tables.total(lambda table: {name: Written.of(table[name]) for name in set(columns)})
    calendars = {
        name: one.calendar(time.format if time and folded(name) == folded(time.column) else None)
        for name, one in written.items()
    }
    return tables.map(partial(_dated, calendars, time))


def _dated(calendars: dict[str, Calendar], time: Time | None, table: Table) -> Table:
    made = {PERIOD: periods(table[time.column], calendars[time.column], time.by)} if time else {}
    return replace(table, columns={**table.columns, **made}, calendars=calendars)


def read_periods(values: Vocabulary, time: Time) -> Levels:
    """In their order, and then `(missing)` if a date is blank."""
    if values.size > MOST_PERIODS:
        raise AuditError(
            f"{values.place} has {values.how_many} {time.by}s, and `time` allows {MOST_PERIODS}. "
            "Choose a longer period under `time.by`, or a range of dates under `where`."
        )
    return named_groups(values, {})
