"""Reads the columns that a config names from its files, in whichever format each has."""

import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.config.source import Source, last_part, readable
from forwhom.errors import AuditError
from forwhom.execution.chunks import Whole
from forwhom.sources.join import joined, named_columns
from forwhom.sources.listing import Part, find_parts
from forwhom.sources.loading import Data, held_or_streamed, streamed, with_identifiers
from forwhom.sources.parts import one_below_another, with_constants
from forwhom.sources.sheet import Batches, EmptyFile, Load, Sheet, Wanted
from forwhom.sources.streams import File, reading
from forwhom.sources.widths import with_widths

Opener = Callable[[File, Source, Wanted], Sheet]

# By name, so that a run imports only the reader that it uses. A file of any other suffix is delimited text.
_DELIMITED = "forwhom.sources.delimited:open_delimited"
OPENERS = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], _DELIMITED),
    **dict.fromkeys([".parquet", ".pq", ".parq"], "forwhom.sources.columnar:open_parquet"),
    **dict.fromkeys([".feather", ".arrow", ".ipc"], "forwhom.sources.columnar:open_feather"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "forwhom.sources.json_lines:open_json_lines"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "forwhom.sources.workbook:open_workbook"),
    ".npz": "forwhom.sources.numpy_archive:open_numpy_archive",
    ".dta": "forwhom.sources.statistical:open_stata",
    **dict.fromkeys([".sas7bdat", ".xpt"], "forwhom.sources.statistical:open_sas"),
}
HASHED_BYTES = 2**22


@dataclass(frozen=True)
class Inputs:
    """Listed once, so that the rows and the digest are those of the same files."""

    data: list[Part]
    joins: dict[str | None, list[Part]]

    @staticmethod
    def of(config: Config) -> "Inputs":
        return Inputs(
            find_parts(config.data.location, OPENERS) if config.data else [],
            {name: find_parts(join.location, OPENERS) for name, join in config.joins.items()},
        )

    @property
    def files(self) -> list[File]:
        return [part.file for parts in (self.data, *self.joins.values()) for part in parts]

    @property
    def local_paths(self) -> list[Path]:
        return [
            Path(file.path) for file in self.files if getattr(file.system, "local_file", file.system is None)
        ]


def open_files(config: Config, inputs: Inputs, resources: ExitStack) -> Callable[[], Data]:
    """Reads the headers, and returns what reads the rows. A cluster stays connected until `resources` is closed."""
    if config.data is None:
        raise AuditError("The config names no data. Add `data: predictions.csv`, or pass --data.")
    name, files = last_part(config.data.path), inputs.files
    sheet = _open_parts(inputs.data, config.data, named_columns(config))
    config = with_identifiers(config, sheet)
    config = config if config.joins else with_widths(config, sheet.tables)
    if config.scheduler:
        from forwhom.execution.dask import connected

        sheet.candidates(config.columns())  # a misspelt name need not wait for the cluster
        cluster = resources.enter_context(connected(config.scheduler))
        digests = cluster.results(_digest, files)

        def read_on_cluster() -> Data:
            return Data(name, lambda: _joint_digest(digests), streamed(sheet, config, cluster), config)

        return read_on_cluster
    hashing = ThreadPoolExecutor(1)
    resources.callback(hashing.shutdown, wait=False, cancel_futures=True)
    digests = hashing.map(_digest, files)

    def read() -> Data:
        if not config.joins:
            return Data(name, lambda: _joint_digest(digests), held_or_streamed(sheet, config), config)
        table = whole_table(sheet, inputs, config)
        return Data(
            name, lambda: _joint_digest(digests), Whole(table), with_widths(config, lambda _: [table])
        )

    return read


def whole_table(sheet: Sheet, inputs: Inputs, config: Config) -> Table:
    """The config's columns, from the sheet and any joined file."""
    if not config.joins:
        return Table(sheet.columns(config.columns()))
    others = {
        name: _open_parts(inputs.joins[name], join, named_columns(config, name))
        for name, join in config.joins.items()
    }
    return joined(sheet, others, config)


def _joint_digest(digests: Iterable[str]) -> str:
    """One file's SHA-256; of several, the SHA-256 of their digests, one a line."""
    first, *others = digests
    return hashlib.sha256("\n".join([first, *others]).encode()).hexdigest() if others else first


def open_source(source: Source, wanted: Wanted) -> Sheet:
    """`wanted` tells the header from the rows above it. With none, the table's shape does."""
    return _open_parts(find_parts(source.location, OPENERS), source, wanted)


def _open_parts(parts: list[Part], source: Source, wanted: Wanted) -> Sheet:
    sheets = []
    for part in parts:
        try:
            sheets.append(with_constants(_open(part.file, source, wanted), part.partitions))
        except EmptyFile:
            if part is parts[-1] and not sheets:
                raise
    sheet = sheets[0] if len(sheets) == 1 else one_below_another(sheets, readable(source.path))
    return replace(sheet, notation=source.decimal or sheet.notation)


def _digest(file: File) -> str:
    digest = hashlib.sha256()
    with reading(file.shown, file.url), file.open() as stream:
        while block := stream.read(HASHED_BYTES):
            digest.update(block)
    return digest.hexdigest()


def _open(file: File, source: Source, wanted: Wanted) -> Sheet:
    opener: Opener = resolve_name(OPENERS.get(file.suffix, _DELIMITED))
    with reading(file.shown, file.url):
        sheet = opener(file, source, wanted)
    return replace(
        sheet, segments=[one.through(lambda load: partial(_load, file, load)) for one in sheet.segments]
    )


def _load(file: File, load: Load, positions: list[int]) -> Batches:
    with reading(file.shown, file.url):
        yield from load(positions)
