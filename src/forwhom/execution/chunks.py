"""The data as chunks, to be transformed one by one and summed up. Data in memory is a single chunk."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from threading import Event
from typing import Any, Generic, Protocol, TypeVar
from uuid import uuid4

from forwhom.columns.table import Table, numbered
from forwhom.errors import AuditError
from forwhom.execution.spill import Kept, Piece
from forwhom.tallies.sums import Condenser, summed
from forwhom.threads import THREADS

Chunk = TypeVar("Chunk", covariant=True)
Result = TypeVar("Result")


class Chunks(ABC, Generic[Chunk]):
    is_large: bool
    """Whether the rows are too many to hold, so that a summary must not grow with them."""

    @abstractmethod
    def map(self, step: Callable[[Chunk], Result]) -> "Chunks[Result]": ...

    @abstractmethod
    def total(self, summarise: Callable[[Chunk], Result], condense: Condenser | None = None) -> Result:
        """One pass over the data: the sum of every chunk's summary. Only large data is condensed."""


@dataclass(frozen=True)
class Whole(Chunks[Chunk]):
    chunk: Chunk
    is_large = False

    def map(self, step: Callable[[Chunk], Result]) -> "Whole[Result]":
        return Whole(step(self.chunk))

    def total(self, summarise: Callable[[Chunk], Result], condense: Condenser | None = None) -> Result:
        return summarise(self.chunk)


@dataclass(frozen=True)
class Job:
    """What a pass does with each chunk."""

    steps: tuple[Callable[[Any], Any], ...]
    condense: Condenser | None = None

    def summary(self, table: Table) -> tuple[int, Any]:
        """The rows are counted, so that a pass can tell if the data has changed."""
        found: Any = table
        for step in self.steps:
            found = step(found)
        if self.condense:  # here, where there are threads to spare
            found = {key: self.condense(key, value) for key, value in found.items()}
        return len(table), found

    def sum_of(self, summaries: Iterable[tuple[int, Any]]) -> tuple[int, Any]:
        lengths = []

        def parts() -> Iterator[Any]:
            for length, part in summaries:
                lengths.append(length)
                yield part

        total = summed(parts(), self.condense)
        return sum(lengths), total


class Reader(Protocol):
    def sums(self, job: Job) -> Iterator[tuple[int, Any]]:
        """The job's sum over each piece, in order."""


class Workers(Protocol):
    """The threads of this machine, or a cluster."""

    def results(self, work: Callable[..., Result], *arguments: Sequence[Any]) -> Iterator[Result]:
        """As `map`."""

    def read_once(self, pieces: Sequence[Piece]) -> tuple[Reader, int]:
        """Keeps the pieces for the passes to come, and counts their rows."""


@dataclass(frozen=True)
class Split(Chunks[Chunk]):
    """Gone through again for every pass. The sums are taken in one order, so where they are taken changes nothing."""

    reader: Reader
    is_large: bool
    steps: tuple[Callable[[Any], Any], ...] = ()
    lengths: set[int] = field(default_factory=set)

    def map(self, step: Callable[[Chunk], Result]) -> "Split[Result]":
        return Split(self.reader, self.is_large, (*self.steps, step), self.lengths)

    def total(self, summarise: Callable[[Chunk], Result], condense: Condenser | None = None) -> Result:
        job = Job((*self.steps, summarise), condense if self.is_large else None)
        total: Result
        length, total = job.sum_of(self.reader.sums(job))
        self.lengths.add(length)
        if len(self.lengths) > 1:
            raise AuditError(
                f"The data changed while it was read: it had {min(self.lengths):,} rows in one pass, and "
                f"{max(self.lengths):,} in another. Audit a copy that nothing writes to."
            )
        return total


@dataclass(frozen=True)
class ThisMachine:
    """Reads the pieces in turn, while a few threads summarise the chunks before."""

    pieces: Sequence[Piece]

    def sums(self, job: Job) -> Iterator[tuple[int, Any]]:
        for _, of_one_piece in groupby(self._summaries(job), lambda found: found[0]):
            yield job.sum_of(summary.result() for _, summary in of_one_piece)

    def _summaries(self, job: Job) -> Iterator[tuple[int, Future[tuple[int, Any]]]]:
        start = 0
        under_way: deque[tuple[int, Future[tuple[int, Any]]]] = deque()
        with ThreadPoolExecutor(THREADS) as pool:
            for position, piece in enumerate(self.pieces):
                for table in numbered(piece(), start):
                    start += len(table)
                    under_way.append((position, pool.submit(job.summary, table)))
                    if len(under_way) > THREADS:
                        yield under_way.popleft()
            yield from under_way


class Threads:
    def results(self, work: Callable[..., Result], *arguments: Sequence[Any]) -> Iterator[Result]:
        with ThreadPoolExecutor(THREADS) as pool:
            yield from pool.map(work, *arguments)

    def read_once(self, pieces: Sequence[Piece]) -> tuple[Reader, int]:
        abandoned = Event()  # or an interrupt would wait for the end of each piece under way
        with ThreadPoolExecutor(THREADS) as pool:
            try:
                kept = list(pool.map(partial(Kept.of, uuid4().hex, abandoned=abandoned), pieces))
            finally:
                abandoned.set()
        return ThisMachine(kept), sum(one.rows for one in kept)


def read_ahead(tables: Iterator[Table]) -> Iterator[Table]:
    """Another thread reads the next while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, tables, None)
        while (table := coming.result()) is not None:
            coming = pool.submit(next, tables, None)
            yield table
