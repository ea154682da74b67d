"""What a finding is, and which findings lead the report."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, get_args

from forwhom.results.index import Index
from forwhom.results.records import Finding, Severity

Rule = Callable[[Index], Iterator[Finding]]
MOST_LEADS = 5
MOST_NAMED = 3
"""In any one list within a finding."""
CAVEAT = "too_few"


def finding(
    kind: str, severity: Severity, section: str, story: str | None, reach: float = 1.0, **facts: Any
) -> Finding:
    """Findings with one `story` tell the same thing, and only the gravest may lead; with none, it never leads.

    `reach` is roughly the share of all cases that are affected. It orders findings of equal severity.
    """
    return {"kind": kind, "severity": severity, "section": section, "story": story, "reach": reach, **facts}


def gravity(found: Finding) -> tuple[int, float]:
    """A sort key that puts the gravest first."""
    return get_args(Severity).index(found["severity"]), -found["reach"]


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    ordered = sorted(findings, key=gravity)
    firsts = list({found["story"]: found for found in reversed(ordered) if found["story"]}.values())
    firsts.sort(key=ordered.index)
    # What the data cannot tell keeps its place on the first screen, however much else there is.
    caveats = [found for found in firsts if found["kind"] == CAVEAT]
    leads = [found for found in firsts if found["kind"] != CAVEAT][: MOST_LEADS - len(caveats)] + caveats
    return [found | {"lead": any(found is lead for lead in leads)} for found in ordered]
