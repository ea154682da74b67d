"""Data past the limit of memory gives the same audit, chunk by chunk. The limit is lowered to make it quick."""

import gzip
import json
import os
import sys
import tempfile
import tracemalloc

import labels
import numpy as np
import pandas as pd
import pytest
from chunked import AUDITS, GROUPS, assert_same, drawn
from helpers import calibrated
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

import forwhom
from forwhom import AuditError
from forwhom.engine import tallying
from forwhom.execution import spill
from forwhom.metrics.binning import binning_error
from forwhom.render.formats import bound
from forwhom.results.index import Index
from forwhom.sources import blocks, cuts, delimited, loading
from forwhom.tallies.counts import Placement
from forwhom.tallies.outlines import binned, fine_edges, outlined
from forwhom.tallies.scores import Scores

BINARY = {"label": "y", "score": "p", "groups": ["g"]}


@pytest.fixture
def streamed(monkeypatch):
    def audit(path, values=2000, **settings):
        with monkeypatch.context() as patch:
            patch.setattr(loading, "MOST_HELD_VALUES", values)
            patch.setattr(blocks, "BLOCK_BYTES", max(values // 4, 64))
            patch.setattr(cuts, "SPAN_BYTES", values)
            return forwhom.audit(data=path, **settings)

    return audit


@pytest.fixture
def save(tmp_path):
    def saved(content, name="data.parquet"):
        path = tmp_path / name
        if isinstance(content, str):
            path.write_bytes(content.encode())
        elif path.suffix == ".parquet":
            content.to_parquet(path, row_group_size=len(content) // 7 + 1)
        else:
            content.to_csv(path, index=False)
        return path

    return saved


def assert_streams_alike(streamed, path, values=2000, **settings):
    found = streamed(path, values, **settings).results
    assert found["data"]["binning_error"] == 0
    assert_same(found, forwhom.audit(data=path, **settings).results, but=["binning_error"])
    return Index(found)


@pytest.mark.parametrize("name", AUDITS)
def test_chunks_add_up_to_the_whole(streamed, save, name):
    world, settings = AUDITS[name]
    assert_streams_alike(
        streamed,
        save(drawn(world, 2000)),
        30_000 if world == "multiclass" or "models" in settings else 15_000,
        **settings,
        **GROUPS,
    )


@pytest.mark.parametrize("design", ["overlapping groups, clusters and weights", "labels, overlapping groups"])
def test_labels_and_overlapping_groups_add_up_too(streamed, save, design):
    settings = labels.DESIGNS[design][1] | {"cluster": "author"}
    assert_streams_alike(streamed, save(labels.texts(1500, 0, by_author=True)), 40_000, **settings)


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "jsonl", "feather"])
def test_every_format_streams(streamed, tmp_path, suffix):
    frame, path = calibrated(900).round(6), tmp_path / f"data.{suffix}"
    if suffix == "feather":
        frame.to_feather(path, chunksize=100)
    else:
        text = frame.to_json(orient="records", lines=True) if suffix == "jsonl" else frame.to_csv(index=False)
        path.write_bytes(gzip.compress(text.encode()) if suffix.endswith("gz") else text.encode())
    index = assert_streams_alike(streamed, path, **BINARY)
    assert index.metric("auc")["value"] == pytest.approx(metrics.roc_auc_score(frame.y, frame.p), abs=1e-12)


@pytest.mark.parametrize("order", ["y", "g", "p"])
def test_a_sorted_file_leaves_chunks_without_a_class_or_group(streamed, save, order):
    assert_streams_alike(streamed, save(calibrated(900).sort_values(order)), **BINARY)


def test_what_only_a_late_chunk_shows_holds_for_all(streamed, save):
    frame = calibrated(900).assign(split="1.0")
    frame.loc[880:, "g"] = "A"  # a rarer spelling
    frame.loc[890:, "g"] = "late"
    frame.loc[899, "p"] = 7  # so the score is a rank
    index = assert_streams_alike(streamed, save(frame, "data.csv"), **BINARY)
    assert index.model["score_is"] == "rank"
    assert [group["group"]["g"] for group in index.table("groups")] == ["a", "b", "late"]

    frame.loc[850:, "split"] = "1"  # which `where` then means, in place of 1.0
    assert assert_streams_alike(streamed, save(frame, "data.csv"), where={"split": 1}, **BINARY).size() == 50


def test_a_group_is_withheld_by_its_whole_size(streamed, save):
    frame = calibrated(900)
    frame.loc[::90, "g"], frame.loc[5::100, "g"] = "ten", "nine"
    frame.loc[7::100, "g"] = "nine more"
    index = assert_streams_alike(streamed, save(frame), **BINARY)
    assert index.defined("accuracy", {"g": "ten"}) and not index.defined("accuracy", {"g": "nine"})


@pytest.mark.parametrize("seed", range(6))
def test_blocks_may_end_anywhere_in_a_text_file(monkeypatch, save, seed):
    random, frame = np.random.default_rng(seed), calibrated(200, seed)
    notes = ["plain", '"two\nlines"', '"a ""quote"", and a comma"', '5" nail', '"\n\n\n"', "", "Łódź"]
    rows = [
        f"{y},{random.choice(notes)},{p!r},{g},{random.choice(notes)}" for y, p, g in frame.itertuples(False)
    ]
    for place in random.integers(0, 200, 3):
        rows.insert(place, random.choice(["", ",,,,"]))
    ending = ["\n", "\r\n", "\r"][seed % 3]
    text = ending.join(["\ufeffA title", "", "y,note,p,g,last", *rows])
    monkeypatch.setattr(blocks, "BLOCK_BYTES", int(random.integers(5, 300)))
    found = forwhom.audit(data=save(text, "data.csv"), **BINARY).results
    assert found["metrics"] == forwhom.audit(frame, **BINARY).results["metrics"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("1,high,a", "data row 801: 'high' is not a number"),
        ("1,0.5,a,b", "line 802: the header has 3"),
        ('1,0.5,"a', "line 802: a quote"),
    ],
)
def test_a_late_fault_is_named_by_its_place_in_the_file(streamed, save, cells, message):
    rows = calibrated(900).to_csv(index=False).splitlines()
    rows[801] = cells
    with pytest.raises(AuditError, match=message):
        streamed(save("\n".join(rows), "data.csv"), **BINARY)


