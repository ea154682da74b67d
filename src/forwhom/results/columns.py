"""A long table in little room and without loss: by column, compressed, and without the rates that its counts give."""

import base64
import zlib
from collections.abc import Sequence
from itertools import groupby, repeat
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from forwhom.results.packing import numbers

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


def packed_table(records: Sequence[dict[str, Any]]) -> dict[str, str]:
    runs = []
    for keys, run in groupby(records, tuple):
        columns: dict[str, Any] = dict(zip(keys, zip(*map(dict.values, run), strict=True), strict=True))
        if columns.keys() >= COUNTS:
            counts = {key: np.array(columns[key], float) for key in COUNTS}
            for key in QUOTIENTS.keys() & columns.keys():
                if np.array_equal(
                    _quotient(QUOTIENTS[key], counts), np.array(columns[key], float), equal_nan=True
                ):
                    columns[key] = QUOTIENTS[key]
        runs.append(columns)
    return {"packed": base64.b64encode(zlib.compress(to_json(runs, inf_nan_mode="null"), 1)).decode()}


def unpacked_table(packed: str) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = []
    for columns in from_json(zlib.decompress(base64.b64decode(packed, validate=True)), allow_inf_nan=False):
        values = [
            own if isinstance(own, list) else numbers(_quotient(own, columns)) for own in columns.values()
        ]
        records += map(dict, map(zip, repeat(list(columns)), zip(*values, strict=True)))
    return records


def _quotient(parts: dict[str, list[str]], columns: dict[str, Any]) -> Any:
    def total(keys: list[str]) -> Any:
        half = len(keys) // 2  # in pairs, as the metrics add them
        return total(keys[:half]) + total(keys[half:]) if half else np.asarray(columns[keys[0]], float)

    with np.errstate(all="ignore"):
        return total(parts["sum"]) / total(parts["over"])
