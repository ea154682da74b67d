"""Adds the gates' verdicts, and the changes since a baseline, to finished results."""

from forwhom.results.index import Index
from forwhom.results.records import Results

EXIT_CODES = {"fail": 3, "inconclusive": 4}
"""The gravest first."""


def reviewed(results: Results, baseline: Results | None, is_first_run: bool = False) -> Results:
    """A copy, in which any earlier review is replaced. In a first run, limits that need a baseline are skipped."""
    found = results.copy()
    found["gates"], found["gate_checks"] = [], []
    found.pop("changes", None)
    found.pop("since_baseline", None)
    if baseline is None and not results["config"].get("gates"):
        return found
    from forwhom.review.baseline import Baseline
    from forwhom.review.changes import changes, since
    from forwhom.review.gates import judge_gates

    index = Index(results)
    earlier = None if baseline is None else Baseline(index, Index(baseline))
    found["gates"], found["gate_checks"] = judge_gates(index, earlier, is_first_run)
    if earlier:
        found["changes"] = changes(earlier, found["gate_checks"])
        found["since_baseline"] = since(earlier, found["changes"])
    return found


def exit_code(results: Results) -> int:
    statuses = {gate["status"] for gate in results.get("gates", [])}
    return next((code for status, code in EXIT_CODES.items() if status in statuses), 0)
