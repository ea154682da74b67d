"""Findings that one group fares worse than another."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from forwhom.findings.pairs import (
    SPARED_ERROR,
    confirmed,
    is_to_the_reference,
    one_sided,
    pair_facts,
    sure_width,
    worse_and_better,
    worst_first,
)
from forwhom.findings.record import about, finding, gravity, story_of
from forwhom.inference.intervals import Interval, of_difference
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding, Severity

KINDS = {
    "fpr": "unequal_false_positives",
    "fnr": "unequal_recall",
    "precision": "unequal_precision",
    "npv": "unequal_precision",
    "selection_rate": "unequal_selection",
    "scoring_rate": "unequal_selection",
    "auc": "unequal_ranking",
    "bpsn_auc": "scores_shifted",
    "bnsp_auc": "scores_shifted",
    "calibration_bias": "unequal_bias",
    "mean_error": "unequal_bias",
}
OTHER_KIND = "unequal_error"
OTHER_ERROR = {"fpr": "fnr", "fnr": "fpr"}
MAIN_FIGURES = (
    "selection_rate",
    "scoring_rate",
    "auc",
    "bpsn_auc",
    "bnsp_auc",
    "accuracy",
    "mae",
    "mean_error",
)
"""A gap in one of these is grave in an audit that has no error rates."""
CLOSE_AUC = 0.025
MATCHES_WITHIN = 0.25
"""The share of a gap in selection by which the gap in outcomes may differ from it, and still match."""
WIDE_RANGE = 0.2
"""The MAPE of always predicting the mean, from which the outcomes span a wide range."""


def gaps_in(index: Index, columns: list[str], metric: str) -> list[Record]:
    return [gap for gap in confirmed(index, columns) if gap["metric"] == metric]


def severity_of(index: Index, metric: str) -> Severity:
    if metric in OTHER_ERROR:
        return "medium" if SPARED_ERROR.get(index.config["positive_is"]) == metric else "high"
    if metric == "accuracy" and index.metric("cost"):
        return "low"
    if metric == "scoring_rate" and index.model["decided_by"]:
        return "medium"
    return "high" if metric in MAIN_FIGURES and not index.metric("fpr") else "medium"


def unequal(index: Index) -> Iterator[Finding]:
    """A finding for each grouping and metric with a gap. Only the first that AUC would hide says so."""
    is_said = False
    for grouping in index.table("groupings"):
        for found in sorted(_in_grouping(index, grouping["columns"]), key=gravity):
            yield found | {"same_auc": None if is_said else found.get("same_auc")}
            is_said = is_said or bool(found.get("same_auc"))


def _in_grouping(index: Index, columns: list[str]) -> list[Finding]:
    by_metric = defaultdict(list)
    for gap in confirmed(index, columns):
        if gap["metric"] not in index.retold_gaps:
            by_metric[gap["metric"]].append(gap)
    found = {metric: _of_metric(index, worst_first(index, gaps)) for metric, gaps in by_metric.items()}
    of_parents = (gap for column in columns for gap in confirmed(index, [column]))
    if len(columns) > 1 and any(index.is_named(gap["group"]) for gap in of_parents):
        # An intersection inherits its parents' gaps. What it adds to them is `worse_together`.
        return [one | {"severity": "low", "story": None} for one in found.values()]
    errors = [found[key] for key in OTHER_ERROR if key in found and found[key]["story"]]
    if index.config["positive_is"] is None and len(errors) == 2:
        # Either error may be the harm, so whoever bears most of each is told.
        first, second = sorted(errors, key=lambda one: (0, 0) if one["mirror"] else (1, -one["reach"]))
        first["reach"], second["reach"] = sorted((first["reach"], second["reach"]), reverse=True)
        if second["worse"]["group"] not in (
            side["worse"]["group"] for side in (first, first["mirror"] or first)
        ):
            second["story"] = f"other error by {columns}"
    return list(found.values())


def _of_metric(index: Index, gaps: list[Record]) -> Finding:
    gap, facts = gaps[0], pair_facts(index, gaps)
    metric, columns = gap["metric"], facts["columns"]
    kind, severity = KINDS.get(metric, OTHER_KIND), severity_of(index, metric)
    if metric in OTHER_ERROR:
        facts["same_auc"], facts["mirror"] = same_auc(index, gap), _mirror(index, gap)
    elif kind == "unequal_selection":
        key = (
            "scoring_impact_ratio"
            if metric == "scoring_rate" and index.model["decided_by"]
            else "impact_ratio"
        )
        facts["impact_ratio"] = index.defined(key, facts["worse"]["group"])
        facts["most_favoured"] = facts["impact_ratio"] and facts["impact_ratio"]["against"]
        facts["outcomes"] = _outcomes(index, facts)
        severity = "low" if facts["outcomes"] and facts["outcomes"]["account_for_it"] else severity
    elif kind == "scores_shifted":
        facts["own_auc"] = same_auc(index, gap)
    elif metric == "calibration_bias":
        facts["over_expected"] = _over_expected(index, facts)
    elif metric in ("mae", "rmse"):
        facts["relative"] = _in_relative_terms(index, facts)
    # A figure that the config asks for gets a story of its own, except net benefit, which follows base rates.
    is_apart = kind == OTHER_KIND and index.is_asked_for(metric) and metric != "net_benefit"
    story = f"{metric} by {columns}" if is_apart else story_of(columns)
    found = finding(kind, severity, "groups", story, sure_width(index, gap), **facts)
    return about(index, gap["group"], found)


def same_auc(index: Index, gap: Record) -> dict[str, Any] | None:
    """The AUC of the gap's two groups, if it is much the same."""
    ranking = index.gap("auc", gap["group"], of_class=gap.get("class"))
    if not ranking or ranking["verdict"] in (None, "gap") or not is_to_the_reference(index, gap):
        return None
    if ranking["verdict"] != "similar" and abs(ranking["difference"]) > CLOSE_AUC:
        return None
    worse, better = (
        index.metric("auc", side["group"], of_class=gap.get("class")) for side in worse_and_better(index, gap)
    )
    return {"worse": worse, "better": better, "verdict": ranking["verdict"]}


