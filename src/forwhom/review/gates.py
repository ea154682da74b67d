"""Judges each gate: `pass` if the whole interval meets the limit, `fail` if none of it does."""

import math
from collections.abc import Iterable, Iterator
from copy import copy
from typing import Literal, NamedTuple, get_args

import numpy as np

from forwhom.analyses.figures import number
from forwhom.analyses.verdicts import ROUNDING
from forwhom.errors import AuditError
from forwhom.inference.intervals import Interval, of_difference, of_ratio, t_for
from forwhom.results.index import Index, Record
from forwhom.results.review import CheckRecord, GateRecord, Limit, Status
from forwhom.review.baseline import Baseline
from forwhom.review.differences import Difference, against_rival, subject
from forwhom.review.doubts import doubt, unscored_cases
from forwhom.review.figures import BEST, bounded, clusters_in_effect, interval_of
from forwhom.review.periods import period_of
from forwhom.review.subjects import compared_by, rival_named, subjects

ORDER = (*get_args(Status), "skipped")
NO_BASELINE = "there is no baseline yet"
MOST_GROWTH = 1000
"""An estimate that needs this many times the data sits on its limit, for all practical purposes."""


class Trial(NamedTuple):
    """A figure, or why there is none, and the range that it must lie in."""

    found: Interval | str
    lowest: float = -math.inf
    highest: float = math.inf
    reference: Record | None = None
    """The other group's figure, if the interval rests on one."""
    change: Difference | None = None


def gravest(statuses: Iterable[Status]) -> Status:
    """With nothing judged, nothing has passed."""
    return min(statuses, key=ORDER.index, default="inconclusive")


def judge_gates(
    index: Index, baseline: Baseline | None, is_first_run: bool = False
) -> tuple[list[GateRecord], list[CheckRecord]]:
    gates, all_checks = [], []
    then = baseline and _with_gates(baseline.then, index.config["gates"])
    for position, gate in enumerate(index.config["gates"]):
        try:
            records = subjects(index, gate, baseline, is_first_run)
        except AuditError as error:
            raise AuditError(f"`gates`, number {position + 1}: {error}") from None
        checks = _checks(index, gate, position, records, baseline)
        gates.append(
            GateRecord(metric=records[0]["metric"], status=_of_gate(checks), each=list(records[0]["group"]))
        )
        if _limits_size(index, gate, records[0]["metric"]):
            gates[-1]["limits_size"] = True
        is_comparable = baseline and records[0]["metric"] in baseline.metrics
        if then and is_comparable and (earlier := _in_the_baseline(then, gate, position)):
            gates[-1]["was"] = gravest(one["status"] for one in earlier if one["status"] != "skipped")
            values = {(one["limit"], subject(one)): one["value"] for one in earlier}
            for check in checks:
                if None not in (check["value"], before := values.get((check["limit"], subject(check)))):
                    check["before"] = before  # type: ignore[typeddict-item]
        all_checks += checks
    return gates, all_checks


def _of_gate(checks: list[CheckRecord]) -> Status | Literal["skipped"]:
    if checks and all(check.get("needs_baseline") for check in checks):
        return "skipped"
    return gravest(check["status"] for check in checks if check["status"] != "skipped")


def _with_gates(index: Index, gates: list[Record]) -> Index:
    """A shallow copy, so that no table is indexed again."""
    found = copy(index)
    found.config = index.config | {"gates": gates}
    return found


def _in_the_baseline(then: Index, gate: Record, position: int) -> list[CheckRecord]:
    """Today's limits on its figures, so that a gate does not flip for having been added or edited."""
    alone = gate | {"max_drop": None, "min_gain": None}
    try:
        records = subjects(then, alone, None, False)
    except AuditError:  # it lacks the groups or the class
        return []
    return _checks(then, alone, position, records, None)


def _checks(
    index: Index, gate: Record, position: int, records: list[Record], baseline: Baseline | None
) -> list[CheckRecord]:
    """The gravest first. Among equals, those that lack cases come first, and then those nearest the limit."""
    ranked = []
    for record, compared in zip(records, _compared(index, gate, records, baseline), strict=True):
        for limit, trial in (*_trials(index, gate, record), *compared):
            check = _check(index, gate, position, record, limit, trial)
            lacks_cases = "size" in record or "doubt" in check
            ranked.append(((ORDER.index(check["status"]), not lacks_cases, _room(trial)), check))
    return [check for _, check in sorted(ranked, key=lambda pair: pair[0])]


def _limits_size(index: Index, gate: Record, metric: str) -> bool:
    is_lone_max = gate["min"] is None and gate["max"] is not None and gate["max"] >= 0
    return is_lone_max and index.definitions[metric]["better"] == "zero"


def _trials(index: Index, gate: Record, record: Record) -> Iterator[tuple[Limit, Trial]]:
    if gate["min"] is not None or gate["max"] is not None:
        lowest = -math.inf if gate["min"] is None else gate["min"]
        highest = math.inf if gate["max"] is None else gate["max"]
        lowest = -highest if _limits_size(index, gate, record["metric"]) else lowest
        bar = record.get("against") or record["group"]
        other = None if bar == record["group"] else index.metric(record["metric"], bar)
        yield "level", Trial(record["undefined"] or interval_of(index, record), lowest, highest, other)
    reference = index.reference_of(record["group"])
    if gate["max_gap"] is not None and record["group"] != reference:
        yield "gap", _against(index, record, reference, "gap", -gate["max_gap"], gate["max_gap"])
    if gate.get("min_ratio") and record["group"] != reference:
        yield "ratio", _against(index, record, reference, "ratio", gate["min_ratio"], math.inf)


