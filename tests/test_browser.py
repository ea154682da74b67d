"""The report in Chromium."""

import re

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from helpers import ROOT, calibrated

import forwhom
from forwhom.results.index import Index

UNFOLD = "document.querySelectorAll('details').forEach((details) => { details.open = true; })"
IN_SIGHT = (
    "(one) => { const box = one.getBoundingClientRect(); return box.top >= 0 && box.bottom <= innerHeight; }"
)
LIGHTNESS = """(element, property) => {
  const [red, green, blue] = getComputedStyle(element)[property].match(/[\\d.]+/g).map(Number);
  return (0.21 * red + 0.72 * green + 0.07 * blue) / 255;
}"""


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


def live(page, name):
    figure = page.locator(f"figure[data-name={name}]").first
    figure.scroll_into_view_if_needed()
    figure.locator(".live-chart svg").wait_for()
    return figure


def test_every_chart_comes_alive_under_the_pages_own_policy(opened):
    page = opened()
    page.evaluate(UNFOLD)
    for holder in page.locator("[data-chart]").all():
        holder.scroll_into_view_if_needed()
        holder.locator(".live-chart svg").wait_for()
        assert holder.locator("svg").count() == 1
    assert "unsafe" not in page.get_attribute("meta[http-equiv]", "content")


def test_a_live_chart_has_tooltips_and_names_that_pick(opened):
    page = opened()
    figure = live(page, "roc")
    figure.locator(".mark-symbol.role-mark path").first.hover()
    assert "Threshold" in page.inner_text("#vg-tooltip-element")
    figure.locator(".mark-text text", has_text="non-minority").click(force=True)
    figure.locator('.mark-line path[opacity="0.15"]').wait_for(state="attached")


def test_the_slider_shows_the_counts_of_the_results_and_moves_the_markers(opened, report):
    page, index = opened(), report[1]
    marker = live(page, "rates").locator(".mark-rule line").first
    before = marker.get_attribute("transform")
    page.focus("#slider")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    threshold = float(page.inner_text("#explorer output"))
    assert threshold > 0.5
    page.click("#counts summary")
    for name, group in [("All", {}), ("Eastside", {"neighborhood": "Eastside"})]:
        (expected,) = (row for row in index.of("sweeps", group) if row["threshold"] == threshold)
        row = page.locator("#counts tr", has=page.get_by_role("rowheader", name=name))
        for field in ("tp", "fp", "fn", "tn"):
            assert row.locator(f"[data-field={field}]").inner_text() == f"{expected[field]:,.0f}"
    (overall,) = (row for row in index.of("sweeps") if row["threshold"] == threshold)
    cost, now = round(overall["cost"] * 1000), round(index.metric("cost")["value"] * 1000)
    assert page.inner_text("[data-reading=cost] b") == str(cost)
    assert page.inner_text("[data-reading=cost] small") == f"{cost - now:+} from {now} now".replace("-", "−")
    moved = live(page, "rates").locator(f'.mark-rule line:not([transform="{before}"])')
    moved.first.wait_for(state="attached")
    page.click("#explorer button")
    assert page.inner_text("#explorer output") == "0.5"


@pytest.mark.parametrize("scripts", [True, False])
def test_a_phone_needs_no_sideways_scroll(opened, scripts):
    page = opened(viewport={"width": 390, "height": 800}, java_script_enabled=scripts)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.is_visible("#slider") == scripts


def test_it_reads_with_neither_scripts_nor_styles(opened, report, tmp_path):
    bare = tmp_path / "bare.html"
    bare.write_text(
        re.sub(r"<style>.*?</style>", "", report[0].read_text("utf-8"), count=1, flags=re.S), "utf-8"
    )
    page = opened(bare, java_script_enabled=False)
    assert "38% (131 of 344)" in page.inner_text(".lead")
    assert all(
        chart.bounding_box()["height"] > 100 for chart in page.locator("[data-chart] svg:visible").all()
    )
    assert page.locator(".hundreds svg").first.bounding_box()["width"] > 100


