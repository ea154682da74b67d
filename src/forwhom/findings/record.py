"""What a finding is, and which findings lead the report."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, get_args

from forwhom.results.index import Index
from forwhom.results.records import Finding, GroupKey, Severity

Rule = Callable[[Index], Iterator[Finding]]
MOST_LEADS = 5
MOST_NAMED = 3
"""In any one list within a finding."""
FIRST = 10
"""A reach that puts a doubt about the input before any finding that rests on that input."""
CAVEATS = ("too_few", "rows_exposed", "shared_clusters")


def finding(
    kind: str, severity: Severity, section: str, story: str | None, reach: float = 1.0, **facts: Any
) -> Finding:
    """Findings with one `story` tell the same thing, and only the gravest may lead; with none, it never leads.

    `reach` orders findings of equal severity: the width of a gap, or roughly the share of cases that are affected.
    """
    return {"kind": kind, "severity": severity, "section": section, "story": story, "reach": reach, **facts}


def story_of(columns: Iterable[str]) -> str:
    return " × ".join(["groups", *columns])


def about(index: Index, group: GroupKey, found: Finding) -> Finding:
    """A finding about a group such as `(missing)` or `Unknown` never leads."""
    return found if index.is_named(group) else found | {"severity": "low", "story": None}


def gravity(found: Finding) -> tuple[int, float]:
    """A sort key that puts the gravest first."""
    return get_args(Severity).index(found["severity"]), -found["reach"]


def ranked(findings: Iterable[Finding], columns: list[str]) -> list[Finding]:
    """In the order of telling, with `lead` set on those of the first screen."""
    ordered = _one_place_each(_in_column_order(sorted(findings, key=gravity), columns), columns)
    firsts = list({found["story"]: found for found in reversed(ordered) if found["story"]}.values())
    firsts.sort(key=ordered.index)
    # What the data cannot tell keeps its place on the first screen, however much else there is.
    caveats = [found for found in firsts if found["kind"] in CAVEATS]
    leads = [found for found in firsts if found["kind"] not in CAVEATS][: MOST_LEADS - len(caveats)] + caveats
    return [found | {"lead": any(found is lead for lead in leads)} for found in ordered]


def _in_column_order(ordered: list[Finding], columns: list[str]) -> list[Finding]:
    """Equally grave findings about groups share out their places in the config's order."""
    found = []
    for _, equals in groupby(ordered, lambda one: one["severity"]):
        places = list(equals)
        of_groups = (one for one in places if "columns" in one)
        in_order = iter(
            sorted(of_groups, key=lambda one: (len(one["columns"]), columns.index(one["columns"][0])))
        )
        found += [next(in_order) if "columns" in one else one for one in places]
    return found


def _one_place_each(ordered: list[Finding], columns: list[str]) -> list[Finding]:
    """Every group column has its first story told before any has a second."""
    stories, firsts = [one["story"] for one in ordered], {story_of([column]) for column in columns}
    last_first = max((stories.index(story) for story in firsts if story in stories), default=0)
    is_second = ["columns" in one and one["story"] not in (*firsts, None) for one in ordered]
    places = [max(at, last_first + 0.5) if waits else at for at, waits in enumerate(is_second)]
    return [ordered[at] for at in sorted(range(len(ordered)), key=places.__getitem__)]
