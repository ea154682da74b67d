"""Results as pandas frames."""

import copy
from typing import Any

import pandas as pd

from forwhom.errors import AuditError, listed, quoted, suggestion
from forwhom.results.index import Index, Record
from forwhom.results.records import Results

_HOLD_GROUPS = ("group", "reference", "against")
_ALL = "All"


class Group(dict[str, str]):
    """A group's key as a dict that pandas can group, count and sort by."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __lt__(self, other: "Group") -> bool:
        return (len(self), *self.items()) < (len(other), *other.items())


def table_frame(results: Results, name: str) -> pd.DataFrame:
    names = [key for key, kind in Results.__annotations__.items() if str(kind).startswith("list")]
    if name not in names:
        raise AuditError(f"There is no table {name!r}. {suggestion(name, names)}")
    records = copy.deepcopy(list(Index(results).table(name)))
    for record in records:
        record.update({key: Group(record[key]) for key in _HOLD_GROUPS if isinstance(record.get(key), dict)})
    return pd.DataFrame(records)


def groups_by_metrics(
    results: Results, columns: list[str], model: str | None, of_class: str | None
) -> pd.DataFrame:
    index = Index(results)
    _check(model, [one["model"] for one in results["models"]], "model")
    _check(of_class, [one["class"] for one in index.table("metrics") if one.get("class")], "class")
    groups: list[Record] = [{"group": {}, "withheld": None}, *index.table("groups")]
    if columns:
        groups = [one for one in groups if sorted(one["group"]) == sorted(columns)]
        if not groups:
            raise AuditError(
                f"The audit has no groups by {listed(columns)}. Add them to `groups` or `intersections`."
            )
    rows: list[dict[str, Any]] = []
    for one in groups:
        figures = index.of("metrics", one["group"], model=model, of_class=of_class)
        rows.append(
            {figure["metric"]: figure["value"] for figure in figures} | {"n": one.get("n", index.size())}
        )
    present = set().union(*rows)
    frame = pd.DataFrame(rows, columns=[key for key in index.definitions if key in present], dtype=float)
    return frame.astype({"n": "int64"}).set_axis(_labels([one["group"] for one in groups], columns))


def _labels(groups: list[dict[str, str]], columns: list[str]) -> "pd.Index[Any]":
    if len(columns) == 1:
        return pd.Index([group[columns[0]] for group in groups], name=columns[0])
    if columns:
        return pd.MultiIndex.from_tuples([tuple(map(group.get, columns)) for group in groups], names=columns)
    pairs = [(" × ".join(group) or _ALL, " × ".join(group.values()) or _ALL) for group in groups]
    return pd.MultiIndex.from_tuples(pairs, names=["column", "group"])


def _check(name: str | None, names: list[str], kind: str) -> None:
    if name is not None and name not in names:
        hint = suggestion(name, dict.fromkeys(names)) if names else ""
        raise AuditError(f"The audit has no figures for the {kind} {quoted(name)}. {hint}".strip())
