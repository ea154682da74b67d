"""What this audit's own figures say could be done. The templates word it."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

from forwhom.results.index import OVERALL, Index, Record
from forwhom.results.records import Finding

ERROR_GAPS = ("unequal_false_positives", "unequal_recall")
TIE = 1e-9
WORTH_MOVING = 0.25
"""The share of a gap that a threshold must remove to be advised."""
SMALL_LOSS, LARGE_LOSS = 0.1, 0.5
"""Of the present decisions' value. Between the two, a threshold is the reader's to weigh."""
ROUGH_MARGIN = 0.1
"""How closely a thin group's rate should be known, either way."""


@dataclass(frozen=True)
class GapAdvice:
    finding: Finding
    closing: Record | None = None
    """The best threshold within the tolerance. None if the finding's groups are too small to judge one by."""
    narrowest: Record | None = None
    """The operating point with the smallest gap, if it is another threshold and narrows the gap."""
    rate_at_closing: float | None = None
    """The worse-off group's, since a gap may close by making everyone worse off."""


@dataclass(frozen=True)
class Move:
    """A finding's two rates at another threshold, on the audited cases."""

    threshold: float
    worse: float
    better: float
    overall: Record

    @property
    def gap(self) -> float:
        return abs(self.worse - self.better)


@dataclass(frozen=True)
class Remedy:
    verdict: Literal["no_score", "unknown", "closes", "narrows", "dear", "none"]
    """`dear`: only a threshold that gives up most of the model's value comes within the tolerance."""
    move: Move | None = None
    loss: float | None = None
    """The share of the present decisions' value that the move gives up, unless that is small."""


def gap_advice(index: Index) -> GapAdvice | None:
    findings = (one for one in index.table("findings") if one["kind"] in ERROR_GAPS and one["story"])
    finding = next((one for one in findings if len(one["columns"]) == 1), None)
    return _gap_advice(index, finding) if finding and "closing_points" in index.results else None


def _gap_advice(index: Index, finding: Finding) -> GapAdvice:
    column, error = finding["columns"][0], finding["metric"]
    closing = _first(index.of("closing_points"), column=column, metric=error)
    sweep = index.of("sweeps", finding["worse"]["group"])
    # A gap that is narrower than the finding's leaves one of its two groups out.
    if not (closing and sweep) or closing["current_gap"] < finding["gap"]["difference"] - TIE:
        return GapAdvice(finding)
    point = _first(index.of("operating_points"), column=column, goal=f"min_{error}_gap")
    narrows = point and not is_current(index, point) and point[f"{error}_gap"] < closing["current_gap"] - TIE
    at_closing = _first(sweep, threshold=closing["threshold"])
    return GapAdvice(finding, closing, point if narrows else None, at_closing[error] if at_closing else None)


def remedy(index: Index, finding: Finding) -> Remedy:
    """What a threshold could do about one gap in errors."""
    if not index.of("sweeps"):
        return Remedy("no_score")
    advice = _gap_advice(index, finding) if len(finding["columns"]) == 1 else GapAdvice(finding)
    closing = advice.closing and _move(index, finding, advice.closing["threshold"])
    if not (advice.closing and closing):
        return Remedy("unknown")
    is_offered = advice.closing["is_useful"] and not is_current(index, advice.closing)
    loss = _loss(index, closing)
    if is_offered and loss is None and _is_within_tolerance(index, closing):
        return Remedy("closes", closing)
    narrowest = advice.narrowest and _move(index, finding, advice.narrowest["threshold"])
    if narrowest and _narrows(finding, narrowest):
        return Remedy("narrows", narrowest)
    if not is_offered:
        return Remedy("none")
    if loss and loss > LARGE_LOSS:
        return Remedy("dear", closing, loss)
    if _is_within_tolerance(index, closing):
        return Remedy("closes", closing, loss)
    return Remedy("narrows", closing, loss) if _narrows(finding, closing) else Remedy("none")


def _narrows(finding: Finding, move: Move) -> bool:
    return bool(move.gap <= (1 - WORTH_MOVING) * finding["gap"]["difference"])


def _loss(index: Index, move: Move) -> float | None:
    """Value is the lead over giving everyone the same decision: in cost, or else in balanced accuracy."""
    now = {one["metric"]: one["value"] for one in index.of("metrics")}
    before, after = (
        index.baseline("cost") - one["cost"] if index.config["costs"] else 1 - one["fpr"] - one["fnr"]
        for one in (now, move.overall)
    )
    return 1 - after / before if before > 0 and after < (1 - SMALL_LOSS) * before - TIE else None


