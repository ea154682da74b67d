"""What has changed since the baseline: figures beyond noise, findings, data and settings."""

from collections.abc import Iterator, Sequence
from typing import Any

from forwhom.analyses.figures import number
from forwhom.analyses.verdicts import ROUNDING
from forwhom.inference.significance import holm
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding
from forwhom.results.review import ChangeRecord, CheckRecord, GoneFinding, SettingChange, Since
from forwhom.review.baseline import Baseline
from forwhom.review.differences import Difference, subject
from forwhom.review.figures import BEST, own_records

UNTESTED_INTERVALS = ("none", "distance", "misfit")
"""Older results call a distance from calibration a misfit."""
NOT_LISTED = ("discrimination",)
"""A part of the Brier score, whose name would mislead in a review of fairness."""
ALSO_HEADLINE = ("accuracy", "cost")
OF_EACH_CLASS = ("precision", "fnr", "auc")
MODEL_SETTINGS = ("model", "threshold")
SETTINGS = ("label", "where", "weight", "count", "costs", "positive_is", "tolerance", "min_group_size")
NOT_PROBLEMS = ("no_gap_found", "no_trend_found", "model_compared", "best_model")
WHOM = ("worse", "comparison", "gap", "own", "figure", "recall", "auc", "trend")
"""The facts that hold a finding's subject: the first of these that it has."""
ORDER = ("worse", "better", "moved", "unclear", "same")
SIDES = {"benefit": (-1, ("fpr", "specificity", "precision")), "harm": (1, ("fnr", "recall", "npv"))}
"""By `positive_is`: the way that selection moves against people, and the figures of errors in their favour."""
ROLES = ("gated", "headline", "other")
MAIN_MEASURES = ("auc", "macro_auc", "mae", "accuracy")
"""The first that an audit has says most of whether the model got worse, and so is a family of tests by itself."""
RISKS = {"main": 2, "gated": 2, "headline": 1, "other": 1}
"""How the families share the risk of any false alarm."""


def changes(baseline: Baseline, checks: Sequence[CheckRecord]) -> list[ChangeRecord]:
    """The gravest first. Holm's adjustment is made within each family, so that many groups drown no gated figure."""
    index = baseline.now
    gated = {subject(check) for check in checks if check["status"] != "skipped"}
    failed = [one for one in checks if one["status"] == "fail"]
    dropped = {
        subject(one) for one in failed if one["limit"] == "drop" and _is_judged_on_interval(index, one)
    }
    watched = list(_watched(index, gated))
    differences = baseline.differences([record for record, _ in watched])
    found = [
        _change(*one, difference) for one, difference in zip(watched, differences, strict=True) if difference
    ]
    main = next(((key, None, frozenset[Any]()) for key in MAIN_MEASURES if index.metric(key)), None)
    families: dict[str, list[ChangeRecord]] = {name: [] for name in RISKS}
    for change in found:
        if subject(change) == main:
            change["is_main"] = True
        if change["pairing"] != "identical":
            families["main" if "is_main" in change else change["role"]].append(change)
    whole_risk = sum(RISKS[role] for role, family in families.items() if family)
    for role, family in families.items():
        for change, adjusted in zip(family, holm([one["p_value"] for one in family]), strict=True):
            change["p_adjusted"] = min(adjusted * whole_risk / RISKS[role], 1.0)
            # A loss that is surely past a gate's limit is not called noise, whatever else was tested.
            if change["p_adjusted"] <= 1 - index.config["confidence"] or subject(change) in dropped:
                change["verdict"] = _direction(index, change)
    failing = set(map(subject, failed))
    for change in found:
        if subject(change) in failing:
            change["fails_gate"] = True
    return sorted(found, key=lambda change: _gravity(index, change))


def _is_judged_on_interval(index: Index, check: CheckRecord) -> bool:
    gate = index.config["gates"][check["gate"]]
    return gate["decide"] == "interval" and not gate.get("against")


