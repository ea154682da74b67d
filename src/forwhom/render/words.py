"""The phrases that templates build sentences from: groups and outcomes in the user's terms, and figures."""

import re
from collections.abc import Mapping
from typing import Any

from forwhom.render.formats import (
    NOT_AVAILABLE,
    exact,
    index_value,
    number,
    percent,
    sentence,
    supported_decimals,
    two_digits_at_least,
)
from forwhom.results.index import Index
from forwhom.results.records import MISSING_GROUP, GroupKey

Figures = Mapping[str, Any]
DECISIONS = {
    "harm": ("flagged", "cleared"),
    "benefit": ("selected", "turned down"),
    None: ("predicted positive", "predicted negative"),
}
_READS_AS_ADJECTIVE = re.compile(r"[^\W\d_]{3,}(?:[ -][^\W\d_]{3,})?")
_NO_ADJECTIVES = {
    "yes",
    "true",
    "false",
    "other",
    "others",
    "none",
    "unknown",
    "low",
    "medium",
    "high",
    "all",
}


class Words:
    """Every method returns plain text, which the output then escapes."""

    def __init__(self, index: Index) -> None:
        self.index = index
        config, terms, name = index.config, index.config["terms"], index.model["model"]
        self.rows: str = terms["rows"]
        self.who: str = terms["who"]
        self.title: str = config["title"] or ("Model audit" if name == "model" else f"Audit of {name}")
        self.level = f"{exact(round(config['confidence'] * 100, 6))}%"
        positive, negative = DECISIONS[config["positive_is"]]
        if config["label"] is None and config["positive_is"] is None:
            positive, negative = "selected", "not selected"
        self.flagged: str = terms["positive_decision"] or positive
        self.passed: str = terms["negative_decision"] or (
            f"not {self.flagged}" if terms["positive_decision"] else negative
        )
        self.did: str = terms["positive_label"] or "had a positive outcome"
        if index.table(
            "confusion"
        ):  # with several classes, a probability is judged by whether its class was right
            self.did = "were classed rightly"
        self.did_not: str = terms["negative_label"] or "had a negative outcome"
        own_terms = terms["positive_label"], terms["negative_label"]
        self.positives, self.negatives = (
            f"{self.who} {term}" if term else f"with a {sign} outcome"
            for term, sign in zip(own_terms, ("positive", "negative"), strict=True)
        )

    def column(self, *columns: str) -> str:
        return " × ".join(self.index.config["groups"][column]["title"] or column for column in columns)

    def name(self, group: GroupKey) -> str:
        """For a table or a legend."""
        return " × ".join(group.values()) or "All"

    def group(self, group: GroupKey) -> str:
        """For a sentence: `African-American defendants`, or `cases with region “north”`."""
        if not group:
            return self.rows
        (column, name), *more = group.items()
        if more:
            return f"{self.rows} with " + " and ".join(self._condition(*item) for item in group.items())
        phrase = self.index.config["groups"][column]["phrase"]
        if phrase and name != MISSING_GROUP:
            return str(phrase.replace("{}", name))
        is_adjective = (
            name[0].isupper() and _READS_AS_ADJECTIVE.fullmatch(name) and name.lower() not in _NO_ADJECTIVES
        )
        if is_adjective and self.rows != "cases":
            return f"{name.lower() if name in ('Male', 'Female') else name} {self.rows}"
        return f"{self.rows} with {self._condition(column, name)}"

    def column_term(self, column: str) -> str:
        """The column, for the middle of a sentence."""
        title = self.index.config["groups"].get(column, {}).get("title")
        return str(title.lower() if title and title == title.capitalize() else title or column)

    def _condition(self, column: str, name: str) -> str:
        return (
            f"no {self.column_term(column)} given"
            if name == MISSING_GROUP
            else f"{self.column_term(column)} “{name}”"
        )

    def conditions(self, found_slice: Figures) -> str:
        phrases = []
        for one in found_slice["conditions"]:
            column, start, end = self.column_term(one["column"]), exact(one["start"]), exact(one["end"])
            if one["value"] is not None:
                phrases.append(self._condition(one["column"], one["value"]))
            elif one["start"] is None:
                phrases.append(f"{column} under {end}")
            else:
                phrases.append(
                    f"{column} at least {start}"
                    if one["end"] is None
                    else f"{column} from {start} to under {end}"
                )
        return " and ".join(phrases)

    def fault(self, reason: str) -> str:
        """Why rows were left out: `missing_score` is `no score`."""
        if reason == "unmatched":
            return "no match in the joined file"
        kind, _, key = reason.partition("_")
        return f"no {key}" if kind == "missing" else f"a {key} of zero"

    def label(self, metric: str) -> str:
        return self.index.definitions[metric]["label"]

    def term(self, metric: str) -> str:
        """The label, for the middle of a sentence."""
        label = self.label(metric)
        is_name = (
            label[1:2] != label[1:2].lower()
            or not label[1:2].isalpha()
            or label.startswith(("Brier", "Cohen", "Matthews"))
        )
        return label if is_name else label[0].lower() + label[1:]

    def plain(self, metric: str) -> str:
        """The metric in the user's own terms, where it has such a name."""
        plain = {
            "selection_rate": self.flagged,
            "scoring_rate": "scored above the median",
            "base_rate": self.did,
            "fpr": f"wrongly {self.flagged}",
            "fnr": f"wrongly {self.passed}",
            "recall": f"rightly {self.flagged}",
            "specificity": f"rightly {self.passed}",
            "precision": f"right when {self.flagged}",
            "npv": f"right when {self.passed}",
            "accuracy": "right overall",
            "auc": "ranking",
            "calibration_bias": "predicted minus observed",
        }
        return sentence(plain.get(metric) or self.label(metric))

    def scale(self, metric: str) -> str:
        return self.index.definitions[metric]["scale"] if metric in self.index.definitions else "rate"

    def format(self, metric: str, value: float | None, figure: Figures | None = None) -> str:
        """A value of the metric, to the digits that the figure's interval supports."""
        if value is None:
            return NOT_AVAILABLE
        scale = self.scale(metric)
        decimals = supported_decimals(figure["low"], figure["high"]) if figure else None
        if metric == "mape":
            return percent(value, min(max((decimals or 0) - 2, 0), 6))
        if scale == "count":
            return number(value, 0 if abs(value) >= 100 else None)
        if scale == "rate":
            return percent(value, min(max((decimals or 0) - 2, 0), 6))
        if scale == "points":
            return number(
                value * 100,
                max((decimals or 0) - 2, 1),
                signed=self.index.definitions[metric]["better"] == "zero",
            )
        if scale == "index":
            return index_value(value, min(max(decimals or 0, 2), 6), metric)
        return number(value, two_digits_at_least(value, decimals), scale == "signed")

    def value(self, figure: Figures | None) -> str:
        return self.format(figure.get("metric", ""), figure["value"], figure) if figure else NOT_AVAILABLE

    def interval(self, figure: Figures) -> str:
        if figure["low"] is None and figure["high"] is None:
            return ""
        if figure["low"] == figure["high"] == 1 and figure.get("metric", "").endswith("impact_ratio"):
            return "the highest"
        low, high = (self.format(figure.get("metric", ""), figure[end], figure) for end in ("low", "high"))
        return _span(low.removesuffix("%"), high)

    def counted(self, figure: Figures) -> str:
        """`45% (805 of 1,795)`. A weighted rate is no plain fraction of its cases."""
        counts = f"{number(figure['k'])} of" if "k" in figure else "weighted, of"
        return f"{self.value(figure)} ({counts} {number(figure['n'])})"

    def with_interval(self, figure: Figures) -> str:
        return f"{self.value(figure)} ({self.level} interval {self.interval(figure)})"

    def _differs_in_points(self, metric: str) -> bool:
        return self.scale(metric) in ("rate", "points") or metric == "mape"

    def difference(self, metric: str, gap: Figures, field: str = "difference", signed: bool = True) -> str:
        """One number of a gap. Shares differ in points."""
        value, decimals = gap[field], supported_decimals(gap["low"], gap["high"])
        if value is None:
            return NOT_AVAILABLE
        if self._differs_in_points(metric):
            decimals = max(
                (decimals or 0) - 2, int(0 < abs(gap["difference"]) < 0.01 and (decimals or 2) > 1)
            )
            return number(value * 100, decimals, signed)
        if self.scale(metric) == "index":
            return number(value, max(decimals or 0, 2), signed)
        return number(value, two_digits_at_least(gap["difference"], decimals), signed)

    def difference_interval(self, metric: str, gap: Figures, signed: bool = True) -> str:
        return _span(*(self.difference(metric, gap, end, signed) for end in ("low", "high")))

    def more(self, metric: str, gap: Figures, up: str = "more", down: str = "fewer") -> str:
        """`21 points more (95% interval 18 to 25)`."""
        rises = gap["difference"] >= 0
        if not rises:
            low, high = (None if gap[end] is None else -gap[end] for end in ("high", "low"))
            gap = {"difference": -gap["difference"], "low": low, "high": high}
        size = self.difference(metric, gap, signed=False)
        unit = (" point" if size == "1" else " points") if self._differs_in_points(metric) else ""
        interval = self.difference_interval(metric, gap, signed=False)
        return f"{size}{unit} {up if rises else down} ({self.level} interval {interval})"

    def times_as_often(self, worse: Figures, better: Figures) -> str:
        """A multiple only where the smaller rate is known well enough to divide by."""
        ratio = worse["value"] / better["value"] if better["low"] > better["value"] / 2 > 0 else 0
        if ratio < 1.25:
            return "far more often than" if worse["low"] > 2 * better["high"] else "more often than"
        if 1.85 <= ratio < 2.05:
            return "nearly twice as often as" if ratio < 1.95 else "twice as often as"
        return f"{number(ratio, int(ratio < 5))} times as often as"

    def count(self, amount: int, singular: str, plural: str | None = None) -> str:
        return f"{number(amount)} {singular if amount == 1 else plural or singular + 's'}"


def _span(low: str, high: str) -> str:
    if NOT_AVAILABLE in (low, high):
        return "unbounded" if low == high else f"up to {high}" if low == NOT_AVAILABLE else f"from {low}"
    return f"{low} to {high}"
