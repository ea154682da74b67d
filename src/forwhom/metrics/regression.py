"""Metrics of a predicted number. An error is the prediction minus the truth."""

import math

import numpy as np

from forwhom.metrics.record import Explained, Mean, Metric
from forwhom.tallies.mass import ratio
from forwhom.tallies.moments import Moments
from forwhom.tallies.tally import Tally

ROUNDING_OF_SIZE = 2.0**-21
"""A few steps of a 32-bit float, or the seventh digit of its text."""
ROUNDING_OF_SPREAD = 1e-5


def _zero_truths(tally: Tally) -> list[str | None]:
    zeros = np.rint(tally.outcomes.cases[:, 0]).astype(int).tolist()
    return [
        f"{count:,} true {'value is' if count == 1 else 'values are'} zero" if count else None
        for count in zeros
    ]


MAE = Mean(
    key="mae",
    label="Mean absolute error",
    definition="How far off a prediction is on average, in the units of the outcome (MAE).",
    needs=("regression",),
    per_row=lambda rows: np.abs(rows.error),
    tail="mae",
    is_watched=True,
    is_paired=True,
)
RMSE = Mean(
    key="rmse",
    label="RMSE",
    definition="The root of the mean squared error, in the units of the outcome.",
    needs=("regression",),
    per_row=lambda rows: rows.error**2,
    root_of="mse",
    tail="mse",
)
MSE = Mean(
    key="mse",
    label="Mean squared error",
    definition="The mean of the squared errors (MSE). Large errors count for far more than small ones.",
    needs=("regression",),
    per_row=RMSE.per_row,
    tail="mse",
    retells="rmse",
    prominence="detail",
    is_paired=True,
)
MAPE = Mean(
    key="mape",
    label="MAPE",
    definition="The mean absolute error as a share of the true value. Small true values inflate it.",
    needs=("regression",),
    per_row=lambda rows: np.abs(ratio(rows.error, np.asarray(rows.truth), empty=0)).clip(max=1e60),
    tail="mape",
    obstacle=_zero_truths,
    in_percent=True,
    is_paired=True,
)
MEAN_ERROR = Mean(
    key="mean_error",
    label="Mean error",
    definition="The prediction minus the truth, on average. Above zero, the model predicts too much.",
    needs=("regression",),
    better="zero",
    scale="signed",
    lowest=-math.inf,
    per_row=lambda rows: rows.error,
    tail="mae",
)
R2 = Explained(
    key="r2",
    label="R²",
    definition="1 minus the squared error over that of predicting the mean. Below 0, the mean does better.",
    needs=("regression",),
    loss=MSE,
    undefined_when="all true values are the same",
    is_compared=False,
)


def resolution(metric: Metric, truth: Moments) -> float:
    """What rounding the outcomes would give. It must also be tiny beside their spread, or else it matters."""
    spread = math.sqrt(truth.variance[0])
    error = min(ROUNDING_OF_SIZE * math.hypot(truth.mean[0], spread), ROUNDING_OF_SPREAD * spread or math.inf)
    return {MSE.key: error**2, MAPE.key: ROUNDING_OF_SIZE, R2.key: 0.0}.get(metric.key, error)
