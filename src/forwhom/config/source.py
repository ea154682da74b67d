"""Settings that say where the data is."""

from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from forwhom.config.fields import Settings, Texts


class Source(Settings):
    path: Path = Field(description="A CSV or Parquet file, relative to the config.")

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path) else value


class Join(Source):
    key: Texts = Field(description="The column, or columns, that identify a row in both files.")
