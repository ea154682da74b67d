"""An earlier audit beside this one: whether they can be compared, and the difference in one figure."""

from typing import Any, NamedTuple

from forwhom.errors import AuditError, listed
from forwhom.inference.intervals import Interval
from forwhom.results.index import Index, Record
from forwhom.results.review import Pairing
from forwhom.review.figures import unpaired
from forwhom.text import folded_value

DEFINED_BY = {"cost": "costs", "impact_ratio": "positive_is", "scoring_impact_ratio": "positive_is"}
"""Metrics that mean something else once a setting changes."""
SAME_WITHIN = 1e-9
"""Relative. The same model, fitted or summed on another machine, differs in its last digits."""


class Difference(NamedTuple):
    """Now minus then."""

    interval: Interval
    pairing: Pairing
    p_value: float


class Baseline:
    def __init__(self, now: Index, then: Index) -> None:
        self.now, self.then = now, then
        self.metrics = {
            key
            for key in now.definitions.keys() & then.definitions.keys()
            if now.config.get(DEFINED_BY.get(key, "")) == then.config.get(DEFINED_BY.get(key, ""))
        }
        self._refuse_if_unlike()
        twins = [
            model["model"] for model in now.results["models"] if self._has_the_same_figures(model["model"])
        ]
        is_same_file = now.results["data"]["sha256"] == then.results["data"]["sha256"]
        self._is_rerun = is_same_file and (now.model["model"] in twins or self._cuts_the_same_scores())
        self._paired = {
            record["metric"]: record
            for record in now.table("comparisons")
            if record["model"] in twins
            and not (record.get("group") or record.get("class") or record.get("fold"))
        }

    def earlier(self, record: Record) -> Record | None:
        """The baseline's record of the same figure, if it has a value."""
        if record["metric"] not in self.metrics:
            return None
        return self.then.defined(record["metric"], record["group"], of_class=record.get("class"))

    def difference(self, record: Record, earlier: Record) -> Difference:
        if self._is_rerun and _agree(record, earlier):
            return Difference(Interval(0.0, 0.0, 0.0), "identical", 1.0)
        paired = None if record["group"] or record.get("class") else self._paired.get(record["metric"])
        if paired and paired["low"] is not None and paired["high"] is not None:
            return Difference(
                Interval(-paired["difference"], -paired["high"], -paired["low"]), "paired", paired["p_value"]
            )
        found = unpaired(self.now, [record], self.then, [earlier])
        return Difference(
            Interval(*(float(one[0]) for one in found.difference)), "independent", float(found.p_value[0])
        )

    def _has_the_same_figures(self, model: str) -> bool:
        """Whether this model of the present audit is the baseline's, on the same rows."""
        records = [one for one in self.then.of("metrics") if one["metric"] in self.metrics]
        return all(_agree(self.now.metric(one["metric"], model=model), one) for one in records)

    def _cuts_the_same_scores(self) -> bool:
        """A threshold turns decisions one way only, so a figure that stays put rests on the same ones."""
        sides, auc = (self.now.model, self.then.model), self.then.defined("auc")
        is_same_score = len({(model["score"], model["decided_by"]) for model in sides}) == 1
        is_cut = self.now.model["decided_by"] == "threshold"
        return is_same_score and is_cut and auc is not None and _agree(self.now.metric("auc"), auc)

    def _refuse_if_unlike(self) -> None:
        now, then = self.now, self.then
        if now.results["task"] != then.results["task"]:
            raise _unlike("`task`", [then.results["task"]], [now.results["task"]])
        if _classes(now) != _classes(then):
            what = "classes (the positive one last)" if len(now.model["classes"]) == 2 else "classes"
            raise _unlike(what, then.model["classes"], now.model["classes"])
        if now.config["confidence"] != then.config["confidence"]:
            raise _unlike("`confidence`", [then.config["confidence"]], [now.config["confidence"]])
        if not self.metrics - {"n", "base_rate", "scored"}:
            raise _unlike("metrics", list(then.definitions), list(now.definitions))


def _classes(index: Index) -> list[str]:
    names = [folded_value(name) for name in index.model["classes"]]
    return sorted(names) if index.results["task"] == "multiclass" else names


def _agree(record: Record | None, other: Record) -> bool:
    if record is None or record["n"] != other["n"]:
        return False
    if record["value"] is None or other["value"] is None:
        return record["value"] is other["value"]
    return bool(abs(record["value"] - other["value"]) <= SAME_WITHIN * abs(other["value"]))


def _unlike(what: str, then: list[Any], now: list[Any]) -> AuditError:
    return AuditError(
        f"The baseline cannot be compared: it has {what} {listed(then)}, and this audit has {listed(now)}. "
        "Write the baseline again with the same settings, or give another to --baseline."
    )
