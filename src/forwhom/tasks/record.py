"""What the pipeline needs to know about a kind of model."""

from collections.abc import Callable
from dataclasses import dataclass

from forwhom.analyses.comparison import Pairing
from forwhom.analyses.grouping import Partition
from forwhom.analyses.study import Analysis, Scorecard
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset, Reader, Rows
from forwhom.findings.record import Rule
from forwhom.results.records import Tables
from forwhom.tallies.mass import Integers
from forwhom.tallies.tally import Tally


@dataclass(frozen=True)
class Task:
    name: str
    read: Reader
    tally: Callable[[Rows], Tally]
    scorecard: Callable[[Config, Rows, Tally], Scorecard]
    analyses: tuple[Analysis, ...]
    """Run for every model."""
    advice: tuple[Analysis, ...]
    """Run for the audited model alone."""
    pair: Pairing
    rules: tuple[Rule, ...]
    foreign_keys: tuple[str, ...]
    """Config keys that mean nothing for this task, and are refused."""
    row_analyses: tuple[Callable[[Config, Dataset, list[Partition]], Tables], ...] = ()
    """Those that need the rows, and not only their tallies."""
    watched_cells: Callable[[Rows, Tally], list[Integers] | None] = lambda rows, overall: None
    """Each row's place in the two-by-two table that the watched rates read, if there is one."""
