"""The phrases that templates build sentences from, as `w`: outcomes, metrics and methods in the user's terms."""

from collections.abc import Mapping
from typing import Any

from forwhom.render.figure_words import Figures
from forwhom.render.formats import bound, exact, number, sentence, series
from forwhom.render.group_words import GroupWords
from forwhom.results.index import Index
from forwhom.results.records import EXPOSED
from forwhom.text import folded

DECISIONS = {
    "harm": ("flagged", "cleared"),
    "benefit": ("selected", "turned down"),
    None: ("predicted positive", "predicted negative"),
}
FAULTS = {"unmatched": "no match in the joined file", EXPOSED: "figures that subtraction would reveal"}
FEW_CLUSTERS = 30
MOST_COUNTED_CLUSTERS = 2**16
SCORES = {
    "probability": ", a probability",
    "rank": ", a score that ranks",
    "logit": ", a logit, read as a probability",
    "confidence": ", the confidence in each decision, read as the positive class’s probability",
    "vector": ", a vector, read as the positive class’s probability",
    None: "",
}
UNNAMED = ("model", "probabilities", "probs", "logits")
REPAIRS = {"platt": "Platt scaling", "isotonic": "Isotonic regression"}


class Words(GroupWords):
    """Every method returns plain text, which the output then escapes."""

    def __init__(self, index: Index) -> None:
        super().__init__(index)
        config, terms, name = index.config, index.config["terms"], index.model["model"]
        self.task = index.results["task"]
        self.who: str = terms["who"]
        self.title: str = config["title"] or ("Model audit" if name in UNNAMED else f"Audit of {name}")
        positive, negative = DECISIONS[config["positive_is"]]
        if config["label"] is None and config["positive_is"] is None:
            positive, negative = "selected", "not selected"
        self.flagged: str = terms["positive_decision"] or positive
        self.passed: str = terms["negative_decision"] or (
            f"not {self.flagged}" if terms["positive_decision"] else negative
        )
        self.did: str = terms["positive_label"] or "had a positive outcome"
        if self.task == "multiclass":
            # With several classes, a probability is judged by whether its class was right.
            self.did = "were classed rightly"
        self.did_not: str = terms["negative_label"] or "had a negative outcome"
        self.has_labels = self.task == "multilabel"
        self.kind_of_class = "label" if self.has_labels else "class"
        self.cluster: str | None = index.results["data"].get("cluster")
        own_terms = terms["positive_label"], terms["negative_label"]
        self.positives, self.negatives = (
            f"{self.who} {term}" if term else f"with a {sign} outcome"
            for term, sign in zip(own_terms, ("positive", "negative"), strict=True)
        )

    @property
    def kind_of_score(self) -> str:
        """Follows the model's name."""
        model = self.index.model
        if self.index.config.get("selected"):
            return f", how many in each row were {self.flagged}"
        return SCORES[model.get("read_from") or model["score_is"]] if model["score"] else ""

    @property
    def score_lead(self) -> str:
        """Goes before the score's column, where a threshold is not on that column's own values."""
        return "the probability from " if "read_from" in self.index.model else ""

    @property
    def period(self) -> str:
        return str(self.index.config["time"]["by"])

    @property
    def has_periods_as_clusters(self) -> bool:
        time = self.index.config.get("time")
        return bool(time and self.cluster and folded(self.cluster) == folded(time["column"]))

    @property
    def cluster_unit(self) -> str:
        return self.period if self.has_periods_as_clusters else "value"

    def from_to(self, trend: Figures) -> str:
        """The ends of a fitted line."""
        metric = trend["metric"]
        if "reference" in trend:
            start, end = (self.difference(metric, trend, one) for one in ("start", "end"))
        else:
            start, end = (self.format(metric, trend[one], trend) for one in ("start", "end"))
        in_points = self.differs_in_points(metric) if "reference" in trend else self.scale(metric) == "points"
        return f"from {start} to {end}{' points' * in_points}"

    @property
    def approximation(self) -> str:
        """For data that was too large for memory: which figures are not exact, or are of a sample."""
        data = self.index.results["data"]
        if "not_sampled" in data["left_out"]:
            return (
                "The data is too large for memory, and fitting needs the rows themselves, "
                "so the model was fitted and audited on a seeded random sample."
            )
        if "binning_error" not in data:
            return ""
        streamed = "The data is too large for memory, so it was read in chunks."
        if not data["binning_error"]:
            return f"{streamed} Every metric is exact."
        ranked = ("auc", "average_precision", "miscalibration", "discrimination")
        terms = [self.term(key) for key in ranked if key in self.index.definitions]
        return (
            f"{streamed} Counts, figures at a threshold and losses are exact. Scores were put in fine bins, "
            f"so {series(terms)} are within {bound(data['binning_error'])} of their exact values "
            "in every group, and a difference between two is within twice that."
        )

    @property
    def clustering(self) -> str:
        """Which rows the intervals take to go together, or that none do."""
        data = self.index.results["data"]
        if self.cluster is None:
            units = "the cases that the rows stand for" if self.index.config["count"] else "rows"
            return (
                f"Intervals take {units} as independent, "
                "so they may be too narrow if one person or site gives several."
            )
        said = f"{self._sharing} ({self._cluster_count} clusters)."
        if data["cluster_unasked"]:
            said += " That column looks like an identifier; “cluster: false” in the config turns this off."
        if data["clusters"] < FEW_CLUSTERS:
            said += " With so few clusters, intervals are wider and a real gap can go unseen."
        return said

    @property
    def clustering_in_brief(self) -> str:
        """For the terminal and a ticket. Empty without clusters."""
        if self.cluster is None:
            return ""
        is_unasked = self.index.results["data"]["cluster_unasked"]
        how = "; found by its name, and “cluster: false” turns this off" if is_unasked else ""
        return f"{self._sharing} ({self._cluster_count} {self.cluster_unit}s{how})."

    @property
    def _sharing(self) -> str:
        return f"Intervals allow for rows that share a {self.cluster_unit} of “{self.cluster}”"

    @property
    def _cluster_count(self) -> str:
        count = self.index.results["data"]["clusters"]
        return f"about {number(round(count, -3))}" if count >= MOST_COUNTED_CLUSTERS else number(count)

    @property
    def kept_together(self) -> str:
        """A sentence to follow one about a random split, if there are clusters."""
        return (
            f"Rows that share a {self.cluster_unit} of “{self.cluster}” stay together."
            if self.cluster
            else ""
        )

    def fault(self, reason: str) -> str:
        """Why rows were left out: `missing_score` is `no score`."""
        if reason in FAULTS:
            return FAULTS[reason]
        kind, _, key = reason.partition("_")
        return f"no {key}" if kind == "missing" else f"a {key} of zero"

    def budget(self, model: Mapping[str, Any]) -> str:
        """How a model's threshold was found, as a sentence. Empty if it was given."""
        if not (budget := model.get("budget")):
            return ""
        share = f"{exact(round(budget['limit'] * 100, 10))}%"
        goal = {
            "fpr": f"within a false positive rate of {share}",
            "selection_rate": f"within a budget of {share} of all",
            "top": f"within a budget of {number(budget['limit'], 0)}",
        }.get(budget["kind"], f"with a {budget['kind']} of at least {share}")
        if budget["selects_nobody"]:
            return f"No threshold selects anyone {goal}, so this one lies above all the scores."
        return f"That threshold selects the {'fewest' if budget['kind'] == 'recall' else 'most'} {self.rows} {goal}."

    def price(self, error: str) -> str:
        """Completes “a false positive costs …”."""
        price = self.index.config["costs"][error]
        return f"its row’s “{price}”" if isinstance(price, str) else exact(price)

    def trivial_rule(self, selects: str | None) -> str:
        """Completes “it costs less than …”."""
        if selects is None:
            return "always predicting the most common outcome"
        return f"having all {self.rows} {self.flagged if selects == 'everyone' else self.passed}"

    def comparators(self, columns: list[str]) -> str:
        """Whom the impact ratios of a column or intersection are against, as a sentence."""
        if self.index.overlaps(columns):
            column, rest = self.column_term(columns[0]), self.reference(columns)
            return (
                f"By {column}, a group’s impact ratio is against {rest}, or 1 if its own rate is the higher."
            )
        bars = {
            one["metric"]: one["against"] for one in self.index.within("metrics", columns) if "against" in one
        }
        if len(set(map(str, bars.values()))) == 1:
            return f"Impact ratios are against {self.group(next(iter(bars.values())))}."
        return " ".join(f"The {self.term(key)} is against {self.group(bar)}." for key, bar in bars.items())

    def repair(self, method: str) -> str:
        return REPAIRS[method]

    def repair_term(self, method: str) -> str:
        """The same, for the middle of a sentence."""
        return REPAIRS[method] if method == "platt" else REPAIRS[method].lower()

    def tolerance(self, preposition: str) -> str:
        """`5 points, or a ratio of 0.8 to 1.25`."""
        difference, ratio = (self.index.config["tolerance"][key] for key in ("difference", "ratio"))
        points = "" if self.task == "regression" else f"{exact(round(difference * 100, 6))} points, or "
        return f"{points}a ratio {preposition} {exact(ratio)} to {exact(round(1 / ratio, 2))}"

    def label(self, metric: str) -> str:
        return self.index.definitions[metric]["label"]

    def label_with_unit(self, metric: str) -> str:
        return self.label(metric) + (", points" if self.scale(metric) == "points" else "")

    def term(self, metric: str) -> str:
        """The label, for the middle of a sentence."""
        label = self.label(metric)
        is_name = (
            label[1:2] != label[1:2].lower()
            or not label[1:2].isalpha()
            or label.startswith(("Brier", "Cohen", "Hamming", "Matthews"))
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
            "bpsn_auc": "its negatives below others’ positives",
            "bnsp_auc": "its positives above others’ negatives",
            "hamming_loss": "decisions wrong",
            "subset_accuracy": "all labels right",
            "calibration_bias": "predicted minus observed",
        }
        return sentence(plain.get(metric) or self.label(metric))

    def count(self, amount: int, singular: str, plural: str | None = None) -> str:
        return f"{number(amount)} {singular if amount == 1 else plural or singular + 's'}"
