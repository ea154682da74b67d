"""A classifier of several classes, from its decisions, its probabilities or both."""

from dataclasses import replace

import numpy as np

from forwhom.analyses.calibration import calibration
from forwhom.analyses.classes import by_class, confusion_cells
from forwhom.analyses.comparison import Side
from forwhom.analyses.confounding import compounding
from forwhom.analyses.folds import folds
from forwhom.analyses.gaps import gaps
from forwhom.analyses.performance import baseline, performance
from forwhom.analyses.same_score import same_score
from forwhom.analyses.study import Scorecard
from forwhom.config.schema import Config
from forwhom.data.chunks import Chunks
from forwhom.data.classes import class_codes, many_classes, read_classes
from forwhom.data.rows import Rows
from forwhom.data.survey import Survey, is_outside_probabilities
from forwhom.data.table import Table
from forwhom.errors import AuditError, listed
from forwhom.findings import calibration as calibration_rules
from forwhom.findings import classes, comparison, crossings, evidence, groups, overall
from forwhom.inference.averages import ranking_covariation
from forwhom.inference.paired import Contrast, OfMeans
from forwhom.metrics import confusion, probability
from forwhom.metrics.confusion import ACCURACY, FNR, FPR, PRECISION, RECALL, N
from forwhom.metrics.multiclass import DECISION_AVERAGES, PROBABILITY_METRICS, one_against_rest
from forwhom.metrics.ranking import RANKING_METRICS
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Floats, Integers, cross_tabulate
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import NO_SCORES, Scores
from forwhom.tallies.tally import Tally
from forwhom.tasks.record import Task
from forwhom.tasks.two_classes import scores_by_outcome
from forwhom.text import folded_value

ROUNDING_PER_CLASS = 0.005
CORRELATION_SAMPLE = 2000


def _read(table: Table, survey: Survey, config: Config) -> list[Rows]:
    models = config.audited_models
    stated = next((list(model.probabilities) for model in models.values() if model.probabilities), None)
    code_of, names = many_classes(list(map(read_classes, survey.classes.values())), stated)
    codes: dict[str | None, Integers] = {name: class_codes(table[name], code_of) for name in survey.classes}
    lots = table.lots() if stated else None
    all_rows = []
    for name, model in models.items():
        score = _probabilities(table, model.probabilities, names) if model.probabilities else None
        record = ModelRecord(
            model=name,
            score=None,
            prediction=model.prediction,
            score_is=None if score is None else "probability",
            decided_by="prediction" if model.prediction else "likeliest",
            threshold=None,
            classes=names,
        )
        decision = (
            codes[model.prediction] if model.prediction or score is None else score.argmax(1).astype(np.int16)
        )
        all_rows.append(Rows(record, codes[config.label], score, decision, lots=lots))
    return all_rows


def _probabilities(table: Table, columns: dict[str, str], classes: list[str]) -> Floats:
    by_class = {folded_value(name): table[column] for name, column in columns.items()}
    if by_class.keys() != set(map(folded_value, classes)):
        raise AuditError(
            f"Every model's `probabilities` must name the classes {listed(classes)}, not {listed(columns)}."
        )
    matrix = np.empty((len(table), len(classes)))
    for code, name in enumerate(classes):
        column = by_class[folded_value(name)]
        matrix[:, code] = values = column.numbers()
        column.refuse(
            is_outside_probabilities(values),
            "is outside 0..1. `probabilities` needs probabilities, not scores.",
        )
    totals = matrix.sum(1)
    if (faulty := np.abs(totals - 1) > min(ROUNDING_PER_CLASS * len(classes), 0.1) + 1e-6).any():
        row = int(faulty.argmax())
        column.refuse_row(
            row,
            f"brings the row's probabilities to {totals[row]:.3g}, not 1. "
            "Name each class's column under `probabilities`.",
        )
    return matrix


def _losses(rows: Rows) -> dict[str, Floats]:
    assert rows.score is not None and rows.truth is not None
    own = np.take_along_axis(rows.score, rows.truth[:, None], 1)[:, 0]
    others = np.einsum("ij,ij->i", rows.score, rows.score) - probability.squared_errors(0, own)
    return {"log_loss": probability.log_losses(1, own), "brier": others + probability.squared_errors(1, own)}


