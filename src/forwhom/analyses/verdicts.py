"""When a difference is a gap: past the tolerance, and significant among all the report's tests."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from forwhom.config.schema import Tolerance
from forwhom.inference.intervals import Interval
from forwhom.inference.significance import holm
from forwhom.metrics.record import Metric, Scale
from forwhom.results.records import Tables, Verdict
from forwhom.tallies.mass import Integers

ROUNDING = 1e-12  # so that a figure exactly on a tolerance or limit is not past it
TESTED_TABLES = ("gaps", "same_score", "compounding")
VERDICTS: tuple[Verdict, ...] = ("gap", "unclear", "similar")
GAP, UNCLEAR, SIMILAR = range(3)


def provisional(
    scale: Scale,
    difference: Interval,
    ratio: Interval | None,
    tolerance: Tolerance,
    typical_error: float = 0.0,
) -> Integers:
    """The verdicts, were every difference significant."""
    limits = [(ratio, tolerance.ratio, 1, 1 / tolerance.ratio)] if ratio else []
    if scale == "signed":
        # A shift in the outcome's own units matters as a share of the typical error.
        most = (1 - tolerance.ratio) * (typical_error or 1)
        limits.append(
            (
                Interval(*(one / most for one in difference)) if most else difference,
                -1 * (most > 0),
                0,
                1 * (most > 0),
            )
        )
    elif scale != "size":
        limits.append((difference, -tolerance.difference, 0, tolerance.difference))
    is_past = [
        ((found.value < low - ROUNDING) & (found.high < even))
        | ((found.value > high + ROUNDING) & (found.low > even))
        for found, low, even, high in limits
    ]
    is_inside = np.all([(low <= found.low) & (found.high <= high) for found, low, _, high in limits], 0)
    is_inside |= (difference.low == 0) & (difference.high == 0)
    return np.where(is_inside, SIMILAR, np.where(np.any(is_past, 0), GAP, UNCLEAR))


def settle_verdicts(tables: Tables, metrics: Iterable[Metric], confidence: float) -> None:
    """Fills in `p_adjusted` by Holm's method, and makes `unclear` of each gap that chance could explain."""
    retold = {metric.key: metric.retells for metric in metrics}
    tests: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
    for table in TESTED_TABLES:
        records: Any = tables.get(table, [])
        for record in records:
            if record["p_value"] is not None:
                told_by = retold.get(metric := record.get("metric"))
                same = tests[
                    table, record["model"], record.get("class"), told_by or metric, *record["group"].items()
                ]
                same.insert(len(same) if told_by else 0, record)
    settled = list(
        zip(tests.values(), holm([records[0]["p_value"] for records in tests.values()]), strict=True)
    )
    # The widest pairs get Bonferroni's share, so that looking at them costs the comparisons with the reference nothing.
    settled += [
        ([one], min((one["p_value"] or 0) * len(tests), 1.0)) for one in tables.get("widest_gaps", [])
    ]
    for same, adjusted in settled:
        p_value, verdict = same[0]["p_value"], same[0]["verdict"]
        verdict = "unclear" if verdict == "gap" and adjusted > 1 - confidence else verdict
        for record in same:
            record["p_value"], record["p_adjusted"], record["verdict"] = p_value, adjusted, verdict
