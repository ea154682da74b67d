"""Findings that the columns are not what the config takes them for, or leave nothing to judge."""

from collections.abc import Iterable, Iterator

from forwhom.findings.evidence import cases_lost
from forwhom.findings.overall import HARDLY_ANY
from forwhom.findings.record import FIRST, finding, story_of
from forwhom.results.index import Index
from forwhom.results.records import Finding, Severity

FEWEST_TO_SUSPECT = 20
AGREES_POORLY = 0.75
AGREES_WELL = 0.9
FEW_OUTSIDE = 0.02
MANY_UNLABELLED = 0.1
MAKES_MOOT = {
    "outcome_is_decision": (
        "no_gap_found",
        "beats_baseline",
        "accuracy_misleads",
        "labels_overall",
        "underfitting",
    ),
    "score_gives_outcome": ("underfitting",),
    "outcomes_of_the_selected": (
        *("no_gap_found", "one_decision", "misplaced_threshold"),
        *("no_better_than_baseline", "accuracy_misleads", "saves_nothing"),
    ),
    **dict.fromkeys(("one_decision", "one_score", "same_labels"), ("no_gap_found",)),
}


def outcome_is_decision(index: Index) -> Iterator[Finding]:
    accuracy, error = index.defined("accuracy") or index.defined("subset_accuracy"), index.defined("mae")
    is_perfect = accuracy["value"] == 1 if accuracy else error is not None and error["value"] == 0
    if is_perfect and index.size() >= FEWEST_TO_SUSPECT and not _is_constant(index, "base_rate"):
        yield finding("outcome_is_decision", "high", "performance", "performance", FIRST, cases=index.size())


def score_gives_outcome(index: Index) -> Iterator[Finding]:
    auc, base_rate = index.defined("auc"), index.defined("base_rate")
    if auc and base_rate and auc["value"] == 1 and not any(outcome_is_decision(index)):
        rarer = min(base_rate["value"], 1 - base_rate["value"]) * index.size()
        if rarer >= FEWEST_TO_SUSPECT:
            yield finding("score_gives_outcome", "high", "performance", "leak", FIRST, cases=index.size())


def outcomes_of_the_selected(index: Index) -> Iterator[Finding]:
    """Selective labels: only a loan that was granted can be repaid."""
    selected, lost = index.defined("selection_rate"), cases_lost(index)
    share = lost.get("missing_label", 0) / (sum(lost.values()) + index.size())
    # The model may simply select nearly everyone, but then it still turns down more of the negative cases.
    rates = (one["value"] for one in (selected, index.defined("fpr")) if one)
    if selected and share >= MANY_UNLABELLED and min(rates) > 1 - HARDLY_ANY:
        facts = {"share": share, "selection_rate": selected}
        yield finding("outcomes_of_the_selected", "high", "performance", "decisions", FIRST, **facts)


def decisions_contradict_score(index: Index) -> Iterator[Finding]:
    for record in index.of("agreement"):
        if record["value"] < AGREES_WELL:
            severity: Severity = "high" if record["value"] < AGREES_POORLY else "medium"
            yield finding(
                "decisions_contradict_score",
                severity,
                "performance",
                "agreement",
                FIRST,
                share=record["value"],
            )


def nearly_probabilities(index: Index) -> Iterator[Finding]:
    outside, rows = index.model.get("outside", 0), index.results["data"]["rows_used"]
    if 0 < outside <= FEW_OUTSIDE * rows:
        yield finding("nearly_probabilities", "high", "performance", "kind of score", FIRST, rows=outside)


def one_decision(index: Index) -> Iterator[Finding]:
    if index.results["task"] == "multilabel" and _is_constant(index, "selection_rate"):
        yield finding("same_labels", "high", "performance", "decisions", FIRST - 1)
    elif _is_constant(index, "selection_rate"):
        of_class = next((name for name in _classes(index) if _value(index, "selection_rate", name)), None)
        is_everyone = bool(_value(index, "selection_rate", of_class))
        yield finding(
            "one_decision", "high", "performance", "decisions", FIRST - 1, to=of_class, everyone=is_everyone
        )
    elif not index.model["decided_by"] and _value(index, "scoring_rate") == 0:
        yield finding("one_score", "high", "performance", "decisions", FIRST - 1)


