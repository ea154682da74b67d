"""`discover`: one half of the cases proposes slices, and only the other may confirm or describe them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from forwhom.config.schema import Config
from forwhom.dataset.clusters import Clusters
from forwhom.dataset.preparation import Dataset
from forwhom.dataset.rows import Batch
from forwhom.diagnosis.conditions import read_dimension
from forwhom.diagnosis.confirmation import Judge
from forwhom.diagnosis.search import Cases, propose
from forwhom.engine.axes import Axis
from forwhom.errors import AuditError, quoted
from forwhom.inference.variance import Design
from forwhom.metrics.record import Mean, Share
from forwhom.metrics.regression import MAE, resolution
from forwhom.metrics.rows import Rows
from forwhom.progress import stage
from forwhom.results.diagnosis import SliceRecord, SliceSearchRecord
from forwhom.results.records import Tables
from forwhom.tallies.mass import Flags, Floats, Integers, Mass, ratio
from forwhom.tallies.moments import Moments
from forwhom.text import folded

SEED = 0
MOST_COLUMNS = 30
FEWEST_SEARCHED = 10

ERROR_RATE = Share(
    key="error_rate",
    label="Error rate",
    definition="The share of decisions that are wrong.",
    better="lower",
    needs=(),
    part=lambda table: table[..., 1],
    whole=lambda table: table.sum(-1),
)


class _Turn(NamedTuple):
    searched: Cases
    confirming: Cases
    proposed: int
    slices: list[SliceRecord]
    strength: float


def discover(config: Config, dataset: Dataset, axes: Sequence[Axis]) -> Tables:
    stage("Searching for slices")
    assert dataset.searched
    batch = dataset.searched.batch
    rows = batch.models[0]
    metric, loss = _losses(rows)
    _check_columns(config)
    groups = {
        folded(name): (found, batch.codes[name])
        for name, found in dataset.groups.items()
        if found.edges is None
    }
    columns = {folded(name): column for name, column in dataset.searched.columns.items()}
    dimensions = [read_dimension(column, groups.get(name), rows.mass) for name, column in columns.items()]
    in_small, neighbours = _withheld(batch, axes)
    everyone = Cases(
        dimensions,
        loss,
        rows.mass,
        _expected_errors(rows),
        neighbours,
        next(iter(batch.clusters.values()), None),
    )
    halves = _halves(everyone, ~in_small)
    # A slice that noise hides in one half may show in the other. Only one turn is reported: the figures of
    # both halves would add up to a total, from which the withheld rows could be worked out.
    turns = [_turn(*order, metric, config, dataset.clusters) for order in (halves, halves[::-1])]
    best = max(turns, key=lambda turn: turn.strength)
    search = SliceSearchRecord(
        metric=metric.key,
        searched_cases=best.searched.size,
        confirming_cases=best.confirming.size,
        withheld_cases=everyone.size - sum(half.size for half in halves),
        proposed=best.proposed,
    )
    if len(rows) < dataset.census.rows:
        search["sampled_from"] = round(float(dataset.census.mass.cases))
    return Tables(slice_search=[search], slices=best.slices)


def _turn(
    searched: Cases, confirming: Cases, metric: Share | Mean, config: Config, clusters: Clusters | None
) -> _Turn:
    proposed = propose(searched, max(config.min_group_size, FEWEST_SEARCHED), 1 / config.tolerance.ratio)
    design = Design(config.confidence, is_hashed=clusters is not None and clusters.hashes is None)
    slices, strength = Judge(
        confirming, metric, config, design, clusters.buckets if clusters else 0
    ).confirmed(proposed)
    return _Turn(searched, confirming, len(proposed), slices, strength)


def _check_columns(config: Config) -> None:
    if len(config.discover) > MOST_COLUMNS:
        raise AuditError(
            f"`discover` names {len(config.discover)} columns, and the limit is {MOST_COLUMNS}. Name fewer."
        )
    for name in config.discover:
        if folded(name) == folded(config.label or ""):
            raise AuditError(
                f"`discover` holds {quoted(name)}, which is the `label`. Remove it: slices describe cases by "
                "what is known before the outcome."
            )


def _losses(rows: Rows) -> tuple[Share | Mean, Floats]:
    assert rows.truth is not None
    if rows.prediction is None:
        raise AuditError(
            f"`discover` looks for wrong decisions, and {quoted(rows.model['score'])} is a score with no "
            "threshold. Add `threshold`, or remove `discover`."
        )
    if rows.truth.dtype.kind == "f":
        errors = MAE.per_row(rows)
        return MAE, errors * (errors.mean() >= resolution(MAE, Moments.of_all(rows.truth, rows.mass)))
    return ERROR_RATE, (rows.prediction != rows.truth).astype(np.float64)


def _expected_errors(rows: Rows) -> Floats | None:
    """The chance that the model itself gives each decision of being wrong."""
    if rows.score is None or rows.prediction is None or rows.model["score_is"] == "rank":
        return None
    if rows.score.ndim == 1:
        return np.where(rows.prediction, 1 - rows.score, rows.score)
    wrong: Floats = 1 - rows.score[np.arange(len(rows)), rows.prediction]
    return wrong


def _withheld(batch: Batch, axes: Sequence[Axis]) -> tuple[Flags, list[Integers]]:
    """The rows of groups too small to show, and for each intersection, the neighbours that hide them."""
    in_small, neighbours = np.zeros(len(batch.models[0]), dtype=bool), []
    for axis in (one for one in axes if one.role == "group"):
        small, hiding = (
            [code for code, group in axis.withheld.items() if group["withheld"] == why]
            for why in ("small", "neighbour")
        )
        codes = axis.codes(batch.factors)
        if small:
            in_small |= np.isin(codes, small)
        if hiding:
            neighbours.append(np.where(np.isin(codes, hiding), codes.astype(np.intp) + 1, 0))
    return in_small, neighbours


def _halves(cases: Cases, usable: Flags) -> tuple[Cases, Cases]:
    """With `count`, a coin is tossed for each case, so a row can be in both halves. A cluster stays whole."""
    random, mass = np.random.default_rng(SEED), cases.mass
    if cases.bucket is not None:
        heads = random.permutation(np.arange(cases.bucket.max() + 1) % 2 == 0)[cases.bucket]
        return cases.take(usable & heads), cases.take(usable & ~heads)
    if mass is None:
        heads = np.zeros_like(usable)
        heads[usable] = random.permutation(np.arange(usable.sum()) % 2 == 0)
        return cases.take(heads), cases.take(usable & ~heads)
    counts = random.binomial(mass.cases.astype(np.int64), 0.5)
    weight = ratio(mass.weight, mass.cases) if mass.is_weighted else None
    first, second = (
        replace(cases, mass=Mass.of(half, weight)).take(usable & (half > 0))
        for half in (counts, mass.cases - counts)
    )
    return first, second
