"""Judges each gate: `pass` if the whole interval meets the limit, `fail` if none of it does."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from forwhom.analyses.figures import number
from forwhom.analyses.verdicts import ROUNDING
from forwhom.errors import AuditError
from forwhom.inference.intervals import Interval, of_difference
from forwhom.results.index import Index, Record
from forwhom.results.review import CheckRecord, GateRecord, Limit, Status
from forwhom.review.baseline import Baseline
from forwhom.review.figures import interval_of
from forwhom.review.subjects import subjects

ORDER = (*get_args(Status), "skipped")
MOST_GROWTH = 1000
"""An estimate that needs this many times the data sits on its limit, for all practical purposes."""


class Trial(NamedTuple):
    """A figure, or why there is none, and the range that it must lie in."""

    found: Interval | str
    lowest: float = -math.inf
    highest: float = math.inf
    other_cases: int = 0
    """Cases outside the group that the interval also rests on."""


def gravest(statuses: Iterable[Status]) -> Status:
    """With nothing judged, nothing has passed."""
    return min(statuses, key=ORDER.index, default="inconclusive")


def judge_gates(index: Index, baseline: Baseline | None) -> tuple[list[GateRecord], list[CheckRecord]]:
    gates, all_checks = [], []
    for position, gate in enumerate(index.config["gates"]):
        try:
            records = subjects(index, gate, baseline)
        except AuditError as error:
            raise AuditError(f"`gates`, number {position + 1}: {error}") from None
        ranked = [
            (_check(index, position, record, limit, trial), _room(trial))
            for record in records
            for limit, trial in _trials(index, gate, record, baseline)
        ]
        checks = [
            check for check, _ in sorted(ranked, key=lambda pair: (ORDER.index(pair[0]["status"]), pair[1]))
        ]
        status = gravest(check["status"] for check in checks if check["status"] != "skipped")
        gates.append(GateRecord(metric=records[0]["metric"], status=status, each=list(records[0]["group"])))
        all_checks += checks
    return gates, all_checks


def _trials(
    index: Index, gate: Record, record: Record, baseline: Baseline | None
) -> Iterator[tuple[Limit, Trial]]:
    if gate["min"] is not None or gate["max"] is not None:
        lowest = -math.inf if gate["min"] is None else gate["min"]
        highest = math.inf if gate["max"] is None else gate["max"]
        yield "level", Trial(record["undefined"] or interval_of(index, record), lowest, highest)
    if gate["max_gap"] is not None:
        groupings = index.table("groupings")
        reference = next(one["reference"] for one in groupings if one["columns"] == list(record["group"]))
        if record["group"] != reference:
            yield "gap", _gap(index, record, reference, gate["max_gap"])
    if baseline and gate["max_drop"] is not None:
        yield "drop", _drop(baseline, record, gate["max_drop"])


def _gap(index: Index, record: Record, reference: dict[str, str] | None, widest: float) -> Trial:
    other = index.metric(record["metric"], reference, of_class=record.get("class")) if reference else None
    if record["undefined"] or other is None:
        return Trial(record["undefined"] or "there is no reference group")
    if other["undefined"]:
        return Trial(f"in the reference group, {other['undefined']}")
    difference = of_difference(interval_of(index, record), interval_of(index, other))
    return Trial(difference, -widest, widest, index.size(other["group"]))


def _drop(baseline: Baseline, record: Record, most: float) -> Trial:
    earlier = baseline.earlier(record)
    if record["undefined"] or earlier is None:
        return Trial(record["undefined"] or "the baseline has no such figure")
    change = baseline.difference(record, earlier).interval
    match baseline.now.definitions[record["metric"]]["better"]:
        case "lower":
            return Trial(change, highest=most)
        case "zero":  # it may end up this much further from zero, on either side
            furthest = abs(earlier["value"]) + most
            return Trial(change, -furthest - earlier["value"], furthest - earlier["value"])
    return Trial(change, lowest=-most)


def _check(index: Index, position: int, record: Record, limit: Limit, trial: Trial) -> CheckRecord:
    gate, size = index.config["gates"][position], index.size(record["group"])
    check: CheckRecord = {
        "gate": position,
        "limit": limit,
        "metric": record["metric"],
        "group": record["group"],
        "class": record.get("class"),
        "status": "skipped" if size < gate["skip_below"] else "inconclusive",
        "n": size,
        "value": None,
        "low": None,
        "high": None,
        "undefined": trial.found if isinstance(trial.found, str) else None,
        "margin": None,
        "more_cases": None,
    }
    if isinstance(trial.found, str):
        return check
    value, low, high = trial.found
    check["value"], check["low"], check["high"] = value, number(low), number(high)
    if check["status"] == "skipped":
        return check
    if gate["decide"] == "estimate":
        low = high = value
    check["status"] = _status(low, high, trial)
    distances = (abs(one - end) for one in (value, low, high) for end in (trial.lowest, trial.highest))
    check["margin"] = min((one for one in distances if ROUNDING < one < math.inf), default=None)
    if check["status"] == "inconclusive":
        is_share = limit == "level" and index.definitions[record["metric"]]["interval"] == "wilson"
        growth = _growth(trial.found, trial, is_share)
        if growth <= MOST_GROWTH:
            check["more_cases"] = _rounded_up((size + trial.other_cases) * (growth - 1))
    return check


def _status(low: float, high: float, trial: Trial) -> Status:
    if trial.lowest - ROUNDING <= low and high <= trial.highest + ROUNDING:
        return "pass"
    return "fail" if high < trial.lowest - ROUNDING or low > trial.highest + ROUNDING else "inconclusive"


def _room(trial: Trial) -> float:
    """How far inside its limits the estimate is."""
    if isinstance(trial.found, str):
        return math.inf
    return min(trial.found.value - trial.lowest, trial.highest - trial.found.value)


def _growth(found: Interval, trial: Trial, is_share: bool) -> float:
    """How many times the cases would draw the interval back from the limits, if the estimate stayed put."""
    limits = [one for one in (trial.lowest, trial.highest) if found.low <= one <= found.high]
    limits = sorted(filter(math.isfinite, limits), key=lambda limit: abs(limit - found.value))
    growth = 1.0
    for limit in limits if _room(trial) >= 0 else limits[:1]:  # to fail, it need clear only the nearer
        end = found.low if limit < found.value else found.high
        if abs(limit - found.value) <= ROUNDING:
            return math.inf
        # An interval narrows with the root of the size. Wilson's takes the variance at its own end.
        variances = limit * (1 - limit) / (end * (1 - end)) if is_share and 0 < end < 1 else 1
        growth = max(growth, variances * ((end - found.value) / (limit - found.value)) ** 2)
    return growth


def _rounded_up(cases: float) -> int:
    """To two significant digits."""
    step: int = 10 ** max(len(str(math.ceil(cases))) - 2, 0)
    return max(math.ceil(cases / step), 1) * step
