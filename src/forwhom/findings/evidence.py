"""Findings about what the data can and cannot show."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from forwhom.engine.study import FEW_CASES
from forwhom.findings.pairs import confirmed
from forwhom.findings.record import MOST_NAMED, about, finding
from forwhom.inference.significance import fisher
from forwhom.results.index import Index, Record
from forwhom.results.records import EXPOSED, Finding, Severity

MANY_LEFT_OUT = 0.05
CHOSEN_BY_CONFIG = ("where", "training", "zero_count", "unmatched_in_join", "not_sampled")
MetricsByGroup = dict[tuple[tuple[str, str], ...], set[str]]


def too_few(index: Index) -> Iterator[Finding]:
    groups = [group for group in index.table("groups") if len(group["group"]) == 1]
    neighbours = [group for group in groups if group["withheld"] == "neighbour"]
    groups = [group for group in groups if index.is_named(group["group"])]
    withheld = [group for group in groups if group["withheld"] == "small"]
    with_gaps = _metrics_with_gaps(index)
    thinnest = (_thinnest(index, group["group"], with_gaps) for group in groups if not group["withheld"])
    thin = sorted(filter(None, thinnest), key=lambda figure: figure["n"])
    thin = thin or list(filter(None, [_thinnest(index, {}, {})]))
    if thin or withheld or neighbours:
        yield finding(
            "too_few",
            "info",
            "groups" if index.config["groups"] else "performance",
            "too_few",
            0,
            thin=thin[:MOST_NAMED],
            thin_count=len(thin),
            withheld=withheld[:MOST_NAMED],
            withheld_count=len(withheld),
            neighbours=neighbours[:MOST_NAMED],
            neighbour_count=len(neighbours),
        )


def _metrics_with_gaps(index: Index) -> MetricsByGroup:
    """By group, on whichever side of the gap it is."""
    found: MetricsByGroup = defaultdict(set)
    for gap in (gap for column in index.config["groups"] for gap in confirmed(index, [column])):
        for side in ("group", "reference"):
            found[tuple(gap[side].items())].add(gap["metric"])
    return found


def _thinnest(index: Index, group: dict[str, str], with_gaps: MetricsByGroup) -> Record | None:
    """The group's scarcest denominator, if it is scarce and no gap was found in spite of that."""
    figures = filter(None, (index.metric(key, group) for key in ("n", "fpr", "fnr")))
    thinnest = min(figures, key=lambda figure: figure["n"])
    gaps = with_gaps.get(tuple(group.items()), set())
    is_told = bool(gaps) if thinnest["metric"] == "n" else thinnest["metric"] in gaps
    return thinnest if thinnest["n"] < FEW_CASES and not is_told else None


def no_gap_found(index: Index) -> Iterator[Finding]:
    tested = [
        record
        for table in ("gaps", "widest_gaps", "same_score", "compounding")
        for record in index.table(table)
        if record["model"] == index.model["model"]
        and record["verdict"]
        and record.get("metric") not in index.retold_gaps
    ]
    named = [record for record in tested if index.is_named(record["group"])]
    pairs = [record for record in named if "reference" in record]
    if not pairs or any(record["verdict"] == "gap" for record in named):
        return
    verdicts = Counter(record["verdict"] for record in pairs)
    real = [record for record in pairs if record["p_adjusted"] <= 1 - index.config["confidence"]]
    yield finding(
        "no_gap_found",
        "low",
        "groups",
        "groups",
        2,
        similar=verdicts["similar"],
        unclear=verdicts["unclear"],
        real=min(real, key=lambda record: (record["verdict"] == "similar", record["p_value"]), default=None),
        has_unknown=len(named) < len(tested),
        is_partial=any(group["withheld"] for group in index.table("groups"))
        or any(len(one["group"]) == 1 for one in index.table("unaudited_groups")),
        unknown_gap=next((record["group"] for record in tested if record["verdict"] == "gap"), None),
    )


def cases_lost(index: Index) -> dict[str, int]:
    """By reason, in cases. A row with no count is taken as one."""
    data = index.results["data"]
    lost = data["left_out"] | {
        reason: cases for reason, cases in data.get("cases_left_out", {}).items() if cases
    }
    return {reason: cases for reason, cases in lost.items() if reason not in CHOSEN_BY_CONFIG}


def rows_left_out(index: Index) -> Iterator[Finding]:
    lost = cases_lost(index)
    reasons = {reason: cases for reason, cases in lost.items() if reason != EXPOSED}
    if cases := sum(reasons.values()):
        offered = sum(lost.values()) + index.size()
        severity: Severity = "medium" if cases / offered > MANY_LEFT_OUT else "low"
        facts = {"rows": cases, "of": offered, "reasons": reasons, "in_cases": bool(index.config["count"])}
        yield finding("rows_left_out", severity, "method", "left out", cases / offered, **facts)


def rows_exposed(index: Index) -> Iterator[Finding]:
    if cases := cases_lost(index).get(EXPOSED):
        yield finding("rows_exposed", "info", "method", EXPOSED, 0, cases=cases)


def left_out_unevenly(index: Index) -> Iterator[Finding]:
    records = [one | {"k": one["k"] - one["reasons"].get(EXPOSED, 0)} for one in index.table("left_out")]
    for column in index.config["groups"]:
        pairs = _with_rests(index, column, [record for record in records if column in record["group"]])
        if not pairs:
            continue
        k, n, rest_k, rest_n = np.transpose(
            [(own["k"], own["n"], rest["k"], rest["n"]) for own, rest in pairs]
        )
        excess, p_adjusted = k / n - rest_k / rest_n, fisher(k, n, rest_k, rest_n) * len(records)
        is_past = excess > index.config["tolerance"]["difference"]
        if uneven := np.flatnonzero(is_past & (p_adjusted <= 1 - index.config["confidence"])).tolist():
            worst = max(uneven, key=lambda at: (index.is_named(pairs[at][0]["group"]), excess[at]))
            (own, rest), reach = pairs[worst], float(excess[worst])
            found = finding("left_out_unevenly", "high", "method", "left out", reach, own=own, rest=rest)
            yield about(index, own["group"], found)


def _with_rests(index: Index, column: str, groups: list[Record]) -> list[tuple[Record, Record]]:
    """Each group's record of cases left out, beside that of everyone else."""
    if index.overlaps([column]):
        outside = {one["group"][column]: {"n": one["n"], "k": one["k"]} for one in groups}
        rests = (outside.get((index.reference_of(one["group"]) or {}).get(column)) for one in groups)
        return [(one, rest) for one, rest in zip(groups, rests, strict=True) if rest]
    total, lost = (sum(one[key] for one in groups) for key in ("n", "k"))
    return [(one, {"n": total - one["n"], "k": lost - one["k"]}) for one in groups if len(groups) > 1]


RULES = (too_few, no_gap_found, rows_left_out, rows_exposed, left_out_unevenly)