def test_one_decimal_mark_holds_for_every_chunk(streamed, save):
    def table(first, last):
        return save("y;d\n" + f"1;{first}\n2;{first}\n" * 300 + f"1;{last}\n2;{last}\n" * 300, "data.csv")

    settings = {"task": "regression", "label": "y", "prediction": "d"}
    index = assert_streams_alike(streamed, table("0,5", "1.234"), **settings)
    assert index.metric("mean_error")["value"] == pytest.approx((0.5 + 1234) / 2 - 1.5)
    with pytest.raises(AuditError, match="decimal mark is ','"):
        streamed(table("0,5", "0.5"), **settings)
    assert_streams_alike(streamed, table("1", "0,25"), **settings)
    with pytest.raises(AuditError, match=r"data row 601: .* Add `decimal"):
        streamed(table("1", "1,234"), **settings)


def test_lone_returns_with_a_line_feed_in_a_cell_lose_no_row(monkeypatch, save):
    rows = ["Title", "", "y,p,g,note", '1,0.5,a,"two\nlines"', *["0,0.25,b,"] * 99]
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 200)
    assert forwhom.audit(data=save("\r".join(rows), "data.csv"), **BINARY).results["data"]["rows_read"] == 100


def test_a_cell_of_many_lines_may_cross_blocks(monkeypatch, save):
    rows = ["y,note,p,g", *["0,,0.25,b"] * 300, *['1,"' + "some words\n" * 30_000 + '",0.5,a'] * 5]
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500_000)
    assert forwhom.audit(data=save("\n".join(rows), "data.csv"), **BINARY).results["data"]["rows_read"] == 305


