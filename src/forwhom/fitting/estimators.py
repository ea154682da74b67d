"""The scikit-learn estimator behind each name."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble, linear_model, tree

from forwhom.config.fit import PARAMETERS, Candidate, Estimator
from forwhom.tallies.mass import Floats

SEED = 0
LEAST_ALPHA_PER_CASE = 1e-10  # indicators sum to a constant, so with no penalty there is no one solution


def predictions(
    estimator: Estimator, candidate: Candidate, x: Floats, truth: NDArray[Any], weight: Floats, classes: int
) -> Floats:
    """Fits on the rows that have weight, and predicts all: [rows, classes], or [rows, 1] for numbers."""
    trains = weight > 0
    model = _unfitted(estimator, candidate, bool(classes), float(weight.sum()))
    known = x[trains], truth[trains]
    # `C` multiplies the loss, as a weight does. The keyword is deprecated from scikit-learn 1.10.
    weight = weight * (candidate.get("C") or 1)
    # Boosting is slower with weights, even equal ones.
    weights = None if (weight[trains] == 1).all() else weight[trains]
    if not classes:
        return np.asarray(model.fit(*known, sample_weight=weights).predict(x))[:, None]
    found, seen = np.zeros((len(x), classes)), np.unique(truth[trains])
    found[:, seen] = model.fit(*known, sample_weight=weights).predict_proba(x) if len(seen) > 1 else 1
    return found.clip(0, 1)


def _unfitted(estimator: Estimator, candidate: Candidate, classifies: bool, cases: float) -> Any:
    settings: dict[str, Any] = {
        name: int(value) if value is not None and PARAMETERS[name].is_whole else value
        for name, value in candidate.items()
        if name not in ("degree", "C")
    }
    if estimator == "logistic":
        return linear_model.LogisticRegression(max_iter=1000, tol=1e-6)
    if estimator == "ridge":
        return linear_model.Ridge(alpha=max(settings.get("alpha", 1.0), LEAST_ALPHA_PER_CASE * cases))
    if estimator == "boosting":
        settings["early_stopping"] = False  # it would hold rows out, and only above 10,000 of them
    for_numbers, for_classes = {
        "tree": (tree.DecisionTreeRegressor, tree.DecisionTreeClassifier),
        "forest": (ensemble.RandomForestRegressor, ensemble.RandomForestClassifier),
        "boosting": (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier),
    }[estimator]
    return (for_classes if classifies else for_numbers)(random_state=SEED, **settings)
