"""Whether the rows are held in memory, or gone through chunk by chunk for every pass."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from forwhom.columns.matrices import packed
from forwhom.columns.numerals import Notation
from forwhom.columns.table import Table, resized, stacked
from forwhom.config.identifiers import marks_an_identifier
from forwhom.config.schema import Config
from forwhom.errors import AuditError
from forwhom.execution.chunks import Chunks, Split, Threads, Whole, Workers, read_ahead
from forwhom.execution.spill import Piece
from forwhom.sources.sheet import BadCut, Sheet, Wanted, in_runs
from forwhom.text import folded

MOST_HELD_VALUES = 10**8
"""About a gigabyte. It is the same on every machine, and so are the results."""
WIDEST_ROW = 1500
"""Wider ones are held all the same: of so few rows, streaming would keep nearly every score too."""
CHUNKS_HELD = 10
FEWEST_PIECES, MOST_CHUNKS_A_PIECE = 32, 4
FEWEST_PARSED_EARLY = 10_000
"""Fewer rows keep their text, for messages to quote as it was typed."""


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
    return MOST_HELD_VALUES // min(len(config.columns()) + scores * groupings * layers, WIDEST_ROW)


def held_or_streamed(sheet: Sheet, config: Config) -> Chunks[Table]:
    """Only reading tells how many rows a file has, so it reads until they prove too many."""
    most = most_held_rows(config)
    is_likely_large = sum(segment.likely_rows for segment in sheet.segments) > most
    if is_likely_large and (chunks := streamed(sheet, config, Threads())).is_large:
        return chunks
    held, rows = [], 0
    for table in _with_numbers(sheet, config):
        held.append(table)
        rows += len(table)
        if rows > most:
            del held, table
            pa.default_memory_pool().release_unused()
            return streamed(sheet, config, Threads())
    return Whole(stacked(held))


def _with_numbers(sheet: Sheet, config: Config) -> Iterator[Table]:
    """Long text is parsed as it comes, and so is never all held, where its first rows prove a decimal point."""
    tables = sheet.tables(config.columns())
    first = next(tables)
    names = _only_numbers(config) if len(first) >= FEWEST_PARSED_EARLY else ()
    proven = {name: own for name in names if (own := first[name].notation_for_all()) == "."}
    return map(partial(_parsed, proven), read_ahead(chain([first], tables)))


def streamed(sheet: Sheet, config: Config, workers: Workers) -> Split[Table]:
    parts = [part for segment in sheet.segments for part in segment.parts]
    try:
        return _streamed(replace(sheet, segments=parts), config, workers)
    except BadCut:
        return _streamed(sheet, config, workers)


def _streamed(sheet: Sheet, config: Config, workers: Workers) -> Split[Table]:
    pieces = _pieces(sheet, config)
    settled = _settling(first_notations(pieces, operator.call, workers), config)
    reader, rows = workers.read_once([partial(_mapped, settled, piece) for piece in pieces])
    return Split(reader, rows > most_held_rows(config))


def chunk_rows(config: Config) -> int:
    return max(most_held_rows(config) // CHUNKS_HELD, 1)


def _pieces(sheet: Sheet, config: Config) -> list[Piece]:
    """Each piece sends back a summary, so they are as large as leaves enough to share out."""
    sizes, wanted, rows = [segment.rows for segment in sheet.segments], config.columns(), chunk_rows(config)
    runs = in_runs(sizes, min(rows * MOST_CHUNKS_A_PIECE, sum(sizes) // FEWEST_PIECES))
    sheets = (replace(sheet, segments=[sheet.segments[position] for position in run]) for run in runs)
    return [partial(chunks_of, one, wanted, rows) for one in sheets]


def chunks_of(sheet: Sheet, wanted: Wanted, rows: int) -> Iterator[Table]:
    return resized(sheet.tables(wanted), rows)


def _mapped(step: Callable[[Table], Table], piece: Piece) -> Iterator[Table]:
    return map(step, read_ahead(piece()))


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


def _parsed(notations: Mapping[str, Notation], table: Table) -> Table:
    """With numbers in place of the text of those columns."""
    parsed = {name: replace(table[name], notation=notation).parsed() for name, notation in notations.items()}
    return Table({**table.columns, **parsed})


def _settling(notations: dict[str, Notation], config: Config) -> Callable[[Table], Table]:
    """Does once what every pass would do to a chunk."""
    numbers = _only_numbers(config)
    of_numbers = {name: notation for name, notation in notations.items() if name in numbers}
    others = {column for column, key in config.named_columns() if key != "probabilities"}
    matrices = [list(model.class_columns.values()) for model in config.audited_models.values()]
    # `discover` stacks rows of several chunks, which must then have the same columns.
    matrices = [
        names for names in matrices if len(names) > 1 and others.isdisjoint(names) and not config.discover
    ]
    return lambda table: packed(_parsed(of_numbers, read_as(notations, table)), matrices)
