"""Asks a fitted scikit-learn estimator for its output, as the settings that would name it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from forwhom.config.fields import Text
from forwhom.dataset.classes import Classes, two_classes
from forwhom.errors import AuditError, quoted
from forwhom.sources.given import Named, is_frame
from forwhom.text import folded_value

OUTPUT_KEYS = ("score", "score_is", "prediction", "probabilities", "classes", "selected", "models", "fit")
_as_text = TypeAdapter(Text).validate_python


def with_outputs(settings: Mapping[str, Any], features: Any) -> dict[str, Any]:
    """`model` is one estimator, and any of `models` may be one."""
    found = {key: value for key, value in settings.items() if key != "model"}
    if (model := settings.get("model")) is not None:
        for key in (key for key in OUTPUT_KEYS if settings.get(key) is not None):
            raise AuditError(f"`model` gives the output, so it cannot go with `{key}`. Keep one of them.")
        return _with_task(found | _output(model, _name_of(model), features, settings), model)
    if isinstance(found.get("models"), Mapping):
        estimators = {name: one for name, one in found["models"].items() if hasattr(one, "predict")}
        for name, one in estimators.items():
            found["models"] = {**found["models"], name: _output(one, str(name), features, settings)}
            found = _with_task(found, one)
    return found


def _name_of(model: Any) -> str:
    """A pipeline or a search goes by the estimator inside it."""
    if hasattr(model, "steps"):
        return _name_of(model.steps[-1][1])
    return _name_of(model.best_estimator_) if hasattr(model, "best_estimator_") else type(model).__name__


def _with_task(settings: dict[str, Any], model: Any) -> dict[str, Any]:
    classes = getattr(model, "classes_", None)
    task = "regression" if classes is None else "multiclass" if len(classes) > 2 else None
    return settings | {"task": settings.get("task") or task}


def _output(model: Any, name: str, features: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    if not hasattr(model, "predict"):
        raise AuditError(
            f"`model` is a {type(model).__name__}, which has no `predict`. Pass a fitted estimator."
        )
    if features is None:
        raise AuditError("An estimator needs its features: `forwhom.audit(X, label=y, model=fitted)`.")
    if hasattr(model, "feature_names_in_") and is_frame(features):  # the frame may hold the groups too
        own = list(model.feature_names_in_)
        if set(own) <= set(map(str, getattr(features, "columns", ()))):
            features = features[own]

    def ask(method: str) -> Any:
        try:
            return np.asarray(getattr(model, method)(features))
        except (ValueError, TypeError, KeyError) as error:
            raise AuditError(f"{quoted(name)} could not `{method}`: {error}") from error

    decided = ask("predict")
    if decided.size != len(decided):
        raise AuditError(f"{quoted(name)} predicts several things for each case. Pass one as `prediction`.")
    decided = decided.reshape(-1)
    if not hasattr(model, "classes_"):
        if hasattr(model, "predict_proba") or hasattr(model, "fit_predict"):
            raise AuditError(
                f"{quoted(name)} names no classes. Pass its output as `prediction` or `probabilities`."
            )
        return {"prediction": Named(name, decided)}
    classes = np.asarray(model.classes_)
    # A threshold of the caller's own replaces the estimator's decisions.
    decisions = (
        {} if settings.get("threshold") is not None else {"prediction": Named(f"{name} decision", decided)}
    )
    if hasattr(model, "predict_proba"):
        matrix = ask("predict_proba")
        is_tied = len(classes) == 2 and (matrix == 0.5).any()
        follows = not is_tied and np.array_equal(classes[matrix.argmax(1)], decided)
        return {"probabilities": Named(name, matrix), "classes": classes.tolist()} | (
            {} if follows else decisions
        )
    if hasattr(model, "decision_function") and len(classes) == 2:
        sign = 1 if _second_is_positive(classes.tolist(), settings.get("positive")) else -1
        return {"score": Named(name, sign * ask("decision_function")), "score_is": "rank"} | decisions
    return {"prediction": Named(name, decided)}


def _second_is_positive(classes: list[Any], positive: Any) -> bool:
    spellings = {folded_value(name): name for name in map(_as_text, classes)}
    own = Classes("classes_", "The estimator's `classes_`", spellings)
    code_of, _ = two_classes([own], None if positive is None else _as_text(positive))
    return bool(code_of[[*spellings][1]])
