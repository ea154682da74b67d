"""How many cases each group lost before the audit, and how much of that went cluster by cluster."""

from functools import partial

import numpy as np

from forwhom.dataset.groups import group_key
from forwhom.dataset.preparation import Dataset
from forwhom.dataset.rows import Batch
from forwhom.results.records import EXPOSED, LeftOutRecord
from forwhom.tallies.mass import Floats, cross_tabulate, ratio


def left_out_by_group(dataset: Dataset, min_group_size: int) -> list[LeftOutRecord]:
    census, effects = dataset.census, _design_effects(dataset)
    records: list[LeftOutRecord] = []
    for column in dataset.groups:
        lost, offered = census.lost[column,], census.offered((column,))
        for code in np.flatnonzero(offered >= min_group_size):
            by_reason = {reason: int(cases[code]) for reason, cases in lost.items() if cases[code]}
            record = LeftOutRecord(
                group=group_key(dataset.groups, [column], [int(code)]),
                n=int(offered[code]),
                k=sum(by_reason.values()),
                reasons=by_reason,
            )
            if effects:
                record["design_effect"] = float(effects[column][code])
            records.append(record)
    return records if any(record["k"] for record in records) else []


def _design_effects(dataset: Dataset) -> dict[str, Floats]:
    if not (dataset.clusters and dataset.census.lost[()].keys() - {EXPOSED}):
        return {}
    shapes = {name: (len(one.names), dataset.clusters.buckets, 2) for name, one in dataset.groups.items()}
    tables = dataset.batches.total(partial(_by_bucket, shapes))
    return {name: _design_effect(table) for name, table in tables.items()}


def _by_bucket(shapes: dict[str, tuple[int, int, int]], batch: Batch) -> dict[str, Floats]:
    """Cases by group, bucket of clusters, and whether a fault of their own left them out."""
    is_lost = ~batch.usable
    is_lost[batch.lost.get(EXPOSED, [])] = False
    return {
        name: cross_tabulate(
            [batch.read_codes[name], batch.read_clusters, is_lost], shape, batch.read_mass
        ).cases
        for name, shape in shapes.items()
    }


def _design_effect(table: Floats) -> Floats:
    """Of each group's share lost minus that of all other rows, were the shares equal.

    A real difference inflates it, so it stops at the effect of clusters that are lost whole.
    """
    offered, share = table.sum(2), table[..., 1].sum() / table.sum()
    own = offered.sum(1, keepdims=True)
    rest = offered.sum() - own

    def contrasted(sums: Floats) -> tuple[Floats, Floats]:
        return ratio(sums, own, 0), ratio(sums.sum(0) - sums, rest, 0)

    of_independent_cases = (ratio(1, own, 0) + ratio(1, rest, 0))[:, 0]
    variance = (np.subtract(*contrasted(table[..., 1] - share * offered)) ** 2).sum(1)
    found = ratio(variance, share * (1 - share) * of_independent_cases, 1)
    most = ratio(np.square(contrasted(offered)).sum((0, 2)), of_independent_cases, 1)
    effect: Floats = np.maximum(np.minimum(found, most), 1)
    return effect
