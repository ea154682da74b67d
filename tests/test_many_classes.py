"""Top-k accuracy, and the limits on classes and groups."""

import numpy as np
import pandas as pd
import pytest
from chunked import assert_same
from helpers import audited
from sklearn.metrics import top_k_accuracy_score

import forwhom
from forwhom import AuditError
from forwhom.sources import loading


def drawn(classes, rows):
    random = np.random.default_rng(0)
    y, g = np.arange(rows) % classes, random.choice(["a", "b"], rows)
    z = random.normal(size=(rows, classes)) + np.eye(classes)[y] * np.where(g == "a", 2.5, 1)[:, None]
    other = z + random.normal(size=z.shape)
    return pd.DataFrame({"y": y, "g": g, "z": list(z), "other": list(other), "w": random.gamma(2, 1, rows)})


LOGITS = {"probabilities": "z", "score_is": "logit"}


@pytest.mark.parametrize("more", [{}, {"weight": "w", "cluster": "site"}])
def test_top_k_accuracy_by_group_held_or_streamed(more, tmp_path, monkeypatch):
    frame = drawn(8, 800).assign(site=np.arange(800) // 10)
    models = {"a": LOGITS, "b": LOGITS | {"probabilities": "other"}, "c": {"prediction": "d"}}
    frame.assign(d=frame.y // 2).to_parquet(tmp_path / "data.parquet", row_group_size=100)
    gate = {"metric": "top_3_accuracy", "each": "g", "min": 0.85}
    settings = {"label": "y", "models": models, "groups": ["g"], "top_k": [3, 1], "gates": [gate], **more}
    audit = forwhom.audit(data=tmp_path / "data.parquet", **settings)
    own, table = frame[frame.g == "b"], audit.by_group("g")
    expected = top_k_accuracy_score(own.y, np.stack(own.z), k=3, sample_weight=own.w if more else None)
    assert table.top_3_accuracy["b"] == pytest.approx(expected)
    assert table.top_1_accuracy.tolist() == pytest.approx(table.accuracy.tolist())
    assert audit.exit_code == 3
    assert "top_3_accuracy" in set(audit.table("comparisons").metric)
    audit.save(tmp_path / "report.html", card=tmp_path / "card.md")
    for path in (tmp_path / "report.html", tmp_path / "card.md"):
        assert "Top-3 accuracy" in path.read_text("utf-8")
    monkeypatch.setattr(loading, "MOST_HELD_VALUES", 20_000)
    streamed = forwhom.audit(data=tmp_path / "data.parquet", **settings)
    assert "binning_error" in streamed.results["data"]
    assert_same(streamed.by_group().top_3_accuracy.tolist(), audit.by_group().top_3_accuracy.tolist())


def test_a_model_that_ties_every_class_gets_what_guessing_does():
    index = audited({"y": [0, 1, 2, 3] * 5, "v": [[0.25] * 4] * 20}, label="y", probabilities="v", top_k=3)
    assert index.metric("top_3_accuracy")["value"] == index.baseline("top_3_accuracy") == 0.75


@pytest.mark.parametrize(
    ("classes", "settings", "message"),
    [
        (4, LOGITS | {"top_k": [4]}, "always right"),
        (2, LOGITS | {"top_k": [1]}, "does not apply to a binary"),
        (4, {"prediction": "w", "top_k": [2]}, "Add `probabilities`"),
        (1025, LOGITS, "1,025 classes, and the limit is 1,024"),
    ],
)
def test_what_cannot_be_ranked(classes, settings, message):
    with pytest.raises(AuditError, match=message):
        audited(drawn(classes, 20), label="y", **settings)


@pytest.mark.parametrize(
    ("classes", "groups", "more", "limit"),
    [(300, 1000, {}, 166), (1000, 26, {}, 25), (1000, 6, {"cluster": "d"}, 5)],
)
def test_too_many_classes_by_groups_are_refused(classes, groups, more, limit):
    rows = np.arange(20_000)
    data = {"y": rows % classes, "d": rows // 7 % classes, "g": [f"g{row % groups}" for row in rows]}
    with pytest.raises(AuditError, match=f"{groups:,} groups.*{classes:,} classes.*limit is {limit}\\."):
        audited(data, task="multiclass", label="y", prediction="d", groups=["g"], **more)


def guessed(recalls, each=20):
    random, classes = np.random.default_rng(0), len(recalls)
    y = np.arange(classes).repeat(each)
    d = np.where(
        random.random(len(y)) < np.take(recalls, y), y, (y + random.integers(1, classes, len(y))) % classes
    )
    return forwhom.audit(label=y, prediction=d, task="multiclass")


def test_chance_names_no_weak_class_among_hundreds():
    leads = {one["kind"] for one in guessed([0.55] * 400).results["findings"] if one["lead"]}
    assert leads == {"beats_baseline"}


def test_a_report_of_hundreds_of_classes_names_the_weak_and_draws_few(tmp_path):
    audit = guessed([0.8] * 399 + [0.05])
    assert "misses most cases of class “399”" in repr(audit)
    (rows,) = audit.chart("class_confusion").to_dict()["datasets"].values()
    assert len({row["y"] for row in rows}) <= 20
    audit.save(tmp_path / "report.html", handout=tmp_path / "handout.html", card=tmp_path / "card.md")
    for name in ("report.html", "handout.html", "card.md"):
        assert "the commonest errors" in (tmp_path / name).read_text("utf-8")
