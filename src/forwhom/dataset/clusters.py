"""Which rows go together, as those of one patient or one site do. No identifier outlives its hash."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from forwhom.columns.arrays import text_array
from forwhom.columns.hashing import Hashes, mixed, text_hashes
from forwhom.columns.missing import NO_VALUE
from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.errors import AuditError
from forwhom.execution.chunks import Chunks
from forwhom.tallies.counts import Placement
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, blocks, ratio
from forwhom.tallies.moments import Moments

MOST_BUCKETS = 1024
"""A standard error from this many is steady to about 2%."""
MOST_COUNTED = 2**16
FEWEST_UNASKED = 20


@dataclass(frozen=True)
class Clusters:
    column: str
    count: int
    hashes: Hashes | None
    """All of them, in order, if each can have a bucket of its own."""
    read_from: str | None = None
    """Another column that stands for it, as its periods do for a column of dates."""

    @property
    def buckets(self) -> int:
        return MOST_BUCKETS if self.hashes is None else len(self.hashes)

    def codes(self, table: Table) -> Integers:
        hashes = cluster_hashes(table, self.read_from or self.column)[0]
        if self.hashes is None:
            return hashes.astype(np.int16) % np.int16(MOST_BUCKETS)  # a power of two needs only the last bits
        return np.minimum(np.searchsorted(self.hashes, hashes), self.buckets - 1).astype(np.int16)


def cluster_hashes(table: Table, column: str) -> tuple[Hashes, Flags]:
    """Each row's, and whether it is blank. A row with a blank is a cluster of its own."""
    hashes = table[column].trimmed_hashes
    spellings = text_array({how(word) for word in (*NO_VALUE, "NaN", "None") for how in (str, str.upper)})
    blanks = text_hashes(spellings)
    blank = np.concatenate([np.isin(hashes[block], blanks, kind="sort") for block in blocks(len(hashes))])
    if blank.any():
        hashes = hashes.copy()
        hashes[blank] = mixed(table.uniforms()[blank].view(np.uint64))
    return hashes, blank


@dataclass(frozen=True)
class _Lowest:
    """The lowest hashes, with their rows: all of a few clusters, and a random sample of many."""

    place: str
    hashes: Hashes
    rows: Floats
    blanks: int

    @staticmethod
    def of(table: Table, column: str) -> "_Lowest":
        hashes, blank = cluster_hashes(table, column)
        hashes = np.sort(hashes)
        starts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)])
        rows = np.diff(starts, append=len(hashes))[:MOST_COUNTED].astype(np.float64)
        return _Lowest(table[column].place, hashes[starts[:MOST_COUNTED]], rows, int(blank.sum()))

    def __add__(self, other: "_Lowest") -> "_Lowest":
        hashes, codes = np.unique(np.append(self.hashes, other.hashes), return_inverse=True)
        rows = np.bincount(codes, np.append(self.rows, other.rows)).astype(np.float64)
        return _Lowest(self.place, hashes[:MOST_COUNTED], rows[:MOST_COUNTED], self.blanks + other.blanks)

    @property
    def count(self) -> int:
        is_whole = len(self.hashes) < MOST_COUNTED
        return len(self.hashes) if is_whole else round(MOST_COUNTED * 2.0**64 / float(self.hashes[-1]))


def candidates(tables: Chunks[Table], config: Config) -> tuple[list[Clusters], str | None]:
    """The configured column, or else each identifier that has enough values, some of them repeated.

    And the first identifier that tells every row apart.
    """
    columns = [config.cluster] if config.cluster else config.identifiers
    seen = (
        tables.total(lambda table: {name: _Lowest.of(table, config.by_period(name)) for name in columns})
        if columns
        else {}
    )
    found = []
    for name, lowest in seen.items():
        if config.time and config.by_period(name) != name and lowest.count == 1:
            raise AuditError(
                f"{lowest.place} lies within one {config.time.by}, and `cluster` needs several. Shorten `time.by`."
            )
        if config.cluster and lowest.count == 1:
            raise AuditError(
                f"{lowest.place} has one value, and `cluster` needs several. Name another column."
            )
        if config.cluster or (lowest.count - lowest.blanks >= FEWEST_UNASKED and lowest.rows.max() > 1):
            found.append(
                Clusters(
                    name,
                    lowest.count,
                    lowest.hashes if lowest.count <= MOST_BUCKETS else None,
                    config.by_period(name),
                )
            )
    unique = (name for name, one in seen.items() if not one.blanks and one.rows.max(initial=0) == 1)
    return found, next(unique, None)


def share_in_common(
    tables: Chunks[Table], clusters: Clusters, own: Callable[[Table], Flags], other: Callable[[Table], Flags]
) -> float:
    """The share of the `own` rows whose cluster has `other` rows too. Of many clusters, that in a sample."""
    column = clusters.read_from or clusters.column
    lowest = tables.total(lambda table: _Lowest.of(table.keep(own(table)), column))

    def chunks_with(table: Table) -> Integers:
        return np.isin(lowest.hashes, cluster_hashes(table.keep(other(table)), column)[0]).astype(np.intp)

    return float(ratio(lowest.rows[tables.total(chunks_with) > 0].sum(), lowest.rows.sum(), 0))


def spread_by_cluster(
    codes: Integers, clusters: Clusters, values: Sequence[Floats], mass: Mass | None
) -> list[Moments]:
    rows = Placement(np.zeros(len(codes), np.intp), 1, mass, codes, clusters.buckets)
    return [Moments.of(np.nan_to_num(one.astype(np.float64)), rows) for one in values]


def widest(spreads: dict[str, list[Moments]]) -> str:
    """The column whose clusters add most to the variance of those values' means."""

    def effect(moments: Moments) -> float:
        assert moments.by_bucket is not None
        weight, total = moments.by_bucket[0].T
        between = ratio(((total - moments.mean * weight) ** 2).sum(), moments.weight**2, 0)
        return float(ratio(between, moments.variance_of_mean, 1)[0])

    return max(spreads, key=lambda name: sum(map(effect, spreads[name])))