def _move(index: Index, finding: Finding, threshold: float) -> Move | None:
    groups = finding["worse"]["group"], finding["better"]["group"], OVERALL
    worse, better, overall = (_first(index.of("sweeps", group), threshold=threshold) for group in groups)
    if not (worse and better and overall):
        return None
    return Move(threshold, worse[finding["metric"]], better[finding["metric"]], overall)


def _is_within_tolerance(index: Index, move: Move) -> bool:
    tolerance, (low, high) = index.config["tolerance"], sorted((move.worse, move.better))
    return bool(move.gap <= tolerance["difference"] + TIE and low >= tolerance["ratio"] * high - TIE)


def better_threshold(index: Index) -> Record | None:
    """The cheapest, or with no costs the one with the best F1, if on new cases it beats the present decisions."""
    key, goal, sign = ("cost", "min_cost", -1) if index.config["costs"] else ("f1", "max_f1", 1)
    point, now = _first(index.of("operating_points"), goal=goal), index.defined(key)
    if not (point and now) or point[key] is None or point["threshold"] is None or is_current(index, point):
        return None
    if breaks_budget(index, point["in_sample"]):
        return None
    # A gain inside the present figure's own interval is not worth a change.
    end = now["high" if sign > 0 else "low"]
    is_trivial = not 0 < point["in_sample"]["selection_rate"] < 0.95
    return point if end is not None and sign * (point[key] - end) > 0 and not is_trivial else None


def breaks_budget(index: Index, rates: Record) -> bool:
    """Whether a threshold with these overall rates misses what the config asks of the threshold."""
    if not (budget := index.model.get("budget")):
        return False
    kind, limit = budget["kind"], budget["limit"]
    if kind in ("precision", "recall"):
        return bool((rates[kind] or 0) < limit - TIE)
    return bool(
        (rates["selection_rate"] * index.size() if kind == "top" else rates[kind]) > limit * (1 + TIE)
    )


def cases_wanted(index: Index, thin: Record) -> int | None:
    """How many more of a thin group would measure its rate to within `ROUGH_MARGIN`, whatever that rate is."""
    if not thin["n"] or index.results["task"] == "regression":
        return None
    needed = (NormalDist().inv_cdf((1 + index.config["confidence"]) / 2) / (2 * ROUGH_MARGIN)) ** 2
    more = index.size(thin["group"]) * (needed / thin["n"] - 1)
    return _rounded_up(more) if more > 0 else None


def least_settled(index: Index) -> tuple[Record, int] | None:
    """The widest unclear gap, in a rate if there is one, and how many times the data would narrow it enough."""
    tolerance, found = index.config["tolerance"], []
    for gap in (gap for column in index.config["groups"] for gap in index.within("gaps", [column])):
        record = index.definitions[gap["metric"]]
        if gap["verdict"] != "unclear" or record["prominence"] != "grid" or not index.is_named(gap["group"]):
            continue
        if record["scale"] == "rate" and tolerance["difference"]:
            found.append(((gap["high"] - gap["low"]) / 2 / tolerance["difference"], gap))
        elif record["scale"] == "size" and gap["ratio_low"] and gap["ratio_high"] and tolerance["ratio"] < 1:
            found.append(
                (math.log(gap["ratio_low"] / gap["ratio_high"]) / 2 / math.log(tolerance["ratio"]), gap)
            )
    rates = [one for one in found if index.definitions[one[1]["metric"]]["scale"] == "rate" and one[0] > 1]
    width, gap = max(rates or found, key=lambda one: one[0], default=(0, {}))
    return (gap, _rounded_up(width**2)) if width > 1 else None


def _rounded_up(amount: float) -> int:
    """To two digits."""
    step = int(10 ** max(math.floor(math.log10(amount)) - 1, 0))
    return math.ceil(amount / step) * step


def is_current(index: Index, point: Record) -> bool:
    return bool(index.model["decided_by"] == "threshold" and point["threshold"] == index.model["threshold"])


def _first(records: list[Record], **fields: object) -> Record | None:
    return next((one for one in records if fields.items() <= one.items()), None)
