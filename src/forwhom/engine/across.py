"""The AUCs that set a group's cases of one outcome against the other outcome's cases outside it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from forwhom.dataset.overlaps import OUTSIDE
from forwhom.engine.axes import Axis
from forwhom.engine.study import Scorecard
from forwhom.errors import AuditError, listed
from forwhom.inference.curves import COARSE
from forwhom.inference.estimators import Estimator, Measured
from forwhom.inference.variance import Design
from forwhom.metrics.ranking import AUC
from forwhom.metrics.record import AcrossGroups
from forwhom.tallies.counts import Counts
from forwhom.tallies.distribution import Distribution
from forwhom.tallies.mass import Flags, Floats, Mass, select
from forwhom.tallies.scores import Scores
from forwhom.tallies.tally import Tally

MOST_GROUPS = 50
"""Each needs its own copy of the others' scores."""


def with_across_groups(
    measured: Measured, card: Scorecard, axis: Axis, design: Design, overall: Measured
) -> Measured:
    if not card.across:
        return measured
    count = len(axis.groups)
    if count > MOST_GROUPS:
        raise AuditError(
            f"`{card.across[0].key}` takes up to {MOST_GROUPS} groups a column, and {listed(axis.keys[0])} has "
            f"{count:,}. Merge groups with `names` or `bins`, or audit that column apart."
        )
    backgrounds = ~np.eye(count, dtype=bool)
    if axis.reference == OUTSIDE and axis.member:  # so the group's figure is compared with AUC outside it
        backgrounds[OUTSIDE] = ~backgrounds[OUTSIDE]
    if measured.classes and overall.classes:
        of_all = overall.classes[np.repeat(np.arange(len(overall.classes.tally)), count)]
        return replace(
            measured, classes=_measured(measured.classes, card.across, backgrounds, design, of_all)
        )
    return _measured(measured, card.across, backgrounds, design, overall)


def _measured(
    measured: Measured, metrics: Sequence[AcrossGroups], backgrounds: Flags, design: Design, overall: Measured
) -> Measured:
    estimates = dict(measured.estimates)
    for metric in metrics:
        crossed = _crossed(measured.tally, backgrounds, 1 - metric.outcome)
        found = Estimator(crossed, design, overall).measure(
            [replace(AUC, undefined_when=metric.undefined_when)]
        )
        estimates[metric.key] = found.estimates[AUC.key]
    return replace(measured, estimates=estimates)


def _crossed(tally: Tally, backgrounds: Flags, outcome: int) -> Tally:
    """Each cell with its cases of that outcome replaced by its background's. The cells may repeat, label by label."""
    count = len(backgrounds)

    def swapped(layer: Floats, axis: int) -> Floats:
        found = np.moveaxis(layer.copy(), axis, 0)
        by_label = found[outcome].reshape(-1, count, found[outcome, 0].size)
        found[outcome] = (backgrounds @ by_label).reshape(found.shape[1:])
        return np.moveaxis(found, 0, axis)

    tables = {
        name: Counts(
            table.mass.map(lambda layer: swapped(layer, 1)),
            None if table.by_bucket is None else swapped(table.by_bucket, 2),
        )
        for name, table in tally.tables.items()
        if name in ("outcomes", COARSE)
    }
    sides = list(tally.scores[0].sides)
    for start in range(outcome, len(sides), 2 * count):
        own = slice(start, start + 2 * count, 2)
        sides[own] = _pooled(sides[own], backgrounds)
    return Tally(tables, scores=(Scores(sides),))


def _pooled(parts: Sequence[Distribution], chosen: Flags) -> list[Distribution]:
    """For each row of `chosen`, those parts together."""
    if (chosen.sum(1) == 1).all():
        return [parts[at] for at in chosen.argmax(1)]
    levels = np.concatenate([one.levels for one in parts])
    order = np.argsort(levels, kind="stable")
    owner = np.repeat(np.arange(len(parts)), [len(one.levels) for one in parts])[order]
    mass = None
    if any(one.mass is not None for one in parts):
        mass = Mass.combine(lambda *layers: np.concatenate(layers), *(one.level_mass for one in parts))
    return [Distribution(levels[kept], select(mass, kept)) for kept in (order[row[owner]] for row in chosen)]
