"""Metrics of a predicted number. An error is the prediction minus the truth."""

import math
from collections.abc import Callable

import numpy as np

from forwhom.metrics.record import Explained, Mean, Metric
from forwhom.tallies.mass import Floats, ratio
from forwhom.tallies.moments import Moments
from forwhom.tallies.tally import Tally

ROUNDING_OF_SIZE = 2.0**-21
"""A few steps of a 32-bit float, or the seventh digit of its text."""
ROUNDING_OF_SPREAD = 1e-5
PER_ROW: dict[str, Callable[[Floats, Floats], Floats]] = {
    "mse": lambda truth, error: error * error,
    "mae": lambda truth, error: np.abs(error),
    "mape": lambda truth, error: np.abs(ratio(error, truth, empty=0)).clip(max=1e60),
    "mean_error": lambda truth, error: error,
}


def _zero_truths(tally: Tally) -> str | None:
    zeros = round(tally.outcomes.cases[0])
    return f"{zeros:,} true {'value is' if zeros == 1 else 'values are'} zero" if zeros else None


MSE = Mean(
    key="mse",
    label="Mean squared error",
    definition="The mean of the squared errors (MSE). Large errors count for far more than small ones.",
    reads=lambda tally: tally.means["mse"],
    tail=lambda tally: tally.means["mse"],
    same_test_as="rmse",
)
RMSE = Mean(
    key="rmse",
    label="RMSE",
    definition="The root of the mean squared error, in the units of the outcome.",
    reads=MSE.reads,
    tail=MSE.reads,
    is_rooted=True,
)
MAE = Mean(
    key="mae",
    label="Mean absolute error",
    definition="How far off a prediction is on average, in the units of the outcome (MAE).",
    reads=lambda tally: tally.means["mae"],
    tail=lambda tally: tally.means["mae"],
)
MAPE = Mean(
    key="mape",
    label="MAPE",
    definition="The mean absolute error as a share of the true value. Small true values inflate it.",
    reads=lambda tally: tally.means["mape"],
    tail=lambda tally: tally.means["mape"],
    obstacle=_zero_truths,
)
MEAN_ERROR = Mean(
    key="mean_error",
    label="Mean error",
    definition="The prediction minus the truth, on average. Above zero, the model predicts too much.",
    better="zero",
    scale="signed",
    lowest=-math.inf,
    reads=lambda tally: tally.means["mean_error"],
    tail=MAE.reads,
)
R2 = Explained(
    key="r2",
    label="R²",
    definition="1 minus the squared error over that of predicting the mean. Below 0, the mean does better.",
    formula=lambda tally: 1 - float(ratio(tally.means["mse"].mean, tally.means["truth"].variance)),
    reads=lambda tally: tally.means["r2_influence"],
    undefined_when="all true values are the same",
)
REGRESSION_METRICS = (MAE, RMSE, MSE, MAPE, MEAN_ERROR, R2)


def resolution(metric: Metric, truth: Moments) -> float:
    """What rounding the outcomes would give. It must also be tiny beside their spread, or else it matters."""
    spread = math.sqrt(truth.variance)
    error = min(ROUNDING_OF_SIZE * math.hypot(truth.mean, spread), ROUNDING_OF_SPREAD * spread or math.inf)
    return {MSE.key: error**2, MAPE.key: ROUNDING_OF_SIZE, R2.key: 0.0}.get(metric.key, error)
