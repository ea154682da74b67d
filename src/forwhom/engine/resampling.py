"""A caller's function in every cell. It needs the rows themselves, so its interval is the bootstrap's."""

import numbers
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from forwhom.dataset.probabilities import Span
from forwhom.dataset.rows import Batch
from forwhom.engine.own_metrics import traits_for
from forwhom.engine.passes import along
from forwhom.engine.study import Breakdown, Study
from forwhom.errors import AuditError, quoted
from forwhom.immutable import immutable
from forwhom.inference.estimates import Estimates
from forwhom.inference.replicates import of_replicates
from forwhom.inference.shifts import NORMALS, Shift
from forwhom.metrics.record import OfRows
from forwhom.tallies.mass import Floats, Integers
from forwhom.tallies.scores import rows_by_cell

MOST_REPLICATES, FEWEST_REPLICATES = 200, 40
MOST_RESAMPLED_ROWS = 10**7
"""Along one axis. Larger data gets fewer replicates, and Student's allowance for that."""
MOST_SAMPLED_IN_CELL, MOST_SAMPLED, FEWEST_SAMPLED_IN_CELL = 100_000, 1_000_000, 1000


@immutable
class _Held:
    """The rows of one axis, as arrays that join end to end."""

    parts: list[dict[str, Any]]

    def __add__(self, other: "_Held") -> "_Held":
        return _Held(self.parts + other.parts)

    def by_cell(self, cells: int) -> list[dict[str, Any]]:
        whole = {key: np.concatenate([part[key] for part in self.parts]) for key in self.parts[0]}
        places = rows_by_cell(whole.pop("cell"), cells)
        return [{key: values[own] for key, values in whole.items()} for own in places]


