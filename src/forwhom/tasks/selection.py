"""Decisions or scores with no true outcome: only who is favoured can be audited."""

import numpy as np

from forwhom.analyses.confounding import compounding, stratified
from forwhom.analyses.distributions import distributions
from forwhom.analyses.folds import folds
from forwhom.analyses.gaps import gaps
from forwhom.analyses.impact import impact
from forwhom.analyses.performance import performance
from forwhom.analyses.study import Scorecard
from forwhom.analyses.sweeps import sweeps
from forwhom.config.schema import Config
from forwhom.data.dataset import Rows
from forwhom.findings import evidence, groups
from forwhom.inference import paired
from forwhom.metrics.confusion import SELECTION_RATE, N
from forwhom.metrics.selection import IMPACT_RATIO, SCORING_IMPACT_RATIO, favourable, scoring_rate
from forwhom.tallies.mass import Integers
from forwhom.tallies.tally import Tally
from forwhom.tasks import two_classes
from forwhom.tasks.record import Task


def _median(overall: Tally) -> float:
    return float(overall.scores.negative.quantiles(np.array([0.5]))[0])


def _scorecard(config: Config, rows: Rows, overall: Tally) -> Scorecard:
    model = rows.model
    rates = [SELECTION_RATE] if model["decided_by"] else []
    if model["score_is"]:
        rates.append(scoring_rate(_median(overall)))
    favoured = (favourable(rate, config.positive_is == "harm") for rate in rates)
    return Scorecard(
        metrics=(N, *rates),
        compared=tuple(rates),
        watched=(rates[0],),
        impact=dict(zip((IMPACT_RATIO, SCORING_IMPACT_RATIO), favoured, strict=False)),
    )


def _watched_cells(rows: Rows, overall: Tally) -> list[Integers]:
    favoured = np.greater(rows.score, _median(overall)) if rows.prediction is None else rows.prediction  # type: ignore[arg-type]
    return [two_classes.outcomes_of(rows), favoured]


def _pair(first: Rows, other: Rows, config: Config) -> dict[str, paired.Paired | None]:
    if first.prediction is None or other.prediction is None:
        return {}
    return {
        "selection_rate": paired.of_means(
            first.prediction, other.prediction, first.mass, config.confidence, 1
        )
    }


SELECTION = Task(
    name="selection",
    read=two_classes.read,
    tally=two_classes.tally,
    scorecard=_scorecard,
    analyses=(performance, gaps, impact, sweeps, folds),
    advice=(distributions, compounding, stratified),
    rules=(*groups.RULES, *evidence.RULES),
    pair=_pair,
    foreign_keys=("probabilities",),
    watched_cells=_watched_cells,
)
