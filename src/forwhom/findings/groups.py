"""Findings about how groups differ."""

from collections.abc import Iterator
from typing import Any

from forwhom.findings.pairs import figures_of, leading, pair_facts, reach, reference_is_worse
from forwhom.findings.record import finding, gravity
from forwhom.results.index import RETOLD, Index, Record
from forwhom.results.records import Finding, GroupKey, Severity

KINDS = {
    "fpr": "unequal_false_positives",
    "fnr": "unequal_recall",
    "precision": "unequal_precision",
    "npv": "unequal_precision",
    "selection_rate": "unequal_selection",
    "scoring_rate": "unequal_selection",
    "auc": "unequal_ranking",
    "calibration_bias": "unequal_bias",
    "mean_error": "unequal_bias",
}
OTHER_KIND = "unequal_error"
SPARED_ERROR = {"harm": "fnr", "benefit": "fpr"}
"""The error that works in the person's favour."""
CLOSE_AUC = 0.025
VANISHED = 1 / 3


def story_of(columns: list[str]) -> str:
    return " × ".join(["groups", *columns])


def gaps_in(index: Index, columns: list[str], metric: str | None = None) -> list[Record]:
    found = index.within("gaps", columns)
    return [gap for gap in found if gap["verdict"] == "gap" and metric in (None, gap["metric"])]


def _severity(index: Index, metric: str, columns: list[str]) -> Severity:
    if len(columns) > 1 and any(gaps_in(index, [column]) for column in columns):
        return "low"  # the intersection retells its parent's story
    if metric in ("fpr", "fnr"):
        return "medium" if SPARED_ERROR.get(index.config["positive_is"]) == metric else "high"
    if metric == "scoring_rate" and index.model["decided_by"]:
        return "medium"
    is_main_figure = not index.metric("fpr") and metric in (
        "selection_rate",
        "scoring_rate",
        "auc",
        "accuracy",
        "mae",
        "mean_error",
    )
    return "high" if is_main_figure else "medium"


def _weight(index: Index, gap: Record) -> float:
    """With no harm named, a gap against a group outranks its mirror image against the reference."""
    is_mirror = index.config["positive_is"] is None and reference_is_worse(index, gap)
    return reach(index, gap) / (4 if is_mirror else 1)


def unequal(index: Index) -> Iterator[Finding]:
    """That AUC would have hidden a gap is said once, of the gravest such gap."""
    is_said = False
    for found in sorted(_unequal(index), key=gravity):
        yield found | {"same_auc": None if is_said else found.get("same_auc")}
        is_said = is_said or bool(found.get("same_auc"))


def _unequal(index: Index) -> Iterator[Finding]:
    for grouping in index.table("groupings"):
        columns = grouping["columns"]
        for metric in dict.fromkeys(gap["metric"] for gap in gaps_in(index, columns)):
            if metric in RETOLD:
                continue
            gaps = leading(index, gaps_in(index, columns, metric))
            facts = pair_facts(index, gaps)
            if metric in ("fpr", "fnr"):
                facts["same_auc"] = _same_auc(index, gaps[0])
            if KINDS.get(metric) == "unequal_selection":
                key = (
                    "scoring_impact_ratio"
                    if metric == "scoring_rate" and index.model["decided_by"]
                    else "impact_ratio"
                )
                facts["impact_ratio"] = index.defined(key, facts["worse"]["group"])
                ratios = (one for one in index.within("metrics", columns) if one["metric"] == key)
                facts["most_favoured"] = next(
                    (one["group"] for one in ratios if one["value"] == one["high"] == 1), None
                )
            severity = _severity(index, metric, columns)
            story = None if severity == "low" else story_of(columns)
            yield finding(
                KINDS.get(metric, OTHER_KIND), severity, "groups", story, _weight(index, gaps[0]), **facts
            )


def _same_auc(index: Index, gap: Record) -> dict[str, Any] | None:
    ranking = index.gap("auc", gap["group"])
    if not ranking or ranking["verdict"] in (None, "gap"):
        return None
    if ranking["verdict"] != "similar" and abs(ranking["difference"]) > CLOSE_AUC:
        return None
    worse, better = figures_of(index, ranking)[:: -1 if reference_is_worse(index, gap) else 1]
    return {"worse": worse, "better": better, "verdict": ranking["verdict"]}


