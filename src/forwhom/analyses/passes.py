"""One pass over the data that summarises all rows together, and each group of them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from forwhom.data.chunks import THREADS, Chunks, Whole
from forwhom.data.rows import Batch
from forwhom.tallies.mass import Integers, code_counts
from forwhom.tallies.sums import Condenser

Summary = TypeVar("Summary")
GroupId = tuple[tuple[str, ...] | str, int]
"""A partition's columns, or the name of another way to divide the rows, and a code within it."""
Positions = NDArray[np.intp] | None
"""None is every row."""
Division = Callable[[Batch], dict[GroupId, Positions]]
"""The groups that have rows in a batch."""

EVERYONE: GroupId = ((), 0)
LONG_ARRAY = 30_000


def everyone(batch: Batch) -> dict[GroupId, Positions]:
    return {EVERYONE: None} if len(batch.models[0]) else {}


def rows_by_code(codes: Integers) -> dict[int, NDArray[np.intp]]:
    ends = np.cumsum(code_counts(codes, int(codes.max(initial=0)) + 1))
    order, filled = np.argsort(codes, kind="stable"), np.flatnonzero(np.diff(ends, prepend=0))
    return dict(zip(filled.tolist(), np.split(order, ends[filled[:-1]]), strict=False))


def thread_pool(typical_rows: float) -> ThreadPoolExecutor:
    """NumPy lets go of the interpreter only for long arrays, so threads would slow short ones down."""
    return ThreadPoolExecutor(THREADS if typical_rows > LONG_ARRAY else 1)


def by_group(
    batches: Chunks[Batch],
    divisions: Sequence[Division],
    summarise: Callable[[Batch, GroupId, Positions], Summary],
    condense: Condenser | None = None,
) -> dict[GroupId, Summary]:
    is_only_chunk = isinstance(batches, Whole)  # or else the other chunks keep the cores busy

    def of_batch(batch: Batch) -> dict[GroupId, Summary]:
        def of_division(divide: Division) -> dict[GroupId, Summary]:
            return {group: summarise(batch, group, positions) for group, positions in divide(batch).items()}

        with thread_pool(len(batch.models[0]) * is_only_chunk) as pool:
            found = pool.map(of_division, divisions) if is_only_chunk else map(of_division, divisions)
            return {group: summary for one in found for group, summary in one.items()}

    return batches.total(of_batch, condense)
