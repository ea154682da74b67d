"""Decisions or scores with no true outcome: only who is favoured can be audited."""

import numpy as np

from forwhom.analyses.comparison import Side
from forwhom.analyses.confounding import compounding, stratified
from forwhom.analyses.distributions import distributions
from forwhom.analyses.folds import folds
from forwhom.analyses.gaps import gaps
from forwhom.analyses.impact import impact
from forwhom.analyses.performance import performance
from forwhom.analyses.study import Scorecard
from forwhom.analyses.sweeps import sweeps
from forwhom.config.schema import Config
from forwhom.data.chunks import Chunks
from forwhom.data.rows import Rows
from forwhom.findings import crossings, evidence, groups
from forwhom.inference.paired import Contrast, OfMeans
from forwhom.metrics.confusion import SELECTION_RATE, N
from forwhom.metrics.selection import IMPACT_RATIO, SCORING_IMPACT_RATIO, favourable, scoring_rate
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Floats, Integers
from forwhom.tallies.scores import Distribution
from forwhom.tallies.tally import Tally
from forwhom.tasks import two_classes
from forwhom.tasks.record import Cells, Task

MIDDLE = np.array([0.495, 0.505])
"""Shares whose quantiles, even in an outline, lie either side of the median."""


def _median(scores: Distribution) -> float:
    return float(scores.quantiles(np.array([0.5]))[0])


def _around_the_median(chunks: Chunks[Rows], outline: Tally) -> Floats:
    """A pass that keeps the middle scores alone finds it exactly."""
    if not len(outline.scores.negative.levels):
        return np.empty(0)
    low, high = np.nextafter(outline.scores.negative.quantiles(MIDDLE), [-np.inf, np.inf])

    def middle(rows: Rows) -> Distribution:
        assert rows.score is not None
        return Distribution.of(rows.score.clip(low, high), rows.mass).collapsed()

    median = _median(chunks.total(middle))
    return np.array([median, np.nextafter(median, np.inf)])


def _scorecard(config: Config, model: ModelRecord, overall: Tally, rows: Chunks[Rows]) -> Scorecard:
    rates = [SELECTION_RATE] if model["decided_by"] else []
    median = _median(overall.scores.negative) if model["score_is"] else None
    if median is not None:
        rates.append(scoring_rate(median))
    favoured = (favourable(rate, config.positive_is == "harm") for rate in rates)
    return Scorecard(
        metrics=(N, *rates),
        compared=tuple(rates),
        watched=(rates[0],),
        impact=dict(zip((IMPACT_RATIO, SCORING_IMPACT_RATIO), favoured, strict=False)),
        median=median,
    )


def _watched_cells(model: ModelRecord, overall: Tally | None) -> Cells | None:
    if model["decided_by"] or overall is None:
        return two_classes.decided_cells if model["decided_by"] else None
    median = _median(overall.scores.negative)

    def above_the_median(rows: Rows) -> list[Integers]:
        assert rows.score is not None
        return [two_classes.outcomes_of(rows), (rows.score > median).view(np.int8)]

    return above_the_median


def _pair(first: Side, other: Side, config: Config) -> dict[str, Contrast]:
    if first.rows.prediction is None or other.rows.prediction is None:
        return {}
    return {
        "selection_rate": OfMeans.of(first.rows.prediction, other.rows.prediction, first.rows.mass, reach=1)
    }


SELECTION = Task(
    name="selection",
    read=two_classes.read,
    tally=two_classes.tally,
    all_scores=two_classes.all_scores,
    scorecard=_scorecard,
    analyses=(performance, gaps, impact, sweeps, folds),
    advice=(distributions, compounding, stratified),
    rules=(groups.unequal, *crossings.RULES, *evidence.RULES),
    pair=_pair,
    foreign_keys=("probabilities",),
    watched_cells=_watched_cells,
    landmarks=_around_the_median,
)
