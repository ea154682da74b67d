"""Rows that go together. Expected variances are the cluster-robust sandwich, worked out here with pandas."""

import numpy as np
import pandas as pd
import pytest
from designs import sample
from helpers import audited, calibrated
from scipy import stats

from forwhom import AuditError

BINARY = {"label": "y", "score": "p"}


def visits(design="5 rows a person", seed=0):
    return sample(np.random.default_rng(seed), "binary", design, 2000)[0]


def test_equal_clusters_give_the_standard_error_of_their_means():
    frame = visits()
    index = audited(frame, **BINARY, cluster="unit")
    for key, values in {"accuracy": (frame.p >= 0.5) == frame.y, "brier": (frame.p - frame.y) ** 2}.items():
        assert index.metric(key)["se"] == pytest.approx(
            stats.sem(values.groupby(frame.unit).mean()), rel=0.002
        )


def test_copies_of_each_row_add_no_certainty():
    frame = calibrated(400).assign(unit=range(400))
    once = audited(frame, **BINARY, groups=["g"])
    copied = audited(pd.concat([frame] * 6), **BINARY, groups=["g"], cluster="unit")
    for key in ("accuracy", "fpr", "f1", "mcc", "auc", "average_precision", "log_loss", "oe_ratio"):
        widths = [one["high"] - one["low"] for one in (once.metric(key), copied.metric(key))]
        assert widths[1] == pytest.approx(widths[0], rel=0.2 if key == "average_precision" else 0.06), key
    widths = [one["high"] - one["low"] for one in (index.gap("fpr", {"g": "b"}) for index in (once, copied))]
    assert widths[1] == pytest.approx(widths[0], rel=0.06)


def test_a_person_in_both_groups_is_their_own_control():
    random = np.random.default_rng(0)
    errors = random.normal(0, 3, (200, 1)) + random.normal([0, 0.5], 1, (200, 2))
    frame = pd.DataFrame({"y": 0.0, "d": errors.ravel(), "g": ["a", "b"] * 200, "unit": np.arange(400) // 2})
    index = audited(frame, task="regression", label="y", prediction="d", groups=["g"], cluster="unit")
    gap, paired = index.gap("mean_error", {"g": "b"}), stats.ttest_rel(errors[:, 1], errors[:, 0])
    assert (gap["low"], gap["high"]) == pytest.approx(paired.confidence_interval(), abs=0.03)


def test_few_clusters_give_students_interval():
    means = np.array([-3, -2, -1, 0, 1, 2, 3.0])
    frame = pd.DataFrame({"y": 0.0, "d": means.repeat(300), "site": np.arange(2100) // 300})
    found = audited(frame, task="regression", label="y", prediction="d", cluster="site").metric("mean_error")
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx(expected, rel=0.002)


def test_many_clusters_share_buckets_at_little_loss():
    frame = sample(np.random.default_rng(0), "binary", "5 rows a person", 50_000)[0]
    index = audited(frame, **BINARY, cluster="unit")
    expected = stats.sem(((frame.p - frame.y) ** 2).groupby(frame.unit).mean())
    assert index.metric("brier")["se"] == pytest.approx(expected, rel=0.06)
    assert index.results["data"]["clusters"] == 10_000


def test_models_are_compared_person_by_person():
    frame = visits().assign(q=lambda rows: rows.p**1.5)
    index = audited(frame, label="y", models={"a": {"score": "p"}, "b": {"score": "q"}}, cluster="unit")
    (found,) = (one for one in index.of("comparisons", model="b") if one["metric"] == "brier")
    by_person = ((frame.q - frame.y) ** 2 - (frame.p - frame.y) ** 2).groupby(frame.unit).mean()
    expected = stats.ttest_1samp(by_person, 0).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=0.1 * (expected.high - expected.low))


@pytest.mark.parametrize(
    ("name", "is_taken"),
    [("patient_id", True), ("CustomerID", True), ("Subject No", True), ("paid", False), ("class_id", False)],
)
def test_only_an_identifiers_name_is_taken_unasked(name, is_taken):
    data = audited(visits().rename(columns={"unit": name}), **BINARY).results["data"]
    assert data.get("cluster") == (name if is_taken else None)


@pytest.mark.parametrize("values", [np.arange(2000), np.arange(2000) % 19])
def test_an_identifier_that_never_repeats_or_has_few_values_is_no_cluster(values):
    assert "cluster" not in audited(visits().assign(user_id=values), **BINARY).results["data"]


def test_of_several_identifiers_the_one_that_widens_most_is_taken():
    frame = visits("20 rows a person").rename(columns={"unit": "patient_id"})
    frame.insert(0, "device_id", np.arange(2000) % 97)
    assert (
        audited(frame.assign(visit_id=np.arange(2000) // 2), **BINARY).results["data"]["cluster"]
        == "patient_id"
    )


def test_rows_with_no_identifier_do_not_go_together():
    frame = visits().assign(unit=lambda rows: rows.unit.where(rows.unit < 200))
    assert audited(frame, **BINARY, cluster="unit").results["data"]["clusters"] == 200 + 1000


def test_one_cluster_is_refused():
    with pytest.raises(AuditError, match="needs several"):
        audited(visits().assign(unit="all"), **BINARY, cluster="unit")


def test_recalibration_cannot_learn_a_persons_outcome_from_their_other_rows():
    random = np.random.default_rng(0)
    people = pd.DataFrame(
        {"p": random.uniform(0.45, 0.55, 60), "y": random.integers(0, 2, 60), "unit": range(60)}
    )
    frame = pd.concat([people] * 50)

    def is_recommended(cluster):
        index = audited(frame, **BINARY, cluster=cluster, recalibrate=True)
        return any(one["recommended"] for one in index.of("recalibration"))

    assert is_recommended(False) and not is_recommended("unit")


def losing(seed, people, visits, chance, chance_in_b=None):
    """Whole people lack a score."""
    random = np.random.default_rng(seed)
    in_b = np.arange(people) % 2 == 1
    is_lost = random.random(people) < np.where(in_b, chance_in_b or chance, chance)
    frame = calibrated(people * visits, seed).assign(unit=np.arange(people).repeat(visits))
    return frame.assign(g=np.where(in_b, "b", "a").repeat(visits), p=frame.p.mask(is_lost.repeat(visits)))


def is_found_uneven(frame, **settings):
    findings = audited(frame, score="p", groups=["g"], **settings).results["findings"]
    return any(found["kind"] == "left_out_unevenly" for found in findings)


def test_people_lost_whole_count_once_in_the_test_of_uneven_loss():
    records = audited(losing(0, 60, 30, 0.3), **BINARY, groups=["g"], cluster="unit").table("left_out")
    assert [record["design_effect"] for record in records] == pytest.approx([30, 30])
    frames = [losing(seed, 60, 30, 0.3) for seed in range(20)]
    assert sum(is_found_uneven(frame, cluster="unit") for frame in frames) <= 2
    assert sum(is_found_uneven(frame, cluster=False) for frame in frames) >= 8


def test_real_uneven_loss_is_still_found_among_clusters():
    assert is_found_uneven(losing(0, 60, 30, 0.05, chance_in_b=0.6), cluster="unit")
    frame = calibrated(3000).assign(unit=np.arange(3000) % 300)
    rows_lost_singly = frame.p.mask(
        np.random.default_rng(1).random(3000) < np.where(frame.g == "b", 0.2, 0.05)
    )
    assert is_found_uneven(frame.assign(p=rows_lost_singly), cluster="unit")
