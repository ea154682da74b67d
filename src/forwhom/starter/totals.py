"""A table of applicants and selected, with a row for each group."""

from itertools import permutations

from forwhom.starter.design import is_count
from forwhom.starter.entries import Entry, choice, one_of
from forwhom.starter.outputs import is_named_as_output
from forwhom.starter.profile import Profile
from forwhom.starter.relations import are_distinct_rows

MOST_COLUMNS = 6
ALL_WORDS = {
    "applicants",
    "applied",
    "applications",
    "candidates",
    "total",
    "count",
    "n",
    "cases",
    "assessed",
}
CHOSEN_WORDS = {
    "selected",
    "hired",
    "hires",
    "approved",
    "accepted",
    "admitted",
    "passed",
    "offers",
    "flagged",
}


def totals(columns: list[Profile]) -> list[Entry]:
    """Empty unless each row is a different group, and one count never exceeds another."""
    groups = [one for one in columns if one.numbers is None and one.levels]
    counts = [one for one in columns if is_count(one)]
    has_output = any(is_named_as_output(one) or one.name.says("truth", "label") for one in columns)
    if has_output or not groups or len(counts) > MOST_COLUMNS or not are_distinct_rows(groups):
        return []
    pairs = [
        (whole, part)
        for whole, part in permutations(counts, 2)
        if whole.numbers is not None and part.numbers is not None and (part.numbers <= whole.numbers).all()
    ]
    named = [
        (whole, part)
        for whole, part in pairs
        if part.name.words & CHOSEN_WORDS and "not" not in part.name.words
    ]
    sure = [(whole, part) for whole, part in named if whole.name.words & ALL_WORDS]
    if not (named or (pairs and any(one.name.says("person") for one in groups))):
        return []
    wholes, parts = (list(dict.fromkeys(side)) for side in zip(*(sure or named or pairs), strict=True))
    # `rejected` may exceed `hired` on every row too.
    return [
        choice("count", wholes, "how many cases a row stands for")
        if sure
        else Entry("count", None, f"the column of all of a row's cases, selected or not, {one_of(wholes)}"),
        choice("selected", parts, "how many of them got the positive decision", is_sure=bool(named)),
    ]
