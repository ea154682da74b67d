"""Several yes-or-no labels a row."""

import numpy as np
import pytest
import yaml
from helpers import audited, kinds
from labels import BY_TOPIC, LABELS, TOPICS, texts
from scipy.special import logit
from sklearn import metrics

import forwhom
from forwhom.errors import AuditError
from forwhom.results.index import Index
from forwhom.starter.write import write_starter

NAMES, SCORES = list(LABELS), list(LABELS.values())


@pytest.fixture(scope="module")
def frame():
    found = texts(2000, 2)
    return found.assign(p_hate=np.where(found.faith, found.p_hate**0.25, found.p_hate))


def expected(rows, weights):
    truth, score, given = rows[NAMES].to_numpy(), rows[SCORES].to_numpy(), {"sample_weight": weights}
    found = {
        f"{kind}_{key}": getattr(metrics, f"{key}_score")(truth, score >= 0.5, average=kind, **given)
        for kind in ("micro", "macro")
        for key in ("precision", "recall", "f1")
    }
    return found | {
        "hamming_loss": np.average((truth != (score >= 0.5)).mean(1), weights=weights),
        "subset_accuracy": metrics.accuracy_score(truth, score >= 0.5, **given),
        "macro_auc": metrics.roc_auc_score(truth, score, **given),
        "macro_average_precision": metrics.average_precision_score(truth, score, **given),
    }


@pytest.mark.parametrize("weight", [None, "w"])
def test_figures_are_scikit_learns(frame, weight):
    index = audited(frame, labels=LABELS, weight=weight, **BY_TOPIC)
    for group, rows in (({}, frame), ({"topic": "faith"}, frame[frame.faith == 1])):
        for key, value in expected(rows, rows.w if weight else None).items():
            assert index.metric(key, group)["value"] == pytest.approx(value), key
    rows = frame[frame.faith != frame.hate]
    assert index.metric("bpsn_auc", {"topic": "faith"}, of_class="hate")["value"] == pytest.approx(
        metrics.roc_auc_score(rows.hate, rows.p_hate, sample_weight=rows.w if weight else None)
    )
    assert index.baseline("hamming_loss") == pytest.approx(
        np.average(frame[NAMES].mean(axis=1), weights=frame.w if weight else None)
    )


def test_copies_of_a_label_add_no_certainty(frame):
    copies = frame.assign(**{f"{kind}{at}": frame[f"{kind}rude"] for at in range(6) for kind in ("", "p_")})
    index = audited(copies, labels={str(at): f"p_{at}" for at in range(6)})
    alone = audited(frame, label="rude", score="p_rude")
    pairs = {"micro_f1": "f1", "macro_recall": "recall", "macro_auc": "auc", "hamming_loss": "accuracy"}
    for key, own in pairs.items():
        assert index.metric(key)["se"] == pytest.approx(alone.metric(own)["se"], rel=0.02), key


