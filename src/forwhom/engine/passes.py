"""One pass over the data, which summarises the cells of each axis."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from forwhom.dataset.rows import Batch
from forwhom.engine.axes import Axis
from forwhom.execution.chunks import Chunks, Whole
from forwhom.immutable import immutable
from forwhom.tallies.counts import Placement
from forwhom.tallies.mass import blocks
from forwhom.tallies.sums import Condenser, summed
from forwhom.threads import side_by_side

Key = TypeVar("Key")
Summary = TypeVar("Summary")
STRIPES = 4
"""Fixed, so that sums are taken in one order on every machine."""


def along(batch: Batch, axis: Axis, buckets: int = 0) -> Placement:
    """It has one cell more than the axis, for the rows of the levels that are not tallied.

    With no buckets, the clusters are not kept.
    """
    rows, bucket = batch.models[0], next(iter(batch.clusters.values())) % buckets if buckets else None
    return Placement(
        axis.cell(batch.factors, len(rows)), axis.cells + bool(axis.factors), rows.mass, bucket, buckets
    )


@immutable
class Passes:
    batches: Chunks[Batch]
    buckets: int
    """Of clusters; none for independent rows."""

    @property
    def is_held(self) -> bool:
        """Or else the other chunks keep the cores busy."""
        return isinstance(self.batches, Whole)

    def total(
        self,
        jobs: Sequence[Key],
        summarise: Callable[[Batch, Key], Summary],
        condense: Condenser | None = None,
    ) -> dict[Key, Summary]:
        """`summarise` may run on another machine, so it must hold no rows."""
        is_only_chunk = self.is_held

        def of_batch(batch: Batch) -> dict[Key, Summary]:
            found = side_by_side(partial(summarise, batch), jobs, len(batch.models[0]) * is_only_chunk)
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
