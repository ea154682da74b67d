"""Findings about several models."""

from collections.abc import Iterator
from typing import Any

from forwhom.findings.record import MOST_NAMED, finding
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding


def _wins(index: Index, record: Record) -> bool:
    return bool((record["difference"] > 0) == (index.definitions[record["metric"]]["better"] == "higher"))


def _with_figures(index: Index, record: Record) -> dict[str, Any]:
    own, other = (
        index.metric(record["metric"], record["group"], model=record[side]) for side in ("model", "against")
    )
    return record | {"own": own, "other": other}


def model_compared(index: Index) -> Iterator[Finding]:
    for model in index.results["models"][1:]:
        overall = index.of("comparisons", model=model["model"])
        real = [record for record in overall if record["is_real"]]
        in_groups = [
            one
            for one in index.table("group_comparisons")
            if one["model"] == model["model"] and one["is_real"]
        ]
        in_groups.sort(key=lambda record: record["p_value"])
        sides: dict[str, Any] = {}
        for side, wins in (("better", True), ("worse", False)):
            sides[side] = [_with_figures(index, record) for record in real if _wins(index, record) == wins]
            groups = {
                str(record["group"]): record for record in reversed(in_groups) if _wins(index, record) == wins
            }
            surest = sorted(groups.values(), key=in_groups.index)
            sides[f"{side}_for"] = [_with_figures(index, record) for record in surest[:MOST_NAMED]]
            sides[f"{side}_for_count"] = len(surest)
        if overall and index.config["label"]:
            yield finding(
                "model_compared",
                "high" if real or in_groups else "medium",
                "comparison",
                "comparison",
                1 if real else 0.5,
                model=model["model"],
                main=_with_figures(index, overall[0]),
                **sides,
            )


RULES = (model_compared,)
