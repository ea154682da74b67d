"""Each figure's influence values, added up in buckets of rows that a later audit of the same rows finds again.

A secret key deals the rows out, so only those who hold them know who is in which bucket. Each axis deals them anew,
or one group's bucket could be subtracted from the total's to leave a few people.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from forwhom.columns.hashing import Hashes, mixed
from forwhom.dataset.rows import Batch
from forwhom.engine.axes import Axis
from forwhom.engine.passes import along
from forwhom.immutable import immutable
from forwhom.inference.pairing import RowInfluence
from forwhom.metrics.rows import Rows
from forwhom.tallies.counts import Counts, Placement
from forwhom.tallies.mass import BLOCK, Floats, blocks, cross_tabulate
from forwhom.tallies.sums import added

BUCKET_BITS = 7
BUCKETS = 2**BUCKET_BITS
DRAW_BITS = 32


class PerRow(NamedTuple):
    influence: RowInfluence
    mean: Floats
    """By cell."""


@immutable
class Plan:
    """What to add up along one axis."""

    axis: Axis
    salt: np.uint64
    tables: Sequence[str]
    of_every_row: Sequence[PerRow]
    of_a_sample: Sequence[PerRow]
    rates: Floats
    """Of the sample, by cell and outcome. Each is a power of two, so that another audit draws the same rows."""
    clusters: int
    """How many codes they have, if there are any."""


def salt_for(key: int, columns: Sequence[str]) -> np.uint64:
    digest = hashlib.sha256(repr((key, sorted(columns))).encode()).digest()
    return np.uint64(int.from_bytes(digest[:8], "little"))


def dealt(codes: Hashes, salt: np.uint64) -> tuple[Any, Hashes]:
    """The bucket of each row or cluster, and its hash."""
    hashes = mixed(codes ^ salt)
    return (hashes >> np.uint64(64 - BUCKET_BITS)).astype(np.uint8), hashes


def summed_by_bucket(batch: Batch, plan: Plan) -> dict[str, Any]:
    """`tables` by name and `sums` by figure, for each bucket of each cell; and which clusters are `present`."""
    rows, placement = batch.models[0], along(batch, plan.axis)
    identity, slots = batch.identity.of_rows(batch.usable), placement.cells * BUCKETS
    rates = plan.rates.take(range(placement.cells), 0, mode="clip")
    limits, total, sampled = (rates * 2**DRAW_BITS - 1).astype(np.uint32), None, None
    drawn: list[tuple[Any, Any]] = []
    for block in blocks(len(rows), slots * rates.shape[1] ** 2):
        own, (bucket, hashes) = rows.take(block), dealt(identity.codes(block), plan.salt)
        where = replace(placement.take(block), bucket=bucket, buckets=BUCKETS)
        in_slots = replace(where.within(bucket, BUCKETS), bucket=None)
        tables = {
            name: Counts.of(*table, in_slots) for name, table in own.tables().items() if name in plan.tables
        }
        total = added(total, (tables, [_sums(one, own, where) for one in plan.of_every_row]))
        if (rates == 1).all():
            sampled = added(sampled, [_sums(one, own, where) for one in plan.of_a_sample])
        elif plan.of_a_sample:
            draws = hashes.astype(np.uint32)
            kept = np.flatnonzero(draws <= limits.max())
            kept = kept[draws[kept] <= limits[where.cell[kept], own.outcome[kept]]]
            drawn.append((kept + block.start, bucket[kept]))
            # The sample waits until it fills a block of its own.
            if block.stop >= len(rows) or sum(len(places) for places, _ in drawn) >= BLOCK:
                places, bucket = map(np.concatenate, zip(*drawn, strict=True))
                own, where = (
                    rows.take(places),
                    replace(placement.take(places), bucket=bucket, buckets=BUCKETS),
                )
                scale, drawn = rates[where.cell, own.outcome] ** -0.5, []
                sampled = added(sampled, [_sums(one, own, where, scale) for one in plan.of_a_sample])
    assert total is not None
    found = {"tables": total[0], "sums": total[1] + (sampled or [])}
    if plan.clusters:
        codes, shape = [placement.cell, next(iter(batch.clusters.values()))], (placement.cells, plan.clusters)
        found["present"] = cross_tabulate(codes, shape, None).cases > 0
    return found


def _sums(figure: PerRow, rows: Rows, where: Placement, scale: Floats | None = None) -> Floats | None:
    values = figure.influence(rows, where)
    if figure.mean.any():
        values = values - figure.mean.take(where.cell, mode="clip")
    return where.by_bucket(values if scale is None else values * scale)
