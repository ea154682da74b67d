"""A model that predicts a number."""

from dataclasses import replace

import numpy as np

from forwhom.analyses.confounding import compounding
from forwhom.analyses.folds import folds
from forwhom.analyses.gaps import gaps
from forwhom.analyses.performance import baseline, performance
from forwhom.analyses.residuals import residuals
from forwhom.analyses.study import Scorecard
from forwhom.config.schema import Config
from forwhom.data.dataset import Rows
from forwhom.data.table import Table
from forwhom.findings import comparison, evidence, groups, regression
from forwhom.inference import paired
from forwhom.metrics.confusion import N
from forwhom.metrics.regression import MAE, PER_ROW, R2, REGRESSION_METRICS
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Floats, cross_tabulate, ratio
from forwhom.tallies.moments import Moments
from forwhom.tallies.tally import Tally
from forwhom.tasks.record import Task


def _read(table: Table, config: Config) -> list[Rows]:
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
    losses = _losses(rows)
    means = {key: Moments.of(values, rows.mass) for key, values in losses.items()}
    truth = Moments.of(
        rows.truth - rows.truth[0], rows.mass
    )  # shifted, so that equal values have no variance at all
    # Each row's pull on log(1 − R²).
    influence = losses["mse"] * ratio(1, means["mse"].mean, 0)
    influence -= (rows.truth - rows.truth[0] - truth.mean) ** 2 * ratio(1, truth.variance, 0)
    means |= {
        "truth": replace(truth, mean=truth.mean + rows.truth[0]),
        "r2_influence": Moments.of(influence, rows.mass),
    }
    return Tally(cross_tabulate([rows.truth != 0], (2,), rows.mass), means=means)


def _scorecard(config: Config, rows: Rows, overall: Tally) -> Scorecard:
    return Scorecard(
        (N, *REGRESSION_METRICS),
        compared=tuple(metric for metric in REGRESSION_METRICS if metric is not R2),
        watched=(MAE,),
        baseline=_tally(replace(rows, prediction=np.full(len(rows), overall.means["truth"].mean))),
        typical_error=overall.means["mae"].mean,
    )


def _pair(first: Rows, other: Rows, config: Config) -> dict[str, paired.Paired | None]:
    own, theirs = _losses(first), _losses(other)
    keys = ["mae", "mse", *(["mape"] if np.all(first.truth) else [])]
    return {key: paired.of_means(own[key], theirs[key], first.mass, config.confidence) for key in keys}


REGRESSION = Task(
    name="regression",
    read=_read,
    tally=_tally,
    scorecard=_scorecard,
    analyses=(performance, gaps, folds),
    advice=(baseline, compounding),
    row_analyses=(residuals,),
    pair=_pair,
    rules=(*regression.RULES, groups.unequal, groups.worse_together, *comparison.RULES, *evidence.RULES),
    foreign_keys=("score", "probabilities", "positive", "positive_is", "costs", "recalibrate"),
)
