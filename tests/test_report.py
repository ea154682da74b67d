"""The report as a file: whole, self-contained, reproducible, and safe with users' text."""

import json
import lzma
import re
from html.parser import HTMLParser

import altair as alt
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, calibrated
from worlds import WORLDS

import forwhom
from forwhom.render.report import report_html

HOSTILE = [
    "</script><b id=zq>x</b>",
    "constructor",
    "a\vb\x00",
    "{{ 7*7 }} <chart-slot 0>",
    'url(#a) id="b" 1.23456',
]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.is_code = [], [], False
        self.feed(html)
        self.text = " ".join("".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.is_code = tag in ("script", "style", "pre")
        self.texts.append(" " * (tag in ("td", "th", "text", "p", "li")))

    def handle_data(self, data):
        self.texts.append("" if self.is_code else data)

    def handle_endtag(self, tag):
        self.is_code = False

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def html_of(frame, **settings):
    return report_html(forwhom.audit(frame, **settings).results, None)


def assert_sound(html):
    page = Parsed(html)
    ids = page.values("id")
    assert len(ids) == len(set(ids))
    assert {link[1:] for link in page.values("href") if link != "data:,"} <= set(ids)
    assert not page.values("src") and not page.values("style")
    assert not re.search(r"\b(None(?! of)|NaN|nan|inf|Infinity|Undefined|\[object)\b|\de\+\d", page.text)
    assert not re.search(r"\b(un)?fair\b", page.text)
    return page


def other_task(task):
    random = np.random.default_rng(0)
    frame = WORLDS[task][0](random, 600).assign(
        g=random.choice(list("abc"), 600), h=random.choice(list("mn"), 600)
    )
    return frame, {"label": "y", "fold": "h", "intersections": [["g", "h"]], **WORLDS[task][2]}


BASE = calibrated(600).assign(h=["m", "n", ""] * 200, w=np.linspace(1, 3, 600), d=lambda rows: rows.p > 0.4)
SHAPES = {
    "decisions only": (BASE, {"label": "y", "prediction": "d", "weight": "w"}),
    "a rank with no threshold": (
        BASE.assign(p=BASE.p * 800),
        {"label": "y", "score": "p", "recalibrate": True},
    ),
    "miscalibrated": (
        BASE.assign(p=BASE.p / 100),
        {"label": "y", "score": "p", "prediction": "d", "weight": "w"},
    ),
    "no label": (BASE, {"score": "p", "intersections": [["g", "h"]]}),
    "no label, unlike models": (BASE, {"models": {"a": {"score": "w"}, "b": {"prediction": "d"}}}),
    "one outcome": (BASE.assign(y=0, p=0.2), {"label": "y", "score": "p"}),
    "all withheld": (BASE[:8], {"label": "y", "score": "p", "intersections": [["g", "h"]]}),
    "two models": (
        BASE,
        {"label": "y", "models": {"a": {"score": "p"}, "b": {"score": "w"}, "c": {"prediction": "d"}}},
    ),
    "multiclass": other_task("multiclass"),
    "regression": other_task("regression"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_audit_gets_a_sound_page_and_valid_charts(shape):
    frame, settings = SHAPES[shape]
    html = html_of(frame, groups=["g", "h"], **settings)
    page = assert_sound(html)
    specs = json.loads(re.search(r'id="chart-specs">(.*?)</script>', html)[1])
    assert len(specs) == len(page.values("data-chart")) > 0
    for spec in specs[::2]:
        alt.LayerChart.validate(spec)


@pytest.fixture(scope="module")
def example():
    return forwhom.audit(ROOT / "configs/driver_acceptance.yaml")


def test_the_example_is_sound_reproducible_and_holds_nothing_of_the_machine(example, tmp_path):
    example.save(tmp_path / "first.html", json=tmp_path / "results.json")
    forwhom.load(tmp_path / "results.json").save(tmp_path / "second.html")
    html = (tmp_path / "first.html").read_text(encoding="utf-8")
    assert html == (tmp_path / "second.html").read_text(encoding="utf-8")
    # The course's table: recall is 0.619 for minority riders and 0.943 for the others.
    assert "38% (131 of 344) were predicted to be declined, against 6% (31 of 541)" in assert_sound(html).text
    assert str(ROOT) not in html and "request_id" not in html
    assert "University of Washington" in html
    assert forwhom.audit(ROOT / "configs/driver_acceptance.yaml").results == example.results


def test_a_chart_is_available_as_an_altair_object(example):
    spec = example.chart("roc", "is_minority").to_dict()
    assert {row["name"].strip("\u200b") for row in spec["datasets"]["rows"]} == {"minority", "non-minority"}
    with pytest.raises(forwhom.AuditError, match="Did you mean 'roc'"):
        example.chart("rocs")


def test_users_text_stays_text_and_every_group_is_drawn():
    frame = calibrated(1500).assign(**{"it's [a].b": HOSTILE * 300})
    html = html_of(
        frame.assign(p=frame.p.mask(frame.index % 5 == 0, frame.p**0.2)),
        label="y",
        score="p",
        groups={"it's [a].b": {"reference": "constructor"}},
        title="<i id=zq>",
        terms={"rows": "<u id=zq>", "positive_decision": "a\nb <s id=zq>"},
        notes={"summary": "<img id=zq src=x> ![a](//x/y.png) [b](javascript:alert(1)) **bold**"},
    )
    page = Parsed(html)
    assert "zq" not in page.values("id") and not page.values("src")
    assert not any(link.startswith("javascript") for link in page.values("href"))
    assert HOSTILE[0] in page.text and HOSTILE[3] in page.text and "<strong>bold</strong>" in html
    (roc,) = re.findall(r'id="groups-1".*?(data-name="roc".*?</svg>)', html, re.S)
    assert len(set(re.findall(r'<path[^>]* stroke="(#\w+)" stroke-width="2"', roc))) == len(HOSTILE)


def test_without_scripts_there_is_none_and_size_does_not_grow_with_rows():
    small, large = (
        html_of(calibrated(rows), label="y", score="p", groups=["g"], scripts=False)
        for rows in (5000, 200_000)
    )
    assert "<script" not in small and "Figures at each threshold" in small
    assert len(large) < 1.1 * len(small)


def test_a_thousand_groups_stay_readable_and_under_five_megabytes():
    frame = calibrated(60_000).assign(g=[f"store {number}" for number in range(1000)] * 60)
    frame.loc[frame.g == "store 777", "p"] = 0.99
    html = html_of(frame, label="y", score="p", groups=["g"])
    first_screen = Parsed(html[: html.index("The tolerance is")])
    assert len(html.encode()) < 5_000_000
    assert "store 777" in first_screen.text and sum(tag == "tr" for tag, _ in first_screen.tags) < 24
    assert "store 999" in html


def test_a_hundred_classes_stay_readable():
    random = np.random.default_rng(0)
    y = random.integers(0, 100, 8000)
    frame = pd.DataFrame(
        {"y": y, "d": np.where(y == 42, 7, np.where(random.random(8000) < 0.8, y, (y + 1) % 100))}
    )
    html = html_of(frame, task="multiclass", label="y", prediction="d", scripts=False)
    assert "misses most cases of class “42”" in assert_sound(html).text
    assert len(html) < 300_000


def test_a_team_can_restyle_the_report_and_replace_a_section(example, tmp_path):
    for name, text in {
        "assets/custom.css": "h1 { color: teal }",
        "sections/method.html.j2": "Ask {{ w.rows }}.",
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    html = report_html(example.results, tmp_path)
    assert "color: teal" in html and "Ask ride requests." in html and "SHA-256" not in Parsed(html).text


@pytest.mark.parametrize(("name", "lacks"), [("card.md.j2", "parts"), ("review/gates.txt.j2", "headline")])
def test_a_teams_template_that_lacks_a_part_is_a_clear_error(tmp_path, name, lacks):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("hi")
    audit = forwhom.audit(calibrated(100), label="y", score="p", gates=[{"metric": "auc", "min": 0.5}])
    with pytest.raises(forwhom.AuditError, match=f"does not set `{lacks}`"):
        print(audit.with_templates(tmp_path))
        audit.with_templates(tmp_path).save(card=tmp_path / "out.md")
    assert not (tmp_path / "out.md").exists()


def advice_in(html):
    return re.search(r"Can a threshold narrow.*?(?=The best threshold for each goal)", Parsed(html).text)[0]


def test_a_threshold_that_serves_two_ends_is_told_once():
    advice = advice_in(report_html(forwhom.audit(ROOT / "configs/release_review.yaml").results, None))
    assert (advice.count("0.29"), advice.count("per 1,000")) == (1, 1)
    assert "also the best threshold" in advice


def test_advice_does_not_answer_for_a_gap_that_it_cannot_see():
    frame = pd.concat([calibrated(1000), pd.DataFrame({"y": [1] * 45, "p": 0.05, "g": "c"})])
    html = html_of(frame, label="y", score="p", groups=["g"], positive_is="benefit", recalibrate=False)
    assert "The audit cannot say: cases where g is “c” and" in advice_in(html)


def test_closing_a_gap_by_levelling_down_is_called_that():
    frame = pd.concat(
        [calibrated(8000, 1, -4.5, 1).assign(g="young"), calibrated(9000, 2, -2.5, 1).assign(g="old")]
    )
    settings = {
        "threshold": 0.05,
        "positive_is": "benefit",
        "costs": {"false_positive": 1, "false_negative": 10},
    }
    html = html_of(frame, label="y", score="p", groups=["g"], recalibrate=False, **settings)
    assert "closes the gap by raising the rate for cases where g is “young”" in advice_in(html)


@pytest.mark.parametrize("label", ["y", None])
def test_groups_too_small_for_a_sweep_leave_no_dead_link_or_empty_chart(label):
    frame = calibrated(120).assign(g=np.tile(list("abcd"), 30))
    html = html_of(frame, label=label, score="p", groups=["g"])
    assert "has no curve" in assert_sound(html).text
    assert "at each threshold?" not in html


@pytest.mark.parametrize("saved", sorted((ROOT / "tests/data").glob("*.json.xz")), ids=lambda path: path.name)
def test_old_results_give_a_sound_page_with_all_their_leads(saved):
    results = json.loads(lzma.decompress(saved.read_bytes()))
    html = report_html(results, None)
    assert_sound(html)
    assert Parsed(html.split("<nav")[0]).texts.count("Evidence") == sum(
        found["lead"] for found in results["findings"]
    )
