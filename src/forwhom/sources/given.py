"""Arrays and Series that a Python caller gives in place of a column's name. Each becomes a named column."""

import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, count
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa

from forwhom.columns.arrays import from_numpy, from_pandas, taken
from forwhom.errors import AuditError, quoted
from forwhom.text import folded

ONE_COLUMN = ("label", "score", "prediction", "count", "selected", "weight", "fold", "cluster")
SEVERAL_COLUMNS = ("groups", "discover", "adjust_for")
MOST_NAMES = 100
_NAME_COLUMNS_WITHIN = ("where", "fit", "recalibrate", "join", "time")
_PAIRING = "To pair rows by position, pass `.to_numpy()`; by label, `.reindex(...)` it first."


@dataclass(frozen=True)
class Named:
    """Values with the name that they should have."""

    name: str
    values: Any


def is_from(thing: Any, library: str, kind: str) -> bool:
    """Without importing the library: whoever has its frame has imported it."""
    return library in sys.modules and isinstance(thing, getattr(sys.modules[library], kind))


def is_frame(thing: Any) -> bool:
    is_table = hasattr(thing, "__arrow_c_stream__") and len(getattr(thing, "shape", "..")) == 2
    kinds = (("pandas", "DataFrame"), ("polars", "LazyFrame"), ("dask.dataframe", "DataFrame"))
    return isinstance(thing, Mapping) or is_table or any(is_from(thing, *kind) for kind in kinds)


def with_names(settings: Mapping[str, Any], source: Any) -> tuple[dict[str, Any], dict[str, pa.ChunkedArray]]:
    """The settings with a name in place of each array, and the arrays, row for row with the source."""
    naming = _Naming({folded(name) for name in _names_used(settings)}, _headers(source))
    renamed = naming.of_model(settings)
    if isinstance(settings.get("models"), Mapping):
        renamed["models"] = {
            name: naming.of_model(own, f"{name} ") if isinstance(own, Mapping) else own
            for name, own in settings["models"].items()
        }
    for key in SEVERAL_COLUMNS:
        if settings.get(key) is not None:
            renamed[key] = naming.of_several(key, settings[key])
    return renamed, _aligned(naming.arrays, source) if naming.arrays else {}


def _is_array(value: Any) -> bool:
    if isinstance(value, str | bytes | PathLike | Mapping | set | frozenset | np.generic):
        return False
    return isinstance(value, Named | list | tuple | range) or hasattr(value, "__array__")


def _headers(source: Any) -> set[str] | None:
    if not is_frame(source):
        return None
    if is_from(source, "polars", "LazyFrame"):
        return set(source.collect_schema().names())
    names = source if isinstance(source, Mapping) else getattr(source, "column_names", None)
    return set(map(str, names if isinstance(names, list | Mapping) else getattr(source, "columns", ())))


def _names_used(settings: Mapping[str, Any]) -> Iterator[str]:
    """Every text that may mean one of the frame's own columns."""

    def texts(value: Any) -> Iterator[str]:
        if isinstance(value, str):
            yield value
        elif isinstance(value, Mapping | list | tuple):
            for inner in chain(value, value.values()) if isinstance(value, Mapping) else value:
                yield from texts(inner)

    models = settings["models"].values() if isinstance(settings.get("models"), Mapping) else ()
    for own in (one for one in (settings, *models) if isinstance(one, Mapping)):
        columns = own.get("probabilities")
        named = [
            *map(own.get, ONE_COLUMN),
            *(columns.values() if isinstance(columns, Mapping) else [columns]),
        ]
        yield from (one for one in named if isinstance(one, str))
    for value in map(settings.get, SEVERAL_COLUMNS):
        yield from (
            one for one in (value if isinstance(value, list | tuple) else [value]) if isinstance(one, str)
        )
    yield from texts([settings.get(key) for key in _NAME_COLUMNS_WITHIN])


