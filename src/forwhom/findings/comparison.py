"""Findings about several models."""

import math
from collections.abc import Iterator
from itertools import islice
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


def _real_in_groups(index: Index, models: list[str]) -> list[Record]:
    return [one for one in index.table("group_comparisons") if one["is_real"] and one["model"] in models]


def _shared_measure(index: Index, rivals: list[str]) -> str | None:
    measures = [[record["metric"] for record in _overall(index, name)] for name in rivals]
    return next((key for key in measures[0] if all(key in own for own in measures)), None)


def best_model(index: Index) -> Iterator[Finding]:
    """Among three or more. Rivals are tested against the audited model alone, and not against each other."""
    audited, *rivals = (model["model"] for model in index.results["models"])
    key = _shared_measure(index, rivals) if len(rivals) > 1 and index.config["label"] else None
    if key is None:
        return
    figures = [index.metric(key, model=name) or {} for name in (audited, *rivals)]
    figures.sort(key=lambda figure: badness(index, key, figure["value"]))
    best = [one["model"] for one in figures if math.isclose(one["value"], figures[0]["value"])]
    is_audited_best = audited in best
    real = [record for name in rivals for record in _overall(index, name) if record["is_real"]]
    real_in_groups = _real_in_groups(index, rivals)
    told_apart = {record["model"] for record in real if record["metric"] == key}
    if is_audited_best:
        not_told_from = [name for name in rivals if name not in best and name not in told_apart]
        upsets = [record for record in real if _wins(index, record)]
    else:
        not_told_from = [] if told_apart.issuperset(best) else [audited]
        upsets = [record for record in real if record["model"] in best and not _wins(index, record)]
    losses = [record for record in real_in_groups if record["model"] in best and not _wins(index, record)]
    behind = [figure["model"] for figure in figures[len(best) :]]
    yield finding(
        "best_model",
        "high" if real or real_in_groups else "medium",
        "comparison",
        "comparison",
        1.5,
        metric=key,
        figures=figures,
        best=best,
        not_told_from=not_told_from,
        untested=[] if is_audited_best else behind[: behind.index(audited)],
        upset=_with_figures(index, upsets[0]) if upsets else None,
        worse_for=_with_figures(index, losses[0]) if losses else None,
    )


def model_compared(index: Index) -> Iterator[Finding]:
    for model in index.results["models"][1:]:
        overall = _overall(index, model["model"])
        real = [record for record in overall if record["is_real"]]
        in_groups = sorted(_real_in_groups(index, [model["model"]]), key=lambda record: record["p_value"])
        sides: dict[str, Any] = {}
        for side, wins in (("better", True), ("worse", False)):
            sides[side] = [_with_figures(index, record) for record in real if _wins(index, record) == wins]
            surest: dict[str, Record] = {}
            for record in (one for one in in_groups if _wins(index, one) == wins):
                surest.setdefault(str(record["group"]), record)
            sides[f"{side}_for"] = [_with_figures(index, one) for one in islice(surest.values(), MOST_NAMED)]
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
