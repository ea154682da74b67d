"""The report in Chromium."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from helpers import ROOT

import forwhom
from forwhom.results.index import Index


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    audit = forwhom.audit(ROOT / "configs/driver_acceptance.yaml")
    (path,) = audit.save(tmp_path_factory.mktemp("report") / "report.html")
    return path, Index(audit.results)


@pytest.fixture
def opened(browser, report):
    def open_page(path=report[0], **options):
        pages.append(browser.new_page(**options))
        pages[-1].on("console", lambda message: message.type == "error" and complaints.append(message.text))
        pages[-1].on("pageerror", lambda error: complaints.append(str(error)))
        pages[-1].on(
            "request", lambda request: request.url == path.as_uri() or complaints.append(request.url)
        )
        pages[-1].goto(path.as_uri())
        return pages[-1]

    pages, complaints = [], []
    yield open_page
    for page in pages:
        page.close()
    assert not complaints


def live(page, caption):
    figure = page.locator("figure", has_text=caption).first
    figure.scroll_into_view_if_needed()
    figure.locator(".live-chart svg").wait_for()
    return figure


def test_every_chart_comes_alive_under_the_pages_own_policy(opened):
    page = opened()
    for holder in page.locator("[data-chart]").all():
        holder.scroll_into_view_if_needed()
        holder.locator(".live-chart svg").wait_for()
        assert holder.locator("svg").count() == 1
    assert "unsafe" not in page.get_attribute("meta[http-equiv]", "content")


def test_a_live_chart_has_tooltips_and_a_legend_that_picks(opened):
    page = opened()
    figure = live(page, "rank each group equally well")
    figure.locator(".mark-symbol.role-mark path").first.hover()
    assert "Threshold" in page.inner_text("#vg-tooltip-element")
    figure.locator(".role-legend-label text").first.click(force=True)
    figure.locator('.mark-line path[opacity="0.15"]').wait_for(state="attached")


def test_the_slider_shows_the_counts_of_the_results_and_moves_the_markers(opened, report):
    page, index = opened(), report[1]
    marker = live(page, "What does a higher threshold trade?").locator(".mark-rule line").first
    before = marker.get_attribute("transform")
    page.focus("#slider")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    threshold = float(page.inner_text("#explorer output"))
    assert threshold > 0.5
    for name, group in [("All", {}), ("Eastside", {"neighborhood": "Eastside"})]:
        (expected,) = (row for row in index.of("sweeps", group) if row["threshold"] == threshold)
        row = page.locator("#explorer tr", has=page.get_by_role("rowheader", name=name))
        for field in ("tp", "fp", "fn", "tn"):
            assert row.locator(f"[data-field={field}]").inner_text() == f"{expected[field]:,.0f}"
    assert "The text refers to the configured threshold, 0.5" in page.inner_text("#moved")
    moved = live(page, "What does a higher threshold trade?").locator(
        f'.mark-rule line:not([transform="{before}"])'
    )
    moved.first.wait_for(state="attached")
    page.click("#moved button")
    assert page.inner_text("#explorer output") == "0.5"


@pytest.mark.parametrize("scripts", [True, False])
def test_a_phone_needs_no_sideways_scroll(opened, scripts):
    page = opened(viewport={"width": 390, "height": 800}, java_script_enabled=scripts)
    page.evaluate("document.querySelectorAll('details').forEach((details) => { details.open = true; })")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.is_visible("#slider") == scripts


def test_it_reads_with_neither_scripts_nor_styles(opened, report, tmp_path):
    bare = tmp_path / "bare.html"
    bare.write_text(
        re.sub(r"<style>.*?</style>", "", report[0].read_text("utf-8"), count=1, flags=re.S), "utf-8"
    )
    page = opened(bare, java_script_enabled=False)
    assert "38% (131 of 344)" in page.inner_text("ol")
    assert all(chart.bounding_box()["height"] > 100 for chart in page.locator("figure svg").all())


def test_print_hides_and_cuts_no_table(opened):
    page = opened(viewport={"width": 688, "height": 1000}, java_script_enabled=False)  # A4, less its margins
    page.emulate_media(media="print")
    tables = page.evaluate(
        "[...document.querySelectorAll('details table')].map((table) => table.checkVisibility())"
    )
    assert tables and all(tables)
    assert page.evaluate("document.documentElement.scrollWidth") == 688


def test_no_serious_accessibility_violation(opened):
    violations = Axe().run(opened()).response["violations"]
    assert [one["id"] for one in violations if one["impact"] in ("serious", "critical")] == []