def _direction(index: Index, change: ChangeRecord) -> Any:
    better, before, after = index.definitions[change["metric"]]["better"], change["before"], change["after"]
    gain = {"higher": after - before, "lower": before - after}
    gain |= {way: abs(before - best) - abs(after - best) for way, best in BEST.items()}
    # A figure that crosses its best value may have moved for sure, and be no nearer or further.
    noise = ((change["high"] or 0) - (change["low"] or 0)) / 2
    if better not in gain or (
        better in BEST and abs(gain[better]) < min(noise, abs(after - before) - ROUNDING)
    ):
        return "moved"
    return "better" if gain[better] > 0 else "worse"


def _size(index: Index, change: ChangeRecord) -> float:
    """On a scale of about one, whatever the figure's units."""
    if index.definitions[change["metric"]]["scale"] in ("rate", "points", "index"):
        return abs(change["difference"])
    return abs(change["difference"]) / (max(abs(change["before"]), abs(change["after"])) or 1)


def _gravity(index: Index, change: ChangeRecord) -> tuple[Any, ...]:
    is_detail = index.definitions[change["metric"]]["prominence"] == "detail" or change["metric"] == "kappa"
    return (
        ORDER.index(change["verdict"]),
        not change.get("fails_gate"),
        ROLES.index(change["role"]),
        is_detail and change["role"] == "other",
        -_size(index, change),
    )


def _watched(index: Index, gated: set[Any]) -> Iterator[tuple[Record, str]]:
    """With its role. Overall, every figure that can be tested; by group, those that groups are compared on."""
    of_groups = {"base_rate", "impact_ratio", *(gap["metric"] for gap in index.table("gaps"))}
    told = {(index.definitions[key]["retells"], *rest) for key, *rest in gated}
    # Most records are of one class in one group, and those count only if a gate names them.
    gated_keys = {key for key, *_ in gated}
    records = index.table("metrics")
    records = [
        one for one in records if one["metric"] in gated_keys or not (one["group"] and one.get("class"))
    ]
    for record in own_records(index, records):
        key, group, of_class = record["metric"], record["group"], record.get("class")
        definition = index.definitions[key]
        if record["value"] is None or definition["interval"] in UNTESTED_INTERVALS:
            continue
        if subject(record) in gated:
            yield record, "gated"
        elif key in NOT_LISTED or definition["retells"] in index.definitions or subject(record) in told:
            continue
        elif not group and of_class is None:
            is_headline = definition["prominence"] == "grid" or key in ALSO_HEADLINE
            yield record, "headline" if is_headline else "other"
        elif (key in of_groups and of_class is None) or (key in OF_EACH_CLASS and not group):
            yield record, "other"


def _change(record: Record, role: Any, difference: Difference) -> ChangeRecord:
    value, low, high = difference.interval
    return {
        "metric": record["metric"],
        "group": record["group"],
        "class": record.get("class"),
        "before": difference.before,
        "after": record["value"],
        "difference": value,
        "low": number(low),
        "high": number(high),
        "pairing": difference.pairing,
        "p_value": difference.p_value,
        "p_adjusted": difference.p_value,
        "verdict": "same" if difference.pairing == "identical" else "unclear",
        "role": role,
    }


def _losers(index: Index, found: Sequence[ChangeRecord]) -> list[int]:
    adverse, in_their_favour = SIDES.get(index.config["positive_is"], (0, ()))

    def is_a_loss(change: ChangeRecord) -> bool:
        if change["metric"] in ("selection_rate", "scoring_rate") and change["verdict"] == "moved":
            return adverse * change["difference"] > 0 or "fails_gate" in change
        # An impact ratio falls when another group gains.
        is_theirs = change["metric"] not in in_their_favour and not change["metric"].endswith("impact_ratio")
        return change["verdict"] == "worse" and (is_theirs or "fails_gate" in change)

    losses = [
        at for at, one in enumerate(found) if one["group"] and index.is_named(one["group"]) and is_a_loss(one)
    ]
    gravest: dict[Any, int] = {}
    for at in losses:
        gravest.setdefault(tuple(found[at]["group"].items()), at)
    return sorted(
        gravest.values(),
        key=lambda at: (not found[at].get("fails_gate"), len(found[at]["group"]), -_size(index, found[at])),
    )