def _all_scores(rows: Rows) -> list[Scores]:
    """The likeliest class's, by whether it was right, and then each class's against the rest."""
    count = len(rows.model["classes"])
    if rows.score is None or rows.truth is None:
        return [NO_SCORES] * (1 + count)
    likeliest = rows.score.argmax(1)
    confidence = np.take_along_axis(rows.score, likeliest[:, None], 1)[:, 0]
    return [
        scores_by_outcome(likeliest == rows.truth, confidence, rows.mass),
        *(scores_by_outcome(rows.truth == code, rows.score[:, code], rows.mass) for code in range(count)),
    ]


def _tally(rows: Rows) -> Tally:
    assert rows.truth is not None
    count = len(rows.model["classes"])
    table = cross_tabulate([rows.truth, rows.prediction], (count, count), rows.mass)
    pairs = table.map(one_against_rest)
    pairs = pairs.map(lambda layer: layer * (pairs.cases > 0.5))  # no rounding residue in an empty cell
    per_class = [Tally(pairs[code].sum(1), pairs[code]) for code in range(count)]
    if rows.score is None:
        return Tally(table.sum(1), table, classes=tuple(per_class))
    top_label, *own_scores = _all_scores(rows)
    means = {key: Moments.of(losses, rows.mass) for key, losses in _losses(rows).items()}
    return Tally(
        table.sum(1),
        table,
        top_label,
        means | {"calibration_bias": probability.mean_over(top_label, probability.overshoots)},
        classes=tuple(replace(one, scores=scores) for one, scores in zip(per_class, own_scores, strict=True)),
    )


def _covariation(rows: Rows, whole: Tally) -> Tally:
    if rows.score is None or rows.truth is None or rows.lots is None:
        return Tally()
    sample = rows.lots * (1 if rows.mass is None else 1 / rows.mass.cases) < CORRELATION_SAMPLE / whole.size
    classes = [one.scores for one in whole.classes]
    return Tally(covariation=ranking_covariation(classes, rows.truth[sample], rows.score[sample]))


def _always_the_commonest_class(model: ModelRecord, overall: Tally) -> Tally:
    """Its probabilities, for every case, are the classes' shares."""
    shares = overall.outcomes.weight / overall.outcomes.weight.sum()
    present = np.flatnonzero(shares)
    trivial = np.tile(shares, (len(present), 1)) if model["score_is"] else None
    found = _tally(
        Rows(model, present, trivial, np.full(len(present), shares.argmax()), overall.outcomes[present])
    )
    return found.completed(Tally(covariation=np.eye(len(shares))))


def _scorecard(config: Config, model: ModelRecord, overall: Tally, rows: Chunks[Rows]) -> Scorecard:
    has_scores = model["score_is"] is not None
    metrics = (
        N,
        ACCURACY,
        confusion.KAPPA,
        confusion.MCC,
        *DECISION_AVERAGES,
        *PROBABILITY_METRICS * has_scores,
    )
    return Scorecard(
        metrics,
        compared=tuple(
            metric for metric in metrics if metric.key in ("accuracy", "log_loss", "calibration_bias")
        ),
        watched=(ACCURACY,),
        baseline=lambda: _always_the_commonest_class(model, overall),
        per_class=Scorecard(
            (N, confusion.BASE_RATE, *confusion.DECISION_METRICS, *RANKING_METRICS * has_scores),
            compared=(PRECISION, RECALL, FNR, FPR),
            watched=(),
        ),
    )


def _pair(first_side: Side, other_side: Side, config: Config) -> dict[str, Contrast]:
    first, other = first_side.rows, other_side.rows
    hits = (rows.prediction == rows.truth for rows in (first, other))
    found: dict[str, Contrast] = {"accuracy": OfMeans.of(next(hits), next(hits), first.mass, reach=1)}
    if first.score is not None and other.score is not None:
        theirs = _losses(other)
        found |= {key: OfMeans.of(losses, theirs[key], first.mass) for key, losses in _losses(first).items()}
    return found


MULTICLASS = Task(
    name="multiclass",
    read=_read,
    tally=_tally,
    all_scores=_all_scores,
    revisit=_covariation,
    scorecard=_scorecard,
    analyses=(performance, gaps, calibration, by_class, folds),
    advice=(baseline, confusion_cells, same_score, compounding),
    pair=_pair,
    rules=(
        *(overall.against_baseline, *classes.RULES, groups.unequal, crossings.worse_together),
        *(
            calibration_rules.miscalibrated,
            calibration_rules.unequal_calibration,
            *comparison.RULES,
            *evidence.RULES,
        ),
    ),
    foreign_keys=("score", "positive", "costs", "recalibrate"),
)
