"""The command, and the files that it writes."""

import json
import lzma

import pytest
from helpers import ROOT, calibrated, run

import forwhom
from forwhom import AuditError
from forwhom.safe_write import write_all


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    frame = calibrated(200)
    frame.assign(p=frame.p.mask(frame.index < 3)).to_csv(tmp_path / "in/data.csv", index=False)
    (tmp_path / "in/audit.yaml").write_text("data: data.csv\nlabel: y\nscore: p\nscripts: false\n")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_with_no_output_named_the_report_takes_the_configs_name(folder):
    before = contents(folder)
    done = run("report", "in/audit.yaml", cwd=folder)
    assert (done.returncode, contents(folder).keys() - before.keys()) == (0, {folder / "audit.html"})
    assert "Overall, the model is right" in done.stdout and "Wrote audit.html" in done.stdout
    assert "3 of 200 rows" in done.stderr


def test_only_what_is_named_is_written_and_render_needs_no_data(folder):
    calibrated(50).to_parquet(folder / "other.parquet")
    run(
        "report",
        "in/audit.yaml",
        "--data",
        "other.parquet",
        "--json",
        "out/results.json",
        cwd=folder,
        check=True,
    )
    assert not list(folder.rglob("*.html"))
    results = json.loads((folder / "out/results.json").read_bytes(), parse_constant=pytest.fail)
    assert (results["data"]["rows_used"], results["config"]["data"]["path"]) == (50, "other.parquet")
    (folder / "other.parquet").unlink()
    run("render", "out/results.json", cwd=folder, check=True)
    assert "50 cases from other.parquet" in (folder / "results.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["report", "in/audit.yaml", "--json", "in/data.csv"], ".csv names another format"),
        (["report", "in/audit.yaml", "--json", "link.json"], "Will not write over"),
        (["report", "in/audit.yaml", "-o", "in/../in/audit.yaml"], "Will not write over"),
        (["report", "in/audit.yaml", "-o", "same", "--json", "same"], "Two outputs"),
        (["report", "in/audit.yaml", "--json", "in"], "is a folder"),
        (["report", "in/audit.yaml", "--json", "ok.json", "--junit", "in/data.csv/x.xml"], "Cannot write"),
        (["report", "in/audit.yaml", "--json", "ok.json", "--data", "absent.csv"], "absent.csv"),
        (["report", "absent.yaml"], "absent.yaml"),
        (["render", "in/data.csv"], "not a results file"),
        # The data is absent, so these are refused before it is read.
        (["report", "in/audit.yaml", "--data", "absent.csv", "-o", "out.docx"], "End the name in .html"),
        (["report", "in/audit.yaml", "--data", "absent.csv", "--junit", "x.json"], "End the name in .xml"),
        (["render", "absent.json", "--json", "ok.json", "--summary", "x.html"], "End the name in .md"),
        (["init", "in/data.csv", "-o", "audit.toml"], "End the name in .yaml"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(folder, arguments, says):
    (folder / "link.json").symlink_to("in/data.csv")
    before = contents(folder)
    done = run(*arguments, cwd=folder)
    assert (done.returncode, done.stderr.count("\n"), contents(folder)) == (2, 1, before)
    assert says in done.stderr


@pytest.fixture(scope="module")
def audit():
    return forwhom.audit(calibrated(50), label="y", score="p", scripts=False)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(("path", name) for name in ("out.docx", "out.DOC", "out.md", "out.json.gz")),
        *[("html", "x.json"), ("json", "x.csv"), ("card", "x.docx"), ("summary", "x.html")],
        *[("junit", "x.json"), ("handout", "x.pptx")],
    ],
)
def test_save_refuses_a_suffix_that_names_another_format(audit, tmp_path, kind, name):
    with pytest.raises(AuditError, match=f"{name}: .* names another format"):
        audit.save(**{"junit": tmp_path / "fine.xml", kind: tmp_path / name})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kind", "name", "start"),
    [
        *(("path", name, "<!doctype html") for name in ("report", "report.v2", "2027.01.1", "a.pdf.HTM")),
        *[("json", "results.tmp", "{"), ("summary", "ticket.txt", "##"), ("card", "card.markdown", "---")],
    ],
)
def test_a_suffix_that_fits_or_names_no_format_is_kept(audit, tmp_path, kind, name, start):
    audit.save(**{kind: tmp_path / name})
    assert (tmp_path / name).read_text("utf-8").lower().startswith(start)


def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    write_all({link: b"new"})
    assert (real.read_text(), real.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


@pytest.mark.parametrize(
    ("change", "says"), [({"format": 99}, "Upgrade forwhom"), ({"metrics": [{}]}, "not a whole")]
)
def test_results_that_cannot_be_read_are_refused(tmp_path, change, says):
    results = forwhom.audit(calibrated(50), label="y", score="p").to_dict()
    (tmp_path / "results.json").write_text(json.dumps(results | change))
    with pytest.raises(AuditError, match=says):
        forwhom.load(tmp_path / "results.json")


def test_python_gets_frames_and_what_json_writes(tmp_path):
    audit = forwhom.audit(calibrated(300), label="y", score="p", groups=["g"])
    audit.save(tmp_path / "results.json")
    assert audit.to_dict() == json.loads((tmp_path / "results.json").read_bytes())
    assert audit.metrics.query("metric == 'n'").value.tolist()[0] == 300
    assert {"verdict", "p_adjusted"} <= set(audit.gaps) and {"threshold", "tp"} <= set(audit.sweeps)
    assert "max_f1" in set(audit.table("operating_points").goal) and audit.table("comparisons").empty


@pytest.mark.parametrize(
    "saved", sorted((ROOT / "tests/data").glob("format-*.json.xz")), ids=lambda path: path.name
)
def test_results_saved_by_a_released_version_open_whole(saved, tmp_path):
    text = lzma.decompress(saved.read_bytes())
    (tmp_path / "results.json").write_bytes(text)
    audit = forwhom.load(tmp_path / "results.json")
    assert audit.to_dict() == json.loads(text)
    pages = {kind: tmp_path / f"{kind}.html" for kind in ("html", "card", "handout")}
    written = audit.save(summary=tmp_path / "summary.md", **pages)
    title = audit.results["config"]["title"] or audit.results["models"][0]["model"]
    assert all(title in path.read_text("utf-8") for path in written)
