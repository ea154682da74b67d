"""What the pipeline needs to know about a kind of model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from forwhom.analyses.comparison import Pairing
from forwhom.analyses.grouping import Partition
from forwhom.analyses.study import Analysis, Scorecard
from forwhom.config.schema import Config
from forwhom.data.chunks import Chunks
from forwhom.data.dataset import Dataset, Reader
from forwhom.data.rows import Rows
from forwhom.findings.record import Rule
from forwhom.results.records import ModelRecord, Tables
from forwhom.tallies.mass import Floats, Integers
from forwhom.tallies.scores import NO_SCORES, Scores
from forwhom.tallies.tally import Tally

Cells = Callable[[Rows], list[Integers]]
"""Each row's place in the two-by-two table that the watched rates read."""


@dataclass(frozen=True)
class Task:
    name: str
    read: Reader
    tally: Callable[[Rows], Tally]
    scorecard: Callable[[Config, ModelRecord, Tally, Chunks[Rows]], Scorecard]
    analyses: tuple[Analysis, ...]
    """Run for every model."""
    advice: tuple[Analysis, ...]
    """Run for the audited model alone."""
    pair: Pairing
    rules: tuple[Rule, ...]
    foreign_keys: tuple[str, ...]
    """Config keys that mean nothing for this task, and are refused."""
    has_classes: bool = True
    all_scores: Callable[[Rows], list[Scores]] = lambda rows: [NO_SCORES]
    """That part of the tally alone."""
    revisit: Callable[[Rows, Tally], Tally] | None = None
    """The parts of a tally that can only be taken once the rest of it is known for all the rows."""
    row_analyses: tuple[Callable[[Config, Dataset, Sequence[Partition]], Tables], ...] = ()
    """Those that make passes of their own over the rows."""
    watched_cells: Callable[[ModelRecord, Tally | None], Cells | None] = lambda model, overall: None
    """Asked first without the overall tally, since cells that do not need it save a pass."""
    landmarks: Callable[[Chunks[Rows], Tally], Floats] = lambda rows, outline: np.empty(0)
    """Scores, beside the thresholds, at which counts must stay exact when scores are binned."""