def _against(
    index: Index,
    record: Record,
    reference: dict[str, str] | None,
    limit: Limit,
    lowest: float,
    highest: float,
) -> Trial:
    other = index.metric(record["metric"], reference, of_class=record.get("class")) if reference else None
    if record["undefined"] or other is None:
        return Trial(record["undefined"] or "there is no reference group")
    if other["undefined"]:
        return Trial(f"in the reference group, {other['undefined']}")
    fields = ("difference", "low", "high") if limit == "gap" else ("ratio", "ratio_low", "ratio_high")
    gap = index.gap(record["metric"], record["group"], of_class=record.get("class"))
    if gap and gap[fields[0]] is not None:  # it allows for the clusters that the two groups share
        found = bounded(*(gap[field] for field in fields))
    else:
        compare = of_difference if limit == "gap" else of_ratio
        found = compare(interval_of(index, record), interval_of(index, other))
    return Trial(
        found if math.isfinite(found.value) else "the reference group’s figure is zero",
        lowest,
        highest,
        other,
    )


def _compared(
    index: Index, gate: Record, records: list[Record], baseline: Baseline | None
) -> list[list[tuple[Limit, Trial]]]:
    """For each record, its trial against the other model or the baseline, if the gate has one."""
    if not (key := compared_by(gate)):
        return [[] for _ in records]
    limit: Limit = "drop" if key == "max_drop" else "gain"
    if gate.get("against"):
        whose = f"“{(rival := rival_named(index, gate['against']))}”"
        differences = against_rival(index, rival, records)
    elif baseline:
        whose, differences = "the baseline", baseline.differences(records)
    else:
        return [[(limit, Trial(NO_BASELINE))] for _ in records]
    most = gate[key] if limit == "drop" else -gate[key]
    return [
        [
            (
                limit,
                _drop(index, record, one, most)
                if one
                else Trial(record["undefined"] or f"{whose} has no such figure"),
            )
        ]
        for record, one in zip(records, differences, strict=True)
    ]


def _drop(index: Index, record: Record, change: Difference, most: float) -> Trial:
    """A gain is a drop of less than nothing."""
    found = Trial(change.interval, change=change)
    match index.definitions[record["metric"]]["better"]:
        case "lower":
            return found._replace(highest=most)
        case "zero" | "one" as best:  # it may end up this much further from its best, on either side
            off = change.before - BEST[best]
            room = abs(off) + most
            if room < 0:  # not even a perfect figure would gain that much
                return found._replace(lowest=math.inf)
            return found._replace(lowest=-room - off, highest=room - off)
    return found._replace(lowest=-most)


def _check(
    index: Index, gate: Record, position: int, record: Record, limit: Limit, trial: Trial
) -> CheckRecord:
    size = record.get("size") or _size(index, record["group"])
    if "period" in record:
        size = sum(period_of(index, record["period"])[key] or 0 for key in ("n", "unscored"))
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
    if "period" in record:
        check["period"] = record["period"]
    if record.get("is_gone"):
        check["is_gone"] = True
    if trial.found is NO_BASELINE:
        check["status"], check["needs_baseline"] = "skipped", True
    if trial.change:
        check["before"], check["pairing"] = trial.change.before, trial.change.pairing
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
    figures = [record, *filter(None, [trial.reference])]
    if check["status"] != "fail" and (found := doubt(index, figures, is_exact=low == high)):
        check["status"], check["doubt"] = "inconclusive", found
    elif check["status"] == "inconclusive":
        is_share = limit == "level" and index.definitions[record["metric"]]["interval"] == "wilson"
        growth = _with_more_freedom(index, record, _growth(trial.found, trial, is_share))
        if growth <= MOST_GROWTH:
            others = index.size(trial.reference["group"]) if trial.reference else 0
            check["more_cases"] = _rounded_up((size + others) * (growth - 1))
            if "clusters" in index.results["data"] and not record["group"] and "period" not in record:
                check["more_clusters"] = _rounded_up(index.results["data"]["clusters"] * (growth - 1))
    return check


def _size(index: Index, group: dict[str, str]) -> int:
    """With the unscored cases, so that a group cannot be skipped for having lost them."""
    audited = index.metric("n", group)
    return int((audited["value"] if audited else 0) + unscored_cases(index, group))


def _status(low: float, high: float, trial: Trial) -> Status:
    if trial.lowest - ROUNDING <= low and high <= trial.highest + ROUNDING:
        return "pass"
    return "fail" if high < trial.lowest - ROUNDING or low > trial.highest + ROUNDING else "inconclusive"


def _room(trial: Trial) -> float:
    """How far inside its limits the estimate is."""
    if isinstance(trial.found, str):
        return math.inf
    return float(min(trial.found.value - trial.lowest, trial.highest - trial.found.value))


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


def _with_more_freedom(index: Index, record: Record, growth: float) -> float:
    """More clusters narrow an interval twice over, since Student's factor falls too."""
    if "clusters" not in index.results["data"] or math.isinf(growth):
        return growth
    (clusters,), confidence = clusters_in_effect(index, [record]), index.config["confidence"]
    times = growth ** np.linspace(0, 1, 200)
    needed = growth * (t_for(confidence, clusters * times - 1) / t_for(confidence, clusters - 1)) ** 2
    return float(times[np.argmax(times >= needed - ROUNDING)])


def _rounded_up(cases: float) -> int:
    """To two significant digits."""
    step: int = 10 ** max(len(str(math.ceil(cases))) - 2, 0)
    return max(math.ceil(cases / step), 1) * step