def _profile(index: Index, group: GroupKey) -> dict[str, Any] | None:
    figures = {key: index.defined(key, group) for key in ("base_rate", "precision", "fpr", "fnr")}
    return {"group": group, "auc": index.defined("auc", group), **figures} if all(figures.values()) else None


def _pairs_with_error_gaps(index: Index) -> Iterator[tuple[Record, dict[str, Any], dict[str, Any]]]:
    """Widest first, over all single columns."""
    gaps = [
        gap
        for column in index.config["groups"]
        for key in ("fpr", "fnr")
        for gap in gaps_in(index, [column], key)
    ]
    for gap in sorted(gaps, key=lambda gap: -reach(index, gap)):
        own, reference = _profile(index, gap["group"]), _profile(index, gap["reference"])
        if own and reference:
            yield gap, own, reference


def same_auc_different_errors(index: Index) -> Iterator[Finding]:
    for gap, own, reference in _pairs_with_error_gaps(index):
        if _same_auc(index, gap):
            yield finding("same_auc_different_errors", "info", "thresholds", None, own=own, other=reference)
            return


def criteria_conflict(index: Index) -> Iterator[Finding]:
    """Where base rates differ, equal precision and equal error rates exclude each other."""
    for gap, *profiles in _pairs_with_error_gaps(index):
        lower, higher = sorted(profiles, key=lambda profile: profile["base_rate"]["value"])
        precision, recall = lower["precision"]["value"], 1 - lower["fnr"]["value"]
        if higher["base_rate"]["low"] <= lower["base_rate"]["high"] or not (0 < precision < 1):
            continue
        rate = higher["base_rate"]["value"]
        caught, flagged_wrongly = rate * recall, (1 - rate) * lower["fpr"]["value"]
        same_score = index.of("same_score", gap["group"])
        yield finding(
            "criteria_conflict",
            "info",
            "thresholds",
            None,
            0.5,
            higher=higher,
            lower=lower,
            same_score=same_score[0] if same_score else None,
            fpr_if_same_precision=caught * (1 - precision) / precision / (1 - rate),
            precision_if_same_errors=caught / (caught + flagged_wrongly),
        )
        return


def worse_together(index: Index) -> Iterator[Finding]:
    for grouping in index.table("groupings"):
        found = [
            record
            for record in index.within("compounding", grouping["columns"])
            if record["verdict"] == "gap"
        ]
        figures = [index.metric(record["metric"], record["group"]) or {} for record in found]
        sizes = [
            abs(record["difference"]) * figure["n"] for record, figure in zip(found, figures, strict=True)
        ]
        if found:
            worst = sizes.index(max(sizes))
            yield finding(
                "worse_together",
                "high",
                "groups",
                story_of(grouping["columns"]),
                min(sizes[worst] / index.size(), 1),
                columns=grouping["columns"],
                figure=figures[worst],
                rests=found[worst]["rests"],
                other_count=len({tuple(record["group"].values()) for record in found}) - 1,
            )


def simpsons_paradox(index: Index) -> Iterator[Finding]:
    spared = SPARED_ERROR.get(index.config["positive_is"])
    for grouping in index.table("groupings"):
        explained = []
        for inside in index.within("stratified", grouping["columns"]):
            gap = index.gap(inside["metric"], inside["group"])
            if gap and gap["verdict"] == "gap" and not inside["low"] <= gap["difference"] <= inside["high"]:
                left = inside["difference"] / gap["difference"]
                if left < VANISHED:
                    explained.append((reach(index, gap), left, gap, inside))
        if explained:
            _, left, gap, inside = max(
                explained, key=lambda found: (found[2]["metric"] != spared, found[0], -found[1])
            )
            yield finding(
                "simpsons_paradox",
                _severity(index, gap["metric"], grouping["columns"]),
                "groups",
                f"within {grouping['columns'][0]}",
                _weight(index, gap) * 0.99,  # just after the gap that it qualifies
                columns=grouping["columns"],
                gap=gap,
                inside=inside,
                reverses=left < 0 and inside["low"] * inside["high"] > 0,
            )


RULES = (unequal, same_auc_different_errors, criteria_conflict, worse_together, simpsons_paradox)
