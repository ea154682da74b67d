"""The Python interface. Heavy libraries load on first use, so that `import forwhom` and `--help` are instant."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

    from forwhom.config.schema import Config
    from forwhom.results.records import Results

StrPath = str | PathLike[str]


@dataclass(frozen=True, repr=False)
class Audit:
    """A finished audit. It holds aggregates only, and none of the data's rows."""

    results: Results
    inputs: tuple[Path, ...] = ()
    """The files that it was made from. No output may replace one."""
    templates: Path | None = None

    def table(self, name: str) -> pd.DataFrame:
        """Any table of results.json, such as `operating_points` or `reliability`. Empty if it does not apply."""
        import pandas as pd

        from forwhom.errors import AuditError, suggestion
        from forwhom.results.records import Results

        names = [key for key, kind in Results.__annotations__.items() if str(kind).startswith("list")]
        if name not in names:
            raise AuditError(f"There is no table {name!r}. {suggestion(name, names)}")
        records: Any = self.results.get(name, [])
        return pd.DataFrame(copy.deepcopy(records))

    @property
    def metrics(self) -> pd.DataFrame:
        """Every metric with its interval, overall (`group` is `{}`) and by group."""
        return self.table("metrics")

    @property
    def gaps(self) -> pd.DataFrame:
        """Each group minus its reference, with interval, ratio, p-values and verdict."""
        return self.table("gaps")

    @property
    def sweeps(self) -> pd.DataFrame:
        """The counts and rates at each threshold, overall and by group."""
        return self.table("sweeps")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` writes."""
        return copy.deepcopy(dict(self.results))

    def chart(self, name: str, *columns: str) -> alt.LayerChart:
        """One of the report's charts: overall, for a group column, or for the two columns of an intersection."""
        from forwhom.render.charts.catalogue import altair_chart

        return altair_chart(self.results, name, list(columns))

    def with_templates(self, folder: StrPath) -> Audit:
        """The same audit, rendered with the files in `folder` in place of the built-in templates of the same name."""
        return replace(self, templates=Path(folder))

    def save(self, path: StrPath | None = None, **outputs: StrPath) -> list[Path]:
        """Writes the report, or the results if `path` ends in `.json`. Keywords are the command's output options."""
        from forwhom.outputs import write_outputs

        if path is not None:
            outputs = {"json" if Path(path).suffix.lower() == ".json" else "html": path, **outputs}
        targets = {kind: Path(target) for kind, target in outputs.items()}
        return write_outputs(self.results, targets, self.inputs, self.templates)

    def __repr__(self) -> str:
        from forwhom.render.terminal import headlines

        return headlines(self.results, self.templates)

    def _repr_html_(self) -> str:
        from forwhom.render.report import notebook_frame

        return notebook_frame(self.results, self.templates)


def audit(source: StrPath | Any = None, /, **settings: Any) -> Audit:
    """Audits a model. `source` is a YAML config's path or a data frame; keywords are config keys.

    >>> audit("audit.yaml", threshold=0.6)
    >>> audit(frame, label="accepted", score="pred_prob", groups=["is_minority"])

    The frame is never changed. Bad input raises `AuditError`.
    """
    from forwhom.config.load import load_config

    if source is None or isinstance(source, str | PathLike):
        path = None if source is None else Path(source)
        return audit_files(load_config(path, settings), path)
    return _audit_frame(source, settings)


def audit_files(config: Config, config_path: Path | None) -> Audit:
    from forwhom.data.files import input_paths, read_files
    from forwhom.pipeline import analyse

    inputs = [path.resolve() for path in (config_path, *input_paths(config)) if path]
    return Audit(analyse(config, read_files(config)), tuple(inputs))


def _audit_frame(frame: Any, settings: Mapping[str, Any]) -> Audit:
    from forwhom.config.load import load_config
    from forwhom.data.frames import read_frame
    from forwhom.pipeline import analyse

    config = load_config(None, settings)
    return Audit(analyse(config, read_frame(frame, config)))


def load(path: StrPath) -> Audit:
    """Opens a saved results.json."""
    from forwhom.results.storage import load_results

    return Audit(load_results(Path(path)), (Path(path).resolve(),))
