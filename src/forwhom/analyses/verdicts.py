"""When a difference is a gap: past the tolerance, and significant among all the report's tests."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from forwhom.config.schema import Tolerance
from forwhom.inference.intervals import Interval
from forwhom.inference.significance import holm
from forwhom.metrics.record import Metric, Scale
from forwhom.results.records import Tables, Verdict

NEGLIGIBLE = 0.001
ROUNDING = 1e-12  # so that a figure exactly on a tolerance or limit is not past it
TESTED_TABLES = ("gaps", "same_score", "compounding")


def verdict_if_significant(
    scale: Scale, difference: Interval, ratio: Interval, tolerance: Tolerance, typical_error: float = 0.0
) -> Verdict:
    if difference.low == difference.high == 0:
        return "similar"
    limits = []
    if scale == "signed":
        # A shift in the outcome's own units matters as a share of the typical error.
        shift = Interval(*(limit / (typical_error or 1) for limit in difference))
        limits.append((shift, tolerance.ratio - 1, 1 - tolerance.ratio))
    elif scale != "size":
        if max(-difference.low, difference.high) <= NEGLIGIBLE:
            return "similar"
        limits.append((difference, -tolerance.difference, tolerance.difference))
    if scale in ("rate", "size"):
        limits.append((ratio, tolerance.ratio, 1 / tolerance.ratio))
    if any(found.value < low - ROUNDING or found.value > high + ROUNDING for found, low, high in limits):
        return "gap"
    return (
        "similar"
        if all(low <= found.low and found.high <= high for found, low, high in limits)
        else "unclear"
    )


def graver(first: Verdict, second: Verdict) -> Verdict:
    return min(first, second, key=["gap", "unclear", "similar"].index)


def settle_verdicts(tables: Tables, metrics: Iterable[Metric], confidence: float) -> None:
    """Fills in `p_adjusted` by Holm's method, and makes `unclear` of each gap that chance could explain."""
    tested_as = {metric.key: metric.same_test_as for metric in metrics}
    tests: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
    for table in TESTED_TABLES:
        records: Any = tables.get(table, [])
        for record in records:
            if record["p_value"] is not None:
                metric = tested_as.get(record.get("metric")) or record.get("metric")
                tests[table, record["model"], record.get("class"), metric, *record["group"].items()].append(
                    record
                )
    p_values = [max(record["p_value"] for record in records) for records in tests.values()]
    for records, p_value, adjusted in zip(tests.values(), p_values, holm(p_values), strict=True):
        for record in records:
            record.update(p_value=p_value, p_adjusted=adjusted)
            if record["verdict"] == "gap" and adjusted > 1 - confidence:
                record["verdict"] = "unclear"
