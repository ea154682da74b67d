"""Reads the wanted columns of a CSV or Parquet file."""

import hashlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa

from forwhom.config.schema import Config
from forwhom.data.column import Column
from forwhom.data.table import Table, wanted_columns
from forwhom.errors import AuditError


def read_files(config: Config) -> Table:
    if config.data is None:
        raise AuditError("The config names no data. Add `data: predictions.csv`, or pass --data.")
    path = config.data.path
    read = _read_parquet if path.suffix.lower() in (".parquet", ".pq") else _read_csv
    try:
        with path.open("rb") as file, ThreadPoolExecutor(1) as pool:
            digest = pool.submit(hashlib.file_digest, file, "sha256")
            columns = read(path, config.columns())
    except OSError as error:
        raise AuditError(
            f"Cannot read {path}: {error.strerror or error}. Check `data`, or pass --data."
        ) from None
    except (pa.ArrowInvalid, UnicodeDecodeError) as error:
        raise AuditError(f"Cannot read {path}: {error}. Save it as UTF-8 CSV or as Parquet.") from None
    return Table(path.name, digest.result().hexdigest(), columns)


def input_paths(config: Config) -> list[Path]:
    """Every file that `read_files` reads."""
    return [config.data.path] if config.data else []


def _read_csv(path: Path, wanted: Mapping[str, str]) -> dict[str, Column]:
    from pyarrow import csv

    parsing = csv.ParseOptions(newlines_in_values=True)
    with csv.open_csv(path, parse_options=parsing) as head:
        headers = head.schema.names

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        reading = csv.ReadOptions(column_names=[str(index) for index in range(len(headers))], skip_rows=1)
        # As text, so that `01`, `NA` and a blank stay apart.
        types = {str(position): pa.string() for position in positions}
        converting = csv.ConvertOptions(include_columns=list(types), column_types=types)
        return list(csv.read_csv(path, reading, parsing, converting).columns)

    return wanted_columns(wanted, headers, load, str(path))


def _read_parquet(path: Path, wanted: Mapping[str, str]) -> dict[str, Column]:
    from pyarrow import parquet

    headers = parquet.read_schema(path).names

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        names = [headers[position] for position in positions]
        with parquet.ParquetFile(path, read_dictionary=names) as file:
            return list(file.read(names).columns)

    return wanted_columns(wanted, headers, load, str(path))