def test_a_last_row_is_a_total_only_if_no_earlier_block_has_its_word(streamed, save):
    rows = ["g,y,p", *["mean,1,0.5"] * 500, "sum,0,0.5"]
    with pytest.raises(AuditError, match="starts with 'sum'"):
        streamed(save("\n".join(rows), "data.csv"), **BINARY)
    rows[1] = rows[-1]
    assert streamed(save("\n".join(rows), "data.csv"), **BINARY).results["data"]["rows_read"] == 501


def test_whole_numbers_that_repeat_only_across_chunks_are_no_identifier(streamed, save, monkeypatch):
    monkeypatch.setattr("forwhom.dataset.survey.QUANTILE_STEPS", 1000)
    frame = calibrated(50_000).assign(g=np.tile(np.arange(25_000), 2))
    assert streamed(save(frame), 200_000, **BINARY).results["groupings"][0]["cut_unasked"]
    with pytest.raises(AuditError, match="If it is an identifier"):
        streamed(save(frame.assign(g=range(50_000))), 200_000, **BINARY)


@pytest.mark.parametrize("seed", range(8))
def test_rounding_in_weighted_sums_moves_no_knot_and_no_draw(streamed, save, seed):
    weights = np.random.default_rng(seed).gamma(1, 1, 300).round(3)
    frame = pd.DataFrame({"y": [0, 1, 1, 0, 1] * 60, "p": [0.1, 0.3, 0.5, 0.7, 0.9, 0.5] * 50, "w": weights})
    index = assert_streams_alike(streamed, save(frame), label="y", score="p", weight="w", recalibrate=True)
    assert set(index.table("recalibration")[1]["map"]["scores"]) <= {0.1, 0.3, 0.5, 0.7, 0.9}


@pytest.fixture
def readings(monkeypatch):
    """The span of bytes in each reading of delimited text, or None for a reading from the top."""
    spans = []
    monkeypatch.setattr(delimited, "blocks", lambda *own: spans.append(own[2]) or blocks.blocks(*own))
    return spans


def noted(frame, notes, seed, ending="\n"):
    random = np.random.default_rng(seed)
    rows = (
        f"{y},{random.choice(notes)},{p!r},{g},{random.choice(notes)}" for y, p, g in frame.itertuples(False)
    )
    return ending.join(["A title", "y,note,p,g,last", *rows])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_large_text_file_is_parsed_once_in_spans(streamed, tmp_path, readings, encoding, ending):
    frame, path = calibrated(1500).replace({"a": "é"}), tmp_path / "data.csv"
    notes = ["plain", '"two\nlines"', '"a ""quote"",\nand, three, more, commas"', '"\n\n\n"', "", "Müller"]
    path.write_bytes(noted(frame, notes, 0, ending).encode(encoding))
    found = streamed({"path": path, "encoding": encoding}, **BINARY).results
    assert_same(found["metrics"], forwhom.audit(frame, **BINARY).results["metrics"])
    assert None not in readings and len(set(readings)) > 20
    assert sum(map(len, readings[1:])) == path.stat().st_size  # after a look at the first, for decimal marks


@pytest.mark.parametrize("seed", range(8))
def test_a_cut_within_a_cell_that_looks_like_rows_changes_nothing(streamed, save, seed):
    frame = calibrated(500, seed)
    notes = ["plain", '5" nail', '"' + "1,x,0.5,a,x\n" * (1 + 3 * seed) + '"', '"\n1,x,0.5,a,"""']
    found = streamed(save(noted(frame, notes, seed, "\n\r"[seed == 7]), "data.csv"), **BINARY).results
    assert_same(found["metrics"], forwhom.audit(frame, **BINARY).results["metrics"])


def test_a_file_at_a_url_is_read_in_spans_too(streamed, readings, tmp_path):
    frame, url = calibrated(1500), f"memory://{tmp_path.name}/data.csv"
    frame.to_csv(url, index=False)
    assert_same(streamed(url, **BINARY).results["metrics"], forwhom.audit(frame, **BINARY).results["metrics"])
    assert None not in readings and len(set(readings)) > 10


def test_rows_added_after_the_listing_are_not_cut_off(streamed, save, monkeypatch):
    path = save(calibrated(900), "data.csv")

    def spans_then_append(*own):
        with path.open("a") as file:
            file.write("1,0.5,a\n")
        return cuts.rough_spans(*own)

    monkeypatch.setattr(delimited, "rough_spans", spans_then_append)
    assert streamed(path, **BINARY).results["data"]["rows_read"] == 901


