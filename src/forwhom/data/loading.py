"""Whether the rows are held in memory, or read chunk by chunk for every pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from forwhom.config.schema import Config
from forwhom.data.chunks import Chunks, Piece, Reader, Split, ThisMachine, Whole
from forwhom.data.numerals import Notation, notation_for_all
from forwhom.data.sheet import Sheet, Wanted, in_runs
from forwhom.data.table import Table, resized, stacked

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


def most_held_rows(config: Config) -> int:
    """Beside its columns, an audit holds the scores in order: for all rows, and once more for each grouping."""
    scores = sum(len(model.probabilities or [model.score]) for model in config.audited_models.values())
    groupings = 1 + len(config.groups) + len(config.crossed) + bool(config.fold)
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
    sizes = [stretch.rows for stretch in sheet.stretches]
    runs = in_runs(sizes, min(chunk_rows(config) // 2, sum(sizes) // FEWEST_PIECES))
    sheets = (replace(sheet, stretches=[sheet.stretches[position] for position in run]) for run in runs)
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
