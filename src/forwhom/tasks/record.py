"""What the pipeline needs to know about a kind of model."""

from collections.abc import Callable

from forwhom.dataset.preparation import Dataset, Reader
from forwhom.engine.study import Analysis, Study
from forwhom.findings.record import Rule
from forwhom.immutable import immutable
from forwhom.metrics.record import Feature
from forwhom.results.records import Tables


@immutable
class Task:
    name: Feature
    read: Reader
    analyses: tuple[Analysis, ...]
    """Run for every model."""
    advice: tuple[Analysis, ...]
    """Run for the audited model alone."""
    rules: tuple[Rule, ...]
    foreign_keys: tuple[str, ...]
    """Config keys that mean nothing for this task, and are refused."""
    has_classes: bool = True
    complete: Callable[[Dataset], Dataset] = lambda dataset: dataset
    """Adds what its metrics must know of all rows before any is tallied, or refuses them."""
    joint_analyses: tuple[Callable[[list[Study]], Tables], ...] = ()
    """Run once, for all the models together."""