def test_intervals_cover_in_small_groups():
    rows, groups = 40, 400
    data = texts(rows * groups, 3)
    index = audited(data.assign(g=(data.index // rows).map("g{}".format)), labels=LABELS, groups=["g"])
    for key in ("micro_precision", "micro_f1", "macro_precision", "macro_f1"):
        true, found = (
            index.metric(key)["value"],
            (index.metric(key, one["group"]) for one in index.table("groups")),
        )
        assert 0.92 <= np.mean([one["low"] <= true <= one["high"] for one in found]) <= 0.99, key


def test_a_count_is_repeated_rows_and_clusters_undo_them(frame):
    once, rows = audited(frame, labels=LABELS), frame.loc[frame.index.repeat(3)]
    counted, repeated = audited(frame.assign(k=3), labels=LABELS, count="k"), audited(rows, labels=LABELS)
    clustered = audited(rows, labels=LABELS, cluster="author")
    for key in ("micro_f1", "macro_f1", "hamming_loss", "subset_accuracy"):
        assert counted.metric(key)["low"] == pytest.approx(repeated.metric(key)["low"])
        assert clustered.metric(key)["se"] == pytest.approx(once.metric(key)["se"], rel=0.15)


def test_each_logit_is_a_labels_own(frame):
    logits = frame.assign(**{name: logit(frame[name]) for name in SCORES})
    found = audited(logits, labels=LABELS, score_is="logit", threshold=0.3).metric("micro_f1")
    assert found["value"] == pytest.approx(
        metrics.f1_score(frame[NAMES], frame[SCORES] >= 0.3, average="micro")
    )
    with pytest.raises(AuditError, match="score_is: logit"):
        audited(logits, labels=LABELS)


def test_a_row_that_lacks_one_label_is_left_out_and_a_label_that_never_occurs_is_not_averaged(frame):
    data = frame.assign(spam=frame.spam.mask(frame.index < 7), threat=0)
    index = audited(data, labels=LABELS)
    assert index.results["data"]["left_out"] == {"missing_label": 7}
    assert (
        index.metric("macro_recall")["covers"]
        == index.metric("macro_auc")["covers"]
        == ["rude", "spam", "hate"]
    )


def test_the_label_and_the_group_that_fail_lead(frame):
    first = audited(frame, labels=LABELS, positive_is="harm", **BY_TOPIC).table("findings")[0]
    assert (first["kind"], first["metric"]) == ("label_fails_for_group", "fpr")
    assert (first["worse"]["class"], first["worse"]["group"]) == ("hate", {"topic": "faith"})


def test_a_missed_label_and_a_model_that_guesses_are_told(frame):
    found = {one["kind"]: one for one in audited(frame, labels=LABELS).table("findings")}
    assert found["weak_label"]["recall"]["class"] == "threat"
    assert found["labels_overall"]["severity"] == "info"
    shuffled = frame.assign(**{name: frame[name].to_numpy()[::-1] for name in SCORES})
    first = audited(shuffled, labels=LABELS).table("findings")[0]
    assert (first["kind"], first["severity"]) == ("labels_overall", "high")


def test_doubts_about_the_columns_are_findings(frame):
    assert "reversed_label" in kinds(audited(frame.assign(p_spam=1 - frame.p_spam), labels=LABELS))
    assert "same_labels" in kinds(audited(frame, labels=LABELS, threshold=1))
    assert "outcome_is_decision" in kinds(
        audited(frame.assign(**{LABELS[one]: frame[one] for one in NAMES}), labels=LABELS)
    )


def test_models_and_releases_are_paired(frame, tmp_path):
    random = np.random.default_rng(0)
    worse = frame.assign(**{name: (frame[name] + random.random(len(frame))) / 2 for name in SCORES})
    gates = [{"metric": key, "max_drop": 0.001} for key in ("micro_f1", "macro_auc", "hamming_loss")]
    gates += [{"metric": "fpr", "class": "spam", "max_drop": 0.001}]
    (before,) = forwhom.audit(frame, labels=LABELS).save(json=tmp_path / "results.json")
    releases = Index(forwhom.audit(worse, labels=LABELS, gates=gates, baseline=before).results).table(
        "gate_checks"
    )
    both = frame.assign(**{f"new_{name}": worse[name] for name in SCORES})
    models = {
        "new": {"labels": {name: f"new_{own}" for name, own in LABELS.items()}},
        "old": {"labels": LABELS},
    }
    rivals = audited(both, models=models, gates=[one | {"against": "old"} for one in gates]).table(
        "gate_checks"
    )
    for release, rival in zip(releases, rivals, strict=True):
        assert release["status"] == rival["status"] == "fail"
        assert release["value"] == pytest.approx(rival["value"])
        assert release["high"] - release["low"] == pytest.approx(rival["high"] - rival["low"], rel=0.25)


def test_the_report_and_the_card_tell_each_label_by_group(frame, tmp_path):
    audit = forwhom.audit(frame, labels=LABELS, scripts=False, **BY_TOPIC)
    audit.save(tmp_path / "report.html", card=tmp_path / "card.md")
    for name in ("report.html", "card.md"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "Label “hate”" in text and "BPSN AUC" in text and "cases outside" in text
        assert "(outside faith)" not in text and "No outcome is known" not in text
    with pytest.raises(AuditError, match="follow one outcome"):
        audit.save(handout=tmp_path / "handout.html")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"labels": {"rude": "p_rude"}}, "goes under `label`"),
        ({"labels": {"rude": "p_rude", "spam": "p_rude"}}, "named twice"),
        ({"labels": {"rude": "p_rude", "g": "p_spam"}}, "needs 0/1"),
        ({"label": "rude"}, "Remove one of the two"),
        ({"groups": ["spam"]}, "also under `labels`"),
        ({"groups": ["g"], "adjust_for": ["spam"]}, "also under `labels`"),
        ({"discover": ["g"]}, "one outcome"),
        ({"fit": {"features": ["w"]}}, "one outcome"),
        ({"threshold": {"fpr": 0.1}}, "one outcome"),
        ({"metrics": [metrics.f1_score]}, "one outcome"),
        ({"score_is": "logit"}, "within 0..1"),
    ],
)
def test_what_cannot_be_done_is_refused(frame, settings, message):
    with pytest.raises(AuditError, match=message):
        audited(frame, **{"labels": LABELS} | settings)


