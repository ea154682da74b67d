"""Findings about several models."""

from collections.abc import Iterator
from typing import Any

from forwhom.findings.pairs import badness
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


def _overall(index: Index, model: str) -> list[Record]:
    """The main measure first: the cost, where there is one."""
    return sorted(index.of("comparisons", model=model), key=lambda record: record["metric"] != "cost")


def best_model(index: Index) -> Iterator[Finding]:
    """Among three or more, on the first measure that they all have."""
    audited, *rivals = (model["model"] for model in index.results["models"])
    tests = [{record["metric"]: record for record in _overall(index, name)} for name in rivals]
    key = (
        next((key for key in tests[0] if all(key in own for own in tests)), None) if len(rivals) > 1 else None
    )
    if key is None or not index.config["label"]:
        return
    figures = [index.metric(key, model=name) or {} for name in (audited, *rivals)]
    figures.sort(key=lambda figure: badness(index, key, figure["value"]))
    best = figures[0]["model"]
    # Rivals are tested against the audited model alone, and not against each other.
    tested = [own[key] for own in tests if best in (audited, own[key]["model"])]
    upsets = [
        _with_figures(index, record)
        for name in (rivals if best == audited else [best])
        for record in _overall(index, name)
        if record["is_real"] and _wins(index, record) == (best == audited)
    ]
    is_real = any(record["is_real"] for name in rivals for record in _overall(index, name))
    yield finding(
        "best_model",
        "high" if is_real or any(one["is_real"] for one in index.table("group_comparisons")) else "medium",
        "comparison",
        "comparison",
        1.5,
        metric=key,
        figures=figures,
        not_told_from=[
            one["model" if best == audited else "against"] for one in tested if not one["is_real"]
        ],
        upset=upsets[0] if upsets else None,
        worse_for=next(
            (
                _with_figures(index, one)
                for one in index.table("group_comparisons")
                if one["model"] == best and one["is_real"] and not _wins(index, one)
            ),
            None,
        ),
    )


def model_compared(index: Index) -> Iterator[Finding]:
    for model in index.results["models"][1:]:
        overall = _overall(index, model["model"])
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


RULES = (best_model, model_compared)
