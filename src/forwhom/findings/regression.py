"""Findings about a regression as a whole."""

import math
from collections.abc import Iterator

from forwhom.findings.record import finding
from forwhom.inference.intervals import t_for
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding

FEWEST_CASES = 50
SQUARED_ERROR_SHARE = 0.3
"""With normal errors, the worst hundredth of cases carry 8% of the squared error."""
MAPE_SHARE = 0.2
ONLY_A_FEW = 0.05


def against_the_mean(index: Index) -> Iterator[Finding]:
    if r2 := index.defined("r2"):
        is_better = r2["low"] is not None and r2["low"] > 0
        yield finding(
            "against_the_mean",
            "info" if is_better else "high",
            "performance",
            "performance",
            is_better=is_better,
            r2=r2,
            mae=index.metric("mae"),
            baseline_mae=index.baseline("mae"),
        )


def _resolution(index: Index) -> float:
    return index.definitions["mae"].get("resolution", 0.0)


def _is_off(index: Index, error: Record, comparisons: int) -> bool:
    """A mean error that is beyond chance among so many, and past the tolerance."""
    mae, config = index.defined("mae"), index.config
    if not mae or error["low"] is None or error["high"] is None:
        return False
    freedom, level = index.results["data"].get("clusters", math.inf) - 1, config["confidence"]
    widening = t_for(1 - (1 - level) / (2 * comparisons), freedom) / t_for(level, freedom)
    towards_zero = error["value"] - error["low"] if error["value"] > 0 else error["high"] - error["value"]
    return bool(
        abs(error["value"])
        > max(towards_zero * widening, (1 - config["tolerance"]["ratio"]) * mae["value"], _resolution(index))
    )


def biased(index: Index) -> Iterator[Finding]:
    error, bins = index.defined("mean_error"), index.of("along_range")
    off = [one for one in bins if _is_off(index, one, len(bins))]
    is_off_overall = error is not None and _is_off(index, error, 1)
    if is_off_overall:
        yield finding("biased", "medium", "performance", "bias", error=error, mae=index.metric("mae"))
    if off and (not is_off_overall or len({one["value"] > 0 for one in off}) == 2):
        over, under = ([one for one in off if sign * one["value"] > 0] for sign in (1, -1))
        yield finding(
            "biased_along_range",
            "medium",
            "performance",
            "bias",
            sum(one["n"] for one in off) / index.size(),
            over=max(over, key=lambda one: one["value"], default=None),
            under=min(under, key=lambda one: one["value"], default=None),
        )


def concentrated(index: Index) -> Iterator[Finding]:
    mae = index.defined("mae")
    matters = index.size() >= FEWEST_CASES and mae and mae["value"] >= _resolution(index)
    for record in index.of("concentration") if matters else ():
        if record["weight_share"] > ONLY_A_FEW or record["rest"] is None:
            continue
        if record["metric"] == "mse" and record["share"] > SQUARED_ERROR_SHARE:
            rest = math.sqrt(record["rest"])
            yield finding(
                "outliers_carry_error",
                "medium",
                "performance",
                "outliers",
                few=record,
                figure=index.metric("rmse"),
                rest=rest,
            )
        if record["metric"] == "mape" and record["share"] > MAPE_SHARE and (mape := index.defined("mape")):
            yield finding(
                "mape_inflated", "low", "performance", "mape", few=record, figure=mape, rest=record["rest"]
            )


RULES = (against_the_mean, biased, concentrated)
