"""A model that predicts a number."""

from dataclasses import replace

import numpy as np

from forwhom.analyses.comparison import Side
from forwhom.analyses.confounding import compounding
from forwhom.analyses.folds import folds
from forwhom.analyses.gaps import gaps
from forwhom.analyses.performance import baseline, performance
from forwhom.analyses.residuals import residuals
from forwhom.analyses.study import Scorecard
from forwhom.config.schema import Config
from forwhom.data.chunks import Chunks
from forwhom.data.rows import Rows
from forwhom.data.survey import Survey
from forwhom.data.table import Table
from forwhom.findings import comparison, crossings, evidence, groups, regression
from forwhom.inference.paired import Contrast, OfMeans
from forwhom.metrics.confusion import N
from forwhom.metrics.regression import MAE, MAPE, MSE, PER_ROW, R2, REGRESSION_METRICS, resolution
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Floats, cross_tabulate, ratio
from forwhom.tallies.moments import Moments
from forwhom.tallies.tally import Tally
from forwhom.tasks.record import Task


def _read(table: Table, survey: Survey, config: Config) -> list[Rows]:
    truth = table[config.label or ""].numbers()
    return [
        Rows(
            ModelRecord(
                model=name,
                score=None,
                prediction=model.prediction,
                score_is=None,
                decided_by="prediction",
                threshold=None,
                classes=[],
            ),
            truth,
            prediction=table[model.prediction or ""].numbers(),
        )
        for name, model in config.audited_models.items()
    ]


def _losses(rows: Rows) -> dict[str, Floats]:
    assert rows.truth is not None and rows.prediction is not None
    error = rows.prediction - rows.truth
    return {key: formula(rows.truth, error) for key, formula in PER_ROW.items()}


def _tally(rows: Rows) -> Tally:
    """Its two outcomes are a true value of zero, which MAPE cannot divide by, and any other."""
    assert rows.truth is not None
    means = {key: Moments.of(values, rows.mass) for key, values in _losses(rows).items()}
    first = rows.truth[:1].sum()
    truth = Moments.of(rows.truth - first, rows.mass)  # shifted, so that equal values have no variance at all
    means["truth"] = replace(truth, mean=truth.mean + first)
    return Tally(cross_tabulate([rows.truth != 0], (2,), rows.mass), means=means)


def _pull_on_r2(rows: Rows, whole: Tally) -> Tally:
    """Each row's pull on log(1 − R²)."""
    assert rows.truth is not None and rows.prediction is not None
    truth = whole.means["truth"]
    influence = (rows.prediction - rows.truth) ** 2 * ratio(1, whole.means["mse"].mean, 0)
    influence -= (rows.truth - truth.mean) ** 2 * ratio(1, truth.variance, 0)
    return Tally(means={"r2_influence": Moments.of(influence, rows.mass)})


def _always_the_mean(overall: Tally, chunks: Chunks[Rows]) -> Tally:
    """Its R² is zero on any rows, so none pulls on it."""
    truth = overall.means["truth"]
    found = chunks.total(lambda rows: _tally(replace(rows, prediction=np.full(len(rows), truth.mean))))
    return found.completed(Tally(means={"r2_influence": Moments(truth.mass, 0, 0, 0)}))


def _scorecard(config: Config, model: ModelRecord, overall: Tally, rows: Chunks[Rows]) -> Scorecard:
    metrics = {
        one.key: replace(one, resolution=resolution(one, overall.means["truth"]))
        for one in REGRESSION_METRICS
    }
    return Scorecard(
        (N, *metrics.values()),
        compared=tuple(metric for key, metric in metrics.items() if key != R2.key),
        watched=(metrics[MAE.key],),
        baseline=lambda: _always_the_mean(overall, rows),
        typical_error=overall.means["mae"].mean,
    )


def _pair(first: Side, other: Side, config: Config) -> dict[str, Contrast]:
    own, theirs = _losses(first.rows), _losses(other.rows)
    return {
        one.key: OfMeans.of(
            own[one.key],
            theirs[one.key],
            first.rows.mass,
            slack=resolution(one, first.whole.tally.means["truth"]),
        )
        for one in (MAE, MSE, MAPE)
        if not first.whole.estimates[one.key].undefined
    }


REGRESSION = Task(
    name="regression",
    read=_read,
    tally=_tally,
    scorecard=_scorecard,
    analyses=(performance, gaps, folds),
    advice=(baseline, compounding),
    has_classes=False,
    revisit=_pull_on_r2,
    row_analyses=(residuals,),
    pair=_pair,
    rules=(*regression.RULES, groups.unequal, crossings.worse_together, *comparison.RULES, *evidence.RULES),
    foreign_keys=("score", "probabilities", "positive", "positive_is", "costs", "recalibrate"),
)
