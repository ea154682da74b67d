"""Whether the rows are held in memory, or gone through chunk by chunk for every pass."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from forwhom.columns.numerals import Notation
from forwhom.columns.table import Table, resized, stacked
from forwhom.config.identifiers import marks_an_identifier
from forwhom.config.schema import Config
from forwhom.errors import AuditError
from forwhom.execution.chunks import Chunks, Split, Threads, Whole, Workers
from forwhom.execution.spill import Piece
from forwhom.sources.sheet import BadCut, Sheet, Wanted, in_runs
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
    most = most_held_rows(config)
    is_likely_large = sum(segment.likely_rows for segment in sheet.segments) > most
    if is_likely_large and (chunks := streamed(sheet, config, Threads())).is_large:
        return chunks
    held, rows = [], 0
    for table in sheet.tables(config.columns()):
        held.append(table)
        rows += len(table)
        if rows > most:
            del held, table
            pa.default_memory_pool().release_unused()
            return streamed(sheet, config, Threads())
    return Whole(stacked(held))


def streamed(sheet: Sheet, config: Config, workers: Workers) -> Split[Table]:
    parts = [part for segment in sheet.segments for part in segment.parts]
    try:
        return _streamed(replace(sheet, segments=parts), config, workers)
    except BadCut:
        return _streamed(sheet, config, workers)


def _streamed(sheet: Sheet, config: Config, workers: Workers) -> Split[Table]:
    pieces = _pieces(sheet, config)
    settled = partial(_settled, first_notations(pieces, operator.call, workers), _only_numbers(config))
    reader, rows = workers.read_once([partial(_mapped, settled, piece) for piece in pieces])
    return Split(reader, rows > most_held_rows(config))


def chunk_rows(config: Config) -> int:
    return max(most_held_rows(config) // CHUNKS_HELD, 1)


def _pieces(sheet: Sheet, config: Config) -> list[Piece]:
    """Small files are read together, while that leaves enough pieces to share out."""
    sizes, wanted, rows = [segment.rows for segment in sheet.segments], config.columns(), chunk_rows(config)
    runs = in_runs(sizes, min(rows // 2, sum(sizes) // FEWEST_PIECES))
    sheets = (replace(sheet, segments=[sheet.segments[position] for position in run]) for run in runs)
    return [partial(chunks_of, one, wanted, rows) for one in sheets]


def chunks_of(sheet: Sheet, wanted: Wanted, rows: int) -> Iterator[Table]:
    return resized(sheet.tables(wanted), rows)


def _mapped(step: Callable[[Table], Table], piece: Piece) -> Iterator[Table]:
    return map(step, piece())


def first_notations(
    pieces: Sequence[Any], chunks: Callable[[Any], Iterator[Table]], workers: Workers
) -> dict[str, Notation]:
    """Every chunk is read with the decimal marks of the first that has rows."""
    found = (one for piece in pieces for one in workers.results(partial(_notations, chunks), [piece]))
    return next(filter(None, found), {})


def _notations(chunks: Callable[[Any], Iterator[Table]], piece: Any) -> dict[str, Notation]:
    table = next(chunks(piece))
    return {name: column.notation_for_all() for name, column in table.columns.items() if len(table)}


def read_as(notations: dict[str, Notation], table: Table) -> Table:
    return Table(
        {
            name: replace(one, notation=notations.get(name, one.notation))
            for name, one in table.columns.items()
        }
    )


def _only_numbers(config: Config) -> set[str]:
    """The columns that no key reads as classes, groups or names."""
    keys = {"score", "probabilities", "count", "selected", "weight"}
    keys |= {"label", "prediction"} if config.task == "regression" else set()
    named = config.named_columns()
    others = {*config.vector_columns, *(column for column, key in named if key not in keys)}
    return {column for column, _ in named} - others


def _settled(notations: dict[str, Notation], only_numbers: set[str], table: Table) -> Table:
    """What is kept for the passes: numbers, so that their text is parsed once."""
    columns = read_as(notations, table).columns
    return Table({name: one.parsed() if name in only_numbers else one for name, one in columns.items()})