def group_is_a_copy(index: Index) -> Iterator[Finding]:
    """Within each group, everyone has one outcome, or gets one decision."""
    for column in index.config["groups"]:
        shown = [one for one in index.groups([column]) if not one["withheld"]]
        if sum(one["n"] for one in shown) < FEWEST_TO_SUSPECT:
            continue
        for metric in ("base_rate", "selection_rate"):
            if _follows_from(index, [one["group"] for one in shown], metric):
                facts = {
                    "column": column,
                    "metric": metric,
                    "is_partial": len(shown) < len(index.groups([column])),
                }
                yield finding("group_is_a_copy", "high", "groups", story_of([column]), FIRST - 2, **facts)
                break


def nothing_to_compare(index: Index) -> Iterator[Finding]:
    tested = (one for table in ("gaps", "widest_gaps") for one in index.table(table) if one["verdict"])
    compared = {column for one in tested for column in one["group"]}
    if columns := [column for column in index.config["groups"] if column not in compared]:
        severity: Severity = "low" if compared else "medium"
        alone = [column for column in columns if len(index.groups([column])) == 1]
        yield finding(
            "nothing_to_compare", severity, "groups", "uncompared", 0, uncompared=columns, alone=alone
        )


def without_the_moot(findings: Iterable[Finding]) -> list[Finding]:
    """What follows from a doubt about the input says nothing of the model, be it a gap or the lack of one."""
    findings = list(findings)
    kinds = {one["kind"] for one in findings}
    copies = {one["column"] for one in findings if one["kind"] == "group_is_a_copy"}
    moot = {"no_gap_found"} if copies else set()
    moot = moot.union(*(MAKES_MOOT.get(kind, ()) for kind in kinds))
    if any(one.get("flatters") for one in findings):  # it is perfect because it remembers
        moot |= {"outcome_is_decision", "score_gives_outcome"}
    return [one for one in findings if one["kind"] not in moot and not copies & _columns_of(one)]


def _columns_of(found: Finding) -> set[str]:
    """The group columns that it, or a figure that it cites, is about."""
    if found["kind"] in ("group_is_a_copy", "too_few", "left_out_unevenly"):
        return set()
    cited = (fact.get("group") or {} for fact in found.values() if isinstance(fact, dict))
    within = found["inside"]["within"] if "inside" in found else None
    return {*found.get("columns", ()), *(column for group in cited for column in group), within or ""}


def _classes(index: Index) -> list[str | None]:
    """Those that have figures of their own. A binary audit's are those of the model."""
    return [*index.model["classes"]] if index.results["task"] in ("multiclass", "multilabel") else [None]


def _value(index: Index, metric: str, of_class: str | None = None) -> float | None:
    record = index.defined(metric, of_class=of_class)
    return record["value"] if record else None


def _is_constant(index: Index, metric: str) -> bool:
    return all(_value(index, metric, name) in (0, 1) for name in _classes(index))


def _follows_from(index: Index, groups: list[dict[str, str]], metric: str) -> bool:
    """Whether the rate is 0 or 1 in every group, and not the same in all."""
    differs = False
    for name in _classes(index):
        values = {(index.metric(metric, group, of_class=name) or {}).get("value") for group in groups}
        if not values <= {0, 1}:
            return False
        differs |= len(values) > 1
    return differs


RULES = (
    outcome_is_decision,
    score_gives_outcome,
    outcomes_of_the_selected,
    decisions_contradict_score,
    nearly_probabilities,
    one_decision,
    group_is_a_copy,
    nothing_to_compare,
)
