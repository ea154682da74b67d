"""Groups that share rows. Each is a factor of two levels: the rows outside it, and its own."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from forwhom.columns.name_lists import look_like_lists, names_in
from forwhom.config.schema import Config
from forwhom.dataset.classes import answers
from forwhom.dataset.groups import Levels
from forwhom.dataset.vocabulary import Vocabulary
from forwhom.errors import AuditError, listed, quoted
from forwhom.text import folded, natural_order

MOST_OVERLAPPING = 100
OUTSIDE, INSIDE = 0, 1


def overlapping(column: str, config: Config, values: Mapping[str, Vocabulary]) -> dict[str, Levels] | None:
    """By a key of each factor's own. None for a column whose groups share no row."""
    settings = config.groups[column]
    if settings.any_of:
        members = {name: (name, answers(values[name], f"groups.{column}.any_of")) for name in settings.any_of}
    elif settings.bins is None and look_like_lists(values[column].counts):
        members = {name: (column, codes) for name, codes in _listed(values[column]).items()}
    else:
        return None
    renames = {folded(value): name for value, name in settings.names.items()}
    names = [renames.get(folded(name), name) for name in members]
    _check(column, config, names)
    return {
        f"{column}\0{name}": Levels(
            [_outside(name), name],
            {value: INSIDE if code == 1 else OUTSIDE for value, code in codes.items()},
            unknown=settings.unknown,
            overlaps_in=column,
            source=source,
        )
        for name, (source, codes) in zip(names, members.values(), strict=True)
    }


def _outside(name: str) -> str:
    return f"(outside {name})"


def _listed(values: Vocabulary) -> dict[str, dict[str, int]]:
    """Each name in its commonest spelling, with the lists that hold it."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    holders: dict[str, dict[str, int]] = defaultdict(dict)
    for value, rows in sorted(values.counts.items()):
        if (names := names_in(value)) is None:
            raise AuditError(
                f"{values.place} holds lists, but {quoted(value)} is not one. Write each as in ['a', 'b'], "
                "or add `bins: false` to make a group of every value."
            )
        for name in names:
            spellings[folded(name)][name] += rows
            holders[folded(name)][value] = 1
    if not holders:
        raise AuditError(f"{values.place} holds only empty lists. Remove it from `groups`.")
    return {spellings[key].most_common(1)[0][0]: holders[key] for key in sorted(holders, key=natural_order)}


def _check(column: str, config: Config, names: list[str]) -> None:
    key = f"`groups.{column}`"
    if len(names) > MOST_OVERLAPPING:
        raise AuditError(
            f"{key} has {len(names):,} groups that share rows, and the limit is {MOST_OVERLAPPING}. "
            "Name 0/1 columns for those that matter under `any_of`."
        )
    seen = Counter(map(folded, [*names, *map(_outside, names)]))
    if twice := [name for name in names if seen[folded(name)] > 1]:
        raise AuditError(f"{key} has two groups called {quoted(twice[0])}. Give each a name of its own.")
    if config.groups[column].reference is not None:
        raise AuditError(
            f"{key} has groups that share rows, so each is compared with the rows outside it. Remove `reference`."
        )
    for pair in (pair for pair in config.crossed if column in pair):
        raise AuditError(
            f"`intersections` crosses {listed(pair)}, but a row may be in several groups of {quoted(column)}. "
            "List the 0/1 column of one of them under `groups`, and cross that."
        )
