"""Saved results pair with a later audit of the same rows, and only then."""

import json

import numpy as np
import pandas as pd
import pytest
from chunked import AUDITS, drawn
from releases import one_run, overall, saved, versions
from scipy.special import expit, logit, softmax
from sklearn import metrics
from worlds import CLASSES

import forwhom
from forwhom.analyses import bucket_sums
from forwhom.render.review_notes import review_lines
from forwhom.review.step import exit_code, reviewed
from forwhom.sources import loading


@pytest.fixture(scope="module")
def frame():
    return versions(np.random.default_rng(0), 3000)


def compared(now, then, new="same", **settings):
    return reviewed(saved(now, score=new, **settings), saved(then, score="old", **settings))


def width(record):
    return record["high"] - record["low"]


def auc_width(results):
    return width(overall(results["changes"], "auc"))


def why(results):
    return results["since_baseline"]["unpaired"]


@pytest.mark.parametrize("design", [(1, False), (5, False)])
def test_an_equal_model_is_not_called_worse_and_a_fall_of_two_hundredths_is_found(design):
    runs = pd.DataFrame([one_run(seed, 4000, *design) for seed in range(8)])
    assert runs["called worse"].sum() <= 1 and runs["fall found"].sum() >= 7
    assert np.mean(np.abs(np.concatenate(runs.widths.tolist()) - 1) <= 0.25) > 0.9


def two_versions(world):
    random, rows = np.random.default_rng(5), drawn(world, 1500)
    if world == "regression":
        return rows, {"prediction": "d"}, {"prediction": "e"}
    if world == "binary":
        rows["new"] = expit(logit(rows.p) + random.normal(0, 0.5, len(rows)))
        return rows, {"score": "p"}, {"score": "new"}
    names = {name: f"new {name}" for name in CLASSES}
    rows[list(names.values())] = softmax(np.log(rows[CLASSES]) + random.normal(0, 0.5, (1500, 4)), axis=1)
    return rows, {"probabilities": {name: name for name in CLASSES}}, {"probabilities": names}


def by_scikit_learn(world, rows, model):
    """Figures as functions of the rows' weights."""
    if world == "regression":
        y, d = rows.y.to_numpy(), rows[model["prediction"]].to_numpy()
        return {
            ("r2", None): lambda w: metrics.r2_score(y, d, sample_weight=w),
            ("rmse", None): lambda w: metrics.mean_squared_error(y, d, sample_weight=w) ** 0.5,
        }
    if world == "binary":
        y, p = rows.y.to_numpy(), rows[model["score"]].to_numpy()
        return {
            ("average_precision", None): lambda w: metrics.average_precision_score(y, p, sample_weight=w),
            ("mcc", None): lambda w: metrics.matthews_corrcoef(y, p >= 0.5, sample_weight=w),
            ("oe_ratio", None): lambda w: (w @ y) / (w @ p),
        }
    y, p = rows.y.map(CLASSES.index).to_numpy(), rows[list(model["probabilities"].values())].to_numpy()
    d = p.argmax(1)
    return {
        ("weighted_f1", None): lambda w: metrics.f1_score(y, d, average="weighted", sample_weight=w),
        ("kappa", None): lambda w: metrics.cohen_kappa_score(y, d, sample_weight=w),
        ("recall", "elm"): lambda w: (w @ ((y == 1) & (d == 1))) / (w @ (y == 1)),
        ("macro_auc", None): lambda w: np.mean(
            [metrics.roc_auc_score(y == code, p[:, code], sample_weight=w) for code in range(4)]
        ),
    }


@pytest.mark.parametrize("world", ["binary", "multiclass", "regression"])
def test_paired_intervals_are_as_wide_as_a_bootstrap_s(world):
    rows, old, new = two_versions(world)
    figures = [by_scikit_learn(world, rows, model) for model in (old, new)]
    gates = [{"metric": key, "class": name, "max_drop": 0.5} for key, name in figures[0]]
    settings = {"label": "y", "task": world, "weight": "w"}
    then = forwhom.audit(rows, baseline=False, gates=gates, **old, **settings).results
    now = forwhom.audit(rows, baseline=False, gates=gates, **new, **settings).results
    gates = [gate | {"against": "old"} for gate in gates]
    exact = forwhom.audit(rows, models={"new": new, "old": old}, gates=gates, **settings).results
    weights = np.random.default_rng(0).exponential(1, (150, len(rows))) * rows.w.to_numpy()
    checks = zip(figures[0], reviewed(now, then)["gate_checks"], exact["gate_checks"], strict=True)
    for key, by_sums, by_rows in checks:
        expected = 3.92 * np.std([figures[1][key](w) - figures[0][key](w) for w in weights])
        assert by_sums["pairing"] == by_rows["pairing"] == "paired"
        assert by_rows["value"] == pytest.approx(figures[1][key](rows.w) - figures[0][key](rows.w))
        assert width(by_rows) == pytest.approx(expected, rel=0.2), key
        assert width(by_sums) == pytest.approx(width(by_rows), rel=0.25), key


