"""Whether the rows are held in memory, or read chunk by chunk for every pass."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from forwhom.columns.numerals import Notation, notation_for_all
from forwhom.columns.table import Table, resized, stacked
from forwhom.config.identifiers import marks_an_identifier
from forwhom.config.schema import Config
from forwhom.errors import AuditError
from forwhom.execution.chunks import Chunks, Piece, Reader, Split, ThisMachine, Whole
from forwhom.sources.sheet import Sheet, Wanted, in_runs
from forwhom.text import folded

MOST_HELD_VALUES = 10**8
"""About a gigabyte. It is the same on every machine, and so are the results."""
CHUNKS_HELD = 10
FEWEST_PIECES = 64


@dataclass(frozen=True)
class Data:
    name: str
    """The file's name, without its folder."""
    sha256: Callable[[], str]
    tables: Chunks[Table]
    config: Config
    """With the identifiers that were read."""


def with_identifiers(config: Config, sheet: Sheet) -> Config:
    """An identifier that cannot be read is passed over, since nobody asked for it."""
    named = set(map(folded, [*config.columns(), *(config.join.key if config.join else ())]))
    found = []
    for header in dict.fromkeys(sheet.headers) if config.cluster is None else ():
        if marks_an_identifier(header) and folded(header) not in named:
            with suppress(AuditError):
                for segment in (*sheet.segments[:1], *sheet.segments[1:][-1:]):
                    next(replace(sheet, segments=[segment]).tables({header: "cluster"}))
                found.append(header)
    return config.with_identifiers(found)


def most_held_rows(config: Config) -> int:
    """Beside its columns, an audit holds the scores in order: for all rows, and once more for each grouping."""
    scores = sum(map(config.outputs_a_row, config.audited_models.values()))
    groupings = 1 + len(config.group_columns) + len(config.crossed) + len(config.splits)
    layers = 1 + bool(config.count) + 3 * bool(config.weight)
    return MOST_HELD_VALUES // (len(config.columns()) + scores * groupings * layers)


def held_or_streamed(sheet: Sheet, config: Config) -> Chunks[Table]:
    """Only reading tells how many rows a file has, so it reads until they prove too many."""
    held, rows = [], 0
    for table in sheet.tables(config.columns()):
        held.append(table)
        rows += len(table)
        if rows > most_held_rows(config):
            del held, table
            pa.default_memory_pool().release_unused()
            return split(ThisMachine(pieces_of(sheet, config)), rows, config)
    return Whole(stacked(held))


def chunk_rows(config: Config) -> int:
    return max(most_held_rows(config) // CHUNKS_HELD, 1)


def pieces_of(sheet: Sheet, config: Config) -> list[Piece]:
    """Small files are read together, while that leaves enough pieces to share out."""
    sizes = [segment.rows for segment in sheet.segments]
    runs = in_runs(sizes, min(chunk_rows(config) // 2, sum(sizes) // FEWEST_PIECES))
    sheets = (replace(sheet, segments=[sheet.segments[position] for position in run]) for run in runs)
    return [partial(chunks_of, one, config.columns(), chunk_rows(config)) for one in sheets]


def chunks_of(sheet: Sheet, wanted: Wanted, rows: int) -> Iterator[Table]:
    return resized(sheet.tables(wanted), rows)


def split(reader: Reader, rows_at_least: int, config: Config) -> Split[Table]:
    """Every chunk is read with the decimal marks of the first."""
    notations = reader.first(_notations)
    return Split[Table](reader, rows_at_least > most_held_rows(config)).map(partial(_read_as, notations))


def _notations(table: Table) -> dict[str, Notation]:
    return {name: notation_for_all(column.text(), column.notation) for name, column in table.columns.items()}


def _read_as(notations: dict[str, Notation], table: Table) -> Table:
    return Table({name: replace(column, notation=notations[name]) for name, column in table.columns.items()})