def test_text_that_cannot_be_cut_is_read_from_the_top(streamed, tmp_path, readings):
    path = tmp_path / "data.csv"
    calibrated(900).to_csv(path, index=False, encoding="utf-16")
    assert streamed({"path": path, "encoding": "utf-16"}, **BINARY).results["data"]["rows_read"] == 900
    assert set(readings) == {None}


def test_text_in_rows_that_are_not_audited_is_no_fault(streamed, save):
    frame = calibrated(900).astype({"p": str}).assign(split="test")
    frame.loc[[500, 800], ["p", "split"]] = ["pending", "train"]
    assert_streams_alike(streamed, save(frame, "data.csv"), where={"split": "test"}, **BINARY)


@pytest.mark.parametrize("room", [10_000, 10**9])
def test_kept_rows_are_bounded_nameless_and_gone_afterwards(streamed, save, monkeypatch, tmp_path, room):
    path, scratch = save(calibrated(900), "data.csv"), tmp_path / "scratch"
    scratch.mkdir()
    files, seen, create = [], [], tempfile.TemporaryFile
    monkeypatch.setattr(spill, "MOST_BYTES", room)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **own: files.append(create(**own)) or files[-1])
    monkeypatch.setattr(
        tallying,
        "stage",
        lambda _: seen.append((os.fstat(files[-1].fileno()).st_size, list(scratch.iterdir()))),
    )
    found = streamed(path, **BINARY).results
    size, names = seen[0]
    assert min(room / 2, 9 * 900) <= size <= room and (not names or sys.platform == "win32")
    assert all(file.closed for file in files)
    monkeypatch.undo()
    assert found == streamed(path, **BINARY).results


