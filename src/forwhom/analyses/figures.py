"""Arrays and estimates as the records of results.json."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from forwhom.inference.estimates import Estimates
from forwhom.results.packing import numbers
from forwhom.tallies.mass import Floats

Records = list[Any]


def number(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def whole_numbers(values: Floats) -> list[int]:
    return np.rint(np.ravel(values)).astype(np.int64).tolist()  # type: ignore[no-any-return]


def records(abouts: Iterable[Mapping[str, Any]], **fields: Any) -> Records:
    """One for each of `abouts`, which say whom it is about. A field is a list, or an array of any shape."""
    blank = dict.fromkeys(fields)  # so that no record has to grow
    found = [{**about, **blank} for about in abouts]
    for key, values in fields.items():
        for record, value in zip(found, values if isinstance(values, list) else numbers(values), strict=True):
            record[key] = value
    return found


def repeated(abouts: list[dict[str, Any]], times: Any) -> list[dict[str, Any]]:
    return [abouts[at] for at in np.repeat(np.arange(len(abouts)), times).tolist()]


def figures(abouts: Iterable[Mapping[str, Any]], estimates: Estimates) -> Records:
    value, low, high = np.where(estimates.is_defined, estimates.interval, np.nan)
    found = records(
        abouts,
        value=value,
        low=low,
        high=high,
        se=np.where(estimates.is_defined, estimates.se, np.nan),
        n=whole_numbers(estimates.n),
        undefined=[None] * len(value) if estimates.reason is None else estimates.reason.tolist(),
    )
    optional = {"k": estimates.k, "chance": estimates.chance, "is_heavy_tailed": estimates.is_heavy_tailed}
    for key, values in optional.items():
        if values is not None:
            plain = whole_numbers(values) if key == "k" else values.tolist()  # type: ignore[arg-type]
            for at in np.flatnonzero(estimates.is_defined & (values.dtype != bool or values != 0)).tolist():
                found[at][key] = plain[at]
    return found


def without_figure(about: Mapping[str, Any], reason: str) -> dict[str, Any]:
    return {**about, **dict.fromkeys(("value", "low", "high", "se", "n")), "undefined": reason}


def interleaved(tables: Iterable[Records]) -> Records:
    """The first record of each, then the second of each."""
    return [record for together in zip(*tables, strict=True) for record in together]
