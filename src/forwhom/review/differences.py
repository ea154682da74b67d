"""A figure minus another model's: from both models' rows, from saved sums, or as independent samples."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from forwhom.errors import AuditError
from forwhom.inference import intervals
from forwhom.inference.contrast import Contrast
from forwhom.inference.estimates import Estimates
from forwhom.inference.intervals import Interval
from forwhom.results.index import Index, Record
from forwhom.results.packing import WHOLE, unpacked
from forwhom.results.review import FEWEST_BUCKETS, Pairing
from forwhom.review.figures import bounded, unpaired
from forwhom.tallies.mass import Floats, ratio

Pairs = Mapping[int, tuple[Record, Record]]
"""A figure's records now and before, by its position in the caller's list."""


class Difference(NamedTuple):
    """Now minus before."""

    interval: Interval
    pairing: Pairing
    p_value: float
    before: float


NONE = Difference(Interval(0.0, 0.0, 0.0), "identical", 1.0, 0.0)


def subject(record: Mapping[str, Any]) -> tuple[Any, ...]:
    return record["metric"], record.get("class"), frozenset(record["group"].items())


def _complements(index: Index) -> dict[str, str]:
    """The rates that are one minus another."""
    rates = (one for one in index.definitions.values() if one["interval"] == "wilson")
    return {one["metric"]: other for one in rates if (other := one.get("retells"))}


def by_rival(index: Index, rival: str) -> dict[Any, Difference]:
    """By subject, all that the analysis paired with this other model."""
    found, complements = {}, _complements(index)
    complements |= {other: key for key, other in complements.items()}
    for table in ("comparisons", "group_comparisons", "gate_comparisons"):
        for record in (one for one in index.table(table) if one["model"] == rival):
            value, low, high = bounded(record["difference"], record["low"], record["high"])
            for key, interval in (
                (record["metric"], Interval(-value, -high, -low)),
                (complements.get(record["metric"], ""), Interval(value, low, high)),
            ):
                if other := index.defined(key, record["group"], model=rival, of_class=record.get("class")):
                    found[subject(other)] = Difference(interval, "paired", record["p_value"], other["value"])
    return found


def against_rival(index: Index, rival: str, records: Sequence[Record]) -> list[Difference | None]:
    known, left = by_rival(index, rival), {}
    for at, record in enumerate(records):
        other = index.defined(record["metric"], record["group"], model=rival, of_class=record.get("class"))
        if other and record["value"] is not None and subject(record) not in known:
            left[at] = record, other
    found = as_independent(index, index, left)
    return [found.get(at) or known.get(subject(record)) for at, record in enumerate(records)]


def as_independent(now: Index, then: Index, pairs: Pairs) -> dict[int, Difference]:
    by_metric = defaultdict(list)
    for at, (record, _) in pairs.items():
        by_metric[record["metric"]].append(at)
    found: dict[int, Difference] = {}
    for places in by_metric.values():
        records, earlier = zip(*(pairs[at] for at in places), strict=True)
        found |= _listed(places, pairs, unpaired(now, records, then, earlier), "independent")
    return found


def _listed(places: Iterable[int], pairs: Pairs, found: Contrast, pairing: Pairing) -> dict[int, Difference]:
    rows = np.transpose([*found.difference, found.p_value]).tolist()
    return {
        at: Difference(Interval(*row[:3]), pairing, row[3], pairs[at][1]["value"])
        for at, row in zip(places, rows, strict=True)
    }


def by_sums(now: Index, then: Index, pairs: Pairs) -> dict[int, Difference]:
    """Of the figures that have sums in both audits.

    Buckets are independent, so the variance is the spread of the differences between their sums.
    """
    spreads, complements = _spreads(now, then), _complements(now)
    slack = sum(side.results["data"].get("binning_error", 0) for side in (now, then))
    places, rows = [], []
    for at, (record, earlier) in pairs.items():
        key, *whom = subject(record)
        if spread := spreads.get((complements.get(key, key), *whom)):
            definition = now.definitions[key]
            is_ranked = definition["interval"] in ("delong", "ranked", "averaged")
            own_slack = max(definition.get("resolution", 0), slack * is_ranked)
            places.append(at)
            rows.append(
                (record["value"] - earlier["value"], own_slack, -1 if key in complements else 1, *spread)
            )
    if not rows:
        return {}
    value, slacks, sign, se, skewness, freedom, unseen = np.transpose(rows)
    _, low, high = intervals.of_mean(value, se, sign * skewness, freedom + 1, now.config["confidence"])
    low, high = np.minimum(low, value - unseen), np.maximum(high, value + unseen)
    estimates = Estimates(
        value,
        freedom + 1,
        now.config["confidence"],
        lambda _, at: Interval(None, low[at], high[at]),
        independent_se=se,
        size=freedom + 1,
    )
    return _listed(places, pairs, Contrast.paired(estimates, slacks), "paired")


class _Saved(NamedTuple):
    figures: dict[tuple[str, str | None], int]
    starts: Any
    sums: Floats
    known: Floats
    """The step, the degrees of freedom, the unseen reach and the least standard error, each by figure."""

    @staticmethod
    def of(record: Record) -> "_Saved":
        try:
            starts = np.unpackbits(unpacked(record["starts"], np.dtype(np.uint8))).astype(bool)  # type: ignore[arg-type]
            steps = np.ldexp(1.0, record["exponents"])
            known = np.array([steps, record["freedom"], record["unseen"], record["least_se"]])
            sums = (
                unpacked(record["sums"], WHOLE).reshape(len(record["figures"]), starts.sum()) * steps[:, None]
            )
            figures = {
                (key, rest[0] if rest else None): at for at, (key, *rest) in enumerate(record["figures"])
            }
        except ValueError:
            raise AuditError("`bucket_sums` in the saved results is damaged. Write them again.") from None
        return _Saved(figures, starts, sums, known)


def _spreads(now: Index, then: Index) -> dict[Any, list[float]]:
    """By subject: the standard error of the difference, its skewness, its degrees of freedom, and its unseen reach."""
    earlier = {frozenset(one["group"].items()): one for one in then.table("bucket_sums")}
    found: dict[Any, list[float]] = {}
    for record in now.table("bucket_sums"):
        if (group := frozenset(record["group"].items())) not in earlier:
            continue
        own, other = _Saved.of(record), _Saved.of(earlier[group])
        # Where a row was scored in one audit alone, the buckets may have been merged in other places.
        common, keys = own.starts & other.starts, [key for key in own.figures if key in other.figures]
        if common.sum() < FEWEST_BUCKETS or not keys:
            continue
        sums, known = [], []
        for side in (own, other):
            rows = [side.figures[key] for key in keys]
            sums.append(np.add.reduceat(side.sums[rows], np.flatnonzero(common[side.starts]), 1))
            known.append(side.known[:, rows])
        changes, (step, _, unseen, least_se) = sums[0] - sums[1], np.maximum(*known)
        share = common.sum() / max(own.starts.sum(), other.starts.sum())
        freedom = np.maximum(np.minimum(*known)[1] * share, 0.25)
        squares = (changes**2).sum(1)
        of_rounding = common.sum() * step**2 / 6  # each side's sums are saved in whole steps
        variance = squares * (1 + 1 / freedom) + of_rounding
        skewness = ratio((changes**3).sum(1), squares**1.5, 0)
        spreads = np.transpose([np.maximum(np.sqrt(variance), least_se), skewness, freedom, unseen])
        found |= {(*key, group): spread for key, spread in zip(keys, spreads.tolist(), strict=True)}
    return found
