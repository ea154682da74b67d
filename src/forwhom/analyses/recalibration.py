"""What recalibrating the score would buy, judged on cases that the fit never saw."""

from dataclasses import replace

import numpy as np

from forwhom.analyses.calibration import calibration_test, reliability_bins, reliability_records
from forwhom.analyses.calibrators import FITS, Calibrator, Method
from forwhom.analyses.figures import Records, number, records
from forwhom.dataset.rows import Batch
from forwhom.engine.axes import ALL
from forwhom.engine.folds import FOLDS, Histograms, generator, histograms
from forwhom.engine.passes import Passes
from forwhom.engine.study import Breakdown, Study
from forwhom.engine.tallying import tally_all
from forwhom.errors import AuditError
from forwhom.immutable import immutable
from forwhom.inference.intervals import Interval
from forwhom.inference.means import of_mean
from forwhom.metrics.confusion import BASE_RATE
from forwhom.metrics.probability import OUTCOMES, log_losses, overshoots
from forwhom.results.records import RecalibrationRecord, Tables
from forwhom.tallies.counts import Placement
from forwhom.tallies.distribution import Distribution
from forwhom.tallies.mass import Floats, Mass
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import Bins, Scores
from forwhom.tallies.tally import Tally

BINS = 1000
FEWEST_OF_EACH_OUTCOME = 15
FEWEST_FOR_ISOTONIC = 2000


@immutable
class HeldOut:
    mass: Mass
    """[parts, cells, outcome, bins]"""
    probabilities: dict[Method, Floats]
    """[parts, bins], from a fit that did not see the part."""

    def scores(self, method: Method, cells: int) -> Scores:
        order = np.argsort(self.probabilities[method].ravel(), kind="stable")
        levels = self.probabilities[method].ravel()[order]
        sides = self.mass.map(
            lambda layer: np.moveaxis(layer[:, :cells], 0, 2).reshape(2 * cells, -1)[:, order]
        )
        return Scores(
            [Distribution(levels[cases > 0], sides[at][cases > 0]) for at, cases in enumerate(sides.cases)]
        )


def recalibration(study: Study) -> Tables:
    if not _is_wanted(study):
        return {}
    training = _training(study)
    source = training or study.overall.tally
    if not _has_enough(study, source, training is not None):
        return {}
    bins = source.scores[0].bins(source.scores[0].shared_edges(BINS))
    final = {
        method: fit(Bins(bins.mass[0], bins.score[0]), study.model["score_is"] == "probability")
        for method, fit in FITS.items()
    }

    edges = study.spanning_edges(BINS)
    scores = study.overall.tally.scores[0].bins(edges).score[0]
    held_out = [
        _held_out(study, counts, scores, final if training else None) for counts in histograms(study, edges)
    ]
    if not all(held_out):
        return {}
    figures, reliability = [], []
    for breakdown, own in zip(study.overall_and_groups, filter(None, held_out), strict=True):
        for method in FITS:
            figures += _losses(breakdown, own, method)
            bins = reliability_bins(own.scores(method, len(breakdown.abouts)), breakdown.tally.claims)
            reliability += [
                record | {"method": method} for record in reliability_records(study, breakdown, bins)
            ]
    assert held_out[0]
    verdicts = _verdicts(study, held_out[0], scores, final, int(source.sizes[0]), training is not None)
    return {"recalibration": verdicts, "recalibrated": figures, "recalibrated_reliability": reliability}


def _is_wanted(study: Study) -> bool:
    if study.config.recalibrate is not None:
        return study.config.recalibrate.wanted and study.model["score_is"] is not None
    overall = study.overall
    if study.model["score_is"] != "probability" or overall.estimates["auc"].interval.high[0] < 0.5:
        return False  # a reversed score needs its wiring checked, not a map
    return bool(
        calibration_test(study, overall, reliability_bins(overall.tally.scores[0], overall.tally.claims))[1][
            0
        ]
    )


def _training(study: Study) -> Tally | None:
    if not study.config.training_rows:
        return None
    passes = Passes(study.passes.batches.map(_as_audited), 0)
    if not passes.batches.total(lambda batch: len(batch.models[0])):
        return None
    return tally_all(passes, [ALL], [study.model], [()], study.config).tallies[0, 0]