def with_functions(study: Study, thresholds: Floats | None) -> Study:
    """`thresholds` are those that a budget could as well have led to."""
    metrics = [one for one in study.scorecard.listed if isinstance(one, OfRows)]
    if not metrics:
        return study
    rates = [_rates(study, one) for one in study.breakdowns]
    axes, buckets = [one.axis for one in study.breakdowns], study.passes.buckets

    def hold(batch: Batch, at: int) -> _Held:
        rows, placement = batch.models[0], along(batch, axes[at], buckets)
        kept = np.flatnonzero(rows.uniforms < np.append(rates[at], 0).take(placement.cell, mode="clip"))
        arrays = {name: getattr(rows, name) for name in ("truth", *(one.takes for one in metrics), "score")}
        arrays |= {"cell": placement.cell, "cluster": placement.bucket}
        if rows.mass:
            arrays |= {"cases": rows.mass.cases, "weight": rows.mass.weight}
        return _Held([{name: one[kept] for name, one in arrays.items() if one is not None}])

    held = study.passes.total(range(len(axes)), hold)
    cells = [held.pop(at).by_cell(len(one)) for at, one in enumerate(rates)]
    breakdowns, settled = study.breakdowns, {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a resample that lacks a class, hundreds of times
        for metric in metrics:
            _check(metric, cells[0][0])
            found = [_estimates(study, metric, own, thresholds) for own in cells]
            breakdowns = [_with(one, metric.key, own) for one, own in zip(breakdowns, found, strict=True)]
            settled[metric.key] = _described(metric, found, any((one < 1).any() for one in rates))
    listed = [settled.get(one.key, one) for one in study.scorecard.listed]
    return replace(study, breakdowns=breakdowns, scorecard=replace(study.scorecard, listed=listed))


def _rates(study: Study, breakdown: Breakdown) -> Floats:
    """Each cell is sampled apart, so that a small one stays whole."""
    sizes = breakdown.tally.sizes
    most = np.clip(MOST_SAMPLED // len(sizes), FEWEST_SAMPLED_IN_CELL, MOST_SAMPLED_IN_CELL)
    is_sampled = study.passes.batches.is_large
    if is_sampled and study.config.count:
        raise AuditError(
            "A function under `metrics` needs a sample of data this large, and rows with a `count` cannot be "
            "sampled evenly. Add up the identical rows first."
        )
    return np.minimum(most / sizes, 1) if is_sampled else np.ones(len(sizes))


def _with(breakdown: Breakdown, key: str, found: Estimates) -> Breakdown:
    return replace(
        breakdown, measured=replace(breakdown.measured, estimates={**breakdown.estimates, key: found})
    )


def _described(metric: OfRows, found: Sequence[Estimates], is_sampled: bool) -> OfRows:
    span = Span.of(np.concatenate([one.value for one in found]))
    note = " The data is too large to hold, so it is taken on a random sample of each large group."
    traits = traits_for(span, abs(float(np.nan_to_num(found[0].value[0]))))
    return replace(metric, definition=metric.definition + note * is_sampled, **traits)


def _call(metric: OfRows, rows: dict[str, Any]) -> Any:
    """On copies, which the function may change. Small whole numbers would overflow in its arithmetic."""
    arrays = (one.astype(np.result_type(one, np.int64)) for one in (rows["truth"], rows[metric.takes]))
    return metric.function(*arrays, **({"sample_weight": rows["weight"].copy()} if "weight" in rows else {}))


def _check(metric: OfRows, rows: dict[str, Any]) -> None:
    place = f"Under `metrics`, {quoted(metric.label)}"
    try:
        value = _call(metric, rows)
    except Exception as error:
        raise AuditError(f"{place} fails on the outcomes and the {metric.takes}s: {error}") from error
    if not isinstance(value, numbers.Real) and not (isinstance(value, np.ndarray) and not value.ndim):
        raise AuditError(f"{place} returns a {type(value).__name__}. It must return one number.")


def _value(metric: OfRows, rows: dict[str, Any]) -> float:
    try:
        value = float(_call(metric, rows))
    except Exception:  # any function may refuse a group of one class, in its own way
        return np.nan
    return value if np.isfinite(value) else np.nan


def _resampled(rows: dict[str, Any], random: np.random.Generator, of_clusters: Integers | None) -> Any:
    """Poisson's bootstrap, which draws each case or cluster any number of times."""
    cases = rows.get("cases", np.ones(len(rows["truth"]), np.intp))
    times = random.poisson(cases) if of_clusters is None else of_clusters[rows["cluster"]] * cases
    places = np.flatnonzero(times) if "weight" in rows else np.repeat(np.arange(len(times)), times)
    drawn = {key: values[places] for key, values in rows.items()}
    return drawn | ({"weight": (rows["weight"] * times / cases)[places]} if "weight" in rows else {})


def _units(rows: dict[str, Any]) -> float:
    """How many independent cases or clusters of equal weight the rows amount to."""
    weight = rows.get("weight", np.ones(len(rows["truth"])))
    sums = np.bincount(rows["cluster"], weight) if "cluster" in rows else weight
    squares = (sums**2 / (1 if "cluster" in rows else rows.get("cases", 1))).sum()
    return float(weight.sum() ** 2 / squares) if squares else 0.0


def _estimates(
    study: Study, metric: OfRows, cells: list[dict[str, Any]], thresholds: Floats | None
) -> Estimates:
    held, buckets = sum(len(one["truth"]) for one in cells), study.passes.buckets
    count = int(np.clip(MOST_RESAMPLED_ROWS // max(held, 1), FEWEST_REPLICATES, MOST_REPLICATES))
    random, values = np.random.default_rng(0), np.array([_value(metric, one) for one in cells])
    replicates = np.full((len(cells), count), np.nan)
    for replicate in range(count):
        of_clusters = random.poisson(1, buckets) if buckets else None
        for at in np.flatnonzero(~np.isnan(values)):
            replicates[at, replicate] = _value(metric, _resampled(cells[at], random, of_clusters))
    n = np.array([one["cases"].sum() if "cases" in one else len(one["truth"]) for one in cells], np.float64)
    units = np.array(list(map(_units, cells)))
    found = of_replicates(values, replicates, n, units, study.config.confidence, bool(buckets))
    found = replace(found, reason=np.where(np.isnan(values), metric.undefined_when, None))  # type: ignore[call-overload]
    if thresholds is None or metric.takes == "score":
        return found
    moved = [
        [_value(metric, one | {"prediction": one["score"] >= cut}) for cut in thresholds] for one in cells
    ]
    assert len(thresholds) == len(NORMALS)
    return replace(found, shift=Shift.of(values, np.array(moved), np.zeros(len(cells)), (-np.inf, np.inf)))
