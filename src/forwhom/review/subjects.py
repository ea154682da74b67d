"""Which figures a gate is about. A gate that could never be judged is refused, not left undecided."""

from forwhom.errors import AuditError, listed, quoted, suggestion
from forwhom.results.index import Index, Record
from forwhom.review.baseline import DEFINED_BY, Baseline
from forwhom.review.figures import own_records
from forwhom.text import folded, folded_value

LIMITS = ("min", "max", "max_gap", "max_drop")


def subjects(index: Index, gate: Record, baseline: Baseline | None) -> list[Record]:
    """The metric records to judge: never none."""
    key = _metric(index, gate["metric"])
    columns = _columns(index, gate["each"])
    records = [one for one in own_records(index) if one["metric"] == key and list(one["group"]) == columns]
    if not records:
        fix = "Remove `each`." if columns else "Add `each` with a group column."
        raise AuditError(f"{quoted(key)} is not measured {'by group' if columns else 'over all rows'}. {fix}")
    _check_scale(index, gate, key)
    if gate["max_drop"] is not None:
        _check_baseline(baseline, key, columns)
    return _of_class(records, gate["class"])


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


def _check_scale(index: Index, gate: Record, key: str) -> None:
    """`max: 40` for a rate would pass every model."""
    is_fraction = index.definitions[key]["scale"] in ("rate", "points", "index") and key != "mape"
    highest = 10 if key.endswith("impact_ratio") else 1
    for limit in LIMITS:
        if is_fraction and (gate[limit] or 0) > highest:
            raise AuditError(
                f"`{limit}` is {gate[limit]:g}, but {quoted(key)} is a fraction. "
                f"For {gate[limit]:g}%, write {gate[limit] / 100:g}."
            )


def _check_baseline(baseline: Baseline | None, key: str, columns: list[str]) -> None:
    if key in ("fp", "fn"):  # counts have no direction, so more errors would pass
        raise AuditError(f"`max_drop` cannot judge {quoted(key)}, which grows with the data. Use '{key}r'.")
    if baseline is None:
        raise AuditError(
            f"`max_drop` compares {quoted(key)} with earlier results. Add --baseline results.json, "
            "or leave this gate out of the run that writes the first baseline."
        )
    fix = "Write the baseline again with the same settings."
    if key not in baseline.then.definitions:
        raise AuditError(f"`max_drop` needs {quoted(key)}, which the baseline does not have. {fix}")
    if key not in baseline.metrics:
        raise AuditError(
            f"`max_drop` cannot compare {quoted(key)}: the baseline has other `{DEFINED_BY[key]}`. {fix}"
        )
    if columns and not baseline.then.groups(columns):
        raise AuditError(
            f"`max_drop` needs groups by {listed(columns)}, which the baseline does not have. {fix}"
        )
