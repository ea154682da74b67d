"""A real kernel runs what docs/python.md shows."""

from html.parser import HTMLParser

import nbformat
from helpers import ROOT
from nbclient import NotebookClient

CELLS = [
    f"""
import forwhom, pandas as pd
rides = pd.read_csv({str(ROOT / "examples/driver_acceptance.csv")!r})
audit = forwhom.audit(rides, label="accepted", score="pred_prob", groups=["is_minority"])
audit
""",
    'audit.chart("roc", "is_minority").properties(title="Mine")',
    "audit.metrics.query('metric == \"n\"').value.max() == len(rides)",
]


def top_level_tags(html):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(html)
    return tags


def test_an_audit_shows_itself_in_a_notebook(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": tmp_path}}).execute()
    (report,), (chart,), (table,) = (cell.outputs for cell in notebook.cells)  # and so no warning

    ((tag, frame),) = top_level_tags(report.data["text/html"])
    assert tag == "iframe" and "allow-same-origin" not in frame["sandbox"]
    assert "<style" in frame["srcdoc"] and "<svg" in frame["srcdoc"]
    assert "Mine" in chart.data["text/html"]
    assert "True" in table.data["text/plain"]
    assert not list(tmp_path.iterdir())