def test_print_hides_and_cuts_no_table(opened):
    page = opened(viewport={"width": 688, "height": 1000}, java_script_enabled=False)  # A4, less its margins
    page.emulate_media(media="print")
    tables = page.evaluate(
        "[...document.querySelectorAll('details:not(.extra) table')].map((table) => table.checkVisibility())"
    )
    assert tables and all(tables)
    assert page.evaluate("document.documentElement.scrollWidth") == 688


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_no_serious_accessibility_violation(opened, theme):
    violations = Axe().run(opened(color_scheme=theme)).response["violations"]
    assert [one["id"] for one in violations if one["impact"] in ("serious", "critical")] == []


@pytest.mark.parametrize("scripts", [True, False])
def test_the_dark_theme_has_light_lines_and_text_on_a_dark_page(opened, scripts):
    page = opened(color_scheme="dark", java_script_enabled=scripts)
    if scripts:
        live(page, "rates")
    assert page.locator("body").evaluate(LIGHTNESS, "backgroundColor") < 0.15
    assert "dark" in page.evaluate("getComputedStyle(document.documentElement).colorScheme")
    for selector, paint in ((".mark-line path", "stroke"), ("[data-chart] text", "fill")):
        found = page.locator(selector).evaluate_all(
            f"(all) => all.map((one) => ({LIGHTNESS})(one, '{paint}'))"
        )
        assert len(found) > 10 and min(found) > 0.45


def test_paper_is_light_whatever_the_theme(opened):
    page = opened(color_scheme="dark")
    page.emulate_media(media="print")
    assert page.locator("h1").evaluate(LIGHTNESS, "color") < 0.25


@pytest.mark.parametrize(("width", "scripts"), [(390, True), (390, False), (900, True), (1280, True)])
def test_the_contents_are_always_in_reach_and_uncover_their_heading(opened, width, scripts):
    page = opened(viewport={"width": width, "height": 800}, java_script_enabled=scripts)
    assert page.locator("nav").evaluate(IN_SIGHT)
    for title in ("Thresholds", "Neighborhood"):
        link = page.locator("nav").get_by_role("link", name=title, exact=True)
        link.click()
        heading, contents = (
            page.get_by_role("heading", name=title, exact=True).bounding_box(),
            link.bounding_box(),
        )
        assert page.locator("nav").evaluate(IN_SIGHT) and heading["y"] < 150
        assert (
            heading["y"] >= contents["y"] + contents["height"]
            or heading["x"] > contents["x"] + contents["width"]
        )
        if scripts:
            page.locator("nav a[aria-current]", has_text=title).wait_for()


def test_the_first_screen_holds_the_picture_and_the_advice(opened):
    page = opened(viewport={"width": 1280, "height": 900})
    assert all(page.locator(part).first.evaluate(IN_SIGHT) for part in (".hundreds", "#next"))


def test_a_link_to_evidence_lands_on_it(opened):
    page = opened(java_script_enabled=False)
    page.locator(".lead .evidence").nth(0).click()
    assert "131 of 344" in page.inner_text(":target").replace("\xa0", " ")
    page.locator(".lead .evidence").nth(1).click()
    assert page.get_by_role("group", name="Within each neighborhood").evaluate(IN_SIGHT)


@pytest.mark.parametrize("width", [390, 1280])
def test_the_slider_is_in_sight_of_its_curves(opened, width):
    page = opened(viewport={"width": width, "height": 800})
    for figure in page.locator(".explore figure").all():
        figure.evaluate("(figure) => figure.scrollIntoView({block: 'end'})")
        assert page.locator("#slider").evaluate(IN_SIGHT)


def test_long_names_and_large_counts_neither_widen_the_page_nor_break_a_number(opened, tmp_path):
    frame = calibrated(2000).assign(k=777)
    frame = frame.assign(
        g=frame.g.replace("a", "x" * 5000), p=np.where(frame.g == "a", frame.p**0.5, frame.p)
    )
    audit = forwhom.audit(
        frame, label="y", score="p", count="k", groups=["g"], title="y" * 500, recalibrate=False
    )
    page = opened(audit.save(tmp_path / "long.html")[0], viewport={"width": 390, "height": 800})
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    lines = """(cells) => cells.map((cell) => {
      const range = document.createRange();
      range.selectNodeContents(cell);
      return range.getClientRects().length === 1 && range.getBoundingClientRect().width <= cell.clientWidth;
    })"""
    assert all(page.locator("#counts td, .sweep td").evaluate_all(lines))
