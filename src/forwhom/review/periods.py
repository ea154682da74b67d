"""What a gate on the latest period judges."""

from forwhom.errors import AuditError, quoted
from forwhom.results.index import Index, Record


def latest(index: Index, records: list[Record]) -> list[Record]:
    """The overall figures again, in the last period. An earlier one never stands in for it."""
    key, of_class = records[0]["metric"], records[0].get("class")
    if of_class is not None or key == "scored":
        what = "a single class" if of_class is not None else quoted(key)
        raise AuditError(f"`period` cannot judge {what}, which is not measured by period. Remove `period`.")
    if not index.table("periods"):
        raise AuditError("`period` needs dates, and no audited row has one. Check `time`.")
    period = index.table("periods")[-1]
    lacking = {"metric": key, "group": {}, "period": period["period"], "value": None}
    reason = "it has too few audited cases to show. To judge an earlier period, end the dates under `where`"
    return [index.metric(key, period=period["period"]) or lacking | {"undefined": reason}]


def period_of(index: Index, name: str) -> Record:
    return next(one for one in index.table("periods") if one["period"] == name)
