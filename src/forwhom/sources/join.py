"""Brings in the columns of a second file, row by row on a key."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forwhom.columns.arrays import filled, nulled, whole
from forwhom.columns.column import Column
from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.errors import AuditError, listed, quoted, suggestion
from forwhom.sources.sheet import Sheet, Wanted
from forwhom.tallies.mass import Integers

NO_KEY = -1


def named_columns(config: Config, model: str | None = None) -> Wanted:
    """Those to look for in a model's own file, or else in the data and the file that is joined to it."""
    if model is not None:
        return config.models[model].output_columns | _keys(config, model)
    return _shared_columns(config) | {key: "join.key" for name in config.joins for key in _keys(config, name)}


def _keys(config: Config, model: str | None) -> dict[str, str]:
    return dict.fromkeys(config.joins[model].key, "join.key")


def _shared_columns(config: Config) -> dict[str, str]:
    apart = {column for name in config.joins if name for column in config.audited_models[name].output_columns}
    return {name: key for name, key in config.columns().items() if name not in apart}


def joined(data: Sheet, others: Mapping[str | None, Sheet], config: Config) -> Table:
    """Every row of the data stays, so that those without a match can be counted by group.

    `others` has the config's own second file under None, and each model's under its name.
    """
    shared = _brought(data, others[None], config) if None in others else {}
    keys = {key: named for name in others for key, named in _keys(config, name).items()}
    own = data.columns(
        {name: key for name, key in _shared_columns(config).items() if name not in shared} | keys
    )
    columns, unmatched, unused = dict(own), [], 0
    for model, second in others.items():
        brought = shared if model is None else config.models[model].output_columns
        names = brought if model is None else config.audited_models[model].output_columns
        other = second.columns(brought | _keys(config, model))
        matches = _matches(*([side[key] for key in _keys(config, model)] for side in (own, other)))
        columns |= {name: other[column].keep(matches) for name, column in zip(names, brought, strict=True)}
        unmatched.append(matches < 0)
        unused += len(next(iter(other.values())).values) - int((matches >= 0).sum())
    return Table(
        {name: columns[name] for name in config.columns()},
        {"unmatched_in_join": unused},
        {"unmatched": np.any(unmatched, 0)},
    )


def _matches(own_keys: list[Column], other_keys: list[Column]) -> Integers:
    """For each row of the data, the other file's row, or −1."""
    own_codes, other_codes = _key_codes(own_keys, other_keys)
    _refuse_repeats(other_keys, other_codes)
    _refuse_repeats(own_keys, own_codes)

    row_of_code = np.full(len(own_codes) + len(other_codes) + 1, -1)
    row_of_code[other_codes] = np.arange(len(other_codes))
    matches = np.where(own_codes == NO_KEY, -1, row_of_code[own_codes])
    if not (matches >= 0).any():
        raise AuditError(
            f"No row of {own_keys[0].source} has a match in {other_keys[0].source}. "
            f"Their first keys are {_key_at(own_keys, 0)} and {_key_at(other_keys, 0)}. "
            "Check `join.key`, and spell the keys alike in both."
        )
    return matches


def _brought(data: Sheet, second: Sheet, config: Config) -> dict[str, str]:
    """Where both files have a column, the model's output is the second's, and any other is the data's."""
    outputs = {column for model in config.audited_models.values() for column in model.output_columns}
    brought = {}
    for name, key in _shared_columns(config).items():
        if second.positions(name) and (name in outputs or not data.positions(name)):
            brought[name] = key
        elif not data.positions(name):
            raise AuditError(
                f"Neither {data.name} nor {second.name} has a column {quoted(name)}, which `{key}` names. "
                + suggestion(name, [*data.headers, *second.headers])
            )
    if not brought:
        raise AuditError(
            f"The audit needs no column of {second.name}, which has {listed(second.headers)}. "
            "Name one of them, or remove `join`."
        )
    return brought


def _key_codes(own: list[Column], other: list[Column]) -> tuple[Integers, Integers]:
    """One small code for each different key in the two files, and NO_KEY where a part of it is blank."""
    parts = []
    for pair in zip(own, other, strict=True):
        chunks = [chunk for column in pair for chunk in _key_text(column).chunks]
        parts.append(
            filled(whole(pa.chunked_array(chunks, pa.large_string())).dictionary_encode().indices, NO_KEY)
        )
    codes = parts[0].astype(np.int64)
    for part in parts[1:]:
        combined = np.unique(codes * len(codes) + part, return_inverse=True)[1]
        codes = np.where((codes == NO_KEY) | (part == NO_KEY), NO_KEY, combined)
    return codes[: len(own[0].values)], codes[len(own[0].values) :]


def _key_text(column: Column) -> pa.ChunkedArray:
    """Keys match as text, so `01` is not `1`. But pandas writes 7 as `7.0` in a column that has a blank."""
    values = column.values
    if pa.types.is_floating(values.type):
        values = nulled(values, pc.is_nan(values))
        if pc.all(pc.equal(values, pc.floor(values))).as_py():
            values = values.cast(pa.int64(), safe=False)  # or a long one is spelt 1e+10
    text = pc.utf8_trim_whitespace(values.cast(pa.large_string()))
    if pc.any(pc.ends_with(text, ".0")).as_py():
        text = pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1")
    return nulled(text, pc.invert(pc.binary_length(text).cast(pa.bool_())))


def _refuse_repeats(keys: list[Column], codes: Integers) -> None:
    repeated = np.flatnonzero(np.bincount(codes[codes != NO_KEY]) > 1)
    if len(repeated):
        first, second = np.flatnonzero(codes == repeated[0])[:2]
        raise AuditError(
            f"{keys[0].source} has the key {_key_at(keys, int(first))} "
            f"in data rows {first + 1:,} and {second + 1:,}. Keep one row for each key, "
            f"or add a column to `join.key`, which is {listed(key.name for key in keys)}."
        )


def _key_at(keys: list[Column], row: int) -> str:
    return listed(key.values[row].as_py() for key in keys) if len(keys[0].values) else "absent"