def _as_audited(batch: Batch) -> Batch:
    return replace(batch, models=batch.training[:1])


def _has_enough(study: Study, source: Tally, is_training: bool) -> bool:
    fewest = int(source.outcomes.effective.min() + 1e-9)
    if is_training and fewest < FEWEST_OF_EACH_OUTCOME:
        raise AuditError(
            f"`recalibrate.train` needs at least {FEWEST_OF_EACH_OUTCOME} cases of each outcome, and selects "
            f"{'the worth of ' if study.config.weight else ''}{fewest} of one. Select more rows, or "
            "write `recalibrate: true`."
        )
    return fewest >= FEWEST_OF_EACH_OUTCOME


def _held_out(
    study: Study, counts: Histograms, scores: Floats, fitted: dict[Method, Calibrator] | None
) -> HeldOut | None:
    """None if one fold's clusters hold all of an outcome."""
    parts, fold = counts.parts, np.zeros(len(counts.parts.cases), np.intp)
    if fitted:
        return HeldOut(parts, {method: one.apply(scores)[None][fold] for method, one in fitted.items()})
    if len(fold) > 1:
        fold = counts.folds_of_parts(generator())
    else:
        parts, fold = counts.in_folds(), np.arange(FOLDS)
    seen = [Bins(parts[fold != one].sum((0, 1)), scores) for one in range(fold.max() + 1)]
    if not all(one.mass.cases.sum(1).all() for one in seen):
        return None
    is_probability = study.model["score_is"] == "probability"
    return HeldOut(
        parts,
        {
            method: np.stack([fit(one, is_probability).apply(scores) for one in seen])[fold]
            for method, fit in FITS.items()
        },
    )


def _log_losses(probabilities: Floats) -> Floats:
    return log_losses(np.abs(1 - OUTCOMES - probabilities[..., None, :]))


def _losses(breakdown: Breakdown, held_out: HeldOut, method: Method) -> Records:
    probabilities, weight = held_out.probabilities[method], held_out.mass.weight[:, : len(breakdown.abouts)]
    off = overshoots(probabilities)
    per_row = {"log_loss": _log_losses(probabilities), "brier": off**2, "calibration_bias": off}
    means = {
        key: np.einsum("pcob,pob->c", weight, one) / weight.sum((0, 2, 3)) for key, one in per_row.items()
    }
    return records((about | {"method": method} for about in breakdown.abouts), **means)


def _verdicts(
    study: Study,
    held_out: HeldOut,
    scores: Floats,
    final: dict[Method, Calibrator],
    fitted_cases: int,
    is_trained: bool,
) -> list[RecalibrationRecord]:
    mass = held_out.mass.sum(1)
    part = np.indices(mass.cases.shape)[0].ravel()
    rows = Placement(
        np.zeros_like(part), 1, mass.map(np.ravel), part if study.passes.buckets else None, len(mass.cases)
    )

    def change(after: Floats, before: Floats) -> Interval:
        differences = Moments.of((_log_losses(after) - _log_losses(before)).ravel(), rows)
        return Interval(*(float(one[0]) for one in of_mean(differences, study.design).interval))

    before = (
        scores
        if study.model["score_is"] == "probability"
        else BASE_RATE.formula(study.overall.tally.outcomes.weight)
    )
    after = held_out.probabilities
    changes = {method: change(after[method], before) for method in FITS}
    helpful = [method for method in FITS if changes[method].high < 0]
    if fitted_cases < FEWEST_FOR_ISOTONIC:
        helpful = [method for method in helpful if method != "isotonic"]
    # Two numbers are easier to keep than a step function, so Platt wins unless it is clearly beaten.
    if len(helpful) == 2 and change(after["isotonic"], after["platt"]).high < 0:
        helpful.reverse()
    return [
        RecalibrationRecord(
            model=study.model["model"],
            method=method,
            fitted_on="train" if is_trained else "folds",
            fitted_cases=fitted_cases,
            has_enough_cases=method == "platt" or fitted_cases >= FEWEST_FOR_ISOTONIC,
            change=changes[method].value,
            low=number(changes[method].low),
            high=number(changes[method].high),
            recommended=helpful[:1] == [method],
            map=final[method].description,
        )
        for method in FITS
    ]
