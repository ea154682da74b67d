"""Why a check may not pass, even if its interval meets the limit."""

from forwhom.analyses.coverage import is_too_few, least_scored
from forwhom.results.index import Index, Record
from forwhom.results.records import GroupKey
from forwhom.results.review import Doubt, ThinOutcomes
from forwhom.review.periods import period_of

UNAFFECTED = ("scored", "n")
OF_ONE_OUTCOME = {"recall": 1, "fnr": 1, "fpr": 0, "specificity": 0}
"""Rates among the positive cases, or among the negative."""


def unscored_cases(index: Index, group: GroupKey) -> int:
    scored = index.defined("scored", group)
    return int(scored["n"] - scored["k"]) if scored else 0


def doubt(index: Index, figures: list[Record], is_exact: bool) -> Doubt | None:
    """`is_exact` if the check needs no interval, as when the estimate alone is judged."""
    for figure in figures:
        group, unscored = figure["group"], unscored_cases(index, figure["group"])
        if "period" in figure and figure["metric"] not in UNAFFECTED:
            period = period_of(index, figure["period"])
            cases = period["n"] + period["unscored"]
            if is_too_few(period["n"] / cases, least_scored(index.config["gates"])):
                return Doubt(reason="unscored", group=group, unscored=period["unscored"], of=cases)
        elif unscored and figure["metric"] not in UNAFFECTED:
            # Scored cases that have no outcome are in no figure, so they must not dilute the share.
            cases = unscored + index.size(group)
            if is_too_few(1 - unscored / cases, least_scored(index.config["gates"])):
                return Doubt(reason="unscored", group=group, unscored=unscored, of=cases)
            for thin in index.of("thin_outcomes", group):
                if found := _of_an_outcome(index, figure, thin, unscored):  # type: ignore[arg-type]
                    return found
        if figure["metric"] in OF_ONE_OUTCOME and _has_selective_labels(index):
            return Doubt(reason="unlabelled", group=group)
        if figure.get("is_heavy_tailed") and not is_exact:
            return Doubt(reason="heavy_tailed", group=group)
    return None


def _has_selective_labels(index: Index) -> bool:
    return any(one["kind"] == "outcomes_of_the_selected" for one in index.table("findings"))


def _of_an_outcome(index: Index, figure: Record, thin: ThinOutcomes, unscored: int) -> Doubt | None:
    name = next((one for one in thin["outcomes"] if _rests_on(index, figure, one, thin)), None)
    if name is None:
        return None
    found = Doubt(reason="unscored_outcome", group=thin["group"], outcome=name)
    if thin["is_worst_case"]:
        found["reason"], found["unscored"] = "unscored_few", unscored
    elif name in thin["counts"]:
        found["unscored"], found["of"] = thin["counts"][name]
    return found


def _rests_on(index: Index, figure: Record, outcome: str, thin: ThinOutcomes) -> bool:
    """Whether the outcome's cases can count for more in the figure than their number."""
    key, of_class = figure["metric"], figure.get("class")
    if of_class is not None:
        return outcome == of_class if OF_ONE_OUTCOME.get(key, 1) else False
    if index.results["task"] == "multiclass":
        return key.startswith("macro_") and thin["is_thin_on_average"]
    if key in OF_ONE_OUTCOME:
        return outcome == index.model["classes"][OF_ONE_OUTCOME[key]]
    return key not in ("accuracy", "selection_rate", "impact_ratio")
