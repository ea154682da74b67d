"""Metrics of a confusion matrix, shaped [..., true class, decided class]."""

from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from forwhom.metrics.record import Composite, Exact, Feature, Formula, OfDecisions, OverClasses, Share
from forwhom.tallies.mass import Flags, Floats, ratio

DECIDED: tuple[Feature, ...] = ("binary", "selects")
NO_POSITIVES = "no case has a positive outcome"
NO_NEGATIVES = "no case has a negative outcome"
ONE_OUTCOME = "all cases have the same outcome"
_NO, _YES, _ANY = 0, 1, slice(None)


def _cells(true: Any, decided: Any) -> Formula:
    if _ANY not in (true, decided):
        return lambda table: table[..., true, decided]
    # Adding two slices is several times quicker than NumPy's sum over so short an axis.
    first, second = (_cells(one, decided) if true is _ANY else _cells(true, one) for one in (_NO, _YES))
    return lambda table: first(table) + second(table)


tn, fp, fn, tp = _cells(_NO, _NO), _cells(_NO, _YES), _cells(_YES, _NO), _cells(_YES, _YES)
negatives, positives = _cells(_NO, _ANY), _cells(_YES, _ANY)
passed_over, selected = _cells(_ANY, _NO), _cells(_ANY, _YES)


def everyone(table: Floats) -> Floats:
    return negatives(table) + positives(table) if table.shape[-1] == 2 else table.sum((-2, -1))


def correct(table: Floats) -> Floats:
    diagonal: Floats = np.einsum("...ii->...", table)
    return diagonal


def one_against_rest(table: Floats) -> Floats:
    """[..., true, decided] becomes a two-by-two table per class: [..., class, 2, 2]."""
    hits = np.diagonal(table, axis1=-2, axis2=-1)
    true, false = table.sum(-1), table.sum(-2) - hits
    missed, others = true - hits, true.sum(-1, keepdims=True) - true
    return np.stack([others - false, false, missed, hits], -1).clip(min=0).reshape(*hits.shape, 2, 2)


def _beyond_chance(table: Floats) -> Floats:
    return tp(table) * tn(table) - fp(table) * fn(table)


def averaged(metric: Share | Composite, covers: Flags, by_size: bool = False) -> OverClasses:
    def terms(classes: Floats) -> list[Floats]:
        sizes = covers * (positives(classes) if by_size else 1.0)
        return [np.nan_to_num(metric.formula(classes)) * sizes, sizes]

    return OverClasses(terms, ratio)


kappa = OverClasses(lambda one: [_beyond_chance(one), positives(one) * passed_over(one)], ratio)
mcc = OverClasses(
    lambda one: [_beyond_chance(one), positives(one) * negatives(one), selected(one) * passed_over(one)],
    lambda agreed, true, decided: ratio(agreed, np.sqrt(true) * np.sqrt(decided)),
)


def lift(table: Floats) -> Floats:
    return ratio(PRECISION.formula(table), BASE_RATE.formula(table.sum(-1)))


def net_benefit(table: Floats, threshold: Floats) -> Floats:
    """True positives per case, less false positives at the odds that the threshold implies."""
    return ratio(tp(table) - fp(table) * ratio(threshold, (1 - threshold).clip(min=0)), everyone(table))


def _cell_count(key: str, label: str, definition: str, cell: Formula) -> Exact:
    return Exact(
        key=key,
        label=label,
        definition=definition,
        needs=DECIDED,
        formula=lambda tally: cell(tally.tables["confusion"].mass.weight),
    )


