"""The report, card and handout as PDFs."""

import http.server
import re
import subprocess
import sys
import threading

import pytest
from helpers import ROOT, calibrated, run
from pypdf import PdfReader

import forwhom

pytest.importorskip("plutoprint")


@pytest.fixture(scope="module")
def example():
    return forwhom.audit(ROOT / "configs/driver_acceptance.yaml")


@pytest.fixture(scope="module")
def report(example, tmp_path_factory):
    return example.save(tmp_path_factory.mktemp("pdf") / "report.pdf")[0]


def texts(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def test_the_first_page_stands_alone_and_the_rest_is_numbered_and_unfolded(example, report):
    pages = texts(report)
    assert "38% (131 of 344)" in pages[0] and "Try a threshold of 0.29" in pages[0]
    assert all(f"{number} of {len(pages)}" in text for number, text in enumerate(pages, 1))
    whole = " ".join(pages)
    assert "Someone who asks who bears the errors" in whole
    assert whole.index(example.results["data"]["sha256"]) < whole.index("Adjusted p")
    assert not any(page.images for page in PdfReader(report).pages)


def test_the_contents_give_the_page_of_each_heading(report):
    pages = [page.extract_text() for page in PdfReader(report).pages]
    for title in ("Groups", "Neighborhood", "Thresholds", "Calibration", "Data and method", "Full tables"):
        number = int(re.search(rf"^{title}[ .]+(\d+)$", pages[1], re.M)[1])
        assert title in map(str.strip, pages[number - 1].splitlines())


def test_the_same_input_gives_the_same_bytes_and_no_date(example, report, tmp_path):
    assert example.save(tmp_path / "again.pdf")[0].read_bytes() == report.read_bytes()
    assert PdfReader(report).metadata.creation_date.year == 1970
    assert "Prepared" not in texts(report)[0]


def test_the_command_writes_all_three_on_a_machine_with_no_fonts(tmp_path, monkeypatch):
    calibrated(300).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "audit.yaml").write_text(
        "data: rows.csv\nlabel: y\nscore: p\ntitle: Loans\nprepared_by: Ada\n"
    )
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    outputs = ("-o", "report.pdf", "--card", "card.PDF", "--handout", "handout.pdf")
    done = run("report", "audit.yaml", *outputs, cwd=tmp_path)
    assert done.returncode == 0 and "WARNING" not in done.stderr
    assert all("Loans" in texts(tmp_path / name)[0] for name in outputs[1::2])
    assert "Prepared by Ada on 2023-11-14" in texts(tmp_path / "report.pdf")[0]


def test_a_teams_styles_fetch_nothing(tmp_path):
    asked = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "assets").mkdir()
        (tmp_path / "assets/custom.css").write_text(
            f"h1 {{ background: url(http://127.0.0.1:{server.server_port}/logo.png) }}"
            "h1::after { content: ' styled' }"
        )
        calibrated(100).to_csv(tmp_path / "rows.csv", index=False)
        (tmp_path / "audit.yaml").write_text("data: rows.csv\nlabel: y\nscore: p\n")
        run("report", "audit.yaml", "--templates", ".", "-o", "out.pdf", cwd=tmp_path, check=True)
        server.shutdown()
    assert "styled" in texts(tmp_path / "out.pdf")[0] and not asked


def test_a_long_word_does_not_shrink_the_pages(tmp_path):
    def title_size(notes):
        audit = forwhom.audit(calibrated(100), label="y", score="p", title="Loans", notes=notes)
        sizes = []
        page = PdfReader(audit.save(tmp_path / "out.pdf")[0]).pages[0]
        page.extract_text(
            visitor_text=lambda text, cm, tm, font, size: sizes.append((text, cm[0] * tm[0] * size))
        )
        return next(size for text, size in sizes if "Loans" in text)

    assert title_size({"summary": "x" * 5000}) == title_size({})


def test_only_a_pdf_needs_the_writer(example, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "plutoprint", None)
    monkeypatch.setitem(sys.modules, "pypdf", None)
    example.save(tmp_path / "report.html")
    with pytest.raises(forwhom.AuditError, match="A PDF needs plutoprint"):
        example.save(tmp_path / "report.pdf")


def test_a_process_that_wrote_many_exits_cleanly(example, tmp_path):
    example.save(tmp_path / "results.json")
    code = "import forwhom\nfor _ in range(3): forwhom.load('results.json').save('out.pdf', card='card.pdf')"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def test_the_first_page_of_a_gated_audit_holds_the_verdict_and_the_advice(tmp_path):
    first = texts(forwhom.audit(ROOT / "configs/release_review.yaml").save(tmp_path / "out.pdf")[0])[0]
    assert "Failed" in first and "38% (131 of 344)" in first and "Start with the failed gate." in first
