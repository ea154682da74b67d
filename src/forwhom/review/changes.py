"""What has changed since the baseline: figures beyond noise, findings, data and settings."""

from collections.abc import Iterator
from typing import Any

from forwhom.analyses.figures import number
from forwhom.analyses.verdicts import ROUNDING
from forwhom.inference.significance import holm
from forwhom.results.index import Index, Record
from forwhom.results.records import Finding
from forwhom.results.review import ChangeRecord, GoneFinding, SettingChange, Since
from forwhom.review.baseline import Baseline, Difference
from forwhom.review.figures import BEST, own_records

UNTESTED_INTERVALS = ("none", "distance", "misfit")
"""Older results call a distance from calibration a misfit."""
RETOLD_BY = {
    "recall": "fnr",
    "specificity": "fpr",
    "uncertainty": "base_rate",
    "mse": "rmse",
    "oe_ratio": "calibration_bias",
}
OF_EACH_CLASS = ("precision", "fnr", "auc")
MODEL_SETTINGS = ("model", "threshold")
SETTINGS = ("label", "where", "weight", "count", "costs", "positive_is", "tolerance", "min_group_size")
NOT_PROBLEMS = ("no_gap_found", "model_compared", "best_model")
ORDER = ("worse", "better", "moved", "unclear", "same")


def changes(baseline: Baseline) -> list[ChangeRecord]:
    """All figures are one family of tests, so that an audit with many groups raises no more false alarms."""
    index, records = baseline.now, []
    for record in _watched(index):
        if earlier := baseline.earlier(record):
            difference = baseline.difference(record, earlier)
            records.append(_change(record, earlier, difference))
    for change, adjusted in zip(records, holm([change["p_value"] for change in records]), strict=True):
        change["p_adjusted"] = adjusted
        if adjusted <= 1 - index.config["confidence"]:
            better = index.definitions[change["metric"]]["better"]
            before, after = change["before"], change["after"]
            gain = {"higher": after - before, "lower": before - after}
            gain |= {way: abs(before - best) - abs(after - best) for way, best in BEST.items()}
            # A figure that crosses its best value may have moved for sure, and be no nearer or further.
            noise = ((change["high"] or 0) - (change["low"] or 0)) / 2
            is_level = better not in gain or (
                better in BEST and abs(gain[better]) < min(noise, abs(after - before) - ROUNDING)
            )
            change["verdict"] = "moved" if is_level else "better" if gain[better] > 0 else "worse"
    return sorted(records, key=lambda one: (ORDER.index(one["verdict"]), len(one["group"]), one["p_value"]))


def _watched(index: Index) -> Iterator[Record]:
    """Overall, every figure that can be tested. By group, those that groups are compared on."""
    of_groups = {"base_rate", "impact_ratio", *(gap["metric"] for gap in index.table("gaps"))}
    for record in own_records(index):
        key, group, of_class = record["metric"], record["group"], record.get("class")
        if record["value"] is None or index.definitions[key]["interval"] in UNTESTED_INTERVALS:
            continue
        is_watched = (
            (not group or key in of_groups) if of_class is None else (not group and key in OF_EACH_CLASS)
        )
        if is_watched and RETOLD_BY.get(key) not in index.definitions:
            yield record


def _change(record: Record, earlier: Record, difference: Difference) -> ChangeRecord:
    p_value = difference.p_value
    return {
        "metric": record["metric"],
        "group": record["group"],
        "class": record.get("class"),
        "before": earlier["value"],
        "after": record["value"],
        "difference": difference.interval.value,
        "low": number(difference.interval.low),
        "high": number(difference.interval.high),
        "pairing": difference.pairing,
        "p_value": p_value,
        "p_adjusted": p_value,
        "verdict": "same" if difference.pairing == "identical" else "unclear",
    }


def since(baseline: Baseline) -> Since:
    now, then = baseline.now, baseline.then
    found, found_before = _findings(now), _findings(then)
    return Since(
        data_name=then.results["data"]["name"],
        sha256=then.results["data"]["sha256"],
        n=then.size(),
        settings=list(_settings(now, then)),
        new_groups=_groups_only_in(now, then),
        gone_groups=_groups_only_in(then, now),
        new_findings=[position for key, position in found.items() if key not in found_before],
        gone_findings=[
            GoneFinding(kind=kind, columns=list(columns), metric=metric)
            for kind, columns, metric in found_before
            if (kind, columns, metric) not in found
        ],
    )


def _findings(index: Index) -> dict[tuple[str, tuple[str, ...], str | None], int]:
    """The position of each problem, by what makes it the same problem in another audit."""
    positions: dict[tuple[str, tuple[str, ...], str | None], int] = {}
    for position, finding in enumerate(index.results["findings"]):
        if _is_a_problem(finding):
            positions.setdefault(
                (finding["kind"], tuple(finding.get("columns") or ()), finding.get("metric")), position
            )
    return positions


def _is_a_problem(finding: Finding) -> bool:
    return bool(finding["severity"] != "info" and finding["kind"] not in NOT_PROBLEMS)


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