@pytest.mark.parametrize("each", [1, 2])
def test_a_sample_of_many_scores_gives_the_same_width(each, monkeypatch):
    rows = versions(np.random.default_rng(1), 40_000, each)
    monkeypatch.setattr(bucket_sums, "SAMPLE", 1)
    sampled = compared(rows, rows)
    assert max(sampled["bucket_sums"][0]["least_se"]) > 0
    exact = saved(rows, models={"same": {"score": "same"}, "old": {"score": "old"}})["comparisons"][0]
    assert auc_width(sampled) == pytest.approx(width(exact), rel=0.25)


def test_rows_in_another_order_pair_by_an_identifier_and_not_without(frame):
    named = frame.assign(id=np.arange(len(frame)))
    shuffled = compared(named.sample(frac=1, random_state=0), named)
    assert why(shuffled) is None and auc_width(shuffled) == pytest.approx(auc_width(compared(named, named)))
    lost = compared(frame.sample(frac=1, random_state=0), frame)
    assert why(lost) == "other_rows" and auc_width(lost) > 3 * auc_width(shuffled)


@pytest.mark.parametrize("first", [["y"], ["g", "y"]])
@pytest.mark.parametrize("output", ["score", "prediction"])
@pytest.mark.parametrize("is_numbered", [False, True])
def test_files_that_are_each_sorted_by_their_own_output_are_not_paired(frame, first, output, is_numbered):
    def audited(name):
        rows = frame.assign(out=frame[name] if output == "score" else (frame[name] > 0.5) * 1)
        rows = rows.sort_values([*first, "out"])
        return saved(rows.assign(id=range(len(rows))) if is_numbered else rows, **{output: "out"})

    results = reviewed(audited("worse"), audited("old"))
    assert why(results) == "sorted" and "paired" not in {one["pairing"] for one in results["changes"]}


def test_other_rows_that_pass_for_the_same_never_get_a_narrow_interval():
    """Two samples with equal classes, each in order of outcome, have one fingerprint."""
    samples = [versions(np.random.default_rng(seed), 4000).groupby("y").head(1000) for seed in (1, 2)]
    unpaired = compared(*samples)
    assert auc_width(compared(*(one.sort_values("y") for one in samples))) > 0.8 * auc_width(unpaired)
    noise = np.random.default_rng(0).normal(0, 1.2, 2000)
    by_feature = (one.assign(x=logit(one.old) + noise).sort_values(["y", "x"]) for one in samples)
    assert why(compared(*by_feature)) == "sorted"


def test_files_pair_if_they_are_sorted_alike_or_have_true_identifiers(frame):
    for by in (["y"], ["old"], ["g", "y"]):
        assert why(compared(frame.sort_values(by), frame.sort_values(by))) is None
    named = frame.assign(id=np.arange(len(frame)))
    assert why(compared(named.sort_values(["y", "same"]), named.sort_values(["y", "old"]))) is None


def test_rows_that_one_model_left_unscored_still_pair_and_widen_the_interval(frame):
    holed = frame.assign(same=frame.old.mask(np.arange(len(frame)) % 25 == 0))
    results = compared(holed, frame)
    auc = overall(results["changes"], "auc")
    # Leaving out one row in 25 moves a figure with a twenty-fourth of its variance.
    own = next(one for one in results["metrics"] if one["metric"] == "auc")
    assert auc["pairing"] == "paired" and width(auc) == pytest.approx(width(own) / 25**0.5, rel=0.35)


def test_an_added_group_column_leaves_the_rest_paired(frame):
    now = saved(frame.assign(h=np.arange(len(frame)) % 2), score="same", groups=["h", "g"])
    changes = reviewed(now, saved(frame, score="old"))["changes"]
    assert {one["pairing"] for one in changes if one["metric"] == "auc"} == {"paired"}


