"""The Python interface. Heavy libraries load on first use, so that `import forwhom` and `--help` are instant."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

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
        from forwhom.results.frames import table_frame

        return table_frame(self.results, name)

    def by_group(self, *columns: str, model: str | None = None, of_class: object = None) -> pd.DataFrame:
        """A row for each group and a column for each metric: of one group column, of an intersection, or of all."""
        from forwhom.results.frames import groups_by_metrics

        return groups_by_metrics(
            self.results, list(columns), model, None if of_class is None else str(of_class)
        )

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
        """What `--json` writes, with every table as a list of records."""
        tables = {key: list(one) for key, one in self.results.items() if key == "sweeps"}  # type: ignore[call-overload]
        return copy.deepcopy(dict(self.results) | tables)

    def chart(self, name: str, *columns: str) -> alt.LayerChart:
        """One of the report's charts: overall, for a group column, or for the two columns of an intersection."""
        from forwhom.errors import AuditError, listed
        from forwhom.render.charts.catalogue import altair_chart, chart_spec
        from forwhom.render.layout import Layout
        from forwhom.results.index import Index

        layout = Layout(Index(self.results))
        if (
            columns
            and (own := chart_spec(layout, name, list(columns)))
            and own == chart_spec(layout, name, [])
        ):
            raise AuditError(
                f"The chart {name!r} cannot be drawn by {listed(columns)}. "
                f"`chart({name!r})` draws it for all rows, and `by_group` gives each group's figures."
            )
        return altair_chart(self.results, name, list(columns))

    def with_templates(self, folder: StrPath | None) -> Audit:
        """The same audit, rendered with the files in `folder` in place of the built-in templates of the same name."""
        return replace(self, templates=None if folder is None else Path(folder))

    def against(self, baseline: StrPath) -> Audit:
        """The same audit, compared with an earlier results.json, and with its gates judged again."""
        from forwhom.review.step import reviewed

        earlier = load(baseline)
        return replace(
            self, results=reviewed(self.results, earlier.results), inputs=self.inputs + earlier.inputs
        )

    @property
    def exit_code(self) -> int:
        """As the command's: 0 if every gate passed, 3 if one failed, 4 if one could not be decided."""
        from forwhom.review.step import exit_code

        return exit_code(self.results)

    def save(self, path: StrPath | None = None, *, answer_key: bool = True, **outputs: StrPath) -> list[Path]:
        """Writes the report, or the results if `path` ends in `.json`, and returns the paths written.

        The keywords `html`, `json`, `card`, `summary`, `junit` and `handout` each name one more file.
        A suffix that names another format, as in `report.docx`, raises `AuditError`.
        """
        from forwhom.outputs import write_outputs
        from forwhom.render.job import Job

        if path is not None:
            outputs = {"json" if Path(path).suffix.lower() == ".json" else "html": path, **outputs}
        jobs = {
            kind: Job(self.results, Path(target), self.templates, answer_key)
            for kind, target in outputs.items()
        }
        return write_outputs(jobs, self.inputs)

    def __repr__(self) -> str:
        from forwhom.render.terminal import headlines

        return headlines(self.results, self.templates)

    def _repr_html_(self) -> str:
        from forwhom.render.report import notebook_frame

        return notebook_frame(self.results, self.templates)


def audit(
    source: StrPath | Any = None, /, *, baseline: StrPath | Literal[False] | None = None, **settings: Any
) -> Audit:
    """Audits a model. `source` is a YAML config's path or a data frame; keywords are config keys.

    >>> audit("audit.yaml", threshold=0.6)
    >>> audit(frame, label="accepted", score="pred_prob", groups=["is_minority"])
    >>> audit(label=y, score=p, groups={"sex": sex})
    >>> audit(X, label=y, model=fitted, groups=["sex"])

    A frame may be pandas, Polars, Dask or Arrow, and is never changed. An array or a Series may stand for a column's
    name. `model` is a fitted scikit-learn estimator. `baseline` is an earlier results.json to compare with, or `False`
    for a first run, which skips the limits that need one. Bad input raises `AuditError`.
    """
    from forwhom.config.load import load_config
    from forwhom.fitting.asking import with_outputs
    from forwhom.sources.given import is_frame, with_names

    path, frame = (Path(source), None) if isinstance(source, str | PathLike) else (None, source)
    settings, arrays = with_names(with_outputs(settings, frame), frame)
    if arrays and not is_frame(frame):
        frame = None  # features that only an estimator can read
    return run(load_config(path, settings), path, baseline, frame, arrays)


def run(
    config: Config,
    config_path: Path | None,
    baseline: StrPath | Literal[False] | None,
    frame: Any = None,
    arrays: dict[str, Any] | None = None,
) -> Audit:
    from forwhom.progress import stage
    from forwhom.sources.files import Inputs, open_files

    earlier = None if baseline is None or baseline is False else load(baseline)
    stage("Reading the data")
    files = Inputs.of(config)
    with ExitStack() as resources:
        if frame is None and not arrays:
            read = open_files(config, files, resources)
            with _importing_meanwhile("forwhom.pipeline", "forwhom.review.step"):
                data = [read()]
        else:
            from forwhom.sources.frames import read_frame

            data = [read_frame(frame, arrays or {}, config, files, resources)]
        from forwhom.pipeline import analyse
        from forwhom.review.step import reviewed

        results = analyse(data.pop())  # with no other reference, it can free the columns as they were read
    inputs = [config_path, *files.local_paths, *(earlier.inputs if earlier else ())]
    results = reviewed(results, earlier.results if earlier else None, is_first_run=baseline is False)
    return Audit(results, tuple(path.resolve() for path in inputs if path))


@contextmanager
def _importing_meanwhile(*modules: str) -> Iterator[None]:
    """Arrow reads without the GIL. An import that fails here fails again where the module is needed."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        for name in modules:
            pool.submit(import_module, name)
        yield


def load(path: StrPath) -> Audit:
    """Opens a saved results.json."""
    from forwhom.results.storage import load_results

    return Audit(load_results(Path(path)), (Path(path).resolve(),))
