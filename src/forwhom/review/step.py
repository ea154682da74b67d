"""Adds the gates' verdicts, and the changes since a baseline, to finished results."""

from forwhom.results.index import Index
from forwhom.results.records import Results
from forwhom.review.baseline import Baseline
from forwhom.review.changes import changes, since
from forwhom.review.gates import gravest, judge_gates

EXIT_CODES = {"pass": 0, "fail": 3, "inconclusive": 4}


def reviewed(results: Results, baseline: Results | None, is_first_run: bool = False) -> Results:
    """A copy, in which any earlier review is replaced. In a first run, limits that need a baseline are skipped."""
    index, found = Index(results), results.copy()
    earlier = None if baseline is None else Baseline(index, Index(baseline))
    found["gates"], found["gate_checks"] = judge_gates(index, earlier, is_first_run)
    found.pop("changes", None)
    found.pop("since_baseline", None)
    if earlier:
        found["changes"] = changes(earlier, found["gate_checks"])
        found["since_baseline"] = since(earlier, found["changes"])
    return found


def exit_code(results: Results) -> int:
    statuses = (gate["status"] for gate in results.get("gates", []))
    return EXIT_CODES[gravest(["pass", *(status for status in statuses if status != "skipped")])]
