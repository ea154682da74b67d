"""What the pipeline needs to know about a kind of model."""

from collections.abc import Callable
from dataclasses import dataclass

from forwhom.analyses.study import Analysis, Scorecard
from forwhom.config.schema import Config
from forwhom.data.dataset import Reader, Rows
from forwhom.findings.record import Rule
from forwhom.results.records import ModelRecord
from forwhom.tallies.mass import Integers
from forwhom.tallies.tally import Tally


@dataclass(frozen=True)
class Task:
    name: str
    read: Reader
    tally: Callable[[Rows], Tally]
    scorecard: Callable[[Config, ModelRecord, Tally], Scorecard]
    analyses: tuple[Analysis, ...]
    """Run for every model."""
    advice: tuple[Analysis, ...]
    """Run for the audited model alone."""
    rules: tuple[Rule, ...]
    watched_cells: Callable[[Rows, Tally], list[Integers] | None] = lambda rows, overall: None
    """Each row's place in the two-by-two table that the watched rates read, if there is one."""
