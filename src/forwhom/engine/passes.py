"""One pass over the data, which summarises the cells of each axis."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from forwhom.dataset.rows import Batch
from forwhom.engine.axes import Axis
from forwhom.execution.chunks import THREADS, Chunks, Whole
from forwhom.tallies.counts import Placement
from forwhom.tallies.mass import Integers
from forwhom.tallies.sums import Condenser

Key = TypeVar("Key")
Summary = TypeVar("Summary")
LONG_ARRAY = 30_000


def thread_pool(typical_rows: float) -> ThreadPoolExecutor:
    """NumPy lets go of the interpreter only for long arrays, so threads would slow short ones down."""
    return ThreadPoolExecutor(THREADS if typical_rows > LONG_ARRAY else 1)


def placed(batch: Batch, cell: Integers, cells: int, buckets: int) -> Placement:
    """With no buckets, the clusters are not kept."""
    bucket = next(iter(batch.clusters.values())) % buckets if buckets else None
    return Placement(cell, cells, batch.models[0].mass, bucket, buckets)


def along(batch: Batch, axis: Axis, buckets: int = 0) -> Placement:
    """It has one cell more than the axis, for the rows of the levels that are not tallied."""
    cell = axis.cell(batch.factors, len(batch.models[0]))
    return placed(batch, cell, axis.cells + bool(axis.factors), buckets)


@dataclass(frozen=True)
class Passes:
    batches: Chunks[Batch]
    buckets: int
    """Of clusters; none for independent rows."""

    def total(
        self,
        jobs: Sequence[Key],
        summarise: Callable[[Batch, Key], Summary],
        condense: Condenser | None = None,
    ) -> dict[Key, Summary]:
        """`summarise` may run on another machine, so it must hold no rows."""
        is_only_chunk = isinstance(self.batches, Whole)  # or else the other chunks keep the cores busy

        def of_batch(batch: Batch) -> dict[Key, Summary]:
            with thread_pool(len(batch.models[0]) * is_only_chunk) as pool:
                found = (pool.map if is_only_chunk else map)(lambda job: summarise(batch, job), jobs)
                return dict(zip(jobs, found, strict=True))

        return self.batches.total(of_batch, condense) if jobs else {}
