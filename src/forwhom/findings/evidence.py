"""Findings about what the data can and cannot show."""

from collections import Counter
from collections.abc import Iterator

from forwhom.analyses.study import FEW_CASES
from forwhom.findings.record import CAVEAT, MOST_NAMED, finding
from forwhom.inference.significance import fisher
from forwhom.results.index import RETOLD, Index, Record
from forwhom.results.records import Finding, Severity

MANY_LEFT_OUT = 0.05
CHOSEN_BY_CONFIG = ("where", "training", "zero_count", "unmatched_in_join", "not_sampled")


def too_few(index: Index) -> Iterator[Finding]:
    groups = [group for group in index.table("groups") if len(group["group"]) == 1]
    withheld = [group for group in groups if group["withheld"]]
    thin = [
        found for group in groups if not group["withheld"] and (found := _thinnest(index, group["group"]))
    ]
    thin = sorted(thin, key=lambda figure: figure["n"]) or list(filter(None, [_thinnest(index, {})]))
    if thin or withheld:
        yield finding(
            CAVEAT,
            "info",
            "groups" if groups else "performance",
            CAVEAT,
            0,
            thin=thin[:MOST_NAMED],
            thin_count=len(thin),
            withheld=withheld[:MOST_NAMED],
            withheld_count=len(withheld),
        )


def _thinnest(index: Index, group: dict[str, str]) -> Record | None:
    """The group's scarcest denominator, if it is scarce and no gap was found in spite of that."""
    figures = filter(None, (index.metric(key, group) for key in ("n", "fpr", "fnr")))
    thinnest = min(figures, key=lambda figure: figure["n"])
    gaps = {gap["metric"] for gap in index.of("gaps", group) if gap["verdict"] == "gap"}
    is_told = bool(gaps) if thinnest["metric"] == "n" else thinnest["metric"] in gaps
    return thinnest if thinnest["n"] < FEW_CASES and not is_told else None


def no_gap_found(index: Index) -> Iterator[Finding]:
    tested = [
        record
        for table in ("gaps", "same_score")
        for record in index.table(table)
        if record["model"] == index.model["model"] and record.get("metric") not in RETOLD
    ]
    verdicts = Counter(record["verdict"] for record in tested)
    is_compounded = any(record["verdict"] == "gap" for record in index.table("compounding"))
    if not verdicts["gap"] and not is_compounded and verdicts["similar"] + verdicts["unclear"]:
        yield finding(
            "no_gap_found",
            "low",
            "groups",
            "groups",
            2,
            similar=verdicts["similar"],
            unclear=verdicts["unclear"],
        )


def rows_left_out(index: Index) -> Iterator[Finding]:
    data = index.results["data"]
    reasons = {reason: rows for reason, rows in data["left_out"].items() if reason not in CHOSEN_BY_CONFIG}
    if rows := sum(reasons.values()):
        offered = rows + data["rows_used"]
        severity: Severity = "medium" if rows / offered > MANY_LEFT_OUT else "low"
        yield finding(
            "rows_left_out", severity, "method", "left out", 0, rows=rows, of=offered, reasons=reasons
        )


def left_out_unevenly(index: Index) -> Iterator[Finding]:
    records, tolerance = index.table("left_out"), index.config["tolerance"]
    for column in index.config["groups"]:
        groups = [record for record in records if column in record["group"]]
        total, lost = sum(group["n"] for group in groups), sum(group["k"] for group in groups)
        uneven = []
        for group in groups if len(groups) > 1 else ():
            rest = {"n": total - group["n"], "k": lost - group["k"]}
            excess = group["k"] / group["n"] - rest["k"] / rest["n"]
            p_value = fisher(group["k"], group["n"], rest["k"], rest["n"])
            if excess > tolerance["difference"] and p_value * len(records) <= 1 - index.config["confidence"]:
                uneven.append((excess * group["n"] / total, group, rest))
        if uneven:
            reach, group, rest = max(uneven, key=lambda found: found[0])
            yield finding("left_out_unevenly", "high", "method", "left out", reach, own=group, rest=rest)


RULES = (too_few, no_gap_found, rows_left_out, left_out_unevenly)
