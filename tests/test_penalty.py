"""The penalty of a logistic regression, on every version of scikit-learn."""

import numpy as np
import pytest
from helpers import calibrated
from scipy.optimize import minimize
from scipy.special import expit, logit

import forwhom
from forwhom.fitting.estimators import predictions

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("c", [1e-12, 0.001, 0.1, 1, 100, 1e12])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_c_multiplies_the_summed_loss(c, is_weighted):
    frame = calibrated(200)
    x, y = logit(frame.p.to_numpy()), frame.y.to_numpy()
    weight = np.resize([0, 0.5, 2.5], 200) if is_weighted else np.ones(200)

    def objective(line):  # from scikit-learn's user guide, with the slope in units of √C where C is small
        slope = line[0] * min(c, 1) ** 0.5
        z = slope * x + line[1]
        return weight @ (np.logaddexp(0, z) - y * z) + slope**2 / (2 * c)

    slope, intercept = minimize(objective, [0, 0], method="Nelder-Mead", tol=1e-10).x
    found = predictions("logistic", {"C": c}, x[:, None], y, weight, classes=2)
    assert found[:, 1] == pytest.approx(expit(slope * min(c, 1) ** 0.5 * x + intercept), abs=1e-4)


def test_a_grid_of_c_and_recalibration_give_no_warning():
    fit = {"features": ["p"], "estimator": "logistic", "grid": {"C": [0.1, 1, 10]}}
    audit = forwhom.audit(calibrated(600), label="y", fit=fit, recalibrate=True)
    assert len(audit.table("fit_candidates")) == 3
    assert "platt" in set(audit.table("recalibration").method)
