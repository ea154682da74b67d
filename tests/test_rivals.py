"""Gates against another model, a first run, models in files of their own, and the table of all models."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import counted, run
from releases import versions
from sklearn.metrics import roc_auc_score

import forwhom

TWO = {"new": {"score": "same"}, "old": {"score": "old"}}


@pytest.fixture(scope="module")
def frame():
    return versions(np.random.default_rng(0), 3000).assign(h=np.arange(3000) % 2)


def gated(frame, *gates, models=TWO, **settings):
    return forwhom.audit(frame, label="y", models=models, gates=list(gates), recalibrate=False, **settings)


@pytest.mark.parametrize("metric", ["auc", "log_loss"])
def test_a_gain_must_be_shown_in_the_figure_s_own_direction(frame, metric):
    models = {"new": {"score": "old"}, "old": {"score": "worse"}}
    gain = abs(gated(frame, models=models).table("comparisons").set_index("metric").difference[metric])
    gates = [{"metric": metric, "against": "OLD", "min_gain": gain * times} for times in (0.1, 1, 3)]
    statuses = [gate["status"] for gate in gated(frame, *gates, models=models).results["gates"]]
    assert statuses == ["pass", "inconclusive", "fail"]


def test_a_bias_cannot_gain_more_than_its_size(frame):
    gate = {"metric": "calibration_bias", "against": "old", "min_gain": 0.2}
    assert gated(frame, gate).exit_code == 3
    assert gated(frame.assign(old=frame.old / 4), gate).exit_code == 0


def test_an_intersection_and_counted_rows_are_paired_too(frame):
    gate = {"metric": "fnr", "each": ["h", "g"], "against": "old", "max_drop": 0.2}
    settings = {"groups": ["g", "h"], "intersections": [["g", "h"]]}
    by_count = gated(frame.assign(k=2), gate, count="k", **settings).results["gate_checks"]
    repeated = gated(pd.concat([frame, frame]), gate, **settings).results["gate_checks"]
    assert [one["pairing"] for one in by_count] == ["paired"] * 6
    assert [one["high"] for one in by_count] == pytest.approx([one["high"] for one in repeated])


@pytest.mark.parametrize(
    ("gate", "says"),
    [
        ({"against": "olde", "max_drop": 0.1}, "Did you mean 'old'"),
        ({"against": "new", "max_drop": 0.1}, "list the new model first"),
        ({"against": "old", "min": 0.1}, "(?i)it applies to `max_drop` and `min_gain`"),
        ({"against": "old", "min_gain": 0.1, "max_drop": 0.1}, "Remove `max_drop`"),
        ({"against": "old", "min_gain": 5}, "write 0.05"),
        ({"against": "decided", "min_gain": 0.1}, "gives no 'auc'"),
        ({"min_gain": 0.1}, "--no-baseline"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused(frame, gate, says):
    with pytest.raises(forwhom.AuditError, match=says):
        gated(frame, {"metric": "auc", **gate}, models=TWO | {"decided": {"prediction": "h"}})


def test_a_first_run_skips_only_the_limits_that_need_a_baseline(frame, tmp_path):
    drop = {"metric": "auc", "max_drop": 0.01}
    audit = gated(frame, drop, drop | {"min": 0.6}, drop | {"min": 0.99}, baseline=False)
    assert [gate["status"] for gate in audit.results["gates"]] == ["skipped", "pass", "fail"]
    alone = gated(frame, drop, baseline=False)
    assert alone.exit_code == 0 and "No verdict yet" in repr(alone)
    alone.save(junit=tmp_path / "gates.xml", json=tmp_path / "results.json")
    (suite,) = ElementTree.parse(tmp_path / "gates.xml").getroot()
    assert suite.get("skipped") == "1" and suite.find("testcase/skipped") is not None
    assert forwhom.api.load(tmp_path / "results.json").exit_code == 0


def test_each_model_may_have_its_own_file_beside_the_config(frame, tmp_path):
    rows = frame.assign(id=range(len(frame)))
    (tmp_path / "in").mkdir()
    rows[["id", "y", "g"]].to_csv(tmp_path / "in/truth.csv", index=False)
    rows.assign(p=rows.same)[["id", "p"]][::-1].to_csv(tmp_path / "in/v2.csv", index=False)
    rows.assign(p=rows.old)[["id", "p"]][10:].to_parquet(tmp_path / "in/v1.parquet")
    (tmp_path / "in/audit.yaml").write_text(
        "data: truth.csv\nlabel: y\ngroups: [g]\nmodels:\n"
        "  new: {score: p, join: {path: v2.csv, key: id}}\n  old: {score: p, join: {path: v1.parquet, key: id}}\n"
    )
    audit = forwhom.audit(tmp_path / "in/audit.yaml")
    found = audit.metrics.query("metric == 'auc'").drop_duplicates("model").value
    assert found.tolist() == pytest.approx(
        [roc_auc_score(rows.y[10:], rows[one][10:]) for one in ("same", "old")]
    )
    assert audit.results["data"]["left_out"] == {"unmatched": 10}
    with pytest.raises(forwhom.AuditError, match=r"v1\.parquet"):
        audit.save(json=tmp_path / "in/v1.parquet")
    with pytest.raises(forwhom.AuditError, match=r"v2\.csv has no column 'q'"):
        forwhom.audit(
            rows,
            label="y",
            models={"a": {"score": "q", "join": {"path": tmp_path / "in/v2.csv", "key": "id"}}},
        )
    assert (
        run("report", "in/audit.yaml", "--no-baseline", "--baseline", "x.json", cwd=tmp_path).returncode == 2
    )


def test_who_changed_sides_is_counted_in_each_group(frame, tmp_path):
    audit = gated(frame, groups=["g"])
    old, new = ((frame[name] >= 0.5) == frame.y for name in ("old", "same"))
    expected = pd.DataFrame({"lost": old & ~new, "gained": new & ~old}).groupby(frame.g).sum()
    found = {one["group"].get("g"): [one["lost"], one["gained"]] for one in audit.results["switches"]}
    assert found == {None: expected.sum().tolist(), **expected.T.to_dict("list")}
    audit.save(tmp_path / "report.html", summary=tmp_path / "summary.md")
    assert (
        f"<b>{found['c'][0]}</b>"
        in (tmp_path / "report.html").read_text("utf-8").split("Who changed sides")[2]
    )
    says = f"{found[None][0]} are right under “old” and wrong under “new”, and {found[None][1]} the reverse"
    assert says in (tmp_path / "summary.md").read_text("utf-8")


def test_the_standings_rank_the_models_and_say_whose_gap_is_really_smaller(frame, tmp_path):
    in_b = frame.g == "b"
    shifted = {"skewed": 0.8, "alike": 0.799, "mended": 0.95, "further": 0.5, "turned": 4}
    rows = frame.assign(
        **{name: (frame.old * np.where(in_b, by, 1)).clip(0, 1) for name, by in shifted.items()}
    )
    audit = gated(rows, models={name: {"score": name} for name in shifted}, groups=["g"])
    standings = {one["model"]: one for one in audit.results["standings"]}
    assert list(standings) == sorted(shifted, key=lambda name: -roc_auc_score(rows.y, rows[name]))
    verdicts = {name: one["on_audited_gap"]["verdict"] for name, one in standings.items() if name != "skewed"}
    assert verdicts == {"alike": "unclear", "mended": "smaller", "further": "larger", "turned": "reversed"}
    gap = standings["skewed"]["widest_gap"]
    missed = (rows.skewed < 0.5)[rows.y == 1].groupby(rows.g).mean()
    assert (gap["metric"], gap["group"]) == ("fnr", {"g": "b"})
    assert gap["difference"] == pytest.approx(missed["b"] - missed[gap["reference"]["g"]])
    audit.save(summary=tmp_path / "summary.md")
    assert "| 1 | mended |" in (tmp_path / "summary.md").read_text("utf-8")


def test_a_gate_on_its_estimate_is_not_explained_by_an_interval():
    gates = [{"metric": "recall", "min": 0.79, "decide": "estimate"}]
    audit = forwhom.audit(counted(a=(80, 20, 20, 80)), label="y", prediction="d", count="k", gates=gates)
    assert repr(audit).endswith("on the estimate alone. It is 80%.")
