"""One vector a row: its text forms, its files, and how its numbers meet the classes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from chunked import assert_same
from helpers import audited
from scipy.special import softmax
from sklearn import metrics

import forwhom
from forwhom import AuditError
from forwhom.columns.arrays import text_array
from forwhom.columns.column import Column
from forwhom.sources import blocks, loading, numpy_archive

TREES = ["oak", "elm", "ash", "yew"]
PRINTERS = [
    lambda row: str(row.tolist()),
    lambda row: np.array2string(row, precision=17, max_line_width=30),
    lambda row: f"array({np.array2string(row, precision=17, separator=', ')}, dtype=float32)",
    lambda row: f"tensor({row.tolist()}, device='cuda:0', grad_fn=<SelectBackward0>)",
    lambda row: f"tf.Tensor({np.array2string(row, precision=17)}, shape=({len(row)},), dtype=float32)",
    lambda row: str(list(row)),
    lambda row: str([row.tolist()]),
    lambda row: str(tuple(row.tolist())),
    lambda row: str(list(map(str, row))),
    lambda row: f"c({', '.join(map(str, row))})",
    lambda row: "{" + ",".join(map(str, row)) + "}",
    lambda row: ";".join(map(str, row)),
    lambda row: " | ".join(f"{one:+.17E}" for one in row),
    lambda row: "\t[ " + "  ".join(map(str, row)) + " ]\r\n",
]


def read(texts):
    column = Column("v", text_array(texts), "data")
    return column.vectors(column.first_width())


def drawn(classes=4, rows=400):
    random = np.random.default_rng(classes)
    y = random.integers(0, classes, rows)
    logits = random.normal(size=(rows, classes)) + 1.5 * np.eye(classes)[y]
    return y, logits, random.choice(["a", "b"], rows)


@pytest.mark.parametrize("seed", range(20))
def test_every_printed_form_gives_the_numbers_back(seed):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(40, random.integers(1, 9))) * 10.0 ** random.integers(-9, 9, (40, 1))
    matrix[random.random(matrix.shape) < 0.2] = random.choice([0, 1, -np.inf, np.nan])
    texts = [PRINTERS[random.integers(len(PRINTERS))](row) for row in matrix]
    for row in random.integers(0, 40, 5):
        matrix[row], texts[row] = np.nan, random.choice(["", " ", "NA", "[]", "None", "null"])
    np.testing.assert_allclose(read(texts), matrix, rtol=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_damaged_text_is_refused_or_read_as_python_reads_it(seed):
    random, outcomes = np.random.default_rng(seed), set()
    for _ in range(100):
        text = list("[0.25, -1e-3, 12.5]")
        for place in random.integers(0, len(text), random.integers(1, 3)):
            text[place] = random.choice([*"0123456789.,;e-+[]() '\"\0é−%x", ""])
        text = "".join(text)
        try:
            found = read(["[1, 2, 3]", text])[1].tolist()
        except AuditError as error:
            assert "column 'v', data row 2" in str(error)
            outcomes.add("refused")
        else:
            words = text.strip("[]() ").replace(",", " ").replace(";", " ").split()
            assert found == [float(word.strip("'\"")) for word in words], text
            outcomes.add("read")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[0,1, 0,9]", "decimal points"),
        ("[0,1; 0,9]", "decimal points"),
        ("[0,1 0,9]", "decimal points"),
        ("[0.1, 0.", "is not a vector"),
        ("[0.1,,0.9]", "is not a vector"),
        ("[[0.1], [0.9]]", "is not a vector"),
        ("{0: 0.1, 1: 0.9}", "is not a vector"),
        ("[0.1 ... 0.9]", "has lost numbers"),
        ("[0.1, 0.2, 0.7]", "a vector of 3, and the first is of 2"),
    ],
)
def test_what_could_be_misread_is_refused(text, problem):
    with pytest.raises(AuditError, match=f"data row 2.*{problem}"):
        read(["[0.5, 0.5]", text])


def save(frame, path):
    if path.suffix == ".npz":
        np.savez(path, y=frame.y, g=frame.g.to_numpy(str), v=np.stack(frame.v), names=np.array(TREES))
    elif path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True, double_precision=15)
    elif path.suffix == ".arrow":
        table = pa.table(frame)
        with pa.ipc.new_stream(str(path), table.schema) as writer:
            writer.write_table(table, max_chunksize=70)
    elif path.suffix in (".csv", ".xlsx"):
        printed = frame.assign(v=[str(row.tolist()) for row in frame.v])
        (printed.to_csv if path.suffix == ".csv" else printed.to_excel)(path, index=False)
    else:
        getattr(frame, f"to_{path.suffix[1:]}")(path)
    return path


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "feather", "arrow", "jsonl", "npz"])
@pytest.mark.parametrize("classes", [2, 4])
def test_logits_in_every_format_held_or_streamed(suffix, classes, tmp_path, monkeypatch):
    y, logits, g = drawn(classes)
    path = save(pd.DataFrame({"y": y, "g": g, "v": list(logits)}), tmp_path / f"data.{suffix}")
    settings = {"data": path, "label": "y", "probabilities": "v", "score_is": "logit", "groups": ["g"]}
    held = forwhom.audit(**settings).results
    overall = {
        one["metric"]: one["value"] for one in held["metrics"] if not (one["group"] or one.get("class"))
    }
    assert held["task"] == ("binary" if classes == 2 else "multiclass")
    assert overall["log_loss"] == pytest.approx(metrics.log_loss(y, softmax(logits, 1)))
    assert overall["accuracy"] == pytest.approx(np.mean(logits.argmax(1) == y))
    monkeypatch.setattr(loading, "MOST_HELD_VALUES", 2500)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(numpy_archive, "BATCH_CELLS", 500)
    streamed = forwhom.audit(**settings).results
    assert "binning_error" in streamed["data"]
    assert_same(streamed, held, but=["binning_error"])


def test_vectors_match_columns_with_weights_counts_clusters_and_gaps():
    y, logits, g = drawn()
    p = softmax(logits, 1)
    p[5] = np.nan
    rest = {"y": np.take(TREES, y), "g": g, "w": 1 + y % 3, "k": 1 + y % 2, "site": np.arange(400) // 8}
    settings = {"label": "y", "groups": ["g"], "weight": "w", "count": "k", "cluster": "site"}
    wide = audited(
        rest | dict(zip(TREES, p.T, strict=True)), probabilities={one: one for one in TREES}, **settings
    )
    vectors = [None if row == 5 else one.tolist() for row, one in enumerate(p)]
    for frame in (pd.DataFrame(rest | {"model": vectors}), pl.DataFrame(rest | {"model": vectors})):
        found = forwhom.audit(frame, probabilities="model", classes=TREES, **settings).results
        assert found["data"]["left_out"] == {"missing_score": 1}
        assert_same(found, wide.results | {"config": found["config"]}, but=["sha256"])


@pytest.mark.parametrize(
    ("names", "settings", "positive"),
    [
        ([0, 1], {}, 1),
        ([False, True], {}, 1),
        (["0.000000e+00", "1.000000e+00"], {}, 1),
        ([0, 1], {"positive": 0}, 0),
        (["yes", "no"], {"classes": ["yes", "no"]}, 0),
        ([1, 0], {"classes": [1, 0]}, 0),
        (["spam", "ham"], {"classes": ["spam", "ham"], "positive": "spam"}, 0),
        ([0, 1], {"classes": ["NEGATIVE", "POSITIVE"]}, 1),
        ([0, 1], {"classes": ["spam", "ham"], "positive": "spam"}, 0),
        ([0, 1], {"classes": ["spam", "ham"], "positive": 0}, 0),
        ([0, 1], {"classes": ["yes", "no"]}, 0),
    ],
)
def test_the_positive_class_of_a_pair_goes_by_name(names, settings, positive):
    y, logits, _ = drawn(2)
    p = softmax(logits, 1)
    index = audited(
        {"y": np.take(names, y), "v": list(p)}, label="y", probabilities="v", threshold=0.7, **settings
    )
    assert index.metric("recall")["value"] == pytest.approx(np.mean(p[y == positive, positive] >= 0.7))


def test_outcomes_may_number_the_named_classes():
    y, logits, _ = drawn()
    index = audited(
        {"y": y, "v": list(logits)}, label="y", probabilities="v", score_is="logit", classes=TREES
    )
    assert index.metric("recall", of_class="ash")["value"] == pytest.approx(
        np.mean(logits[y == 2].argmax(1) == 2)
    )


def test_a_vector_of_one_is_the_positive_probability_and_needs_no_outcome():
    data = {"v": ["[0.7]", "[0.2]", "[0.9]", "[0.1]"]}
    assert audited(data, probabilities="v", threshold=0.7).metric("selection_rate")["k"] == 2


def test_models_may_order_their_classes_differently():
    y, logits, _ = drawn()
    p = softmax(logits, 1)
    models = {"a": {"probabilities": "a"}, "b": {"probabilities": "b", "classes": TREES[::-1]}}
    data = {"y": np.take(TREES, y), "a": list(p), "b": list(p[:, ::-1])}
    index = audited(data, label="y", models=models, classes=TREES)
    assert index.metric("log_loss", model="b")["value"] == pytest.approx(metrics.log_loss(y, p))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"probabilities": "z"}, "score_is: logit"),
        ({"score_is": "logit"}, "already sums to 1"),
        ({"label": "name"}, "under `classes`, in the vectors' order"),
        ({"label": "from_one"}, "holds '4', but the vectors' classes are '0'"),
        ({"label": "from_one", "classes": TREES}, "under `classes`"),
        ({"classes": TREES[:3]}, "names 3 classes.*for 4"),
        ({"classes": ["a", "b", "c", "A"]}, "two classes are called|Two classes are called"),
        ({"threshold": 0}, "`threshold` does not apply"),
        ({"task": "binary"}, "vectors for 4 classes"),
        ({"label": None}, "Name the true outcomes"),
        ({"groups": ["z"]}, "holds lists"),
        ({"groups": ["v"]}, "no other key can name it"),
        ({"probabilities": "blank"}, "holds no vector"),
        ({"probabilities": {"a": "v"}}, "one column of vectors"),
        ({"probabilities": None, "score": "v"}, "goes under `probabilities`"),
        ({"probabilities": None, "score": "text"}, "goes under `probabilities`"),
    ],
)
def test_vectors_that_do_not_fit_the_config(settings, message):
    y, logits, _ = drawn()
    data = {"y": y, "name": np.take(TREES, y), "from_one": y + 1, "blank": "", "text": "[0.1, 0.9]"}
    data |= {"z": list(logits), "v": list(softmax(logits, 1))}
    with pytest.raises(AuditError, match=message):
        audited(data, **{"label": "y", "probabilities": "v"} | settings)
