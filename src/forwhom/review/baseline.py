"""An earlier audit beside this one: whether they can be compared, and the difference in one figure."""

from collections.abc import Iterator, Sequence
from typing import Any

from forwhom.errors import AuditError, listed
from forwhom.results.index import OVERALL, Index, Record
from forwhom.results.records import GroupKey
from forwhom.results.review import Unpaired
from forwhom.review.differences import NONE, Difference, as_independent, by_rival, by_sums, subject
from forwhom.text import folded_value

DEFINED_BY = {
    "cost": "costs",
    "net_benefit": "threshold",
    "impact_ratio": "positive_is",
    "scoring_impact_ratio": "positive_is",
}
"""Metrics that mean something else once a setting changes."""
UNORDERED = ("multiclass", "multilabel")
"""The tasks in which the order of the classes means nothing."""
SAME_WITHIN = 1e-9
"""Relative. The same model, fitted or summed on another machine, differs in its last digits."""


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
        why_not = _why_unpaired(now, then, is_same_file)
        self._has_same_rows = why_not is None
        is_same_model = now.model["model"] in twins or self._cuts_the_same_scores()
        self._is_rerun = is_same_model and (is_same_file or self._has_same_rows)
        self._twin = next((one for one in twins if one != now.model["model"]), None)
        self._by_twin = by_rival(now, self._twin) if self._twin else {}
        is_whole_rerun = self._is_rerun and now.model["model"] in twins
        self.unpaired = None if is_whole_rerun or self._by_twin else why_not

    def earlier(self, record: Record) -> Record | None:
        """The baseline's record of the same figure, if it has a value."""
        if record["metric"] not in self.metrics:
            return None
        return self.then.defined(record["metric"], record["group"], of_class=record.get("class"))

    def differences(self, records: Sequence[Record]) -> list[Difference | None]:
        """Each by the surest way that the two audits allow. None where either has no value."""
        found: dict[int, Difference] = {}
        left = {}
        for at, record in enumerate(records):
            if record["value"] is None or not (earlier := self.earlier(record)):
                continue
            if _agree(record, earlier) and (self._is_rerun or self._is_of_the_rows_alone(record)):
                found[at] = NONE._replace(before=earlier["value"])
            elif subject(record) in self._by_twin and _agree(self._of_twin(record), earlier):
                found[at] = self._by_twin[subject(record)]
            else:
                left[at] = record, earlier
        if self._has_same_rows:
            found |= by_sums(self.now, self.then, left)
        found |= as_independent(
            self.now, self.then, {at: pair for at, pair in left.items() if at not in found}
        )
        return [found.get(at) for at in range(len(records))]

    def _of_twin(self, record: Record) -> Record | None:
        return self.now.metric(
            record["metric"], record["group"], model=self._twin, of_class=record.get("class")
        )

    def _is_of_the_rows_alone(self, record: Record) -> bool:
        return self._has_same_rows and record["metric"] in ("base_rate", "uncertainty")

    def _has_the_same_figures(self, model: str) -> bool:
        """Whether this model of the present audit is the baseline's, on the same rows."""
        if not all(_agree(*pair) for pair in self._pairs(model, OVERALL)):
            return False
        # Two models may agree overall and treat groups differently, as any two do under a budget and no label.
        pairs = (pair for one in self.then.table("groups") for pair in self._pairs(model, one["group"]))
        shown = ((own, other) for own, other in pairs if own and None not in (own["value"], other["value"]))
        return all(_agree(own, other) for own, other in shown if own["n"] == other["n"])

    def _pairs(self, model: str, group: GroupKey) -> Iterator[tuple[Record | None, Record]]:
        for earlier in self.then.of("metrics", group):
            if earlier["metric"] in self.metrics:
                yield self.now.metric(earlier["metric"], group, model=model), earlier

    def _cuts_the_same_scores(self) -> bool:
        """Whether only the threshold moved. Decisions then turn one way, so an unchanged figure has the same ones."""
        sides, auc = (self.now.model, self.then.model), self.then.defined("auc")
        is_same_score = len({(model["score"], model["decided_by"]) for model in sides}) == 1
        is_cut = self.now.model["decided_by"] == "threshold"
        return is_same_score and is_cut and auc is not None and _agree(self.now.metric("auc"), auc)

    def _refuse_if_unlike(self) -> None:
        now, then = self.now, self.then
        if now.results["task"] != then.results["task"]:
            raise _unlike("`task`", [then.results["task"]], [now.results["task"]])
        if _classes(now) != _classes(then):
            what = "classes" if now.results["task"] in UNORDERED else "classes (the positive one last)"
            raise _unlike(what, then.model["classes"], now.model["classes"])
        if now.config["confidence"] != then.config["confidence"]:
            raise _unlike("`confidence`", [then.config["confidence"]], [now.config["confidence"]])
        if not self.metrics - {"n", "base_rate", "scored"}:
            raise _unlike("metrics", list(then.definitions), list(now.definitions))


def _why_unpaired(now: Index, then: Index, is_same_file: bool) -> Unpaired | None:
    own, other = (side.results.get("row_identity") for side in (now, then))
    if own is None or other is None:
        return "older"
    if why_not := own.get("why_not") or other.get("why_not"):
        return why_not
    if own["fingerprint"] != other["fingerprint"]:
        return "other_rows" if own["column"] == other["column"] else "other_identifier"
    # Two files that are each sorted by outcome and score look alike, whoever stands in which place.
    return "sorted" if own.get("is_sorted") and other.get("is_sorted") and not is_same_file else None


def _classes(index: Index) -> list[str]:
    names = [folded_value(name) for name in index.model["classes"]]
    return sorted(names) if index.results["task"] in UNORDERED else names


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