def drafted(data, tmp_path):
    data.to_csv(tmp_path / "data.csv", index=False)
    write_starter(str(tmp_path / "data.csv"), tmp_path / "audit.yaml")
    return yaml.safe_load((tmp_path / "audit.yaml").read_text(encoding="utf-8").replace("???", "null"))


def test_init_finds_the_labels_and_the_groups_and_passes_over_decisions(frame, tmp_path):
    decisions = {f"{name}_pred": (frame[own] >= 0.5).astype(int) for name, own in LABELS.items()}
    draft = drafted(frame[[*NAMES, *SCORES, *TOPICS, "g"]].assign(**decisions), tmp_path)
    assert draft["labels"] == LABELS
    assert draft["groups"] == {"g": {}, "tag": {"any_of": list(TOPICS)}}


def test_init_pairs_by_values_where_names_say_nothing(tmp_path):
    random = np.random.default_rng(0)
    chances = random.beta(0.5, 1, (3, 800))
    data = texts(800, 0)[[]].assign(**dict(zip("abc", random.binomial(1, chances), strict=True)))
    draft = drafted(data.assign(u=chances[2], v=chances[0], x=chances[1]), tmp_path)
    assert draft["labels"] == {"a": "v", "b": "x", "c": "u"}


def test_init_leaves_two_scores_for_a_label_to_the_user(frame, tmp_path):
    data = frame[[*NAMES, *SCORES]].assign(**{f"old_{name}": frame[name] ** 1.1 for name in SCORES})
    assert drafted(data, tmp_path)["labels"] is None


def test_init_takes_neither_two_models_nor_exclusive_classes_for_labels(frame, tmp_path_factory):
    models = frame[["rude", "p_rude", "faith"]].assign(p_old=frame.p_rude**1.3, d_old=frame.p_rude > 0.6)
    classes = frame[["rude", "p_rude"]].assign(kind=1 - frame.rude, p_kind=1 - frame.p_rude)
    for data in (models, classes):
        assert "labels" not in drafted(data, tmp_path_factory.mktemp("draft"))


def test_init_offers_a_column_of_lists(frame, tmp_path):
    lists = [[name for name in TOPICS if row[name]] for row in frame[list(TOPICS)].to_dict("records")]
    assert drafted(frame[["rude", "p_rude"]].assign(topic=lists), tmp_path)["groups"] == ["topic"]
