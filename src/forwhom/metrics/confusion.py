"""Metrics of a confusion matrix, shaped [..., true class, decided class]."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from forwhom.metrics.record import Composite, Count, Formula, Mean, Share
from forwhom.tallies.mass import Floats, ratio
from forwhom.tallies.moments import Moments

NO_POSITIVES = "no case has a positive outcome"
NO_NEGATIVES = "no case has a negative outcome"
ONE_OUTCOME = "all cases have the same outcome"
_NO, _YES, _ANY = 0, 1, slice(None)


def _cells(true: Any, decided: Any) -> Formula:
    axes = tuple(range(-[true, decided].count(_ANY), 0))

    def total(table: Floats) -> Floats:
        cells = table[..., true, decided]
        summed: Floats = cells.sum(axes) if axes else cells
        return summed

    return total


tn, fp, fn, tp = _cells(_NO, _NO), _cells(_NO, _YES), _cells(_YES, _NO), _cells(_YES, _YES)
negatives, positives = _cells(_NO, _ANY), _cells(_YES, _ANY)
passed_over, selected, everyone = _cells(_ANY, _NO), _cells(_ANY, _YES), _cells(_ANY, _ANY)


def correct(table: Floats) -> Floats:
    diagonal: Floats = np.trace(table, axis1=-2, axis2=-1)
    return diagonal


def _margin_shares(table: Floats) -> tuple[Floats, Floats]:
    true, decided = table.sum(-1), table.sum(-2)
    return ratio(true, true.sum(-1, keepdims=True)), ratio(decided, decided.sum(-1, keepdims=True))


def _kappa(table: Floats) -> Floats:
    true, decided = _margin_shares(table)
    by_chance = (true * decided).sum(-1)
    return ratio(ACCURACY.formula(table) - by_chance, 1 - by_chance)


def _mcc(table: Floats) -> Floats:
    true, decided = _margin_shares(table)
    spread = np.sqrt((true * (1 - true)).sum(-1) * (decided * (1 - decided)).sum(-1))
    return ratio(ACCURACY.formula(table) - (true * decided).sum(-1), spread)


def lift(table: Floats) -> Floats:
    return ratio(PRECISION.formula(table), BASE_RATE.formula(table.sum(-1)))


def net_benefit(table: Floats, threshold: Floats) -> Floats:
    """True positives per case, less false positives at the odds that the threshold implies."""
    return ratio(tp(table) - fp(table) * ratio(threshold, (1 - threshold).clip(min=0)), everyone(table))


def _cell_count(key: str, label: str, definition: str, cell: Formula) -> Count:
    return Count(
        key=key, label=label, definition=definition, formula=lambda t: float(cell(t.confusion.weight))
    )


N = Count(key="n", label="Cases", definition="The number of cases.", formula=attrgetter("size"))
CELL_COUNTS = (
    _cell_count("tp", "True positives", "Positive outcome, positive decision.", tp),
    _cell_count("fp", "False positives", "Negative outcome, positive decision.", fp),
    _cell_count("fn", "False negatives", "Positive outcome, negative decision.", fn),
    _cell_count("tn", "True negatives", "Negative outcome, negative decision.", tn),
)
BASE_RATE = Share(
    key="base_rate",
    label="Base rate",
    definition="The share of cases with a positive outcome.",
    better="neither",
    reads=attrgetter("outcomes"),
    part=lambda outcomes: outcomes[..., 1],
    whole=lambda outcomes: outcomes.sum(-1),
)
SELECTION_RATE = Share(
    key="selection_rate",
    label="Selection rate",
    definition="The share of cases that get a positive decision.",
    better="neither",
    part=selected,
    whole=everyone,
)
ACCURACY = Share(
    key="accuracy",
    label="Accuracy",
    definition="The share of decisions that are right.",
    better="higher",
    part=correct,
    whole=everyone,
)
PRECISION = Share(
    key="precision",
    label="Precision",
    definition="Of the positive decisions, the share that are right.",
    better="higher",
    part=tp,
    whole=selected,
    undefined_when="no case gets a positive decision",
)
NPV = Share(
    key="npv",
    label="Negative predictive value",
    definition="Of the negative decisions, the share that are right.",
    better="higher",
    part=tn,
    whole=passed_over,
    undefined_when="no case gets a negative decision",
)
RECALL = Share(
    key="recall",
    label="Recall",
    definition="Of the positive outcomes, the share that are caught: the true positive rate.",
    better="higher",
    part=tp,
    whole=positives,
    same_test_as="fnr",
    undefined_when=NO_POSITIVES,
)
FNR = Share(
    key="fnr",
    label="False negative rate",
    definition="Of the positive outcomes, the share that are missed.",
    better="lower",
    part=fn,
    whole=positives,
    undefined_when=NO_POSITIVES,
)
SPECIFICITY = Share(
    key="specificity",
    label="Specificity",
    definition="Of the negative outcomes, the share that get a negative decision.",
    better="higher",
    part=tn,
    whole=negatives,
    same_test_as="fpr",
    undefined_when=NO_NEGATIVES,
)
FPR = Share(
    key="fpr",
    label="False positive rate",
    definition="Of the negative outcomes, the share that wrongly get a positive decision.",
    better="lower",
    part=fp,
    whole=negatives,
    undefined_when=NO_NEGATIVES,
)
BALANCED_ACCURACY = Composite(
    key="balanced_accuracy",
    label="Balanced accuracy",
    definition="The mean of recall and specificity. Guessing scores 0.5, however rare the outcome.",
    better="higher",
    formula=lambda table: (RECALL.formula(table) + SPECIFICITY.formula(table)) / 2,
    undefined_when=ONE_OUTCOME,
)
F1 = Composite(
    key="f1",
    label="F1",
    definition="The harmonic mean of precision and recall.",
    better="higher",
    formula=lambda table: ratio(2 * tp(table), positives(table) + selected(table)),
    undefined_when="no case has a positive outcome or decision",
)
MCC = Composite(
    key="mcc",
    label="Matthews correlation",
    definition="The correlation of decisions with outcomes: 0 for guessing, 1 if all are right.",
    better="higher",
    lowest=-1,
    formula=_mcc,
    undefined_when="all outcomes or all decisions are the same",
)
KAPPA = Composite(
    key="kappa",
    label="Cohen’s kappa",
    definition="Agreement with the outcomes beyond chance: 0 for guessing, 1 if all are right.",
    better="higher",
    lowest=-1,
    formula=_kappa,
    undefined_when="all outcomes and decisions are the same",
)
DECISION_METRICS = (
    *(SELECTION_RATE, ACCURACY, BALANCED_ACCURACY, PRECISION, NPV, RECALL, FNR, SPECIFICITY, FPR),
    *(F1, MCC, KAPPA, *CELL_COUNTS),
)


@dataclass(frozen=True, kw_only=True)
class Cost(Mean):
    prices: tuple[float, float, float, float]
    """What a true negative, false positive, false negative and true positive each cost."""

    def formula(self, table: Floats) -> Floats:
        return ratio(everyone(table * np.reshape(self.prices, (2, 2))), everyone(table))


def cost(false_positive: float, false_negative: float) -> Cost:
    prices = (0.0, false_positive, false_negative, 0.0)
    return Cost(
        key="cost",
        label="Cost per case",
        definition="The configured cost of the wrong decisions, divided by all cases.",
        prices=prices,
        reads=lambda tally: Moments.of(np.array(prices), tally.confusion.map(np.ravel)),
        extremes=(0.0, max(prices)),
        highest=max(prices),
    )
