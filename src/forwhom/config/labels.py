"""What several labels a row cannot go with."""

from typing import TYPE_CHECKING

from forwhom.config.fields import KeyProblem
from forwhom.errors import listed, quoted
from forwhom.text import folded

if TYPE_CHECKING:
    from forwhom.config.schema import Config

MOST_LABELS = 200
_REPLACED = "`labels` names each outcome and its score. Remove one of the two"
_OF_ONE_LABEL = "it applies to one outcome. To use it, audit one label with `label` and `score`"
_REFUSED = {
    **dict.fromkeys(("label", "score", "prediction", "probabilities", "selected", "task"), _REPLACED),
    **dict.fromkeys(("positive", "costs", "recalibrate", "fit", "discover", "top_k"), _OF_ONE_LABEL),
}


def check_labels(config: "Config") -> None:
    given = [own.labels for own in (config, *config.models.values()) if own.labels]
    if not given:
        return
    for own in (config, *config.models.values()):
        for key, why in _REFUSED.items():
            value = getattr(own, key, None)
            if value and getattr(value, "wanted", True):
                raise KeyProblem(
                    key if own is config else "models", why if own is config else f"`{key}`: {why}"
                )
        if own.budget:
            raise KeyProblem("threshold", f"a budget is no threshold for several labels: {_OF_ONE_LABEL}")
        if own.score_is in ("rank", "confidence"):
            raise KeyProblem("score_is", "with `labels`, each score is a `probability` or a `logit`")
    if any(one.function for one in config.metrics):
        raise KeyProblem("metrics", f"a function cannot judge several labels: {_OF_ONE_LABEL}")
    for labels in given:
        if labels.keys() != given[0].keys():
            raise KeyProblem("models", f"every model's `labels` must name the outcomes {listed(given[0])}")
        columns = [*labels, *labels.values()]
        for column in columns:
            if list(map(folded, columns)).count(folded(column)) > 1:
                raise KeyProblem(
                    "labels", f"{quoted(column)} is named twice. Give each outcome a score of its own"
                )
            for key, others in (("groups", config.group_columns), ("adjust_for", config.adjust_for)):
                if folded(column) in map(folded, others):
                    raise KeyProblem(key, f"{quoted(column)} is also under `labels`, and cannot be both")
