"""Findings about what a score means."""

from collections.abc import Iterator

from forwhom.findings.overall import reversed_score
from forwhom.findings.pairs import preferring_named, sure_width
from forwhom.findings.record import about, finding, story_of
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding

GRAVELY_OFF = 0.1
ONE_WAY = 0.8
LESSER_SIDE = (1 - ONE_WAY) / 2


def miscalibrated(index: Index) -> Iterator[Finding]:
    for summary in index.of("calibration"):
        if summary["is_off"] and not any(reversed_score(index)):
            bins = index.of("reliability")
            distance = sum(abs(_overshoot(one)) for one in bins)
            direction = _direction(bins, distance)
            worst, opposite = _places(bins, direction)
            yield finding(
                "miscalibrated",
                "high" if distance / index.size() > GRAVELY_OFF else "medium",
                "calibration",
                "calibration",
                distance / index.size(),
                direction=direction,
                worst=worst,
                opposite=opposite,
                mean_score=summary["mean_score"],
                observed=summary["observed"],
                repair=next((one["method"] for one in index.of("recalibration") if one["recommended"]), None),
            )


def _overshoot(one_bin: Record) -> float:
    return float((one_bin["score"] - one_bin["value"]) * one_bin["n"])


def _direction(bins: list[Record], distance: float) -> str:
    """Mostly off one way; or one way below some cut of the range and the other way above it; or neither."""
    overshoots = [_overshoot(one) for one in bins]
    if abs(sum(overshoots)) >= ONE_WAY * distance:
        return "too_high" if sum(overshoots) > 0 else "too_low"
    cuts = range(1, len(bins))
    tilt = max((sum(overshoots[cut:]) - sum(overshoots[:cut]) for cut in cuts), key=abs, default=0.0)
    lesser_side = (abs(tilt) - abs(sum(overshoots))) / 2
    if abs(tilt) >= ONE_WAY * distance and lesser_side >= LESSER_SIDE * distance:
        return "too_extreme" if tilt > 0 else "too_timid"
    too_high, too_low = (sum(one["n"] * max(_excess(one, sign), 0) for one in bins) for sign in (1, -1))
    if min(too_high, too_low) > LESSER_SIDE * max(too_high, too_low):
        return "uneven"
    return "high_in_places" if (too_high - too_low or sum(overshoots)) > 0 else "low_in_places"


def _excess(one_bin: Record, sign: int) -> float:
    """How far the prediction lies above the observed rate's interval, or with a `sign` of -1 below it."""
    return float(one_bin["score"] - one_bin["high"] if sign > 0 else one_bin["low"] - one_bin["score"])


def _places(bins: list[Record], direction: str) -> tuple[Record, Record | None]:
    """The bin that is most surely off in each way that the direction names, the surer first."""
    signs = {"too_high": [1], "high_in_places": [1], "too_low": [-1], "low_in_places": [-1]}
    found = [
        max(bins, key=lambda one: (sign * _overshoot(one) > 0, _excess(one, sign)))
        for sign in signs.get(direction, [1, -1])
    ]
    found.sort(key=lambda one: -max(_excess(one, 1), _excess(one, -1)))
    return found[0], found[1] if found[1:] else None


def certain_and_wrong(index: Index) -> Iterator[Finding]:
    for summary in index.of("calibration"):
        if count := summary["certain_and_wrong"]:
            yield finding("certain_and_wrong", "low", "calibration", "calibration", 0, count=count)


def unequal_calibration(index: Index) -> Iterator[Finding]:
    def width(record: Record) -> float:
        return sure_width(index, record) / (1 if record["scores"] == "all" else 2)

    for column in index.config["groups"]:
        gaps = [record for record in index.within("same_score", [column]) if record["verdict"] == "gap"]
        if gaps:
            worst = max(preferring_named(index, gaps), key=width)
            found = finding(
                "unequal_calibration",
                "high",
                "calibration",
                story_of([column]),
                width(worst) / 2,  # an error rate's gap of the same width is easier to grasp, and leads
                columns=[column],
                comparison=worst,
                other_count=len(gaps) - 1,
            )
            yield about(index, worst["group"], found)


RULES = (miscalibrated, certain_and_wrong, unequal_calibration)
