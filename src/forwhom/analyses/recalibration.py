"""What recalibrating the score would buy, judged on cases that the fit never saw."""

from dataclasses import dataclass

import numpy as np

from forwhom.analyses.calibration import is_miscalibrated, reliability_bins, reliability_records
from forwhom.analyses.calibrators import FITS, Calibrator, Method
from forwhom.analyses.figures import number
from forwhom.analyses.study import Group, Study
from forwhom.errors import AuditError
from forwhom.inference.intervals import Interval, of_mean
from forwhom.inference.resampling import generator, in_folds
from forwhom.metrics.confusion import BASE_RATE
from forwhom.metrics.probability import log_losses, probability_means
from forwhom.results.records import RecalibratedBinRecord, RecalibratedRecord, RecalibrationRecord, Tables
from forwhom.tallies.mass import Floats, Mass
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import Bins, Distribution, Scores

FOLDS = 5
BINS = 1000
FEWEST_OF_EACH_OUTCOME = 15
FEWEST_FOR_ISOTONIC = 2000


@dataclass(frozen=True)
class HeldOut:
    mass: Mass
    """[folds, parts, 2, bins]"""
    probabilities: dict[Method, Floats]
    """[folds, bins], from the fit that did not see the fold."""

    def scores(self, method: Method, group: int) -> Scores:
        sides = [self.mass[:, group, outcome].map(np.ravel) for outcome in (0, 1)]
        levels = self.probabilities[method].ravel()
        return Scores(*(Distribution.of(levels[side.cases > 0], side[side.cases > 0]) for side in sides))


def recalibration(study: Study) -> Tables:
    if not _is_wanted(study):
        return {}
    source = study.training or study.overall.tally
    if source.outcomes.effective.min() < FEWEST_OF_EACH_OUTCOME:
        if study.training:
            raise AuditError(
                f"`recalibrate.train` needs at least {FEWEST_OF_EACH_OUTCOME} cases of each outcome, and selects "
                f"{'the worth of ' if study.config.weight else ''}{int(source.outcomes.effective.min())} of one. "
                "Select more rows, or write `recalibrate: true`."
            )
        return {}
    is_probability = study.model["score_is"] == "probability"
    training = source.scores.bins(source.scores.spanning_edges(BINS))
    final = {method: fit(training, is_probability) for method, fit in FITS.items()}

    edges = study.spanning_edges(BINS)
    bins = study.overall.tally.scores.bins(edges)
    figures: list[RecalibratedRecord] = []
    reliability: list[RecalibratedBinRecord] = []
    for groups in [*(grouping.groups for grouping in study.single_columns), [study.overall]]:
        held_out = _held_out(study, groups, edges, bins, final)
        for index, group in enumerate(groups, start=1):
            for method in FITS:
                scores = held_out.scores(method, index)
                means = {key: moments.mean for key, moments in probability_means(scores).items()}
                figures.append({**study.about(group), "method": method, **means})  # type: ignore[typeddict-item]
                records = reliability_records(study, group, reliability_bins(scores))
                reliability += [{**record, "method": method} for record in records]
    return {
        "recalibration": _verdicts(study, held_out, bins, final, source.size),
        "recalibrated": figures,
        "recalibrated_reliability": reliability,
    }


def _is_wanted(study: Study) -> bool:
    if study.config.recalibrate is not None:
        return study.config.recalibrate.wanted and study.model["score_is"] is not None
    if study.model["score_is"] != "probability" or study.overall.estimates["auc"].high < 0.5:
        return False  # a reversed score needs its wiring checked, not a map
    return is_miscalibrated(reliability_bins(study.overall.tally.scores), study.config.confidence)


def _held_out(
    study: Study, groups: list[Group], edges: Floats, bins: Bins, final: dict[Method, Calibrator]
) -> HeldOut:
    parts = study.histograms(groups, edges)
    if study.training:
        return HeldOut(
            parts[None], {method: fitted.apply(bins.score)[None] for method, fitted in final.items()}
        )
    folds, is_probability = in_folds(parts, FOLDS, generator()), study.model["score_is"] == "probability"
    seen = [Bins(bins.mass - folds[fold].sum(0), bins.score) for fold in range(FOLDS)]
    return HeldOut(
        folds,
        {
            method: np.stack([fit(training, is_probability).apply(bins.score) for training in seen])
            for method, fit in FITS.items()
        },
    )


def _verdicts(
    study: Study, held_out: HeldOut, bins: Bins, final: dict[Method, Calibrator], fitted_cases: int
) -> list[RecalibrationRecord]:
    def change(after: Floats, before: Floats) -> Interval:
        losses = [log_losses(outcome, after) - log_losses(outcome, before) for outcome in (0, 1)]
        moments = Moments.of(np.stack(losses, 1).ravel(), held_out.mass.sum(1).map(np.ravel))
        return of_mean(moments, None, study.config.confidence)

    is_probability = study.model["score_is"] == "probability"
    before = bins.score if is_probability else BASE_RATE.formula(study.overall.tally.outcomes.weight)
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
            fitted_on="train" if study.training else "folds",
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
