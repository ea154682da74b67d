"""Which figures a gate is about. A gate that could never be judged is refused, not left undecided."""

import math
from collections.abc import Iterator

from forwhom.analyses.verdicts import ROUNDING
from forwhom.errors import AuditError, listed, quoted, suggestion
from forwhom.results.index import Index, Record
from forwhom.review.baseline import DEFINED_BY, Baseline
from forwhom.review.figures import own_records
from forwhom.review.periods import latest
from forwhom.text import folded, folded_value

LIMITS = ("min", "max", "max_gap", "min_ratio", "max_drop", "min_gain")
LARGEST_MULTIPLE = 10
SELDOM_OVER_ONE = ("mape", "brier", "impact_ratio", "scoring_impact_ratio")
PERCENT_FROM = 2
"""From here, a limit on one of those, or on a difference between ratios, is taken for a percentage."""


def subjects(index: Index, gate: Record, baseline: Baseline | None, is_first_run: bool) -> list[Record]:
    """The metric records to judge: never none. A group that should be there and is not gets one without a value."""
    key = _metric(index, gate["metric"])
    columns = _columns(index, gate["each"])
    of_metric = (one for one in index.table("metrics") if one["metric"] == key)
    records = [one for one in own_records(index, of_metric) if list(one["group"]) == columns]
    if not records:
        fix = "Remove `each`." if columns else "Add `each` with a group column."
        raise AuditError(f"{quoted(key)} is not measured {'by group' if columns else 'over all rows'}. {fix}")
    _check_scale(index, gate, key)
    if limit := compared_by(gate):
        if key in ("fp", "fn"):  # counts have no direction, so more errors would pass
            raise AuditError(
                f"`{limit}` cannot judge {quoted(key)}, which grows with the data. Use '{key}r'."
            )
        if gate.get("against"):
            _check_rival(index, rival_named(index, gate["against"]), key)
        elif not is_first_run:
            _check_baseline(baseline, key, columns, limit)
    records = _of_class(records, gate["class"])
    if gate.get("period"):
        return latest(index, records)
    present = {tuple(record["group"].values()) for record in records}
    classes = dict.fromkeys(record.get("class") for record in records)
    return records + [
        {"metric": key, "class": name, "value": None, **absent}
        for absent in _absent(index, columns, baseline)
        if tuple(absent["group"].values()) not in present
        for name in classes
    ]


def compared_by(gate: Record) -> str | None:
    """The gate's limit that needs another model's figure, if it has one."""
    return next((limit for limit in ("max_drop", "min_gain") if gate.get(limit) is not None), None)


def rival_named(index: Index, wanted: str) -> str:
    audited, *rivals = (model["model"] for model in index.results["models"])
    for name in sorted(rivals, key=lambda name: name != wanted):
        if folded(name) == folded(wanted):
            return name
    if folded(wanted) == folded(audited):
        fix = "Gates judge the first of `models`, so list the new model first, and name another."
    else:
        fix = suggestion(wanted, rivals) if rivals else "List both models under `models`, the new one first."
    raise AuditError(f"`against` is {quoted(wanted)}, which is no other model of this audit. {fix}")


def _check_rival(index: Index, rival: str, key: str) -> None:
    if not any(one["metric"] == key and one["model"] == rival for one in index.table("metrics")):
        raise AuditError(
            f"`against` is {quoted(rival)}, whose output gives no {quoted(key)}. Gate another figure."
        )


def _absent(index: Index, columns: list[str], baseline: Baseline | None) -> Iterator[Record]:
    """The groups with no case to audit, and those that only the baseline has."""
    for record in index.table("unaudited_groups"):
        if list(record["group"]) == columns:
            scored = index.defined("scored", record["group"])
            output = "output from every model" if index.results["models"][1:] else "model output"
            lack = f"has {output}" if scored and not scored["k"] else "could be audited"
            yield {"group": record["group"], "size": record["n"], "undefined": f"none of its cases {lack}"}
    if baseline and columns and all(_keeps_its_names(baseline, column) for column in columns):
        for record in baseline.then.groups(columns):
            if baseline.then.is_named(record["group"]) and not index.of("metrics", record["group"]):
                reason = "the baseline has this group, and the data does not"
                yield {"group": record["group"], "size": record["n"], "undefined": reason, "is_gone": True}


