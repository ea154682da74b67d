"""Everything that the metrics need to know about one set of rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from forwhom.tallies.mass import Floats, Mass
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import NO_SCORES, Scores

NO_CASES = Mass.of(np.empty(0))
NO_CONFUSION = Mass.of(np.empty((0, 0)))


@dataclass(frozen=True)
class Tally:
    """A task fills the parts that it has, and leaves the others empty."""

    outcomes: Mass = NO_CASES
    """One entry per true class; a single entry where there are no classes."""
    confusion: Mass = NO_CONFUSION
    """True class by decided class. The positive class is the last."""
    scores: Scores = NO_SCORES
    means: Mapping[str, Moments] = field(default_factory=dict)
    classes: tuple["Tally", ...] = ()
    """With several classes, each against the rest. `scores` is then the likeliest class's, by whether it was right."""
    covariation: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """How the errors of the classes' ranking metrics go together."""
    binning_error: float = 0.0
    """How far a figure that depends on the order of the scores may be off, once they are binned for good."""

    @property
    def size(self) -> int:
        return round(float(self.outcomes.cases.sum()))

    @property
    def all_scores(self) -> list[Scores]:
        """Its own, then each class's."""
        return [self.scores, *(one.scores for one in self.classes)]

    @property
    def is_outline(self) -> bool:
        return any(side.is_outline for scores in self.all_scores for side in scores.by_outcome)

    def with_scores(self, all_scores: Iterable[Scores]) -> "Tally":
        own, *by_class = all_scores
        classes = (replace(one, scores=scores) for one, scores in zip(self.classes, by_class, strict=True))
        return replace(self, scores=own, classes=tuple(classes))

    def completed(self, extra: "Tally") -> "Tally":
        """With what a second look at the same rows adds."""
        return replace(self, means={**self.means, **extra.means}, covariation=extra.covariation)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.outcomes + other.outcomes,
            self.confusion + other.confusion,
            self.scores + other.scores,
            {name: moments + other.means[name] for name, moments in self.means.items()},
            tuple(own + theirs for own, theirs in zip(self.classes, other.classes, strict=True)),
            self.covariation + other.covariation,
        )
