"""What the outputs say of rows that go together, and of weights."""

import json
import lzma

import numpy as np
import pytest
from helpers import ROOT, calibrated
from test_report import Parsed

import forwhom
from forwhom.render.report import report_html
from forwhom.render.words import Words
from forwhom.results.index import Index

BINARY = {"label": "y", "score": "p", "threshold": 0.5}
OUTPUTS = {
    "html": "report.html",
    "json": "results.json",
    "card": "card.md",
    "summary": "summary.md",
    "junit": "gates.xml",
    "handout": "handout.html",
}


def visits(people=120, rows=600):
    frame, random = calibrated(rows), np.random.default_rng(1)
    return frame.assign(
        patient_id=[f"zqx{7310000 + row % people}" for row in range(rows)],
        x=frame.p.round(1),
        amount=frame.p * 10 + random.normal(size=rows),
        k=2,
    )


def clustering(frame, **settings):
    return Words(Index(forwhom.audit(frame, **BINARY, **settings).results)).clustering


def written(folder, frame, **settings):
    audit = forwhom.audit(frame, groups=["g"], scripts=False, **settings)
    paths = audit.save(**{kind: folder / name for kind, name in OUTPUTS.items()})
    return {path.name: path.read_text("utf-8") for path in paths} | {"terminal": repr(audit)}


def test_only_a_column_taken_unasked_says_how_to_turn_it_off():
    said = "Intervals allow for rows that share a value of “patient_id” (120 clusters)."
    assert clustering(visits(), cluster="patient_id") == said
    assert clustering(visits()).startswith(said)
    assert "“cluster: false”" in clustering(visits())


def test_few_clusters_are_called_few():
    assert "(8 clusters). With so few clusters" in clustering(visits(8), cluster="patient_id")


def test_a_count_of_clusters_that_is_an_estimate_is_rounded():
    audit = forwhom.audit(visits(80_000, 90_000), cluster="patient_id", **BINARY)
    assert "(about 80,000 clusters)" in Words(Index(audit.results)).clustering
    assert "(about 80,000 values)" in repr(audit)


def test_counted_cases_are_what_is_taken_as_independent():
    assert "the cases that the rows stand for as independent" in clustering(
        visits(), cluster=False, count="k"
    )


def test_without_clusters_the_card_and_the_method_say_so_and_the_first_screen_does_not(tmp_path):
    files = written(tmp_path, visits(), cluster=False, **BINARY)
    first_screen, rest = files["report.html"].split("<nav", 1)
    assert "- Intervals take rows as independent" in files["card.md"]
    assert "Intervals take rows as independent" in rest
    assert "cluster" not in Parsed(first_screen).text + Parsed(files["handout.html"]).text


@pytest.mark.parametrize(
    "settings",
    [
        {**BINARY, "recalibrate": True, "discover": ["x"], "gates": [{"metric": "recall", "min": 0.6}]},
        {
            "label": "y",
            "fit": {"features": ["x"], "folds": 3, "estimator": "tree", "grid": {"max_depth": [2]}},
        },
        {"task": "regression", "label": "amount", "prediction": "p", "weight": "x"},
    ],
    ids=["binary", "fit", "regression"],
)
def test_every_output_names_the_column_and_none_of_its_values(tmp_path, settings):
    files = written(tmp_path, visits(), **settings)
    assert [name for name, text in files.items() if "zqx" in text] == []
    first_screen, rest = (Parsed(part).text for part in files["report.html"].split("<nav", 1))
    assert "share a value of “patient_id”" in first_screen
    assert "“cluster: false”" in first_screen
    assert "share a value of “patient" in files["card.md"]
    assert "Cases with the same “patient_id” form a cluster" in Parsed(files["handout.html"]).text
    for false in ("rows as independent", "fifth of the cases", "fifths of the cases", "half of the cases"):
        assert false not in rest + files["card.md"]
    assert ("not measured where rows come in clusters" in rest) == ("fit" in settings)


def test_the_method_names_every_interval_and_no_resampling():
    results = forwhom.audit(visits(), weight="k", scripts=False, **BINARY).results
    method = Parsed(report_html(results, None).split("How sure the figures are")[1]).text.lower()
    assert not [
        one["label"]
        for one in results["definitions"]
        if one["interval"] != "none" and one["label"].lower() not in method
    ]
    assert "resampl" not in method


def test_earlier_results_keep_the_words_for_their_methods(tmp_path):
    saved = lzma.decompress((ROOT / "tests/data/format-1-weighted.json.xz").read_bytes())
    (tmp_path / "results.json").write_bytes(saved)
    audit = forwhom.load(tmp_path / "results.json")
    audit.save(**{kind: tmp_path / f"new-{name}" for kind, name in OUTPUTS.items()})
    text, results = Parsed((tmp_path / "new-report.html").read_text("utf-8")).text, json.loads(saved)
    assert json.loads((tmp_path / "new-results.json").read_bytes()) == results
    assert f"Kish’s effective size, which is {results['data']['effective_size']:.0f}" in text
    assert "seeded resampling of the table of counts" in text
