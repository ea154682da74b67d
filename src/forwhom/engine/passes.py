"""One pass over the data, which summarises the cells of each axis."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from forwhom.dataset.rows import Batch
from forwhom.engine.axes import Axis
from forwhom.execution.chunks import THREADS, Chunks, Whole
from forwhom.tallies.counts import Placement
from forwhom.tallies.mass import blocks
from forwhom.tallies.sums import Condenser, summed

Key = TypeVar("Key")
Summary = TypeVar("Summary")
LONG_ARRAY = 30_000
STRIPES = 4
"""Fixed, so that sums are taken in one order on every machine."""


def thread_pool(typical_rows: float) -> ThreadPoolExecutor:
    """NumPy lets go of the interpreter only for long arrays, so threads would slow short ones down."""
    return ThreadPoolExecutor(THREADS if typical_rows > LONG_ARRAY else 1)


def along(batch: Batch, axis: Axis, buckets: int = 0) -> Placement:
    """It has one cell more than the axis, for the rows of the levels that are not tallied.

    With no buckets, the clusters are not kept.
    """
    rows, bucket = batch.models[0], next(iter(batch.clusters.values())) % buckets if buckets else None
    return Placement(
        axis.cell(batch.factors, len(rows)), axis.cells + bool(axis.factors), rows.mass, bucket, buckets
    )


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

    def summed(self, summarise: Callable[[Batch], Summary], entries: int = 0) -> Summary:
        """One summary, whose blocks the threads share."""
        stripes = self.total(
            range(STRIPES), lambda batch, at: in_blocks(summarise, batch, entries, at, STRIPES)
        )
        return summed(stripes.values())  # type: ignore[no-any-return]


def in_blocks(
    summarise: Callable[[Batch], Summary], batch: Batch, entries: int, first: int = 0, step: int = 1
) -> Summary:
    """No per-row quantity is then held for all rows. A summary with many `entries` takes longer blocks."""
    own = blocks(len(batch.models[0]), 4 * entries)[first::step]
    return summed(summarise(batch.take(block)) for block in own)  # type: ignore[no-any-return]
