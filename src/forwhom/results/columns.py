"""Long tables by column: in memory until they are read, and in a file compressed without loss."""

import base64
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, repeat
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from forwhom.results.packing import numbers

Record = dict[str, Any]
QUOTIENTS = {
    "selection_rate": {"sum": ["fp", "tp"], "over": ["tn", "fp", "fn", "tp"]},
    "accuracy": {"sum": ["tn", "tp"], "over": ["tn", "fp", "fn", "tp"]},
    "precision": {"sum": ["tp"], "over": ["fp", "tp"]},
    "recall": {"sum": ["tp"], "over": ["fn", "tp"]},
    "fnr": {"sum": ["fn"], "over": ["fn", "tp"]},
    "fpr": {"sum": ["fp"], "over": ["tn", "fp"]},
}
"""Guesses. One stands in for a column only where it gives the very same numbers."""
COUNTS = {"tn", "fp", "fn", "tp"}


@dataclass(frozen=True)
class Curves:
    """For each subject, a record at each step."""

    subjects: Sequence[Record]
    """The fields that say whom its records are about."""
    fields: Mapping[str, Any]
    """Arrays of [subjects, steps]."""

    @property
    def shape(self) -> tuple[int, int]:
        return next(iter(self.fields.values())).shape  # type: ignore[no-any-return]

    def records(self, at: int) -> list[Record]:
        steps = zip(*(numbers(own[at]) for own in self.fields.values()), strict=True)
        return [{**self.subjects[at], **dict(zip(self.fields, step, strict=True))} for step in steps]


@dataclass(frozen=True, eq=False)
class CurveTable(Sequence[Record]):
    """A thousand groups have a hundred thousand records in their sweeps, of which an output reads few."""

    parts: Sequence[Curves]

    def __len__(self) -> int:
        return sum(part.shape[0] * part.shape[1] for part in self.parts)

    def __getitem__(self, at: Any) -> Any:
        return self._records[at]

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._records == list(other)

    @cached_property
    def _records(self) -> list[Record]:
        return [record for part in self.parts for at in range(part.shape[0]) for record in part.records(at)]


def packed_table(table: Sequence[Record]) -> dict[str, str]:
    """Runs of records with the same fields, each as its columns."""
    runs: Any = map(_of_curves, table.parts) if isinstance(table, CurveTable) else _of_records(table)
    text = to_json([_shortened(columns) for columns in runs], inf_nan_mode="null")
    return {"packed": base64.b64encode(zlib.compress(text, 1)).decode()}


def unpacked_table(packed: str) -> list[Record]:
    records: list[Record] = []
    for columns in from_json(zlib.decompress(base64.b64decode(packed, validate=True)), allow_inf_nan=False):
        values = [_unshortened(own, columns) for own in columns.values()]
        records += map(dict, map(zip, repeat(list(columns)), zip(*values, strict=True)))
    return records


def _of_records(table: Sequence[Record]) -> Iterator[Record]:
    for keys, run in groupby(table, tuple):
        yield dict(zip(keys, zip(*map(dict.values, run), strict=True), strict=True))


def _of_curves(part: Curves) -> Record:
    about = {
        key: {"each": [one[key] for one in part.subjects], "times": part.shape[1]} for key in part.subjects[0]
    }
    return about | {key: own.ravel() for key, own in part.fields.items()}


def _shortened(columns: Record) -> Record:
    if columns.keys() >= COUNTS:
        counts = {key: np.asarray(columns[key], float) for key in COUNTS}
        for key in QUOTIENTS.keys() & columns.keys():
            if np.array_equal(
                _quotient(QUOTIENTS[key], counts), np.asarray(columns[key], float), equal_nan=True
            ):
                columns[key] = QUOTIENTS[key]
        for key, own in counts.items():
            if (np.abs(own) < 2**53).all() and (own == np.rint(own)).all():
                columns[key] = {"steps": np.diff(own, prepend=0).astype(np.int64).tolist()}
    return {key: own.tolist() if isinstance(own, np.ndarray) else own for key, own in columns.items()}


def _unshortened(column: Any, columns: Record) -> list[Any]:
    if isinstance(column, list):
        return column
    if "each" in column:
        return [one for one in column["each"] for _ in range(column["times"])]
    if "steps" in column:
        return numbers(np.cumsum(column["steps"], dtype=float))
    return numbers(_quotient(column, {key: _unshortened(columns[key], columns) for key in COUNTS}))


def _quotient(parts: dict[str, list[str]], columns: dict[str, Any]) -> Any:
    def total(keys: list[str]) -> Any:
        half = len(keys) // 2  # in pairs, as the metrics add them
        return total(keys[:half]) + total(keys[half:]) if half else np.asarray(columns[keys[0]], float)

    with np.errstate(all="ignore"):
        return total(parts["sum"]) / total(parts["over"])
