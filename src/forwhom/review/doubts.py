"""Why a check may not pass, even if its interval meets the limit."""

from forwhom.results.index import Index, Record
from forwhom.results.records import GroupKey
from forwhom.results.review import Doubt
from forwhom.text import folded

LEAST_SCORED = 0.95
UNAFFECTED = ("scored", "n")


def unscored_cases(index: Index, group: GroupKey) -> int:
    scored = index.defined("scored", group)
    return int(scored["n"] - scored["k"]) if scored else 0


def doubt(index: Index, figures: list[Record], is_exact: bool) -> Doubt | None:
    """`is_exact` if the check needs no interval, as when the estimate alone is judged."""
    for figure in figures:
        group, unscored = figure["group"], unscored_cases(index, figure["group"])
        if unscored and figure["metric"] not in UNAFFECTED:
            # Scored cases that have no outcome are in no figure, so they must not dilute the share.
            cases = unscored + index.size(group)
            if 1 - unscored / cases < _least_scored(index) - 1e-12:
                return Doubt(reason="unscored", group=group, unscored=unscored, of=cases)
        if figure.get("is_heavy_tailed") and not is_exact:
            return Doubt(reason="heavy_tailed", group=group)
    return None


def _least_scored(index: Index) -> float:
    """A gate on `scored` says how much the author allows."""
    allowed = (gate["min"] for gate in index.config["gates"] if folded(gate["metric"]) == "scored")
    return float(min([LEAST_SCORED, *(least for least in allowed if least is not None)]))