@dataclass
class _Naming:
    used: set[str]
    headers: set[str] | None
    """None without a frame."""
    arrays: dict[str, Any] = field(default_factory=dict)

    def add(self, values: Any, fallback: str, name: Any = None) -> str:
        name = name or getattr(values, "name", None)
        choices = chain([name] * isinstance(name, str), [fallback], (f"{fallback} {at}" for at in count(2)))
        free = next(one for one in choices if folded(one) and folded(one) not in self.used)
        self.used.add(folded(free))
        self.arrays[free] = values.values if isinstance(values, Named) else values
        return free

    def of_model(self, settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
        renamed = dict(settings)
        for key in (*ONE_COLUMN, "probabilities"):
            if _is_array(value := settings.get(key)):
                renamed[key] = self.add(value, prefix + key)
        columns: Any = settings.get("probabilities")
        if isinstance(columns, Mapping):
            renamed["probabilities"] = {
                name: self.add(one, f"{prefix}probability of {name}") if _is_array(one) else one
                for name, one in columns.items()
            }
        elif hasattr(columns, "columns") and columns.shape[1] > 1 and settings.get("classes") is None:
            renamed["classes"] = list(getattr(columns, "column_names", columns.columns))
        return renamed

    def of_several(self, key: str, value: Any) -> Any:
        fallback = "group" if key == "groups" else "feature"
        if isinstance(value, Mapping):
            return {
                self.add(one, str(name), str(name)) if _is_array(one) else name: None
                if _is_array(one)
                else one
                for name, one in value.items()
            }
        if is_frame(value):
            names = getattr(value, "column_names", value.columns)
            return [self.add(value[name], str(name), str(name)) for name in names]
        if not _is_array(value):
            return value
        if isinstance(value, list | tuple) and any(
            _is_array(one) or isinstance(one, Mapping) for one in value
        ):
            return [self._item(key, one, fallback) for one in value]
        return value if self._are_names(value) else [self.add(value, fallback)]

    def _item(self, key: str, item: Any, fallback: str) -> Any:
        if isinstance(item, Mapping):
            return self.of_several(key, item)
        return self.add(item, fallback) if _is_array(item) and not self._are_names(item) else item

    def _are_names(self, values: Any) -> bool:
        """A collection of names, such as a frame's `columns`, and not one value for each row."""
        if self.headers is None and not self.arrays:  # the data is a file
            return len(values) <= MOST_NAMES
        if all(str(one) in (self.headers or ()) for one in values):
            return len(values) <= MOST_NAMES or len(set(values)) == len(values)
        is_plain = isinstance(values, list | tuple) or is_from(values, "pandas", "Index")
        return is_plain and len(set(map(str, values))) == len(values) <= MOST_NAMES


def _aligned(arrays: dict[str, Any], source: Any) -> dict[str, pa.ChunkedArray]:
    columns = {name: _as_column(name, values) for name, values in arrays.items()}
    indexes = {quoted(name): values.index for name, values in arrays.items() if _has_index(values)}
    lengths = {quoted(name): len(values) for name, values in columns.items()}
    if source is not None and (not is_frame(source) or _has_index(source)):
        lengths = {
            "the first argument": source.shape[0] if hasattr(source, "shape") else len(source)
        } | lengths
    refuse_uneven(lengths)
    if _has_index(source):
        anchor, index = "the frame", source.index
    elif indexes:
        anchor, index = next(iter(indexes.items()))
    is_mixed = not _has_index(source) and (source is not None or len(indexes) < len(arrays))
    for name in columns:
        own = indexes.get(quoted(name))
        if own is not None and not own.equals(index):
            columns[name] = taken(columns[name], _order(own, index, is_mixed, f"{quoted(name)} and {anchor}"))
    return columns


def refuse_uneven(lengths: Mapping[str, int]) -> None:
    (first, rows), *others = lengths.items()
    for name, length in others:
        if length != rows:
            raise AuditError(
                f"{name} has {length:,} rows, and {first} has {rows:,}. Give one value for each case."
            )


def _has_index(values: Any) -> bool:
    return is_from(values, "pandas", "Series") or is_from(values, "pandas", "DataFrame")


def _order(own: Any, index: Any, is_mixed: bool, both: str) -> Any:
    """Where each of the index's labels stands in `own`."""
    is_comparable = own.is_unique and index.is_unique and own.nlevels == index.nlevels
    order = own.get_indexer(index) if is_comparable else np.array([-1])
    if (order < 0).any():
        problem = "do not hold the same labels once each"
    elif is_mixed:
        problem = "are in different orders, and the values that have no index could follow either"
    elif np.array_equal(own, np.arange(len(own))):
        problem = "are in different orders, and the first only counts from 0, as that of a new Series does"
    else:
        return order
    raise AuditError(f"The indexes of {both} {problem}. {_PAIRING}")


def _as_column(name: str, values: Any) -> pa.ChunkedArray:
    if is_from(values, "polars", "Series"):
        values = values.to_arrow()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    import pandas as pd

    try:
        if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray | list | tuple):
            values = _as_numpy(name, values)
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            return pa.chunked_array([from_numpy(values)])
        cells = list(values) if getattr(values, "ndim", 1) > 1 else values
        return from_pandas(pd.Series(cells, dtype=object if isinstance(cells, list | tuple) else None))
    except (TypeError, ValueError, RuntimeError) as error:
        raise AuditError(f"Cannot read {quoted(name)} as an array: {error}") from error


def _as_numpy(name: str, values: Collection[Any]) -> Any:
    array = np.asarray(values)
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise AuditError(
            f"{quoted(name)} has the shape {array.shape}. Give one value or one vector for each case."
        )
    array = array[:, 0] if array.shape[1:] == (1,) else array
    return np.where(values.mask.reshape(array.shape), None, array) if np.ma.is_masked(values) else array  # type: ignore[attr-defined,call-overload]