def test_without_a_temporary_folder_the_file_is_read_again(streamed, save, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert_streams_alike(streamed, save(calibrated(900), "data.csv"), **BINARY)


def test_a_file_that_grows_meanwhile_is_refused(streamed, save, monkeypatch):
    monkeypatch.setattr(spill, "MOST_BYTES", 0)
    monkeypatch.setattr(delimited, "rough_spans", lambda *_: [])
    path = save(calibrated(900), "data.csv")

    def append(description):
        with path.open("a") as file:
            file.write("1,0.5,a\n")

    monkeypatch.setattr(tallying, "stage", append)
    with pytest.raises(AuditError, match="changed while it was read"):
        streamed(path, **BINARY)


def scores_by_outcome(frame):
    return Scores.of(frame.y.to_numpy() > 0, frame.p.to_numpy(), Placement(np.zeros(len(frame), np.intp), 1))


def exact_figures(frame, weight=None):
    y, p = frame.y, frame.p
    fitted = IsotonicRegression().fit_transform(p.rank(), y, sample_weight=weight)
    return {
        "auc": metrics.roc_auc_score(y, p, sample_weight=weight),
        "average_precision": metrics.average_precision_score(y, p, sample_weight=weight),
        "miscalibration": np.average((p - y) ** 2 - (fitted - y) ** 2, weights=weight),
    }


SHAPES = {
    "spread out": lambda p: p,
    "all under 0.001": lambda p: p / 1000,
    "crowded at 1": lambda p: 1 - (1 - p) * 1e-7,
    "half of them tied": lambda p: np.where(p < 0.4, 0.25, p),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_binned_figures_are_within_the_stated_bound_and_the_rest_exact(streamed, save, shape):
    frame = calibrated(200_000, seed=3)
    frame = frame.assign(p=SHAPES[shape](frame.p), w=np.random.default_rng(0).gamma(2, 1, len(frame)))
    frame.loc[:49, "g"] = "tiny"
    weighted = {"weight": "w"} if shape == "spread out" else {}
    index = Index(streamed(save(frame), 900_000, recalibrate=False, **BINARY, **weighted).results)
    stated = index.results["data"]["binning_error"]
    assert 0 < stated <= 1e-4
    for group, rows in [({}, frame), *(({"g": name}, rows) for name, rows in frame.groupby("g"))]:
        weight = rows.w if weighted else pd.Series(1.0, rows.index)
        for key, exact in exact_figures(rows, weight).items():
            assert index.metric(key, group)["value"] == pytest.approx(exact, abs=stated), key
        by_tenth = ((rows.p - rows.y) * weight).groupby(np.digitize(rows.p, np.arange(1, 10) / 10)).sum()
        assert index.metric("ece", group)["value"] == pytest.approx(
            by_tenth.abs().sum() / weight.sum(), rel=1e-8
        )
        exact_loss = metrics.log_loss(rows.y, rows.p, sample_weight=weight)
        assert index.metric("log_loss", group)["value"] == pytest.approx(exact_loss, rel=1e-9)
        for row in index.of("sweeps", group)[::3]:
            chosen = weight * (rows.p >= row["threshold"])
            assert (row["tp"], row["fp"]) == pytest.approx(
                (chosen @ rows.y, chosen @ (1 - rows.y)), rel=1e-9, abs=1e-6
            )


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_holds_however_coarse_the_bins(seed):
    random = np.random.default_rng(seed)
    p = random.random(400).round(int(random.integers(1, 5)))
    frame = pd.DataFrame(
        {"p": p, "y": random.random(400) < [p, 1 - p, p > 0.5, p * 20 % 1][seed % 4]}
    ).astype(float)
    scores, edges = scores_by_outcome(frame), np.unique(random.choice(p, 6))
    edges = np.union1d(edges, np.nextafter(edges[:2], 1))
    coarse = frame.assign(p=np.digitize(p, edges))
    exact, rough = exact_figures(frame), exact_figures(coarse)
    rough["miscalibration"] += ((p - frame.y) ** 2 - (coarse.p - frame.y) ** 2).mean()
    error = binning_error(binned(scores, edges), edges, True)
    assert rough == pytest.approx(exact, abs=error + 1e-12)


def test_binning_the_parts_equals_binning_the_whole():
    frame = calibrated(5000)
    parts = [scores_by_outcome(part) for _, part in frame.groupby("g")]
    whole = parts[0] + parts[1]
    edges = fine_edges(Scores([outlined(side, 50) for side in whole.sides]), 50, np.empty(0))
    by_parts, at_once = binned(binned(parts[0], edges) + parts[1], edges), binned(whole, edges)
    for found, expected in zip(by_parts.sides, at_once.sides, strict=True):
        assert len(found.levels) <= 102
        np.testing.assert_allclose(found.levels, expected.levels, rtol=1e-12)
        np.testing.assert_array_equal(found.mass.cases, expected.mass.cases)


def test_bins_that_prove_too_coarse_are_made_finer(streamed, save, monkeypatch):
    monkeypatch.setattr(tallying, "OUTLINE_STEPS", (100, 14_000))
    assert streamed(save(calibrated(20_000)), 90_000, **BINARY).results["data"]["binning_error"] <= 1e-4


@pytest.fixture
def coarse(monkeypatch):
    monkeypatch.setattr(tallying, "OUTLINE_STEPS", (500,))


def test_the_share_above_the_median_is_exact(streamed, save, coarse):
    frame = drawn("binary", 20_001)
    index = Index(streamed(save(frame), 60_000, score="rank", groups=["g"]).results)
    for name, rows in frame.groupby("g"):
        assert index.metric("scoring_rate", {"g": name})["k"] == (rows["rank"] > frame["rank"].median()).sum()


def test_binning_invents_no_difference_between_models_that_rank_alike(streamed, save, coarse):
    models = {"a": {"score": "p"}, "b": {"score": "rank"}}
    results = streamed(save(drawn("binary", 20_000)), 90_000, label="y", models=models, groups=["h"]).results
    found = results["comparisons"] + results["group_comparisons"]
    assert any(one["difference"] for one in found)
    assert all(one["p_value"] == 1 and one["low"] < 0 < one["high"] for one in found)


@pytest.mark.parametrize("name", ["weights and gaps in the data", "multiclass", "regression"])
def test_every_task_keeps_its_figures_when_binned(streamed, save, coarse, name):
    world, settings = AUDITS[name]
    path = save(drawn(world, 20_000))
    found = streamed(path, 150_000, groups=["g"], **settings).results
    exact = forwhom.audit(data=path, groups=["g"], **settings).results
    for own, expected in zip(found["metrics"], exact["metrics"], strict=True):
        is_ranked = own["metric"].endswith(("auc", "average_precision", "miscalibration", "discrimination"))
        leeway = found["data"]["binning_error"] * is_ranked + 1e-9
        assert own["value"] == pytest.approx(expected["value"], abs=leeway, rel=1e-9), own


def test_the_rows_are_never_all_in_memory(streamed, save, coarse):
    streamed(save(calibrated(2000)), **BINARY)  # so that imports are not counted
    path = save(pd.concat([calibrated(500_000)] * 8))
    tracemalloc.start()
    try:
        rows = streamed(path, 2_000_000, **BINARY).results["data"]["rows_used"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * rows  # less than one copy of the scores


def test_the_outputs_state_the_bound(streamed, save, tmp_path):
    audit = streamed(save(calibrated(80_000)), 300_000, **BINARY)
    paths = {
        kind: tmp_path / f"{kind}.{suffix}"
        for kind, suffix in {"html": "html", "card": "md", "summary": "md"}.items()
    }
    audit.save(json=tmp_path / "results.json", **paths)
    stated = bound(audit.results["data"]["binning_error"])
    assert audit.results["data"]["binning_error"] <= float(stated) <= 1e-4
    for path in paths.values():
        assert f"resolution are within {stated} of their exact values" in path.read_text("utf-8")
    assert forwhom.load(tmp_path / "results.json").results == json.loads(
        (tmp_path / "results.json").read_text("utf-8")
    )


def test_discover_searches_a_sample_and_says_so(streamed, save, tmp_path):
    frame = drawn("binary", 40_000)
    frame.loc[frame.age > 70, "y"] = (frame.p < 0.5).astype(int)
    audit = streamed(save(frame), 90_000, label="y", score="p", discover=["age", "h"])
    (search,) = audit.results["slice_search"]
    assert search["sampled_from"] == audit.results["data"]["rows_used"] == 40_000
    assert search["searched_cases"] + search["confirming_cases"] == pytest.approx(90_000 // 5 // 2, rel=0.05)
    assert audit.results["slices"][0]["conditions"][0]["start"] == pytest.approx(71, abs=2)
    assert "seeded random sample of the 40,000" in audit.save(tmp_path / "out.html")[0].read_text("utf-8")


def test_fit_samples_the_audited_rows_and_keeps_rare_training_rows(streamed, save, tmp_path):
    frame = drawn("binary", 40_000).assign(split=np.where(np.arange(40_000) % 100, "test", "train"))
    path, fit = (
        save(frame),
        {"features": ["rank"], "train": {"split": "train"}, "grid": {"C": 1}, "estimator": "logistic"},
    )
    audit = streamed(path, 40_000, label="y", fit=fit)
    data = audit.results["data"]
    assert audit.results["fit"][0]["cases"] == data["left_out"]["training"] == 400
    assert data["rows_used"] == pytest.approx(40_000 // 4 // 2, rel=0.05)
    assert data["rows_read"] == data["rows_used"] + data["left_out"]["not_sampled"] + 400 == 40_000
    assert streamed(path, 40_000, label="y", fit=fit).results == audit.results
    assert "rows_left_out" not in {finding["kind"] for finding in audit.results["findings"]}
    assert "A random sample of" in audit.save(tmp_path / "out.html")[0].read_text("utf-8")


def test_fit_draws_a_smaller_sample_if_its_features_are_wide(streamed, save, monkeypatch):
    monkeypatch.setattr("forwhom.fitting.rows.MOST_CELLS", 9000)
    fit = {"features": ["g"], "estimator": "logistic", "grid": {"C": 1}}  # six indicators
    data = streamed(save(drawn("binary", 20_000)), 30_000, label="y", fit=fit).results["data"]
    assert 300 < data["rows_used"] <= 9000 / 6