def _between(index: Index, metric: str, first: Record, second: Record) -> Record | None:
    """The test of the two groups that these figures are of, if there was one."""
    groups = first["group"], second["group"]
    found = (gap for table in ("gaps", "widest_gaps") for one in groups for gap in index.of(table, one))
    return next((gap for gap in found if gap["metric"] == metric and gap["reference"] in groups), None)


def _mirror(index: Index, gap: Record) -> dict[str, Any] | None:
    """The other error, if it falls on the other group and the config does not say which of the two harms."""
    worse, better = worse_and_better(index, gap)
    other = _between(index, OTHER_ERROR[gap["metric"]], worse, better)
    if index.config["positive_is"] or not other or other["verdict"] != "gap":
        return None
    facts = one_sided(index, other)
    return facts if facts["worse"]["group"] == better["group"] else None


def _log_ratio(first: Record, second: Record) -> float:
    return abs(math.log(max(first["value"], 1e-9) / max(second["value"], 1e-9)))


def _outcomes(index: Index, facts: dict[str, Any]) -> dict[str, Any] | None:
    """The two groups' base rates, if they surely differ the way that their selection rates do."""
    worse, better = (index.defined("base_rate", facts[side]["group"]) for side in ("worse", "better"))
    if not (worse and better):
        return None
    outcomes = of_difference(*(Interval(one["value"], one["low"], one["high"]) for one in (worse, better)))
    selected, tolerance = facts["gap"]["difference"], index.config["tolerance"]
    if min(outcomes.low * selected, outcomes.high * selected) <= 0:
        return None
    # A threshold widens a gap in points where the outcome is rare, and in ratio where it is common.
    # So a match on either scale counts.
    scales = (
        (abs(outcomes.value), abs(selected), tolerance["difference"]),
        (
            _log_ratio(worse, better),
            _log_ratio(facts["worse"], facts["better"]),
            -math.log(tolerance["ratio"]),
        ),
    )
    is_alike = any(abs(own - other) <= min(most, MATCHES_WITHIN * other) for own, other, most in scales)
    width = "narrower" if abs(outcomes.value) < abs(selected) else "wider"
    return {
        "worse": worse,
        "better": better,
        "width": "alike" if is_alike else width,
        "account_for_it": any(own >= other / 2 for own, other, _ in scales),
    }


def _over_expected(index: Index, facts: dict[str, Any]) -> dict[str, Any] | None:
    """Observed over expected, where the gap is too few points to matter and that ratio is what differs."""
    worse, better = (index.defined("oe_ratio", facts[side]["group"]) for side in ("worse", "better"))
    tolerance = index.config["tolerance"]
    if not (worse and better) or abs(facts["gap"]["difference"]) > tolerance["difference"]:
        return None
    return (
        {"worse": worse, "better": better}
        if _log_ratio(worse, better) > -math.log(tolerance["ratio"])
        else None
    )


def _in_relative_terms(index: Index, facts: dict[str, Any]) -> dict[str, Any] | None:
    worse, better = (index.defined("mape", facts[side]["group"]) for side in ("worse", "better"))
    if not (worse and better) or (index.baseline("mape") or 0) < WIDE_RANGE:
        return None
    gap = _between(index, "mape", worse, better)
    verdict = gap["verdict"] if gap else "unclear"
    if verdict == "gap":
        verdict = "holds" if worse["value"] > better["value"] else "reverses"
    by_percent = worst_first(index, gaps_in(index, facts["columns"], "mape"))
    worst = (
        worse_and_better(index, by_percent[0])[0]
        if by_percent and index.is_named(by_percent[0]["group"])
        else None
    )
    return {"worse": worse, "better": better, "verdict": verdict, "worst": worst}