N = Exact(key="n", label="Cases", definition="The number of cases.", needs=(), formula=attrgetter("sizes"))
BASE_RATE = Share(
    key="base_rate",
    label="Base rate",
    definition="The share of cases with a positive outcome.",
    needs=("binary",),
    better="neither",
    table="outcomes",
    part=lambda outcomes: outcomes[..., 1],
    whole=lambda outcomes: outcomes.sum(-1),
    prominence="main",
    topic=None,
    is_compared=False,
)
SELECTION_RATE = Share(
    key="selection_rate",
    label="Selection rate",
    definition="The share of cases that get a positive decision.",
    needs=("selects",),
    better="neither",
    part=selected,
    whole=everyone,
)
ACCURACY = Share(
    key="accuracy",
    label="Accuracy",
    definition="The share of decisions that are right.",
    needs=DECIDED,
    better="higher",
    part=correct,
    whole=everyone,
    prominence="main",
    is_paired=True,
)
BALANCED_ACCURACY = Composite(
    key="balanced_accuracy",
    label="Balanced accuracy",
    definition="The mean of recall and specificity. Guessing scores 0.5, however rare the outcome.",
    needs=DECIDED,
    better="higher",
    formula=lambda table: (RECALL.formula(table) + SPECIFICITY.formula(table)) / 2,
    undefined_when=ONE_OUTCOME,
    prominence="detail",
    is_compared=False,
)
FPR = Share(
    key="fpr",
    label="False positive rate",
    definition="Of the negative outcomes, the share that wrongly get a positive decision.",
    needs=DECIDED,
    better="lower",
    part=fp,
    whole=negatives,
    undefined_when=NO_NEGATIVES,
    is_compared_by_class=True,
    is_watched=True,
    is_paired=True,
)
FNR = Share(
    key="fnr",
    label="False negative rate",
    definition="Of the positive outcomes, the share that are missed.",
    needs=DECIDED,
    better="lower",
    part=fn,
    whole=positives,
    undefined_when=NO_POSITIVES,
    is_compared_by_class=True,
    is_watched=True,
)
PRECISION = Share(
    key="precision",
    label="Precision",
    definition="Of the positive decisions, the share that are right.",
    needs=DECIDED,
    better="higher",
    part=tp,
    whole=selected,
    undefined_when="no case gets a positive decision",
    is_compared_by_class=True,
    is_paired=True,
)
NPV = Share(
    key="npv",
    label="Negative predictive value",
    definition="Of the negative decisions, the share that are right.",
    needs=DECIDED,
    better="higher",
    part=tn,
    whole=passed_over,
    undefined_when="no case gets a negative decision",
    prominence="detail",
)
RECALL: Share = Share(
    key="recall",
    label="Recall",
    definition="Of the positive outcomes, the share that are caught: the true positive rate.",
    needs=DECIDED,
    better="higher",
    part=tp,
    whole=positives,
    retells="fnr",
    undefined_when=NO_POSITIVES,
    prominence="main",
    is_compared_by_class=True,
    is_paired=True,
)
SPECIFICITY: Share = Share(
    key="specificity",
    label="Specificity",
    definition="Of the negative outcomes, the share that get a negative decision.",
    needs=DECIDED,
    better="higher",
    part=tn,
    whole=negatives,
    retells="fpr",
    undefined_when=NO_NEGATIVES,
    prominence="detail",
)
F1 = Composite(
    key="f1",
    label="F1",
    definition="The harmonic mean of precision and recall.",
    needs=DECIDED,
    better="higher",
    formula=lambda table: ratio(2 * tp(table), positives(table) + selected(table)),
    undefined_when="no case has a positive outcome or decision",
    prominence="main",
    is_compared=False,
    is_paired=True,
)
MCC = Composite(
    key="mcc",
    label="Matthews correlation",
    definition="The correlation of decisions with outcomes: 0 for guessing, 1 if all are right.",
    needs=DECIDED,
    better="higher",
    lowest=-1,
    formula=lambda table: mcc(one_against_rest(table)),
    undefined_when="all outcomes or all decisions are the same",
    prominence="detail",
    is_compared=False,
)
KAPPA = replace(
    MCC,
    key="kappa",
    label="Cohen’s kappa",
    definition="Agreement with the outcomes beyond chance: 0 for guessing, 1 if all are right.",
    formula=lambda table: kappa(one_against_rest(table)),
    undefined_when="all outcomes and decisions are the same",
    prominence="main",
)
CELL_COUNTS = (
    _cell_count("tp", "True positives", "Positive outcome, positive decision.", tp),
    _cell_count("fp", "False positives", "Negative outcome, positive decision.", fp),
    _cell_count("fn", "False negatives", "Positive outcome, negative decision.", fn),
    _cell_count("tn", "True negatives", "Negative outcome, negative decision.", tn),
)


def cost(false_positive: float, false_negative: float) -> OfDecisions:
    prices = np.array([[0, false_positive], [false_negative, 0]], np.float64)
    return OfDecisions(
        key="cost",
        label="Cost per case",
        definition="The configured cost of the wrong decisions, divided by all cases.",
        needs=(*DECIDED, "costs"),
        per_row=lambda rows: prices[rows.outcome, rows.prediction],
        formula=lambda table: ratio(false_positive * fp(table) + false_negative * fn(table), everyone(table)),
        extremes=(0.0, prices.max()),
        highest=prices.max(),
        prominence="main",
        is_paired=True,
    )


def cost_by_row(highest: float) -> OfDecisions:
    return replace(
        cost(highest, highest),
        per_row=lambda rows: rows.price * (rows.outcome != rows.prediction),
        formula=lambda table: ratio(fp(table[..., 2:, :]) + fn(table[..., 2:, :]), everyone(counted(table))),
        reads_prices=True,
        tail="cost",
    )


def counted(table: Floats) -> Floats:
    """A binary confusion matrix, without the prices that may ride below it."""
    return table[..., :2, :]


def at_cut(metric: Share | Composite | OfDecisions, table: Floats) -> Floats:
    """From a binary confusion matrix, with or without prices."""
    return metric.formula(
        table if isinstance(metric, OfDecisions) and metric.reads_prices else counted(table)
    )


COST = cost(1, 1)
"""An audit's own prices replace these."""