def _keeps_its_names(baseline: Baseline, column: str) -> bool:
    """Bins cut at quantiles are named anew in every audit, and so are groups whose `names` or `bins` were changed."""
    now, then = (side.config["groups"].get(column, {}) for side in (baseline.now, baseline.then))
    groupings = (one for side in (baseline.now, baseline.then) for one in side.table("groupings"))
    is_cut = type(now["bins"]) is int or any(
        one["cut_unasked"] for one in groupings if one["columns"] == [column]
    )
    return not is_cut and all(now[key] == then.get(key) for key in ("names", "bins"))


def _metric(index: Index, wanted: str) -> str:
    if folded(wanted) in index.definitions:
        return folded(wanted)
    lack = ""
    if index.config["label"] is None:
        lack = " Figures of error need `label`."
    elif index.model["score_is"] and not index.model["decided_by"]:
        lack = " Figures of decisions need `threshold`."
    raise AuditError(
        f"`metric` is {quoted(wanted)}, which this {index.results['task']} audit does not have.{lack} "
        f"It has: {', '.join(index.definitions)}."
    )


def _columns(index: Index, each: list[str]) -> list[str]:
    known: list[list[str]] = [grouping["columns"] for grouping in index.table("groupings")]
    for columns in [[], *known]:
        if sorted(map(folded, columns)) == sorted(map(folded, each)):
            return columns
    hint = suggestion(each[0], index.config["groups"]) if known and len(each) == 1 else ""
    place = "groups" if len(each) == 1 else "intersections"
    raise AuditError(f"`each` is {listed(each)}, which is not under `{place}`. Add it there. {hint}".strip())


def _of_class(records: list[Record], wanted: str | None) -> list[Record]:
    if wanted is None:
        return [one for one in records if one.get("class") is None] or records
    classes = dict.fromkeys(one["class"] for one in records if one.get("class") is not None)
    if not classes:
        metric = quoted(records[0]["metric"])
        raise AuditError(f"`class` is {quoted(wanted)}, but {metric} has no figure per class. Remove it.")
    names = [name for name in classes if folded_value(name) == folded_value(wanted)]
    if not names:
        raise AuditError(f"`class` is {quoted(wanted)}, which is not a class. {suggestion(wanted, classes)}")
    return [one for one in records if one.get("class") == names[0]]


def _highest_limit(key: str, scale: str, limit: str) -> float:
    if limit == "min_ratio":
        return LARGEST_MULTIPLE
    if key in SELDOM_OVER_ONE or (scale == "ratio" and limit in ("max_gap", "max_drop", "min_gain")):
        return PERCENT_FROM - ROUNDING
    return {"rate": 1, "points": 1, "index": 1, "ratio": LARGEST_MULTIPLE}.get(scale, math.inf)


def _check_scale(index: Index, gate: Record, key: str) -> None:
    """`max: 40` for a rate would pass every model."""
    scale = index.definitions[key]["scale"]
    for limit in LIMITS:
        value = gate.get(limit) or 0
        if (abs(value) if scale == "points" else value) > _highest_limit(key, scale, limit):
            what = "a ratio" if limit == "min_ratio" else quoted(key)
            raise AuditError(
                f"`{limit}` is {value:g}, but {what} is a fraction. For {value:g}%, write {value / 100:g}."
            )
    if gate.get("min_ratio") and (scale in ("points", "signed") or key in ("r2", "mcc", "kappa")):
        raise AuditError(f"`min_ratio` cannot judge {quoted(key)}, which may be negative. Use `max_gap`.")


def _check_baseline(baseline: Baseline | None, key: str, columns: list[str], limit: str) -> None:
    if baseline is None:
        raise AuditError(
            f"`{limit}` compares {quoted(key)} with earlier results. Add --baseline results.json, "
            "or --no-baseline for the run that writes the first. To compare with another of `models`, add `against`."
        )
    fix = "Write the baseline again with the same settings."
    if key not in baseline.then.definitions:
        raise AuditError(f"`{limit}` needs {quoted(key)}, which the baseline does not have. {fix}")
    if key not in baseline.metrics:
        raise AuditError(
            f"`{limit}` cannot compare {quoted(key)}: the baseline has other `{DEFINED_BY[key]}`. {fix}"
        )
    if columns and not baseline.then.groups(columns):
        raise AuditError(
            f"`{limit}` needs groups by {listed(columns)}, which the baseline does not have. {fix}"
        )