def test_selection_alone_pairs_and_names_who_lost(frame):
    rows = frame.assign(same=frame.old * np.where(frame.g == "b", 0.85, 1))
    results = compared(rows, frame, label=None, recalibrate=None, positive_is="benefit")
    assert [results["changes"][at]["group"] for at in results["since_baseline"]["losers"]] == [{"g": "b"}]


@pytest.mark.parametrize("reason", ["older", "other_rows", "count", "few"])
def test_every_output_says_when_the_comparison_is_unpaired_and_what_it_could_miss(frame, reason, tmp_path):
    settings = {"gates": [{"metric": "auc", "max_drop": 0.01}], "baseline": False}
    rows = frame[:60] if reason == "few" else frame.assign(k=2)
    settings |= {"count": "k"} if reason == "count" else {}
    then = saved(rows[1:] if reason == "other_rows" else rows, score="old", **settings)
    if reason == "older":
        del then["row_identity"], then["bucket_sums"]
    results = reviewed(saved(rows, score="same", **settings), then)
    assert (why(results), exit_code(results)) == (reason, 4)
    names = {"summary": "s.md", "junit": "j.xml", "card": "c.md"}
    forwhom.api.Audit(results).save(**{kind: tmp_path / name for kind, name in names.items()})
    texts = [(tmp_path / name).read_text("utf-8") for name in names.values()]
    for text in (*texts, " ".join(review_lines(results, None))):
        assert "The comparison is unpaired" in text and "It could have missed a fall of 0." in text


def test_the_model_s_output_does_not_enter_the_fingerprint_and_an_outcome_does(frame):
    flipped = frame.assign(y=frame.y.where(frame.index != 7, 1 - frame.y))
    found = [
        saved(rows, score=name)["row_identity"]["fingerprint"]
        for rows, name in ((frame, "old"), (frame, "worse"), (flipped, "old"))
    ]
    assert found[0] == found[1] != found[2]


def test_a_few_positives_could_be_guessed_and_so_leave_no_fingerprint(frame):
    results = saved(frame[:400].assign(y=(np.arange(400) % 100 == 0) * 1), score="old")
    assert results["row_identity"]["fingerprint"] is None and "bucket_sums" not in results


def test_damaged_sums_are_an_error(frame):
    results = saved(frame, score="old")
    then = json.loads(json.dumps(results))
    then["bucket_sums"][0]["sums"] = "AAAA"
    with pytest.raises(forwhom.AuditError, match="damaged"):
        reviewed(saved(frame, score="same"), then)


@pytest.mark.parametrize(
    "name", [name for name, (_, keys) in AUDITS.items() if keys.get("cluster") != "site"]
)
def test_every_kind_of_audit_pairs_with_its_streamed_self_in_another_order(name, tmp_path, monkeypatch):
    world, settings = AUDITS[name]
    rows = drawn(world, 1500).assign(
        person_id=np.arange(1500) // 3 if "count" in settings else np.arange(1500)
    )
    rows.to_parquet(tmp_path / "then.parquet")
    # One model's output is lost for a few rows, so that the figures are not simply the same.
    model = next(iter(settings.get("models", {"": settings}).values()))
    output = model.get("score") or model.get("prediction") or CLASSES[0]
    rows.assign(**{output: rows[output].mask(rows.index % 200 == 0)})[::-1].to_parquet(
        tmp_path / "now.parquet"
    )
    settings = settings | {"groups": ["h"]}
    forwhom.audit(data=tmp_path / "then.parquet", **settings).save(tmp_path / "then.json")
    monkeypatch.setattr(loading, "MOST_HELD_VALUES", 5000)
    audit = forwhom.audit(data=tmp_path / "now.parquet", baseline=tmp_path / "then.json", **settings)
    assert "binning_error" in audit.results["data"] and why(audit.results) is None
    changes = [one for one in audit.results["changes"] if one["role"] == "headline"]
    assert {(one["pairing"], one["verdict"]) for one in changes} == {("paired", "unclear")}
    audit.save(summary=tmp_path / "summary.md")
    assert "row by row" in (tmp_path / "summary.md").read_text("utf-8")


def test_a_figure_of_the_outcomes_alone_is_unchanged_on_the_same_rows():
    rows, old, new = two_versions("multiclass")
    settings = {"label": "y", "baseline": False, "gates": [{"metric": "base_rate", "max_drop": 0}]}
    now, then = (forwhom.audit(rows, **model, **settings).results for model in (new, old))
    assert [(one["pairing"], one["status"]) for one in reviewed(now, then)["gate_checks"]] == [
        ("identical", "pass")
    ] * 4
