"""When a difference is a gap: past the tolerance, and significant among all the report's tests."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from scipy.special import ndtr

from forwhom.config.schema import Tolerance
from forwhom.inference.intervals import Interval, z_for
from forwhom.inference.significance import holm
from forwhom.metrics.record import Metric, Scale
from forwhom.results.records import Tables, Verdict

ROUNDING = 1e-12  # so that a figure exactly on a tolerance or limit is not past it
TESTED_TABLES = ("gaps", "same_score", "compounding")


def verdict_if_significant(
    scale: Scale,
    difference: Interval,
    ratio: Interval | None,
    tolerance: Tolerance,
    typical_error: float = 0.0,
) -> Verdict:
    if difference.low == difference.high == 0:
        return "similar"
    limits = []
    if scale == "signed":
        # A shift in the outcome's own units matters as a share of the typical error.
        shift = Interval(*(limit / (typical_error or 1) for limit in difference))
        limits.append((shift, tolerance.ratio - 1, 0, 1 - tolerance.ratio))
    elif scale != "size":
        limits.append((difference, -tolerance.difference, 0, tolerance.difference))
    if ratio:
        limits.append((ratio, tolerance.ratio, 1, 1 / tolerance.ratio))
    for found, low, even, high in limits:
        if (found.value < low - ROUNDING and found.high < even) or (
            found.value > high + ROUNDING and found.low > even
        ):
            return "gap"
    return (
        "similar" if all(low <= one.low and one.high <= high for one, low, _, high in limits) else "unclear"
    )


def graver(first: Verdict, second: Verdict) -> Verdict:
    return min(first, second, key=["gap", "unclear", "similar"].index)


def p_beside_interval(p_value: float, record: Any, confidence: float) -> float:
    """A test must be no surer than an interval that includes zero."""
    value = record["difference"]
    end = record["low" if value > 0 else "high"]
    if end is None or end == value == 0:
        return 1.0
    if end * value > 0:
        return p_value
    return max(p_value, float(2 * ndtr(-z_for(confidence) * value / (value - end))) + ROUNDING * (end == 0))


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
    p_values = [
        max(p_beside_interval(record["p_value"], record, confidence) for record in records)
        for records in tests.values()
    ]
    settled = list(zip(tests.values(), p_values, holm(p_values), strict=True))
    # The widest pairs get Bonferroni's share, so that looking at them costs the comparisons with the reference nothing.
    for widest in tables.get("widest_gaps", []):
        p_value = p_beside_interval(widest["p_value"] or 0, widest, confidence)
        settled.append(([widest], p_value, min(p_value * len(tests), 1.0)))
    for records, p_value, adjusted in settled:
        verdict = min(records, key=lambda record: bool(tested_as.get(record.get("metric"))))["verdict"]
        verdict = "unclear" if verdict == "gap" and adjusted > 1 - confidence else verdict
        for record in records:
            record.update(p_value=p_value, p_adjusted=adjusted, verdict=verdict)