def since(baseline: Baseline, changed: Sequence[ChangeRecord]) -> Since:
    now, then = baseline.now, baseline.then
    found, found_before = _findings(now), _findings(then)
    findings, earlier = now.results["findings"], then.results["findings"]
    return Since(
        data_name=then.results["data"]["name"],
        sha256=then.results["data"]["sha256"],
        n=then.size(),
        settings=list(_settings(now, then)),
        new_groups=_groups_only_in(now, then),
        gone_groups=_groups_only_in(then, now),
        new_findings=[
            at
            for key, at in found.items()
            if key not in found_before or _is_of_others(findings[at], earlier[found_before[key]])
        ],
        gone_findings=[
            GoneFinding(kind=kind, columns=list(columns), metric=metric)
            for kind, columns, metric in found_before
            if (kind, columns, metric) not in found
        ],
        kept_findings=[
            at for at, one in enumerate(findings) if any(_repeats(one, other) for other in earlier)
        ],
        unpaired=baseline.unpaired,
        losers=_losers(now, changed),
    )


def _findings(index: Index) -> dict[tuple[str, tuple[str, ...], str | None], int]:
    """The position of each problem, by what makes it the same problem in another audit."""
    positions: dict[tuple[str, tuple[str, ...], str | None], int] = {}
    for position, finding in enumerate(index.results["findings"]):
        if _is_a_problem(finding):
            positions.setdefault(_sameness(finding), position)
    return positions


def _repeats(finding: Finding, earlier: Finding) -> bool:
    """Only such a finding may be folded away as one that the reader has seen."""
    is_alike = _sameness(finding) == _sameness(earlier) and finding["severity"] == earlier["severity"]
    return is_alike and finding["kind"] not in NOT_PROBLEMS and _named(finding)[0] in _named(earlier)


def _is_of_others(finding: Finding, earlier: Finding) -> bool:
    """Surely so: a finding may count more groups or classes than it names."""
    names_all = earlier.get("other_count", 0) == len(earlier.get("others", ()))
    return names_all and _named(finding)[0] not in _named(earlier)


def _named(finding: Finding) -> list[Any]:
    """The groups, classes or slices that it says fare badly, the worst first."""
    if "slice" in finding:
        return [{(one["column"], one["value"]) for one in finding["slice"]["conditions"]}]
    worst: Record = next((finding[key] for key in WHOM if finding.get(key)), {})
    others = finding.get("others", [])
    if "better" in finding:  # its other groups differ from the reference either way
        better, is_reference = finding["better"]["value"], worst["group"] == finding.get("reference")
        side = 0 if is_reference else worst["value"] - better
        others = [one for one in others if (one["value"] - better) * side > 0]
    return [
        (one.get("group"), one.get("class"), (one.get("difference") or 0) > 0) for one in (worst, *others)
    ]


def _sameness(finding: Finding) -> tuple[str, tuple[str, ...], str | None]:
    about = finding.get("trend") or finding
    return finding["kind"], tuple(finding.get("columns") or about.get("reference", ())), about.get("metric")


def _is_a_problem(finding: Finding) -> bool:
    is_harmless = finding.get("way") in ("better", "narrows") or finding.get("fate") == "none"
    return bool(finding["severity"] != "info" and finding["kind"] not in NOT_PROBLEMS and not is_harmless)


def _groups_only_in(index: Index, other: Index) -> list[dict[str, str]]:
    known = {frozenset(record["group"].items()) for record in other.table("groups")}
    groups = (record["group"] for record in index.table("groups"))
    return [group for group in groups if frozenset(group.items()) not in known]


def _settings(now: Index, then: Index) -> Iterator[SettingChange]:
    before, after = _setting_values(then), _setting_values(now)
    for (setting, column), value in after.items():
        if before.get((setting, column), value) != value:
            yield SettingChange(setting=setting, column=column, before=before[setting, column], after=value)


def _setting_values(index: Index) -> dict[tuple[str, str | None], Any]:
    model: Any = index.model
    values: dict[tuple[str, str | None], Any] = {(key, None): model[key] for key in MODEL_SETTINGS}
    values |= {(key, None): index.config.get(key) for key in SETTINGS}
    values["cluster", None] = index.results["data"].get("cluster")
    for grouping in index.table("groupings"):
        if len(grouping["columns"]) == 1 and grouping["reference"]:
            values["reference", grouping["columns"][0]] = grouping["reference"][grouping["columns"][0]]
    return values
