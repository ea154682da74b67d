"""Reads the wanted columns of a pandas frame, and leaves the frame as it was."""

import hashlib
from typing import Any

import pandas as pd
import pyarrow as pa

from forwhom.config.schema import Config
from forwhom.data.table import Table, wanted_columns
from forwhom.errors import AuditError

NAME = "the data frame"


def read_frame(frame: Any, config: Config) -> Table:
    if not isinstance(frame, pd.DataFrame):
        raise AuditError(
            f"Cannot audit a {type(frame).__name__}. Pass a config's path or a pandas DataFrame."
        )
    digest = hashlib.sha256()

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        columns = [frame.iloc[:, position] for position in positions]
        for series in columns:
            digest.update(pd.util.hash_pandas_object(series, index=False).to_numpy().tobytes())
        return [_to_arrow(series) for series in columns]

    columns = wanted_columns(config.columns(), [str(header) for header in frame.columns], load, NAME)
    return Table(NAME, digest.hexdigest(), columns)


def _to_arrow(series: "pd.Series[Any]") -> pa.ChunkedArray:
    try:
        values = pa.array(series, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # a column of mixed types
        values = pa.array(series.astype("string"), from_pandas=True)
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
