"""Look-ups into the tables of one set of results."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any

from forwhom.results.columns import CurveTable
from forwhom.results.records import MISSING_GROUP, GroupKey, Results
from forwhom.results.traits import definitions_with_traits
from forwhom.text import folded

Record = dict[str, Any]
OVERALL: GroupKey = {}


class Index:
    """Unless told otherwise, a look-up means the audited model, over all classes, folds and periods."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.config = results["config"]
        if labels := results["models"][0].get("labels"):  # whoever asks whether outcomes are known finds them
            self.config = self.config | {"label": ", ".join(labels)}
        self.model = results["models"][0]
        self.definitions = definitions_with_traits(results)
        self._tables: dict[str, dict[tuple[Any, ...], Any]] = {}

    def table(self, name: str) -> list[Record]:
        records: Any = self.results.get(name, [])
        return records  # type: ignore[no-any-return]

    def of(
        self,
        table: str,
        group: GroupKey = OVERALL,
        *,
        model: str | None = None,
        of_class: str | None = None,
        fold: str | None = None,
        period: str | None = None,
    ) -> list[Record]:
        """One group's records in a table."""
        if table not in self._tables:
            self._tables[table] = self._by_subject(self.table(table))
        key = (model or self.model["model"], of_class, fold, period, *group.items())
        found = self._tables[table].get(key, [])
        if callable(found):
            found = self._tables[table][key] = found()
        return found  # type: ignore[no-any-return]

    def _by_subject(self, table: Sequence[Record]) -> dict[tuple[Any, ...], Any]:
        def key(record: Record) -> tuple[Any, ...]:
            get = record.get
            return (
                get("model", audited),
                get("class"),
                get("fold"),
                get("period"),
                *get("group", OVERALL).items(),
            )

        audited, found = self.model["model"], defaultdict[Any, Any](list)
        if isinstance(table, CurveTable):
            return {
                key(one): partial(part.records, at)
                for part in table.parts
                for at, one in enumerate(part.subjects)
            }
        for record in table:
            found[key(record)].append(record)
        return found

    def metric(self, key: str, group: GroupKey = OVERALL, **where: str | None) -> Record | None:
        return _with_metric(self.of("metrics", group, **where), key)

    def defined(self, key: str, group: GroupKey = OVERALL, **where: str | None) -> Record | None:
        """The metric's record, if it has a value."""
        record = self.metric(key, group, **where)
        return record if record and record["value"] is not None else None

    def gap(self, key: str, group: GroupKey, **where: str | None) -> Record | None:
        return _with_metric(self.of("gaps", group, **where), key)

    @cached_property
    def retold_gaps(self) -> set[str]:
        """The metrics whose gaps another metric's gaps already tell."""
        compared = {gap["metric"] for gap in self.table("gaps")}
        return {key for key, record in self.definitions.items() if record["retells"] in compared}

    def is_asked_for(self, key: str) -> bool:
        """Under `metrics` in the config."""
        return any(folded(one["name"] or one["mean"]) == key for one in self.config.get("metrics", ()))

    def baseline(self, key: str) -> float | None:
        record = _with_metric(self.table("baseline"), key)
        return record["value"] if record else None

    def size(self, group: GroupKey = OVERALL) -> int:
        return int(self.of("metrics", group)[0]["value"])

    def is_named(self, group: GroupKey) -> bool:
        return MISSING_GROUP not in group.values() and tuple(group.items()) not in self._unknown

    @cached_property
    def _unknown(self) -> set[tuple[tuple[str, str], ...]]:
        groups = (*self.table("groups"), *self.table("unaudited_groups"))
        return {tuple(record["group"].items()) for record in groups if record.get("is_unknown")}

    def overlaps(self, columns: Iterable[str]) -> bool:
        """Whether a row may be in several of the column's groups."""
        return any(one.get("overlaps") and one["columns"] == list(columns) for one in self.table("groupings"))

    def reference_of(self, group: GroupKey) -> GroupKey | None:
        if self.overlaps(group):
            return next((one.get("outside") for one in self.groups(group) if one["group"] == group), None)
        return next(
            (one["reference"] for one in self.table("groupings") if one["columns"] == list(group)), None
        )

    def is_outside(self, group: GroupKey) -> bool:
        return self.inside(group) is not None

    def inside(self, group: GroupKey) -> GroupKey | None:
        """If the key is that of the rows outside a group, that group."""
        return self._insides.get(tuple(group.items()))

    @cached_property
    def _insides(self) -> dict[tuple[tuple[str, str], ...], GroupKey]:
        return {
            tuple(one["outside"].items()): one["group"] for one in self.table("groups") if "outside" in one
        }

    def groups(self, columns: Iterable[str]) -> list[Record]:
        columns = list(columns)
        return [record for record in self.table("groups") if list(record["group"]) == columns]

    def within(self, table: str, columns: Iterable[str], **where: str | None) -> list[Record]:
        """The records of all the groups in a column or intersection."""
        return [
            record for group in self.groups(columns) for record in self.of(table, group["group"], **where)
        ]


def _with_metric(records: list[Record], key: str) -> Record | None:
    return next((record for record in records if record["metric"] == key), None)
