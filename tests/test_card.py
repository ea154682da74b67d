"""The model card: what the Hub reads from it, and that writing it again loses nothing."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import ROOT, calibrated, counted
from huggingface_hub import EvalResult, ModelCard
from markdown_it import MarkdownIt
from pypdf import PdfReader
from sklearn.metrics import accuracy_score, roc_auc_score

import forwhom
from forwhom.config.card import Card
from forwhom.render.card.content import NOT_EXPECTED, card_omissions

NAMES = ["a|b", "[x](y)", "@name", "<b>"]
SECTIONS = [
    *(
        "Model details",
        "Intended use",
        "Factors",
        "Metrics and thresholds",
        "Evaluation data",
        "Training data",
    ),
    *("Results", "Ethical considerations", "Caveats and recommendations", "Definitions"),
]
OWN_README = """---
# why this licence
license: mit
pipeline_tag: text-classification
model-index:
- name: their-name  # as on the leaderboard
  results:
  - task: {type: text-classification}
    dataset: {type: other, name: "Other #1"}
    metrics: [{type: f1, value: 0.5}]

# about the tags
tags: [one,   two]
---
# Their title

Their  words,\\
and a rule:

---
"""


@pytest.fixture(scope="module")
def frame():
    return calibrated(600)


@pytest.fixture(scope="module")
def audit(frame):
    return forwhom.audit(frame, label="y", score="p", groups=["g"])


def with_card(audit, **card):
    config = audit.results["config"]
    return replace(audit, results=audit.results | {"config": config | {"card": config["card"] | card}})


def write(audit, path):
    audit.save(card=path)
    return path.read_text(encoding="utf-8")


def as_document(path):
    body = re.sub(r"<!--.*?-->", "", ModelCard.load(path).text)
    return ElementTree.fromstring(f"<body>{MarkdownIt('commonmark').enable('table').render(body)}</body>")


def test_the_hub_library_reads_the_results(audit, frame, tmp_path):
    paths = audit.save(card=tmp_path / "my card.md")
    results = ModelCard.load(paths[0]).data.eval_results
    values = {result.metric_type: result.metric_value for result in results}
    assert values["auc"] == pytest.approx(roc_auc_score(frame.y, frame.p), abs=1e-6)
    assert values["accuracy"] == pytest.approx(accuracy_score(frame.y, frame.p >= 0.5), abs=1e-6)
    document = as_document(paths[0])
    assert [heading.text for heading in document.iter("h2")] == SECTIONS
    images = [image.get("src").replace("%20", " ") for image in document.iter("img")]
    assert images == [path.name for path in paths[1:]] != []
    assert all(ElementTree.parse(path).getroot().tag.endswith("svg") for path in paths[1:])


def test_writing_it_again_changes_no_byte(audit, tmp_path):
    first, second = (
        {path: path.read_bytes() for path in audit.save(card=tmp_path / "a.md")} for _ in range(2)
    )
    assert first == second


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_readme_without_markers_keeps_all_that_it_had(audit, tmp_path, newline):
    path = tmp_path / "README.md"
    path.write_text(OWN_README, newline=newline)
    text = write(audit, path)
    assert write(audit, path) == text
    assert text.startswith(OWN_README[: OWN_README.index("model-index")])
    assert OWN_README[OWN_README.index("\n# about") :] in text
    assert "# as on the leaderboard" in text
    assert path.read_bytes().count(newline.encode()) == text.count("\n")
    data = ModelCard.load(path).data
    assert (data.model_name, data.eval_results[0].dataset_name) == ("their-name", "Other #1")
    assert {result.task_type for result in data.eval_results} == {"text-classification"}
    assert len(list(as_document(path).iter("h1"))) == 1


def test_edits_outlive_new_results(audit, tmp_path):
    path = tmp_path / "README.md"
    edits = [
        "Our own table:\n\n| a | b |\n|:--|--:|\n| 1 | 2 |",
        "Rows from 2020.",
        "## Thanks\n\nTo the data's owners.",
    ]
    text = write(audit, path).replace("### Overall", f"### Overall\n\n{edits[0]}")
    text = text.replace("## Training data\n\n*Not stated by the author.*", f"## Training data\n\n{edits[1]}")
    path.write_text(f"{text}\n{edits[2]}\n", encoding="utf-8")
    later = forwhom.audit(calibrated(700, seed=1), label="y", score="p", groups=["g"])
    text = write(later, path)
    assert write(later, path) == text
    assert [text.count(edit) for edit in edits] == [1, 1, 1]
    assert "audit of 700 cases" in text
    assert "of 600" not in text
    assert "Not stated" not in text[text.index("## Training data") : text.index("## Results")]


def test_a_card_saved_by_the_hub_library_gets_no_second_result(audit, tmp_path):
    path = tmp_path / "README.md"
    write(audit, path)
    ModelCard.load(path).save(path)
    write(audit, path)
    assert [result.metric_type for result in ModelCard.load(path).data.eval_results].count("auc") == 1


@pytest.mark.parametrize("theirs_come_first", [True, False])
def test_metrics_that_the_hub_library_merged_with_ours_are_kept(audit, tmp_path, theirs_come_first):
    path = tmp_path / "README.md"
    theirs = EvalResult(
        "tabular-classification", "acme/rides", "Rides", "accuracy", 0.123, metric_name="Accuracy"
    )
    write(with_card(audit, hub_dataset="acme/rides"), path)
    for seed in (1, 2):
        card = ModelCard.load(path)
        if seed == 1:
            card.data.eval_results.insert(0 if theirs_come_first else len(card.data.eval_results), theirs)
        card.save(path)
        assert path.read_text("utf-8").count("type: acme/rides") == 1
        frame = calibrated(300, seed=seed)
        write(with_card(forwhom.audit(frame, label="y", score="p"), hub_dataset="acme/rides"), path)
        results = ModelCard.load(path).data.eval_results
        accuracies = [result.metric_value for result in results if result.metric_type == "accuracy"]
        assert accuracies == pytest.approx([0.123, accuracy_score(frame.y, frame.p >= 0.5)], abs=1e-6)


@pytest.mark.parametrize(
    "name", ["Our rides", "a/b/c", "données", "https://huggingface.co/datasets/a", "a.b/c"]
)
def test_a_dataset_id_that_the_hub_would_refuse_is_refused(audit, tmp_path, name):
    with pytest.raises(forwhom.AuditError, match=r"card\.hub_dataset"):
        write(with_card(audit, hub_dataset=name), tmp_path / "README.md")
    assert not list(tmp_path.iterdir())


def test_a_person_s_image_is_not_replaced(audit, tmp_path):
    (tmp_path / "README-roc.svg").write_text("<svg/>")
    assert "(README-roc.2.svg)" in write(audit, tmp_path / "README.md")
    assert (tmp_path / "README-roc.svg").read_text() == "<svg/>"


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"<!-- forwhom:start use -->\nMine.\n", "Restore the pair"),
        (b"---\nlicense: [mit\n---\n", "not valid YAML"),
        (b"---\n{license: mit}\n---\n", "one key to a line"),
        (b"---\nmodel-index: mine\n---\n", "not a list of models"),
        (b"caf\xe9", "not UTF-8"),
    ],
)
def test_a_card_that_cannot_be_merged_is_left_alone(audit, tmp_path, content, says):
    (tmp_path / "README.md").write_bytes(content)
    with pytest.raises(forwhom.AuditError, match=says):
        audit.save(card=tmp_path / "README.md")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_what_is_left_out_is_listed(audit, tmp_path):
    told = with_card(audit, intended_use="For *triage*.", business_metric="recall")
    (line,) = card_omissions(told.results)
    assert "training_data" in line
    assert "intended_use," not in line
    text = write(told, tmp_path / "README.md")
    assert "For *triage*." in text
    assert "business outcome is **recall**" in text
    with pytest.raises(forwhom.AuditError, match="Did you mean 'recall'"):
        with_card(audit, business_metric="recal").save(card=tmp_path / "README.md")


def test_odd_names_stay_text_and_small_groups_stay_withheld(tmp_path):
    groups = {name: (400, 100 + 90 * position, 100, 400) for position, name in enumerate(NAMES)}
    frame = counted(**groups, tiny=(1, 2, 3, 1))
    audit = forwhom.audit(frame, label="y", prediction="d", count="k", groups=["g"], title="a: b\n---\n<i>")
    write(audit, tmp_path / "README.md")
    document = as_document(tmp_path / "README.md")
    assert not {element.tag for element in document.iter()} & {"b", "i"}
    assert all(link.get("href").startswith("#") for link in document.iter("a"))
    assert "<b>" in "".join(ElementTree.parse(tmp_path / "README-finding.svg").getroot().itertext())
    rows = {
        "".join(row[0].itertext()).split()[0]: [cell.text for cell in row[1:]] for row in document.iter("tr")
    }
    assert set(NAMES) <= rows.keys()
    assert set(rows["tiny"]) == {"7", "withheld"}
    assert "wrongly predicted positive" in "".join(document[-3].itertext())


@pytest.mark.parametrize(
    ("settings", "metric"),
    [
        ({"score": "p"}, "selection_rate"),
        ({"label": "y", "models": {"new": {"score": "p"}, "old": {"score": "q"}}, "fold": "fold"}, "auc"),
        ({"label": "kind", "prediction": "guess", "task": "multiclass"}, "macro_f1"),
        ({"label": "q", "prediction": "p", "task": "regression"}, "rmse"),
    ],
)
def test_every_task_has_a_card_and_a_summary(frame, tmp_path, settings, metric):
    rows = np.arange(len(frame))
    frame = frame.assign(q=frame.p**2, fold=rows % 5, kind=rows % 3, guess=rows % 6 % 4 % 3)
    audit = forwhom.audit(frame, groups=["g"], gates=[{"metric": metric, "max": 1}], **settings)
    audit.save(card=tmp_path / "README.md", summary=tmp_path / "summary.md")
    assert metric in {
        result.metric_type for result in ModelCard.load(tmp_path / "README.md").data.eval_results
    }
    assert "Passed" in (tmp_path / "summary.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("key", [key for key in Card.model_fields if key not in NOT_EXPECTED])
def test_each_key_that_is_left_out_is_marked_in_the_card(audit, key, tmp_path, monkeypatch):
    monkeypatch.setattr("forwhom.render.card.readme.chart_spec", lambda *arguments: None)
    whole = dict.fromkeys(Card.model_fields, "Words") | {"business_metric": "recall"}
    assert "Not stated" not in write(with_card(audit, **whole), tmp_path / "whole.md")
    blank = None if key == "business_metric" else " "
    assert "Not stated by the author" in write(with_card(audit, **whole | {key: blank}), tmp_path / "less.md")


@pytest.mark.parametrize(
    ("use", "shown"),
    [
        ("Sorting\n*post*.\n\nAnd parcels.", "Sorting post."),
        ("- letters\n- parcels", "See Intended use."),
        ("Sorting:\n\n1. letters", "See Intended use."),
        ("Sorting post. " * 30, "See Intended use."),
    ],
)
def test_the_first_screen_takes_only_a_short_opening(audit, tmp_path, use, shown):
    write(with_card(audit, intended_use=use), tmp_path / "README.md")
    assert "".join(next(as_document(tmp_path / "README.md").iter("li")).itertext()) == f"For: {shown}"


def test_a_card_with_the_earlier_parts_gains_the_first_screen_and_keeps_its_edits(audit, tmp_path):
    path = tmp_path / "README.md"
    added = "verdict|figures|finding|definitions"
    earlier = re.sub(rf"(?s)<!-- forwhom:start ({added}) .*?forwhom:end \1 .*?-->\n", "", write(audit, path))
    path.write_text(earlier.replace("## Factors\n", "## Factors\n\nOur own.\n"), encoding="utf-8")
    text = write(audit, path)
    parts = re.findall(r"forwhom:start (\w+)", text)
    assert (parts[:4], parts[-1]) == (["title", "verdict", "figures", "finding"], "definitions")
    assert text.count("Our own.") == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"label": "y", "models": {"new": {"score": "p"}, "old": {"score": "q"}}},
        {"score": "p", "prediction": "y"},
        {"label": "kind", "probabilities": {"0": "p", "1": "rest", "2": "rest_too"}},
        {"label": "price", "prediction": "estimate", "task": "regression"},
    ],
)
def test_tables_fit_the_hub(browser, frame, tmp_path, settings, monkeypatch):
    monkeypatch.setattr("forwhom.render.card.readme.chart_spec", lambda *arguments: None)
    rows = np.arange(len(frame))
    frame = frame.assign(q=frame.p**2, kind=rows % 3, rest=(1 - frame.p) / 2, rest_too=(1 - frame.p) / 2)
    frame = frame.assign(price=frame.p * 9e8, estimate=frame.q * 9e8, k=1 + rows % 900)
    frame["g"] = frame.g.map({"a": "x" * 5000, "b": "Native Hawaiian or Pacific Islander"})
    write(forwhom.audit(frame, groups=["g"], count="k", **settings), tmp_path / "README.md")
    page = browser.new_page(viewport={"width": 830, "height": 800})
    style = "<style>body { margin: 0; font: 16px Arial } td, th { padding: 6px 13px }</style>"
    page.set_content(
        style + ElementTree.tostring(as_document(tmp_path / "README.md"), "unicode", method="html")
    )
    assert max(page.locator("table").evaluate_all("all => all.map(one => one.offsetWidth)")) <= 830


def test_the_first_screen_is_the_card(browser, tmp_path):
    forwhom.audit(ROOT / "configs" / "release_review.yaml").save(card=tmp_path / "card.html")
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto((tmp_path / "card.html").as_uri())
    in_sight = {
        ".part-title": "Ordering the queue",
        ".part-verdict": "False negative rate within 10 points",
        ".part-figures": "accuracy",
        ".part-finding figure": "minority",
    }
    for selector, words in in_sight.items():
        box = page.locator(selector).bounding_box()
        assert words in page.inner_text(selector)
        assert box["y"] + box["height"] <= 800
    targets = page.locator("a[href^='#']").evaluate_all("all => all.map(one => one.hash)")
    assert [page.locator(target).count() for target in targets] == [1] * len(targets) != []


def test_the_pdfs_first_page_is_the_card_and_its_contents(audit, tmp_path):
    with_card(audit, intended_use="Sorting post.").save(card=tmp_path / "card.pdf")
    pages = [" ".join(page.extract_text().split()) for page in PdfReader(tmp_path / "card.pdf").pages]
    assert all(
        words in pages[0] for words in ("Sorting post.", "no verdict", "Right overall", f"1 of {len(pages)}")
    )
    listed = int(re.search(r"Definitions[ .]*(\d+)", pages[0])[1])
    assert "Definitions" in pages[listed - 1]
    assert list(tmp_path.iterdir()) == [tmp_path / "card.pdf"]


def test_the_page_stands_alone(browser, tmp_path):
    audit = forwhom.audit(ROOT / "configs" / "release_review.yaml")
    with_card(audit, caveats="![their chart](chart.png) <script>x</script>").save(card=tmp_path / "card.html")
    page, requests, errors = browser.new_page(viewport={"width": 390, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto((tmp_path / "card.html").as_uri())
    assert (len(requests), errors, len(list(tmp_path.iterdir()))) == (1, [], 1)
    assert page.locator("[class^=part-] h2").all_inner_texts() == SECTIONS
    assert page.locator("figure:has(svg)").count() >= 4
    assert "their chart <script>x</script>" in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
